// SPDX-License-Identifier: GPL-2.0
/*
 * Submitting and cancelling calls. A submitted call is checked, gets bounce
 * buffers if the transport cannot use its pages, and joins the queue of a lane.
 */
#include <linux/completion.h>

#include "rio/bounce.h"
#include "rpc/poll.h"
#include "session.h"

static int rio_call_check(const struct rio_rpc_session *session, const struct rio_rpc_call *call)
{
	if (!call->done || call->flags & ~(RIO_RPC_IDEMPOTENT | RIO_RPC_LONG | RIO_RPC_PATIENT))
		return -EINVAL;
	if (call->args_len > RIO_RPC_ARGS_MAX ||
	    max(call->payload.len, call->reply.len) > rio_rpc_max_payload(session))
		return -EMSGSIZE;
	return 0;
}

static int rio_call_bounce(struct rio_rpc_call *call, unsigned int max_pages, gfp_t gfp)
{
	int err;

	call->payload_bounce = (struct rio_buf) {};
	call->reply_bounce = (struct rio_buf) {};
	if (!rio_buf_mappable(&call->payload, max_pages)) {
		err = rio_bounce_alloc(&call->payload_bounce, call->payload.len, gfp);
		if (err)
			return err;
		rio_bounce_fill(&call->payload_bounce, &call->payload);
	}
	if (!rio_buf_mappable(&call->reply, max_pages))
		return rio_bounce_alloc(&call->reply_bounce, call->reply.len, gfp);
	return 0;
}

static void rio_call_admit(struct rio_rpc_lane *lane, struct rio_rpc_call *call)
{
	call->error = 0;
	call->outcome = RIO_RPC_DID_NOT_RUN;
	call->status = 0;
	call->results_len = 0;
	call->reply_len = 0;
	call->xid = 0;
	call->submitted = jiffies;
	call->callbacks_due = 0;
	call->strikes = 0;
	call->repeated = false;
	WRITE_ONCE(call->lane, lane);
	/* Pairs with rio_rpc_cancel(), which may hold the lock of an earlier lane. */
	smp_store_release(&call->stage, RIO_STAGE_WAITING);
	rio_stat_inc(calls);
	rio_stat_inc(calls_in_flight);

	timerqueue_init(&call->deadline);
	/* One more jiffy, for the part of this one that has passed. */
	if (call->timeout_ms)
		call->deadline.expires = get_jiffies_64() + msecs_to_jiffies(call->timeout_ms) + 1;
	rio_pending_add(&lane->pending, call);
}

/**
 * rio_rpc_submit() - start a call
 * @session: the session
 * @call: filled in up to its callbacks
 * @gfp: for a bounce buffer, the only thing that a call ever allocates
 *
 * The call waits as long as it must for a connection and a slot. Its callbacks
 * may run on another CPU before this returns, but never inside it.
 *
 * Context: process or softirq.
 * Return: 0; or, with no callback to follow, -EINVAL, -EMSGSIZE if a length is
 * over its limit, -ENOMEM, or -ESHUTDOWN if the session has ended.
 */
int rio_rpc_submit(struct rio_rpc_session *session, struct rio_rpc_call *call, gfp_t gfp)
{
	struct rio_rpc_lane *lane = rio_pick_lane(session, max(call->payload.len, call->reply.len));
	int err;

	err = rio_call_check(session, call);
	if (err)
		return err;
	err = rio_call_bounce(call, rio_rpc_max_pages(session), gfp);
	if (err)
		goto free_bounces;

	spin_lock_bh(&lane->lock);
	if (rio_session_has_ended(session)) {
		spin_unlock_bh(&lane->lock);
		err = -ESHUTDOWN;
		goto free_bounces;
	}
	rio_call_admit(lane, call);
	rio_lane_start_calls(lane);
	if (call->stage == RIO_STAGE_WAITING)
		rio_stat_inc(slot_waits);
	spin_unlock_bh(&lane->lock);
	return 0;

free_bounces:
	rio_bounce_free(&call->payload_bounce);
	rio_bounce_free(&call->reply_bounce);
	return err;
}
EXPORT_SYMBOL_RIO(rio_rpc_submit);

/**
 * rio_rpc_cancel() - give up a call
 * @call: has been submitted, and may have completed. Its memory and its session
 *	must still be there.
 *
 * The call completes with -ECANCELED, or with a reply that crossed the cancel.
 * If the server can reach its pages, that takes until the server lets go of
 * them, and at most the cancel grace and a fence.
 *
 * Context: process or softirq. Callbacks may run inside it.
 */
void rio_rpc_cancel(struct rio_rpc_call *call)
{
	struct rio_rpc_lane *lane;
	bool completed, moved;

	do {
		lane = READ_ONCE(call->lane);
		spin_lock_bh(&lane->lock);
		/* Pairs with rio_call_admit(): the call may have been submitted again. */
		completed = smp_load_acquire(&call->stage) == RIO_STAGE_COMPLETED;
		moved = !completed && READ_ONCE(call->lane) != lane;
		if (!completed && !moved)
			rio_lane_give_up(lane, call, -ECANCELED);
		rio_lane_unlock(lane);
	} while (moved);
}
EXPORT_SYMBOL_RIO(rio_rpc_cancel);

static void rio_call_wake(struct rio_rpc_call *call)
{
	complete(call->waiter);
}

/**
 * rio_rpc_call_sync() - make a call and wait for it
 * @session: the session
 * @call: filled in, but for its callbacks
 *
 * A fatal signal cancels the call.
 *
 * Context: may sleep.
 * Return: the call's @error, which is that of rio_rpc_submit() if that fails.
 */
int rio_rpc_call_sync(struct rio_rpc_session *session, struct rio_rpc_call *call)
{
	DECLARE_COMPLETION_ONSTACK(done);
	int err;

	call->done = rio_call_wake;
	call->settled = NULL;
	call->waiter = &done;
	err = rio_rpc_submit(session, call, GFP_KERNEL);
	if (err) {
		call->error = err;
		call->outcome = RIO_RPC_DID_NOT_RUN;
		return err;
	}
	rio_poll_for(completion_done(&done));
	if (wait_for_completion_killable(&done)) {
		rio_rpc_cancel(call);
		wait_for_completion(&done);
	}
	return call->error;
}
EXPORT_SYMBOL_RIO(rio_rpc_call_sync);
