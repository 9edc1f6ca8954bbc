// SPDX-License-Identifier: GPL-2.0
/*
 * A lane's lock and its memory. Whoever holds the lock also takes up the answers that have
 * come meanwhile, so an answer from inside a handler costs no work item, and no callback
 * sees the lane change under it.
 */
#include "private.h"

void rio_srv_lane_lock(struct rio_srv_lane *lane)
{
	mutex_lock(&lane->lock);
	WRITE_ONCE(lane->runner, current);
	lane->base.now = rio_srv_now();
}

static struct rio_srv_request *rio_srv_next_answered(struct rio_srv_lane *lane)
{
	struct rio_srv_request *req;

	spin_lock_irq(&lane->answer_lock);
	req = list_first_entry_or_null(&lane->answered, struct rio_srv_request, node);
	if (req)
		list_del(&req->node);
	spin_unlock_irq(&lane->answer_lock);
	return req;
}

void rio_srv_lane_unlock(struct rio_srv_lane *lane)
{
	struct rio_srv_conn *conn = lane->base.conn;
	struct rio_srv_request *req;

	do {
		while ((req = rio_srv_next_answered(lane)))
			rio_engine_finish(&req->base);
	} while (rio_engine_advance(&lane->base));
	if (conn)
		conn->ops->push(conn);
	WRITE_ONCE(lane->runner, NULL);
	mutex_unlock(&lane->lock);
}

static void rio_srv_lane_work(struct work_struct *work)
{
	struct rio_srv_lane *lane = container_of(work, struct rio_srv_lane, work);

	rio_srv_lane_lock(lane);
	rio_srv_lane_unlock(lane);
}

static void rio_srv_lane_wake(struct rio_srv_lane *lane)
{
	queue_work(to_rio_server(lane->base.engine)->wq, &lane->work);
}

/* Once the spinlock is released the request, the lane and the server may all be gone. */
void rio_srv_lane_hand_back(struct rio_srv_request *req)
{
	struct rio_srv_lane *lane = to_srv_lane(req->base.lane);
	unsigned long flags;

	spin_lock_irqsave(&lane->answer_lock, flags);
	WRITE_ONCE(req->answered, true);
	list_add_tail(&req->node, &lane->answered);
	if (READ_ONCE(lane->runner) != current || !in_task())
		rio_srv_lane_wake(lane);
	spin_unlock_irqrestore(&lane->answer_lock, flags);
}

/* A transfer may hold the last reference, so this cannot take the lane's lock. */
static void rio_srv_lane_refund(void *payer, u32 size)
{
	struct rio_srv_lane *lane = payer;

	/* Fully ordered; pairs with the barrier in rio_srv_lane_charged(). */
	atomic_long_sub_return(size, &lane->charged);
	if (!list_empty(&lane->base.queued))
		rio_srv_lane_wake(lane);
}

void rio_srv_lane_charge(struct rio_engine_lane *base, struct rio_payload *payload)
{
	struct rio_srv_lane *lane = to_srv_lane(base);

	atomic_long_add(rio_payload_size(payload->buf.len), &lane->charged);
	payload->freed = rio_srv_lane_refund;
	payload->payer = lane;
}

u64 rio_srv_lane_charged(struct rio_engine_lane *base)
{
	/* A refund either finds the request that has just been queued, or is seen here. */
	smp_mb();
	return atomic_long_read(&to_srv_lane(base)->charged);
}

struct rio_engine_lane *rio_srv_lane_new(struct rio_engine_peer *peer,
					 struct rio_engine_session *session, unsigned int nr_slots)
{
	struct rio_srv_lane *lane;

	lane = rio_step_alloc(kvzalloc(struct_size(lane, slots, nr_slots), GFP_KERNEL));
	if (!lane)
		return NULL;
	lane->base.slots = lane->slots;
	lane->base.memory_limit = to_rio_server(session->engine)->config.lane_memory;
	mutex_init(&lane->lock);
	INIT_WORK(&lane->work, rio_srv_lane_work);
	spin_lock_init(&lane->answer_lock);
	INIT_LIST_HEAD(&lane->answered);
	return &lane->base;
}

void rio_srv_lane_free(struct rio_srv_lane *lane)
{
	cancel_work_sync(&lane->work);
	kvfree(lane);
}
