/* SPDX-License-Identifier: GPL-2.0 */
/* A hash whose collisions nobody can choose. */
#ifndef RIOFS_HASH_H
#define RIOFS_HASH_H

#include <stddef.h>
#include <stdint.h>

void hash_start(void);
/* Use its upper bits. */
uint64_t hash_bytes(uint64_t start, const void *bytes, size_t len);

/* Returns a number below @size, which is a power of two. */
static inline unsigned int hash_below(uint64_t hash, unsigned int size)
{
	return hash / (UINT64_MAX / size + 1);
}

#endif
