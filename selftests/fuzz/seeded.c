// SPDX-License-Identifier: GPL-2.0
/* A target as a property test: valid inputs, and the same with a few bytes damaged. */
#include <sys/param.h>

#include <kselftest_harness.h>

#include "target.h"

#define ROUNDS		50000
#define FIELDS_END	96	/* no parser looks further into an input */

static size_t sample(uint8_t data[SAMPLE_MAX])
{
	for (size_t i = 0; i < FIELDS_END; i++)
		data[i] = lrand48();
	return target_sample(data);
}

static size_t damage(uint8_t data[SAMPLE_MAX], size_t len)
{
	size_t at = lrand48() % MIN(len + 1, FIELDS_END);

	switch (lrand48() % 5) {
	case 0:
		data[at] ^= 1 << lrand48() % 8;
		return len;
	case 1:
		data[at] += lrand48() % 2 ? 1 : -1;
		return len;
	case 2:
		memset(data + (at & ~1UL), lrand48() % 2 ? 0xff : 0, 1 << lrand48() % 4);
		return len;
	case 3:
		data[at] = lrand48() % 32;
		return len;
	default:
		return lrand48() % 2 ? at : MIN(len + pick(1, 8), SAMPLE_MAX);
	}
}

TEST(valid_input_is_accepted)
{
	static uint8_t data[SAMPLE_MAX];

	srand48(1);
	for (int round = 0; round < ROUNDS; round++) {
		ASSERT_TRUE(target_check(data, sample(data)))
			TH_LOG("in round %d", round);
	}
}

TEST(damaged_input_is_refused_or_harmless)
{
	static uint8_t data[SAMPLE_MAX];
	int accepted = 0;

	srand48(2);
	for (int round = 0; round < 4 * ROUNDS; round++) {
		size_t len = sample(data);

		for (int blows = pick(1, 3); blows; blows--)
			len = damage(data, len);
		accepted += target_check(data, len);
	}
	/* Both outcomes are common, or the damage tests little. */
	EXPECT_GT(accepted, ROUNDS / 4);
	EXPECT_LT(accepted, 3 * ROUNDS);
}

TEST_HARNESS_MAIN
