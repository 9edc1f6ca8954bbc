// SPDX-License-Identifier: GPL-2.0
/*
 * A lane and its changing connections. Whoever holds a lane's lock also takes up
 * the answers that have come meanwhile, so an answer from inside a handler costs
 * no work item, and no callback sees the lane change under it.
 */
#include "private.h"

void rio_srv_lane_lock(struct rio_srv_lane *lane)
{
	mutex_lock(&lane->lock);
	WRITE_ONCE(lane->runner, current);
}

static struct rio_srv_request *rio_srv_next_answered(struct rio_srv_lane *lane)
{
	struct rio_srv_request *req;

	spin_lock_irq(&lane->answer_lock);
	req = list_first_entry_or_null(&lane->answered, struct rio_srv_request, queue_node);
	if (req)
		list_del_init(&req->queue_node);
	spin_unlock_irq(&lane->answer_lock);
	return req;
}

static void rio_srv_lane_advance(struct rio_srv_lane *lane)
{
	struct rio_srv_request *req;

	do {
		while ((req = rio_srv_next_answered(lane)))
			rio_srv_request_finish(req);
	} while (rio_srv_requests_admit(lane));
}

void rio_srv_lane_unlock(struct rio_srv_lane *lane)
{
	rio_srv_lane_advance(lane);
	if (lane->link)
		rio_rdma_srv_push(lane->link);
	WRITE_ONCE(lane->runner, NULL);
	mutex_unlock(&lane->lock);
}

static void rio_srv_lane_work(struct work_struct *work)
{
	struct rio_srv_lane *lane = container_of(work, struct rio_srv_lane, work);

	rio_srv_lane_lock(lane);
	rio_srv_lane_unlock(lane);
}

struct rio_srv_lane *rio_srv_lane_alloc(struct rio_srv_session *session, unsigned int index,
					unsigned int nr_slots)
{
	struct rio_srv_lane *lane;

	lane = rio_step_alloc(kvzalloc(struct_size(lane, slots, nr_slots), GFP_KERNEL));
	if (!lane)
		return NULL;
	lane->session = session;
	lane->index = index;
	lane->nr_slots = nr_slots;
	INIT_WORK(&lane->work, rio_srv_lane_work);
	spin_lock_init(&lane->answer_lock);
	INIT_LIST_HEAD(&lane->answered);
	mutex_init(&lane->lock);
	INIT_LIST_HEAD(&lane->active);
	INIT_LIST_HEAD(&lane->queued);
	return lane;
}

/* Calls that have started go on. The others are as if they had never arrived. */
void rio_srv_lane_detach(struct rio_srv_lane *lane)
{
	struct rio_srv_request *req, *next;
	unsigned int i;

	lane->link = NULL;
	for (i = 0; i < lane->nr_slots; i++)
		rio_slot_detach(&lane->slots[i].rules);
	list_for_each_entry_safe(req, next, &lane->active, node) {
		req->regions = (struct rio_srv_regions) {};
		if (req->state != RIO_REQUEST_RUNNING)
			rio_srv_request_finish(req);
	}
}

enum rio_refusal rio_srv_lane_attach(struct rio_srv_lane *lane, struct rio_rdma_srv *link,
				     const struct rio_rpc_hello *hello)
{
	u64 generation = le64_to_cpu(hello->generation);
	u32 wait_ms = le32_to_cpu(hello->wait_ms);

	if (READ_ONCE(lane->session->ending))
		return RIO_REFUSE_SESSION_BUSY;
	if (lane->generation && generation <= lane->generation)
		return RIO_REFUSE_SUPERSEDED;
	if (le16_to_cpu(hello->slots) < lane->nr_slots)
		return RIO_REFUSE_PARAMETERS;
	if (lane->link) {
		rio_rdma_srv_close(lane->link);
		rio_srv_lane_detach(lane);
	}
	lane->link = link;
	lane->generation = generation;
	lane->wait = wait_ms ? msecs_to_jiffies(max(wait_ms, RIO_SERVER_WAIT_MIN_MS)) : 0;
	return RIO_REFUSE_NONE;
}

/* The session is ending: close the connection, with a @reason if any, and tell the handlers. */
void rio_srv_lane_stop(struct rio_srv_lane *lane, enum rio_refusal reason)
{
	struct rio_srv_request *req;

	rio_srv_lane_lock(lane);
	if (lane->link) {
		if (reason)
			rio_srv_refuse(lane->session->server, lane->link, reason);
		else
			rio_rdma_srv_close(lane->link);
		rio_srv_lane_detach(lane);
	}
	list_for_each_entry(req, &lane->active, node)
		rio_srv_request_interrupt(req);
	rio_srv_lane_unlock(lane);
}

/* Drop the cached replies of a lane that has stopped and is idle. */
void rio_srv_lane_empty(struct rio_srv_lane *lane)
{
	unsigned int i;

	rio_srv_lane_lock(lane);
	for (i = 0; i < lane->nr_slots; i++)
		if (lane->slots[i].req)
			rio_srv_request_free(lane->slots[i].req);
	rio_srv_lane_unlock(lane);
}
