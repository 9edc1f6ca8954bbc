// SPDX-License-Identifier: GPL-2.0
/* Multiplication by a random odd number, a word at a time. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "hash.h"

static uint64_t multiplier;

void hash_start(void)
{
	multiplier = (uint64_t)arc4random() << 32 | arc4random() | 1;
}

uint64_t hash_bytes(uint64_t start, const void *bytes, size_t len)
{
	uint64_t hash = start * multiplier;

	for (size_t at = 0; at < len; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)bytes + at, MIN(len - at, sizeof(word)));
		hash = (hash ^ hash >> 32 ^ word) * multiplier;
	}
	return (hash ^ hash >> 32) * multiplier;
}
