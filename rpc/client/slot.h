/* SPDX-License-Identifier: GPL-2.0 */
/* A lane's table of slots: the calls that the server has, or is about to get. */
#ifndef _RIO_RPC_CLIENT_SLOT_H
#define _RIO_RPC_CLIENT_SLOT_H

#include "pending.h"

/**
 * struct rio_rpc_slot - one entry of the xid table
 * @xid: of its present or its last call
 * @state: changed only by rio_slot_event()
 * @call: until it completes; if it has a settled callback, until that is due
 * @node: on the table's free or busy list
 * @parked: on the table's parked list, or empty
 * @msg: the call's transmission on the present connection
 * @offer: the room for the reply
 * @header: the start of @msg, which also describes an orphan
 * @submitted: the call's, in jiffies
 * @heard: when the call last made progress, or when its reply came
 * @left: when the caller gave up
 * @sent_before: the call was posted on an earlier connection
 * @unheard: it was queued on this connection, and has had no reply or WAIT yet
 * @is_long: it counts against the lane's share for long calls
 */
struct rio_rpc_slot {
	u64 xid;
	enum rio_call_state state;
	struct rio_rpc_call *call;
	struct list_head node;
	struct list_head parked;
	struct rio_msg msg;
	struct rio_offer offer;
	struct rio_rpc_call_header header;
	unsigned long submitted;
	unsigned long heard;
	unsigned long left;
	bool sent_before;
	bool unheard;
	bool is_long;
};

/**
 * struct rio_slot_table - the slots of a lane
 * @id: the lane's
 * @pending: where its calls come from and go back to
 * @slots: the table, as large as configured
 * @nr_slots: how many of them the server has granted
 * @free: slots; last in, first out
 * @busy: slots, oldest first
 * @parked: busy slots whose call has yet to go to this connection
 * @nr_unheard: slots that are unheard
 * @solo: the one unheard slot is suspected of breaking connections
 * @nr_long: slots that long calls hold
 * @long_buffers: adverts and offers that those may hold
 * @cancels: slots whose CANCEL has yet to be queued
 * @cached: slots whose last reply the server holds, unless their next call has been posted
 * @forgets: those of them that need a FORGET
 * @forgotten: those whose FORGET may have gone with its connection
 */
struct rio_slot_table {
	const struct rio_lane_id *id;
	struct rio_pending *pending;
	struct rio_rpc_slot *slots;
	unsigned int nr_slots;
	struct list_head free;
	struct list_head busy;
	struct list_head parked;
	unsigned int nr_unheard;
	bool solo;
	unsigned int nr_long;
	unsigned int long_buffers;
	DECLARE_BITMAP(cancels, RIO_RPC_SLOTS_MAX);
	DECLARE_BITMAP(cached, RIO_RPC_SLOTS_MAX);
	DECLARE_BITMAP(forgets, RIO_RPC_SLOTS_MAX);
	DECLARE_BITMAP(forgotten, RIO_RPC_SLOTS_MAX);
};

/* Whether the transport or the server can still reach the memory of the call. */
static inline bool rio_slot_is_exposed(const struct rio_rpc_slot *slot)
{
	return slot->msg.state == RIO_MSG_HELD || slot->offer.exposed;
}

int rio_slots_init(struct rio_slot_table *table, const struct rio_lane_id *id,
		   struct rio_pending *pending, unsigned int nr);
void rio_slots_destroy(struct rio_slot_table *table);
struct rio_rpc_slot *rio_slot_find(struct rio_slot_table *table, u64 xid);
void rio_slot_heard(struct rio_slot_table *table, struct rio_rpc_slot *slot);
void rio_slot_event(struct rio_slot_table *table, struct rio_rpc_slot *slot,
		    enum rio_call_event event);
void rio_slot_give_up(struct rio_slot_table *table, struct rio_rpc_slot *slot, int error);
void rio_slot_reported(struct rio_slot_table *table, struct rio_rpc_slot *slot, int error);
void rio_slots_detach(struct rio_slot_table *table, bool blameless);
void rio_slots_resume(struct rio_slot_table *table);
void rio_slots_lose(struct rio_slot_table *table, unsigned int nr_slots, bool ended);
void rio_slots_send(struct rio_slot_table *table, struct rio_conn *conn, bool start);
void rio_slot_replied(struct rio_slot_table *table, struct rio_rpc_slot *slot, bool cached);
bool rio_slots_age(struct rio_slot_table *table);
unsigned int rio_slots_take_due(struct rio_slot_table *table, u8 type, __le64 *xids);

#endif /* _RIO_RPC_CLIENT_SLOT_H */
