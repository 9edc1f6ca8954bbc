// SPDX-License-Identifier: GPL-2.0
/*
 * Every timeout of a lane, on one timer.
 *
 * While the lane has calls, cached replies or a handshake in progress, the timer
 * runs four times a second and checks all of their timeouts, so that a call needs
 * no timer of its own. A timeout that falls before the next tick makes the timer
 * run earlier. When the lane is idle, the timer is not armed again.
 */
#include "session.h"

/* How long a GOODBYE has to reach the server. */
#define RIO_PARTING_TIME	HZ
/* How long calls wait for a server that refuses the session. */
#define RIO_REFUSAL_MS		10000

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
	struct rio_rpc_call *call;

	while ((call = rio_pending_overdue(&lane->pending))) {
		if (!call->error)
			rio_stat_inc(timeouts);
		rio_lane_give_up(lane, call, -ETIMEDOUT);
	}
}

/* Apply the away timeout, which limits how long calls wait for an absent server. */
static void rio_watch_away(struct rio_rpc_lane *lane)
{
	u32 ms = READ_ONCE(lane->session->config.away_timeout_ms);
	unsigned int calls = lane->pending.nr_calls;
	struct rio_rpc_slot *slot, *next;

	if (!ms || !calls)
		return;
	if (rio_lane_is_welcome(lane)) {
		if (rio_conn_silence(lane->conn) >= msecs_to_jiffies(ms))
			rio_conn_fail(lane->conn, -ETIMEDOUT, "no answer to a ping for %u ms", ms);
		return;
	}
	if (!rio_lane_expired(lane, lane->connector.away_since, ms))
		return;
	list_for_each_entry_safe(slot, next, &lane->table.busy, node)
		rio_slot_give_up(&lane->table, slot, -ETIMEDOUT);
	if (!READ_ONCE(lane->session->state.lanes_up))
		rio_pending_fail_waiting(&lane->pending, -ETIMEDOUT);
	rio_stat_add(timeouts, calls - lane->pending.nr_calls);
}

/* Fail the calls of a lane that the server has kept refusing, but for the patient ones. */
static void rio_watch_refusal(struct rio_rpc_lane *lane)
{
	struct rio_rpc_slot *slot, *next;

	if (!lane->connector.refused_since || !lane->pending.nr_calls ||
	    !rio_lane_expired(lane, lane->connector.refused_since, RIO_REFUSAL_MS))
		return;
	list_for_each_entry_safe(slot, next, &lane->table.busy, node)
		if (slot->call && !(slot->call->flags & RIO_RPC_PATIENT))
			rio_slot_give_up(&lane->table, slot, -EKEYREJECTED);
	if (!READ_ONCE(lane->session->state.lanes_up))
		rio_pending_fail_waiting(&lane->pending, -EKEYREJECTED);
}

/*
 * Fail the connection if the server keeps the pages of a cancelled call, or says
 * nothing about a call, for too long. The calls go on over the next connection.
 */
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

/* Return: whether the server holds replies that will need a FORGET. */
static bool rio_watch_slots(struct rio_rpc_lane *lane)
{
	struct rio_rpc_slot *slot;

	list_for_each_entry(slot, &lane->table.busy, node) {
		rio_watch_slot(lane, slot);
		if (!rio_conn_is_open(lane->conn))
			return true;
	}
	return rio_slots_age(&lane->table);
}

/* Return: whether the open connection needs another tick even if there are no calls. */
static bool rio_watch_connection(struct rio_rpc_lane *lane)
{
	u32 dead_ms = RIO_KEEPALIVE_MISSES * lane->session->config.keepalive_ms;

	switch (lane->state) {
	case RIO_LANE_UP:
	case RIO_LANE_DRAINING:
		return rio_watch_slots(lane);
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
		rio_lane_hand_over(lane);
	if (lane->conn && rio_lane_is_left_behind(lane))
		rio_lane_drop(lane, "the session has moved on");
	/*
	 * Deadlines come last. They arm the timer for the earliest one. If that
	 * call then failed, the timer would stay armed for a distant time, and
	 * rio_tick_start() would take it to be ticking.
	 */
	rio_watch_away(lane);
	rio_watch_refusal(lane);
	rio_watch_deadlines(lane);
	if (lane->conn && rio_conn_is_open(lane->conn))
		waits = rio_watch_connection(lane);
	rio_lane_log_stall(lane);
	if (waits || lane->pending.nr_calls || !list_empty(&lane->table.busy))
		rio_tick_next(timer);
	rio_lane_unlock(lane);
}
