// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Receiving frames, and the window: how many receives a connection is given.
 *
 * A window starts at the protocol's minimum, and doubles whenever calls use up half
 * of it. Credits cannot be revoked, so it shrinks by not replacing those that the
 * peer spends. An idle peer spends none, and is pinged until it has.
 */
#include "private.h"

/* The caller has made, or withdrawn, the promise to match. */
void rs_window_resize(struct rs_conn *conn, int change)
{
	int beyond = MAX((int)conn->window + change, RIO_CREDITS_MIN) -
		     MAX((int)conn->window, RIO_CREDITS_MIN);

	conn->window += change;
	conn->loop->count.credits += change;
	conn->srv->all->receive_memory += (int64_t)beyond * conn->recvq->frame_size;
}

static void grow_window(struct rs_conn *conn)
{
	struct rs_rdma *srv = conn->srv;
	uint64_t limit = srv->config->receive_memory, used = srv->all->receive_memory;
	unsigned int more = MIN(conn->window, conn->window_max - conn->window);

	/* Each step takes half of what is left at most, which leaves some for others. */
	more = MIN(more, (limit - MIN(limit, used)) / conn->recvq->frame_size / 2);
	if (more && !rs_recvq_promise(conn->recvq, more)) {
		rs_window_resize(conn, more);
		while (more--)
			rio_credits_posted(&conn->credits);
		srv->loop->count.window_grows++;
	}
	conn->window_goal = conn->window;
	conn->pressed_at = srv->loop->now;
	rs_tick_at(srv->loop, srv->loop->now + RS_IDLE_MS);
}

static void replace_receive(struct rs_conn *conn)
{
	if (conn->window <= conn->window_goal) {
		rio_credits_posted(&conn->credits);
		return;
	}
	conn->recvq->promised--;
	rs_window_resize(conn, -1);
	if (conn->window > conn->window_goal && rs_due(conn->loop, conn->called_at + RS_IDLE_MS))
		conn->ping_due = true;
}

void rs_rx_tick(struct rs_conn *conn)
{
	struct rs_rdma *srv = conn->srv;
	bool idle = conn->window > RIO_CREDITS_MIN && rs_due(srv->loop,
							     conn->called_at + RS_IDLE_MS);

	if (conn->window_goal > RIO_CREDITS_MIN &&
	    (idle || rs_due(srv->loop, conn->pressed_at + RS_IDLE_MS))) {
		conn->window_goal = MAX(idle ? 0 : conn->window_goal / 2, RIO_CREDITS_MIN);
		conn->pressed_at = srv->loop->now;
		srv->loop->count.window_shrinks++;
	}
	/* A message stops the pings that shrink a window, so each idle spell starts them anew. */
	if ((idle && conn->pinged_at < conn->called_at + RS_IDLE_MS) ||
	    rs_due(srv->loop, MAX(conn->heard_at, conn->pinged_at) + conn->keepalive_ms)) {
		conn->ping_due = true;
		conn->pinged_at = srv->loop->now;
		rs_tick_at(srv->loop, srv->loop->now + conn->keepalive_ms);
	}
	if (conn->ping_due)
		rs_conn_wake(conn);
	if (!conn->recvq->srq)
		rs_recvq_trim(conn->recvq);
}

/* Return: NULL, or the rule that the frame breaks. */
static const char *handle_frame(struct rs_conn *conn, void *data, const struct ibv_wc *wc)
{
	struct rio_frame_info frame;
	const char *cause;

	cause = rio_frame_parse_up_to(data, wc->byte_len, conn->max_payload, conn->max_inline,
				      &frame) ?:
		rio_credits_receive(&conn->credits, frame.credits);
	if (cause)
		return cause;
	if ((frame.flags & RIO_FRAME_F_ENDS) || (wc->wc_flags & IBV_WC_WITH_INV))
		return "the end of a region that was never named";
	conn->heard_at = conn->loop->now;
	replace_receive(conn);

	if (frame.type == RIO_FRAME_CREDIT) {
		conn->pong_due |= frame.flags & RIO_FRAME_F_PING;
		return NULL;
	}
	if (frame.advert.len && !conn->read_depth)
		return "an advert on a connection that allows no READ";
	if (conn->state == RS_CONN_OPEN)
		conn->called_at = conn->loop->now;
	conn->arrived = true;
	return conn->state == RS_CONN_PARTING ? NULL :
						conn->srv->events->received(conn->owner, &frame);
}

static void handle_completion(struct rs_conn *conn, const struct ibv_wc *wc)
{
	struct rs_rx *rx = (struct rs_rx *)(uintptr_t)wc->wr_id;
	const char *cause = NULL;

	if (wc->status != IBV_WC_SUCCESS)
		rs_conn_bad_completion(conn, wc);
	else if (rs_conn_alive(conn))
		cause = wc->opcode == IBV_WC_RECV ? handle_frame(conn, rx->data, wc) :
						    "a WRITE with immediate data";
	if (cause)
		rs_conn_violation(conn, cause);
	rs_recvq_consumed(conn->recvq, rx);
}

/*
 * Handles one batch, and posts its receives again in one chain, before any frame
 * can grant them. Return: how many completions there were.
 */
int rs_rx_poll(struct rs_conn *conn)
{
	struct ibv_wc wcs[RS_BATCH];
	int count = ibv_poll_cq(conn->recv.cq, RS_BATCH, wcs);
	int err;

	conn->poll_failed = count < 0;
	if (count < 0)
		rs_conn_fail(conn, "cannot poll for receives");
	if (count <= 0)
		return 0;
	for (int i = 0; i < count; i++)
		handle_completion(conn, &wcs[i]);
	if (!rs_conn_alive(conn))
		return count;

	err = rs_recvq_fill(conn->recvq);
	if (err)
		rs_conn_fail(conn, "cannot post receives: %s", rs_strerror(-err));
	else if (conn->state == RS_CONN_OPEN && conn->called_at == conn->loop->now &&
		 conn->credits.granted <= conn->window / 2)
		grow_window(conn);
	return count;
}
