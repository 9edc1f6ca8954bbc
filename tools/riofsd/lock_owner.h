/* SPDX-License-Identifier: GPL-2.0 */
/* Who holds which locks, and who waits for them. All of it needs the mutex in lock.c. */
#ifndef RIOFSD_LOCK_OWNER_H
#define RIOFSD_LOCK_OWNER_H

#include "op.h"

/* One owner on one file. It lasts while it has ranges or references, and holds the node. */
struct lock_owner {
	struct ranges ranges;		/* first, so a lock's tag leads here */
	struct client *client;
	struct node *node;
	uint64_t id;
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
	struct lock_owner *owner;
	struct range want;
	/* It has become reserved or deadlocked. This must not change any lock or waiter. */
	void (*woken)(struct waiter *waiter);

	enum waiter_state state;
	uint64_t order;
	struct interval in_table, in_owner, in_client;
	struct lock reservation;
};

static inline struct lock_table *table_of(const struct lock_owner *owner)
{
	return &owner->node->locks[owner->flock];
}

static inline struct lock_owner *owner_of(const struct lock *lock)
{
	return (struct lock_owner *)lock->at.tag;
}

/* holder.c */
struct lock_owner *lock_owner_find(struct client *client, struct node *node, uint64_t id,
				   bool flock);
/* Returns NULL without memory. */
struct lock_owner *lock_owner_get(struct client *client, struct node *node, uint64_t id,
				  bool flock);
void lock_owner_put(struct lock_owner *owner);
bool lock_owner_has(const struct lock_owner *owner, const struct range *want);
/* Sets or clears a range, all or nothing. Conflicts are the caller's business. */
int lock_owner_set(struct lock_owner *owner, const struct range *want, bool reclaims);
void lock_owner_clear(struct lock_owner *owner);
void lock_owners_clear(struct client *client);

/* waiter.c */
/* A lock that keeps @holder from having @want, or NULL. */
const struct lock *lock_conflict(const struct lock_owner *owner, const struct range *want);
/* Only for a lock that has a conflict, or with @stall. Returns 0 or -EDEADLK. */
int waiter_start(struct waiter *waiter, bool stall);
/* In any state. A reservation goes to whoever is next. */
void waiter_end(struct waiter *waiter);
void waiters_wake(struct lock_table *table, uint64_t start, uint64_t end);
void waiters_unstall(void);

#endif
