/* SPDX-License-Identifier: GPL-2.0 */
/* The queue of those who wait for a lock. All of it needs the locks' mutex. */
#ifndef RIOFSD_LOCK_QUEUE_H
#define RIOFSD_LOCK_QUEUE_H

#include "lock_owner.h"

enum waiter_state {
	WAITER_NEW,
	WAITER_STALLED,			/* by the grace period */
	WAITER_WATCHES,
	WAITER_ASKS,			/* the lock is kept for it, if the backend agrees */
	WAITER_POLLS,			/* the backend has refused */
	WAITER_RESERVED,		/* the lock is kept for it */
	WAITER_FAILED,
};

/* Something outside a table that must agree to each lock, and hear of each unlock. */
struct lock_backend {
	/* One of the members below has changed, or the last owner has gone. It changes no lock. */
	void (*has_work)(struct lock_backend *backend);
	struct intervals asking, polling;	/* the waiters in those states */
	struct span released;	/* around all that has become less locked; the backend clears it */
};

/* A place in the queue. The caller sets the members up to @woken, and zeroes the rest. */
struct waiter {
	struct lock_owner *owner;
	struct range want;
	/* Called when it becomes reserved or failed. It must not change any lock or waiter. */
	void (*woken)(struct waiter *waiter);

	enum waiter_state state;
	int error;			/* why it has failed */
	uint64_t order;
	struct interval in_table, in_owner, in_client;
	struct lock reservation;
};

/* Returns a lock that keeps @owner from having @want, or NULL. */
const struct lock *lock_conflict(const struct lock_owner *owner, const struct range *want);
/* Keeps others out of @want as a lock would, without changing the locks of @owner. */
void lock_reserve(struct lock *reservation, struct lock_owner *owner, const struct range *want);
void lock_unreserve(struct lock *reservation);

/*
 * Queues for a lock. It WATCHES one that has a conflict, POLLS for one that the backend has
 * refused, or is STALLED until waiters_unstall(). Returns 0 or -EDEADLK.
 */
int waiter_start(struct waiter *waiter, enum waiter_state state);
/* Takes a waiter in any state off the queue. Its reservation goes to whoever is next. */
void waiter_end(struct waiter *waiter);
void waiters_wake(struct lock_table *table, uint64_t start, uint64_t end);
void waiters_unstall(void);

/* The oldest that asks, or NULL. */
struct waiter *waiter_asking(const struct lock_backend *backend);
/* Gives it the backend's answer. After -EAGAIN it waits for waiters_poll(). */
void waiter_decide(struct waiter *waiter, int err);
void waiters_poll(struct lock_backend *backend);

/* Visits those of @owner that wait for a holder, or without one, all that are stalled. */
void waiters_visit(const struct lock_owner *owner,
		   void (*visit)(const struct waiter *waiter, void *arg), void *arg);

#endif
