// SPDX-License-Identifier: GPL-2.0
/*
 * LOCK and GETLK. The table is the server's own, not the kernel's, so a lock
 * costs no descriptor and a wait costs no thread.
 */
#include "grace.h"
#include "op.h"
#include "ranges.h"

#define DEADLOCK_DEPTH	16

TAILQ_HEAD(answers, waiter);

/* Guards every lock and waiter. It comes before node_lock and the one in grace.c. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, waiter) all_waiters;
static bool draining;

static struct op *op_of(struct waiter *waiter)
{
	return container_of(waiter, struct op, waiter);
}

static bool has_flag(const struct op *op, uint32_t flag)
{
	return le32toh(op->req.args.lock.flags) & flag;
}

static struct lock wanted(const struct op *op)
{
	const struct rio_fs_lock_args *args = &op->req.args.lock;
	bool flock = has_flag(op, RIO_FS_LOCK_FLOCK);

	return (struct lock){
		.node = op->node,
		.client = op->client,
		.owner = le64toh(args->owner),
		.start = flock ? 0 : le64toh(args->lock.start),
		.end = flock ? RIO_FS_LOCK_EOF : le64toh(args->lock.end),
		.type = le32toh(args->lock.type),
		.pid = le32toh(args->lock.pid),
		.flock = flock,
	};
}

static void end_wait(struct waiter *waiter, int result, struct answers *answers)
{
	TAILQ_REMOVE(&op_of(waiter)->node->waiters, waiter, node_link);
	LIST_REMOVE(waiter, all_link);
	waiter->queued = false;
	waiter->result = result;
	TAILQ_INSERT_TAIL(answers, waiter, node_link);
}

static void unlock_and_answer(struct answers *answers)
{
	struct waiter *waiter, *next;

	pthread_mutex_unlock(&mutex);
	for (waiter = TAILQ_FIRST(answers); waiter; waiter = next) {
		next = TAILQ_NEXT(waiter, node_link);
		op_finish(op_of(waiter), waiter->result);
	}
}

/* The lock that @holder's owner is itself waiting for, if any. */
static const struct lock *blocker_of(const struct lock *holder)
{
	struct waiter *waiter;

	LIST_FOREACH(waiter, &all_waiters, all_link) {
		struct lock want = wanted(op_of(waiter));

		if (lock_same_owner(&want, holder))
			return lock_conflict(&want);
	}
	return NULL;
}

static bool would_deadlock(const struct lock *want)
{
	const struct lock *holder = want->flock ? NULL : lock_conflict(want);

	for (int depth = 0; holder && depth < DEADLOCK_DEPTH; depth++) {
		holder = blocker_of(holder);
		if (holder && lock_same_owner(holder, want))
			return true;
	}
	return false;
}

/*
 * Oldest first. A grant may weaken a lock, so each one starts the search again.
 * A waiter may also have a new blocker, which in turn waits for it.
 */
static void grant_waiters(struct node *node, struct answers *answers)
{
	struct waiter *waiter = grace_active() ? NULL : TAILQ_FIRST(&node->waiters);
	const struct lock *running = NULL;	/* its owner waits for nothing */

	while (waiter) {
		struct lock want = wanted(op_of(waiter));
		const struct lock *holder = lock_conflict(&want);

		if (holder && holder != running && !blocker_of(holder))
			running = holder;
		if (holder && (holder == running || !would_deadlock(&want))) {
			waiter = TAILQ_NEXT(waiter, node_link);
			continue;
		}
		end_wait(waiter, holder ? -EDEADLK : lock_apply(&want), answers);
		waiter = TAILQ_FIRST(&node->waiters);
		running = NULL;
	}
}

static int start_wait(struct op *op, const struct lock *want)
{
	if (op->waiter.cancelled)
		return -EINTR;
	if (draining)
		return -RIO_FS_EGRACE;
	if (would_deadlock(want))
		return -EDEADLK;
	op->waiter.queued = true;
	TAILQ_INSERT_TAIL(&op->node->waiters, &op->waiter, node_link);
	LIST_INSERT_HEAD(&all_waiters, &op->waiter, all_link);
	return OP_WAITS;
}

static int take(struct op *op, const struct lock *want)
{
	bool wait = has_flag(op, RIO_FS_LOCK_WAIT), grace = grace_active();

	if (want->type == RIO_FS_LOCK_UNLOCK)
		return lock_apply(want);
	if (lock_is_held(want))
		return 0;
	if (has_flag(op, RIO_FS_LOCK_RECLAIM)) {
		if (!grace_awaits(op->client->locker))
			return -ENOLCK;
		return lock_conflict(want) ? -EAGAIN : lock_apply(want);
	}
	if (grace && !wait)
		return -RIO_FS_EGRACE;
	if (!grace && !lock_conflict(want))
		return lock_apply(want);

	/* As flock() does, give up the old lock, or two that upgrade would wait for ever. */
	if (want->flock) {
		struct lock none = *want;

		none.type = RIO_FS_LOCK_UNLOCK;
		lock_apply(&none);
	}
	return wait ? start_wait(op, want) : -EAGAIN;
}

static int check_locker(struct op *op, const struct lock *want)
{
	uint64_t id = grace_id(op->client, le64toh(op->req.args.lock.client));
	bool writes = want->type == RIO_FS_LOCK_WRITE;

	if (want->type == RIO_FS_LOCK_UNLOCK)
		return 0;
	if (!want->flock && !(op->handle.rights & (writes ? RIO_FS_OPEN_WRITE : RIO_FS_OPEN_READ)))
		return -EBADF;
	if (op->client->locker == id)
		return 0;
	/* Once enrolled, it could reclaim from the next server what it has lost. */
	if (has_flag(op, RIO_FS_LOCK_RECLAIM) && !grace_awaits(id))
		return -ENOLCK;
	return grace_enrol(op->client, id);
}

int do_lock(struct op *op)
{
	struct answers answers = TAILQ_HEAD_INITIALIZER(answers);
	struct lock want = wanted(op);
	int err = check_locker(op, &want);

	if (err)
		return err;
	pthread_mutex_lock(&mutex);
	err = take(op, &want);
	grant_waiters(want.node, &answers);
	unlock_and_answer(&answers);
	return err;
}

int do_getlk(struct op *op)
{
	struct rio_fs_lock *res = &op->res.lock;
	struct lock want = wanted(op);
	const struct lock *held;

	if (want.type == RIO_FS_LOCK_UNLOCK)
		return -EINVAL;
	if (grace_active())
		return -RIO_FS_EGRACE;

	res->type = htole32(RIO_FS_LOCK_UNLOCK);
	pthread_mutex_lock(&mutex);
	held = lock_conflict(&want);
	if (held)
		*res = (struct rio_fs_lock){
			.start = htole64(held->start),
			.end = htole64(held->end),
			.type = htole32(held->type),
			.pid = htole32(held->client == op->client ? held->pid : 0),
		};
	pthread_mutex_unlock(&mutex);
	return 0;
}

int do_reclaim_done(struct op *op)
{
	grace_reclaimed(grace_id(op->client, le64toh(op->req.args.reclaim.client)));
	return 0;
}

/* @op may be on a worker, or already answered. */
void lock_cancel(struct op *op)
{
	struct answers answers = TAILQ_HEAD_INITIALIZER(answers);

	pthread_mutex_lock(&mutex);
	op->waiter.cancelled = true;
	if (op->waiter.queued)
		end_wait(&op->waiter, -EINTR, &answers);
	unlock_and_answer(&answers);
}

static void grant_all_and_unlock(void)
{
	struct answers answers = TAILQ_HEAD_INITIALIZER(answers);
	struct waiter *waiter = LIST_FIRST(&all_waiters);

	while (waiter) {
		grant_waiters(op_of(waiter)->node, &answers);
		waiter = waiter->queued ? LIST_NEXT(waiter, all_link) : LIST_FIRST(&all_waiters);
	}
	unlock_and_answer(&answers);
}

void locks_release(struct client *client)
{
	struct lock *lock, *next;

	pthread_mutex_lock(&mutex);
	lock = LIST_FIRST(&client->locks);
	if (!lock) {
		pthread_mutex_unlock(&mutex);
		return;
	}
	for (; lock; lock = next) {
		next = LIST_NEXT(lock, client_link);
		lock_free(lock);
	}
	grant_all_and_unlock();
}

/* The grace period is over. */
void locks_retry(void)
{
	pthread_mutex_lock(&mutex);
	grant_all_and_unlock();
}

/* Waiters would hold up the drain. They ask again, and the next server has them wait. */
void locks_drain(void)
{
	struct answers answers = TAILQ_HEAD_INITIALIZER(answers);

	pthread_mutex_lock(&mutex);
	draining = true;
	while (!LIST_EMPTY(&all_waiters))
		end_wait(LIST_FIRST(&all_waiters), -RIO_FS_EGRACE, &answers);
	unlock_and_answer(&answers);
}
