// SPDX-License-Identifier: GPL-2.0
/*
 * The procedures for locks. The table is the server's own, so a wait costs no thread, and a lock
 * no descriptor unless its export shares locks.
 *
 * lock_owner.c keeps the ranges that each owner holds, lock_queue.c decides who gets a lock next,
 * blocked_lock.c tells that client, and lock_mirror.c asks the exported file system. A gateway
 * has no grace period of its own: the mirror finds out about the cluster's.
 */
#include <search.h>
#include <stdlib.h>

#include "blocked_lock.h"
#include "grace.h"
#include "handlers.h"
#include "lock.h"
#include "lock_mirror.h"
#include "lock_mutex.h"
#include "records.h"
#include "ticker.h"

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

static int take(struct op *op, struct lock_owner *owner, const struct range *want)
{
	bool wait = has_flag(op, RIO_FS_LOCK_WAIT | RIO_FS_LOCK_QUEUE), grace = grace_active();
	enum waiter_state state = grace ? WAITER_STALLED : WAITER_WATCHES;

	if (want->type == RIO_FS_LOCK_UNLOCK)
		return lock_owner_set(owner, want, false);
	if (lock_owner_has(owner, want))
		return 0;
	if (has_flag(op, RIO_FS_LOCK_RECLAIM)) {
		if (!record_ops->may_reclaim(op->client->record_id))
			return -ENOLCK;
		return lock_conflict(owner, want) ? -EAGAIN : mirror_set(owner, want, true);
	}
	if (grace && !wait)
		return -RIO_FS_EGRACE;
	if (!grace && !lock_conflict(owner, want)) {
		int err = mirror_set(owner, want, false);

		if (err != -EAGAIN && (err != -RIO_FS_EGRACE || !wait))
			return err;
		state = WAITER_POLLS;
	}

	/* As flock() does, drop the old lock first, or two owners that upgrade would deadlock. */
	if (owner->flock)
		lock_owner_clear(owner);
	return wait ? blocked_lock_start(op, owner, want, ticket_of(op), state) : -EAGAIN;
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
	if (waiter->state != WAITER_RESERVED && waiter->state != WAITER_FAILED)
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
	return record_ops->add(op->client, id, has_flag(op, RIO_FS_LOCK_RECLAIM));
}

static int serve(struct op *op, int (*handler)(struct op *op))
{
	int err;

	locks_enter();
	err = mirror_serve(op, has_flag(op, RIO_FS_LOCK_FLOCK), handler);
	locks_leave();
	return err;
}

static int set_lock(struct op *op)
{
	struct range want = wanted(op);
	struct lock_owner *owner;
	int err;

	owner = lock_owner_get(op->client, op->node, le64toh(op->req.args.lock.owner),
			       has_flag(op, RIO_FS_LOCK_FLOCK));
	if (!owner)
		return want.type == RIO_FS_LOCK_UNLOCK ? 0 : -ENOLCK;
	err = take_in_turn(op, owner, &want);
	lock_owner_put(owner);
	return err;
}

int do_lock(struct op *op)
{
	struct range want = wanted(op);

	return check_client(op, &want) ?: serve(op, set_lock);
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

/* No system call tests a flock(), so for that only the table is asked. */
static int test_lock(struct op *op)
{
	struct range found = wanted(op);
	const struct lock *held = first_conflict(op, &found);
	int err = 0;

	if (held)
		found = (struct range){
			.start = held->at.start,
			.end = held->at.end,
			.type = held->type,
			.pid = owner_of(held)->client == op->client ? held->pid : 0,
		};
	else if (has_flag(op, RIO_FS_LOCK_FLOCK))
		found.type = RIO_FS_LOCK_UNLOCK;
	else
		err = mirror_test(&op->node->locks[false], &found);
	if (found.type == RIO_FS_LOCK_UNLOCK)
		found = (struct range){ .type = RIO_FS_LOCK_UNLOCK };
	op->res.lock = (struct rio_fs_lock){
		.start = htole64(found.start),
		.end = htole64(found.end),
		.type = htole32(found.type),
		.pid = htole32(found.pid),
	};
	return err;
}

int do_getlk(struct op *op)
{
	if (wanted(op).type == RIO_FS_LOCK_UNLOCK || op->req.args.lock.stamp)
		return -EINVAL;
	return grace_active() ? -RIO_FS_EGRACE : serve(op, test_lock);
}

int do_lock_wakeups(struct op *op)
{
	int err;

	locks_enter();
	err = wakeups_listen(op);
	locks_leave();
	return err;
}

int do_lock_withdraw(struct op *op)
{
	struct waiter *waiter;

	locks_enter();
	waiter = ticket_find(op->client, le64toh(op->req.args.withdraw.ticket));
	if (waiter) {
		ticket_remove(waiter);
		ticket_free(waiter);
	}
	locks_leave();
	return 0;
}

int do_reclaim_done(struct op *op)
{
	uint64_t id = grace_record_id(op->client, le64toh(op->req.args.reclaim.client));

	record_ops->perhaps_reclaimed(op->client, id);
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
	return record_ops->recover(op, id);
}

void lock_cancel(struct op *op)
{
	bool withdrawn;

	locks_enter();
	withdrawn = mirror_withdraw(op, has_flag(op, RIO_FS_LOCK_FLOCK));
	parked_call_cancel(op);
	locks_leave();
	if (withdrawn)
		op_finish(op, -EINTR);
}

void locks_release(struct client *client)
{
	locks_enter();
	tickets_clear(client);
	lock_owners_clear(client);
	locks_leave();
}

/* The grace period is over. */
void locks_retry(void)
{
	locks_enter();
	waiters_unstall();
	locks_leave();
}

void locks_tick(void *unused)
{
	(void)unused;
	ticker_acknowledge();
	grace_tick();
	locks_enter();
	parked_calls_thin_out();
	mirrors_tick();
	locks_leave();
}

void locks_drain(void)
{
	locks_enter();
	parked_calls_drain();
	locks_leave();
}

void locks_count(const struct client *client, size_t *held, size_t *waits)
{
	locks_enter();
	*held = client->locks.nr_ranges;
	*waits = client->locks.nr_tickets + client->locks.nr_blocked_calls;
	locks_leave();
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

	locks_enter();
	*list = calloc(locks->nr_ranges + locks->nr_tickets + locks->nr_blocked_calls + 1,
		       sizeof(**list));
	l.next = *list;
	if (*list) {
		twalk_r(locks->owners, list_owner, &l);
		waiters_visit(NULL, list_waiter, &l);
	}
	locks_leave();
	return *list ? (int)(l.next - *list) : -ENOMEM;
}
