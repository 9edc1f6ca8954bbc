// SPDX-License-Identifier: GPL-2.0
/*
 * The receive path. Frames are handled in the order of their arrival, under
 * the owner's lock. A frame changes nothing until it has passed every check that
 * concerns it. Receives are posted again in chains.
 *
 * With RIO_FEATURE_LOCAL_INV, a frame that ends a region is held until this side's
 * LOCAL_INV has completed, or until the fence. So are the frames behind it, since a
 * READ_ACK comes before its reply. Their own invalidations are posted meanwhile.
 */
#include "private.h"

/* Neither side may be short of credits while a receive, and so its grant, is kept back. */
static void rio_rx_replace(struct rio_rdma_conn *conn, struct rio_rx *rx)
{
	int err;

	rx->wr.next = conn->spent;
	conn->spent = &rx->wr;
	if (++conn->nr_spent < conn->depth / RIO_RX_BATCHES &&
	    conn->credits.granted > conn->depth / 2 && conn->credits.avail > RIO_CREDIT_RESERVE)
		return;

	err = rio_step(ib_post_recv(conn->id->qp, conn->spent, NULL));
	if (err) {
		rio_conn_fail(&conn->base, -ECONNRESET, "cannot post a receive: %pe", ERR_PTR(err));
		return;
	}
	conn->spent = NULL;
	for (; conn->nr_spent; conn->nr_spent--)
		rio_credits_posted(&conn->credits);
}

static const char *rio_rx_end_advert(struct rio_rdma_conn *conn, const struct rio_frame_info *f,
				     struct rio_mr *mr)
{
	bool refused = f->type == RIO_FRAME_READ_ACK && f->status != RIO_ACK_OK;
	struct rio_tx *tx = mr->tx;

	if (f->type == RIO_FRAME_MESSAGE) {
		if (mr->sibling)
			return "a reply in place of a READ_ACK, with an offer outstanding";
		if (f->flags & RIO_FRAME_F_WRITTEN)
			return "a payload written to an advert";
		rio_stat_inc(acks_by_reply);
	}
	rio_stat_inc(read_acks);
	if (refused)
		rio_stat_inc(acks_refused);
	rio_mr_conceal(conn, mr);
	rio_tx_event(conn, tx, RIO_TX_ACK, refused ? -ENOBUFS : 0);
	return NULL;
}

static const char *rio_rx_end_offer(struct rio_rdma_conn *conn, const struct rio_frame_info *f,
				    struct rio_mr *mr)
{
	if (f->type == RIO_FRAME_READ_ACK)
		return "a READ_ACK for an offer";
	if (mr->sibling)
		return "a reply before its READ_ACK";
	if (f->payload_len > mr->remote.len)
		return "a reply larger than its buffer";
	rio_mr_conceal(conn, mr);
	return NULL;
}

/* A region ends only if the device confirms that its very rkey is invalid. */
static const char *rio_rx_end_region(struct rio_rdma_conn *conn, const struct rio_rx *rx,
				     u64 *ended)
{
	const struct rio_frame_info *f = &rx->frame;
	struct rio_mr *mr;

	if (!(f->flags & RIO_FRAME_F_ENDS))
		return rx->invalidated ? "a frame invalidates an rkey and ends no region" : NULL;
	mr = rio_mr_find(conn, f->ends);
	if (!mr)
		return "a frame ends a region that is not in use";
	if (!rx->invalidated)
		return "a frame ends a region and invalidates nothing";
	if (rx->rkey != mr->remote.rkey)
		return "a frame ends one region and invalidates another rkey";
	*ended = mr->id;
	return mr->offer ? rio_rx_end_offer(conn, f, mr) : rio_rx_end_advert(conn, f, mr);
}

/* Return: NULL, or the rule that the frame breaks. */
static const char *rio_rx_frame(struct rio_rdma_conn *conn, const struct rio_rx *rx)
{
	const struct rio_frame_info *f = &rx->frame;
	const char *cause;
	u64 ended = 0;

	cause = rio_credits_receive(&conn->credits, f->credits) ?:
		rio_rx_end_region(conn, rx, &ended);
	if (cause)
		return cause;

	trace_rio_frame_recv(conn->base.info.id, ended, f);
	rio_keepalive_heard(&conn->base.keepalive, f);
	conn->greeted = true;
	if (f->type != RIO_FRAME_MESSAGE)
		return NULL;
	rio_stat_add(received_bytes, f->payload_len);
	return conn->base.config.events->received(conn->base.config.owner, f, ended);
}

static void rio_rx_handle(struct rio_rdma_conn *conn, struct rio_rx *rx)
{
	const char *cause = rio_rx_frame(conn, rx);

	if (unlikely(cause))
		rio_conn_fail(&conn->base, -EPROTO, "%s", cause);
	if (conn->state != RIO_CONN_OPEN)
		return;

	ib_dma_sync_single_for_device(conn->id->device, rx->buf.sge.addr, rx->len, DMA_FROM_DEVICE);
	rio_rx_replace(conn, rx);
}

/* A reply that arrived just before a disconnect is still a reply. */
static bool rio_rx_is_welcome(const struct rio_rdma_conn *conn)
{
	return conn->state != RIO_CONN_CLOSED && !conn->base.distrusted;
}

static void rio_rx_release(struct rio_rdma_conn *conn, bool fenced)
{
	struct rio_rx *rx, *next;

	list_for_each_entry_safe(rx, next, &conn->held_rxs, node) {
		if (!rio_rx_is_welcome(conn) || (rx->invalidating && !fenced))
			break;
		list_del(&rx->node);
		rio_rx_handle(conn, rx);
	}
}

static void rio_rx_invalidated(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rio_rx *rx = container_of(wc->wr_cqe, struct rio_rx, inv_cqe);
	struct rio_rdma_conn *conn = cq->cq_context;

	rio_conn_lock(&conn->base);
	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		rio_rdma_wc_error(conn, wc);
	} else if (!rio_hook_misses_invalidation()) {
		rx->invalidating = false;
		rio_rx_release(conn, false);
	}
	rio_conn_unlock(&conn->base);
}

static void rio_rx_invalidate(struct rio_rdma_conn *conn, struct rio_rx *rx, struct rio_mr *mr)
{
	struct ib_send_wr wr = {
		.wr_cqe = &rx->inv_cqe,
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = mr->remote.rkey,
	};
	int err;

	mr->ending = true;
	rx->invalidated = true;
	rx->rkey = mr->remote.rkey;
	rx->invalidating = true;
	if (conn->state != RIO_CONN_OPEN)
		return;
	rx->inv_cqe.done = rio_rx_invalidated;
	rio_stat_inc(local_invalidations);
	err = rio_step(ib_post_send(conn->id->qp, &wr, NULL));
	if (err)
		rio_conn_fail(&conn->base, -ECONNRESET, "cannot invalidate a region: %pe",
			      ERR_PTR(err));
}

/* A frame that names no region, or one that is ending, fails its checks in its turn. */
static void rio_rx_hold(struct rio_rdma_conn *conn, struct rio_rx *rx)
{
	struct rio_mr *mr = NULL;

	if (rx->frame.flags & RIO_FRAME_F_ENDS)
		mr = rio_mr_find(conn, rx->frame.ends);
	if (mr && !mr->ending)
		rio_rx_invalidate(conn, rx, mr);
	list_add_tail(&rx->node, &conn->held_rxs);
	rio_rx_release(conn, false);
}

/* Return: NULL, or the rule that the frame breaks. */
static const char *rio_rx_parse(struct rio_rdma_conn *conn, const struct ib_wc *wc,
				struct rio_rx *rx)
{
	rx->len = wc->byte_len;
	rx->invalidated = wc->wc_flags & IB_WC_WITH_INVALIDATE;
	rx->rkey = wc->ex.invalidate_rkey;
	if (!conn->base.was_open)
		return "a frame before the connection was established";
	if (rx->invalidated && conn->invalidates)
		return "a frame invalidates an rkey, which the client was to do";
	ib_dma_sync_single_for_cpu(conn->id->device, rx->buf.sge.addr, rx->len, DMA_FROM_DEVICE);
	return rio_frame_parse(rx->buf.data, rx->len, conn->base.info.max_payload, &rx->frame);
}

static void rio_rx_arrive(struct rio_rdma_conn *conn, const struct ib_wc *wc, struct rio_rx *rx)
{
	const char *cause = rio_rx_parse(conn, wc, rx);

	if (unlikely(cause))
		rio_conn_fail(&conn->base, -EPROTO, "%s", cause);
	else if (conn->invalidates)
		rio_rx_hold(conn, rx);
	else
		rio_rx_handle(conn, rx);
}

void rio_rx_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rio_rx *rx = container_of(wc->wr_cqe, struct rio_rx, cqe);
	struct rio_rdma_conn *conn = cq->cq_context;

	rio_conn_lock(&conn->base);
	if (unlikely(wc->status != IB_WC_SUCCESS))
		rio_rdma_wc_error(conn, wc);
	else if (likely(rio_rx_is_welcome(conn)))
		rio_rx_arrive(conn, wc, rx);
	rio_conn_unlock(&conn->base);
}

/* The fence has done what the outstanding invalidations were to do. */
void rio_rx_drained(struct rio_rdma_conn *conn)
{
	rio_rx_release(conn, true);
}
