// SPDX-License-Identifier: GPL-2.0
/*
 * The locks held on a file. One owner's ranges never overlap, and those of one
 * type never touch.
 */
#include <errno.h>
#include <stdlib.h>

#include "log.h"
#include "ranges.h"

bool lock_same_owner(const struct lock *a, const struct lock *b)
{
	return a->client == b->client && a->owner == b->owner && a->flock == b->flock;
}

static bool overlap(const struct lock *a, const struct lock *b)
{
	return a->start <= b->end && b->start <= a->end;
}

static bool joins(const struct lock *a, const struct lock *b)
{
	return a->type == b->type && a->start <= b->end + 1 && b->start <= a->end + 1;
}

static bool covers(const struct lock *a, const struct lock *b)
{
	return a->start <= b->start && b->end <= a->end;
}

static bool splits(const struct lock *want, const struct lock *held)
{
	return held->type != want->type && held->start < want->start && want->end < held->end;
}

const struct lock *lock_conflict(const struct lock *want)
{
	const struct lock *held;

	LIST_FOREACH(held, &want->node->locks, node_link)
		if (held->flock == want->flock && !lock_same_owner(held, want) &&
		    overlap(held, want) &&
		    (held->type == RIO_FS_LOCK_WRITE || want->type == RIO_FS_LOCK_WRITE))
			return held;
	return NULL;
}

bool lock_is_held(const struct lock *want)
{
	const struct lock *held;

	LIST_FOREACH(held, &want->node->locks, node_link)
		if (lock_same_owner(held, want) && held->type == want->type && covers(held, want))
			return true;
	return false;
}

static void insert(struct lock *lock)
{
	node_hold(lock->node);
	LIST_INSERT_HEAD(&lock->node->locks, lock, node_link);
	LIST_INSERT_HEAD(&lock->client->locks, lock, client_link);
	lock->client->nr_locks++;
}

void lock_free(struct lock *lock)
{
	LIST_REMOVE(lock, node_link);
	LIST_REMOVE(lock, client_link);
	lock->client->nr_locks--;
	node_put(lock->node);
	free(lock);
}

/* How many more ranges the owner will hold afterwards. */
static int growth(const struct lock *want)
{
	int more = want->type != RIO_FS_LOCK_UNLOCK;
	const struct lock *held;

	LIST_FOREACH(held, &want->node->locks, node_link)
		if (lock_same_owner(held, want))
			more += splits(want, held) - (joins(held, want) || covers(want, held));
	return more;
}

/* Clears the way for @lock, which grows over what it joins. Returns @spare if unused. */
static struct lock *make_room(struct lock *lock, struct lock *spare)
{
	struct lock *held, *next;

	for (held = LIST_FIRST(&lock->node->locks); held; held = next) {
		next = LIST_NEXT(held, node_link);
		if (!lock_same_owner(held, lock))
			continue;
		if (splits(lock, held)) {
			*spare = *held;
			spare->start = lock->end + 1;
			held->end = lock->start - 1;
			insert(spare);
			return NULL;
		}
		if (joins(held, lock) || covers(lock, held)) {
			lock->start = held->start < lock->start ? held->start : lock->start;
			lock->end = held->end > lock->end ? held->end : lock->end;
			lock_free(held);
		} else if (overlap(held, lock) && held->start < lock->start) {
			held->end = lock->start - 1;
		} else if (overlap(held, lock)) {
			held->start = lock->end + 1;
		}
	}
	return spare;
}

/* Sets or clears @want's range, all or nothing. Conflicts are the caller's business. */
int lock_apply(const struct lock *want)
{
	struct lock *lock, *spare;

	if ((int)want->client->nr_locks + growth(want) > (int)client_limits.locks) {
		say_limited("%s holds %u locks, which is the limit; raise --max-locks",
			    want->client->name, want->client->nr_locks);
		return -ENOLCK;
	}
	lock = malloc(sizeof(*lock));
	spare = malloc(sizeof(*spare));
	if (!lock || !spare) {
		free(lock);
		free(spare);
		return -ENOLCK;
	}

	*lock = *want;
	free(make_room(lock, spare));
	if (lock->type == RIO_FS_LOCK_UNLOCK)
		free(lock);
	else
		insert(lock);
	return 0;
}
