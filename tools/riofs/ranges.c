// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include <rio/fs.h>

#include "ranges.h"

static void push(struct ranges *ranges, struct range range, uint64_t start, uint64_t end)
{
	struct range *last = ranges->count ? &ranges->at[ranges->count - 1] : NULL;

	range.start = start;
	range.end = end;
	if (last && last->type == range.type && last->end + 1 == start)
		last->end = end;
	else
		ranges->at[ranges->count++] = range;
}

int ranges_set(struct ranges *ranges, const struct range *range)
{
	const struct range *old = ranges->at;
	struct ranges result = {};

	if (range->type == RIO_FS_LOCK_UNLOCK && !range->start && range->end == RIO_FS_LOCK_EOF) {
		ranges->count = 0;
		return 0;
	}
	/* At worst it cuts one range in two. */
	result.at = calloc(ranges->count + 2, sizeof(*range));
	if (!result.at)
		return -ENOLCK;
	for (size_t i = 0; i < ranges->count && old[i].start < range->start; i++)
		push(&result, old[i], old[i].start, MIN(old[i].end, range->start - 1));
	if (range->type != RIO_FS_LOCK_UNLOCK)
		push(&result, *range, range->start, range->end);
	for (size_t i = 0; i < ranges->count; i++)
		if (old[i].end > range->end)
			push(&result, old[i], MAX(old[i].start, range->end + 1), old[i].end);

	free(ranges->at);
	*ranges = result;
	return 0;
}
