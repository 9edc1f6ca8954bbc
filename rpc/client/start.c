// SPDX-License-Identifier: GPL-2.0
/*
 * Which calls go next: giving them slots, and handing them to the transport.
 *
 * A call is in its slot, where a reply finds it, before the transport sees it.
 *
 * When connections keep breaking, one call may be the cause. A call that was
 * unanswered through several of them goes alone, until the server speaks of it,
 * so that it alone is blamed for the next.
 */
#include "session.h"

#define RIO_STRIKES_SUSPECT	3

static unsigned int rio_nr_large_buffers(u32 payload_len, u32 reply_max)
{
	return (payload_len > RIO_INLINE_MAX) + (reply_max > RIO_INLINE_MAX);
}

/* Long calls get half of the slots and half of the regions, or one at a time. */
static bool rio_long_call_fits(const struct rio_rpc_lane *lane, const struct rio_rpc_call *call)
{
	unsigned int buffers = rio_nr_large_buffers(call->payload.len, call->reply.len);

	if (lane->nr_long && lane->nr_long >= lane->nr_slots / 2)
		return false;
	return !buffers || !lane->long_buffers ||
	       lane->long_buffers + buffers <= lane->conn->info.max_exposed / 2;
}

void rio_slot_uncharge(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot)
{
	if (!slot->is_long)
		return;
	lane->nr_long--;
	lane->long_buffers -= rio_nr_large_buffers(slot->msg.payload.len, slot->offer.buf.len);
}

static void rio_slot_load(struct rio_rpc_slot *slot, struct rio_rpc_call *call)
{
	slot->call = call;
	slot->submitted = call->submitted;
	slot->sent_before = false;
	slot->is_long = call->flags & RIO_RPC_LONG;
	slot->header = (struct rio_rpc_call_header) {
		.type = RIO_RPC_CALL,
		.flags = call->flags & RIO_RPC_IDEMPOTENT ? RIO_RPC_CALL_F_IDEMPOTENT : 0,
		.procedure = cpu_to_le16(call->procedure),
		.version = cpu_to_le16(call->version),
		.xid = cpu_to_le64(slot->xid),
		.service = cpu_to_le32(call->service),
		.reply_max = cpu_to_le32(call->reply.len),
	};
	slot->offer.buf = call->reply_bounce.len ? call->reply_bounce : call->reply;
	slot->msg = (struct rio_msg) {
		.id = slot->xid,
		.header = {
			{ &slot->header, sizeof(slot->header) },
			{ (void *)call->args, call->args_len },
		},
		.payload = call->payload_bounce.len ? call->payload_bounce : call->payload,
		.offer = call->reply.len > RIO_INLINE_MAX ? &slot->offer : NULL,
	};
}

static void rio_call_start(struct rio_rpc_lane *lane, struct rio_rpc_call *call)
{
	struct rio_rpc_slot *slot = list_first_entry(&lane->free, struct rio_rpc_slot, node);
	unsigned int index = rio_xid_slot(slot->xid);

	list_move_tail(&slot->node, &lane->busy);
	rio_stat_inc(slots_in_use);
	/* The new sequence acknowledges the slot's last reply. */
	slot->xid = rio_xid(lane->index, index, rio_xid_seq(slot->xid) + 1);
	__clear_bit(index, lane->cached);
	__clear_bit(index, lane->forgets);
	__clear_bit(index, lane->forgotten);
	rio_slot_load(slot, call);
	if (slot->is_long) {
		lane->nr_long++;
		lane->long_buffers += rio_nr_large_buffers(call->payload.len, call->reply.len);
	}

	list_del(&call->node);
	WRITE_ONCE(call->stage, RIO_STAGE_STARTED);
	call->slot = slot;
	call->xid = slot->xid;
	trace_rio_call_start(lane->session->info.id, lane->conn_id, call);
	rio_slot_event(lane, slot, RIO_CALL_START);
}

/* Return: the oldest waiting call that may have a slot now, or NULL. */
static struct rio_rpc_call *rio_next_call(struct rio_rpc_lane *lane)
{
	struct rio_rpc_call *ordinary, *slow;

	if (lane->state != RIO_LANE_UP || list_empty(&lane->free))
		return NULL;
	ordinary = list_first_entry_or_null(&lane->waiting[RIO_WAITING_ORDINARY],
					    struct rio_rpc_call, node);
	slow = list_first_entry_or_null(&lane->waiting[RIO_WAITING_LONG],
					struct rio_rpc_call, node);
	if (!slow || !rio_long_call_fits(lane, slow))
		return ordinary;
	return ordinary && time_before(ordinary->submitted, slow->submitted) ? ordinary : slow;
}

static u32 rio_call_time_left(const struct rio_rpc_call *call)
{
	s64 left = call->deadline.expires - get_jiffies_64();

	return clamp_t(u64, jiffies64_to_msecs(max_t(s64, left, 0)), 1, call->timeout_ms);
}

/* Return: false if the call must wait until it can go alone. */
static bool rio_slot_transmit(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot)
{
	struct rio_rpc_call *call = slot->call;
	bool suspect = call->strikes >= RIO_STRIKES_SUSPECT;
	int err;

	if (suspect && lane->nr_unheard)
		return false;
	list_del_init(&slot->parked);
	if (call->timeout_ms)
		slot->header.timeout_ms = cpu_to_le32(rio_call_time_left(call));
	err = rio_conn_queue(lane->conn, &slot->msg);
	if (err) {
		/* This connection's limits are below those that admitted the call. */
		rio_slot_give_up(lane, slot, err);
		return true;
	}
	if (slot->sent_before || call->repeated)
		rio_stat_inc(resends);
	slot->heard = jiffies;
	slot->unheard = true;
	lane->nr_unheard++;
	lane->solo = suspect;
	return true;
}

/* Queue all that can go now. Every event that frees or adds something ends here. */
void rio_lane_advance(struct rio_rpc_lane *lane)
{
	lockdep_assert_held(&lane->lock);
	if ((lane->state != RIO_LANE_UP && lane->state != RIO_LANE_DRAINING) ||
	    !rio_conn_is_open(lane->conn))
		return;

	while (!lane->solo) {
		if (list_empty(&lane->parked)) {
			struct rio_rpc_call *call = rio_next_call(lane);

			if (!call)
				break;
			rio_call_start(lane, call);
		}
		if (!rio_slot_transmit(lane, list_first_entry(&lane->parked, struct rio_rpc_slot,
							      parked)))
			break;
	}
	rio_control_refill(lane);
	if (lane->state == RIO_LANE_DRAINING && list_empty(&lane->busy))
		rio_lane_drop(lane, "the server is stopping");
}
