// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Calls, events and batches in the structures that can grow. */
#include "private.h"

#define CALL_SIZE_VER0	RIO_SIZE_THROUGH(struct rio_sized_call, call)
#define EVENT_SIZE_VER0	RIO_SIZE_THROUGH(struct rio_sized_event, event)
#define BATCH_SIZE_VER0	RIO_SIZE_THROUGH(struct rio_sized_batch, reserved)

static int check_call(const struct rio_sized_call *call)
{
	struct rio_sized_call known;

	return rio_sized_in(&known, sizeof(known), call, call->size, CALL_SIZE_VER0);
}

int rio_call_sized(struct rio *rio, struct rio_sized_call *call)
{
	return check_call(call) ?: rio_call(rio, &call->call);
}

static int check_batch(const struct rio_sized_batch *batch)
{
	int err = 0;

	if (batch->reserved || batch->nr_calls > RIO_BATCH_MAX)
		return -EINVAL;
	if (batch->max_events &&
	    (batch->event_size < EVENT_SIZE_VER0 || batch->event_size > RIO_SIZED_MAX))
		return -EINVAL;
	for (unsigned int i = 0; !err && i < batch->nr_calls; i++)
		err = check_call(batch->calls[i]);
	return err;
}

static void store_event(const struct rio_sized_batch *batch, unsigned int index,
			const struct rio_event *from)
{
	struct rio_sized_event event = {
		.size = MIN(sizeof(event), batch->event_size),
		.event = *from,
	};

	rio_sized_out((char *)batch->events + index * batch->event_size, batch->event_size, &event,
		      sizeof(event));
}

int rio_enter_sized(struct rio *rio, struct rio_sized_batch *batch)
{
	struct rio_event events[RIO_BATCH_MAX];
	struct rio_call *calls[RIO_BATCH_MAX];
	struct rio_sized_batch known;
	struct rio_batch plain;
	int err;

	err = rio_sized_in(&known, sizeof(known), batch, batch->size, BATCH_SIZE_VER0);
	if (!err)
		err = check_batch(&known);
	if (err)
		return err;

	for (unsigned int i = 0; i < known.nr_calls; i++)
		calls[i] = &known.calls[i]->call;
	plain = (struct rio_batch){
		.calls = calls,
		.nr_calls = known.nr_calls,
		.events = events,
		.max_events = MIN(known.max_events, RIO_BATCH_MAX),
		.min_events = known.min_events,
		.timeout_ms = known.timeout_ms,
	};
	err = rio_enter(rio, &plain);
	for (unsigned int i = 0; i < plain.reaped; i++)
		store_event(&known, i, &events[i]);
	batch->submitted = plain.submitted;
	batch->reaped = plain.reaped;
	batch->refusal = plain.refusal;
	return err;
}
