// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A connection's turns, its deadlines and its one way out.
 *
 * The turn of a connection that has failed fences it: the queue pair goes to error,
 * and the owner is told. It is freed once the device has given back its receives.
 * Buffers that work requests name are held until the queue pair is destroyed.
 *
 * Sends complete to a queue of their own, which is armed only while something
 * waits for them. Otherwise the next turn reaps them, and they wake nobody.
 *
 * A connection that is being polled stays runnable, with its receive queue not armed.
 */
#include <stdlib.h>

#include "private.h"

#define LAST_WQE_MS	1000
#define ACCEPT_WAIT_MS	3000	/* for headroom in a shared queue */

/*
 * On iWARP a READ tells the peer the sink's key, and the peer can go on writing there.
 * Deregistering would stop that, but siw still holds the region when it reports the READ,
 * and would then free it in a softirq, which must not sleep. So a payload that the peer
 * must not change is no sink.
 */
static struct rio_payload *conn_alloc(struct rio_srv_conn *base, __u32 len,
				      enum rio_payload_use use)
{
	struct rs_conn *conn = rs_conn_of(base);
	bool sink = use == RIO_PAYLOAD_BULK || (use == RIO_PAYLOAD_PULLED && !conn->dev->iwarp);
	struct rs_buf *buf = rs_buf_get(sink ? &conn->sinks : &conn->local, len);

	return buf ? &buf->base : NULL;
}

static bool conn_congested(struct rio_srv_conn *base)
{
	return !list_empty(&rs_conn_of(base)->control);
}

static void conn_push(struct rio_srv_conn *base)
{
	rs_conn_wake(rs_conn_of(base));
}

static void conn_proven(struct rio_srv_conn *base, unsigned int nr_calls)
{
	struct rs_conn *conn = rs_conn_of(base);

	conn->state = RS_CONN_OPEN;
	conn->proven = true;
	conn->max_txs = rio_srv_backlog_max(nr_calls);
	conn->loop->count.handshakes--;
	conn->srv->all->handshakes--;
	rs_conn_end_headroom(conn);
	rs_tick_at(conn->loop, conn->loop->now + conn->keepalive_ms);
}

static void conn_part(struct rio_srv_conn *base)
{
	struct rs_conn *conn = rs_conn_of(base);

	if (!rs_conn_alive(conn))
		return;
	conn->state = RS_CONN_PARTING;
	conn->deadline = conn->loop->now + RIO_SERVER_PARTING_MS;
	rs_tick_at(conn->loop, conn->deadline);
	rs_tx_drop_queued(conn);
}

static void conn_close(struct rio_srv_conn *base)
{
	rs_conn_close(rs_conn_of(base));
}

static const struct rio_srv_conn_ops conn_ops = {
	.alloc = conn_alloc,
	.send = rs_tx_send,
	.ack = rs_tx_ack,
	.pull = rs_tx_pull,
	.withdraw = rs_tx_withdraw,
	.congested = conn_congested,
	.push = conn_push,
	.proven = conn_proven,
	.part = conn_part,
	.close = conn_close,
};

/* From here on nothing arrives on @conn and nothing leaves. */
static void fence(struct rs_conn *conn)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	struct ibv_qp *qp = conn->id->qp;

	if (conn->state == RS_CONN_FENCED)
		return;
	conn->state = RS_CONN_FENCED;
	conn->deadline = conn->loop->now + LAST_WQE_MS;
	if (qp) {
		rdma_disconnect(conn->id);
		ibv_modify_qp(qp, &attr, IBV_QP_STATE);
	}
	/* iWARP has no event for the last receive, and flushes before it returns. */
	if (!qp || !qp->srq || conn->dev->iwarp)
		conn->receives_over = true;
	conn->srv->events->closed(conn->owner);
	rs_tx_drop_queued(conn);
}

static void leave_recvq(struct rs_conn *conn)
{
	unsigned int unpolled;

	/* Some providers drop a queue pair's completions when it is destroyed. */
	while (rs_rx_poll(conn) > 0)
		;
	unpolled = conn->poll_failed ? conn->recv.cq->cqe : 0;
	if (conn->id->qp)
		rdma_destroy_qp(conn->id);
	while (rs_rx_poll(conn) > 0)
		;
	rs_conn_end_headroom(conn);
	conn->recvq->promised -= conn->window;
	rs_window_resize(conn, -conn->window);
	if (conn->recvq->srq)
		conn->loop->count.shared_connections--;
	rs_recvq_leave(conn->recvq, unpolled);
}

static void conn_free(struct rs_conn *conn)
{
	struct rs_rdma *srv = conn->srv;
	struct rs_tx *tx;

	if (conn->recvq)
		leave_recvq(conn);
	list_for_each_entry(tx, &conn->posted, node)
		rs_tx_free(conn, tx);
	rs_pool_exit(&conn->local);
	rs_pool_exit(&conn->sinks);
	rs_heap_exit(&conn->local_heap);
	rs_heap_exit(&conn->sink_heap);
	if (conn->recv.cq)
		ibv_destroy_cq(conn->recv.cq);
	if (conn->send.cq)
		ibv_destroy_cq(conn->send.cq);
	if (conn->pd && conn->pd != conn->dev->pd)
		ibv_dealloc_pd(conn->pd);
	rdma_destroy_id(conn->id);

	if (!conn->proven) {
		srv->loop->count.handshakes--;
		srv->all->handshakes--;
	}
	if (conn->features & RIO_FEATURE_LARGE_INLINE)
		srv->all->large_inline--;
	srv->loop->count.connections--;
	conn->dev->nr_conns--;
	conn->dev->first->all_conns--;
	rs_transports_uncount(srv->all, srv->loop, conn->asked.affinity);
	list_del_init(&conn->turn.node);
	list_del_init(&conn->node);
	free(conn);
}

/* Return: whether @cq was newly armed, and so has to be polled once more. */
static bool arm(struct rs_conn *conn, struct rs_cq *cq)
{
	int err;

	if (cq->armed)
		return false;
	err = ibv_req_notify_cq(cq->cq, 0);
	if (err)
		rs_conn_fail(conn, "cannot arm a completion queue: %s", strerror(abs(err)));
	cq->armed = true;
	return true;
}

static bool awaits_sends(const struct rs_conn *conn)
{
	if (list_empty(&conn->posted))
		return false;
	return conn->read_room < conn->read_depth || rs_tx_waits_for_room(conn) ||
	       conn->state == RS_CONN_PARTING || conn->base.short_of_memory;
}

/* Whether to look again in the next round, rather than arm the queues and sleep. */
static bool keeps_polling(struct rs_conn *conn)
{
	uint32_t poll_us = conn->srv->config->poll_us;
	bool arrived = conn->arrived, active = arrived || conn->sent;
	uint64_t now;

	conn->arrived = false;
	conn->sent = false;
	if (!poll_us || conn->state != RS_CONN_OPEN ||
	    !(conn->polls_until_ns || (active && rio_poll_begins(&conn->poller))))
		return false;
	now = rs_clock_ns();
	/* Even what has arrived is a miss now: had the queue been armed, it would have woken us. */
	if (conn->polls_until_ns && now >= conn->polls_until_ns) {
		conn->polls_until_ns = 0;
		conn->loop->count.poll_misses++;
		rio_poll_missed(&conn->poller);
		return false;
	}
	if (conn->polls_until_ns && arrived) {
		conn->loop->count.poll_hits++;
		rio_poll_hit(&conn->poller);
	}
	if (active)
		conn->polls_until_ns = now + poll_us * 1000ULL;
	else
		conn->loop->polled = true;
	return true;
}

/* Return: true if there is more to do. */
static bool serve(struct rs_conn *conn)
{
	int received = 0;

	do {
		rs_tx_reap(conn);
		received += rs_rx_poll(conn);
		rs_tx_post(conn);
		if (!rs_conn_alive(conn) || received >= RS_BATCH || keeps_polling(conn))
			return true;
	} while (arm(conn, &conn->recv) || (awaits_sends(conn) && arm(conn, &conn->send)));

	if (conn->state == RS_CONN_PARTING && !conn->nr_txs) {
		conn->deadline = MIN(conn->deadline, conn->loop->now + RIO_SERVER_LINGER_MS);
		rs_tick_at(conn->loop, conn->deadline);
	}
	return false;
}

/* @conn stays on the run list meanwhile, so that waking it costs nothing. */
static void take_turn(struct rs_task *task)
{
	struct rs_conn *conn = container_of(task, struct rs_conn, turn);
	bool more = false;

	if (conn->state == RS_CONN_WAITING)
		rs_conn_accept(conn);
	if (conn->state != RS_CONN_WAITING && rs_conn_alive(conn))
		more = serve(conn);
	if (!rs_conn_alive(conn)) {
		fence(conn);
		if (conn->receives_over || rs_due(conn->loop, conn->deadline)) {
			conn_free(conn);
			return;
		}
		more = false;
	}
	list_del_init(&conn->turn.node);
	if (more)
		rs_conn_wake(conn);
}

static void time_out(struct rs_conn *conn, const char *what, uint32_t ms)
{
	conn->loop->count.timeouts++;
	rs_conn_fail(conn, "%s for %u ms", what, ms);
}

static void open_tick(struct rs_conn *conn)
{
	uint32_t silence = conn->keepalive_ms * RIO_KEEPALIVE_MISSES;
	struct rs_rdma *srv = conn->srv;

	/* If this process was the one that stood still, there is life to be found. */
	if (conn->nr_txs || conn->heard_at + silence <= srv->loop->now) {
		if (serve(conn))
			rs_conn_wake(conn);
		if (conn->state != RS_CONN_OPEN)
			return;
	}
	if (rs_due(srv->loop, conn->heard_at + silence)) {
		time_out(conn, "no sign of life", silence);
	} else if (conn->nr_txs && rs_due(srv->loop, conn->moved_at + srv->config->stall_ms)) {
		time_out(conn, list_empty(&conn->posted) ? "no credit returned" :
			 "no transfer completed", srv->config->stall_ms);
	} else {
		rs_rx_tick(conn);
		srv->events->tick(conn->owner);
		rs_pool_trim(&conn->local);
		rs_pool_trim(&conn->sinks);
	}
}

void rs_conn_tick(struct rs_conn *conn)
{
	switch (conn->state) {
	case RS_CONN_HANDSHAKE:
		if (rs_due(conn->loop, conn->deadline))
			time_out(conn, "no handshake", conn->srv->config->handshake_ms);
		break;
	case RS_CONN_OPEN:
		open_tick(conn);
		break;
	case RS_CONN_PARTING:
		if (rs_due(conn->loop, conn->deadline))
			rs_conn_close(conn);
		break;
	default:
		rs_conn_wake(conn);
	}
}

static void conn_init(struct rs_conn *conn, struct rs_device *dev, struct rdma_cm_id *id)
{
	struct rs_rdma *srv = dev->srv;

	conn->base.ops = &conn_ops;
	conn->turn.run = take_turn;
	conn->max_txs = rio_srv_backlog_max(0);
	conn->born = RS_NEVER;
	conn->loop = srv->loop;
	conn->srv = srv;
	conn->dev = dev;
	conn->id = id;
	id->context = conn;
	rio_address_format(rdma_get_peer_addr(id), conn->base.name);
	conn->deadline = srv->loop->now + ACCEPT_WAIT_MS;
	rs_pool_init(&conn->local);
	rs_pool_init(&conn->sinks);
	INIT_LIST_HEAD(&conn->control);
	INIT_LIST_HEAD(&conn->ordinary);
	INIT_LIST_HEAD(&conn->reads);
	INIT_LIST_HEAD(&conn->posted);
	INIT_LIST_HEAD(&conn->turn.node);
	INIT_LIST_HEAD(&conn->wait_node);
	INIT_LIST_HEAD(&conn->node);
	list_move_tail(&conn->node, &srv->conns);
	dev->nr_conns++;
	dev->first->all_conns++;
	srv->loop->count.connections++;
	srv->loop->count.handshakes++;
}

int rs_conn_create(const struct rs_connect *req)
{
	struct rs_rdma *srv = req->srv;
	struct rs_device *dev = rs_device_get(srv, req->id->verbs,
					      srv->loop->index ? req->first : NULL);
	struct rs_conn *conn = dev ? calloc(1, sizeof(*conn)) : NULL;

	if (!conn)
		return -errno;
	conn->owner = srv->events->accepting(srv->arg, &conn->base, rdma_get_peer_addr(req->id));
	if (!conn->owner) {
		free(conn);
		return -ENOMEM;
	}
	conn_init(conn, dev, req->id);
	rs_conn_agree(conn, req);
	rs_conn_wake(conn);
	return 0;
}
