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
#include "share.h"

#define LARGE	(512 << 10)

/* One call, on its thread's stack. */
struct claim {
	TAILQ_ENTRY(claim) link;
	const struct rio_fs_handle *fh;
	unsigned int cost;
	bool granted;
	pthread_cond_t wake;
};

struct share {
	TAILQ_HEAD(, claim) granted, waiting;
	unsigned int used, eighths;
};

#define SHARE(name, part) { \
	.granted = TAILQ_HEAD_INITIALIZER((name).granted), \
	.waiting = TAILQ_HEAD_INITIALIZER((name).waiting), \
	.eighths = (part), \
}

/* Guards what follows, and the claims. */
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

static bool same_file(const struct claim *a, const struct claim *b)
{
	return !memcmp(a->fh, b->fh, sizeof(*a->fh));
}

static bool file_has_room(const struct share *share, const struct claim *claim)
{
	const struct claim *other;
	unsigned int used = 0;

	if (is_below(share->used, 2))
		return true;
	TAILQ_FOREACH(other, &share->granted, link)
		used += same_file(claim, other) ? other->cost : 0;
	return is_below(used, 2);
}

static void grant(struct share *share, struct claim *claim)
{
	TAILQ_INSERT_TAIL(&share->granted, claim, link);
	share->used += claim->cost;
	claim->granted = true;
}

static int enter(struct share *share, struct claim *claim)
{
	struct rio_session_info info;
	int err = 0;

	if (!slots && !rio_session_query(mnt.rio, mnt.session, &info))
		slots = info.slots;
	if (is_below(share->used, share->eighths) && file_has_room(share, claim)) {
		grant(share, claim);
		return 0;
	}
	TAILQ_INSERT_TAIL(&share->waiting, claim, link);
	while (!claim->granted && !err)
		err = caller_wait(&claim->wake, &mutex);
	if (claim->granted)
		return 0;
	TAILQ_REMOVE(&share->waiting, claim, link);
	return err;
}

static void leave(struct share *share, struct claim *claim)
{
	struct claim *next, *passed = NULL;

	TAILQ_REMOVE(&share->granted, claim, link);
	share->used -= claim->cost;

	for (claim = TAILQ_FIRST(&share->waiting); claim; claim = next) {
		next = TAILQ_NEXT(claim, link);
		if (!is_below(share->used, share->eighths))
			break;
		if ((passed && same_file(passed, claim)) || !file_has_room(share, claim)) {
			passed = claim;
			continue;
		}
		TAILQ_REMOVE(&share->waiting, claim, link);
		grant(share, claim);
		pthread_cond_signal(&claim->wake);
	}
}

int share_call(const struct call *c, struct rio_call *call)
{
	struct share *share = share_of(c->proc);
	struct claim claim = {
		/* A grant is in the same place. */
		.fh = &c->args.user.fh,
		.cost = 1 + (MAX(call->payload_len, call->reply_max) > LARGE),
		.wake = PTHREAD_COND_INITIALIZER,
	};
	int err;

	if (!share)
		return abandoned_track_call(c->sequence, call);

	pthread_mutex_lock(&mutex);
	err = enter(share, &claim);
	pthread_mutex_unlock(&mutex);
	if (err) {
		call->error = err;
		call->outcome = RIO_DID_NOT_RUN;
		return err;
	}

	err = abandoned_track_call(c->sequence, call);
	pthread_mutex_lock(&mutex);
	leave(share, &claim);
	pthread_mutex_unlock(&mutex);
	return err;
}
