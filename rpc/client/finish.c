// SPDX-License-Identifier: GPL-2.0
/*
 * Running the callbacks of finished calls.
 *
 * Calls finish under their lane's lock, and their callbacks run after the event,
 * without it. One context at a time runs a lane's callbacks, in order, so a
 * call's settled follows its done, and a callback that cancels does not recurse.
 */
#include "session.h"

#define RIO_DUE_DONE		BIT(0)
#define RIO_DUE_SETTLED		BIT(1)

/* Other CPUs can add calls as fast as one delivers them. */
#define RIO_DELIVERY_BUDGET	256

static void rio_call_due(struct rio_rpc_lane *lane, struct rio_rpc_call *call, u8 callback)
{
	if (!call->callbacks_due)
		list_add_tail(&call->node, &lane->finished);
	call->callbacks_due |= callback;
}

/* @call has its result and is on no list, and the server cannot reach its pages. */
void rio_call_complete(struct rio_rpc_lane *lane, struct rio_rpc_call *call)
{
	lockdep_assert_held(&lane->lock);
	trace_rio_call_end(lane->session->info.id, lane->conn_id, call);
	if (timerqueue_node_queued(&call->deadline))
		timerqueue_del(&lane->deadlines, &call->deadline);
	call->epoch = lane->epoch;
	WRITE_ONCE(call->stage, RIO_STAGE_COMPLETED);
	lane->nr_calls--;
	rio_stat_dec(calls_in_flight);
	if (call->error)
		rio_stat_inc(failed_calls);
	rio_call_due(lane, call, RIO_DUE_DONE);
}

void rio_call_settle(struct rio_rpc_lane *lane, struct rio_rpc_call *call)
{
	if (call->settled)
		rio_call_due(lane, call, RIO_DUE_SETTLED);
}

static void rio_call_deliver(struct rio_rpc_call *call, u8 due)
{
	if (due & RIO_DUE_DONE) {
		if (call->reply_bounce.len && !call->error)
			rio_bounce_drain(&call->reply_bounce, &call->reply, call->reply_len);
		rio_bounce_free(&call->reply_bounce);
		rio_bounce_free(&call->payload_bounce);
		call->done(call);
	}
	if (due & RIO_DUE_SETTLED)
		call->settled(call);
}

/* Drops the lane's lock around each callback, and leaves bottom halves disabled. */
void rio_calls_deliver(void *owner)
{
	struct rio_rpc_lane *lane = owner;
	unsigned int budget;

	if (lane->delivering)
		return;
	lane->delivering = true;
	for (budget = RIO_DELIVERY_BUDGET; budget && !list_empty(&lane->finished); budget--) {
		struct rio_rpc_call *call = list_first_entry(&lane->finished, typeof(*call), node);
		u8 due = call->callbacks_due;

		list_del(&call->node);
		call->callbacks_due = 0;
		spin_unlock(&lane->lock);
		rio_call_deliver(call, due);
		spin_lock(&lane->lock);
	}
	lane->delivering = false;

	if (!list_empty(&lane->finished))
		rio_lane_kick(lane);
	else if (lane->ended)
		wake_up_all(&lane->session->wait);
}
