/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RIOFSD_RANGES_H
#define RIOFSD_RANGES_H

#include "client.h"
#include "node.h"

/* A lock, held or asked for. A held one has a reference to @node. */
struct lock {
	LIST_ENTRY(lock) node_link;
	LIST_ENTRY(lock) client_link;
	struct node *node;
	struct client *client;
	uint64_t owner;
	uint64_t start, end;
	uint32_t type, pid;
	bool flock;
};

/* All under the mutex in lock.c. */
bool lock_same_owner(const struct lock *a, const struct lock *b);
const struct lock *lock_conflict(const struct lock *want);
bool lock_is_held(const struct lock *want);
int lock_apply(const struct lock *want);
void lock_free(struct lock *lock);

#endif
