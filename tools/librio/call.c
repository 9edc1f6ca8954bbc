// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Calls. The kernel knows each by a cookie, which is the address of its rio_call. */
#include <string.h>
#include <sys/param.h>

#include "private.h"

/* A length that is too large for its field stays too large for the kernel. */
static void to_request(const struct rio_call *call, struct rio_dev_request *request)
{
	*request = (struct rio_dev_request){
		.cookie = (uintptr_t)call,
		.session = call->session,
		.flags = call->flags & ~RIO_CALL_NO_INTERRUPT,
		.service = call->service,
		.version = call->version,
		.procedure = call->procedure,
		.timeout_ms = call->timeout_ms,
		.args_len = MIN(call->args_len, UINT16_MAX),
		.results_max = MIN(call->results_max, RIO_RPC_ARGS_MAX),
		.args = (uintptr_t)call->args,
		.results = (uintptr_t)call->results,
		.payload.addr = (uintptr_t)call->payload,
		.payload.len = MIN(call->payload_len, UINT32_MAX),
		.payload.buffer = call->payload_buffer,
		.reply.addr = (uintptr_t)call->reply,
		.reply.len = MIN(call->reply_max, UINT32_MAX),
		.reply.buffer = call->reply_buffer,
	};
}

static void finish(struct rio_call *call, const struct rio_dev_event *event)
{
	call->error = event->error;
	call->outcome = event->state;
	call->status = event->status;
	call->results_len = event->results_len;
	call->reply_len = event->reply_len;
	call->xid = event->xid;
	call->epoch = event->epoch;
}

int rio_call(struct rio *rio, struct rio_call *call)
{
	struct rio_dev_call arg = { .size = sizeof(arg) };
	int err;

	to_request(call, &arg.request);
	for (;;) {
		err = rio_ioctl(rio, RIO_DEV_CALL, &arg);
		if (err != -EINTR || !(arg.flags & RIO_DEV_CALL_RESUME))
			break;
		if (!(call->flags & RIO_CALL_NO_INTERRUPT))
			arg.flags |= RIO_DEV_CALL_CANCEL;
	}

	if (err) {
		arg.event.error = err;
		arg.event.state = arg.flags ? RIO_MAY_HAVE_RUN : RIO_DID_NOT_RUN;
	} else if (arg.event.error == -ECANCELED && (arg.flags & RIO_DEV_CALL_CANCEL)) {
		arg.event.error = -EINTR;
	}
	finish(call, &arg.event);
	return call->error;
}

static void to_event(const struct rio_dev_event *from, struct rio_event *event)
{
	*event = (struct rio_event){
		.type = from->type,
		.session = (int)from->session,
		.error = from->error,
		.epoch = from->epoch,
	};
	if (from->type == RIO_EVENT_SESSION)
		event->state = from->state;
	else
		event->call = (struct rio_call *)(uintptr_t)from->cookie;
	if (from->type == RIO_EVENT_CALL)
		finish(event->call, from);
}

int rio_enter(struct rio *rio, struct rio_batch *batch)
{
	struct rio_dev_request requests[RIO_BATCH_MAX];
	struct rio_dev_event events[RIO_BATCH_MAX];
	struct rio_dev_enter enter = {
		.size = sizeof(enter),
		.requests = (uintptr_t)requests,
		.events = (uintptr_t)events,
		.request_size = sizeof(*requests),
		.event_size = sizeof(*events),
		.nr_requests = batch->nr_calls,
		.max_events = MIN(batch->max_events, RIO_BATCH_MAX),
		.min_events = batch->min_events,
		.timeout_ms = batch->timeout_ms,
	};
	int err = -EINVAL;

	if (batch->nr_calls <= RIO_BATCH_MAX) {
		for (unsigned int i = 0; i < batch->nr_calls; i++)
			to_request(batch->calls[i], &requests[i]);
		err = rio_ioctl(rio, RIO_DEV_ENTER, &enter);
	}
	for (unsigned int i = 0; i < enter.reaped; i++)
		to_event(&events[i], &batch->events[i]);
	batch->submitted = enter.submitted;
	batch->reaped = enter.reaped;
	batch->refusal = enter.refusal;
	return err;
}

int rio_submit(struct rio *rio, struct rio_call *const *calls, unsigned int count)
{
	unsigned int taken = 0;

	while (taken < count) {
		struct rio_batch batch = {
			.calls = calls + taken,
			.nr_calls = MIN(count - taken, RIO_BATCH_MAX),
		};
		int err = rio_enter(rio, &batch);

		if (err && !taken)
			return err;
		taken += batch.submitted;
		if (err || batch.refusal)
			break;
	}
	return (int)taken;
}

int rio_reap(struct rio *rio, struct rio_event *events, unsigned int max, int timeout_ms)
{
	struct rio_batch batch = {
		.events = events,
		.max_events = max,
		.min_events = 1,
		.timeout_ms = timeout_ms,
	};
	int err = rio_enter(rio, &batch);

	return err ? err : (int)batch.reaped;
}

int rio_cancel(struct rio *rio, struct rio_call *call)
{
	return rio_ioctl_on(rio, RIO_DEV_CANCEL, (uintptr_t)call);
}

const char *rio_strerror(int error)
{
	static const char *const texts[] = {
		[ETIMEDOUT] = "no answer in time",
		[ECANCELED] = "cancelled",
		[ECONNRESET] = "the server restarted or lost the session",
		[ESHUTDOWN] = "the session has ended",
		[ECONNABORTED] = "the call kept breaking connections",
		[EMSGSIZE] = "the call is over the size limit, or its reply does not fit",
		[EPFNOSUPPORT] = "the server has no such service",
		[EPROTONOSUPPORT] = "the server has no such version of the service",
		[EOPNOTSUPP] = "the service has no such procedure",
		[ENOBUFS] = "the server is past one of its limits",
		[EOVERFLOW] = "the service's results are longer than the 384 bytes that a reply can carry",
		[EBADMSG] = "the service cannot parse the call",
		[EACCES] = "the key does not allow the call",
		[EKEYREJECTED] = "the server refuses the session's key",
		[EREMOTEIO] = "the server could not take the call",
		[EBADF] = "no such session or registered buffer",
		[ENOMEM] = "out of memory, or over the locked-memory limit (ulimit -l)",
	};

	if (error < 0 && error > -(int)(sizeof(texts) / sizeof(*texts)) && texts[-error])
		return texts[-error];
	return strerror(-error);
}

/* The module checks a call's flags before its session, and no session has the handle 0. */
bool rio_reports_settled(struct rio *rio)
{
	struct rio_call probe = { .flags = RIO_CALL_REPORT_SETTLED };

	return rio_call(rio, &probe) == -EBADF;
}
