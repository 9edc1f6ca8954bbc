// SPDX-License-Identifier: GPL-2.0
/* A session's lock holders, and the limit on their ranges. */
#include <search.h>
#include <stdlib.h>

#include "holder.h"
#include "log.h"

static int compare(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;

	if (a->node != b->node)
		return (uintptr_t)a->node < (uintptr_t)b->node ? -1 : 1;
	if (a->owner != b->owner)
		return a->owner < b->owner ? -1 : 1;
	return a->flock - b->flock;
}

static void released(struct ranges *ranges, uint64_t start, uint64_t end)
{
	waiters_wake(table_of(container_of(ranges, struct holder, ranges)), start, end);
}

struct holder *holder_find(struct client *client, struct node *node, uint64_t owner, bool flock)
{
	struct holder key = { .node = node, .owner = owner, .flock = flock };
	struct holder **found = tfind(&key, &client->locks.holders, compare);

	return found ? *found : NULL;
}

static struct holder *create(struct client *client, struct node *node, uint64_t owner, bool flock)
{
	struct holder *holder = malloc(sizeof(*holder));

	if (!holder)
		return NULL;
	*holder = (struct holder){
		.ranges = { .index = &node->locks[flock].held, .released = released },
		.client = client,
		.node = node,
		.owner = owner,
		.flock = flock,
	};
	if (!tsearch(holder, &client->locks.holders, compare)) {
		free(holder);
		return NULL;
	}
	node_hold(node);
	return holder;
}

struct holder *holder_get(struct client *client, struct node *node, uint64_t owner, bool flock)
{
	struct holder *holder = holder_find(client, node, owner, flock) ?:
				create(client, node, owner, flock);

	if (holder)
		holder->refs++;
	return holder;
}

void holder_put(struct holder *holder)
{
	if (--holder->refs || holder->ranges.count)
		return;
	tdelete(holder, &holder->client->locks.holders, compare);
	node_put(holder->node);
	free(holder);
}

bool holder_has(const struct holder *holder, const struct range *want)
{
	struct range held;

	return ranges_first(&holder->ranges, want->start, want->end, &held) &&
	       held.type == want->type && held.start <= want->start && held.end >= want->end;
}

/*
 * A reclaim may pass the limit. The limit may have been lowered, and a client
 * counts an unlock that got no answer as done, even one that split a range.
 */
int holder_set(struct holder *holder, const struct range *want, bool reclaims)
{
	struct client_locks *locks = &holder->client->locks;
	size_t limit = (size_t)client_limits.locks * (reclaims ? 2 : 1);
	size_t others = locks->nr_ranges - holder->ranges.count;
	int err;

	err = ranges_set(&holder->ranges, want, limit > locks->nr_ranges ? limit - locks->nr_ranges : 0);
	locks->nr_ranges = others + holder->ranges.count;
	if (err == -ENOLCK)
		say_limited("%s holds %zu locks, which is the limit; raise --max-locks",
			    holder->client->name, locks->nr_ranges);
	return err ? -ENOLCK : 0;
}

void holder_clear(struct holder *holder)
{
	static const struct range all = { .end = RIO_FS_LOCK_EOF, .type = RIO_FS_LOCK_UNLOCK };

	holder_set(holder, &all, false);
}

static void destroy(void *arg)
{
	struct holder *holder = arg;

	holder_clear(holder);
	node_put(holder->node);
	free(holder);
}

/* No waiter of @client is left, so its ranges alone keep each holder. */
void holders_clear(struct client *client)
{
	tdestroy(client->locks.holders, destroy);
	client->locks.holders = NULL;
}
