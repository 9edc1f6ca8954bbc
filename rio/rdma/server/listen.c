// SPDX-License-Identifier: GPL-2.0
/*
 * A server's listeners, and stopping the connections that they have accepted.
 */
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "private.h"

#define RIO_LISTEN_BACKLOG	1024
#define RIO_RELISTEN_TIME	HZ

/**
 * struct rio_listener - one address
 * @node: on the server's list
 * @server: owns it
 * @addr: a wildcard follows devices by itself. Any other goes with its device.
 * @lock: guards @id and @closing; no event handler takes it
 * @id: or NULL while the address is on no device
 * @relisten: replaces @id
 * @closing: @relisten is to do nothing
 */
struct rio_listener {
	struct list_head node;
	struct rio_rdma_server *server;
	struct sockaddr_storage addr;
	struct mutex lock;
	struct rdma_cm_id *id;
	struct delayed_work relisten;
	bool closing;
};

static int rio_listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rio_listener *listener = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return rio_rdma_srv_request(listener->server, id, &event->param.conn);
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL ||
	    event->event == RDMA_CM_EVENT_ADDR_CHANGE)
		mod_delayed_work(listener->server->wq, &listener->relisten, 0);
	return 0;
}

static int rio_listener_open(struct rio_listener *listener)
{
	struct rdma_cm_id *id;
	int err;

	id = rio_step_ptr(rdma_create_id(listener->server->config.net, rio_listener_event, listener,
					 RDMA_PS_TCP, IB_QPT_RC));
	if (IS_ERR(id))
		return PTR_ERR(id);
	listener->id = id;
	err = rdma_set_afonly(id, 1) ?: rdma_bind_addr(id, (struct sockaddr *)&listener->addr);
	return err ?: rio_step(rdma_listen(id, RIO_LISTEN_BACKLOG));
}

static void rio_listener_close(struct rio_listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	listener->id = NULL;
}

static void rio_listener_relisten(struct work_struct *work)
{
	struct rio_listener *listener = container_of(work, struct rio_listener, relisten.work);

	mutex_lock(&listener->lock);
	rio_listener_close(listener);
	if (!listener->closing && rio_listener_open(listener)) {
		rio_listener_close(listener);
		queue_delayed_work(listener->server->wq, &listener->relisten, RIO_RELISTEN_TIME);
	}
	mutex_unlock(&listener->lock);
}

static void rio_listener_free(struct rio_listener *listener)
{
	mutex_lock(&listener->lock);
	listener->closing = true;
	rio_listener_close(listener);
	mutex_unlock(&listener->lock);
	cancel_delayed_work_sync(&listener->relisten);
	kfree(listener);
}

static int rio_rdma_server_listen(struct rio_srv_transport *base,
				  const struct sockaddr_storage *addr)
{
	struct rio_rdma_server *server = container_of(base, struct rio_rdma_server, base);
	struct rio_listener *listener = rio_step_alloc(kzalloc(sizeof(*listener), GFP_KERNEL));
	int err;

	if (!listener)
		return -ENOMEM;
	listener->server = server;
	listener->addr = *addr;
	mutex_init(&listener->lock);
	INIT_DELAYED_WORK(&listener->relisten, rio_listener_relisten);

	mutex_lock(&listener->lock);
	err = rio_listener_open(listener);
	mutex_unlock(&listener->lock);
	if (err) {
		rio_listener_free(listener);
		return err;
	}
	mutex_lock(&server->lock);
	list_add_tail(&listener->node, &server->listeners);
	mutex_unlock(&server->lock);
	return 0;
}

/* Refuse new connections, then apply @fn to each connection. */
static void rio_rdma_server_wind_up(struct rio_rdma_server *server,
				    void (*fn)(struct rio_rdma_srv *conn))
{
	struct rio_rdma_srv *conn;

	mutex_lock(&server->lock);
	server->stopping = true;
	list_for_each_entry(conn, &server->conns, node)
		fn(conn);
	mutex_unlock(&server->lock);
}

static void rio_rdma_server_stop(struct rio_srv_transport *base, u32 timeout_ms)
{
	struct rio_rdma_server *server = container_of(base, struct rio_rdma_server, base);

	rio_rdma_server_wind_up(server, rio_rdma_srv_wake);
	wait_event_idle_timeout(server->wait, list_empty(&server->conns),
				msecs_to_jiffies(timeout_ms));
}

static void rio_rdma_server_destroy(struct rio_srv_transport *base)
{
	struct rio_rdma_server *server = container_of(base, struct rio_rdma_server, base);
	struct rio_listener *listener, *next;

	rio_rdma_server_wind_up(server, rio_rdma_srv_close);
	list_for_each_entry_safe(listener, next, &server->listeners, node)
		rio_listener_free(listener);
	wait_event(server->wait, list_empty(&server->conns));
	destroy_workqueue(server->wq);
	destroy_workqueue(server->poll_wq);
	put_net(server->config.net);
	kfree(server);
}

static const struct rio_srv_transport_ops rio_rdma_server_ops = {
	.listen = rio_rdma_server_listen,
	.stop = rio_rdma_server_stop,
	.destroy = rio_rdma_server_destroy,
};

struct rio_srv_transport *rio_rdma_server_create(const struct rio_srv_transport_config *config)
{
	struct rio_rdma_server *server = rio_step_alloc(kzalloc(sizeof(*server), GFP_KERNEL));

	if (!server)
		return NULL;
	server->wq = rio_step_alloc(alloc_workqueue("rio-server-conn", WQ_UNBOUND, 0));
	if (!server->wq)
		goto free_server;
	server->poll_wq = rio_step_alloc(alloc_workqueue("rio-server-poll", WQ_UNBOUND, 0));
	if (!server->poll_wq)
		goto destroy_wq;
	server->base.ops = &rio_rdma_server_ops;
	server->config = *config;
	get_net(config->net);
	mutex_init(&server->lock);
	INIT_LIST_HEAD(&server->listeners);
	INIT_LIST_HEAD(&server->conns);
	INIT_LIST_HEAD(&server->shared);
	init_waitqueue_head(&server->wait);
	return &server->base;

destroy_wq:
	destroy_workqueue(server->wq);
free_server:
	kfree(server);
	return NULL;
}
