/* SPDX-License-Identifier: GPL-2.0 */
/* Who holds which locks. All of it needs the locks' mutex. */
#ifndef RIOFSD_LOCK_OWNER_H
#define RIOFSD_LOCK_OWNER_H

#include <errno.h>

#include "client.h"
#include "common/container.h"
#include "node.h"

/*
 * A process or an open file of a client, as the owner of locks on one file. It lasts while it has
 * ranges or references, and has a reference to @node.
 */
struct lock_owner {
	struct ranges ranges;		/* first, so a lock's tag leads here */
	struct client *client;
	struct node *node;
	uint64_t id;
	bool flock;
	unsigned int refs;
	struct intervals waiting[2];	/* its own waiters, by type */
	struct intervals outside;	/* those of its waiters that depend on the backend */
};

static inline struct lock_table *table_of(const struct lock_owner *owner)
{
	return &owner->node->locks[owner->flock];
}

static inline struct lock_owner *owner_of(const struct lock *lock)
{
	return (struct lock_owner *)lock->at.tag;
}

struct lock_owner *lock_owner_find(struct client *client, struct node *node, uint64_t id,
				   bool flock);
/* Returns NULL without memory. */
struct lock_owner *lock_owner_get(struct client *client, struct node *node, uint64_t id,
				  bool flock);
void lock_owner_put(struct lock_owner *owner);
bool lock_owner_has(const struct lock_owner *owner, const struct range *want);
/* Sets or clears a range, all or nothing. The caller has checked for conflicts. */
int lock_owner_set(struct lock_owner *owner, const struct range *want, bool reclaims);
void lock_owner_clear(struct lock_owner *owner);
void lock_owners_clear(struct client *client);

#endif
