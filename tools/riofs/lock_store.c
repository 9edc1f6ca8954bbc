// SPDX-License-Identifier: GPL-2.0
/*
 * One change can split and merge several of an owner's ranges, and must still be stored in one
 * step. So the store has a log of the changes. When that grows long, the present ranges are
 * added to it and all before them is dropped, oldest first. It gives the same locks throughout.
 */
#include <stdlib.h>

#include "lock_store.h"

#define LOG_SLACK	8

int lock_store_add(struct lock_owner *lo, const struct rio_fs_handle *grant)
{
	struct stored_owner *s = store_alloc(sizeof(*s));

	if (!s)
		return -ENOMEM;
	s->serial = ++store->last_serial;
	s->id = lo->id;
	s->key = lo->key.id;
	s->flock = lo->key.flock;
	s->fh = lo->fh;
	s->grant = *grant;
	store_publish(s, STORED_OWNER);
	lo->stored = s;
	return 0;
}

static struct stored_lock to_stored(const struct range *range)
{
	return (struct stored_lock){ range->start, range->end, range->source, range->type, range->pid };
}

void lock_store_append(struct lock_owner *lo, struct stored_range *s)
{
	s->next = NULL;
	*(lo->log.count++ ? &lo->log.last->next : &lo->log.first) = s;
	lo->log.last = s;
}

static void log_range(struct lock_owner *lo, struct stored_range *s, const struct range *range)
{
	s->serial = ++store->last_serial;
	s->owner = lo->stored->serial;
	s->lock = to_stored(range);
	store_publish(s, STORED_RANGE);
	lock_store_append(lo, s);
}

static void trim(struct lock_owner *lo, size_t keep)
{
	for (; lo->log.count > keep; lo->log.count--) {
		struct stored_range *s = lo->log.first;

		lo->log.first = s->next;
		store_free(s);
	}
}

static void compact(struct lock_owner *lo)
{
	struct range held;

	for (uint64_t at = 0; ranges_first(&lo->ranges, at, RIO_FS_LOCK_EOF, &held); at = held.end + 1) {
		struct stored_range *s = store_alloc(sizeof(*s));

		if (!s)
			return;
		log_range(lo, s, &held);
	}
	trim(lo, lo->ranges.count);
}

int lock_store_set(struct lock_owner *lo, const struct range *range)
{
	bool clears = range->type == RIO_FS_LOCK_UNLOCK && !range->start &&
		      range->end == RIO_FS_LOCK_EOF;
	struct stored_range *s = clears ? NULL : store_alloc(sizeof(*s));

	if ((!s && !clears) || ranges_set(&lo->ranges, range, SIZE_MAX)) {
		store_free(s);
		return -ENOMEM;
	}
	lock_store_doubt(lo, range->start, range->end);
	if (s)
		log_range(lo, s, range);
	if (!lo->ranges.count || lo->log.count > 2 * lo->ranges.count + LOG_SLACK)
		compact(lo);
	return 0;
}

void lock_store_remove(struct lock_owner *lo)
{
	trim(lo, 0);
	store_free(lo->stored);
}

void lock_store_doubt(struct lock_owner *lo, uint64_t start, uint64_t end)
{
	struct stored_owner *s = lo->stored;

	if (!s->in_doubt || start < s->doubt_start)
		STORE_SET(s->doubt_start, start);
	if (!s->in_doubt || end > s->doubt_end)
		STORE_SET(s->doubt_end, end);
	STORE_SET(s->in_doubt, true);
}

void lock_store_at_rest(struct lock_owner *lo)
{
	if (!lo->unlock_refused)
		STORE_SET(lo->stored->in_doubt, false);
}

void lock_store_intend(struct lock_owner *lo, const struct range *range)
{
	if (range)
		lo->stored->intent = to_stored(range);
	STORE_SET(lo->stored->intends, !!range);
}

struct ticket *ticket_new(const struct lock_owner *lo, uint64_t id)
{
	struct ticket *ticket = malloc(sizeof(*ticket));
	struct stored_ticket *s = ticket ? store_alloc(sizeof(*s)) : NULL;

	if (!s) {
		free(ticket);
		return NULL;
	}
	s->id = id;
	s->owner = lo->stored->serial;
	store_publish(s, STORED_TICKET);
	*ticket = (struct ticket){ .id = id, .stored = s };
	return ticket;
}

void ticket_free(struct ticket *ticket)
{
	store_free(ticket->stored);
	free(ticket);
}
