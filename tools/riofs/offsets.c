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
#include <stdlib.h>

#include "hash.h"
#include "offsets.h"

#define LARGE		(1U << 30)
#define DROPPED_BITS	33
/* A directory that stays open while names come and go must not grow for ever. */
#define KEPT_MAX	65536

struct pair {
	uint32_t offset;
	uint64_t cookie;
};

/* Returns the pair that has @offset, or the free place for it. */
static struct pair *place_of(const struct offsets *o, uint32_t offset)
{
	size_t at = hash_word(offset) >> 32;

	while (o->pairs[at &= o->size - 1].offset && o->pairs[at].offset != offset)
		at++;
	return &o->pairs[at];
}

static int grow(struct offsets *o)
{
	struct offsets larger = { .size = o->size ? o->size * 2 : 1024, .count = o->count };

	larger.pairs = calloc(larger.size, sizeof(*larger.pairs));
	if (!larger.pairs)
		return -ENOMEM;
	for (size_t i = 0; i < o->size; i++)
		if (o->pairs[i].offset)
			*place_of(&larger, o->pairs[i].offset) = o->pairs[i];
	free(o->pairs);
	*o = larger;
	return 0;
}

off_t offset_of_cookie(struct offsets *o, uint64_t cookie)
{
	uint64_t bits = cookie;
	struct pair *pair;
	uint32_t offset;

	if (cookie < LARGE)
		return (off_t)cookie;
	if (o->count >= o->size / 2 && grow(o))
		return -ENOMEM;

	do {
		offset = LARGE | (bits >> DROPPED_BITS & (LARGE - 1));
		pair = place_of(o, offset);
		/* Try the next number of a sequence that visits every number once. */
		bits = bits * 0x9e3779b97f4a7c15ULL + 1;
	} while (pair->offset && pair->cookie != cookie);
	o->count += !pair->offset;
	*pair = (struct pair){ offset, cookie };
	return offset;
}

int offsets_restore(struct offsets *o, uint64_t offset, uint64_t cookie)
{
	struct pair *pair;

	if (offset < LARGE || offset > INT32_MAX)
		return 0;
	if (o->count >= o->size / 2 && grow(o))
		return -ENOMEM;
	pair = place_of(o, offset);
	o->count += !pair->offset;
	*pair = (struct pair){ offset, cookie };
	return 0;
}

uint64_t cookie_of_offset(const struct offsets *o, off_t offset)
{
	const struct pair *pair;

	if (offset < LARGE || offset > INT32_MAX)
		return offset;
	pair = o->size ? place_of(o, offset) : NULL;
	return pair && pair->offset ? pair->cookie : (uint64_t)(offset - LARGE) << DROPPED_BITS;
}

void offsets_rewind(struct offsets *o)
{
	if (o->count > KEPT_MAX)
		offsets_free(o);
}

void offsets_free(struct offsets *o)
{
	free(o->pairs);
	*o = (struct offsets){};
}
