// SPDX-License-Identifier: GPL-2.0
/*
 * Blocking locks. A lock is always taken by an ordinary call, in order with the owner's
 * others. A wait only tells when to make that call again.
 *
 * The first few requests wait in long calls of their own. A session can send only so many
 * of those, so the rest take a ticket in the server's queue and are parked, with neither a
 * call nor a thread. One task listens for the tickets that may try again. If the server
 * has no tickets, the rest poll.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "caller.h"
#include "ids.h"
#include "lock_repair.h"
#include "lock_set.h"
#include "lock_store.h"
#include "lock_wait.h"

#define WAIT_CALLS_MAX	32
#define RETRY_MS	100
#define POLL_MAX_MS	1600

/* locks.lock guards each waiter, and the variables that follow. */
struct waiter {
	struct lock_request request;
	struct task resume;
	struct ticket *ticket;
	TAILQ_ENTRY(waiter) entry;
	bool parked;
	bool woken;			/* since it last asked */
	bool interrupted;
	bool granted;			/* a long call may have taken the lock */
	unsigned int poll_ms;
};

static TAILQ_HEAD(, waiter) ticket_waiters = TAILQ_HEAD_INITIALIZER(ticket_waiters);
static struct ids tickets;
static unsigned int nr_wait_calls, nr_parked;
static struct task listener;
static bool listening;

static void resume(struct task *task);

static void wake(struct waiter *w)
{
	w->woken = true;
	if (!w->parked)
		return;
	w->parked = false;
	nr_parked--;
	task_submit(&w->resume, resume);
}

void waiters_wake_all(void)
{
	struct waiter *w;

	TAILQ_FOREACH(w, &ticket_waiters, entry)
		wake(w);
}

static int rest(unsigned int ms)
{
	int err;

	pthread_mutex_unlock(&locks.lock);
	err = caller_sleep(ms);
	pthread_mutex_lock(&locks.lock);
	return err;
}

/*
 * After a restart, recovery wakes every waiter. After any other failure a wake-up may have
 * been lost, so this does.
 */
static void listen_for_wake_ups(struct task *task)
{
	(void)task;
	pthread_mutex_lock(&locks.lock);
	while (nr_parked) {
		struct call c = { .proc = RIO_FS_LOCK_WAKEUPS };
		const __le64 *ids = c.res.wakeups.tickets;
		int err = lock_call(&c);

		if (err && err != -ERESTART && err != -RIO_FS_EGRACE && err != -EUNSURE)
			waiters_wake_all();
		for (int i = 0; !c.rio_error && i < RIO_FS_WAKEUPS_MAX && ids[i]; i++) {
			struct waiter *w = ids_find(&tickets, le64toh(ids[i]));

			if (w)
				wake(w);
		}
		if (nr_parked && (err || !ids[0]))
			rest(RETRY_MS);
	}
	listening = false;
	pthread_mutex_unlock(&locks.lock);
}

static int take_ticket(struct waiter *w)
{
	uint64_t id = ids_add(&tickets, w);

	w->ticket = id ? ticket_new(w->request.owner, id) : NULL;
	if (!w->ticket) {
		if (id)
			ids_remove(&tickets, id);
		return -ENOLCK;
	}
	TAILQ_INSERT_TAIL(&ticket_waiters, w, entry);
	return 0;
}

static int wait_in_call(struct waiter *w)
{
	const struct lock_request *r = &w->request;
	struct lock_owner *lo = r->owner;
	struct call c;
	int err;

	lock_prepare(&c, &r->file->remote.grant, lo->id, lo->key.flock, &r->range);
	c.args.lock.flags |= htole32(RIO_FS_LOCK_WAIT);
	c.sequence = (uintptr_t)lo;
	nr_wait_calls++;
	err = lock_call(&c);
	nr_wait_calls--;

	w->granted |= !err || err == -ERESTART || c.abandoned;
	lo->abandoned |= c.abandoned;
	if (err == -RIO_FS_EGRACE)
		return rest(RETRY_MS);
	return err == -ERESTART ? 0 : err;
}

/*
 * A downgrade takes a ticket if it can: a long call would give up the write lock when it
 * is granted, even if the waiter had left by then.
 */
static int wait_for_change(struct waiter *w)
{
	const struct lock_request *r = &w->request;
	bool has_call = nr_wait_calls < WAIT_CALLS_MAX;

	if (locks.recovering || (locks.stamp && w->ticket))
		return 0;
	if (locks.stamp && (!has_call || lock_owner_downgrades(r->owner, &r->range)))
		return take_ticket(w);
	if (has_call)
		return wait_in_call(w);
	w->poll_ms = MIN(2 * w->poll_ms ?: RETRY_MS, POLL_MAX_MS);
	return rest(w->poll_ms);
}

static void heed_signals(struct waiter *w, bool heed)
{
	pthread_mutex_unlock(&locks.lock);
	caller_heed_signals(w->request.req, heed);
	pthread_mutex_lock(&locks.lock);
}

/* A downgrade that is abandoned may cost the write lock, so only a kill interrupts its call. */
static int try_until_queued(struct waiter *w)
{
	const struct lock_request *r = &w->request;
	int err;

	do {
		bool downgrades = lock_owner_downgrades(r->owner, &r->range);

		heed_signals(w, !downgrades);
		w->woken = false;
		err = lock_owner_set(r->owner, r->file, &r->range, true,
				     w->ticket ? w->ticket->id : 0);
		if (err != -EAGAIN)
			break;
		if (downgrades)
			heed_signals(w, true);
		err = wait_for_change(w);
	} while (!err);
	return err;
}

/* Unlocks locks.lock, and frees @w. */
static void finish(struct waiter *w, int err)
{
	const struct lock_request *r = &w->request;

	if (w->ticket) {
		TAILQ_REMOVE(&ticket_waiters, w, entry);
		ids_remove(&tickets, w->ticket->id);
		if (err)
			lock_repair_ticket(r->owner, w->ticket);
		else
			ticket_free(w->ticket);
	}
	if (err && w->granted)
		lock_repair_range(r->owner, r->range.start, r->range.end);
	pthread_mutex_unlock(&locks.lock);
	r->finish(r, err);
	free(w);
}

/* libfuse keeps another callback from being set until this has returned. */
static void interrupted(fuse_req_t req, void *waiter)
{
	struct waiter *w = waiter;

	(void)req;
	pthread_mutex_lock(&locks.lock);
	w->interrupted = true;
	nr_parked -= w->parked;
	if (w->parked || task_cancel(&w->resume))
		finish(w, -EINTR);
	else
		pthread_mutex_unlock(&locks.lock);
}

/* Returns -EINPROGRESS if it is parked, -EINTR, or 0 if it is to ask again. */
static int park(struct waiter *w)
{
	heed_signals(w, false);
	pthread_mutex_unlock(&locks.lock);
	fuse_req_interrupt_func(w->request.req, interrupted, w);
	pthread_mutex_lock(&locks.lock);

	if (w->interrupted || w->woken)
		return w->interrupted ? -EINTR : 0;
	w->parked = true;
	nr_parked++;
	if (!listening)
		task_submit(&listener, listen_for_wake_ups);
	listening = true;
	return -EINPROGRESS;
}

static void run(struct waiter *w)
{
	int err;

	pthread_mutex_lock(&locks.lock);
	while ((err = try_until_queued(w)) == -EINPROGRESS) {
		err = park(w);
		if (err == -EINPROGRESS) {
			pthread_mutex_unlock(&locks.lock);
			return;
		}
		if (err)
			break;
	}
	heed_signals(w, false);
	finish(w, err);
}

static void resume(struct task *task)
{
	struct waiter *w = container_of(task, struct waiter, resume);

	caller_begin(fuse_req_ctx(w->request.req)->pid, false);
	run(w);
	caller_end();
}

void waiter_start(const struct lock_request *request)
{
	struct waiter *w = malloc(sizeof(*w));

	if (!w)
		return request->finish(request, -ENOLCK);
	*w = (struct waiter){ .request = *request };
	run(w);
}
