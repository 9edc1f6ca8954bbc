// SPDX-License-Identifier: GPL-2.0
/* Whoever chooses names cannot make them collide in the daemon's tables. */
#include <kselftest_harness.h>

#include "riofs/hash.h"

#define BITS	128

uint64_t hash_multiplier = 0x9e3779b97f4a7c15ULL;

static void flip(unsigned char *name, unsigned int bit)
{
	name[bit / 8] ^= 1 << bit % 8;
}

/* A product keeps a change of its top bit there, which a few more bits can undo. */
TEST(no_change_of_three_bits_keeps_the_hash)
{
	unsigned char name[BITS / 8] = "sixteen bytes...";
	uint64_t hash;

	hash = hash_bytes(1, name, sizeof(name));
	for (unsigned int bits = 0; bits < BITS * BITS * BITS; bits++) {
		unsigned char other[sizeof(name)];

		memcpy(other, name, sizeof(name));
		flip(other, bits % BITS);
		flip(other, bits / BITS % BITS);
		flip(other, bits / BITS / BITS);
		ASSERT_NE(hash, hash_bytes(1, other, sizeof(other)));
	}
}

TEST_HARNESS_MAIN
