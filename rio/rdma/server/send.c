// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's transfers: frames, the WRITEs that go ahead of them, and READs. Each
 * kind waits in its own queue, since each needs something else. Only the last
 * work request of a transfer is signalled, and accounts for all of them. All that
 * can go is posted as one chain, in which a small frame is not signalled either if
 * another frame follows. siw sends larger ones by reference unless they are signalled,
 * and can complete a SEND before an earlier READ.
 */
#include <linux/slab.h>
#include <rio/proto/tail.h>

#include "rio/rdma/chain.h"
#include "private.h"

/**
 * struct rio_transfer - a READ, or a frame with or without a WRITE
 * @cqe: its completion
 * @node: on one of the connection's queues
 * @queue: the one in which it waits or waited
 * @id: of a READ, for the owner
 * @silent: it is posted, and the next transfer's completion is its own too
 * @second: the READ is repeated; see <rio/proto/tail.h>
 * @remote: the region that it reads or ends
 * @pages: that it reads into or writes from
 * @len: how much of them
 * @rw: the READs or WRITEs
 * @nr_wrs: entries of the send queue that it takes, once it is prepared
 * @wr: the SEND
 * @sge: maps @frame, from then on
 * @frame_len: 0 for a READ
 * @frame: complete but for its grant
 */
struct rio_transfer {
	struct ib_cqe cqe;
	struct list_head node;
	enum rio_xfer_queue queue;
	u64 id;
	bool silent;
	bool second;
	struct rio_remote remote;
	struct rio_payload *pages;
	u32 len;
	struct rio_rw rw;
	unsigned int nr_wrs;
	struct ib_send_wr wr;
	struct ib_sge sge;
	u32 frame_len;
	u64 frame[];
};

static char *rio_transfer_sink_end(const struct rio_transfer *xfer)
{
	const struct bio_vec *last = &xfer->pages->vec[xfer->pages->buf.nr - 1];

	return page_address(last->bv_page) + last->bv_len;
}

static void rio_transfer_unprepare(struct rio_rdma_srv *conn, struct rio_transfer *xfer)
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
static struct rio_transfer *rio_transfer_before(struct rio_rdma_srv *conn,
						struct rio_transfer *xfer)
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
static struct rio_transfer *rio_transfer_new(struct rio_rdma_srv *conn, enum rio_xfer_queue queue,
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
