// SPDX-License-Identifier: GPL-2.0
/*
 * Running the callbacks of finished calls.
 *
 * Calls finish under their lane's lock, and their callbacks run after the event,
 * without it. One context at a time runs a lane's callbacks, in order, so a
 * call's settled follows its done, and a callback that cancels does not recurse.
 */
#include "rio/bounce.h"
#include "delivery.h"

/* The most calls in one run, since other CPUs can add them as fast as one delivers them. */
#define RIO_DELIVERY_BUDGET	256

/* Make @callback of @call due. The call is on no other list. */
void rio_delivery_add(struct rio_delivery *delivery, struct rio_rpc_call *call, u8 callback)
{
	if (!call->callbacks_due)
		list_add_tail(&call->node, &delivery->calls);
	call->callbacks_due |= callback;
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

/*
 * Run the callbacks that are due, unless another context is doing so. This drops
 * @lock around each callback, and leaves bottom halves disabled.
 */
void rio_delivery_run(struct rio_delivery *delivery, spinlock_t *lock)
{
	unsigned int budget;

	if (delivery->running)
		return;
	delivery->running = true;
	for (budget = RIO_DELIVERY_BUDGET; budget && !list_empty(&delivery->calls); budget--) {
		struct rio_rpc_call *call;
		u8 due;

		call = list_first_entry(&delivery->calls, struct rio_rpc_call, node);
		due = call->callbacks_due;
		list_del(&call->node);
		call->callbacks_due = 0;
		spin_unlock(lock);
		rio_call_deliver(call, due);
		spin_lock(lock);
	}
	delivery->running = false;
}
