// SPDX-License-Identifier: GPL-2.0
/*
 * Lock repair: brings the server back in line with one owner's local locks, after a
 * call that had no answer. It runs as a task, so no application has to stay for it.
 *
 * It waits until the owner's abandoned calls have settled and its writes are committed.
 * Then it withdraws the tickets that nobody waits with, and sends every byte of the
 * suspect span again, as locked or as unlocked. Until then the owner makes no other call.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "abandoned.h"
#include "caller.h"
#include "data.h"
#include "lock_repair.h"
#include "lock_store.h"
#include "session.h"

#define RETRY_MS	100

void lock_retry_pause(void)
{
	pthread_mutex_unlock(&locks.lock);
	caller_sleep(RETRY_MS);
	pthread_mutex_lock(&locks.lock);
}

int lock_try_call(struct call *c)
{
	int err = lock_call(c);

	if (c->rio_error == -ETIMEDOUT || c->rio_error == -EKEYREJECTED) {
		locks.failures++;
		pthread_cond_broadcast(&locks.changed);
	}
	return c->rio_error || err == -ERESTART || err == -RIO_FS_EGRACE ? UNANSWERED : err;
}

int lock_send_range(struct lock_owner *lo, uint32_t type, uint64_t start, uint64_t end,
		    uint32_t flags)
{
	struct call c;
	int err;

	lock_prepare(&c, &lo->grants[type], lo->id, lo->key.flock,
		     &(struct range){ .start = start, .end = end, .type = type, .pid = lo->pid });
	c.args.lock.flags |= htole32(flags);
	c.sequence = (uintptr_t)lo;
	err = lock_try_call(&c);
	lo->abandoned |= c.abandoned;
	return err;
}

static int await_calls_and_data(struct lock_owner *lo)
{
	bool abandoned = lo->abandoned, needs_commit = lo->needs_commit;
	struct call probe = { .proc = RIO_FS_GETATTR };
	bool waits;
	int err = 0;

	lo->abandoned = false;
	lo->needs_commit = false;
	pthread_mutex_unlock(&locks.lock);
	while ((waits = abandoned && abandoned_pending((uintptr_t)lo) > 0) && session.connected)
		abandoned_wait((uintptr_t)lo);
	if (waits) {
		/*
		 * The server is away. A call waits for it, or fails when a soft mount's
		 * time is up.
		 */
		call_on(&probe, node_of(FUSE_ROOT_ID));
	} else if (needs_commit) {
		err = data_path->commit_writes(&lo->fh);
	}
	pthread_mutex_lock(&locks.lock);

	locks.failures += probe.rio_error == -ETIMEDOUT || (err && session.soft &&
							    !session.connected);
	if (!waits && !err)
		return 0;
	lo->abandoned |= waits;
	lo->needs_commit |= needs_commit;
	return UNANSWERED;
}

static int withdraw_tickets(struct lock_owner *lo)
{
	struct ticket *ticket;

	while ((ticket = SLIST_FIRST(&lo->tickets))) {
		struct call c = {
			.proc = RIO_FS_LOCK_WITHDRAW,
			.args.withdraw.ticket = htole64(ticket->id),
		};

		SLIST_REMOVE_HEAD(&lo->tickets, entry);
		if (lo->abandoned || (locks.stamp && lock_try_call(&c) == UNANSWERED)) {
			SLIST_INSERT_HEAD(&lo->tickets, ticket, entry);
			return UNANSWERED;
		}
		ticket_free(ticket);
	}
	return 0;
}

/*
 * If the server refuses to unlock a gap, it only holds more than we do. That is tried
 * again for the whole file when the owner has no locks left.
 */
static int unlock_gap(struct lock_owner *lo, uint64_t start, uint64_t end)
{
	int err = lock_send_range(lo, RIO_FS_LOCK_UNLOCK, start, end, 0);

	lo->unlock_refused |= err < 0 && (start || end != RIO_FS_LOCK_EOF);
	return MAX(err, 0);
}

/* Unlocks the gaps, and takes each range again in case its type was changed. */
static int repair_span(struct lock_owner *lo, uint64_t at, uint64_t end)
{
	int err = 0;

	while (!err && at <= end) {
		struct range held = { .start = end + 1 };

		/* A lock was dropped or a call abandoned meanwhile, so start again. */
		if (lo->abandoned || lo->needs_commit)
			return UNANSWERED;
		ranges_first(&lo->ranges, at, end, &held);
		if (held.start > at) {
			err = unlock_gap(lo, at, held.start - 1);
			at = held.start;
		} else {
			err = lock_send_range(lo, held.type, held.start, held.end, 0);
			at = held.end + 1;
		}
	}
	return err;
}

static int repair_once(struct lock_owner *lo)
{
	struct span suspect;
	int err;

	if (await_calls_and_data(lo) || lock_owner_begin_call(lo, true))
		return UNANSWERED;
	suspect = lo->suspect;
	lo->suspect.any = false;
	err = withdraw_tickets(lo);
	if (!err && suspect.any)
		err = repair_span(lo, suspect.start, suspect.end);
	if (err < 0)
		lock_owner_lose(lo, err);
	else if (err && suspect.any)
		span_add(&lo->suspect, suspect.start, suspect.end);
	lock_owner_end_call(lo);
	return err;
}

static void repair(struct task *task)
{
	struct lock_owner *lo = container_of(task, struct lock_owner, repair);

	pthread_mutex_lock(&locks.lock);
	while (!session.ended && (lo->suspect.any || !SLIST_EMPTY(&lo->tickets)))
		if (repair_once(lo) == UNANSWERED)
			lock_retry_pause();
	if (lo->at_risk)
		pthread_cond_broadcast(&locks.changed);
	lo->at_risk = false;
	lo->unconfirmed = false;
	lo->repairing = false;
	lo->inherited = false;
	pthread_cond_broadcast(&lo->idle);
	lock_owner_put(lo);
	pthread_mutex_unlock(&locks.lock);
}

static void start_repair(struct lock_owner *lo)
{
	if (lo->repairing)
		return;
	lo->repairing = true;
	lo->users++;
	task_submit(&lo->repair, repair);
}

void lock_repair_range(struct lock_owner *lo, uint64_t start, uint64_t end)
{
	lock_store_doubt(lo, start, end);
	span_add(&lo->suspect, start, end);
	start_repair(lo);
}

void lock_repair_ticket(struct lock_owner *lo, struct ticket *ticket)
{
	SLIST_INSERT_HEAD(&lo->tickets, ticket, entry);
	start_repair(lo);
}
