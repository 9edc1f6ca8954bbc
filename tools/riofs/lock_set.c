// SPDX-License-Identifier: GPL-2.0
/*
 * Takes, changes or drops one lock. It makes the call, and records each possible outcome:
 * an answer, a restart of the server, or a call that was abandoned and needs a repair.
 */
#include "caller.h"
#include "data.h"
#include "lock_owner.h"
#include "lock_repair.h"
#include "lock_set.h"
#include "lock_store.h"

#define GRACE_RETRY_MS	100

/* One application's request, through however many calls it takes. */
struct request {
	struct lock_owner *owner;
	const struct rio_fs_handle *grant;
	const struct range *range;
	uint64_t ticket;
	bool committed;
	bool downgraded;		/* it counts among the owner's @downgraders */
};

int lock_owner_drop(struct lock_owner *lo, const struct range *range)
{
	if (lock_store_set(lo, range)) {
		lock_repair_range(lo, range->start, range->end);
		return -ENOLCK;
	}
	lo->unconfirmed = true;
	lo->needs_commit = true;
	lock_repair_range(lo, range->start, range->end);
	return 0;
}

/* A flock() that cannot have the other type of lock gives up the one that it had. */
static bool converts_flock(const struct lock_owner *lo, const struct range *range)
{
	struct range held;

	return lo->key.flock && ranges_first(&lo->ranges, 0, 0, &held) && held.type != range->type;
}

static bool lets_others_in(const struct lock_owner *lo, const struct range *range)
{
	struct range held;

	if (range->type == RIO_FS_LOCK_UNLOCK)
		return ranges_first(&lo->ranges, range->start, range->end, &held);
	return lock_owner_downgrades(lo, range) || converts_flock(lo, range);
}

/*
 * Our writes are committed before a lock is given up, so that none can land on the next
 * owner's. That can be slow, so the owner's other calls are not held back for it.
 */
static int commit_and_begin_call(struct request *r)
{
	struct lock_owner *lo = r->owner;
	int err;

	for (;;) {
		if (!r->committed && lets_others_in(lo, r->range)) {
			pthread_mutex_unlock(&locks.lock);
			err = data_path->commit_writes(&lo->fh);
			pthread_mutex_lock(&locks.lock);
			if (err)
				return err;
			r->committed = true;
		}
		err = lock_owner_begin_call(lo, false);
		if (err || r->committed || !lets_others_in(lo, r->range))
			return err;
		lock_owner_end_call(lo);
	}
}

/* An unlock counts as done unless the server has no room to split a range. */
static int record_unlock(struct request *r, const struct call *c, int err)
{
	bool whole = !r->range->start && r->range->end == RIO_FS_LOCK_EOF;

	if (err == -ENOLCK && !c->rio_error && !whole)
		return err;
	if (!err && !lock_store_set(r->owner, r->range))
		return 0;
	return lock_owner_drop(r->owner, r->range);
}

/*
 * The last server may have run this downgrade, and given the bytes to another
 * reader. So they are reclaimed for reading, until the request has its answer.
 */
static void assume_downgraded(struct request *r)
{
	struct lock_owner *lo = r->owner;

	lo->grants[RIO_FS_LOCK_READ] = *r->grant;
	span_add(&lo->downgraded, r->range->start, r->range->end);
	lo->downgraders += !r->downgraded;
	r->downgraded = true;
}

static void end_downgrade(struct lock_owner *lo)
{
	lo->at_risk = true;
	lock_repair_range(lo, lo->downgraded.start, lo->downgraded.end);
	if (!--lo->downgraders)
		lo->downgraded.any = false;
}

static int record_lock(struct request *r, const struct call *c, int err)
{
	const struct range *range = r->range;
	struct lock_owner *lo = r->owner;
	bool downgrades;

	if (!err && !lock_store_set(lo, range)) {
		lo->grants[range->type] = *r->grant;
		lo->pid = range->pid;
		return 0;
	}

	downgrades = lock_owner_downgrades(lo, range);
	if (err == -ERESTART && lo->ranges.count)
		lo->unconfirmed = true;
	if (err == -ERESTART && downgrades)
		assume_downgraded(r);
	if (converts_flock(lo, range) && !downgrades)
		lock_owner_drop(lo, &no_lock);

	/*
	 * Repair if the server may have the lock. One without stamps may have run it after
	 * a restart.
	 */
	if (!err || c->abandoned || (err == -ERESTART && !c->args.lock.stamp && !downgrades)) {
		lo->at_risk |= downgrades;
		lock_repair_range(lo, range->start, range->end);
	}
	return err ?: -ENOLCK;
}

static bool holds_all(const struct lock_owner *lo, const struct range *range)
{
	struct range held;

	for (uint64_t at = range->start; at <= range->end; at = held.end + 1)
		if (!ranges_first(&lo->ranges, at, range->end, &held) || held.start > at)
			return false;
	return true;
}

/* What the owner is left with in @range, even if the call fails; NULL if that cannot be said. */
static const struct range *given_up(const struct lock_owner *lo, const struct range *range)
{
	if (range->type == RIO_FS_LOCK_UNLOCK)
		return range;
	if (lock_owner_downgrades(lo, range))
		return holds_all(lo, range) ? range : NULL;
	return converts_flock(lo, range) ? &no_lock : NULL;
}

static int ask(struct request *r)
{
	bool unlocks = r->range->type == RIO_FS_LOCK_UNLOCK;
	struct lock_owner *lo = r->owner;
	struct call c;
	int err;

	err = commit_and_begin_call(r);
	if (err)
		return unlocks ? lock_owner_drop(lo, r->range) : err;

	lock_prepare(&c, r->grant, lo->id, lo->key.flock, r->range);
	if (r->ticket && locks.stamp && !r->downgraded) {
		c.args.lock.flags |= htole32(RIO_FS_LOCK_QUEUE);
		c.args.lock.file.open_id = htole64(r->ticket);
	}
	c.sequence = (uintptr_t)lo;
	lock_store_doubt(lo, r->range->start, r->range->end);
	lock_store_intend(lo, given_up(lo, r->range));
	err = lock_call(&c);
	lo->abandoned |= c.abandoned;
	err = unlocks ? record_unlock(r, &c, err) : record_lock(r, &c, err);
	lock_store_intend(lo, NULL);
	lock_owner_end_call(lo);
	return err;
}

int lock_owner_set(struct lock_owner *lo, const struct file *file, const struct range *range,
		   bool waits,
		   uint64_t ticket)
{
	struct request r = { lo, &file->remote.grant, range, ticket, false, false };
	int err;

	while ((err = ask(&r)) == -ERESTART || err == -RIO_FS_EGRACE) {
		if (err == -ERESTART)
			continue;
		if (waits && !ticket && !lock_owner_downgrades(lo, range)) {
			err = -EAGAIN;
			break;
		}
		pthread_mutex_unlock(&locks.lock);
		caller_sleep(GRACE_RETRY_MS);
		pthread_mutex_lock(&locks.lock);
	}
	if (r.downgraded)
		end_downgrade(lo);
	return err;
}
