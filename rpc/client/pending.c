// SPDX-License-Identifier: GPL-2.0
/*
 * The calls of a lane from their submission to their completion.
 *
 * A call waits here in one of two queues until the slot table takes it, and comes
 * back if it has to start afresh. Its deadline stays here throughout. Completing
 * a call hands it on to delivery.c.
 */
#include "pending.h"

void rio_pending_init(struct rio_pending *pending, const struct rio_lane_id *id,
		      struct timer_list *timer, struct rio_delivery *delivery)
{
	unsigned int i;

	pending->id = id;
	pending->timer = timer;
	pending->delivery = delivery;
	for (i = 0; i < RIO_NR_WAITING; i++)
		INIT_LIST_HEAD(&pending->waiting[i]);
	timerqueue_init_head(&pending->deadlines);
}

static struct list_head *rio_pending_queue(struct rio_pending *pending,
					   const struct rio_rpc_call *call)
{
	bool is_long = call->flags & RIO_RPC_LONG;

	return &pending->waiting[is_long ? RIO_WAITING_LONG : RIO_WAITING_ORDINARY];
}

void rio_pending_add(struct rio_pending *pending, struct rio_rpc_call *call)
{
	list_add_tail(&call->node, rio_pending_queue(pending, call));
	pending->nr_calls++;
	rio_tick_start(pending->timer);
	if (call->timeout_ms && timerqueue_add(&pending->deadlines, &call->deadline))
		timer_reduce(pending->timer, call->deadline.expires);
}

/* Take out a waiting call that is to go to another lane. */
void rio_pending_remove(struct rio_pending *pending, struct rio_rpc_call *call)
{
	list_del(&call->node);
	pending->nr_calls--;
	if (call->timeout_ms)
		timerqueue_del(&pending->deadlines, &call->deadline);
}

/* A waiting call has been given @slot. */
void rio_pending_start(struct rio_pending *pending, struct rio_rpc_call *call,
		       struct rio_rpc_slot *slot)
{
	list_del(&call->node);
	WRITE_ONCE(call->stage, RIO_STAGE_STARTED);
	call->slot = slot;
	trace_rio_call_start(pending->id->session, pending->id->conn, call);
}

/* @call has lost its slot, and goes to the front of its queue. */
void rio_pending_requeue(struct rio_pending *pending, struct rio_rpc_call *call)
{
	WRITE_ONCE(call->stage, RIO_STAGE_WAITING);
	list_add(&call->node, rio_pending_queue(pending, call));
}

/* @call has its result and is on no list, and the server cannot reach its pages. */
void rio_pending_complete(struct rio_pending *pending, struct rio_rpc_call *call)
{
	trace_rio_call_end(pending->id->session, pending->id->conn, call);
	if (timerqueue_node_queued(&call->deadline))
		timerqueue_del(&pending->deadlines, &call->deadline);
	call->epoch = pending->id->epoch;
	WRITE_ONCE(call->stage, RIO_STAGE_COMPLETED);
	pending->nr_calls--;
	rio_stat_dec(calls_in_flight);
	if (call->error)
		rio_stat_inc(failed_calls);
	rio_delivery_add(pending->delivery, call, RIO_DUE_DONE);
}

/* The server can no longer run @call, which has completed. */
void rio_pending_settle(struct rio_pending *pending, struct rio_rpc_call *call)
{
	if (call->settled)
		rio_delivery_add(pending->delivery, call, RIO_DUE_SETTLED);
}

/* Complete a waiting call with @error. */
void rio_pending_fail(struct rio_pending *pending, struct rio_rpc_call *call, int error)
{
	list_del(&call->node);
	call->error = error;
	call->outcome = call->repeated ? RIO_RPC_MAY_HAVE_RUN : RIO_RPC_DID_NOT_RUN;
	rio_pending_complete(pending, call);
	rio_pending_settle(pending, call);
}

void rio_pending_fail_waiting(struct rio_pending *pending, int error)
{
	struct rio_rpc_call *call;
	unsigned int i;

	for (i = 0; i < RIO_NR_WAITING; i++)
		while ((call = rio_pending_first(pending, i)))
			rio_pending_fail(pending, call, error);
}

/*
 * Return: a call whose deadline has passed, and no longer counts. If there is
 * none, return NULL, and have the timer run at the next deadline.
 */
struct rio_rpc_call *rio_pending_overdue(struct rio_pending *pending)
{
	struct timerqueue_node *next = timerqueue_getnext(&pending->deadlines);

	if (!next)
		return NULL;
	if (time_after64((u64)next->expires, get_jiffies_64())) {
		timer_reduce(pending->timer, next->expires);
		return NULL;
	}
	timerqueue_del(&pending->deadlines, next);
	return container_of(next, struct rio_rpc_call, deadline);
}
