/* SPDX-License-Identifier: GPL-2.0 */
/* Who holds which locks, and who waits for them. All of it needs the mutex in lock.c. */
#ifndef RIOFSD_HOLDER_H
#define RIOFSD_HOLDER_H

#include "op.h"

/* One owner on one file. It lasts while it has ranges or references, and holds the node. */
struct holder {
	struct ranges ranges;		/* first, so a lock's tag leads here */
	struct client *client;
	struct node *node;
	uint64_t owner;
	bool flock;
	unsigned int refs;
	struct intervals waiting[2];	/* its part of those in its table */
};

enum waiter_state {
	WAITER_NEW,
	WAITER_STALLED,			/* by the grace period */
	WAITER_WATCHES,
	WAITER_RESERVED,		/* the lock is kept for it */
	WAITER_DEADLOCKED,
};

/* A lock that is waited for. Its user sets the members up to @woken, and zeroes the rest. */
struct waiter {
	struct holder *holder;
	struct range want;
	/* It has become reserved or deadlocked. This must not change any lock or waiter. */
	void (*woken)(struct waiter *waiter);

	enum waiter_state state;
	uint64_t order;
	struct interval in_table, in_holder, in_client;
	struct lock reservation;
};

static inline struct lock_table *table_of(const struct holder *holder)
{
	return &holder->node->locks[holder->flock];
}

static inline struct holder *holder_of(const struct lock *lock)
{
	return (struct holder *)lock->at.tag;
}

/* holder.c */
struct holder *holder_find(struct client *client, struct node *node, uint64_t owner, bool flock);
/* Returns NULL without memory. */
struct holder *holder_get(struct client *client, struct node *node, uint64_t owner, bool flock);
void holder_put(struct holder *holder);
bool holder_has(const struct holder *holder, const struct range *want);
/* Sets or clears a range, all or nothing. Conflicts are the caller's business. */
int holder_set(struct holder *holder, const struct range *want, bool reclaims);
void holder_clear(struct holder *holder);
void holders_clear(struct client *client);

/* waiter.c */
/* A lock that keeps @holder from having @want, or NULL. */
const struct lock *lock_conflict(const struct holder *holder, const struct range *want);
/* Only for a lock that has a conflict, or with @stall. Returns 0 or -EDEADLK. */
int waiter_start(struct waiter *waiter, bool stall);
/* In any state. A reservation goes to whoever is next. */
void waiter_end(struct waiter *waiter);
void waiters_wake(struct lock_table *table, uint64_t start, uint64_t end);
void waiters_unstall(void);

#endif
