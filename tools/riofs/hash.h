/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hash whose collisions depend on a secret: multiplication by a random odd number, a word at
 * a time. Use its upper bits. It is inline because each listed name needs several.
 */
#ifndef RIOFS_HASH_H
#define RIOFS_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

extern uint64_t hash_multiplier;

void hash_start(void);

/* After only one product, the top bit would have a known effect that the next word could undo. */
static inline uint64_t hash_word(uint64_t word)
{
	word *= hash_multiplier;
	return (word ^ word >> 32) * hash_multiplier;
}

static inline uint64_t hash_bytes(uint64_t start, const void *bytes, size_t len)
{
	const unsigned char *at = bytes;
	uint64_t hash = hash_word(start ^ hash_multiplier), word;

	for (; len >= sizeof(word); len -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = hash_word(hash ^ word);
	}
	for (word = 0; len; len--)
		word = word << 8 | *at++;
	return hash_word(hash ^ word);
}

/* Returns a number below @size, which is a power of two. */
static inline unsigned int hash_below(uint64_t hash, unsigned int size)
{
	return hash / (UINT64_MAX / size + 1);
}

#endif
