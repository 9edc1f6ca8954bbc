// SPDX-License-Identifier: GPL-2.0
/*
 * A lane's one timer. While the lane has anything to wait for, it ticks a few
 * times a second and looks at all of it, so that a call arms no timer of its
 * own. Only a caller's deadline and the end of a grace bring it forward. It
 * stops on an idle lane.
 */
#include "session.h"

#define RIO_TICK		(HZ / 4UL)
/* How long a GOODBYE has to reach the server. */
#define RIO_PARTING_TIME	HZ
/* A slot that is used again sooner than this needs no FORGET. */
#define RIO_FORGET_TIME		HZ
/* How long calls wait for a server that refuses the session. */
#define RIO_REFUSAL_MS		10000

/* Have the timer tick, if it has stopped. */
void rio_lane_watch(struct rio_rpc_lane *lane)
{
	if (!timer_pending(&lane->timer))
		timer_reduce(&lane->timer, jiffies + min(RIO_TICK, rio_stall_time()));
}

/* Have the timer run soon. Needs no lock. */
void rio_lane_kick(struct rio_rpc_lane *lane)
{
	timer_reduce(&lane->timer, jiffies);
}

/* Return: whether @ms have passed since @start. If not, the timer runs when they have. */
static bool rio_lane_expired(struct rio_rpc_lane *lane, unsigned long start, u32 ms)
{
	unsigned long end = start + msecs_to_jiffies(ms) + 1;

	if (time_after_eq(jiffies, end))
		return true;
	if (time_before(end, jiffies + RIO_TICK))
		timer_reduce(&lane->timer, end);
	return false;
}

static void rio_watch_deadlines(struct rio_rpc_lane *lane)
{
	struct timerqueue_node *next;

	while ((next = timerqueue_getnext(&lane->deadlines))) {
		struct rio_rpc_call *call = container_of(next, struct rio_rpc_call, deadline);

		if (time_after64((u64)next->expires, get_jiffies_64())) {
			timer_reduce(&lane->timer, next->expires);
			return;
		}
		timerqueue_del(&lane->deadlines, next);
		if (!call->error)
			rio_stat_inc(timeouts);
		rio_call_give_up(lane, call, -ETIMEDOUT);
	}
}

static void rio_watch_away(struct rio_rpc_lane *lane)
{
	u32 ms = READ_ONCE(lane->session->config.away_timeout_ms);
	unsigned int calls = lane->nr_calls;
	struct rio_rpc_slot *slot, *next;

	if (!ms || !calls)
		return;
	if (rio_lane_is_welcome(lane)) {
		if (rio_conn_silence(lane->conn) >= msecs_to_jiffies(ms))
			rio_conn_fail(lane->conn, -ETIMEDOUT, "no answer to a ping for %u ms", ms);
		return;
	}
	if (!rio_lane_expired(lane, lane->away_since, ms))
		return;
	list_for_each_entry_safe(slot, next, &lane->busy, node)
		rio_slot_give_up(lane, slot, -ETIMEDOUT);
	if (!READ_ONCE(lane->session->lanes_up))
		rio_calls_fail_waiting(lane, -ETIMEDOUT);
	rio_stat_add(timeouts, calls - lane->nr_calls);
}

/* A call that was sent and has to settle can do so only when the server is back. */
static void rio_watch_refusal(struct rio_rpc_lane *lane)
{
	struct rio_rpc_slot *slot, *next;

	if (!lane->refused_since || !lane->nr_calls ||
	    !rio_lane_expired(lane, lane->refused_since, RIO_REFUSAL_MS))
		return;
	list_for_each_entry_safe(slot, next, &lane->busy, node)
		if (slot->call && !slot->call->settled)
			rio_slot_give_up(lane, slot, -EKEYREJECTED);
	if (!READ_ONCE(lane->session->lanes_up))
		rio_calls_fail_waiting(lane, -EKEYREJECTED);
}

/* Either timeout ends the connection, and the next one carries the calls on. */
static void rio_watch_slot(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot)
{
	const struct rio_rpc_config *config = &lane->session->config;

	if (slot->state == RIO_CALL_LEAVING &&
	    rio_lane_expired(lane, slot->left, config->cancel_grace_ms)) {
		rio_stat_inc(cancel_fences);
		lane->blameless = true;
		rio_conn_fail(lane->conn, -ECONNRESET,
			      "the server holds the pages of xid 0x%llx %u ms after its cancel",
			      slot->xid, config->cancel_grace_ms);
	} else if (slot->msg.state != RIO_MSG_QUEUED && list_empty(&slot->parked) &&
		   rio_lane_expired(lane, slot->heard, config->response_timeout_ms)) {
		rio_stat_inc(timeouts);
		rio_conn_fail(lane->conn, -ETIMEDOUT, "no response to xid 0x%llx for %u ms",
			      slot->xid, config->response_timeout_ms);
	}
}

static void rio_watch_slots(struct rio_rpc_lane *lane)
{
	struct rio_rpc_slot *slot;
	unsigned int index;

	list_for_each_entry(slot, &lane->busy, node) {
		rio_watch_slot(lane, slot);
		if (!rio_conn_is_open(lane->conn))
			return;
	}
	for_each_set_bit(index, lane->cached, lane->nr_slots) {
		if (time_after(jiffies, lane->slots[index].heard + RIO_FORGET_TIME)) {
			__clear_bit(index, lane->cached);
			__set_bit(index, lane->forgets);
			__set_bit(index, lane->forgotten);
		}
	}
}

/* Return: whether the open connection has anything left to wait for, calls apart. */
static bool rio_watch_connection(struct rio_rpc_lane *lane)
{
	u32 dead_ms = RIO_KEEPALIVE_MISSES * lane->session->config.keepalive_ms;

	switch (lane->state) {
	case RIO_LANE_UP:
	case RIO_LANE_DRAINING:
		rio_watch_slots(lane);
		return !bitmap_empty(lane->cached, lane->nr_slots);
	case RIO_LANE_PARTING:
		if (time_after(jiffies, lane->since + RIO_PARTING_TIME))
			rio_lane_drop(lane, "the session has ended");
		return true;
	default:
		if (rio_lane_expired(lane, lane->since, dead_ms))
			rio_conn_fail(lane->conn, -ETIMEDOUT, "no handshake within %u ms", dead_ms);
		return true;
	}
}

void rio_lane_timer(struct timer_list *timer)
{
	struct rio_rpc_lane *lane = container_of(timer, struct rio_rpc_lane, timer);
	bool waits = false;

	spin_lock_bh(&lane->lock);
	if (!lane->ended && rio_session_has_ended(lane->session))
		rio_lane_end(lane);
	if (!rio_lane_is_welcome(lane))
		rio_calls_hand_over(lane);
	/* In this order: a timer left at a failed call's deadline would pass for a tick. */
	rio_watch_away(lane);
	rio_watch_refusal(lane);
	rio_watch_deadlines(lane);
	if (lane->conn && rio_conn_is_open(lane->conn))
		waits = rio_watch_connection(lane);
	rio_lane_log_stall(lane);
	if (waits || lane->nr_calls || !list_empty(&lane->busy))
		timer_reduce(timer, jiffies + min(RIO_TICK, rio_stall_time()));
	rio_lane_unlock(lane);
}
