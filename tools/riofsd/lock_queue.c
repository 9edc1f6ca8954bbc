// SPDX-License-Identifier: GPL-2.0
/*
 * Who gets a lock next.
 *
 * A waiter watches one byte that it wants and that another owner has locked. An
 * unlock looks only at those who watch the bytes that it frees, and passes over
 * all who are behind another lock in one step. So its cost does not grow with the
 * number of waiters that stay.
 *
 * A waiter whose turn has come gets a reservation, which keeps others out as a
 * lock does, but changes none of its owner's locks. If the table has a backend, the
 * waiter is woken only when that has agreed too.
 */
#include <sys/param.h>

#include "lock_queue.h"

#define DEADLOCK_DEPTH	16

static struct intervals stalled;
static uint64_t last_order;

static const struct lock *conflict(const struct lock_table *table, uint32_t type, uint64_t start,
				   uint64_t end, const struct lock_owner *but)
{
	const struct intervals *held = table->held.by_type;
	const struct interval *found = intervals_any(&held[RIO_FS_LOCK_WRITE], start, end, but);

	if (!found && type == RIO_FS_LOCK_WRITE)
		found = intervals_any(&held[RIO_FS_LOCK_READ], start, end, but);
	return (const struct lock *)found;
}

const struct lock *lock_conflict(const struct lock_owner *owner, const struct range *want)
{
	return conflict(table_of(owner), want->type, want->start, want->end, owner);
}

static void place(struct intervals *set, struct interval *at, uint64_t point, uint64_t order)
{
	*at = (struct interval){ .start = point, .end = point, .order = order };
	intervals_add(set, at);
}

static void watch(struct waiter *waiter, const struct lock *blocker)
{
	uint64_t byte = MAX(waiter->want.start, blocker->at.start);
	struct lock_owner *owner = waiter->owner;
	uint32_t type = waiter->want.type;

	waiter->state = WAITER_WATCHES;
	place(&table_of(owner)->waiting[type], &waiter->in_table, byte, waiter->order);
	place(&owner->waiting[type], &waiter->in_owner, byte, waiter->order);
	if (!owner->flock)
		place(&owner->client->locks.waiting, &waiter->in_client, owner->id,
		      waiter->order);
}

static struct intervals *outside_set(const struct waiter *waiter)
{
	struct lock_backend *backend = table_of(waiter->owner)->backend;

	return waiter->state == WAITER_ASKS ? &backend->asking : &backend->polling;
}

static void wait_outside(struct waiter *waiter, enum waiter_state state)
{
	struct lock_backend *backend = table_of(waiter->owner)->backend;

	waiter->state = state;
	place(outside_set(waiter), &waiter->in_table, 0, waiter->order);
	place(&waiter->owner->outside, &waiter->in_owner, 0, waiter->order);
	backend->has_work(backend);
}

static void stop_waiting(struct waiter *waiter)
{
	struct lock_owner *owner = waiter->owner;
	uint32_t type = waiter->want.type;

	if (waiter->state == WAITER_STALLED) {
		intervals_remove(&stalled, &waiter->in_table);
	} else if (waiter->state == WAITER_WATCHES) {
		intervals_remove(&table_of(owner)->waiting[type], &waiter->in_table);
		intervals_remove(&owner->waiting[type], &waiter->in_owner);
		if (!owner->flock)
			intervals_remove(&owner->client->locks.waiting, &waiter->in_client);
	} else if (waiter->state == WAITER_ASKS || waiter->state == WAITER_POLLS) {
		intervals_remove(outside_set(waiter), &waiter->in_table);
		intervals_remove(&owner->outside, &waiter->in_owner);
	}
	waiter->state = WAITER_NEW;
}

/*
 * Deadlock detection. Follows the chain from @from to the owner that it waits for, and so on.
 * Returns the waiter in that chain which waits for @to, or NULL.
 */
static struct waiter *find_wait_for(const struct lock_owner *from, const struct lock_owner *to)
{
	for (int depth = 0; !to->flock && depth <= DEADLOCK_DEPTH; depth++) {
		struct interval *at = intervals_any(&from->client->locks.waiting, from->id,
						    from->id, NULL);
		struct waiter *waiter = at ? container_of(at, struct waiter, in_client) : NULL;
		const struct lock *lock;

		lock = waiter ? lock_conflict(waiter->owner, &waiter->want) : NULL;
		if (!lock)
			break;
		from = owner_of(lock);
		if (from->client == to->client && from->id == to->id)
			return waiter;
	}
	return NULL;
}

static void wake(struct waiter *waiter, int error)
{
	waiter->state = error ? WAITER_FAILED : WAITER_RESERVED;
	waiter->error = error;
	waiter->woken(waiter);
}

void lock_reserve(struct lock *reservation, struct lock_owner *owner, const struct range *want)
{
	*reservation = (struct lock){
		.at = { .start = want->start, .end = want->end, .tag = owner },
		.type = want->type,
		.pid = want->pid,
	};
	lock_index_add(&table_of(owner)->held, reservation);
}

void lock_unreserve(struct lock *reservation)
{
	struct lock_table *table = table_of(owner_of(reservation));

	lock_index_remove(&table->held, reservation);
	waiters_wake(table, reservation->at.start, reservation->at.end);
}

static void reserve(struct waiter *waiter)
{
	lock_reserve(&waiter->reservation, waiter->owner, &waiter->want);
	if (table_of(waiter->owner)->backend)
		wait_outside(waiter, WAITER_ASKS);
	else
		wake(waiter, 0);
}

static void reconsider(struct waiter *waiter)
{
	const struct lock *blocker = lock_conflict(waiter->owner, &waiter->want);

	stop_waiting(waiter);
	if (!blocker)
		reserve(waiter);
	else if (find_wait_for(owner_of(blocker), waiter->owner))
		wake(waiter, -EDEADLK);
	else
		watch(waiter, blocker);
}

int waiter_start(struct waiter *waiter, enum waiter_state state)
{
	const struct lock *blocker;

	waiter->order = ++last_order;
	if (state == WAITER_POLLS) {
		wait_outside(waiter, state);
		return 0;
	}
	if (state == WAITER_STALLED) {
		waiter->state = WAITER_STALLED;
		place(&stalled, &waiter->in_table, 0, waiter->order);
		return 0;
	}
	blocker = lock_conflict(waiter->owner, &waiter->want);
	if (find_wait_for(owner_of(blocker), waiter->owner))
		return -EDEADLK;
	watch(waiter, blocker);
	return 0;
}

void waiter_end(struct waiter *waiter)
{
	bool reserved = waiter->state == WAITER_RESERVED || waiter->state == WAITER_ASKS;

	stop_waiting(waiter);
	if (reserved)
		lock_unreserve(&waiter->reservation);
}

struct waiter *waiter_asking(const struct lock_backend *backend)
{
	const struct interval *root = backend->asking.root;

	return root ? container_of(root->oldest, struct waiter, in_table) : NULL;
}

void waiter_decide(struct waiter *waiter, int err)
{
	stop_waiting(waiter);
	if (err)
		lock_unreserve(&waiter->reservation);
	if (err == -EAGAIN)
		wait_outside(waiter, WAITER_POLLS);
	else
		wake(waiter, err);
}

void waiters_poll(struct lock_backend *backend)
{
	while (backend->polling.root)
		reconsider(container_of(backend->polling.root->oldest, struct waiter, in_table));
}

void waiters_unstall(void)
{
	while (stalled.root)
		reconsider(container_of(stalled.root->oldest, struct waiter, in_table));
}

/* The lock that has just gone may have hidden a cycle of waits through @owner. */
static void break_cycle(const struct lock_owner *owner)
{
	struct waiter *victim = find_wait_for(owner, owner);

	if (victim) {
		stop_waiting(victim);
		wake(victim, -EDEADLK);
	}
}

/*
 * @lock covers @byte, and keeps out all but its own owner. Returns the last byte up to which no
 * waiter for @type can go on, so that sweep() can skip them all.
 */
static uint64_t pass_over(const struct lock *lock, uint32_t type, uint64_t byte)
{
	struct lock_owner *owner = owner_of(lock);
	struct interval *own = intervals_first(&owner->waiting[type], byte, lock->at.end, NULL);
	const struct lock *second;

	if (!own)
		return lock->at.end;
	if (own->start > byte)
		return own->start - 1;
	second = conflict(table_of(owner), type, byte, byte, owner);
	if (second)
		return MIN(lock->at.end, second->at.end);
	reconsider(container_of(own, struct waiter, in_owner));
	return byte - 1;
}

static void sweep(struct lock_table *table, uint32_t type, uint64_t start, uint64_t end)
{
	struct interval *at;

	while (start <= end && (at = intervals_first(&table->waiting[type], start, end, NULL))) {
		const struct lock *lock = conflict(table, type, at->start, at->start, NULL);

		if (!lock) {
			reconsider(container_of(at, struct waiter, in_table));
			continue;
		}
		start = pass_over(lock, type, at->start) + 1;
		break_cycle(owner_of(lock));
	}
}

static struct waiter *oldest_waiter(const struct lock_table *table, uint64_t start, uint64_t end)
{
	struct interval *reader = intervals_oldest(&table->waiting[RIO_FS_LOCK_READ], start, end);
	struct interval *writer = intervals_oldest(&table->waiting[RIO_FS_LOCK_WRITE], start, end);
	struct interval *at;

	at = !reader || (writer && writer->order < reader->order) ? writer : reader;
	return at ? container_of(at, struct waiter, in_table) : NULL;
}

/*
 * Wakes the waiters for a range that has been released. They are served oldest first, until one
 * is still blocked. The rest are then served in the order of their bytes, which is cheaper.
 */
void waiters_wake(struct lock_table *table, uint64_t start, uint64_t end)
{
	struct waiter *waiter;

	if (table->backend) {
		span_add(&table->backend->released, start, end);
		table->backend->has_work(table->backend);
	}
	while ((waiter = oldest_waiter(table, start, end))) {
		uint64_t byte = waiter->in_table.start;

		if (conflict(table, waiter->want.type, byte, byte, waiter->owner)) {
			sweep(table, RIO_FS_LOCK_WRITE, start, end);
			sweep(table, RIO_FS_LOCK_READ, start, end);
			return;
		}
		reconsider(waiter);
	}
}

static void visit_tree(const struct interval *at, size_t offset,
		       void (*visit)(const struct waiter *waiter, void *arg), void *arg)
{
	for (; at; at = at->child[1]) {
		visit_tree(at->child[0], offset, visit, arg);
		visit((const struct waiter *)((const char *)at - offset), arg);
	}
}

void waiters_visit(const struct lock_owner *owner,
		   void (*visit)(const struct waiter *waiter, void *arg), void *arg)
{
	if (!owner)
		visit_tree(stalled.root, offsetof(struct waiter, in_table), visit, arg);
	else
		visit_tree(owner->outside.root, offsetof(struct waiter, in_owner), visit, arg);
	for (int type = 0; owner && type < 2; type++)
		visit_tree(owner->waiting[type].root, offsetof(struct waiter, in_owner), visit,
			   arg);
}
