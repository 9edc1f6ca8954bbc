// SPDX-License-Identifier: GPL-2.0
/*
 * A link's transfers: frames, the WRITEs that go ahead of them, and READs. Each
 * kind waits in its own queue, since each needs something else. Only the last
 * work request of a transfer is signalled, and accounts for all of them.
 */
#include <linux/slab.h>
#include <rdma/rw.h>
#include <rio/proto/tail.h>

#include "private.h"

/*
 * Enough for a thousand calls with a READ, an ack and three messages each. Only a
 * peer that asks again and again without listening gets past this.
 */
#define RIO_BACKLOG_MAX		8192

/**
 * struct rio_op - a READ, or a frame with or without a WRITE
 * @cqe: its completion
 * @node: on one of the link's queues
 * @queue: the one in which it waits or waited
 * @id: of a READ, for the owner
 * @second: the READ is repeated; see <rio/proto/tail.h>
 * @remote: the region that it reads or ends
 * @pages: that it reads into or writes from
 * @len: how much of them
 * @sgt: the same, once @rw is prepared
 * @rw: the READs or WRITEs
 * @nr_wrs: entries of the send queue that it takes
 * @wr: the SEND
 * @sge: maps @frame once it is posted
 * @frame_len: 0 for a READ
 * @frame: complete but for its grant
 */
struct rio_op {
	struct ib_cqe cqe;
	struct list_head node;
	enum rio_op_queue queue;
	u64 id;
	bool second;
	struct rio_remote remote;
	struct rio_pages *pages;
	u32 len;
	struct sg_table sgt;
	struct rdma_rw_ctx rw;
	unsigned int nr_wrs;
	struct ib_send_wr wr;
	struct ib_sge sge;
	u32 frame_len;
	u64 frame[];
};

static enum dma_data_direction rio_op_direction(const struct rio_op *op)
{
	return op->queue == RIO_OPS_READ ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
}

static char *rio_op_sink_end(const struct rio_op *op)
{
	const struct bio_vec *last = &op->pages->vec[op->pages->buf.nr - 1];

	return page_address(last->bv_page) + last->bv_len;
}

static void rio_op_unprepare(struct rio_link *link, struct rio_op *op)
{
	struct rdma_cm_id *id = link->id;

	if (op->sgt.sgl) {
		rdma_rw_ctx_destroy(&op->rw, id->qp, id->port_num, op->sgt.sgl, op->sgt.orig_nents,
				    rio_op_direction(op));
		sg_free_table(&op->sgt);
	}
	op->nr_wrs = 0;
}

static void rio_op_free(struct rio_link *link, struct rio_op *op)
{
	if (op->sge.length)
		ib_dma_unmap_single(link->id->device, op->sge.addr, op->sge.length, DMA_TO_DEVICE);
	rio_op_unprepare(link, op);
	rio_pages_put(op->pages);
	list_del(&op->node);
	link->nr_ops--;
	kfree(op);
}

void rio_link_drop_ops(struct rio_link *link, enum rio_op_queue queue)
{
	struct rio_op *op, *next;

	list_for_each_entry_safe(op, next, &link->ops[queue], node)
		rio_op_free(link, op);
}

static void rio_op_read_again(struct rio_link *link, struct rio_op *op)
{
	if (op->second)
		rio_link_fail(link, "its device completes READs that have not ended");
	op->second = true;
	list_move_tail(&op->node, &link->ops[RIO_OPS_READ]);
}

static void rio_op_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rio_op *op = container_of(wc->wr_cqe, struct rio_op, cqe);
	struct rio_link *link = cq->cq_context;
	bool read = op->queue == RIO_OPS_READ;
	u64 id = op->id;

	/* Once the link has failed, its teardown frees every transfer. */
	if (wc->status != IB_WC_SUCCESS) {
		rio_link_wc_error(link, wc);
		return;
	}
	mutex_lock(&link->lock);
	link->sq_room += op->nr_wrs;
	link->nr_reads -= read;
	/* Control frames flow even to a peer that starves everything else. */
	if (op->queue == RIO_OPS_ORDINARY || list_empty(&link->ops[RIO_OPS_ORDINARY]))
		link->moved = jiffies;
	rio_op_unprepare(link, op);
	if (!read) {
		rio_op_free(link, op);
	} else if (rio_tail_is_marked(rio_op_sink_end(op), op->len, op->second)) {
		rio_op_read_again(link, op);
	} else {
		rio_op_free(link, op);
		mutex_unlock(&link->lock);
		link->links->config.ops->pulled(link->owner, id);
		mutex_lock(&link->lock);
	}
	rio_link_post(link);
	mutex_unlock(&link->lock);
}

/* Return: a queued transfer with the frame @f, if any; NULL if the link has failed. */
static struct rio_op *rio_op_queue(struct rio_link *link, enum rio_op_queue queue,
				   struct rio_frame_info *f)
{
	size_t frame_len = f ? rio_frame_len(f) : 0;
	struct rio_op *op;

	lockdep_assert_held(&link->lock);
	if (link->nr_ops >= RIO_BACKLOG_MAX && !rio_link_has_failed(link))
		rio_link_violation(link, "it goes on sending and takes no answers");
	if (rio_link_has_failed(link))
		return NULL;
	op = rio_step_alloc(kmalloc(sizeof(*op) + frame_len, GFP_KERNEL));
	if (!op) {
		rio_link_fail(link, "out of memory");
		return NULL;
	}
	*op = (struct rio_op) { .cqe.done = rio_op_done, .queue = queue, .frame_len = frame_len };
	if (f)
		rio_frame_build(op->frame, f);
	list_add_tail(&op->node, &link->ops[queue]);
	if (!link->nr_ops++)
		link->moved = jiffies;
	return op;
}

static void rio_op_hold(struct rio_op *op, struct rio_pages *pages, u32 len)
{
	kref_get(&pages->ref);
	op->pages = pages;
	op->len = len;
}

static struct rio_op *rio_op_queue_ending(struct rio_link *link, enum rio_op_queue queue,
					  struct rio_frame_info *f, struct rio_remote *region)
{
	struct rio_op *op;

	if (!region || !region->len)
		return rio_op_queue(link, queue, f);
	f->flags |= RIO_FRAME_F_ENDS;
	f->ends = region->addr;
	op = rio_op_queue(link, queue, f);
	if (op)
		op->remote = *region;
	region->len = 0;
	return op;
}

void rio_link_send(struct rio_link *link, const struct rio_link_msg *msg)
{
	struct rio_frame_info f = {
		.type = RIO_FRAME_MESSAGE,
		.flags = msg->len > RIO_INLINE_MAX ? RIO_FRAME_F_WRITTEN : 0,
		.header_len = msg->header[0].iov_len + msg->header[1].iov_len,
		.payload_len = msg->len,
	};
	struct rio_op *op;

	mutex_lock(&link->lock);
	op = rio_op_queue_ending(link, msg->control ? RIO_OPS_CONTROL : RIO_OPS_ORDINARY, &f,
				 msg->ends);
	if (op) {
		rio_header_gather(f.header, msg->header);
		if (!f.payload)
			rio_op_hold(op, msg->pages, msg->len);
		else if (msg->len)
			rio_buf_read(&msg->pages->buf, f.payload, msg->len);
	}
	mutex_unlock(&link->lock);
}

/* End @advert, unless it has ended. No READ of it may be under way. */
void rio_link_ack(struct rio_link *link, struct rio_remote *advert)
{
	struct rio_frame_info f = { .type = RIO_FRAME_READ_ACK };

	if (!advert->len)
		return;
	mutex_lock(&link->lock);
	rio_op_queue_ending(link, RIO_OPS_CONTROL, &f, advert);
	mutex_unlock(&link->lock);
}

void rio_link_pull(struct rio_link *link, u64 id, const struct rio_remote *advert,
		   struct rio_pages *pages)
{
	struct rio_op *op;

	mutex_lock(&link->lock);
	op = rio_op_queue(link, RIO_OPS_READ, NULL);
	if (op) {
		op->id = id;
		op->remote = *advert;
		rio_op_hold(op, pages, advert->len);
	}
	mutex_unlock(&link->lock);
}

/* Find out how many work requests @op takes. */
static int rio_op_prepare(struct rio_link *link, struct rio_op *op)
{
	unsigned int i, nents = DIV_ROUND_UP(op->len, PAGE_SIZE);
	struct scatterlist *sg;
	int ret = 0;

	if (op->queue == RIO_OPS_READ) {
		rio_tail_mark(rio_op_sink_end(op), op->len, op->second);
		nents -= rio_hook_read_falls_short();
	}
	if (nents) {
		ret = rio_step(sg_alloc_table(&op->sgt, nents, GFP_KERNEL));
		if (ret)
			return ret;
		for_each_sgtable_sg(&op->sgt, sg, i)
			sg_set_page(sg, op->pages->vec[i].bv_page,
				    min_t(u32, op->len - i * PAGE_SIZE, PAGE_SIZE), 0);
		ret = rio_step(rdma_rw_ctx_init(&op->rw, link->id->qp, link->id->port_num,
						op->sgt.sgl, nents, 0, op->remote.addr,
						op->remote.rkey, rio_op_direction(op)));
		if (ret < 0) {
			sg_free_table(&op->sgt);
			return ret;
		}
	}
	op->nr_wrs = ret + !!op->frame_len;
	return 0;
}

static int rio_op_map_frame(struct rio_link *link, struct rio_op *op)
{
	struct rio_frame *wire = (struct rio_frame *)op->frame;
	struct ib_device *device = link->id->device;

	wire->credits = cpu_to_le16(rio_credits_spend(&link->credits));
	link->answer_due = false;
	op->sge.addr = ib_dma_map_single(device, wire, op->frame_len, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(device, op->sge.addr))
		return -ENOMEM;
	op->sge.length = op->frame_len;
	op->sge.lkey = link->id->qp->pd->local_dma_lkey;
	op->wr = (struct ib_send_wr) {
		.wr_cqe = &op->cqe,
		.sg_list = &op->sge,
		.num_sge = 1,
		.opcode = op->remote.len ? IB_WR_SEND_WITH_INV : IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = op->remote.rkey,
	};
	return 0;
}

static int rio_op_post(struct rio_link *link, struct rio_op *op)
{
	struct rdma_cm_id *id = link->id;
	int err;

	list_move_tail(&op->node, &link->ops[RIO_OPS_POSTED]);
	link->sq_room -= op->nr_wrs;
	if (!op->frame_len) {
		link->nr_reads++;
		return rio_step(rdma_rw_ctx_post(&op->rw, id->qp, id->port_num, &op->cqe, NULL));
	}
	err = rio_op_map_frame(link, op);
	if (err)
		return err;
	return rio_step(op->len ? rdma_rw_ctx_post(&op->rw, id->qp, id->port_num, NULL, &op->wr) :
				  ib_post_send(id->qp, &op->wr, NULL));
}

static bool rio_queue_may_go(const struct rio_link *link, enum rio_op_queue queue)
{
	if (queue == RIO_OPS_READ)
		return link->nr_reads < link->read_depth;
	return rio_credits_may_send(&link->credits, queue == RIO_OPS_CONTROL);
}

/* Return: 0, -EAGAIN if the send queue is too full for the next transfer, or an error. */
static int rio_queue_post(struct rio_link *link, enum rio_op_queue queue)
{
	struct rio_op *op, *next;
	int err;

	list_for_each_entry_safe(op, next, &link->ops[queue], node) {
		if (!rio_queue_may_go(link, queue))
			break;
		err = op->nr_wrs ? 0 : rio_op_prepare(link, op);
		if (!err)
			err = op->nr_wrs > link->sq_room ? -EAGAIN : rio_op_post(link, op);
		if (err)
			return err;
	}
	return 0;
}

/* A ping, a ping's answer, or a grant that no other frame could carry. */
static int rio_link_post_credit(struct rio_link *link)
{
	struct rio_frame_info f = { .type = RIO_FRAME_CREDIT };

	if (!(link->ping_due || link->answer_due || rio_credits_update_due(&link->credits)) ||
	    !link->sq_room || !rio_queue_may_go(link, RIO_OPS_CONTROL))
		return 0;
	f.flags = link->ping_due ? RIO_FRAME_F_PING : 0;
	link->ping_due = false;
	rio_op_queue(link, RIO_OPS_CONTROL, &f);
	return rio_queue_post(link, RIO_OPS_CONTROL);
}

/* Post all that can go. A transfer that waits for room keeps later queues from taking it. */
void rio_link_post(struct rio_link *link)
{
	int err;

	lockdep_assert_held(&link->lock);
	if (rio_link_has_failed(link))
		return;
	err = rio_queue_post(link, RIO_OPS_CONTROL) ?: rio_queue_post(link, RIO_OPS_ORDINARY) ?:
	      rio_queue_post(link, RIO_OPS_READ);
	if (!err || err == -EAGAIN)
		err = rio_link_post_credit(link);
	if (err && err != -EAGAIN)
		rio_link_fail(link, "cannot post a transfer: %pe", ERR_PTR(err));
}

void rio_link_push(struct rio_link *link)
{
	mutex_lock(&link->lock);
	rio_link_post(link);
	mutex_unlock(&link->lock);
}
