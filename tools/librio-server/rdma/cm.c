// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The transport as its server sees it: listening, and the connection manager's events. */
#include <stdlib.h>

#include "private.h"

#define BACKLOG		1024
#define REBIND_MS	500
#define PRIVATE_DATA_MAX 256

/* One on a single address has no @id while that address's device is away. */
struct listener {
	struct list_head node;
	struct rdma_cm_id *id;
	struct sockaddr_storage addr;
};

static void listener_stop(struct listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	listener->id = NULL;
}

static void listener_free(struct listener *listener)
{
	listener_stop(listener);
	list_del_init(&listener->node);
	free(listener);
}

/* Only the ids of connections have a context. */
static int listener_start(struct rs_rdma *srv, struct listener *listener)
{
	int one = 1, err;

	if (rdma_create_id(srv->channel, &listener->id, NULL, RDMA_PS_TCP))
		return -errno;
	if (rdma_set_option(listener->id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &one,
			    sizeof(one)) ||
	    rdma_bind_addr(listener->id, (struct sockaddr *)&listener->addr) ||
	    (listener->id->verbs && !rs_device_get(srv, listener->id->verbs, NULL)) ||
	    rdma_listen(listener->id, BACKLOG)) {
		err = -errno;
		listener_stop(listener);
		return err;
	}
	return 0;
}

static void listeners_lose(struct rs_device *dev)
{
	struct listener *listener;

	list_for_each_entry(listener, &dev->srv->listeners, node)
		if (listener->id && listener->id->verbs == dev->verbs)
			listener_stop(listener);
}

static void listeners_tick(struct rs_rdma *srv)
{
	struct listener *listener;
	char text[RIO_ADDRESS_TEXT_MAX];

	list_for_each_entry(listener, &srv->listeners, node) {
		if (listener->id)
			continue;
		if (listener_start(srv, listener)) {
			rs_tick_at(srv->loop, srv->loop->now + REBIND_MS);
			continue;
		}
		rio_address_format(&listener->addr, text);
		rs_log(srv->loop, LOG_NOTICE, "listening on %s again", text);
	}
}

static void conn_event(struct rs_conn *conn, const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ESTABLISHED:
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		/* A GOODBYE may have come just before. */
		while (rs_conn_alive(conn) && conn->recvq && rs_rx_poll(conn) == RS_BATCH)
			;
		if (rs_conn_alive(conn) && conn->proven)
			rs_log(conn->loop, LOG_INFO, "%s disconnected", conn->base.name);
		rs_conn_close(conn);
		break;
	default:
		rs_conn_fail(conn, "%s, status %d", rdma_event_str(event->event), event->status);
	}
}

static void handle_event(struct rs_rdma *srv, const struct rdma_cm_event *event)
{
	struct listener *listener;
	struct rs_device *dev;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		rs_connect_request(srv, event->id, &event->param.conn);
	} else if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL) {
		list_for_each_entry(dev, &srv->devices, node)
			if (dev->verbs == event->id->verbs) {
				rs_device_lost(dev);
				break;
			}
	} else if (event->id->context) {
		conn_event(event->id->context, event);
	} else if (event->event == RDMA_CM_EVENT_ADDR_CHANGE) {
		list_for_each_entry(listener, &srv->listeners, node)
			if (listener->id == event->id)
				listener_stop(listener);
		rs_tick_at(srv->loop, srv->loop->now);
	}
}

/* Destroying an id waits for its events' acknowledgment, so handle a copy. */
static void cm_ready(void *arg)
{
	struct rs_rdma *srv = arg;
	struct rdma_cm_event *event, copy;
	char data[PRIVATE_DATA_MAX];

	if (rdma_get_cm_event(srv->channel, &event))
		return;
	copy = *event;
	if (copy.event == RDMA_CM_EVENT_CONNECT_REQUEST && copy.param.conn.private_data)
		copy.param.conn.private_data = memcpy(data, copy.param.conn.private_data,
						      copy.param.conn.private_data_len);
	rdma_ack_cm_event(event);
	handle_event(srv, &copy);
}

/* Runs on the first loop, also for the @srv of another, which has had nothing to do yet. */
static int open_channel(struct rs_rdma *srv)
{
	struct rs_loop *first = srv->loop->all[0];
	int err;

	srv->channel = rdma_create_event_channel();
	if (!srv->channel) {
		err = errno;
		if (err == ENODEV || err == ENOENT || err == ENOSYS)
			rs_log(first, LOG_ERR,
			       "no RDMA device: check 'rdma link', and that rdma_ucm is loaded");
		else
			rs_log(first, LOG_ERR, "cannot open /dev/infiniband/rdma_cm: %s",
			       strerror(err));
		return -err;
	}
	err = rs_source_add(srv->loop, &srv->cm, srv->channel->fd, cm_ready, srv);
	if (err) {
		rs_log(first, LOG_ERR, "cannot watch the connection manager: %s",
		       strerror(-err));
		rdma_destroy_event_channel(srv->channel);
		srv->channel = NULL;
	}
	return err;
}

static const char *listen_error_text(int err)
{
	switch (err) {
	case -EADDRINUSE:
		return "the port is in use; is another server running?";
	case -ENODEV:
	case -EADDRNOTAVAIL:
		return "no RDMA device of this host has that address";
	default:
		return strerror(-err);
	}
}

static int listen_on(struct rs_rdma *srv, const struct addrinfo *info, bool wildcard,
		     struct list_head *started)
{
	struct listener *listener = calloc(1, sizeof(*listener));
	char text[RIO_ADDRESS_TEXT_MAX];
	int err = -ENOMEM;

	if (listener) {
		memcpy(&listener->addr, info->ai_addr, info->ai_addrlen);
		err = listener_start(srv, listener);
	}
	if (!err) {
		INIT_LIST_HEAD(&listener->node);
		list_move_tail(&listener->node, started);
		return 0;
	}
	free(listener);
	if (wildcard && info->ai_family == AF_INET6 && err == -EAFNOSUPPORT)
		return 0;
	rio_address_format(info->ai_addr, text);
	rs_log(srv->loop, LOG_ERR, "cannot listen on %s: %s", text, listen_error_text(err));
	return err;
}

static int transport_listen(struct rs_transport *base, const struct addrinfo *all,
			    unsigned int flags)
{
	struct rs_rdma *srv = rs_rdma_of(base);
	struct listener *listener;
	struct list_head started;
	int err = 0;

	for (unsigned int i = 0; i < srv->loop->nr_loops && !err; i++)
		if (!rs_rdma_at(srv, i)->channel)
			err = open_channel(rs_rdma_at(srv, i));
	INIT_LIST_HEAD(&started);
	for (const struct addrinfo *info = all; info && !err; info = info->ai_next)
		err = listen_on(srv, info, flags & RS_LISTEN_WILDCARD, &started);
	list_for_each_entry(listener, &started, node)
		if (err)
			listener_free(listener);
		else
			list_move_tail(&listener->node, &srv->listeners);
	return err;
}

static void transport_tick(struct rs_transport *base)
{
	struct rs_rdma *srv = rs_rdma_of(base);
	struct rs_device *dev;
	struct rs_conn *conn;

	list_for_each_entry(conn, &srv->conns, node)
		rs_conn_tick(conn);
	list_for_each_entry(dev, &srv->devices, node)
		if (dev->gone)
			listeners_lose(dev);
	if (atomic_exchange(&srv->shed_due, false))
		rs_arenas_trim(srv, 0);
	rs_devices_tick(srv);
	listeners_tick(srv);
}

static void transport_stop(struct rs_transport *base)
{
	struct rs_rdma *srv = rs_rdma_of(base);
	struct rs_conn *conn;

	srv->draining = true;
	list_for_each_entry(conn, &srv->conns, node)
		rs_conn_tick(conn);
}

static void transport_close(struct rs_transport *base, const char *why)
{
	struct rs_rdma *srv = rs_rdma_of(base);
	struct rs_conn *conn;

	srv->draining = true;
	list_for_each_entry(conn, &srv->conns, node)
		if (why)
			rs_conn_fail(conn, "%s", why);
		else
			rs_conn_close(conn);
}

static void transport_destroy(struct rs_transport *base)
{
	struct rs_rdma *srv = rs_rdma_of(base);
	struct listener *listener;
	struct rs_tx *tx;

	list_for_each_entry(listener, &srv->listeners, node)
		listener_free(listener);
	if (srv->channel)
		rdma_destroy_event_channel(srv->channel);
	rs_devices_exit(srv);
	list_for_each_entry(tx, &srv->spare_txs, node)
		free(tx);
	free(srv);
}

static const struct rs_transport_ops transport_ops = {
	.listen = transport_listen,
	.tick = transport_tick,
	.stop = transport_stop,
	.close = transport_close,
	.destroy = transport_destroy,
};

struct rs_transport *rs_rdma_create(struct rs_loop *loop, struct rs_transports *all, void *arg)
{
	struct rs_rdma *srv = malloc(sizeof(*srv));

	if (!srv)
		return NULL;
	*srv = (struct rs_rdma){
		.base.ops = &transport_ops,
		.loop = loop,
		.all = all,
		.config = all->config,
		.events = all->events,
		.arg = arg,
	};
	INIT_LIST_HEAD(&srv->listeners);
	INIT_LIST_HEAD(&srv->devices);
	INIT_LIST_HEAD(&srv->conns);
	INIT_LIST_HEAD(&srv->spare_txs);
	INIT_LIST_HEAD(&srv->spare_arenas);
	return &srv->base;
}
