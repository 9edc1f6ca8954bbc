// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * What a device's connections share, and the device's removal.
 *
 * The kernel cannot take rxe or siw away from a process: removing one waits until
 * the process has closed it, and the connection manager says nothing before
 * that, or to a listener on all addresses at all. The one early sign is that
 * the device's node goes away, so that is watched too.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "private.h"

#define NODE_FOLDER	"/dev/infiniband"
#define HUGE_PAGE	(2 << 20)

static bool take_completion_event(struct rs_device *dev)
{
	struct rs_conn *conn;
	struct ibv_cq *cq;
	void *context;

	if (ibv_get_cq_event(dev->channel, &cq, &context))
		return false;
	ibv_ack_cq_events(cq, 1);
	conn = context;
	if (cq == conn->recv.cq)
		conn->recv.armed = false;
	else
		conn->send.armed = false;
	rs_conn_wake(conn);
	return true;
}

/*
 * A quiet server reads one event and leaves any others to epoll, which saves the
 * read that fails. While others have work, all must join the same round.
 */
static void completions_ready(void *arg)
{
	struct rs_device *dev = arg;
	bool busy = !list_empty(&dev->srv->loop->runnable);

	while (take_completion_event(dev) && busy)
		;
}

/*
 * librdmacm opens a device once for the whole process, so an event may be about a queue
 * of the host program's. Return: the connection that has @queue, or NULL.
 */
static struct rs_conn *owner_of(struct rs_device *dev, const void *queue)
{
	struct rs_conn *conn;

	list_for_each_entry(conn, &dev->srv->conns, node)
		if (conn->id->qp == queue || conn->recv.cq == queue || conn->send.cq == queue)
			return conn;
	return NULL;
}

static void handle_conn_event(struct rs_conn *conn, enum ibv_event_type type)
{
	switch (type) {
	case IBV_EVENT_QP_FATAL:
		/* On iWARP, this is also how a peer's abrupt close shows. */
		rs_conn_fail(conn, "the connection broke");
		break;
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
		rs_conn_fail(conn, "%s", ibv_event_type_str(type));
		break;
	case IBV_EVENT_CQ_ERR:
		/* Within its credits, a peer cannot overflow a completion queue. */
		rs_conn_violation(conn, "more frames than credits");
		break;
	case IBV_EVENT_COMM_EST:
		rdma_notify(conn->id, type);
		break;
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		/* A receive that failed has the cause. */
		while (rs_conn_alive(conn) && rs_rx_poll(conn) == RS_BATCH)
			;
		conn->receives_over = true;
		rs_conn_close(conn);
		rs_conn_wake(conn);
		break;
	default:
		break;
	}
}

static void handle_async_event(struct rs_device *dev, const struct ibv_async_event *event)
{
	const char *text = ibv_event_type_str(event->event_type);
	struct rs_recvq *q;
	struct rs_conn *conn;

	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_CQ_ERR:
		conn = owner_of(dev, event->event_type == IBV_EVENT_CQ_ERR ?
				     (void *)event->element.cq : event->element.qp);
		if (conn)
			handle_conn_event(conn, event->event_type);
		break;
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		list_for_each_entry(q, &dev->shared_queues, node)
			if (q->srq == event->element.srq)
				rs_recvq_low_water(q);
		break;
	case IBV_EVENT_SRQ_ERR:
		list_for_each_entry(conn, &dev->srv->conns, node)
			if (conn->recvq && conn->recvq->srq == event->element.srq)
				rs_conn_fail(conn, "%s", text);
		break;
	case IBV_EVENT_DEVICE_FATAL:
		rs_device_lost(dev);
		break;
	default:
		break;
	}
}

/* An event's object cannot be destroyed before the acknowledgment; none is here. */
static void events_ready(void *arg)
{
	struct rs_device *dev = arg;
	struct ibv_async_event event;

	while (!dev->gone && !ibv_get_async_event(dev->verbs, &event)) {
		handle_async_event(dev, &event);
		ibv_ack_async_event(&event);
	}
}

static void nodes_ready(void *arg)
{
	union {
		struct inotify_event first;
		char bytes[4096];
	} buf;
	struct rs_rdma *srv = arg;
	ssize_t len = read(srv->nodes.fd, &buf, sizeof(buf));
	const struct inotify_event *event;
	struct rs_device *dev;

	for (ssize_t at = 0; at < len; at += sizeof(*event) + event->len) {
		event = (const struct inotify_event *)(buf.bytes + at);
		list_for_each_entry(dev, &srv->devices, node)
			if (event->len && !dev->gone &&
			    !strcmp(event->name, dev->verbs->device->dev_name))
				rs_device_lost(dev);
	}
}

static int watch_nodes(struct rs_rdma *srv)
{
	int fd, err;

	if (srv->nodes.ready)
		return 0;
	fd = inotify_init1(IN_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = inotify_add_watch(fd, NODE_FOLDER, IN_DELETE) < 0 ?
	      -errno : rs_source_add(srv->loop, &srv->nodes, fd, nodes_ready, srv);
	if (err) {
		srv->nodes.ready = NULL;
		close(fd);
	}
	return err;
}

/*
 * librdmacm owns the context, and closes that of a removed device only when it
 * next meets a new one. Until then the removal would wait. Putting another file
 * in its descriptors' place lets the kernel go on, and leaves them valid.
 */
static void release_context(struct ibv_context *verbs)
{
	int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (null < 0)
		return;
	dup3(null, verbs->async_fd, O_CLOEXEC);
	dup3(null, verbs->cmd_fd, O_CLOEXEC);
	close(null);
}

static void device_free(struct rs_device *dev)
{
	rs_source_remove(dev->srv->loop, &dev->completions);
	rs_source_remove(dev->srv->loop, &dev->events);
	if (dev->channel)
		ibv_destroy_comp_channel(dev->channel);
	rs_heap_exit(&dev->buffers);
	rs_heap_exit(&dev->receives);
	if (dev->pd)
		ibv_dealloc_pd(dev->pd);
	if (dev->gone)
		release_context(dev->verbs);
	list_del_init(&dev->node);
	dev->srv->loop->count.devices--;
	free(dev);
}

/*
 * These vendors' libraries lack the opcode, whatever their devices advertise. No query
 * tells, and a trial would break the connection. erdma has it from rdma-core 60 on.
 */
static bool can_invalidate(const struct ibv_device_attr *attr)
{
	switch (attr->vendor_id) {
	case 0x14e4:	/* bnxt_re */
	case 0x1ded:	/* erdma */
	case 0x10df:	/* ocrdma */
	case 0x15ad:	/* vmw_pvrdma */
		return false;
	default:
		return attr->device_cap_flags & IBV_DEVICE_MEM_MGT_EXTENSIONS;
	}
}

static int device_open(struct rs_device *dev)
{
	struct rs_rdma *srv = dev->srv;
	int err = -ibv_query_device(dev->verbs, &dev->attr);

	if (err)
		return err;
	dev->invalidates = can_invalidate(&dev->attr);
	dev->pd = ibv_alloc_pd(dev->verbs);
	if (!dev->pd)
		return -errno;
	rs_heap_init(&dev->buffers, srv, dev->pd, 0, HUGE_PAGE);
	rs_heap_init(&dev->receives, srv, dev->pd, 0, 0);
	dev->channel = ibv_create_comp_channel(dev->verbs);
	if (!dev->channel)
		return -errno;
	return rs_source_add(srv->loop, &dev->completions, dev->channel->fd, completions_ready,
			     dev) ?:
	       rs_source_add(srv->loop, &dev->events, dev->verbs->async_fd, events_ready, dev) ?:
	       watch_nodes(srv);
}

/* Return: NULL with errno set if the device cannot be used. */
struct rs_device *rs_device_get(struct rs_rdma *srv, struct ibv_context *verbs)
{
	struct rs_device *dev;
	int err;

	list_for_each_entry(dev, &srv->devices, node)
		if (dev->verbs == verbs) {
			errno = ENODEV;
			return dev->gone ? NULL : dev;
		}
	dev = calloc(1, sizeof(*dev));
	if (!dev)
		return NULL;
	dev->srv = srv;
	dev->verbs = verbs;
	dev->iwarp = verbs->device->transport_type == IBV_TRANSPORT_IWARP;
	INIT_LIST_HEAD(&dev->shared_queues);
	INIT_LIST_HEAD(&dev->waiting);
	INIT_LIST_HEAD(&dev->node);
	list_move_tail(&dev->node, &srv->devices);
	srv->loop->count.devices++;
	err = device_open(dev);
	if (err) {
		device_free(dev);
		errno = -err;
		return NULL;
	}
	return dev;
}

/* Sessions stay, and their clients resume on this device's return or on another. */
void rs_device_lost(struct rs_device *dev)
{
	struct rs_rdma *srv = dev->srv;
	struct rs_conn *conn;

	if (dev->gone)
		return;
	dev->gone = true;
	srv->loop->count.device_removals++;
	rs_log(srv->loop, LOG_ERR, "RDMA device %s is gone; closing its %u connections",
	       ibv_get_device_name(dev->verbs->device), dev->nr_conns);
	rs_source_remove(srv->loop, &dev->completions);
	rs_source_remove(srv->loop, &dev->events);
	list_for_each_entry(conn, &srv->conns, node)
		if (conn->dev == dev) {
			conn->receives_over = true;
			rs_conn_close(conn);
			rs_conn_wake(conn);
		}
	rs_tick_at(srv->loop, srv->loop->now);
}

void rs_devices_tick(struct rs_rdma *srv)
{
	struct rs_device *dev;
	struct rs_recvq *q;

	list_for_each_entry(dev, &srv->devices, node) {
		list_for_each_entry(q, &dev->shared_queues, node)
			rs_recvq_trim(q);
		if (dev->gone && dev->nr_conns)
			rs_tick_at(srv->loop, srv->loop->now + 1);
		else if (dev->gone)
			device_free(dev);
	}
}

void rs_devices_exit(struct rs_rdma *srv)
{
	struct rs_device *dev;

	list_for_each_entry(dev, &srv->devices, node)
		device_free(dev);
	if (srv->nodes.ready)
		close(srv->nodes.fd);
}
