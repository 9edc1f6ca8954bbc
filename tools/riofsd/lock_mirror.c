// SPDX-License-Identifier: GPL-2.0
/*
 * Locks that hold in the exported file system too.
 *
 * The server's own table still decides among its clients. For all of them together, a mirror
 * holds each byte in the file system as strongly as any of them does. It takes a lock there
 * before the client hears of it, and gives it up after the table has.
 *
 * The file system may be slow, so each mirror has a job that makes its system calls in turn,
 * without the mutex. That job also serves the table's calls, and only when no waiter's
 * reservation is in doubt. So a lock that is free is never refused for the sake of a waiter who
 * then does not get it. Nothing tells of an outside holder's unlock, so waiters poll for it.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "blocked_lock.h"
#include "cluster/cluster.h"
#include "lock_file.h"
#include "lock_mirror.h"
#include "lock_mutex.h"
#include "options.h"
#include "ticker.h"

/* It lasts while the table has owners or calls. Only its job uses @file, and frees it. */
struct mirror {
	struct lock_backend base;
	struct lock_table *table;
	struct lock_file file;
	struct parked_calls calls;	/* to be served */
	struct job job;
	bool busy;			/* @job is submitted or runs */
	bool polls;
	LIST_ENTRY(mirror) poll_entry;

	/* The last refusal of a waiter in this tick, which holds for all that want the same. */
	struct range refused;
	int refusal;
};

static LIST_HEAD(, mirror) polling;

static struct mirror *mirror_of(const struct lock_table *table)
{
	return container_of(table->backend, struct mirror, base);
}

/* What the mirror holds may have been a client's that has moved, and is awaited. */
static bool may_grant(const struct mirror *m, const struct range *want)
{
	return lock_file_covers(&m->file, want) && !cluster_grace_suspected();
}

/* @owner has a reservation for @want. A waiter's may be freed before this returns. */
static int raise_to(struct mirror *m, struct lock_owner *owner, struct range want, bool reclaims)
{
	uint64_t reclaimer = reclaims && options.cluster ? owner->client->record_id : 0;
	int err;

	if (!reclaimer && may_grant(m, &want))
		return 0;
	/* The file system drops the old flock(), even if it refuses the new one. */
	if (owner->flock && !lock_file_covers(&m->file, &want))
		lock_owner_clear(owner);
	locks_leave();
	err = options.cluster ? cluster_lock_raise(&m->file, &want, reclaimer) :
				lock_file_raise(&m->file, &want);
	locks_enter();
	return err;
}

/* Sets the type that the table has at the start of @range, and ends it before that may change. */
static void look_up(const struct lock_table *table, struct range *range)
{
	static const uint32_t strongest_first[] = { RIO_FS_LOCK_WRITE, RIO_FS_LOCK_READ };

	for (int i = 0; i < 2; i++) {
		const struct interval *at = intervals_first(&table->held.by_type[strongest_first[i]],
							    range->start, range->end, NULL);

		if (at && at->start <= range->start) {
			range->end = MIN(range->end, at->end);
			range->type = strongest_first[i];
			return;
		}
		if (at)
			range->end = at->start - 1;
	}
	range->type = RIO_FS_LOCK_UNLOCK;
}

static void lower_released(struct mirror *m)
{
	uint64_t at = m->base.released.start, end = m->base.released.end;
	struct range held, wanted;

	m->base.released.any = false;
	for (; ranges_first(&m->file.held, at, end, &held); at = wanted.end + 1) {
		wanted = (struct range){ .start = MAX(held.start, at), .end = MIN(held.end, end) };
		look_up(m->table, &wanted);
		if (wanted.type == held.type || wanted.type == RIO_FS_LOCK_WRITE)
			continue;
		locks_leave();
		lock_file_lower(&m->file, &wanted);
		locks_enter();
	}
}

/* The waiter may go while the file system is asked, so it hears the answer on a second pass. */
static void ask_for(struct mirror *m, struct waiter *waiter)
{
	struct range want = waiter->want;

	if (may_grant(m, &want)) {
		waiter_decide(waiter, 0);
	} else if (m->refusal && want.start == m->refused.start && want.end == m->refused.end &&
		   want.type == m->refused.type) {
		waiter_decide(waiter, m->refusal);
		m->refusal = m->refusal == -EAGAIN ? -EAGAIN : 0;
	} else {
		m->refusal = raise_to(m, waiter->owner, want, false);
		m->refusal = m->refusal == -RIO_FS_EGRACE ? -EAGAIN : m->refusal;
		m->refused = want;
	}
}

static void dequeue(struct mirror *m, struct parked_call *call)
{
	TAILQ_REMOVE(&m->calls, call, entry);
	call->serve = NULL;
}

/* Once an unlock has been answered, others must find those bytes free. */
static void serve_call(struct mirror *m, struct parked_call *call)
{
	struct op *op = container_of(call, struct op, parked);
	int (*serve)(struct op *op) = call->serve;
	int err;

	dequeue(m, call);
	err = serve(op);
	if (err == OP_WAITS)
		return;
	if (m->base.released.any)
		lower_released(m);
	locks_leave();
	op_finish(op, err);
	locks_enter();
}

static void set_polls(struct mirror *m, bool polls)
{
	if (polls && !m->polls)
		LIST_INSERT_HEAD(&polling, m, poll_entry);
	else if (!polls && m->polls)
		LIST_REMOVE(m, poll_entry);
	m->polls = polls;
	if (polls)
		ticker_arm();
}

static void work(struct job *job)
{
	struct mirror *m = container_of(job, struct mirror, job);
	struct waiter *waiter;
	bool unused;

	locks_enter();
	for (;;) {
		set_polls(m, m->base.polling.root);
		waiter = waiter_asking(&m->base);
		if (m->base.released.any)
			lower_released(m);
		else if (waiter)
			ask_for(m, waiter);
		else if (!TAILQ_EMPTY(&m->calls))
			serve_call(m, TAILQ_FIRST(&m->calls));
		else
			break;
	}
	m->busy = false;
	m->refusal = 0;
	unused = !m->table->nr_owners;
	if (unused)
		m->table->backend = NULL;
	locks_leave();
	if (!unused)
		return;
	lock_file_close(&m->file);
	node_put(m->file.node);
	export_put(m->file.export);
	free(m);
}

static void start_work(struct lock_backend *backend)
{
	struct mirror *m = container_of(backend, struct mirror, base);

	if (m->busy)
		return;
	m->busy = true;
	pool_submit(export_pool(m->file.export), &m->job);
}

static int create(struct op *op, bool flock)
{
	struct mirror *m = malloc(sizeof(*m));

	if (!m)
		return -ENOLCK;
	*m = (struct mirror){
		.base.has_work = start_work,
		.table = &op->node->locks[flock],
		.file = { .node = op->node, .export = op->export, .flock = flock, .fd = -1 },
		.job = { .run = work, .key = fid_hash(&op->fid), .only_reads = true },
	};
	TAILQ_INIT(&m->calls);
	node_hold(op->node);
	export_get(op->export);
	m->table->backend = &m->base;
	return 0;
}

int mirror_serve(struct op *op, bool flock, int (*serve)(struct op *op))
{
	struct lock_table *table = &op->node->locks[flock];

	if (!table->backend && !op->export->shares_locks)
		return serve(op);
	if (op->parked.cancelled)
		return -EINTR;
	if (!table->backend && create(op, flock))
		return -ENOLCK;
	op->parked.serve = serve;
	TAILQ_INSERT_TAIL(&mirror_of(table)->calls, &op->parked, entry);
	start_work(table->backend);
	return OP_WAITS;
}

bool mirror_withdraw(struct op *op, bool flock)
{
	if (!op->parked.serve)
		return false;
	dequeue(mirror_of(&op->node->locks[flock]), &op->parked);
	return true;
}

int mirror_set(struct lock_owner *owner, const struct range *want, bool reclaims)
{
	struct lock_table *table = table_of(owner);
	struct lock reservation;
	int err;

	if (!table->backend)
		return lock_owner_set(owner, want, reclaims);
	lock_reserve(&reservation, owner, want);
	err = raise_to(mirror_of(table), owner, *want, reclaims) ?:
	      lock_owner_set(owner, want, reclaims);
	lock_unreserve(&reservation);
	return err;
}

int mirror_test(struct lock_table *table, struct range *range)
{
	struct mirror *m;
	int err;

	if (!table->backend) {
		range->type = RIO_FS_LOCK_UNLOCK;
		return 0;
	}
	m = mirror_of(table);
	locks_leave();
	err = options.cluster ? cluster_lock_test(&m->file, range) : lock_file_test(&m->file, range);
	locks_enter();
	return err;
}

void mirrors_tick(void)
{
	struct mirror *m;

	while ((m = LIST_FIRST(&polling))) {
		set_polls(m, false);
		m->refusal = 0;
		waiters_poll(&m->base);
	}
}
