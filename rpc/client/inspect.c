// SPDX-License-Identifier: GPL-2.0
/*
 * Saying what calls wait for: to an administrator who asks, and to the kernel
 * log when a wait grows long.
 */
#include "session.h"

static const char *rio_slot_awaits(const struct rio_rpc_lane *lane, const struct rio_rpc_slot *slot)
{
	const char *awaits;

	if (!rio_lane_is_welcome(lane))
		return "a connection";
	awaits = rio_msg_awaits(lane->conn, &slot->msg);
	if (awaits)
		return awaits;
	if (!list_empty(&slot->parked))
		return "its turn";
	return slot->state == RIO_CALL_ACTIVE ? "a reply" : "the answer to its cancel";
}

static void rio_describe_slot(const struct rio_rpc_lane *lane, const struct rio_rpc_slot *slot,
			      struct rio_rpc_call_info *info)
{
	*info = (struct rio_rpc_call_info) {
		.xid = slot->xid,
		.service = le32_to_cpu(slot->header.service),
		.version = le16_to_cpu(slot->header.version),
		.procedure = le16_to_cpu(slot->header.procedure),
		.age_ms = jiffies_to_msecs(jiffies - slot->submitted),
		.payload_len = slot->msg.payload.len,
		.reply_max = slot->offer.buf.len,
		.abandoned = slot->state != RIO_CALL_ACTIVE,
		.awaits = rio_slot_awaits(lane, slot),
	};
}

static void rio_describe_waiting(const struct rio_rpc_lane *lane, const struct rio_rpc_call *call,
				 struct rio_rpc_call_info *info)
{
	*info = (struct rio_rpc_call_info) {
		.service = call->service,
		.version = call->version,
		.procedure = call->procedure,
		.age_ms = jiffies_to_msecs(jiffies - call->submitted),
		.payload_len = call->payload.len,
		.reply_max = call->reply.len,
		.awaits = lane->state == RIO_LANE_UP ? "a slot" : "a connection",
	};
}

unsigned int rio_rpc_session_calls(struct rio_rpc_session *session,
				   struct rio_rpc_call_info *calls, unsigned int max)
{
	struct rio_rpc_lane *lane;
	struct rio_rpc_slot *slot;
	struct rio_rpc_call *call;
	unsigned int i, nr = 0;

	rio_for_each_lane(lane, session) {
		spin_lock_bh(&lane->lock);
		list_for_each_entry(slot, &lane->table.busy, node)
			if (nr++ < max)
				rio_describe_slot(lane, slot, calls++);
		for (i = 0; i < RIO_NR_WAITING; i++)
			list_for_each_entry(call, &lane->pending.waiting[i], node)
				if (nr++ < max)
					rio_describe_waiting(lane, call, calls++);
		spin_unlock_bh(&lane->lock);
	}
	return nr;
}

/* A long call is not stalled while the server says that it is running. */
static bool rio_slot_may_linger(const struct rio_rpc_lane *lane, const struct rio_rpc_slot *slot)
{
	return slot->is_long && slot->state == RIO_CALL_ACTIVE && slot->msg.posted &&
	       !slot->unheard;
}

/* Return: whether a call has waited too long. If so, @info describes the first. */
static bool rio_find_stall(struct rio_rpc_lane *lane, struct rio_rpc_call_info *info)
{
	unsigned long limit = jiffies - rio_stall_time();
	const struct rio_rpc_slot *slot;
	const struct rio_rpc_call *call;
	unsigned int i;

	list_for_each_entry(slot, &lane->table.busy, node) {
		if (time_before(slot->submitted, limit) && !rio_slot_may_linger(lane, slot)) {
			rio_describe_slot(lane, slot, info);
			return true;
		}
	}
	for (i = 0; i < RIO_NR_WAITING; i++) {
		call = rio_pending_first(&lane->pending, i);
		if (call && time_before(call->submitted, limit)) {
			rio_describe_waiting(lane, call, info);
			return true;
		}
	}
	return false;
}

/* Log at most one line in each stall time, and the same wait again only when it has doubled. */
void rio_lane_log_stall(struct rio_rpc_lane *lane)
{
	const struct rio_rpc_call_info *last = &lane->stall.call;
	struct rio_rpc_call_info info;

	if ((last->awaits && time_before(jiffies, lane->stall.logged + rio_stall_time())) ||
	    !rio_find_stall(lane, &info))
		return;
	if (info.xid == last->xid && info.awaits == last->awaits && info.age_ms > last->age_ms &&
	    info.age_ms / 2 < last->age_ms)
		return;

	lane->stall.call = info;
	lane->stall.logged = jiffies;
	rio_stat_inc(stalls);
	pr_warn_ratelimited("%pISpc: xid 0x%llx has waited %u ms for %s (service %u, procedure %u; %u calls pending)\n",
			    lane->id.peer, info.xid, info.age_ms, info.awaits, info.service,
			    info.procedure, lane->pending.nr_calls);
}
