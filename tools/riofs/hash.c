// SPDX-License-Identifier: GPL-2.0
/* Multiplication by a random odd number, a word at a time. */
#include <stdlib.h>
#include <string.h>

#include "hash.h"

static uint64_t multiplier;

void hash_start(void)
{
	multiplier = (uint64_t)arc4random() << 32 | arc4random() | 1;
}

uint64_t hash_bytes(uint64_t start, const void *bytes, size_t len)
{
	const unsigned char *at = bytes;
	uint64_t hash = start * multiplier, word;

	for (; len >= sizeof(word); len -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = (hash ^ hash >> 32 ^ word) * multiplier;
	}
	for (word = 0; len; len--)
		word = word << 8 | *at++;
	hash = (hash ^ hash >> 32 ^ word) * multiplier;
	return (hash ^ hash >> 32) * multiplier;
}
