// SPDX-License-Identifier: GPL-2.0
/*
 * The procedures for locks. The table is the server's own, not the kernel's, so a lock costs no
 * descriptor and a wait costs no thread.
 *
 * lock_owner.c keeps the ranges that each owner holds, lock_queue.c decides who gets a lock next,
 * and blocked_lock.c tells that client. This file holds the mutex for all three, and sends the
 * replies after it has released it.
 */
#include <search.h>
#include <stdlib.h>

#include "blocked_lock.h"
#include "grace.h"
#include "handlers.h"
#include "lock.h"
#include "ticker.h"

/* Guards every lock and waiter. It is taken before node_lock and grace.c's table_lock. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static bool has_flag(const struct op *op, uint32_t flag)
{
	return le32toh(op->req.args.lock.flags) & flag;
}

static struct range wanted(const struct op *op)
{
	const struct rio_fs_lock *lock = &op->req.args.lock.lock;
	bool flock = has_flag(op, RIO_FS_LOCK_FLOCK);

	return (struct range){
		.start = flock ? 0 : le64toh(lock->start),
		.end = flock ? RIO_FS_LOCK_EOF : le64toh(lock->end),
		.type = le32toh(lock->type),
		.pid = le32toh(lock->pid),
	};
}

static uint64_t ticket_of(const struct op *op)
{
	return has_flag(op, RIO_FS_LOCK_QUEUE) ? le64toh(op->req.args.lock.file.open_id) : 0;
}

static void unlock_and_answer(void)
{
	struct parked_calls answers = TAILQ_HEAD_INITIALIZER(answers);
	struct parked_call *call, *next;

	parked_calls_collect(&answers);
	pthread_mutex_unlock(&mutex);
	for (call = TAILQ_FIRST(&answers); call; call = next) {
		next = TAILQ_NEXT(call, entry);
		op_finish(container_of(call, struct op, parked), call->result);
	}
}

static int take(struct op *op, struct lock_owner *owner, const struct range *want)
{
	bool wait = has_flag(op, RIO_FS_LOCK_WAIT | RIO_FS_LOCK_QUEUE), grace = grace_active();

	if (want->type == RIO_FS_LOCK_UNLOCK)
		return lock_owner_set(owner, want, false);
	if (lock_owner_has(owner, want))
		return 0;
	if (has_flag(op, RIO_FS_LOCK_RECLAIM)) {
		if (!grace_may_reclaim(op->client->record_id))
			return -ENOLCK;
		return lock_conflict(owner, want) ? -EAGAIN : lock_owner_set(owner, want, true);
	}
	if (grace && !wait)
		return -RIO_FS_EGRACE;
	if (!grace && !lock_conflict(owner, want))
		return lock_owner_set(owner, want, false);

	/* As flock() does, drop the old lock first, or two owners that upgrade would deadlock. */
	if (owner->flock)
		lock_owner_clear(owner);
	return wait ? blocked_lock_start(op, owner, want, ticket_of(op), grace) : -EAGAIN;
}

/*
 * A LOCK may repeat one that was queued under a ticket. If the ticket has not been woken, it
 * keeps its place in the queue. If it has, its reservation stays until the lock is taken.
 */
static int take_in_turn(struct op *op, struct lock_owner *owner, const struct range *want)
{
	struct waiter *waiter = ticket_of(op) ? ticket_find(op->client, ticket_of(op)) : NULL;
	int err;

	if (!waiter)
		return take(op, owner, want);
	if (waiter->state == WAITER_STALLED || waiter->state == WAITER_WATCHES)
		return -EINPROGRESS;
	ticket_remove(waiter);
	err = take(op, owner, want);
	ticket_free(waiter);
	return err;
}

static int check_client(struct op *op, const struct range *want)
{
	const struct rio_fs_lock_args *args = &op->req.args.lock;
	uint64_t id = grace_record_id(op->client, le64toh(args->client));
	bool writes = want->type == RIO_FS_LOCK_WRITE;

	if (args->stamp && le32toh(args->stamp) != op->client->stamp)
		return -EINVAL;
	if (want->type == RIO_FS_LOCK_UNLOCK)
		return 0;
	if (!has_flag(op, RIO_FS_LOCK_FLOCK) &&
	    !(op->handle.rights & (writes ? RIO_FS_OPEN_WRITE : RIO_FS_OPEN_READ)))
		return -EBADF;
	if (op->client->record_id == id)
		return 0;
	/* With a new record, it could reclaim from the next server the locks that it has lost. */
	if (has_flag(op, RIO_FS_LOCK_RECLAIM) && !grace_may_reclaim(id))
		return -ENOLCK;
	return grace_add_record(op->client, id);
}

int do_lock(struct op *op)
{
	struct range want = wanted(op);
	struct lock_owner *owner;
	int err = check_client(op, &want);

	if (err)
		return err;
	pthread_mutex_lock(&mutex);
	owner = lock_owner_get(op->client, op->node, le64toh(op->req.args.lock.owner),
			       has_flag(op, RIO_FS_LOCK_FLOCK));
	if (owner) {
		err = take_in_turn(op, owner, &want);
		lock_owner_put(owner);
	} else if (want.type != RIO_FS_LOCK_UNLOCK) {
		err = -ENOLCK;
	}
	unlock_and_answer();
	return err;
}

static const struct lock *first_conflict(const struct op *op, const struct range *want)
{
	bool flock = has_flag(op, RIO_FS_LOCK_FLOCK);
	const struct intervals *held = op->node->locks[flock].held.by_type;
	const struct lock_owner *own = lock_owner_find(op->client, op->node,
						       le64toh(op->req.args.lock.owner), flock);
	const struct interval *writer, *reader = NULL;

	writer = intervals_first(&held[RIO_FS_LOCK_WRITE], want->start, want->end, own);
	if (want->type == RIO_FS_LOCK_WRITE)
		reader = intervals_first(&held[RIO_FS_LOCK_READ], want->start, want->end, own);
	return (const struct lock *)(!writer || (reader && reader->start < writer->start) ? reader :
											    writer);
}

int do_getlk(struct op *op)
{
	struct rio_fs_lock *res = &op->res.lock;
	struct range want = wanted(op);
	const struct lock *held;

	if (want.type == RIO_FS_LOCK_UNLOCK || op->req.args.lock.stamp)
		return -EINVAL;
	if (grace_active())
		return -RIO_FS_EGRACE;

	res->type = htole32(RIO_FS_LOCK_UNLOCK);
	pthread_mutex_lock(&mutex);
	held = first_conflict(op, &want);
	if (held)
		*res = (struct rio_fs_lock){
			.start = htole64(held->at.start),
			.end = htole64(held->at.end),
			.type = htole32(held->type),
			.pid = htole32(owner_of(held)->client == op->client ? held->pid : 0),
		};
	pthread_mutex_unlock(&mutex);
	return 0;
}

int do_lock_wakeups(struct op *op)
{
	int err;

	pthread_mutex_lock(&mutex);
	err = wakeups_listen(op);
	unlock_and_answer();
	return err;
}

int do_lock_withdraw(struct op *op)
{
	struct waiter *waiter;

	pthread_mutex_lock(&mutex);
	waiter = ticket_find(op->client, le64toh(op->req.args.withdraw.ticket));
	if (waiter) {
		ticket_remove(waiter);
		ticket_free(waiter);
	}
	unlock_and_answer();
	return 0;
}

int do_reclaim_done(struct op *op)
{
	grace_perhaps_reclaimed(grace_record_id(op->client, le64toh(op->req.args.reclaim.client)));
	return 0;
}

int do_recover(struct op *op)
{
	const struct rio_fs_recover_args *args = &op->req.args.recover;
	uint64_t id = grace_record_id(op->client, le64toh(args->client));
	uint32_t stamp = op->client->stamp;

	if (args->stamp && le32toh(args->stamp) != stamp)
		return -EINVAL;
	op->res.recover.stamp = htole32(stamp);
	op->res.recover.flags = htole32(grace_may_reclaim(id) ? RIO_FS_RECOVER_AWAITED : 0);
	if (args->stamp)
		grace_reclaimed(id);
	return 0;
}

void lock_cancel(struct op *op)
{
	pthread_mutex_lock(&mutex);
	parked_call_cancel(op);
	unlock_and_answer();
}

void locks_release(struct client *client)
{
	pthread_mutex_lock(&mutex);
	tickets_clear(client);
	lock_owners_clear(client);
	unlock_and_answer();
}

/* The grace period is over. */
void locks_retry(void)
{
	pthread_mutex_lock(&mutex);
	waiters_unstall();
	unlock_and_answer();
}

void locks_tick(void *unused)
{
	(void)unused;
	ticker_acknowledge();
	grace_tick();
	pthread_mutex_lock(&mutex);
	parked_calls_thin_out();
	unlock_and_answer();
}

void locks_drain(void)
{
	pthread_mutex_lock(&mutex);
	parked_calls_drain();
	unlock_and_answer();
}

void locks_count(const struct client *client, size_t *held, size_t *waits)
{
	pthread_mutex_lock(&mutex);
	*held = client->locks.nr_ranges;
	*waits = client->locks.nr_tickets + client->locks.nr_blocked_calls;
	pthread_mutex_unlock(&mutex);
}

struct listing {
	const struct client *client;
	struct lock_info *next;
};

static struct lock_info *list_range(struct listing *l, const struct lock_owner *owner,
				    const struct range *range)
{
	*l->next = (struct lock_info){ .fid = owner->node->fid, .range = *range,
				       .flock = owner->flock };
	return l->next++;
}

static void list_waiter(const struct waiter *waiter, void *arg)
{
	struct listing *l = arg;
	const struct lock *blocker;
	struct lock_info *info;

	if (waiter->owner->client != l->client)
		return;
	info = list_range(l, waiter->owner, &waiter->want);
	info->waiting = true;
	blocker = lock_conflict(waiter->owner, &waiter->want);
	if (blocker) {
		info->blocker = owner_of(blocker)->client->id;
		info->blocker_pid = blocker->pid;
	}
}

static void list_owner(const void *node, VISIT visit, void *arg)
{
	const struct lock_owner *owner = *(struct lock_owner *const *)node;
	struct range held;

	if (visit != postorder && visit != leaf)
		return;
	for (uint64_t from = 0; from <= RIO_FS_LOCK_EOF &&
	     ranges_first(&owner->ranges, from, RIO_FS_LOCK_EOF, &held); from = held.end + 1)
		list_range(arg, owner, &held);
	waiters_visit(owner, list_waiter, arg);
}

int locks_list(struct client *client, struct lock_info **list)
{
	const struct client_locks *locks = &client->locks;
	struct listing l = { .client = client };

	pthread_mutex_lock(&mutex);
	*list = calloc(locks->nr_ranges + locks->nr_tickets + locks->nr_blocked_calls + 1,
		       sizeof(**list));
	l.next = *list;
	if (*list) {
		twalk_r(locks->owners, list_owner, &l);
		waiters_visit(NULL, list_waiter, &l);
	}
	pthread_mutex_unlock(&mutex);
	return *list ? (int)(l.next - *list) : -ENOMEM;
}
