// SPDX-License-Identifier: GPL-2.0
/* Brings the server's locks in line with the record. lock_owner.h says when. */
#include <stdlib.h>
#include <sys/param.h>

#include "abandoned.h"
#include "caller.h"
#include "data.h"
#include "lock_owner.h"
#include "lock_wait.h"
#include "server_features.h"

#define RETRY_MS	100

/* The work is still to do. */
#define UNANSWERED	1

static void pause_for(unsigned int ms)
{
	pthread_mutex_unlock(&locks.lock);
	caller_sleep(ms);
	pthread_mutex_lock(&locks.lock);
}

static int call(struct call *c)
{
	int err = lock_call(c);

	if (c->rio_error == -ETIMEDOUT || c->rio_error == -EKEYREJECTED) {
		locks.failures++;
		pthread_cond_broadcast(&locks.changed);
	}
	return c->rio_error || err == -ERESTART || err == -RIO_FS_EGRACE ? UNANSWERED : err;
}

static int send_range(struct lock_owner *lo, uint32_t type, uint64_t start, uint64_t end,
		      uint32_t flags)
{
	struct call c;
	int err;

	lock_prepare(&c, &lo->grants[type], lo->id, lo->key.flock,
		     &(struct range){ .start = start, .end = end, .type = type, .pid = lo->pid });
	c.args.lock.flags |= htole32(flags);
	c.sequence = lo;
	err = call(&c);
	lo->abandoned |= c.abandoned;
	return err;
}

/* Repair */

static int await_calls_and_data(struct lock_owner *lo)
{
	bool abandoned = lo->abandoned, needs_commit = lo->needs_commit;
	struct call probe = { .proc = RIO_FS_GETATTR };
	bool waits;
	int err = 0;

	lo->abandoned = false;
	lo->needs_commit = false;
	pthread_mutex_unlock(&locks.lock);
	while ((waits = abandoned && abandoned_pending(lo) > 0) && mnt.connected)
		abandoned_wait(lo);
	if (waits) {
		/* This waits for the server, and shows when a soft mount's time is up. */
		call_on(&probe, node_of(FUSE_ROOT_ID));
	} else if (needs_commit) {
		err = mnt.data->commit_writes(&lo->fh);
	}
	pthread_mutex_lock(&locks.lock);

	locks.failures += probe.rio_error == -ETIMEDOUT || (err && mnt.soft && !mnt.connected);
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
		if (lo->abandoned || (locks.stamp && call(&c) == UNANSWERED)) {
			SLIST_INSERT_HEAD(&lo->tickets, ticket, entry);
			return UNANSWERED;
		}
		free(ticket);
	}
	return 0;
}

/* What the server keeps too much of harms no holder, and goes with the holder's last lock. */
static int unlock_gap(struct lock_owner *lo, uint64_t start, uint64_t end)
{
	int err = send_range(lo, RIO_FS_LOCK_UNLOCK, start, end, 0);

	lo->unlock_refused |= err < 0 && (start || end != RIO_FS_LOCK_EOF);
	return MAX(err, 0);
}

/* Unlocks the gaps, and takes each range again in case its type was changed. */
static int repair_span(struct lock_owner *lo, uint64_t at, uint64_t end)
{
	int err = 0;

	while (!err && at <= end) {
		struct range held = { .start = end + 1 };

		/* The record has changed meanwhile. */
		if (lo->abandoned || lo->needs_commit)
			return UNANSWERED;
		ranges_first(&lo->ranges, at, end, &held);
		if (held.start > at) {
			err = unlock_gap(lo, at, held.start - 1);
			at = held.start;
		} else {
			err = send_range(lo, held.type, held.start, held.end, 0);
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
	while (!mnt.ended && (lo->suspect.any || !SLIST_EMPTY(&lo->tickets)))
		if (repair_once(lo) == UNANSWERED)
			pause_for(RETRY_MS);
	if (lo->at_risk)
		pthread_cond_broadcast(&locks.changed);
	lo->at_risk = false;
	lo->unconfirmed = false;
	lo->repairing = false;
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
	span_add(&lo->suspect, start, end);
	start_repair(lo);
}

void lock_repair_ticket(struct lock_owner *lo, struct ticket *ticket)
{
	SLIST_INSERT_HEAD(&lo->tickets, ticket, entry);
	start_repair(lo);
}

/* Recovery */

static int reclaim_range(struct lock_owner *lo, struct range held)
{
	const uint32_t flag = RIO_FS_LOCK_RECLAIM;
	struct span weak = lo->downgraded;
	int err;

	if (held.type == RIO_FS_LOCK_READ || !weak.any || weak.start > held.end ||
	    weak.end < held.start)
		return send_range(lo, held.type, held.start, held.end, flag);

	err = send_range(lo, RIO_FS_LOCK_READ, held.start, held.end, flag);
	if (!err && held.start < weak.start)
		err = send_range(lo, held.type, held.start, weak.start - 1, flag);
	if (!err && held.end > weak.end)
		err = send_range(lo, held.type, weak.end + 1, held.end, flag);
	return err;
}

/* A server without RECOVER does not say whom it awaits, but shows whether it awaits anyone. */
static int check_grace_period(const struct lock_owner *lo)
{
	struct call c;
	int err;

	lock_prepare(&c, &lo->grants[RIO_FS_LOCK_UNLOCK], lo->id, false, &(struct range){});
	c.proc = RIO_FS_GETLK;
	err = lock_call(&c);
	if (c.rio_error || err == -ERESTART)
		return UNANSWERED;
	return err == -RIO_FS_EGRACE ? 0 : -ENOLCK;
}

/* Unless the server @awaited us, others may have had our locks before we gave them up. */
static int reclaim(struct lock_owner *lo, bool awaited)
{
	struct range held;
	int err = 0;

	if (lo->unconfirmed && !awaited)
		err = locks.stamp ? -ENOLCK : check_grace_period(lo);
	for (uint64_t at = 0; !err && ranges_first(&lo->ranges, at, RIO_FS_LOCK_EOF, &held);
	     at = held.end + 1)
		err = reclaim_range(lo, held);
	if (err == UNANSWERED)
		return err;
	if (err)
		lock_owner_lose(lo, err);
	lo->unconfirmed = false;
	return 0;
}

static int reclaim_all(bool awaited)
{
	struct lock_owner *lo = TAILQ_FIRST(&locks.all), *next;
	int err = 0;

	for (; lo && !err; lo = next) {
		lo->users++;
		err = reclaim(lo, awaited);
		next = TAILQ_NEXT(lo, entry);
		lock_owner_put(lo);
	}
	return err;
}

static int recover(void)
{
	struct call c = { .proc = RIO_FS_RECOVER, .args.recover.client = mnt.client_id };
	uint64_t epoch = locks.epoch;
	bool awaited = false, stamps;

	pthread_mutex_unlock(&locks.lock);
	/* If the server cannot be asked just now, RECOVER fails too, and this starts again. */
	stamps = features_agreed() & RIO_FS_FEATURE_LOCKS || !feature_is_absent(RIO_FS_FEATURE_LOCKS);
	pthread_mutex_lock(&locks.lock);

	locks.stamp = 0;
	locks.stamp_epoch = epoch;
	if (stamps) {
		if (call(&c))
			return UNANSWERED;
		locks.stamp = le32toh(c.res.recover.stamp);
		awaited = le32toh(c.res.recover.flags) & RIO_FS_RECOVER_AWAITED;
		c.args.recover.stamp = c.res.recover.stamp;
	} else {
		c = (struct call){ .proc = RIO_FS_RECLAIM_DONE, .args.reclaim.client = mnt.client_id };
	}
	if (reclaim_all(awaited) || call(&c) == UNANSWERED)
		return UNANSWERED;
	return locks.epoch != epoch;
}

void locks_check_epoch(void)
{
	struct rio_session_info info;

	if (rio_session_query(mnt.rio, mnt.session, &info) || info.epoch == locks.epoch)
		return;
	locks.epoch = info.epoch;
	locks.recovering = true;
	pthread_cond_signal(&locks.recovery_needed);
}

/* The calls that are under way go into the record first. The features belong to mnt.epoch. */
void *lock_recovery_run(void *unused)
{
	pthread_mutex_lock(&locks.lock);
	while (!mnt.ended) {
		uint64_t epoch = locks.epoch;

		if (!locks.recovering || locks.nr_busy || mnt.epoch != epoch) {
			pthread_cond_wait(&locks.recovery_needed, &locks.lock);
		} else if (!recover()) {
			locks.recovering = false;
			pthread_cond_broadcast(&locks.changed);
			waiters_wake_all();
		} else if (locks.epoch == epoch) {
			pause_for(RETRY_MS);
		}
	}
	pthread_mutex_unlock(&locks.lock);
	return unused;
}

void lock_recovery_start(void)
{
	pthread_mutex_lock(&locks.lock);
	if (locks.epoch)
		locks_check_epoch();
	pthread_cond_signal(&locks.recovery_needed);
	pthread_mutex_unlock(&locks.lock);
}
