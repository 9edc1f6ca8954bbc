/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* One owner's locks on one file, which split and merge as with fcntl(). */
#ifndef RIO_COMMON_RANGES_H
#define RIO_COMMON_RANGES_H

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>

#include "intervals.h"

/* @type is RIO_FS_LOCK_*, and @end is inclusive. */
struct range {
	uint64_t start;
	uint64_t end;
	uint32_t type;
	uint32_t pid;
	uint64_t source;		/* ranges from different sources do not merge */
};

/* The bytes from @start to @end, if @any. */
struct span {
	uint64_t start, end;
	bool any;
};

static inline void span_add(struct span *span, uint64_t start, uint64_t end)
{
	span->start = span->any && span->start < start ? span->start : start;
	span->end = span->any && span->end > end ? span->end : end;
	span->any = true;
}

/* A range among those of all owners. Its tag is the owner's struct ranges. */
struct lock {
	struct interval at;
	uint32_t type;
	uint32_t pid;
};

/* All owners' locks of one kind on one file. */
struct lock_index {
	struct intervals by_type[2];
	uint64_t added;
};

/* Zero it to start. The last two members are optional. */
struct ranges {
	struct intervals own;
	size_t count;
	struct lock_index *index;
	/* These bytes have become less locked. It may change anything but @ranges. */
	void (*released)(struct ranges *ranges, uint64_t start, uint64_t end);
};

void lock_index_add(struct lock_index *index, struct lock *lock);
void lock_index_remove(struct lock_index *index, struct lock *lock);

/*
 * Returns 0; or with nothing changed -ENOMEM, or -ENOLCK if @count would grow by
 * more than @room. Only an unlock that splits a range can fail.
 */
int ranges_set(struct ranges *ranges, const struct range *want, size_t room);
/* Finds the lowest range that overlaps the bounds. */
bool ranges_first(const struct ranges *ranges, uint64_t start, uint64_t end, struct range *found);

/* To and from fcntl()'s form, counted from the start of the file. The pid is left out. */
struct flock range_to_flock(const struct range *range);
struct range range_from_flock(const struct flock *lock);

#endif
