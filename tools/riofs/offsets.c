// SPDX-License-Identifier: GPL-2.0
/*
 * A 32-bit program's readdir() fails at the first offset that does not fit, and
 * FUSE does not say which callers those are. So all get small offsets.
 *
 * A small cookie is its own offset. A large one is known by its upper bits, or by
 * another free number if those are taken, and the open directory remembers it. An
 * offset from some other open has only those bits to go by. That is enough for
 * ext4, whose cookies are hashes in rising order.
 */
#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "offsets.h"

#define LARGE		(1U << 30)
#define DROPPED_BITS	33
/* A directory that stays open while names come and go must not grow for ever. */
#define KEPT_MAX	65536

struct pair {
	uint32_t offset;
	uint64_t cookie;
};

static int compare(const void *a, const void *b)
{
	const struct pair *x = a, *y = b;

	return (x->offset > y->offset) - (x->offset < y->offset);
}

off_t offset_of_cookie(struct offsets *o, uint64_t cookie)
{
	struct pair *pair, **found;
	uint64_t bits = cookie;

	if (cookie < LARGE)
		return (off_t)cookie;
	pair = malloc(sizeof(*pair));
	if (!pair)
		return -ENOMEM;
	pair->cookie = cookie;
	do {
		pair->offset = LARGE | (bits >> DROPPED_BITS & (LARGE - 1));
		found = tsearch(pair, &o->tree, compare);
		/* Try the next number of a sequence that visits every number once. */
		bits = bits * 0x9e3779b97f4a7c15ULL + 1;
	} while (found && (*found)->cookie != cookie);

	if (found && *found == pair)
		o->count++;
	else
		free(pair);
	return found ? (off_t)(*found)->offset : -ENOMEM;
}

uint64_t cookie_of_offset(const struct offsets *o, off_t offset)
{
	struct pair key = { .offset = (uint32_t)offset }, **found;

	if (offset < LARGE || offset > INT32_MAX)
		return offset;
	found = tfind(&key, &o->tree, compare);
	return found ? (*found)->cookie : (uint64_t)(offset - LARGE) << DROPPED_BITS;
}

void offsets_rewind(struct offsets *o)
{
	if (o->count > KEPT_MAX)
		offsets_free(o);
}

void offsets_free(struct offsets *o)
{
	tdestroy(o->tree, free);
	*o = (struct offsets){};
}
