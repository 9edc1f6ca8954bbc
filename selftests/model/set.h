/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_SET_H
#define MODEL_SET_H

#include <stddef.h>
#include <stdint.h>

/* Keys of one size, numbered in the order of their arrival. Nothing is lossy. */
struct set {
	size_t key_size;	/* a multiple of 4 */
	uint32_t count;
	uint32_t room;		/* for keys; there are twice as many buckets */
	char *keys;
	uint32_t *buckets;	/* a key's number plus one, or 0 */
};

/* Return: the number of @key, which is the old @set->count if it is new. */
uint32_t set_add(struct set *set, const void *key);
void set_free(struct set *set);

static inline const void *set_key(const struct set *set, uint32_t number)
{
	return set->keys + number * set->key_size;
}

/* reallocarray(), or the end of the program. */
void *resize(void *array, size_t count, size_t size);

#endif /* MODEL_SET_H */
