// SPDX-License-Identifier: GPL-2.0
/*
 * A set of listeners and of the links that they have accepted.
 */
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "private.h"

#define RIO_LISTEN_BACKLOG	1024
#define RIO_RELISTEN_TIME	HZ

/**
 * struct rio_listener - one address
 * @node: on the set's list
 * @links: the set
 * @addr: a wildcard follows devices by itself. Any other goes with its device.
 * @lock: guards @id and @closing; no event handler takes it
 * @id: or NULL while the address is on no device
 * @relisten: replaces @id
 * @closing: @relisten is to do nothing
 */
struct rio_listener {
	struct list_head node;
	struct rio_links *links;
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
		return rio_link_request(listener->links, id, &event->param.conn);
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL ||
	    event->event == RDMA_CM_EVENT_ADDR_CHANGE)
		mod_delayed_work(listener->links->wq, &listener->relisten, 0);
	return 0;
}

static int rio_listener_open(struct rio_listener *listener)
{
	struct rdma_cm_id *id;
	int err;

	id = rio_step_ptr(rdma_create_id(listener->links->config.net, rio_listener_event, listener,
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
		queue_delayed_work(listener->links->wq, &listener->relisten, RIO_RELISTEN_TIME);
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

int rio_links_listen(struct rio_links *links, const struct sockaddr_storage *addr)
{
	struct rio_listener *listener = rio_step_alloc(kzalloc(sizeof(*listener), GFP_KERNEL));
	int err;

	if (!listener)
		return -ENOMEM;
	listener->links = links;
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
	mutex_lock(&links->lock);
	list_add_tail(&listener->node, &links->listeners);
	mutex_unlock(&links->lock);
	return 0;
}

struct rio_links *rio_links_create(const struct rio_links_config *config)
{
	struct rio_links *links = rio_step_alloc(kzalloc(sizeof(*links), GFP_KERNEL));

	if (!links)
		return NULL;
	links->wq = rio_step_alloc(alloc_workqueue("rio-link", WQ_UNBOUND, 0));
	if (!links->wq) {
		kfree(links);
		return NULL;
	}
	links->config = *config;
	get_net(config->net);
	ratelimit_default_init(&links->log_limit);
	mutex_init(&links->lock);
	INIT_LIST_HEAD(&links->listeners);
	INIT_LIST_HEAD(&links->links);
	INIT_LIST_HEAD(&links->shared);
	init_waitqueue_head(&links->wait);
	return links;
}

/* Log one line, unless this set has logged too many lately. */
void rio_links_warn(struct rio_links *links, const char *fmt, ...)
{
	struct va_format vaf = { .fmt = fmt };
	va_list args;

	if (!__ratelimit(&links->log_limit))
		return;
	va_start(args, fmt);
	vaf.va = &args;
	pr_warn("server: %pV\n", &vaf);
	va_end(args);
}

/* Refuse new connections, then apply @fn to each link. */
static void rio_links_wind_up(struct rio_links *links, void (*fn)(struct rio_link *link))
{
	struct rio_link *link;

	mutex_lock(&links->lock);
	WRITE_ONCE(links->stopping, true);
	list_for_each_entry(link, &links->links, node)
		fn(link);
	mutex_unlock(&links->lock);
}

bool rio_links_stopping(const struct rio_links *links)
{
	return READ_ONCE(links->stopping);
}

/* Give each link's owner a tick, and wait up to @timeout_ms for all links to go. */
void rio_links_stop(struct rio_links *links, u32 timeout_ms)
{
	rio_links_wind_up(links, rio_link_wake);
	wait_event_idle_timeout(links->wait, list_empty(&links->links),
				msecs_to_jiffies(timeout_ms));
}

/* No callback runs once this has returned. */
void rio_links_destroy(struct rio_links *links)
{
	struct rio_listener *listener, *next;

	rio_links_wind_up(links, rio_link_close);
	list_for_each_entry_safe(listener, next, &links->listeners, node)
		rio_listener_free(listener);
	wait_event(links->wait, list_empty(&links->links));
	destroy_workqueue(links->wq);
	put_net(links->config.net);
	kfree(links);
}
