// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * What a device reports: completions, asynchronous events, and its own removal.
 *
 * The kernel cannot take rxe or siw away from a process: removing one waits until
 * the process has closed it, and the connection manager says nothing before
 * that, or to a listener on all addresses at all. The one early sign is that
 * the device's node goes away, so that is watched too.
 */
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "private.h"

#define NODE_FOLDER	"/dev/infiniband"

/*
 * An asynchronous event. The first loop cannot tell whose queue it is about, and tells every
 * loop. By then that queue may have been destroyed, and another made at its address. So
 * events are numbered, and a queue takes only those that are younger than itself.
 */
struct notice {
	struct rs_task task;
	struct rs_rdma *srv;
	struct ibv_context *verbs;
	struct ibv_async_event event;
	uint64_t number;
};

/* Sessions stay, and their clients resume on this device's return or on another. */
void rs_device_lost(struct rs_device *dev)
{
	struct rs_rdma *srv = dev->srv;
	struct rs_conn *conn;

	if (dev->gone)
		return;
	dev->gone = true;
	if (dev->first == dev) {
		srv->loop->count.device_removals++;
		rs_log(srv->loop, LOG_ERR, "RDMA device %s is gone; closing its %u connections",
		       ibv_get_device_name(dev->verbs->device), dev->all_conns);
		for (unsigned int i = 1; i < srv->loop->nr_loops; i++)
			rs_loop_ask_tick(srv->loop->all[i], srv->loop->now);
	}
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
void rs_completions_ready(void *arg)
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
static struct rs_conn *owner_of(struct rs_device *dev, const void *queue, uint64_t number)
{
	struct rs_conn *conn;

	list_for_each_entry(conn, &dev->srv->conns, node)
		if (conn->id->qp == queue || conn->recv.cq == queue || conn->send.cq == queue)
			return conn->dev == dev && conn->born < number ? conn : NULL;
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

static void handle_async_event(struct rs_device *dev, const struct ibv_async_event *event,
			       uint64_t number)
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
				     (void *)event->element.cq : event->element.qp, number);
		if (conn)
			handle_conn_event(conn, event->event_type);
		break;
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		list_for_each_entry(q, &dev->shared_queues, node)
			if (q->srq == event->element.srq && q->born < number)
				rs_recvq_low_water(q);
		break;
	case IBV_EVENT_SRQ_ERR:
		list_for_each_entry(conn, &dev->srv->conns, node)
			if (conn->recvq && conn->recvq->srq == event->element.srq &&
			    conn->recvq->born < number)
				rs_conn_fail(conn, "%s", text);
		break;
	case IBV_EVENT_DEVICE_FATAL:
		rs_device_lost(dev);
		break;
	default:
		break;
	}
}

static void take_notice(struct rs_task *task)
{
	struct notice *notice = container_of(task, struct notice, task);
	struct rs_device *dev;

	list_del_init(&task->node);
	list_for_each_entry(dev, &notice->srv->devices, node)
		if (dev->verbs == notice->verbs && !dev->gone)
			handle_async_event(dev, &notice->event, notice->number);
	free(notice);
}

/* A loop that misses one for lack of memory has a deadline for whatever it was to learn. */
static void tell_others(struct rs_device *dev, const struct ibv_async_event *event, uint64_t number)
{
	for (unsigned int i = 1; i < dev->srv->loop->nr_loops; i++) {
		struct notice *notice = malloc(sizeof(*notice));

		if (!notice)
			continue;
		*notice = (struct notice){
			.task.run = take_notice,
			.srv = rs_rdma_at(dev->srv, i),
			.verbs = dev->verbs,
			.event = *event,
			.number = number,
		};
		rs_loop_send(notice->srv->loop, &notice->task);
	}
}

/* An event's object cannot be destroyed before the acknowledgment; none is here. */
void rs_events_ready(void *arg)
{
	struct rs_device *dev = arg;
	struct ibv_async_event event;

	while (!dev->gone && !ibv_get_async_event(dev->verbs, &event)) {
		uint64_t number = ++dev->nr_events;

		handle_async_event(dev, &event, number);
		tell_others(dev, &event, number);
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

int rs_watch_nodes(struct rs_rdma *srv)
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
