// SPDX-License-Identifier: GPL-2.0
/*
 * The receive path. Frames are handled in the order of their arrival, under
 * the owner's lock, and each receive is posted again at once. A frame changes
 * nothing until it has passed every check that concerns it.
 */
#include "private.h"

int rio_rx_post(struct rio_rdma_conn *conn, struct rio_rx *rx)
{
	return rio_step(ib_post_recv(conn->id->qp, &rx->wr, NULL));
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
static const char *rio_rx_end_region(struct rio_rdma_conn *conn, const struct ib_wc *wc,
				     const struct rio_frame_info *f, u64 *ended)
{
	bool invalidated = wc->wc_flags & IB_WC_WITH_INVALIDATE;
	struct rio_mr *mr;

	if (!(f->flags & RIO_FRAME_F_ENDS))
		return invalidated ? "a frame invalidates an rkey and ends no region" : NULL;
	mr = rio_mr_find(conn, f->ends);
	if (!mr)
		return "a frame ends a region that is not in use";
	if (!invalidated)
		return "a frame ends a region and invalidates nothing";
	if (wc->ex.invalidate_rkey != mr->remote.rkey)
		return "a frame ends one region and invalidates another rkey";
	*ended = mr->id;
	return mr->offer ? rio_rx_end_offer(conn, f, mr) : rio_rx_end_advert(conn, f, mr);
}

/* Return: NULL, or the rule that the frame breaks. */
static const char *rio_rx_frame(struct rio_rdma_conn *conn, const struct ib_wc *wc, void *data)
{
	struct rio_frame_info f;
	const char *cause;
	u64 ended = 0;

	if (!conn->base.was_open)
		return "a frame before the connection was established";
	cause = rio_frame_parse(data, wc->byte_len, conn->base.info.max_payload, &f) ?:
		rio_credits_receive(&conn->credits, f.credits) ?:
		rio_rx_end_region(conn, wc, &f, &ended);
	if (cause)
		return cause;

	trace_rio_frame_recv(conn->base.info.id, ended, &f);
	conn->heard = jiffies;
	conn->pinged = 0;
	conn->greeted = true;
	if (f.flags & RIO_FRAME_F_PING)
		conn->answer_due = true;
	if (f.type != RIO_FRAME_MESSAGE)
		return NULL;
	rio_stat_add(received_bytes, f.payload_len);
	return conn->base.config.events->received(conn->base.config.owner, &f, ended);
}

static void rio_rx_handle(struct rio_rdma_conn *conn, const struct ib_wc *wc, struct rio_rx *rx)
{
	struct ib_device *device = conn->id->device;
	const char *cause;
	int err;

	ib_dma_sync_single_for_cpu(device, rx->buf.sge.addr, wc->byte_len, DMA_FROM_DEVICE);
	cause = rio_rx_frame(conn, wc, rx->buf.data);
	if (unlikely(cause))
		rio_conn_fail(&conn->base, -EPROTO, "%s", cause);
	if (conn->state != RIO_CONN_OPEN)
		return;

	ib_dma_sync_single_for_device(device, rx->buf.sge.addr, wc->byte_len, DMA_FROM_DEVICE);
	err = rio_rx_post(conn, rx);
	if (err)
		rio_conn_fail(&conn->base, -ECONNRESET, "cannot post a receive: %pe", ERR_PTR(err));
	else
		rio_credits_posted(&conn->credits);
}

void rio_rx_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rio_rx *rx = container_of(wc->wr_cqe, struct rio_rx, cqe);
	struct rio_rdma_conn *conn = cq->cq_context;

	rio_conn_lock(&conn->base);
	/* A reply that arrived just before a disconnect is still a reply. */
	if (unlikely(wc->status != IB_WC_SUCCESS))
		rio_rdma_wc_error(conn, wc);
	else if (likely(conn->state != RIO_CONN_CLOSED && !conn->base.distrusted))
		rio_rx_handle(conn, wc, rx);
	rio_conn_unlock(&conn->base);
}
