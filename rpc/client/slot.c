// SPDX-License-Identifier: GPL-2.0
/*
 * A lane's table of slots, which follows the rules of <rio/proto/call.h>.
 *
 * The table takes waiting calls from pending.c as slots fall free, and queues them
 * on the connection. A call is in its slot, where a reply finds it, before the
 * transport sees it. It stays there across connections. The table also notes for
 * which slots a CANCEL or a FORGET is due, and control.c sends those.
 *
 * When connections keep breaking, one call may be the cause. Each call gets a
 * strike when a connection breaks before the server has acknowledged it. After a
 * few strikes it is sent alone, so that no other call shares the blame.
 */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "rio/hooks.h"
#include "slot.h"

/* A call fails once this many connections have broken with it unanswered. */
#define RIO_STRIKES_MAX		8
/* After this many it is sent alone. */
#define RIO_STRIKES_SUSPECT	3
/* A slot that is used again sooner than this needs no FORGET. */
#define RIO_FORGET_TIME		HZ

int rio_slots_init(struct rio_slot_table *table, const struct rio_lane_id *id,
		   struct rio_pending *pending, unsigned int nr)
{
	unsigned int i;

	table->id = id;
	table->pending = pending;
	INIT_LIST_HEAD(&table->free);
	INIT_LIST_HEAD(&table->busy);
	INIT_LIST_HEAD(&table->parked);
	table->slots = rio_step_alloc(kvcalloc(nr, sizeof(*table->slots), GFP_KERNEL_ACCOUNT));
	if (!table->slots)
		return -ENOMEM;
	for (i = 0; i < nr; i++) {
		table->slots[i].xid = rio_xid(id->index, i, 0);
		INIT_LIST_HEAD(&table->slots[i].parked);
	}
	return 0;
}

void rio_slots_destroy(struct rio_slot_table *table)
{
	kvfree(table->slots);
}

/* Return: the busy slot that has @xid, or NULL. */
struct rio_rpc_slot *rio_slot_find(struct rio_slot_table *table, u64 xid)
{
	unsigned int index = rio_xid_slot(xid);
	struct rio_rpc_slot *slot;

	if (index >= table->nr_slots)
		return NULL;
	slot = &table->slots[array_index_nospec(index, table->nr_slots)];
	return rio_call_matches(slot->state, slot->xid, xid) ? slot : NULL;
}

static unsigned int rio_slot_index(const struct rio_rpc_slot *slot)
{
	return rio_xid_slot(slot->xid);
}

static bool rio_slot_was_sent(const struct rio_rpc_slot *slot)
{
	return slot->sent_before || slot->msg.posted;
}

static unsigned int rio_nr_large_buffers(u32 payload_len, u32 reply_max)
{
	return (payload_len > RIO_INLINE_MAX) + (reply_max > RIO_INLINE_MAX);
}

/* Long calls get half of the slots and half of what can be exposed, or one at a time. */
static bool rio_long_call_fits(const struct rio_slot_table *table, struct rio_conn *conn,
			       const struct rio_rpc_call *call)
{
	unsigned int buffers = rio_nr_large_buffers(call->payload.len, call->reply.len);

	if (table->nr_long && table->nr_long >= table->nr_slots / 2)
		return false;
	return !buffers || !table->long_buffers ||
	       table->long_buffers + buffers <= conn->info.max_exposed / 2;
}

static void rio_slot_uncharge(struct rio_slot_table *table, struct rio_rpc_slot *slot)
{
	if (!slot->is_long)
		return;
	table->nr_long--;
	table->long_buffers -= rio_nr_large_buffers(slot->msg.payload.len, slot->offer.buf.len);
}

/* The server has replied to the call or sent a WAIT for it, or neither is expected any more. */
void rio_slot_heard(struct rio_slot_table *table, struct rio_rpc_slot *slot)
{
	slot->heard = jiffies;
	if (!slot->unheard)
		return;
	slot->unheard = false;
	table->nr_unheard--;
	table->solo = false;
}

static void rio_slot_free(struct rio_slot_table *table, struct rio_rpc_slot *slot)
{
	rio_slot_heard(table, slot);
	rio_slot_uncharge(table, slot);
	__clear_bit(rio_slot_index(slot), table->cancels);
	slot->call = NULL;
	list_move(&slot->node, &table->free);
	rio_stat_dec(slots_in_use);
}

/* If @event completes the call, its result has been set. */
void rio_slot_event(struct rio_slot_table *table, struct rio_rpc_slot *slot,
		    enum rio_call_event event)
{
	struct rio_call_step step = rio_call_step(slot->state, event);

	if (WARN_ON_ONCE(!step.actions))
		return;
	trace_rio_call_step(table->id->conn, slot->xid, slot->state, event, step.next);
	slot->state = step.next;

	if (step.actions & RIO_CALL_DO_SEND)
		list_add_tail(&slot->parked, &table->parked);
	if (step.actions & RIO_CALL_DO_CANCEL)
		__set_bit(rio_slot_index(slot), table->cancels);
	if (step.actions & RIO_CALL_DO_COMPLETE) {
		rio_pending_complete(table->pending, slot->call);
		if (!slot->call->settled)
			slot->call = NULL;
	}
	if (step.actions & RIO_CALL_DO_SETTLE && slot->call)
		rio_pending_settle(table->pending, slot->call);
	if (step.actions & RIO_CALL_DO_REQUEUE) {
		slot->call->repeated |= slot->sent_before;
		rio_pending_requeue(table->pending, slot->call);
	}
	if (step.next == RIO_CALL_FREE)
		rio_slot_free(table, slot);
}

static void rio_slot_set_error(struct rio_rpc_slot *slot, int error, bool reached)
{
	struct rio_rpc_call *call = slot->call;

	call->error = error;
	call->outcome = reached || call->repeated ? RIO_RPC_MAY_HAVE_RUN : RIO_RPC_DID_NOT_RUN;
}

static void rio_slot_leave(struct rio_slot_table *table, struct rio_rpc_slot *slot)
{
	rio_msg_withdraw(&slot->msg);
	list_del_init(&slot->parked);
	rio_slot_heard(table, slot);
	slot->left = jiffies;

	if (!rio_slot_was_sent(slot)) {
		/* The server may still hold the reply that this call would have replaced. */
		__set_bit(rio_slot_index(slot), table->cached);
		rio_slot_event(table, slot, RIO_CALL_GIVE_UP_UNSENT);
	} else if (rio_slot_is_exposed(slot)) {
		rio_slot_event(table, slot, RIO_CALL_GIVE_UP_EXPOSED);
	} else {
		rio_slot_event(table, slot, RIO_CALL_GIVE_UP_SENT);
	}
}

/* The first cause to give up a call is the one that its caller sees. */
void rio_slot_give_up(struct rio_slot_table *table, struct rio_rpc_slot *slot, int error)
{
	if (slot->state != RIO_CALL_ACTIVE)
		return;
	rio_slot_set_error(slot, error, rio_slot_was_sent(slot));
	rio_slot_leave(table, slot);
}

/* The transport has given back the call's message. */
void rio_slot_reported(struct rio_slot_table *table, struct rio_rpc_slot *slot, int error)
{
	slot->heard = jiffies;
	if (error == -ENOBUFS && slot->state == RIO_CALL_ACTIVE) {
		rio_slot_set_error(slot, error, slot->sent_before);
		rio_slot_leave(table, slot);
	} else if (slot->state == RIO_CALL_LEAVING && !rio_slot_is_exposed(slot)) {
		rio_slot_event(table, slot, RIO_CALL_UNEXPOSED);
	}
}

/* The connection has been fenced. Unless @blameless, each unheard call gets a strike. */
void rio_slots_detach(struct rio_slot_table *table, bool blameless)
{
	struct rio_rpc_slot *slot, *next;

	list_for_each_entry_safe(slot, next, &table->busy, node) {
		bool suspect = slot->unheard && slot->msg.posted && !blameless;

		slot->sent_before = rio_slot_was_sent(slot);
		slot->msg.posted = false;
		list_del_init(&slot->parked);
		rio_slot_heard(table, slot);
		if (slot->state == RIO_CALL_LEAVING) {
			rio_slot_event(table, slot, RIO_CALL_UNEXPOSED);
		} else if (suspect && ++slot->call->strikes == RIO_STRIKES_MAX) {
			pr_warn_ratelimited("%pISpc: giving up xid 0x%llx, which has broken %u connections\n",
					    table->id->peer, slot->xid, RIO_STRIKES_MAX);
			rio_slot_give_up(table, slot, -ECONNABORTED);
		}
	}
}

/* The server still has the session: send every unanswered call and cancel again. */
void rio_slots_resume(struct rio_slot_table *table)
{
	struct rio_rpc_slot *slot;

	list_for_each_entry(slot, &table->busy, node) {
		slot->heard = jiffies;
		rio_slot_event(table, slot, RIO_CALL_RESUMED);
	}
	/* Cached replies count against the session's memory, which later calls wait for. */
	bitmap_copy(table->forgets, table->forgotten, RIO_RPC_SLOTS_MAX);
}

static void rio_slot_lose(struct rio_slot_table *table, struct rio_rpc_slot *slot, bool ended)
{
	if (slot->state == RIO_CALL_ACTIVE) {
		if (!ended && (slot->call->flags & RIO_RPC_IDEMPOTENT || !slot->sent_before)) {
			rio_slot_event(table, slot, RIO_CALL_LOST_REPEATABLE);
			return;
		}
		rio_slot_set_error(slot, ended ? -ESHUTDOWN : -ECONNRESET, slot->sent_before);
	}
	rio_slot_event(table, slot, RIO_CALL_LOST);
}

/*
 * No server knows the detached slots any more, because it has lost the session
 * or the session has @ended. Start afresh with @nr_slots of them.
 */
void rio_slots_lose(struct rio_slot_table *table, unsigned int nr_slots, bool ended)
{
	struct rio_rpc_slot *slot, *prev;
	unsigned int i;

	/* Backwards, since a call that starts afresh goes to the front of its queue. */
	list_for_each_entry_safe_reverse(slot, prev, &table->busy, node)
		rio_slot_lose(table, slot, ended);

	bitmap_zero(table->cached, RIO_RPC_SLOTS_MAX);
	bitmap_zero(table->forgets, RIO_RPC_SLOTS_MAX);
	bitmap_zero(table->forgotten, RIO_RPC_SLOTS_MAX);
	INIT_LIST_HEAD(&table->free);
	for (i = 0; i < nr_slots; i++)
		list_add_tail(&table->slots[i].node, &table->free);
	table->nr_slots = nr_slots;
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

static void rio_call_start(struct rio_slot_table *table, struct rio_rpc_call *call)
{
	struct rio_rpc_slot *slot = list_first_entry(&table->free, struct rio_rpc_slot, node);
	unsigned int index = rio_xid_slot(slot->xid);

	list_move_tail(&slot->node, &table->busy);
	rio_stat_inc(slots_in_use);
	slot->xid = rio_xid(table->id->index, index, rio_xid_seq(slot->xid) + 1);
	rio_slot_load(slot, call);
	if (slot->is_long) {
		table->nr_long++;
		table->long_buffers += rio_nr_large_buffers(call->payload.len, call->reply.len);
	}

	call->xid = slot->xid;
	rio_pending_start(table->pending, call, slot);
	rio_slot_event(table, slot, RIO_CALL_START);
}

/* Return: the oldest waiting call that may have a slot now, or NULL. */
static struct rio_rpc_call *rio_next_call(struct rio_slot_table *table, struct rio_conn *conn)
{
	struct rio_rpc_call *ordinary, *slow;

	if (list_empty(&table->free))
		return NULL;
	ordinary = rio_pending_first(table->pending, RIO_WAITING_ORDINARY);
	slow = rio_pending_first(table->pending, RIO_WAITING_LONG);
	if (!slow || !rio_long_call_fits(table, conn, slow))
		return ordinary;
	return ordinary && time_before(ordinary->submitted, slow->submitted) ? ordinary : slow;
}

static u32 rio_call_time_left(const struct rio_rpc_call *call)
{
	s64 left = call->deadline.expires - get_jiffies_64();

	return clamp_t(u64, jiffies64_to_msecs(max_t(s64, left, 0)), 1, call->timeout_ms);
}

/* Return: false if the call must wait until it can go alone. */
static bool rio_slot_transmit(struct rio_slot_table *table, struct rio_conn *conn,
			      struct rio_rpc_slot *slot)
{
	struct rio_rpc_call *call = slot->call;
	bool suspect = call->strikes >= RIO_STRIKES_SUSPECT;
	int err;

	if (suspect && table->nr_unheard)
		return false;
	list_del_init(&slot->parked);
	if (call->timeout_ms)
		slot->header.timeout_ms = cpu_to_le32(rio_call_time_left(call));
	err = rio_conn_queue(conn, &slot->msg);
	if (err) {
		/* This connection's limits are below those that admitted the call. */
		rio_slot_give_up(table, slot, err);
		return true;
	}
	if (slot->sent_before || call->repeated)
		rio_stat_inc(resends);
	slot->heard = jiffies;
	slot->unheard = true;
	table->nr_unheard++;
	table->solo = suspect;
	return true;
}

/* Queue on @conn the calls that can go. Waiting calls get slots only if @start. */
void rio_slots_send(struct rio_slot_table *table, struct rio_conn *conn, bool start)
{
	struct rio_rpc_slot *slot;

	while (!table->solo) {
		if (list_empty(&table->parked)) {
			struct rio_rpc_call *call = start ? rio_next_call(table, conn) : NULL;

			if (!call)
				break;
			rio_call_start(table, call);
		}
		slot = list_first_entry(&table->parked, struct rio_rpc_slot, parked);
		if (!rio_slot_transmit(table, conn, slot))
			break;
	}
}

/* A call that has been posted acknowledges its slot's last reply. */
static void rio_slot_acknowledged(struct rio_slot_table *table, unsigned int index)
{
	__clear_bit(index, table->cached);
	__clear_bit(index, table->forgets);
	__clear_bit(index, table->forgotten);
}

/* The reply has come, and its results are set. The server keeps a copy if @cached. */
void rio_slot_replied(struct rio_slot_table *table, struct rio_rpc_slot *slot, bool cached)
{
	rio_slot_acknowledged(table, rio_slot_index(slot));
	rio_slot_event(table, slot, RIO_CALL_REPLY);
	if (cached)
		__set_bit(rio_slot_index(slot), table->cached);
}

/*
 * Make a FORGET due for each old cached reply, and for each whose slot's next call has not
 * been posted. That call may be waiting for a region, which calls on the server hold while
 * they wait for the memory of this reply. Return: whether newer ones remain.
 */
bool rio_slots_age(struct rio_slot_table *table)
{
	unsigned int index;

	for_each_set_bit(index, table->cached, table->nr_slots) {
		const struct rio_rpc_slot *slot = &table->slots[index];
		bool busy = slot->state != RIO_CALL_FREE;

		if (busy && rio_slot_was_sent(slot)) {
			rio_slot_acknowledged(table, index);
		} else if (busy || time_after(jiffies, slot->heard + RIO_FORGET_TIME)) {
			__clear_bit(index, table->cached);
			__set_bit(index, table->forgets);
			__set_bit(index, table->forgotten);
		}
	}
	return !bitmap_empty(table->cached, table->nr_slots);
}

/* Take the xids for one message of @type, a CANCEL or a FORGET. Return: how many. */
unsigned int rio_slots_take_due(struct rio_slot_table *table, u8 type, __le64 *xids)
{
	unsigned long *due = type == RIO_RPC_CANCEL ? table->cancels : table->forgets;
	unsigned int index, count = 0;

	for_each_set_bit(index, due, table->nr_slots) {
		const struct rio_rpc_slot *slot = &table->slots[index];
		u64 xid = slot->xid;

		__clear_bit(index, due);
		if (type == RIO_RPC_FORGET && slot->state != RIO_CALL_FREE) {
			if (rio_slot_was_sent(slot))
				continue;
			xid = rio_xid(table->id->index, index, rio_xid_seq(xid) - 1);
		}
		xids[count++] = cpu_to_le64(xid);
		if (count == RIO_RPC_XIDS_MAX)
			break;
	}
	return count;
}
