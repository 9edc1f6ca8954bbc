// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "set.h"

void *resize(void *array, size_t count, size_t size)
{
	array = reallocarray(array, count, size);
	if (!array)
		errx(1, "out of memory for %zu MiB", count * size >> 20);
	return array;
}

static uint32_t hash(const char *key, size_t size)
{
	uint64_t sum = 0;
	uint32_t word;

	for (size_t at = 0; at < size; at += sizeof(word)) {
		memcpy(&word, key + at, sizeof(word));
		sum = ((sum << 23 | sum >> 41) ^ word) * 0x9e3779b97f4a7c15ULL;
	}
	return sum >> 32;
}

static uint32_t *find(const struct set *set, const void *key)
{
	uint32_t mask = 2 * set->room - 1, at = hash(key, set->key_size) & mask;

	while (set->buckets[at] &&
	       memcmp(set_key(set, set->buckets[at] - 1), key, set->key_size))
		at = (at + 1) & mask;
	return &set->buckets[at];
}

static void grow(struct set *set)
{
	if (set->room == 1U << 30)
		errx(1, "more than %u states", set->room);
	set->room = set->room ? 2 * set->room : 1024;
	set->keys = resize(set->keys, set->room, set->key_size);
	set->buckets = resize(set->buckets, set->room, 2 * sizeof(*set->buckets));
	memset(set->buckets, 0, 2 * sizeof(*set->buckets) * set->room);
	for (uint32_t i = 0; i < set->count; i++)
		*find(set, set_key(set, i)) = i + 1;
}

uint32_t set_add(struct set *set, const void *key)
{
	uint32_t *bucket;

	if (set->count == set->room)
		grow(set);
	bucket = find(set, key);
	if (!*bucket) {
		memcpy(set->keys + set->count * set->key_size, key, set->key_size);
		*bucket = ++set->count;
	}
	return *bucket - 1;
}

void set_free(struct set *set)
{
	free(set->keys);
	free(set->buckets);
}
