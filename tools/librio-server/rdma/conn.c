// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A connection's turns, its deadlines and its one way out.
 *
 * Any code may fail a connection, which only marks it. Its next turn fences it:
 * the queue pair goes to error, and the lane is left to a later connection. It is
 * freed once the device has given back its receives. Buffers that work requests
 * name are held until the queue pair is destroyed.
 *
 * Sends complete to a queue of their own, which is armed only while something
 * waits for them. Otherwise the next turn reaps them, and they wake nobody.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "private.h"

#define LAST_WQE_MS	1000

/* Fails @conn without a word. */
void rs_conn_close(struct rs_conn *conn)
{
	if (!rs_conn_alive(conn))
		return;
	conn->state = RS_CONN_FAILED;
	list_del_init(&conn->wait_node);
	rs_conn_wake(conn);
}

void rs_conn_fail(struct rs_conn *conn, const char *format, ...)
{
	char cause[256];
	va_list args;

	if (rs_conn_alive(conn) && conn->state != RS_CONN_PARTING) {
		va_start(args, format);
		vsnprintf(cause, sizeof(cause), format, args);
		va_end(args);
		rs_log(conn->srv, LOG_WARNING, "closed %s: %s", conn->peer, cause);
	}
	rs_conn_close(conn);
}

void rs_conn_violation(struct rs_conn *conn, const char *cause)
{
	if (rs_conn_alive(conn))
		conn->srv->count.protocol_errors++;
	rs_conn_fail(conn, "protocol error: %s", cause);
}

/* A flush is the echo of a disconnect, or of an error that is reported elsewhere. */
void rs_conn_bad_completion(struct rs_conn *conn, const struct ibv_wc *wc)
{
	if (wc->status == IBV_WC_WR_FLUSH_ERR)
		rs_conn_close(conn);
	else if (wc->status == IBV_WC_LOC_LEN_ERR)
		rs_conn_violation(conn, "oversized frame");
	else
		rs_conn_fail(conn, "%s", ibv_wc_status_str(wc->status));
}

/* Tells an accepted peer why it is not served, and disconnects once it knows. */
void rs_conn_refuse(struct rs_conn *conn, enum rio_refusal reason)
{
	struct rio_server *srv = conn->srv;
	struct rs_tx *tx;

	if (!rs_conn_alive(conn))
		return;
	rs_log(srv, LOG_WARNING, "refused %s: %s", conn->peer, rio_refusal_text(reason));
	srv->count.refusals++;
	conn->state = RS_CONN_PARTING;
	conn->deadline = srv->now + RIO_SERVER_PARTING_MS;
	rs_tick_at(srv, conn->deadline);
	if (conn->lane)
		rs_lane_detach(conn->lane);
	rs_tx_drop_queued(conn);
	tx = rs_tx_message(conn, RIO_RPC_REFUSE, sizeof(struct rio_rpc_notice));
	if (tx)
		tx->header.notice.reason = __cpu_to_le16(reason);
}

/* From here on nothing arrives on @conn and nothing leaves. Not for its own frames. */
void rs_conn_fence(struct rs_conn *conn)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	struct ibv_qp *qp = conn->id->qp;

	rs_conn_close(conn);
	if (conn->state == RS_CONN_FENCED)
		return;
	conn->state = RS_CONN_FENCED;
	conn->deadline = conn->srv->now + LAST_WQE_MS;
	if (qp) {
		rdma_disconnect(conn->id);
		ibv_modify_qp(qp, &attr, IBV_QP_STATE);
	}
	/* iWARP has no event for the last receive, and flushes before it returns. */
	if (!qp || !qp->srq || conn->dev->iwarp)
		conn->receives_over = true;
	if (conn->lane)
		rs_lane_detach(conn->lane);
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
		conn->srv->count.shared_connections--;
	rs_recvq_leave(conn->recvq, unpolled);
}

static void conn_free(struct rs_conn *conn)
{
	struct rio_server *srv = conn->srv;
	struct rs_tx *tx;

	if (conn->recvq)
		leave_recvq(conn);
	list_for_each_entry(tx, &conn->posted, node)
		rs_tx_free(conn, tx);
	rs_pool_exit(&conn->local);
	rs_pool_exit(&conn->sinks);
	if (conn->recv.cq)
		ibv_destroy_cq(conn->recv.cq);
	if (conn->send.cq)
		ibv_destroy_cq(conn->send.cq);
	if (conn->pd && conn->pd != conn->dev->pd)
		ibv_dealloc_pd(conn->pd);
	rdma_destroy_id(conn->id);

	if (!conn->proven)
		srv->count.handshakes--;
	srv->count.connections--;
	conn->dev->nr_conns--;
	list_del_init(&conn->run_node);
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
	       conn->state == RS_CONN_PARTING ||
	       (conn->lane && rs_lane_waits_for_memory(conn->lane));
}

/* Return: true if there is more to do. */
static bool serve(struct rs_conn *conn)
{
	int received = 0;

	do {
		rs_tx_reap(conn);
		received += rs_rx_poll(conn);
		rs_requests_advance(conn->srv);
		rs_tx_post(conn);
		if (!rs_conn_alive(conn) || received >= RS_BATCH)
			return true;
	} while (arm(conn, &conn->recv) || (awaits_sends(conn) && arm(conn, &conn->send)));

	if (conn->state == RS_CONN_PARTING && !conn->nr_txs) {
		conn->deadline = MIN(conn->deadline, conn->srv->now + RIO_SERVER_LINGER_MS);
		rs_tick_at(conn->srv, conn->deadline);
	}
	return false;
}

/* @conn stays on the run list meanwhile, so that waking it costs nothing. */
void rs_conn_turn(struct rs_conn *conn)
{
	bool more = false;

	if (conn->state == RS_CONN_WAITING)
		rs_conn_accept(conn);
	if (conn->state != RS_CONN_WAITING && rs_conn_alive(conn))
		more = serve(conn);
	if (!rs_conn_alive(conn)) {
		rs_conn_fence(conn);
		if (conn->receives_over || rs_due(conn->srv, conn->deadline)) {
			conn_free(conn);
			return;
		}
		more = false;
	}
	list_del_init(&conn->run_node);
	if (more)
		rs_conn_wake(conn);
}

static void time_out(struct rs_conn *conn, const char *what, uint32_t ms)
{
	conn->srv->count.timeouts++;
	rs_conn_fail(conn, "%s for %u ms", what, ms);
}

static void open_tick(struct rs_conn *conn)
{
	uint32_t silence = conn->keepalive_ms * RIO_KEEPALIVE_MISSES;
	struct rio_server *srv = conn->srv;

	/* If this process was the one that stood still, there is life to be found. */
	if (conn->nr_txs || conn->heard_at + silence <= srv->now) {
		if (serve(conn))
			rs_conn_wake(conn);
		if (conn->state != RS_CONN_OPEN)
			return;
	}
	if (rs_due(srv, conn->heard_at + silence)) {
		time_out(conn, "no sign of life", silence);
	} else if (conn->nr_txs && rs_due(srv, conn->moved_at + srv->config.stall_ms)) {
		time_out(conn, list_empty(&conn->posted) ? "no credit returned" :
			 "no transfer completed", srv->config.stall_ms);
	} else {
		rs_rx_tick(conn);
		rs_lane_tick(conn->lane);
		rs_pool_trim(&conn->local, true);
		rs_pool_trim(&conn->sinks, false);
	}
}

void rs_conn_tick(struct rs_conn *conn)
{
	switch (conn->state) {
	case RS_CONN_HELLO:
	case RS_CONN_PROOF:
		if (rs_due(conn->srv, conn->deadline))
			time_out(conn, "no handshake", conn->srv->config.handshake_ms);
		break;
	case RS_CONN_OPEN:
		open_tick(conn);
		break;
	case RS_CONN_PARTING:
		if (rs_due(conn->srv, conn->deadline))
			rs_conn_close(conn);
		break;
	default:
		rs_conn_wake(conn);
	}
}
