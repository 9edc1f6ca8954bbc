// SPDX-License-Identifier: GPL-2.0
/*
 * Receiving frames, and the window: how many receives a connection is given. It starts
 * at the protocol's minimum, doubles whenever calls use up half of it, and shrinks
 * by not replacing the credits that the peer spends.
 *
 * A queue pair joins a shared receive queue for good, before its peer has proven anything,
 * and only the overflow of its own completion queue stops a peer that ignores its credits.
 * So for each unproven peer the shared queue has headroom: as many more receives as that
 * peer could take. Few connections get it at a time, and the others get a private queue.
 */
#include "private.h"

#define RIO_HEADROOMS_MAX	4

static void rio_rdma_srv_grow(struct rio_rdma_srv *conn)
{
	struct rio_rdma_server *server = conn->server;
	s64 left = div_u64(server->config.receive_memory, RIO_FRAME_MAX) -
		   atomic_read(&server->extra_credits);
	unsigned int more = min(conn->window, conn->window_max - conn->window);

	/* A step takes at most half of what is left, which leaves some for others. */
	more = clamp_t(s64, left / 2, 0, more);
	if (more && !rio_rxq_promise(conn->rxq, more)) {
		atomic_add(more, &server->extra_credits);
		conn->window += more;
		rio_stat_add(server_credits, more);
		while (more--)
			rio_credits_posted(&conn->credits);
	}
	conn->window_goal = conn->window;
}

void rio_rdma_srv_shrink(struct rio_rdma_srv *conn, unsigned int count)
{
	rio_rxq_withdraw(conn->rxq, count);
	atomic_sub(count, &conn->server->extra_credits);
	conn->window -= count;
	rio_stat_sub(server_credits, count);
}

/* Return: NULL, or the rule that the frame breaks. */
static const char *rio_rdma_srv_account(struct rio_rdma_srv *conn, const struct rio_frame_info *f)
{
	const char *cause = rio_credits_receive(&conn->credits, f->credits);

	if (cause)
		return cause;
	if (f->advert.len && !conn->read_depth)
		return "an advert on a connection that allows no READ";
	conn->heard = jiffies;
	conn->pinged = false;
	conn->answer_due |= f->flags & RIO_FRAME_F_PING;
	if (f->type == RIO_FRAME_MESSAGE) {
		conn->called = jiffies;
		/* The window stops shrinking until the peer is idle again. */
		conn->window_goal = conn->window;
		if (conn->dozing)
			rio_rdma_srv_wake(conn);
		conn->dozing = false;
	}
	return NULL;
}

static const char *rio_rdma_srv_handle(struct rio_rdma_srv *conn, const struct ib_wc *wc,
				       void *data,
				       struct rio_frame_info *f)
{
	const char *cause;
	bool parting;

	if (wc->opcode != IB_WC_RECV)
		return "a WRITE with immediate data";
	cause = rio_frame_parse(data, wc->byte_len, le32_to_cpu(conn->base.accept.max_payload), f);
	if (cause)
		return cause;
	if (f->flags & RIO_FRAME_F_ENDS || wc->wc_flags & IB_WC_WITH_INVALIDATE)
		return "the end of a region that was never named";

	mutex_lock(&conn->lock);
	cause = rio_rdma_srv_account(conn, f);
	parting = conn->parting;
	mutex_unlock(&conn->lock);
	if (cause || parting || f->type != RIO_FRAME_MESSAGE)
		return cause;
	return conn->server->config.events->received(conn->owner, f);
}

/* A receive is posted again before any frame can grant it. */
static void rio_rdma_srv_repost(struct rio_rdma_srv *conn, unsigned int count, bool message)
{
	unsigned int shrink = min(count, conn->window - min(conn->window, conn->window_goal));
	int err;

	if (shrink) {
		rio_rdma_srv_shrink(conn, shrink);
		conn->ping_due |= !message && conn->window > conn->window_goal;
	}
	err = rio_rxq_recycle(conn->rxq, conn->spent, count, true);
	if (err) {
		rio_rdma_srv_fail(conn, "cannot post a receive: %pe", ERR_PTR(err));
		return;
	}
	while (count-- > shrink)
		rio_credits_posted(&conn->credits);
	if (message && conn->proven && conn->credits.granted <= conn->window / 2)
		rio_rdma_srv_grow(conn);
}

void rio_rdma_srv_replace(struct rio_rdma_srv *conn)
{
	mutex_lock(&conn->lock);
	/* A shared queue goes on, and nothing may follow the marker of a drain. */
	if (rio_rdma_srv_has_failed(conn))
		rio_rxq_recycle(conn->rxq, conn->spent, conn->nr_spent, conn->rxq->srq);
	else
		rio_rdma_srv_repost(conn, conn->nr_spent, conn->spent_message);
	mutex_unlock(&conn->lock);
	conn->nr_spent = 0;
	conn->spent_message = false;
}

static void rio_rdma_srv_rx_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rio_rxq_buf *rx = container_of(wc->wr_cqe, struct rio_rxq_buf, cqe);
	struct rio_rdma_srv *conn = cq->cq_context;
	struct rio_frame_info f = {};
	const char *cause;

	rio_hook_pause_server();
	if (wc->status != IB_WC_SUCCESS) {
		rio_rdma_srv_wc_error(conn, wc);
	} else if (!rio_rdma_srv_has_failed(conn)) {
		ib_dma_sync_single_for_cpu(cq->device, rx->buf.sge.addr, wc->byte_len,
					   DMA_FROM_DEVICE);
		cause = rio_rdma_srv_handle(conn, wc, rx->buf.data, &f);
		if (cause)
			rio_rdma_srv_violation(conn, cause);
		ib_dma_sync_single_for_device(cq->device, rx->buf.sge.addr, wc->byte_len,
					      DMA_FROM_DEVICE);
	}

	conn->spent[conn->nr_spent++] = rx;
	conn->spent_message |= f.type == RIO_FRAME_MESSAGE;
	/* The marker of a drain may be in this very batch, and ends the queue's use. */
	if (rio_rdma_srv_has_failed(conn))
		rio_rdma_srv_replace(conn);
}

int rio_rdma_srv_join_rxq(struct rio_rdma_srv *conn)
{
	const struct rio_srv_transport_config *config = &conn->server->config;
	unsigned int headroom = config->trusting ? 0 : conn->cq->cqe + 1 + RIO_POLL_BATCH;
	struct ib_device *device = conn->id->device;
	struct rio_rdma_server *server = conn->server;
	int err;

	mutex_lock(&server->lock);
	if (!config->no_shared_receives && server->nr_headrooms < RIO_HEADROOMS_MAX)
		conn->rxq = rio_rxq_shared(server, device, headroom + RIO_CREDITS_MIN,
					   rio_rdma_srv_rx_done);
	err = conn->rxq ? rio_rxq_promise(conn->rxq, headroom) : 0;
	if (conn->rxq && headroom && !err) {
		conn->headroom = headroom;
		server->nr_headrooms++;
	}
	mutex_unlock(&server->lock);

	if (!conn->rxq)
		conn->rxq = rio_rxq_private(server, device, conn->window_max, rio_rdma_srv_rx_done);
	return conn->rxq ? err : -ENOMEM;
}

/* The connection is proven, or gone. */
void rio_rdma_srv_end_headroom(struct rio_rdma_srv *conn)
{
	struct rio_rdma_server *server = conn->server;

	mutex_lock(&server->lock);
	server->nr_unproven--;
	rio_stat_dec(server_handshakes);
	if (conn->headroom) {
		rio_rxq_withdraw(conn->rxq, conn->headroom);
		server->nr_headrooms--;
	}
	mutex_unlock(&server->lock);
}
