// SPDX-License-Identifier: GPL-2.0
/*
 * The session goes on, so the server still has the locks. An owner that was not at rest is
 * repaired, as after any call without an answer, and FUSE then sends its request again.
 *
 * If that request gave something up, another client may have it by now. So it counts as done,
 * or the repair would try to take the lock back and report it lost.
 */
#include <search.h>
#include <stdlib.h>

#include "lock_repair.h"
#include "lock_restore.h"
#include "lock_store.h"
#include "session.h"

/* Only during the takeover. */
static void *by_serial;

static int compare_owners(const void *left, const void *right)
{
	uint64_t a = ((const struct lock_owner *)left)->stored->serial;
	uint64_t b = ((const struct lock_owner *)right)->stored->serial;

	return (a > b) - (a < b);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct stored_range * const *a = left, * const *b = right;

	return ((*a)->serial > (*b)->serial) - ((*a)->serial < (*b)->serial);
}

/* An owner is the last of its records to be freed. */
static struct lock_owner *owner_of(uint64_t serial)
{
	struct lock_owner wanted = { .stored = &(struct stored_owner){ .serial = serial } };

	return *(struct lock_owner **)tfind(&wanted, &by_serial, compare_owners);
}

static struct range range_of(const struct stored_lock *s)
{
	return (struct range){ s->start, s->end, s->type, s->pid, s->file };
}

static int restore_owner(void *record)
{
	struct lock_owner *lo = lock_owner_restore(record);

	return lo && tsearch(lo, &by_serial, compare_owners) ? 0 : -ENOMEM;
}

static int restore_range(void *record)
{
	struct stored_range *s = record;
	struct lock_owner *lo = owner_of(s->owner);
	struct range range = range_of(&s->lock);

	lock_store_append(lo, s);
	return ranges_set(&lo->ranges, &range, SIZE_MAX);
}

static int restore_ticket(void *record)
{
	struct ticket *ticket = malloc(sizeof(*ticket));
	struct stored_ticket *s = record;

	if (!ticket)
		return -ENOMEM;
	*ticket = (struct ticket){ .id = s->id, .stored = s };
	lock_repair_ticket(owner_of(s->owner), ticket);
	return 0;
}

/* The open files that hear if the locks turn out to be lost, even those that were being given up. */
static int find_files(struct lock_owner *lo)
{
	struct file *file = file_find(lo->stored->file);
	struct range held;

	if (file && !lock_context_add(lo, file))
		return -ENOMEM;
	for (uint64_t at = 0; ranges_first(&lo->ranges, at, RIO_FS_LOCK_EOF, &held); at = held.end + 1) {
		file = file_find(held.source);
		if (!file)
			continue;
		if (!lock_context_add(lo, file))
			return -ENOMEM;
		lo->grants[held.type] = file->remote.grant;
		lo->pid = held.pid;
	}
	return 0;
}

static int finish_owner(struct lock_owner *lo)
{
	struct stored_owner *s = lo->stored;
	struct range intent = range_of(&s->intent);

	if (find_files(lo) || (s->intends && lock_store_set(lo, &intent)))
		return -ENOMEM;
	if (s->intends && file_find(intent.source))
		lo->grants[intent.type] = file_find(intent.source)->remote.grant;
	lock_store_intend(lo, NULL);
	if (s->in_doubt) {
		lo->inherited = true;
		lo->unconfirmed = true;
		lo->needs_commit = true;
		lo->at_risk = true;
		lock_repair_range(lo, s->doubt_start, s->doubt_end);
	}
	return 0;
}

static void keep(void *lo)
{
	(void)lo;
}

int locks_restore(void)
{
	struct lock_owner *lo, *next;
	int err;

	pthread_mutex_lock(&locks.lock);
	locks.epoch = store->lock_epoch;
	locks.stamp_epoch = store->lock_epoch;
	locks.stamp = store->lock_stamp;
	if (locks.epoch)
		locks_check_epoch();

	err = store_each(STORED_OWNER, NULL, restore_owner) ?:
	      store_each(STORED_RANGE, compare_ranges, restore_range) ?:
	      store_each(STORED_TICKET, NULL, restore_ticket);
	tdestroy(by_serial, keep);
	for (lo = TAILQ_FIRST(&locks.all); lo && !err; lo = next) {
		next = TAILQ_NEXT(lo, entry);
		err = finish_owner(lo);
		lock_owner_put(lo);
	}
	/* After an error the daemon exits, and until then no repair may run. */
	if (!err)
		pthread_mutex_unlock(&locks.lock);
	return err;
}
