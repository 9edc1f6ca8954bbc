/* SPDX-License-Identifier: GPL-2.0 */
/* Which call a trace event belongs to. */
#ifndef RIOCTL_TRACKER_H
#define RIOCTL_TRACKER_H

#include <sys/queue.h>

#include "events.h"
#include "rioctl.h"

#define TRACKER_BUCKETS 4096

/**
 * struct traced_call - a call whose start was seen
 * @bucket: its entry in the hash table, by xid
 * @age: its entry in the list of all calls, oldest first
 * @session: its session's id
 * @xid: its id within the session
 * @conn: the connection that it was last seen on
 * @moving: that connection has broken, so it may turn up on another
 * @start_ns: when it got its slot
 * @procedure: its procedure's name
 * @txs: for trace.c: how many txs it holds
 * @ended: for trace.c: it has completed
 * @text: for trace.c: the timeline so far, freed with the call
 */
struct traced_call {
	LIST_ENTRY(traced_call) bucket;
	TAILQ_ENTRY(traced_call) age;
	uint64_t session;
	uint64_t xid;
	uint32_t conn;
	bool moving;
	uint64_t start_ns;
	char procedure[PROCEDURE_NAME_MAX];
	int txs;
	bool ended;
	char *text;
};

struct tracker {
	LIST_HEAD(, traced_call) buckets[TRACKER_BUCKETS];
	TAILQ_HEAD(, traced_call) calls;
};

void tracker_init(struct tracker *tracker);
/* Returns the event's call, which a start creates, or NULL. Give it every event. */
struct traced_call *tracker_follow(struct tracker *tracker, const struct trace_event *event);
void tracker_forget(struct tracker *tracker, struct traced_call *call);

#endif /* RIOCTL_TRACKER_H */
