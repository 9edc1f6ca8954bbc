// SPDX-License-Identifier: GPL-2.0
/*
 * A LOCK with WAIT is answered when it has its lock. One with QUEUE is answered
 * at once and leaves a ticket, which the session's one LOCK_WAKEUPS gives back
 * when it is time to ask again.
 */
#include <search.h>
#include <stdlib.h>

#include "ticker.h"
#include "wait.h"

#define TICKETS_MAX	65536
/* A client's lane sends this many long calls, and then no other. */
#define WAITS_CROWDED	64

struct wait {
	struct waiter waiter;
	struct op *op;			/* either the call that waits, */
	uint64_t ticket;		/* or this */
	bool woken;			/* it is in woken_calls, or its client's @woken */
	struct interval in_woken;
};

/* Every call that waits, the oldest first, and those that have their answer. */
static struct parked_calls parked = TAILQ_HEAD_INITIALIZER(parked);
static struct parked_calls answered = TAILQ_HEAD_INITIALIZER(answered);
static struct intervals woken_calls;
static bool draining;

static struct wait *wait_of(struct waiter *waiter)
{
	return container_of(waiter, struct wait, waiter);
}

static struct client_locks *locks_of(const struct wait *wait)
{
	return &wait->waiter.holder->client->locks;
}

static struct intervals *woken_set(const struct wait *wait)
{
	return wait->op ? &woken_calls : &locks_of(wait)->woken;
}

static void forget_wake_up(struct wait *wait)
{
	if (wait->woken)
		intervals_remove(woken_set(wait), &wait->in_woken);
	wait->woken = false;
}

static void wait_free(struct wait *wait)
{
	forget_wake_up(wait);
	waiter_end(&wait->waiter);
	holder_put(wait->waiter.holder);
	free(wait);
}

static int park(struct op *op)
{
	op->parked.parked = true;
	TAILQ_INSERT_TAIL(&parked, &op->parked, link);
	return OP_WAITS;
}

static void answer(struct op *op, int result)
{
	TAILQ_REMOVE(&parked, &op->parked, link);
	TAILQ_INSERT_TAIL(&answered, &op->parked, link);
	op->parked.parked = false;
	op->parked.result = result;
}

/* Those that do not fit stay for the next call. */
static void report_wake_ups(struct op *op)
{
	struct rio_fs_wakeups_res *res = &op->res.wakeups;
	struct intervals *woken = &op->client->locks.woken;

	for (int i = 0; i < RIO_FS_WAKEUPS_MAX && woken->root; i++) {
		struct wait *wait = container_of(woken->root->oldest, struct wait, in_woken);

		res->tickets[i] = htole64(wait->ticket);
		forget_wake_up(wait);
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
	op->client->locks.nr_waits--;
	answer(op, result);
	wait_free(wait_of(op->parked.waiter));
}

static void note_wake_up(struct waiter *waiter)
{
	struct wait *wait = wait_of(waiter);

	wait->woken = true;
	wait->in_woken.order = waiter->order;
	intervals_add(woken_set(wait), &wait->in_woken);
	if (!wait->op)
		end_listening(locks_of(wait), 0);
}

static int compare(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;

	return (a->ticket > b->ticket) - (a->ticket < b->ticket);
}

static int add_ticket(struct wait *wait)
{
	struct client_locks *locks = locks_of(wait);

	if (locks->nr_tickets == TICKETS_MAX || !tsearch(wait, &locks->tickets, compare))
		return -ENOLCK;
	locks->nr_tickets++;
	return 0;
}

static int add_call(struct wait *wait)
{
	wait->op->parked.waiter = &wait->waiter;
	if (++locks_of(wait)->nr_waits == WAITS_CROWDED)
		ticker_arm();
	return park(wait->op);
}

int wait_start(struct op *op, struct holder *holder, const struct range *want, uint64_t ticket,
	       bool stall)
{
	struct wait *wait;
	int err;

	if (op->parked.cancelled)
		return -EINTR;
	if (draining)
		return -RIO_FS_EGRACE;
	wait = malloc(sizeof(*wait));
	if (!wait)
		return -ENOLCK;
	*wait = (struct wait){
		.waiter = { .holder = holder, .want = *want, .woken = note_wake_up },
		.op = ticket ? NULL : op,
		.ticket = ticket,
	};
	holder->refs++;

	err = waiter_start(&wait->waiter, stall);
	if (!err && ticket)
		err = add_ticket(wait);
	if (!err)
		return ticket ? -EINPROGRESS : add_call(wait);
	wait_free(wait);
	return err;
}

int wait_listen(struct op *op)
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
void wait_cancel(struct op *op)
{
	op->parked.cancelled = true;
	if (op->parked.parked)
		end_call(op, -EINTR);
}

struct waiter *ticket_find(struct client *client, uint64_t ticket)
{
	struct wait key = { .ticket = ticket };
	struct wait **found = tfind(&key, &client->locks.tickets, compare);

	return found ? &(*found)->waiter : NULL;
}

void ticket_unlink(struct waiter *waiter)
{
	struct wait *wait = wait_of(waiter);

	forget_wake_up(wait);
	tdelete(wait, &locks_of(wait)->tickets, compare);
	locks_of(wait)->nr_tickets--;
}

void ticket_free(struct waiter *waiter)
{
	struct client_locks *locks = locks_of(wait_of(waiter));

	wait_free(wait_of(waiter));
	if (!locks->nr_tickets)
		end_listening(locks, 0);
}

static void destroy(void *wait)
{
	wait_free(wait);
}

void tickets_clear(struct client *client)
{
	tdestroy(client->locks.tickets, destroy);
	client->locks.tickets = NULL;
	client->locks.nr_tickets = 0;
}

/* A lock that one of them gets may be weaker than what it had, and so wake others. */
void waits_settle(struct parked_calls *answers)
{
	while (woken_calls.root) {
		struct wait *wait = container_of(woken_calls.root->oldest, struct wait, in_woken);
		struct waiter *waiter = &wait->waiter;

		end_call(wait->op, waiter->state == WAITER_DEADLOCKED ? -EDEADLK :
				   holder_set(waiter->holder, &waiter->want, false));
	}
	TAILQ_CONCAT(answers, &answered, link);
}

/*
 * The first release's client makes a long call of every blocking lock. When it
 * can send no more of them, the next might be for a lock that is free. So the
 * newer half are sent round again, behind those that it has not sent yet.
 */
void waits_make_way(void)
{
	struct parked_call *call, *older;

	for (call = TAILQ_LAST(&parked, parked_calls); call; call = older) {
		struct op *op = container_of(call, struct op, parked);
		struct client_locks *locks = &op->client->locks;

		older = TAILQ_PREV(call, parked_calls, link);
		locks->crowded = locks->nr_waits >= WAITS_CROWDED ||
				 (locks->crowded && locks->nr_waits > WAITS_CROWDED / 2);
		if (call->waiter && locks->crowded)
			end_call(op, -RIO_FS_EGRACE);
	}
}

/* They would hold up the drain. They ask again, and the next server has them wait. */
void waits_drain(void)
{
	draining = true;
	while (!TAILQ_EMPTY(&parked))
		end_call(container_of(TAILQ_FIRST(&parked), struct op, parked), -RIO_FS_EGRACE);
}
