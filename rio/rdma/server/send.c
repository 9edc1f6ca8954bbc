// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's transfers: frames, the WRITEs that go ahead of them, and READs. Each
 * kind waits in its own queue, since each needs something else. Only the last
 * work request of a transfer is signalled, and accounts for all of them.
 */
#include <linux/slab.h>
#include <rio/proto/tail.h>

#include "private.h"

void rio_transfer_unprepare(struct rio_rdma_srv *conn, struct rio_transfer *xfer)
{
	if (xfer->sge.length)
		ib_dma_unmap_single(conn->id->device, xfer->sge.addr, xfer->sge.length,
				    DMA_TO_DEVICE);
	xfer->sge.length = 0;
	rio_rw_release(conn, &xfer->rw);
	xfer->nr_wrs = 0;
}

static void rio_transfer_free(struct rio_rdma_srv *conn, struct rio_transfer *xfer)
{
	rio_transfer_unprepare(conn, xfer);
	rio_payload_put(xfer->pages);
	list_del(&xfer->node);
	conn->nr_transfers--;
	kfree(xfer);
}

/* Let the transfers outlive the queue pair. */
void rio_rdma_srv_detach(struct rio_rdma_srv *conn)
{
	enum rio_xfer_queue queue;
	struct rio_transfer *xfer;

	for (queue = 0; queue < RIO_NR_XFER_QUEUES; queue++)
		list_for_each_entry(xfer, &conn->queues[queue], node)
			rio_rw_detach(conn, &xfer->rw);
}

void rio_rdma_srv_drop(struct rio_rdma_srv *conn, enum rio_xfer_queue queue)
{
	struct rio_transfer *xfer, *next;

	list_for_each_entry_safe(xfer, next, &conn->queues[queue], node)
		rio_transfer_free(conn, xfer);
}

static void rio_transfer_read_again(struct rio_rdma_srv *conn, struct rio_transfer *xfer)
{
	if (xfer->second)
		rio_rdma_srv_fail(conn, "its device completes READs that have not ended");
	xfer->second = true;
	list_move_tail(&xfer->node, &conn->queues[RIO_XFER_READ]);
}

/* Return: whether a payload has arrived. */
static bool rio_transfer_end(struct rio_rdma_srv *conn, struct rio_transfer *xfer)
{
	bool read = xfer->queue == RIO_XFER_READ;

	conn->sq_room += xfer->nr_wrs;
	conn->nr_reads -= read;
	/* Control frames flow even to a peer that starves everything else. */
	if (xfer->queue == RIO_XFER_ORDINARY || list_empty(&conn->queues[RIO_XFER_ORDINARY]))
		conn->moved = jiffies;
	rio_transfer_unprepare(conn, xfer);
	if (read && rio_tail_is_marked(rio_transfer_sink_end(xfer), xfer->len, xfer->second)) {
		rio_transfer_read_again(conn, xfer);
		return false;
	}
	rio_transfer_free(conn, xfer);
	return read;
}

/* Return: the transfer that was posted last before @xfer and has not ended, or NULL. */
struct rio_transfer *rio_transfer_before(struct rio_rdma_srv *conn, struct rio_transfer *xfer)
{
	return list_is_first(&xfer->node, &conn->queues[RIO_XFER_POSTED]) ?
	       NULL : list_prev_entry(xfer, node);
}

static void rio_transfer_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rio_transfer *xfer = container_of(wc->wr_cqe, struct rio_transfer, cqe);
	struct rio_rdma_srv *conn = cq->cq_context;
	struct rio_transfer *before;
	u64 id = xfer->id;
	bool pulled;

	/* Once the connection has failed, its teardown frees every transfer. */
	if (wc->status != IB_WC_SUCCESS) {
		rio_rdma_srv_wc_error(conn, wc);
		return;
	}
	mutex_lock(&conn->lock);
	while ((before = rio_transfer_before(conn, xfer)) && before->silent)
		rio_transfer_end(conn, before);
	pulled = rio_transfer_end(conn, xfer);
	mutex_unlock(&conn->lock);
	if (pulled)
		conn->server->config.events->pulled(conn->owner, id);
}

/* Return: a queued transfer with the frame @f, if any; NULL if the connection has failed. */
struct rio_transfer *rio_transfer_new(struct rio_rdma_srv *conn, enum rio_xfer_queue queue,
				      struct rio_frame_info *f)
{
	size_t frame_len = f ? rio_frame_len(f) : 0;
	struct rio_transfer *xfer;

	lockdep_assert_held(&conn->lock);
	if (conn->nr_transfers >= conn->max_transfers && !rio_rdma_srv_has_failed(conn))
		rio_rdma_srv_violation(conn, "it goes on sending and takes no answers");
	if (rio_rdma_srv_has_failed(conn))
		return NULL;
	xfer = rio_step_alloc(kmalloc(sizeof(*xfer) + frame_len, GFP_KERNEL));
	if (!xfer) {
		rio_rdma_srv_fail(conn, "out of memory");
		return NULL;
	}
	*xfer = (struct rio_transfer) {
		.cqe.done = rio_transfer_done, .queue = queue, .frame_len = frame_len,
		.rw.dir = queue == RIO_XFER_READ ? DMA_FROM_DEVICE : DMA_TO_DEVICE,
	};
	if (f)
		rio_frame_build(xfer->frame, f);
	list_add_tail(&xfer->node, &conn->queues[queue]);
	if (!conn->nr_transfers++)
		conn->moved = jiffies;
	return xfer;
}

static void rio_transfer_hold(struct rio_transfer *xfer, struct rio_payload *pages, u32 len)
{
	kref_get(&pages->ref);
	xfer->pages = pages;
	xfer->len = len;
}

static struct rio_transfer *rio_transfer_ending(struct rio_rdma_srv *conn,
						enum rio_xfer_queue queue,
						struct rio_frame_info *f, struct rio_remote *region)
{
	struct rio_transfer *xfer;

	if (!region || !region->len)
		return rio_transfer_new(conn, queue, f);
	f->flags |= RIO_FRAME_F_ENDS;
	f->ends = region->addr;
	xfer = rio_transfer_new(conn, queue, f);
	if (xfer)
		xfer->remote = *region;
	region->len = 0;
	return xfer;
}

void rio_rdma_srv_send(struct rio_srv_conn *base, const struct rio_srv_msg *msg)
{
	struct rio_rdma_srv *conn = to_rdma_srv(base);
	struct rio_frame_info f = {
		.type = RIO_FRAME_MESSAGE,
		.flags = msg->len > RIO_INLINE_MAX ? RIO_FRAME_F_WRITTEN : 0,
		.header_len = msg->header_len + msg->body_len,
		.payload_len = msg->len,
	};
	struct rio_transfer *xfer;

	mutex_lock(&conn->lock);
	xfer = rio_transfer_ending(conn, msg->control ? RIO_XFER_CONTROL : RIO_XFER_ORDINARY, &f,
				   msg->ends);
	if (xfer) {
		memcpy(f.header, msg->header, msg->header_len);
		if (msg->body_len)
			memcpy(f.header + msg->header_len, msg->body, msg->body_len);
		if (!f.payload)
			rio_transfer_hold(xfer, msg->payload, msg->len);
		else if (msg->len)
			rio_buf_read(&msg->payload->buf, f.payload, msg->len);
	}
	mutex_unlock(&conn->lock);
}

void rio_rdma_srv_ack(struct rio_srv_conn *base, struct rio_remote *advert)
{
	struct rio_rdma_srv *conn = to_rdma_srv(base);
	struct rio_frame_info f = { .type = RIO_FRAME_READ_ACK };

	if (!advert->len)
		return;
	mutex_lock(&conn->lock);
	rio_transfer_ending(conn, RIO_XFER_CONTROL, &f, advert);
	mutex_unlock(&conn->lock);
}

void rio_rdma_srv_pull(struct rio_srv_conn *base, u64 id, const struct rio_remote *advert,
		       struct rio_payload *pages)
{
	struct rio_rdma_srv *conn = to_rdma_srv(base);
	struct rio_transfer *xfer;

	mutex_lock(&conn->lock);
	xfer = rio_transfer_new(conn, RIO_XFER_READ, NULL);
	if (xfer) {
		xfer->id = id;
		xfer->remote = *advert;
		rio_transfer_hold(xfer, pages, advert->len);
	}
	mutex_unlock(&conn->lock);
}

bool rio_rdma_srv_withdraw(struct rio_srv_conn *base, u64 id)
{
	struct rio_rdma_srv *conn = to_rdma_srv(base);
	struct rio_transfer *xfer;
	bool found = false;

	mutex_lock(&conn->lock);
	list_for_each_entry(xfer, &conn->queues[RIO_XFER_READ], node) {
		found = xfer->id == id;
		if (found) {
			rio_transfer_free(conn, xfer);
			break;
		}
	}
	mutex_unlock(&conn->lock);
	return found;
}

bool rio_rdma_srv_congested(struct rio_srv_conn *base)
{
	struct rio_rdma_srv *conn = to_rdma_srv(base);
	bool congested;

	mutex_lock(&conn->lock);
	congested = !list_empty(&conn->queues[RIO_XFER_CONTROL]);
	mutex_unlock(&conn->lock);
	return congested;
}
