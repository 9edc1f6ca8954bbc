// SPDX-License-Identifier: GPL-2.0
/*
 * A server's TCP listeners, and stopping the connections that they have accepted.
 */
#include <linux/in6.h>
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <net/sock.h>

#include "private.h"

#define RIO_TCP_BACKLOG		1024
/* Connections that are accepted before those have their turn. */
#define RIO_TCP_ACCEPT_BATCH	16

/**
 * struct rio_tcp_listener - one address
 * @node: on the server's list
 * @server: owns it
 * @lock: keeps @work from a socket that is being closed
 * @socket: listens
 * @work: accepts
 */
struct rio_tcp_listener {
	struct list_head node;
	struct rio_tcp_server *server;
	struct mutex lock;
	struct rio_socket socket;
	struct delayed_work work;
};

#define to_tcp_server(ptr)	container_of(ptr, struct rio_tcp_server, base)

static void rio_tcp_listener_work(struct work_struct *work)
{
	struct rio_tcp_listener *l = container_of(work, struct rio_tcp_listener, work.work);
	struct socket *sock;
	int i, err = 0;

	mutex_lock(&l->lock);
	for (i = 0; l->socket.sock && !err && i < RIO_TCP_ACCEPT_BATCH; i++) {
		err = rio_step(kernel_accept(l->socket.sock, &sock, O_NONBLOCK));
		if (!err)
			rio_tcp_srv_start(l->server, sock);
	}
	if (l->socket.sock && err != -EAGAIN)
		queue_delayed_work(l->server->wq, &l->work, err ? RIO_SOCKET_RETRY : 0);
	mutex_unlock(&l->lock);
}

static void rio_tcp_listener_free(struct rio_tcp_listener *l)
{
	mutex_lock(&l->lock);
	rio_socket_close(&l->socket, false);
	mutex_unlock(&l->lock);
	cancel_delayed_work_sync(&l->work);
	kfree(l);
}

static int rio_tcp_listener_open(struct rio_tcp_listener *l, struct sockaddr_storage addr)
{
	struct rio_socket *s = &l->socket;
	int err = rio_socket_create(s, l->server->config.net, addr.ss_family);

	if (!err && addr.ss_family == AF_INET6)
		err = rio_socket_set(s, SOL_IPV6, IPV6_V6ONLY, 1);
	if (err)
		return err;
	sock_set_reuseaddr(s->sock->sk);
	rio_socket_watch(s, l->server->wq, &l->work.work);
	return kernel_bind(s->sock, (void *)&addr, sizeof(addr)) ?:
	       rio_step(kernel_listen(s->sock, RIO_TCP_BACKLOG));
}

static int rio_tcp_server_listen(struct rio_srv_transport *base,
				 const struct sockaddr_storage *addr)
{
	struct rio_tcp_listener *l = rio_step_alloc(kzalloc(sizeof(*l), GFP_KERNEL));
	struct rio_tcp_server *server = to_tcp_server(base);
	int err;

	if (!l)
		return -ENOMEM;
	l->server = server;
	mutex_init(&l->lock);
	INIT_DELAYED_WORK(&l->work, rio_tcp_listener_work);
	err = rio_tcp_listener_open(l, *addr);
	if (err) {
		rio_tcp_listener_free(l);
		return err;
	}
	mutex_lock(&server->lock);
	list_add_tail(&l->node, &server->listeners);
	mutex_unlock(&server->lock);
	return 0;
}

/* A connection that has yet to prove a key could only be refused, and may be a stranger's. */
static void rio_tcp_server_stop(struct rio_srv_transport *base, u32 timeout_ms)
{
	struct rio_tcp_server *server = to_tcp_server(base);
	struct rio_tcp_srv *conn;

	mutex_lock(&server->lock);
	WRITE_ONCE(server->stopping, true);
	list_for_each_entry(conn, &server->unproven, stranger.node)
		rio_stream_close(&conn->stream);
	list_for_each_entry(conn, &server->conns, node)
		rio_tcp_srv_tick(conn);
	mutex_unlock(&server->lock);
	wait_event_idle_timeout(server->wait, list_empty(&server->conns),
				msecs_to_jiffies(timeout_ms));
}

static void rio_tcp_server_destroy(struct rio_srv_transport *base)
{
	struct rio_tcp_server *server = to_tcp_server(base);
	struct rio_tcp_listener *l, *next;
	struct rio_tcp_srv *conn;

	list_for_each_entry_safe(l, next, &server->listeners, node)
		rio_tcp_listener_free(l);
	mutex_lock(&server->lock);
	list_for_each_entry(conn, &server->conns, node)
		rio_stream_close(&conn->stream);
	mutex_unlock(&server->lock);
	wait_event(server->wait, list_empty(&server->conns));
	destroy_workqueue(server->wq);
	put_net(server->config.net);
	kfree(server);
}

static const struct rio_srv_transport_ops rio_tcp_server_ops = {
	.listen = rio_tcp_server_listen,
	.stop = rio_tcp_server_stop,
	.destroy = rio_tcp_server_destroy,
};

struct rio_srv_transport *rio_tcp_server_create(const struct rio_srv_transport_config *config)
{
	struct rio_tcp_server *server = rio_step_alloc(kzalloc(sizeof(*server), GFP_KERNEL));

	if (!server)
		return NULL;
	server->wq = rio_step_alloc(alloc_workqueue("rio-server-tcp", WQ_UNBOUND, 0));
	if (!server->wq) {
		kfree(server);
		return NULL;
	}
	server->base.ops = &rio_tcp_server_ops;
	server->config = *config;
	get_net(config->net);
	init_waitqueue_head(&server->wait);
	mutex_init(&server->lock);
	INIT_LIST_HEAD(&server->listeners);
	INIT_LIST_HEAD(&server->conns);
	INIT_LIST_HEAD(&server->unproven);
	return &server->base;
}
