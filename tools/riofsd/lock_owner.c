// SPDX-License-Identifier: GPL-2.0
/*
 * Lock owners. Each session has a tree of them, by file and by the id that the client gave the
 * owner. An owner has the ranges that it holds, which count towards the session's limit.
 */
#include <search.h>
#include <stdlib.h>

#include "lock_owner.h"
#include "lock_queue.h"
#include "log.h"

static int compare(const void *left, const void *right)
{
	const struct lock_owner *a = left, *b = right;

	if (a->node != b->node)
		return (uintptr_t)a->node < (uintptr_t)b->node ? -1 : 1;
	if (a->id != b->id)
		return a->id < b->id ? -1 : 1;
	return a->flock - b->flock;
}

static void released(struct ranges *ranges, uint64_t start, uint64_t end)
{
	waiters_wake(table_of(container_of(ranges, struct lock_owner, ranges)), start, end);
}

struct lock_owner *lock_owner_find(struct client *client, struct node *node, uint64_t id,
				   bool flock)
{
	struct lock_owner key = { .node = node, .id = id, .flock = flock };
	struct lock_owner **found = tfind(&key, &client->locks.owners, compare);

	return found ? *found : NULL;
}

static struct lock_owner *create(struct client *client, struct node *node, uint64_t id, bool flock)
{
	struct lock_owner *owner = malloc(sizeof(*owner));

	if (!owner)
		return NULL;
	*owner = (struct lock_owner){
		.ranges = { .index = &node->locks[flock].held, .released = released },
		.client = client,
		.node = node,
		.id = id,
		.flock = flock,
	};
	if (!tsearch(owner, &client->locks.owners, compare)) {
		free(owner);
		return NULL;
	}
	node_hold(node);
	table_of(owner)->nr_owners++;
	return owner;
}

struct lock_owner *lock_owner_get(struct client *client, struct node *node, uint64_t id, bool flock)
{
	struct lock_owner *owner = lock_owner_find(client, node, id, flock) ?:
				   create(client, node, id, flock);

	if (owner)
		owner->refs++;
	return owner;
}

static void owner_free(struct lock_owner *owner)
{
	struct lock_table *table = table_of(owner);

	if (!--table->nr_owners && table->backend)
		table->backend->has_work(table->backend);
	node_put(owner->node);
	free(owner);
}

void lock_owner_put(struct lock_owner *owner)
{
	if (--owner->refs || owner->ranges.count)
		return;
	tdelete(owner, &owner->client->locks.owners, compare);
	owner_free(owner);
}

bool lock_owner_has(const struct lock_owner *owner, const struct range *want)
{
	struct range held;

	return ranges_first(&owner->ranges, want->start, want->end, &held) &&
	       held.type == want->type && held.start <= want->start && held.end >= want->end;
}

/*
 * A reclaim may pass the limit. The limit may have been lowered, and a client
 * counts an unlock that got no answer as done, even one that split a range.
 */
int lock_owner_set(struct lock_owner *owner, const struct range *want, bool reclaims)
{
	struct client_locks *locks = &owner->client->locks;
	size_t limit = (size_t)client_limits.locks * (reclaims ? 2 : 1);
	size_t others = locks->nr_ranges - owner->ranges.count;
	int err;

	err = ranges_set(&owner->ranges, want,
			 limit > locks->nr_ranges ? limit - locks->nr_ranges : 0);
	locks->nr_ranges = others + owner->ranges.count;
	if (err == -ENOLCK)
		say_limited("%s holds %zu locks, which is the limit; raise --max-locks",
			    owner->client->name, locks->nr_ranges);
	return err ? -ENOLCK : 0;
}

void lock_owner_clear(struct lock_owner *owner)
{
	static const struct range all = { .end = RIO_FS_LOCK_EOF, .type = RIO_FS_LOCK_UNLOCK };

	lock_owner_set(owner, &all, false);
}

static void destroy(void *arg)
{
	struct lock_owner *owner = arg;

	lock_owner_clear(owner);
	owner_free(owner);
}

/* Call it when @client has no waiter left, so that nothing has a reference to an owner. */
void lock_owners_clear(struct client *client)
{
	tdestroy(client->locks.owners, destroy);
	client->locks.owners = NULL;
}
