// SPDX-License-Identifier: GPL-2.0
/*
 * Driving a slot through the rules of <rio/proto/call.h>.
 */
#include "session.h"

/* A call fails once this many connections have broken with it unanswered. */
#define RIO_STRIKES_MAX		8

static unsigned int rio_slot_index(const struct rio_rpc_slot *slot)
{
	return rio_xid_slot(slot->xid);
}

static bool rio_slot_was_sent(const struct rio_rpc_slot *slot)
{
	return slot->sent_before || slot->msg.posted;
}

/* The server has spoken of the call, or nobody is waiting for it to. */
void rio_slot_heard(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot)
{
	slot->heard = jiffies;
	if (!slot->unheard)
		return;
	slot->unheard = false;
	lane->nr_unheard--;
	lane->solo = false;
}

static void rio_slot_free(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot)
{
	rio_slot_heard(lane, slot);
	rio_slot_uncharge(lane, slot);
	__clear_bit(rio_slot_index(slot), lane->cancels);
	slot->call = NULL;
	list_move(&slot->node, &lane->free);
	rio_stat_dec(slots_in_use);
}

static void rio_slot_requeue(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot)
{
	struct rio_rpc_call *call = slot->call;

	call->repeated |= slot->sent_before;
	WRITE_ONCE(call->stage, RIO_STAGE_WAITING);
	list_add(&call->node, rio_call_queue(lane, call));
}

/* If @event completes the call, its result has been set. */
void rio_slot_event(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot,
		    enum rio_call_event event)
{
	struct rio_call_step step = rio_call_step(slot->state, event);

	lockdep_assert_held(&lane->lock);
	if (WARN_ON_ONCE(!step.actions))
		return;
	trace_rio_call_step(lane->conn_id, slot->xid, slot->state, event, step.next);
	slot->state = step.next;

	if (step.actions & RIO_CALL_DO_SEND)
		list_add_tail(&slot->parked, &lane->parked);
	if (step.actions & RIO_CALL_DO_CANCEL)
		__set_bit(rio_slot_index(slot), lane->cancels);
	if (step.actions & RIO_CALL_DO_COMPLETE) {
		rio_call_complete(lane, slot->call);
		if (!slot->call->settled)
			slot->call = NULL;
	}
	if (step.actions & RIO_CALL_DO_SETTLE && slot->call)
		rio_call_settle(lane, slot->call);
	if (step.actions & RIO_CALL_DO_REQUEUE)
		rio_slot_requeue(lane, slot);
	if (step.next == RIO_CALL_FREE)
		rio_slot_free(lane, slot);
}

static void rio_slot_set_error(struct rio_rpc_slot *slot, int error, bool reached)
{
	struct rio_rpc_call *call = slot->call;

	call->error = error;
	call->outcome = reached || call->repeated ? RIO_RPC_MAY_HAVE_RUN : RIO_RPC_DID_NOT_RUN;
}

static void rio_slot_leave(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot)
{
	rio_msg_withdraw(&slot->msg);
	list_del_init(&slot->parked);
	rio_slot_heard(lane, slot);
	slot->left = jiffies;

	if (!rio_slot_was_sent(slot)) {
		/* The server may still hold the reply that this call would have replaced. */
		__set_bit(rio_slot_index(slot), lane->cached);
		rio_slot_event(lane, slot, RIO_CALL_GIVE_UP_UNSENT);
	} else if (rio_slot_is_exposed(slot)) {
		rio_slot_event(lane, slot, RIO_CALL_GIVE_UP_EXPOSED);
	} else {
		rio_slot_event(lane, slot, RIO_CALL_GIVE_UP_SENT);
	}
}

/* The first cause to give up a call is the one that its caller sees. */
void rio_slot_give_up(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot, int error)
{
	if (slot->state != RIO_CALL_ACTIVE)
		return;
	rio_slot_set_error(slot, error, rio_slot_was_sent(slot));
	rio_slot_leave(lane, slot);
}

/* The transport has given back the call's payload. */
void rio_slot_reported(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot, int error)
{
	slot->heard = jiffies;
	if (error == -ENOBUFS && slot->state == RIO_CALL_ACTIVE) {
		rio_slot_set_error(slot, error, slot->sent_before);
		rio_slot_leave(lane, slot);
	} else if (slot->state == RIO_CALL_LEAVING && !rio_slot_is_exposed(slot)) {
		rio_slot_event(lane, slot, RIO_CALL_UNEXPOSED);
	}
}

/* The connection has been fenced. */
void rio_slots_detach(struct rio_rpc_lane *lane)
{
	struct rio_rpc_slot *slot, *next;

	list_for_each_entry_safe(slot, next, &lane->busy, node) {
		bool suspect = slot->unheard && slot->msg.posted && !lane->blameless;

		slot->sent_before = rio_slot_was_sent(slot);
		slot->msg.posted = false;
		list_del_init(&slot->parked);
		rio_slot_heard(lane, slot);
		if (slot->state == RIO_CALL_LEAVING) {
			rio_slot_event(lane, slot, RIO_CALL_UNEXPOSED);
		} else if (suspect && ++slot->call->strikes == RIO_STRIKES_MAX) {
			pr_warn_ratelimited("%pISpc: giving up xid 0x%llx, which has broken %u connections\n",
					    rio_lane_peer(lane), slot->xid, RIO_STRIKES_MAX);
			rio_slot_give_up(lane, slot, -ECONNABORTED);
		}
	}
}

/* The server still has the session: say again all that it has not answered. */
void rio_slots_resume(struct rio_rpc_lane *lane)
{
	struct rio_rpc_slot *slot;

	list_for_each_entry(slot, &lane->busy, node) {
		slot->heard = jiffies;
		rio_slot_event(lane, slot, RIO_CALL_RESUMED);
	}
	/* Cached replies count against the session's memory, which later calls wait for. */
	bitmap_copy(lane->forgets, lane->forgotten, RIO_RPC_SLOTS_MAX);
	rio_lane_watch(lane);
}

static void rio_slot_lose(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot)
{
	if (slot->state == RIO_CALL_ACTIVE) {
		if (!lane->ended &&
		    (slot->call->flags & RIO_RPC_IDEMPOTENT || !slot->sent_before)) {
			rio_slot_event(lane, slot, RIO_CALL_LOST_REPEATABLE);
			return;
		}
		rio_slot_set_error(slot, lane->ended ? -ESHUTDOWN : -ECONNRESET, slot->sent_before);
	}
	rio_slot_event(lane, slot, RIO_CALL_LOST);
}

/* No server knows the detached slots any more. Start afresh with @nr_slots of them. */
void rio_slots_lose(struct rio_rpc_lane *lane, unsigned int nr_slots)
{
	struct rio_rpc_slot *slot, *prev;
	unsigned int i;

	/* Backwards, since a call that starts afresh goes to the front of its queue. */
	list_for_each_entry_safe_reverse(slot, prev, &lane->busy, node)
		rio_slot_lose(lane, slot);

	bitmap_zero(lane->cached, RIO_RPC_SLOTS_MAX);
	bitmap_zero(lane->forgets, RIO_RPC_SLOTS_MAX);
	bitmap_zero(lane->forgotten, RIO_RPC_SLOTS_MAX);
	INIT_LIST_HEAD(&lane->free);
	for (i = 0; i < nr_slots; i++)
		list_add_tail(&lane->slots[i].node, &lane->free);
	lane->nr_slots = nr_slots;
}
