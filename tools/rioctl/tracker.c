// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the call that an event belongs to.
 *
 * An xid is unique only within a session, and the transport's events name a connection but no
 * session. Those events are matched by xid and connection. When a connection breaks, its calls
 * are marked as moving, and each is matched by the next unknown use of its xid on another one.
 */
#include <string.h>

#include "tracker.h"

void tracker_init(struct tracker *tracker)
{
	memset(tracker, 0, sizeof(*tracker));
	TAILQ_INIT(&tracker->calls);
}

static unsigned int bucket_of(uint64_t xid)
{
	return xid % TRACKER_BUCKETS;
}

static struct traced_call *start(struct tracker *tracker, const struct trace_event *event)
{
	struct traced_call *call = resize(NULL, 1, sizeof(*call));

	*call = (struct traced_call){
		.session = trace_field(event, "session"),
		.xid = trace_field(event, "xid"),
		.conn = trace_field(event, "conn"),
		.start_ns = event->ns,
	};
	procedure_name(call->procedure, trace_field(event, "service"),
		       trace_field(event, "procedure"));
	LIST_INSERT_HEAD(&tracker->buckets[bucket_of(call->xid)], call, bucket);
	TAILQ_INSERT_TAIL(&tracker->calls, call, age);
	return call;
}

struct traced_call *tracker_follow(struct tracker *tracker, const struct trace_event *event)
{
	uint64_t xid = trace_field(event, "xid"), conn = trace_field(event, "conn");
	uint64_t session = trace_field(event, "session");
	struct traced_call *call, *moving = NULL;

	if (trace_event_is(event, "conn_state") && trace_field_is(event, "state", "FENCING"))
		TAILQ_FOREACH(call, &tracker->calls, age)
			call->moving |= call->conn == conn;
	if (!xid || !conn)
		return NULL;
	if (trace_event_is(event, "call_start"))
		return start(tracker, event);

	LIST_FOREACH(call, &tracker->buckets[bucket_of(xid)], bucket) {
		if (call->xid == xid && (session ? call->session == session : call->conn == conn))
			return call;
		if (call->xid == xid && call->moving && !session)
			moving = call;
	}
	if (moving) {
		moving->conn = conn;
		moving->moving = trace_event_is(event, "call_step");
	}
	return moving;
}

void tracker_forget(struct tracker *tracker, struct traced_call *call)
{
	LIST_REMOVE(call, bucket);
	TAILQ_REMOVE(&tracker->calls, call, age);
	free(call->text);
	free(call);
}
