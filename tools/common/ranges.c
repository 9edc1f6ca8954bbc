// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* A change takes logarithmic time for each range that it touches. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include <rio/fs.h>

#include "ranges.h"

struct piece {
	struct interval own;
	struct lock lock;
	uint64_t source;
};

void lock_index_add(struct lock_index *index, struct lock *lock)
{
	lock->at.order = ++index->added;
	intervals_add(&index->by_type[lock->type], &lock->at);
}

void lock_index_remove(struct lock_index *index, struct lock *lock)
{
	intervals_remove(&index->by_type[lock->type], &lock->at);
}

static struct piece *first(const struct ranges *ranges, uint64_t start, uint64_t end)
{
	return (struct piece *)intervals_first(&ranges->own, start, end, NULL);
}

static struct range range_of(const struct piece *piece)
{
	return (struct range){ piece->own.start, piece->own.end, piece->lock.type, piece->lock.pid,
			       piece->source };
}

bool ranges_first(const struct ranges *ranges, uint64_t start, uint64_t end, struct range *found)
{
	const struct piece *piece = start <= end ? first(ranges, start, end) : NULL;

	if (piece)
		*found = range_of(piece);
	return piece;
}

static void publish(struct ranges *ranges, struct piece *piece, const struct range *range)
{
	*piece = (struct piece){
		.own = { .start = range->start, .end = range->end },
		.lock.at = { .start = range->start, .end = range->end, .tag = ranges },
		.lock.type = range->type,
		.lock.pid = range->pid,
		.source = range->source,
	};
	if (ranges->index)
		lock_index_add(ranges->index, &piece->lock);
}

static void keep(struct ranges *ranges, struct piece *piece)
{
	intervals_add(&ranges->own, &piece->own);
	ranges->count++;
}

static void keep_part(struct ranges *ranges, struct piece *piece, struct range range,
		      uint64_t start, uint64_t end)
{
	range.start = start;
	range.end = end;
	publish(ranges, piece, &range);
	keep(ranges, piece);
}

/* Takes the bytes of @want out of @piece. If that splits it, @spare is the second half. */
static void cut(struct ranges *ranges, struct piece *piece, const struct range *want,
		struct piece *spare)
{
	struct range old = range_of(piece);

	intervals_remove(&ranges->own, &piece->own);
	ranges->count--;
	if (ranges->index)
		lock_index_remove(ranges->index, &piece->lock);

	if (old.start < want->start)
		keep_part(ranges, piece, old, old.start, want->start - 1);
	else if (old.end > want->end)
		keep_part(ranges, piece, old, want->end + 1, old.end);
	else
		free(piece);
	if (spare)
		keep_part(ranges, spare, old, want->end + 1, old.end);

	if (ranges->released && want->type != old.type && want->type != RIO_FS_LOCK_WRITE)
		ranges->released(ranges, MAX(old.start, want->start), MIN(old.end, want->end));
}

static bool joins(const struct piece *piece, const struct range *range)
{
	return piece && piece->lock.type == range->type && piece->source == range->source;
}

static struct range widened(const struct ranges *ranges, struct range range)
{
	struct piece *before = range.start ? first(ranges, range.start - 1, range.start - 1) : NULL;
	struct piece *after = first(ranges, range.end + 1, range.end + 1);

	if (joins(before, &range))
		range.start = before->own.start;
	if (joins(after, &range))
		range.end = after->own.end;
	return range;
}

/* Only the first two pieces that overlap can be the first that lies inside. */
static bool swallows_one(const struct ranges *ranges, const struct range *range)
{
	const struct piece *piece = first(ranges, range->start, range->end);

	if (piece && piece->own.start < range->start)
		piece = piece->own.end < range->end ? first(ranges, piece->own.end + 1, range->end) :
						      NULL;
	return piece && piece->own.end <= range->end;
}

int ranges_set(struct ranges *ranges, const struct range *want, size_t room)
{
	struct range range = widened(ranges, *want);
	struct piece *old = first(ranges, range.start, range.end), *new, *spare;
	bool splits = old && old->own.start < range.start && old->own.end > range.end;
	bool adds = range.type != RIO_FS_LOCK_UNLOCK;

	if ((size_t)adds + splits > room && !swallows_one(ranges, &range))
		return -ENOLCK;
	new = adds ? malloc(sizeof(*new)) : NULL;
	spare = splits ? malloc(sizeof(*spare)) : NULL;
	if ((adds && !new) || (splits && !spare)) {
		free(new);
		free(spare);
		return -ENOMEM;
	}

	/* Other owners must never see bytes as free that stay locked. */
	if (new)
		publish(ranges, new, &range);
	if (spare)
		cut(ranges, old, &range, spare);
	while ((old = first(ranges, range.start, range.end)))
		cut(ranges, old, &range, NULL);
	if (new)
		keep(ranges, new);
	return 0;
}

struct flock range_to_flock(const struct range *range)
{
	return (struct flock){
		.l_type = range->type == RIO_FS_LOCK_READ ? F_RDLCK :
			  range->type == RIO_FS_LOCK_WRITE ? F_WRLCK : F_UNLCK,
		.l_start = (off_t)range->start,
		.l_len = range->end == RIO_FS_LOCK_EOF ? 0 : (off_t)(range->end - range->start + 1),
	};
}

struct range range_from_flock(const struct flock *lock)
{
	return (struct range){
		.start = lock->l_start,
		.end = lock->l_len ? (uint64_t)lock->l_start + lock->l_len - 1 : RIO_FS_LOCK_EOF,
		.type = lock->l_type == F_RDLCK ? RIO_FS_LOCK_READ :
			lock->l_type == F_WRLCK ? RIO_FS_LOCK_WRITE : RIO_FS_LOCK_UNLOCK,
	};
}
