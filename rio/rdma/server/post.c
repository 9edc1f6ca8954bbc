// SPDX-License-Identifier: GPL-2.0
/*
 * Mapping and posting transfers. All that can go is posted as one chain, in which a small
 * frame is not signalled if another frame follows. siw sends larger ones by reference
 * unless they are signalled, and can complete a SEND before an earlier READ.
 */
#include <rio/proto/tail.h>

#include "rio/rdma/chain.h"
#include "private.h"

static int rio_transfer_map_frame(struct rio_rdma_srv *conn, struct rio_transfer *xfer)
{
	struct ib_device *device = conn->id->device;

	xfer->sge.addr = ib_dma_map_single(device, xfer->frame, xfer->frame_len, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(device, xfer->sge.addr))
		return conn->bounces ? -EAGAIN : -ENOMEM;
	xfer->sge.length = xfer->frame_len;
	xfer->sge.lkey = conn->id->qp->pd->local_dma_lkey;
	return 0;
}

/* Map @xfer, and find out how many work requests it takes. */
static int rio_transfer_prepare(struct rio_rdma_srv *conn, struct rio_transfer *xfer)
{
	u32 len = xfer->len;
	int err = 0;

	if (xfer->queue == RIO_XFER_READ) {
		rio_tail_mark(rio_transfer_sink_end(xfer), len, xfer->second);
		if (rio_hook_read_falls_short())
			len = round_down(len - 1, PAGE_SIZE);
	}
	if (len)
		err = rio_rw_prepare(conn, &xfer->rw, xfer->pages, len, &xfer->remote);
	if (!err && xfer->frame_len)
		err = rio_transfer_map_frame(conn, xfer);
	conn->pool_full = err == -EAGAIN && conn->bounces;
	if (err)
		rio_transfer_unprepare(conn, xfer);
	else
		xfer->nr_wrs = xfer->rw.nr_wrs + !!xfer->frame_len;
	return err;
}

/* Put the grant into the frame. Return: its SEND. */
static struct ib_send_wr *rio_transfer_seal(struct rio_rdma_srv *conn, struct rio_transfer *xfer)
{
	struct rio_frame *wire = (struct rio_frame *)xfer->frame;
	struct ib_device *device = conn->id->device;

	ib_dma_sync_single_for_cpu(device, xfer->sge.addr, sizeof(*wire), DMA_TO_DEVICE);
	wire->credits = cpu_to_le16(rio_credits_spend(&conn->credits));
	ib_dma_sync_single_for_device(device, xfer->sge.addr, sizeof(*wire), DMA_TO_DEVICE);
	conn->answer_due = false;
	xfer->wr = (struct ib_send_wr) {
		.wr_cqe = &xfer->cqe,
		.sg_list = &xfer->sge,
		.num_sge = 1,
		.opcode = xfer->remote.len ? IB_WR_SEND_WITH_INV : IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = xfer->remote.rkey,
	};
	return &xfer->wr;
}

static void rio_transfer_chain(struct rio_rdma_srv *conn, struct rio_chain *chain,
			       struct rio_transfer *xfer)
{
	struct ib_send_wr *wr, *next = xfer->frame_len ? rio_transfer_seal(conn, xfer) : NULL;
	struct rio_transfer *before;

	list_move_tail(&xfer->node, &conn->queues[RIO_XFER_POSTED]);
	before = chain->first && next ? rio_transfer_before(conn, xfer) : NULL;
	if (before && !before->len && before->frame_len < PAGE_SIZE) {
		before->wr.send_flags &= ~IB_SEND_SIGNALED;
		before->silent = true;
	}
	conn->sq_room -= xfer->nr_wrs;
	conn->nr_reads += !xfer->frame_len;
	for (wr = rio_rw_chain(conn, &xfer->rw, &xfer->cqe, next); wr; wr = next) {
		next = wr->next;
		rio_chain_add(chain, wr);
	}
}

static bool rio_transfers_may_go(const struct rio_rdma_srv *conn, enum rio_xfer_queue queue)
{
	if (queue == RIO_XFER_READ)
		return conn->nr_reads < conn->read_depth;
	return rio_credits_may_send(&conn->credits, queue == RIO_XFER_CONTROL);
}

/*
 * Return: 0, -EAGAIN if the send queue or the bounce pool is too full for the next transfer,
 * or an error. Each completion and each tick tries again.
 */
static int rio_transfers_chain(struct rio_rdma_srv *conn, struct rio_chain *chain,
			       enum rio_xfer_queue queue)
{
	struct rio_transfer *xfer, *next;
	int err;

	list_for_each_entry_safe(xfer, next, &conn->queues[queue], node) {
		if (!rio_transfers_may_go(conn, queue))
			break;
		err = xfer->nr_wrs ? 0 : rio_transfer_prepare(conn, xfer);
		if (err || xfer->nr_wrs > conn->sq_room)
			return err ?: -EAGAIN;
		rio_transfer_chain(conn, chain, xfer);
	}
	return 0;
}

/* A ping, a ping's answer, or a grant that no other frame could carry. */
static int rio_rdma_srv_chain_credit(struct rio_rdma_srv *conn, struct rio_chain *chain)
{
	struct rio_frame_info f = { .type = RIO_FRAME_CREDIT };

	if (!(conn->ping_due || conn->answer_due || rio_credits_update_due(&conn->credits)) ||
	    !conn->sq_room || !list_empty(&conn->queues[RIO_XFER_CONTROL]) ||
	    !rio_transfers_may_go(conn, RIO_XFER_CONTROL))
		return 0;
	f.flags = conn->ping_due ? RIO_FRAME_F_PING : 0;
	conn->ping_due = false;
	rio_transfer_new(conn, RIO_XFER_CONTROL, &f);
	return rio_transfers_chain(conn, chain, RIO_XFER_CONTROL);
}

/* Post all that can go. A transfer that waits for room keeps later queues from taking it. */
void rio_rdma_srv_post(struct rio_rdma_srv *conn)
{
	struct rio_chain chain = { .tail = &chain.first };
	int err;

	lockdep_assert_held(&conn->lock);
	if (rio_rdma_srv_has_failed(conn))
		return;
	err = rio_transfers_chain(conn, &chain, RIO_XFER_CONTROL) ?:
	      rio_transfers_chain(conn, &chain, RIO_XFER_ORDINARY) ?:
	      rio_transfers_chain(conn, &chain, RIO_XFER_READ);
	if (!err || err == -EAGAIN)
		err = rio_rdma_srv_chain_credit(conn, &chain);
	if (err == -EAGAIN)
		err = 0;
	if (!err && chain.first) {
		rio_stat_inc(server_posts);
		err = rio_step(ib_post_send(conn->id->qp, chain.first, NULL));
	}
	if (err)
		rio_rdma_srv_fail(conn, "cannot post a transfer: %pe", ERR_PTR(err));
}

void rio_rdma_srv_push(struct rio_srv_conn *base)
{
	struct rio_rdma_srv *conn = to_rdma_srv(base);

	/* A turn ends with a post. */
	if (current_work() == &conn->turn)
		return;
	mutex_lock(&conn->lock);
	rio_rdma_srv_post(conn);
	mutex_unlock(&conn->lock);
}
