/* SPDX-License-Identifier: GPL-2.0 */
/* The queue of those who wait for a lock. All of it needs the mutex in lock.c. */
#ifndef RIOFSD_LOCK_QUEUE_H
#define RIOFSD_LOCK_QUEUE_H

#include "lock_owner.h"

enum waiter_state {
	WAITER_NEW,
	WAITER_STALLED,			/* by the grace period */
	WAITER_WATCHES,
	WAITER_RESERVED,		/* the lock is kept for it */
	WAITER_DEADLOCKED,
};

/* A place in the queue. The caller sets the members up to @woken, and zeroes the rest. */
struct waiter {
	struct lock_owner *owner;
	struct range want;
	/* Called when it becomes reserved or deadlocked. It must not change any lock or waiter. */
	void (*woken)(struct waiter *waiter);

	enum waiter_state state;
	uint64_t order;
	struct interval in_table, in_owner, in_client;
	struct lock reservation;
};

/* Returns a lock that keeps @owner from having @want, or NULL. */
const struct lock *lock_conflict(const struct lock_owner *owner, const struct range *want);
/*
 * Queues for a lock that has a conflict or, with @stall, until waiters_unstall(). Returns 0 or
 * -EDEADLK.
 */
int waiter_start(struct waiter *waiter, bool stall);
/* Takes a waiter in any state off the queue. Its reservation goes to whoever is next. */
void waiter_end(struct waiter *waiter);
void waiters_wake(struct lock_table *table, uint64_t start, uint64_t end);
void waiters_unstall(void);

/* Visits those of @owner that watch a lock, or without one, all that are stalled. */
void waiters_visit(const struct lock_owner *owner,
		   void (*visit)(const struct waiter *waiter, void *arg), void *arg);

#endif
