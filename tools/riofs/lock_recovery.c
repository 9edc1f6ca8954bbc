// SPDX-License-Identifier: GPL-2.0
/*
 * Lock recovery. When the session has a new epoch, the server has lost our locks. One
 * thread then holds back all lock calls, reclaims every owner's ranges in the grace
 * period, and tells the server that it has finished. An owner whose reclaim is refused
 * loses its locks.
 */
#include "lock_owner.h"
#include "lock_recovery.h"
#include "lock_repair.h"
#include "lock_wait.h"
#include "server_features.h"
#include "session.h"

static int reclaim_range(struct lock_owner *lo, struct range held)
{
	const uint32_t flag = RIO_FS_LOCK_RECLAIM;
	struct span weak = lo->downgraded;
	int err;

	if (held.type == RIO_FS_LOCK_READ || !weak.any || weak.start > held.end ||
	    weak.end < held.start)
		return lock_send_range(lo, held.type, held.start, held.end, flag);

	err = lock_send_range(lo, RIO_FS_LOCK_READ, held.start, held.end, flag);
	if (!err && held.start < weak.start)
		err = lock_send_range(lo, held.type, held.start, weak.start - 1, flag);
	if (!err && held.end > weak.end)
		err = lock_send_range(lo, held.type, weak.end + 1, held.end, flag);
	return err;
}

/*
 * An older server lacks RECOVER, and so does not say whether it kept our locks for us. The
 * best that we can learn is whether it is in a grace period at all.
 */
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

/*
 * An unconfirmed owner gave up or changed locks without the old server confirming that it
 * still had them. Unless the new server has @awaited us, another client may have had them
 * meanwhile, so they count as lost.
 */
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
	struct call c = { .proc = RIO_FS_RECOVER, .args.recover.client = session.client_id };
	uint64_t epoch = locks.epoch;
	bool awaited = false, stamps;

	pthread_mutex_unlock(&locks.lock);
	/* If the server cannot be asked just now, RECOVER fails too, and this starts again. */
	stamps = features_agreed() & RIO_FS_FEATURE_LOCKS ||
		 !feature_is_absent(RIO_FS_FEATURE_LOCKS);
	pthread_mutex_lock(&locks.lock);

	locks.stamp = 0;
	locks.stamp_epoch = epoch;
	if (stamps) {
		if (lock_try_call(&c))
			return UNANSWERED;
		locks.stamp = le32toh(c.res.recover.stamp);
		awaited = le32toh(c.res.recover.flags) & RIO_FS_RECOVER_AWAITED;
		c.args.recover.stamp = c.res.recover.stamp;
	} else {
		c = (struct call){
			.proc = RIO_FS_RECLAIM_DONE,
			.args.reclaim.client = session.client_id,
		};
	}
	if (reclaim_all(awaited) || lock_try_call(&c) == UNANSWERED)
		return UNANSWERED;
	return locks.epoch != epoch;
}

/*
 * Recovery starts only when the calls in progress have recorded their results, and when
 * the main thread has seen the new epoch, since the features are agreed for session.epoch.
 */
void *lock_recovery_run(void *unused)
{
	pthread_mutex_lock(&locks.lock);
	while (!session.ended) {
		uint64_t epoch = locks.epoch;

		if (!locks.recovering || locks.nr_busy || session.epoch != epoch) {
			pthread_cond_wait(&locks.recovery_needed, &locks.lock);
		} else if (!recover()) {
			STORE_SET(store->lock_stamp, locks.stamp);
			STORE_SET(store->lock_epoch, epoch);
			locks.recovering = false;
			pthread_cond_broadcast(&locks.changed);
			waiters_wake_all();
		} else if (locks.epoch == epoch) {
			lock_retry_pause();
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
