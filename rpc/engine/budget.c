// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Which call may have memory next. Calls with a large payload either way get a lane's
 * memory in their order. A lane takes any call if it holds nothing that is sure to come
 * back, so it never stands still.
 *
 * Calls that hang must leave room for others, so a service can give one key to those that
 * may hang together. Calls that bring a payload and calls that only want one are counted
 * apart, since a disk can stop taking writes and still be read. Each direction may hold
 * three quarters of the memory, and a key no more than its direction has left, which is
 * half while it is alone. A call that is past its share lets later ones go by.
 */
#include "internal.h"

/* Small payloads are bounded by the slots, and are not counted. */
__u32 rio_budget_cost(__u32 len)
{
	return len > RIO_INLINE_MAX ? rio_payload_size(len) : 0;
}

static bool rio_budget_is_inbound(const struct rio_engine_request *req)
{
	return req->payload_len > RIO_INLINE_MAX;
}

static bool rio_budget_same_share(const struct rio_engine_request *req,
				  const struct rio_engine_request *other)
{
	return other->has_share && other->share_key == req->share_key &&
	       rio_budget_is_inbound(other) == rio_budget_is_inbound(req);
}

/* @req has its cost, and waits until rio_budget_next() returns it. */
void rio_budget_queue(struct rio_engine_request *req)
{
	struct rio_engine_lane *lane = req->lane;
	const struct rio_engine_ops *ops = lane->engine->ops;
	struct rio_engine_request *other;

	list_add_tail(&req->queue_node, &lane->queued);
	req->has_share = ops->share_key && ops->share_key(req, &req->share_key);
	if (!req->has_share)
		return;
	list_for_each_entry(other, &lane->active, node)
		if (rio_budget_same_share(req, other))
			req->share_held += other->charged;
}

/* The call's own size plays no part, or small calls could starve a large one. */
static bool rio_budget_share_has_room(const struct rio_engine_request *req)
{
	const struct rio_engine_lane *lane = req->lane;
	__u64 held = lane->shared[rio_budget_is_inbound(req)];

	return !req->has_share || !held ||
	       held + req->share_held + rio_payload_size(lane->engine->max_payload) <=
	       lane->memory_limit / 4 * 3;
}

/*
 * Return: the memory of cached replies that the present connection has not asked for. The
 * client may be unable to ask, because the calls that wait here have all that it can expose.
 */
static __u64 rio_budget_unclaimed(const struct rio_engine_lane *lane)
{
	const struct rio_engine_slot *slot;
	__u64 bytes = 0;

	for (slot = lane->slots; slot < lane->slots + lane->nr_slots; slot++)
		if (slot->rules.state == RIO_SLOT_CACHED &&
		    slot->rules.demand == RIO_SLOT_UNASKED && slot->req->reply)
			bytes += rio_budget_cost(slot->req->reply_max);
	return bytes;
}

/* Return: the queued request whose turn it is, if there is memory for it; else NULL. */
struct rio_engine_request *rio_budget_next(struct rio_engine_lane *lane)
{
	struct rio_engine_request *req;
	__u64 charged;

	list_for_each_entry(req, &lane->queued, queue_node) {
		if (!rio_budget_share_has_room(req))
			continue;
		charged = lane->engine->ops->charged(lane);
		if (charged + req->cost <= lane->memory_limit)
			return req;
		return charged == rio_budget_unclaimed(lane) ? req : NULL;
	}
	return NULL;
}

static void rio_budget_set_charge(struct rio_engine_request *req, __u32 charge)
{
	__s64 change = (__s64)charge - req->charged;
	struct rio_engine_request *other;

	list_del_init(&req->queue_node);
	if (!req->has_share)
		return;
	req->charged = charge;
	req->lane->shared[rio_budget_is_inbound(req)] += change;
	list_for_each_entry(other, &req->lane->queued, queue_node)
		if (rio_budget_same_share(req, other))
			other->share_held += change;
}

void rio_budget_grant(struct rio_engine_request *req)
{
	rio_budget_set_charge(req, req->cost);
}

/* The call can no longer hang. Its payloads count against the lane until they are freed. */
void rio_budget_leave(struct rio_engine_request *req)
{
	rio_budget_set_charge(req, 0);
}
