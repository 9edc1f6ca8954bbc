// SPDX-License-Identifier: GPL-2.0
/* The ranges and the trees that riofs and riofsd share, against arrays of bytes. */
#include <errno.h>
#include <stdlib.h>

#include <kselftest_harness.h>
#include <rio/fs.h>

#include "common/ranges.h"

#define OWNERS	5
#define BYTES	64
#define FREE	RIO_FS_LOCK_UNLOCK

static struct lock_index all;
static struct ranges owners[OWNERS];
static uint32_t types[OWNERS][BYTES];
static bool reported[BYTES];

static void released(struct ranges *ranges, uint64_t start, uint64_t end)
{
	(void)ranges;
	while (start <= end)
		reported[start++] = true;
}

static size_t count_runs(const uint32_t *bytes)
{
	size_t runs = 0;

	for (int i = 0; i < BYTES; i++)
		runs += bytes[i] != FREE && (!i || bytes[i] != bytes[i - 1]);
	return runs;
}

static struct range random_range(void)
{
	uint64_t start = random() % BYTES;

	return (struct range){ .start = start, .type = random() % 3,
			       .end = start + random() % (BYTES - start) / (1 + random() % 16) };
}

/* Where the lowest of the others' ranges of that type starts, or -1. */
static long first_rival(int who, const struct range *range)
{
	long lowest = -1;

	for (int i = 0; i < OWNERS; i++) {
		long at = (long)range->start;

		while (at <= (long)range->end && types[i][at] != range->type)
			at++;
		if (i == who || at > (long)range->end)
			continue;
		while (at && types[i][at - 1] == range->type)
			at--;
		lowest = lowest < 0 || at < lowest ? at : lowest;
	}
	return lowest;
}

TEST(ranges_split_merge_and_conflict_as_bytes_would)
{
	for (int i = 0; i < OWNERS * BYTES; i++) {
		owners[i / BYTES] = (struct ranges){ .index = &all, .released = released };
		types[i / BYTES][i % BYTES] = FREE;
	}
	srandom(1);
	for (int step = 0; step < 100000; step++) {
		struct range range = random_range(), found;
		int who = (int)(random() % OWNERS);
		uint32_t *now = types[who], next[BYTES];
		size_t room = random() % 4;
		struct interval *rival;
		bool fits;

		for (uint64_t i = 0; i < BYTES; i++)
			next[i] = i >= range.start && i <= range.end ? range.type : now[i];
		fits = count_runs(next) <= count_runs(now) + room;
		memset(reported, 0, sizeof(reported));
		ASSERT_EQ(fits ? 0 : -ENOLCK, ranges_set(&owners[who], &range, room));
		for (int i = 0; i < BYTES; i++) {
			ASSERT_EQ(fits && now[i] != FREE && next[i] != now[i] &&
				  next[i] != RIO_FS_LOCK_WRITE, reported[i]);
			now[i] = fits ? next[i] : now[i];
			ASSERT_EQ(now[i], ranges_first(&owners[who], i, i, &found) ? found.type : FREE);
		}
		ASSERT_EQ(count_runs(now), owners[who].count);

		range = random_range();
		range.type %= FREE;
		rival = intervals_first(&all.by_type[range.type], range.start, range.end, &owners[who]);
		ASSERT_EQ(first_rival(who, &range), rival ? (long)rival->start : -1);
		rival = intervals_any(&all.by_type[range.type], range.start, range.end, &owners[who]);
		ASSERT_EQ(first_rival(who, &range) >= 0, !!rival);
		ASSERT_TRUE(!rival || (rival->tag != &owners[who] && rival->start <= range.end &&
				       rival->end >= range.start));
	}
}

TEST(a_tree_stays_shallow_and_knows_its_oldest)
{
	static struct interval points[4096];
	static bool gone[ARRAY_SIZE(points)];
	const uint64_t count = ARRAY_SIZE(points);
	struct intervals set = {};

	for (uint64_t i = 0; i < count; i++) {
		points[i] = (struct interval){ .start = i, .end = i, .order = i * 2741 % count };
		intervals_add(&set, &points[i]);
	}
	EXPECT_GE(17, set.root->height);
	srandom(1);
	for (uint64_t step = 0; step < count; step++) {
		uint64_t start = random() % count, end = start + random() % (count - start);
		struct interval *oldest = NULL;

		for (uint64_t i = start; i <= end; i++)
			if (!gone[i] && (!oldest || points[i].order < oldest->order))
				oldest = &points[i];
		ASSERT_EQ(oldest, intervals_oldest(&set, start, end));
		if (oldest) {
			gone[oldest->start] = true;
			intervals_remove(&set, oldest);
		}
	}
}

TEST_HARNESS_MAIN
