// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Receive queues, shared or private.
 *
 * A queue keeps at least as many receives posted as its users have been promised.
 * A posted receive cannot be taken back, so when promises shrink, the surplus goes
 * as frames arrive and are not replaced. Receives come from the oldest slab that
 * has one free, which lets the newer slabs empty and be freed.
 *
 * A shared queue also makes up for receives that it may have lost; see <rio/proto/lost.h>.
 */
#include <stdlib.h>
#include <strings.h>

#include "private.h"

#define SHARED_SLAB	32
#define SHARED_FIRST	511	/* capacity, where the device can resize */
#define SHARED_MAX	8191
#define SPARE_FIRST	32
#define SPARE_MAX	256
#define LOW_WATER	8

struct rs_slab {
	struct list_head node;
	struct rs_block block;
	uint32_t free;			/* a bit for each of @rxs */
	struct rs_rx rxs[];
};

static unsigned int slab_count(const struct rs_recvq *q)
{
	return q->srq ? SHARED_SLAB : RIO_CREDITS_MIN;
}

static size_t slab_bytes(const struct rs_recvq *q)
{
	return (size_t)slab_count(q) * q->frame_size;
}

static uint32_t slab_all_free(const struct rs_recvq *q)
{
	return (1ULL << slab_count(q)) - 1;
}

static void slab_free(struct rs_recvq *q, struct rs_slab *slab)
{
	q->dev->srv->loop->count.receive_bytes -= slab_bytes(q);
	list_del_init(&slab->node);
	rs_block_give(&slab->block);
	free(slab);
}

static struct rs_slab *slab_new(struct rs_recvq *q)
{
	struct rs_slab *slab = calloc(1, sizeof(*slab) + slab_count(q) * sizeof(*slab->rxs));

	if (!slab || !rs_block_take(q->heap, &slab->block, slab_bytes(q), RS_PAYLOAD_MIN)) {
		free(slab);
		return NULL;
	}
	list_add_tail(&slab->node, &q->slabs);
	q->dev->srv->loop->count.receive_bytes += slab_bytes(q);
	if (rs_arena_register(slab->block.arena)) {
		slab_free(q, slab);
		return NULL;
	}
	slab->free = slab_all_free(q);
	for (unsigned int i = 0; i < slab_count(q); i++) {
		slab->rxs[i].slab = slab;
		slab->rxs[i].data = slab->block.data + (size_t)i * q->frame_size;
	}
	return slab;
}

/* Looks from *@at on, and leaves *@at at the slab that gave the receive. */
static struct rs_rx *take_rx(struct rs_recvq *q, struct list_head **at)
{
	struct rs_slab *slab;
	int index;

	while (*at != &q->slabs && !container_of(*at, struct rs_slab, node)->free)
		*at = (*at)->next;
	slab = *at == &q->slabs ? slab_new(q) : container_of(*at, struct rs_slab, node);
	if (!slab)
		return NULL;
	*at = &slab->node;
	index = ffs(slab->free) - 1;
	slab->free &= ~(1U << index);
	slab->rxs[index].era = q->lost.era;
	q->posted++;
	return &slab->rxs[index];
}

void rs_recvq_consumed(struct rs_recvq *q, struct rs_rx *rx)
{
	rx->slab->free |= 1U << (rx - rx->slab->rxs);
	q->posted--;
	rio_lost_found(&q->lost, rx->era);
}

static int post_chain(struct rs_recvq *q, unsigned int count)
{
	struct ibv_recv_wr wrs[RS_BATCH], *bad = wrs;
	struct list_head *at = q->slabs.next;
	struct ibv_sge sges[RS_BATCH];
	struct rs_rx *rxs[RS_BATCH];
	unsigned int n;
	int err;

	for (n = 0; n < count && (rxs[n] = take_rx(q, &at)); n++) {
		sges[n] = (struct ibv_sge){ (uintptr_t)rxs[n]->data, q->frame_size,
					    rxs[n]->slab->block.arena->mr->lkey };
		wrs[n] = (struct ibv_recv_wr){ (uintptr_t)rxs[n], &wrs[n + 1], &sges[n], 1 };
	}
	if (!n)
		return -ENOMEM;
	wrs[n - 1].next = NULL;
	err = q->srq ? ibv_post_srq_recv(q->srq, wrs, &bad) : ibv_post_recv(q->qp, wrs, &bad);
	if (!err)
		return 0;
	for (unsigned int i = bad - wrs; i < n; i++)
		rs_recvq_consumed(q, rxs[i]);
	return -abs(err);
}

/* Return: zero if every promise is backed by a posted receive. */
int rs_recvq_fill(struct rs_recvq *q)
{
	unsigned int needed = q->promised + q->lost.count;
	unsigned int goal = MIN(needed + q->spare, q->capacity);
	int err = 0;

	while (!err && q->posted < goal)
		err = post_chain(q, MIN(goal - q->posted, RS_BATCH));
	return q->posted >= needed ? 0 : err ?: -ENOSPC;
}

static bool can_resize(const struct rs_device *dev)
{
	return dev->attr.device_cap_flags & IBV_DEVICE_SRQ_RESIZE;
}

static unsigned int shared_max(const struct rs_device *dev)
{
	return MIN(dev->attr.max_srq_wr, SHARED_MAX);
}

/* Each user may yet lose one more receive. */
static bool make_room(struct rs_recvq *q, unsigned int count)
{
	unsigned int needed = q->promised + q->lost.count + q->users + q->spare + count;
	struct ibv_srq_attr attr = { .max_wr = MIN(2 * needed, shared_max(q->dev)) };

	if (!q->srq || needed <= q->capacity)
		return true;
	if (needed > attr.max_wr || !can_resize(q->dev) ||
	    ibv_modify_srq(q->srq, &attr, IBV_SRQ_MAX_WR))
		return false;
	q->capacity = MIN(2 * needed, shared_max(q->dev));
	q->dev->srv->loop->count.shared_resizes++;
	return true;
}

/* Posts @count more receives for a user, which takes them off @q->promised later. */
int rs_recvq_promise(struct rs_recvq *q, unsigned int count)
{
	int err;

	if (!make_room(q, count))
		return -ENOSPC;
	q->promised += count;
	err = rs_recvq_fill(q);
	if (err)
		q->promised -= count;
	return err;
}

static void arm_low_water(struct rs_recvq *q)
{
	struct ibv_srq_attr attr = { .srq_limit = LOW_WATER };

	/* Promises do not depend on the event, so a device need not have it. */
	ibv_modify_srq(q->srq, &attr, IBV_SRQ_LIMIT);
}

/* Only frames beyond credits reach into the spare receives. Keep more of them. */
void rs_recvq_low_water(struct rs_recvq *q)
{
	q->dev->srv->loop->count.shared_low_water++;
	if (q->spare < SPARE_MAX && make_room(q, SPARE_FIRST))
		q->spare += SPARE_FIRST;
	rs_recvq_fill(q);
	arm_low_water(q);
}

void rs_recvq_trim(struct rs_recvq *q)
{
	struct rs_slab *slab;

	list_for_each_entry(slab, &q->slabs, node)
		if (slab->free == slab_all_free(q))
			slab_free(q, slab);
}

/* The caller sets the queue pair. */
struct rs_recvq *rs_recvq_private(struct rs_device *dev, struct rs_heap *heap, unsigned int depth,
				  uint32_t frame_size)
{
	struct rs_recvq *q = calloc(1, sizeof(*q));

	if (!q)
		return NULL;
	q->dev = dev;
	q->heap = heap;
	q->frame_size = frame_size;
	q->capacity = depth;
	q->users = 1;
	INIT_LIST_HEAD(&q->node);
	INIT_LIST_HEAD(&q->slabs);
	return q;
}

static struct rs_recvq *shared_new(struct rs_device *dev)
{
	unsigned int capacity = MIN(can_resize(dev) ? SHARED_FIRST : SHARED_MAX, shared_max(dev));
	struct rs_recvq *q = rs_recvq_private(dev, &dev->receives, capacity, RIO_FRAME_MAX);
	struct ibv_srq_init_attr init = {
		.srq_context = q,
		.attr = { .max_wr = capacity, .max_sge = 1 },
	};

	if (!q)
		return NULL;
	q->srq = ibv_create_srq(dev->pd, &init);
	if (!q->srq) {
		free(q);
		return NULL;
	}
	q->born = dev->first->nr_events;
	q->spare = SPARE_FIRST;
	list_move_tail(&q->node, &dev->shared_queues);
	dev->srv->loop->count.shared_queues++;
	rs_recvq_fill(q);
	arm_low_water(q);
	return q;
}

/*
 * Joins a shared queue that has room for @wanted promises. Half of a queue is
 * left for its users' windows to grow. Return: NULL if the device has none.
 */
struct rs_recvq *rs_recvq_shared(struct rs_device *dev, unsigned int wanted)
{
	struct rs_recvq *q;

	if (!dev->attr.max_srq || SPARE_FIRST + wanted >= shared_max(dev) / 2)
		return NULL;
	list_for_each_entry(q, &dev->shared_queues, node)
		if (q->lost.count < RIO_LOST_MAX &&
		    q->users * RIO_CREDITS_MIN < shared_max(dev) / 2 && make_room(q, wanted + 1)) {
			q->users++;
			return q;
		}
	return shared_new(dev);
}

/*
 * The user's queue pair is destroyed, and its promises are taken off. Up to @unpolled
 * receives went with a completion queue that could not be read.
 */
void rs_recvq_leave(struct rs_recvq *q, unsigned int unpolled)
{
	struct rs_slab *slab;

	if (--q->users) {
		/* An estimate beyond the queue's capacity would fail all of its users. */
		if (unpolled && !make_room(q, unpolled + 1))
			unpolled = 0;
		rio_lost_leave(&q->lost, q->posted, 1 + unpolled);
		rs_recvq_fill(q);
		return;
	}
	if (q->srq) {
		ibv_destroy_srq(q->srq);
		q->dev->srv->loop->count.shared_queues--;
	}
	list_for_each_entry(slab, &q->slabs, node)
		slab_free(q, slab);
	list_del_init(&q->node);
	free(q);
}
