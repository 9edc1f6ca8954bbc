// SPDX-License-Identifier: GPL-2.0
/*
 * Blocked locks: how a client learns that its turn in the queue has come.
 *
 * A LOCK with WAIT is parked, and is answered when it has its lock. A LOCK with QUEUE is answered
 * at once and leaves a ticket. The session keeps one LOCK_WAKEUPS parked, whose reply lists the
 * tickets that should ask again.
 */
#include <search.h>
#include <stdlib.h>

#include "ticker.h"
#include "blocked_lock.h"

#define TICKETS_MAX	65536
/* A client's lane sends this many long calls, and then no other. */
#define CALLS_CROWDED	64

struct blocked_lock {
	struct waiter waiter;
	struct op *op;			/* either the call that waits, */
	uint64_t ticket;		/* or its ticket */
	bool woken;			/* it is in woken_calls, or its client's @woken */
	struct interval in_woken;
};

/* Every call that waits, the oldest first, and those that have their answer. */
static struct parked_calls parked = TAILQ_HEAD_INITIALIZER(parked);
static struct parked_calls answered = TAILQ_HEAD_INITIALIZER(answered);
static struct intervals woken_calls;
static bool draining;

static struct blocked_lock *blocked_of(struct waiter *waiter)
{
	return container_of(waiter, struct blocked_lock, waiter);
}

static struct client_locks *locks_of(const struct blocked_lock *blocked)
{
	return &blocked->waiter.owner->client->locks;
}

static struct intervals *woken_set(const struct blocked_lock *blocked)
{
	return blocked->op ? &woken_calls : &locks_of(blocked)->woken;
}

static struct blocked_lock *oldest_woken(const struct intervals *set)
{
	return container_of(set->root->oldest, struct blocked_lock, in_woken);
}

static void forget_wake_up(struct blocked_lock *blocked)
{
	if (blocked->woken)
		intervals_remove(woken_set(blocked), &blocked->in_woken);
	blocked->woken = false;
}

static void blocked_free(struct blocked_lock *blocked)
{
	forget_wake_up(blocked);
	waiter_end(&blocked->waiter);
	lock_owner_put(blocked->waiter.owner);
	free(blocked);
}

static int park(struct op *op)
{
	op->parked.parked = true;
	TAILQ_INSERT_TAIL(&parked, &op->parked, entry);
	return OP_WAITS;
}

static void answer(struct op *op, int result)
{
	TAILQ_REMOVE(&parked, &op->parked, entry);
	TAILQ_INSERT_TAIL(&answered, &op->parked, entry);
	op->parked.parked = false;
	op->parked.result = result;
}

/* Tickets that do not fit into the reply stay for the next LOCK_WAKEUPS. */
static void report_wake_ups(struct op *op)
{
	struct rio_fs_wakeups_res *res = &op->res.wakeups;
	struct intervals *woken = &op->client->locks.woken;

	for (int i = 0; i < RIO_FS_WAKEUPS_MAX && woken->root; i++) {
		struct blocked_lock *blocked = oldest_woken(woken);

		res->tickets[i] = htole64(blocked->ticket);
		forget_wake_up(blocked);
	}
}

static void end_listening(struct client_locks *locks, int result)
{
	struct op *op = locks->listener;

	if (!op)
		return;
	locks->listener = NULL;
	if (!result)
		report_wake_ups(op);
	answer(op, result);
}

static void end_call(struct op *op, int result)
{
	if (!op->parked.waiter) {
		end_listening(&op->client->locks, result);
		return;
	}
	op->client->locks.nr_blocked_calls--;
	answer(op, result);
	blocked_free(blocked_of(op->parked.waiter));
}

static void note_wake_up(struct waiter *waiter)
{
	struct blocked_lock *blocked = blocked_of(waiter);

	blocked->woken = true;
	blocked->in_woken.order = waiter->order;
	intervals_add(woken_set(blocked), &blocked->in_woken);
	if (!blocked->op)
		end_listening(locks_of(blocked), 0);
}

static int compare(const void *left, const void *right)
{
	const struct blocked_lock *a = left, *b = right;

	return (a->ticket > b->ticket) - (a->ticket < b->ticket);
}

static int add_ticket(struct blocked_lock *blocked)
{
	struct client_locks *locks = locks_of(blocked);

	if (locks->nr_tickets == TICKETS_MAX || !tsearch(blocked, &locks->tickets, compare))
		return -ENOLCK;
	locks->nr_tickets++;
	return 0;
}

static int add_call(struct blocked_lock *blocked)
{
	blocked->op->parked.waiter = &blocked->waiter;
	if (++locks_of(blocked)->nr_blocked_calls == CALLS_CROWDED)
		ticker_arm();
	return park(blocked->op);
}

int blocked_lock_start(struct op *op, struct lock_owner *owner, const struct range *want,
		       uint64_t ticket, enum waiter_state state)
{
	struct blocked_lock *blocked;
	int err;

	if (op->parked.cancelled)
		return -EINTR;
	if (draining)
		return -RIO_FS_EGRACE;
	blocked = malloc(sizeof(*blocked));
	if (!blocked)
		return -ENOLCK;
	*blocked = (struct blocked_lock){
		.waiter = { .owner = owner, .want = *want, .woken = note_wake_up },
		.op = ticket ? NULL : op,
		.ticket = ticket,
	};
	owner->refs++;

	err = waiter_start(&blocked->waiter, state);
	if (!err && ticket)
		err = add_ticket(blocked);
	if (!err)
		return ticket ? -EINPROGRESS : add_call(blocked);
	blocked_free(blocked);
	return err;
}

int wakeups_listen(struct op *op)
{
	struct client_locks *locks = &op->client->locks;

	if (draining)
		return -RIO_FS_EGRACE;
	if (locks->woken.root || !locks->nr_tickets) {
		report_wake_ups(op);
		return 0;
	}
	end_listening(locks, 0);
	locks->listener = op;
	return park(op);
}

/* @op may be on a worker, or already answered. */
void parked_call_cancel(struct op *op)
{
	op->parked.cancelled = true;
	if (op->parked.parked)
		end_call(op, -EINTR);
}

struct waiter *ticket_find(struct client *client, uint64_t ticket)
{
	struct blocked_lock key = { .ticket = ticket };
	struct blocked_lock **found = tfind(&key, &client->locks.tickets, compare);

	return found ? &(*found)->waiter : NULL;
}

void ticket_remove(struct waiter *waiter)
{
	struct blocked_lock *blocked = blocked_of(waiter);

	forget_wake_up(blocked);
	tdelete(blocked, &locks_of(blocked)->tickets, compare);
	locks_of(blocked)->nr_tickets--;
}

void ticket_free(struct waiter *waiter)
{
	struct client_locks *locks = locks_of(blocked_of(waiter));

	blocked_free(blocked_of(waiter));
	if (!locks->nr_tickets)
		end_listening(locks, 0);
}

static void destroy(void *blocked)
{
	blocked_free(blocked);
}

void tickets_clear(struct client *client)
{
	tdestroy(client->locks.tickets, destroy);
	client->locks.tickets = NULL;
	client->locks.nr_tickets = 0;
}

/* A lock that is granted here may replace a stronger one, and so wake more calls. */
void parked_calls_collect(struct parked_calls *answers)
{
	while (woken_calls.root) {
		struct blocked_lock *blocked = oldest_woken(&woken_calls);
		struct waiter *waiter = &blocked->waiter;

		end_call(blocked->op,
			 waiter->error ?: lock_owner_set(waiter->owner, &waiter->want, false));
	}
	TAILQ_CONCAT(answers, &answered, entry);
}

/*
 * A client of the first release makes a long call of every blocking lock. Once it can send no
 * more long calls, the next one might be for a lock that is free. So the newer half of its parked
 * calls are told to ask again, which puts them behind those that it has not sent yet.
 */
void parked_calls_thin_out(void)
{
	struct parked_call *call, *older;

	for (call = TAILQ_LAST(&parked, parked_calls); call; call = older) {
		struct op *op = container_of(call, struct op, parked);
		struct client_locks *locks = &op->client->locks;

		older = TAILQ_PREV(call, parked_calls, entry);
		locks->crowded = locks->nr_blocked_calls >= CALLS_CROWDED ||
				 (locks->crowded && locks->nr_blocked_calls > CALLS_CROWDED / 2);
		if (call->waiter && locks->crowded)
			end_call(op, -RIO_FS_EGRACE);
	}
}

/* Parked calls would hold up the server's drain, so they are told to ask the next server. */
void parked_calls_drain(void)
{
	draining = true;
	while (!TAILQ_EMPTY(&parked))
		end_call(container_of(TAILQ_FIRST(&parked), struct op, parked), -RIO_FS_EGRACE);
}
