// SPDX-License-Identifier: GPL-2.0
/*
 * Shares of the session's slots, so that calls which hang leave room for others.
 *
 * The rules are those of the module's own calls. One file's reads may have a quarter
 * of the slots, and so may its changes. All reads may have a half, and all changes
 * three eighths. A large call counts twice. Other calls are not held back.
 */
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "abandoned.h"
#include "caller.h"
#include "session.h"
#include "share.h"

#define LARGE	(512 << 10)

/* One call, on its thread's stack. */
struct slot_request {
	TAILQ_ENTRY(slot_request) entry;
	const struct rio_fs_handle *fh;
	unsigned int cost;
	bool granted;
	pthread_cond_t wake;
};

struct share {
	TAILQ_HEAD(, slot_request) granted, waiting;
	unsigned int used, eighths;
};

#define SHARE(name, part) { \
	.granted = TAILQ_HEAD_INITIALIZER((name).granted), \
	.waiting = TAILQ_HEAD_INITIALIZER((name).waiting), \
	.eighths = (part), \
}

/* Guards what follows, and the requests. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct share reads = SHARE(reads, 4), changes = SHARE(changes, 3);
static unsigned int slots;

static struct share *share_of(unsigned int proc)
{
	if (proc == RIO_FS_READ)
		return &reads;
	if (rio_fs_form_of(proc)->effect != RIO_FS_CHANGES_NONE || proc == RIO_FS_COMMIT ||
	    proc == RIO_FS_FSYNCDIR || proc == RIO_FS_SYNC)
		return &changes;
	return NULL;
}

static bool is_below(unsigned int used, unsigned int eighths)
{
	return used < MAX(slots * eighths / 8, 1);
}

static bool same_file(const struct slot_request *a, const struct slot_request *b)
{
	return !memcmp(a->fh, b->fh, sizeof(*a->fh));
}

static bool file_has_room(const struct share *share, const struct slot_request *request)
{
	const struct slot_request *other;
	unsigned int used = 0;

	if (is_below(share->used, 2))
		return true;
	TAILQ_FOREACH(other, &share->granted, entry)
		used += same_file(request, other) ? other->cost : 0;
	return is_below(used, 2);
}

static void grant(struct share *share, struct slot_request *request)
{
	TAILQ_INSERT_TAIL(&share->granted, request, entry);
	share->used += request->cost;
	request->granted = true;
}

static int enter(struct share *share, struct slot_request *request)
{
	struct rio_session_info info;
	int err = 0;

	if (!slots && !rio_session_query(session.rio, session.handle, &info))
		slots = info.slots;
	if (is_below(share->used, share->eighths) && file_has_room(share, request)) {
		grant(share, request);
		return 0;
	}
	TAILQ_INSERT_TAIL(&share->waiting, request, entry);
	while (!request->granted && !err)
		err = caller_wait(&request->wake, &mutex);
	if (request->granted)
		return 0;
	TAILQ_REMOVE(&share->waiting, request, entry);
	return err;
}

static void leave(struct share *share, struct slot_request *request)
{
	struct slot_request *next, *passed = NULL;

	TAILQ_REMOVE(&share->granted, request, entry);
	share->used -= request->cost;

	for (request = TAILQ_FIRST(&share->waiting); request; request = next) {
		next = TAILQ_NEXT(request, entry);
		if (!is_below(share->used, share->eighths))
			break;
		if ((passed && same_file(passed, request)) || !file_has_room(share, request)) {
			passed = request;
			continue;
		}
		TAILQ_REMOVE(&share->waiting, request, entry);
		grant(share, request);
		pthread_cond_signal(&request->wake);
	}
}

int share_call(const struct call *c, struct rio_call *call)
{
	struct share *share = share_of(c->proc);
	struct slot_request request = {
		/* The calls on an open file have their grant at this offset. */
		.fh = &c->args.user.fh,
		.cost = 1 + (MAX(call->payload_len, call->reply_max) > LARGE),
		.wake = PTHREAD_COND_INITIALIZER,
	};
	int err;

	if (!share)
		return abandoned_track_call(c->sequence, call);

	pthread_mutex_lock(&mutex);
	err = enter(share, &request);
	pthread_mutex_unlock(&mutex);
	if (err) {
		call->error = err;
		call->outcome = RIO_DID_NOT_RUN;
		return err;
	}

	err = abandoned_track_call(c->sequence, call);
	pthread_mutex_lock(&mutex);
	leave(share, &request);
	pthread_mutex_unlock(&mutex);
	return err;
}
