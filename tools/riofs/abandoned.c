// SPDX-License-Identifier: GPL-2.0
/*
 * The list of abandoned calls that have not settled.
 *
 * A tracked call is made from a copy on the heap, whose address names it in its
 * settled event. The main thread may reap that event before the calling thread has
 * put the call on the list, so the later of the two frees it.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "abandoned.h"
#include "caller.h"
#include "common/container.h"
#include "session.h"

#define POLL_MS	50

struct tracked_call {
	struct rio_call call;
	uint64_t sequence;
	LIST_ENTRY(tracked_call) entry;
	bool listed;
	bool settled;
};

static bool has_events;

/* Guards the list, and @listed and @settled of every call. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_settled = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, tracked_call) unsettled;

static void forget(struct tracked_call *t)
{
	LIST_REMOVE(t, entry);
	free(t);
	pthread_cond_broadcast(&one_settled);
}

void abandoned_start(void)
{
	has_events = rio_reports_settled(session.rio);
}

/* The module of release 0.1.0 has no settled events, but lists a call until it has settled. */
static int poll_old_module(void)
{
	struct rio_call_info *calls = NULL;
	int count = rio_admin_calls(session.rio, session.id, &calls);
	struct tracked_call *t, *next;

	if (count < 0)
		return -EIO;
	for (t = LIST_FIRST(&unsettled); t; t = next) {
		bool found = false;

		next = LIST_NEXT(t, entry);
		for (int i = 0; i < count; i++)
			found |= calls[i].flags & RIO_CALL_INFO_ABANDONED &&
				 calls[i].xid == t->call.xid;
		if (!found)
			forget(t);
	}
	free(calls);
	return 0;
}

int abandoned_track_call(uint64_t sequence, struct rio_call *call)
{
	struct tracked_call *t;

	if (!sequence)
		return rio_call(session.rio, call);
	t = malloc(sizeof(*t));
	if (!t) {
		call->error = -ENOMEM;
		call->outcome = RIO_DID_NOT_RUN;
		return call->error;
	}
	*t = (struct tracked_call){ .call = *call, .sequence = sequence };
	if (has_events)
		t->call.flags |= RIO_CALL_REPORT_SETTLED;
	rio_call(session.rio, &t->call);
	*call = t->call;
	/* A call that the server has lost is settled, and nobody would poll for it. */
	if (call->outcome != RIO_MAY_HAVE_RUN || (!has_events && call->error == -ECONNRESET)) {
		free(t);
		return call->error;
	}

	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&unsettled, t, entry);
	t->listed = true;
	if (t->settled)
		forget(t);
	pthread_mutex_unlock(&lock);
	return call->error;
}

void abandoned_settled(struct rio_call *call)
{
	struct tracked_call *t = container_of(call, struct tracked_call, call);

	pthread_mutex_lock(&lock);
	t->settled = true;
	if (t->listed)
		forget(t);
	pthread_mutex_unlock(&lock);
}

static bool is_pending(uint64_t sequence)
{
	const struct tracked_call *t;

	LIST_FOREACH(t, &unsettled, entry)
		if (t->sequence == sequence)
			return true;
	return false;
}

int abandoned_pending(uint64_t sequence)
{
	int ret;

	pthread_mutex_lock(&lock);
	ret = is_pending(sequence);
	if (ret && !has_events)
		ret = poll_old_module() ?: is_pending(sequence);
	pthread_mutex_unlock(&lock);
	return ret;
}

int abandoned_wait(uint64_t sequence)
{
	int err;

	if (!has_events)
		return caller_sleep(POLL_MS);
	pthread_mutex_lock(&lock);
	err = is_pending(sequence) ? caller_wait(&one_settled, &lock) : 0;
	pthread_mutex_unlock(&lock);
	return err;
}
