// SPDX-License-Identifier: GPL-2.0
/*
 * Receive queues, shared or private.
 *
 * A queue keeps at least as many receives posted as it has promised. A posted
 * receive cannot be taken back, so when promises shrink, the surplus goes as
 * frames arrive and are not replaced.
 *
 * A shared queue also makes up for receives that it may have lost; see <rio/proto/lost.h>.
 */
#include <linux/slab.h>

#include "private.h"

#define RIO_SRQ_FIRST		511	/* capacity, where the device can resize */
#define RIO_SRQ_MAX		8191
#define RIO_SRQ_LOW_WATER	8
#define RIO_SRQ_SPARE_STEP	32
#define RIO_SRQ_SPARE_MAX	256

static void rio_rxq_free_buf(struct rio_rxq *rxq, struct rio_rxq_buf *rx)
{
	list_del(&rx->node);
	rxq->posted--;
	rio_stat_dec(server_receives);
	rio_frame_free(rxq->pd, &rx->buf, DMA_FROM_DEVICE);
	kfree(rx);
}

/* Frees those that the device does not take. */
static int rio_rxq_post(struct rio_rxq *rxq, struct rio_rxq_buf **rxs, unsigned int count)
{
	const struct ib_recv_wr *bad = &rxs[0]->wr;
	unsigned int i;
	int err;

	for (i = 0; i < count; i++) {
		rxs[i]->era = rxq->lost.era;
		rxs[i]->wr = (struct ib_recv_wr) {
			.next = i + 1 < count ? &rxs[i + 1]->wr : NULL,
			.wr_cqe = &rxs[i]->cqe,
			.sg_list = &rxs[i]->buf.sge,
			.num_sge = 1,
		};
	}
	err = rio_step(rxq->srq ? ib_post_srq_recv(rxq->srq, &rxs[0]->wr, &bad) :
				  ib_post_recv(rxq->qp, &rxs[0]->wr, &bad));
	while (err && bad) {
		struct rio_rxq_buf *rx = container_of(bad, struct rio_rxq_buf, wr);

		bad = bad->next;
		rio_rxq_free_buf(rxq, rx);
	}
	return err;
}

static int rio_rxq_add(struct rio_rxq *rxq)
{
	struct rio_rxq_buf *rx = rio_step_alloc(kzalloc(sizeof(*rx), GFP_KERNEL));

	if (!rx || rio_frame_alloc(rxq->pd, &rx->buf, DMA_FROM_DEVICE)) {
		kfree(rx);
		return -ENOMEM;
	}
	rx->cqe.done = rxq->done;
	list_add(&rx->node, &rxq->rxs);
	rxq->posted++;
	rio_stat_inc(server_receives);
	return rio_rxq_post(rxq, &rx, 1);
}

static unsigned int rio_rxq_needed(const struct rio_rxq *rxq)
{
	return rxq->promised + rxq->lost.count;
}

static unsigned int rio_rxq_goal(const struct rio_rxq *rxq)
{
	return min(rio_rxq_needed(rxq) + rxq->spare, rxq->capacity);
}

/* Return: 0 if every promise is backed by a posted receive. */
static int rio_rxq_fill(struct rio_rxq *rxq)
{
	int err = 0;

	lockdep_assert_held(&rxq->lock);
	while (!err && rxq->posted < rio_rxq_goal(rxq))
		err = rio_rxq_add(rxq);
	return rxq->posted >= rio_rxq_needed(rxq) ? 0 : err ?: -ENOSPC;
}

static unsigned int rio_srq_max(const struct ib_device *device)
{
	return min(device->attrs.max_srq_wr, RIO_SRQ_MAX);
}

static bool rio_srq_can_resize(const struct ib_device *device)
{
	return device->attrs.device_cap_flags & IB_DEVICE_SRQ_RESIZE;
}

/* Return: whether @count more fit, beside the receive that each user may yet lose. */
static bool rio_rxq_make_room(struct rio_rxq *rxq, unsigned int count)
{
	unsigned int needed = rio_rxq_needed(rxq) + rxq->spare + READ_ONCE(rxq->users) + count;
	unsigned int capacity = min(2 * needed, rio_srq_max(rxq->pd->device));
	struct ib_srq_attr attr = { .max_wr = capacity };

	if (!rxq->srq || needed <= rxq->capacity)
		return true;
	if (needed > capacity || !rio_srq_can_resize(rxq->pd->device) ||
	    ib_modify_srq(rxq->srq, &attr, IB_SRQ_MAX_WR))
		return false;
	rxq->capacity = capacity;
	rio_stat_inc(server_shared_resizes);
	return true;
}

/* Post @count more receives, which the caller withdraws later. */
int rio_rxq_promise(struct rio_rxq *rxq, unsigned int count)
{
	int err = -ENOSPC;

	mutex_lock(&rxq->lock);
	if (rio_rxq_make_room(rxq, count)) {
		rxq->promised += count;
		err = rio_rxq_fill(rxq);
		if (err)
			rxq->promised -= count;
	}
	mutex_unlock(&rxq->lock);
	return err;
}

void rio_rxq_withdraw(struct rio_rxq *rxq, unsigned int count)
{
	mutex_lock(&rxq->lock);
	rxq->promised -= count;
	mutex_unlock(&rxq->lock);
}

/* @rxs have been handled. Return: 0 unless a promise has lost its receive. */
int rio_rxq_recycle(struct rio_rxq *rxq, struct rio_rxq_buf **rxs, unsigned int count, bool repost)
{
	unsigned int i;
	int err = 0;

	mutex_lock(&rxq->lock);
	for (i = 0; i < count; i++)
		rio_lost_found(&rxq->lost, rxs[i]->era);
	while (count && (!repost || rxq->posted > rio_rxq_goal(rxq)))
		rio_rxq_free_buf(rxq, rxs[--count]);
	if (count)
		rio_rxq_post(rxq, rxs, count);
	if (repost)
		err = rio_rxq_fill(rxq);
	mutex_unlock(&rxq->lock);
	return err;
}

/* Only frames beyond credits reach into the spare receives, so keep more of them. */
static void rio_srq_refill(struct rio_rxq *rxq)
{
	struct ib_srq_attr attr = { .srq_limit = RIO_SRQ_LOW_WATER };

	mutex_lock(&rxq->lock);
	if (rxq->spare < RIO_SRQ_SPARE_MAX && rio_rxq_make_room(rxq, RIO_SRQ_SPARE_STEP))
		rxq->spare += RIO_SRQ_SPARE_STEP;
	rio_rxq_fill(rxq);
	/* No promise depends on the event, so a device need not have it. */
	ib_modify_srq(rxq->srq, &attr, IB_SRQ_LIMIT);
	mutex_unlock(&rxq->lock);
}

static void rio_srq_low_water(struct work_struct *work)
{
	rio_stat_inc(server_shared_low_water);
	rio_srq_refill(container_of(work, struct rio_rxq, low_water));
}

static void rio_srq_event(struct ib_event *event, void *context)
{
	struct rio_rxq *rxq = context;

	if (event->event == IB_EVENT_SRQ_LIMIT_REACHED)
		queue_work(rxq->server->wq, &rxq->low_water);
}

/* The caller sets the queue pair. */
struct rio_rxq *rio_rxq_private(struct rio_rdma_server *server, struct ib_device *device,
				unsigned int depth, rio_rxq_done_t done)
{
	struct rio_rxq *rxq = rio_step_alloc(kzalloc(sizeof(*rxq), GFP_KERNEL));

	if (!rxq)
		return NULL;
	rxq->pd = rio_step_ptr(ib_alloc_pd(device, 0));
	if (IS_ERR(rxq->pd)) {
		kfree(rxq);
		return NULL;
	}
	INIT_LIST_HEAD(&rxq->node);
	rxq->server = server;
	rxq->users = 1;
	rxq->done = done;
	INIT_WORK(&rxq->low_water, rio_srq_low_water);
	mutex_init(&rxq->lock);
	INIT_LIST_HEAD(&rxq->rxs);
	rxq->capacity = depth;
	return rxq;
}

static void rio_rxq_free(struct rio_rxq *rxq)
{
	struct rio_rxq_buf *rx, *next;

	/* With no queue pair left, nothing takes a receive and no event follows. */
	cancel_work_sync(&rxq->low_water);
	if (rxq->srq) {
		ib_destroy_srq(rxq->srq);
		rio_stat_dec(server_shared_queues);
	}
	list_for_each_entry_safe(rx, next, &rxq->rxs, node)
		rio_rxq_free_buf(rxq, rx);
	ib_dealloc_pd(rxq->pd);
	kfree(rxq);
}

static struct rio_rxq *rio_srq_create(struct rio_rdma_server *server, struct ib_device *device,
				      rio_rxq_done_t done)
{
	unsigned int capacity = min_t(unsigned int, rio_srq_max(device),
				      rio_srq_can_resize(device) ? RIO_SRQ_FIRST : RIO_SRQ_MAX);
	struct rio_rxq *rxq = rio_rxq_private(server, device, capacity, done);
	struct ib_srq_init_attr attr = {
		.event_handler = rio_srq_event,
		.srq_context = rxq,
		.attr = { .max_wr = capacity, .max_sge = 1 },
		.srq_type = IB_SRQT_BASIC,
	};
	struct ib_srq *srq;

	if (!rxq)
		return NULL;
	srq = rio_step_ptr(ib_create_srq(rxq->pd, &attr));
	if (IS_ERR(srq)) {
		rio_rxq_free(rxq);
		return NULL;
	}
	rxq->srq = srq;
	rio_stat_inc(server_shared_queues);
	list_add_tail(&rxq->node, &server->shared);
	rio_srq_refill(rxq);
	return rxq;
}

/* Half of a queue is left for its connections' windows to grow. */
static bool rio_srq_admits(struct rio_rxq *rxq, unsigned int wanted)
{
	bool admits;

	mutex_lock(&rxq->lock);
	admits = rxq->lost.count < RIO_LOST_MAX &&
		 rxq->users * RIO_CREDITS_MIN < rio_srq_max(rxq->pd->device) / 2 &&
		 rio_rxq_make_room(rxq, wanted + 1);
	mutex_unlock(&rxq->lock);
	return admits;
}

/* Join a shared queue with room for @wanted promises. Return: NULL if there is none. */
struct rio_rxq *rio_rxq_shared(struct rio_rdma_server *server, struct ib_device *device,
			       unsigned int wanted, rio_rxq_done_t done)
{
	struct rio_rxq *rxq;

	lockdep_assert_held(&server->lock);
	if (!device->attrs.max_srq || RIO_SRQ_SPARE_STEP + wanted >= rio_srq_max(device) / 2)
		return NULL;
	list_for_each_entry(rxq, &server->shared, node) {
		if (rxq->pd->device == device && rio_srq_admits(rxq, wanted)) {
			WRITE_ONCE(rxq->users, rxq->users + 1);
			return rxq;
		}
	}
	return rio_srq_create(server, device, done);
}

/* The connection's queue pair is destroyed, and its promises are withdrawn. */
void rio_rxq_leave(struct rio_rxq *rxq, unsigned int lost_receives)
{
	struct rio_rdma_server *server = rxq->server;

	mutex_lock(&server->lock);
	WRITE_ONCE(rxq->users, rxq->users - 1);
	if (rxq->users) {
		mutex_lock(&rxq->lock);
		/* An estimate beyond the queue's capacity would fail all of its users. */
		rio_lost_leave(&rxq->lost, rxq->posted,
			       rio_rxq_make_room(rxq, lost_receives) ? lost_receives : 1);
		rio_rxq_fill(rxq);
		mutex_unlock(&rxq->lock);
	} else {
		list_del(&rxq->node);
		rio_rxq_free(rxq);
	}
	mutex_unlock(&server->lock);
}
