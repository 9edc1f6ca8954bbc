// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

#include "ids.h"

#define FIRST_SIZE	256

struct id_slot {
	void *object;
	uint32_t generation;
	uint32_t next_free;
};

static bool grow(struct ids *ids)
{
	uint32_t size = ids->size ? 2 * ids->size : FIRST_SIZE;
	struct id_slot *slots = size ? reallocarray(ids->slots, size, sizeof(*slots)) : NULL;

	if (!slots)
		return false;
	if (!ids->size)
		ids->first_generation = arc4random() / 2;
	ids->slots = slots;
	ids->size = size;
	return true;
}

static bool use_another(struct ids *ids)
{
	if (ids->used == ids->size && !grow(ids))
		return false;
	ids->slots[ids->used++] = (struct id_slot){ .generation = ids->first_generation };
	return true;
}

uint64_t ids_add(struct ids *ids, void *object)
{
	uint32_t index;

	if (ids->free) {
		index = ids->free - 1;
		ids->free = ids->slots[index].next_free;
	} else {
		if (!use_another(ids))
			return 0;
		index = ids->used - 1;
	}
	ids->slots[index].object = object;
	return (uint64_t)++ids->slots[index].generation << 32 | index;
}

void *ids_find(const struct ids *ids, uint64_t id)
{
	uint32_t index = (uint32_t)id;

	if (index >= ids->used || ids->slots[index].generation != id >> 32)
		return NULL;
	return ids->slots[index].object;
}

void ids_remove(struct ids *ids, uint64_t id)
{
	uint32_t index = (uint32_t)id;

	ids->slots[index].object = NULL;
	/* A slot whose generation would wrap around is not used again. */
	if (ids->slots[index].generation == UINT32_MAX)
		return;
	ids->slots[index].next_free = ids->free;
	ids->free = index + 1;
}

int ids_restore(struct ids *ids, uint64_t id, void *object)
{
	uint32_t index = (uint32_t)id;

	while (index >= ids->used)
		if (!use_another(ids))
			return -ENOMEM;
	ids->slots[index] = (struct id_slot){ .object = object, .generation = id >> 32 };
	return 0;
}

void ids_restored(struct ids *ids)
{
	for (uint32_t index = ids->used; index--;)
		if (!ids->slots[index].object)
			ids_remove(ids, index);
}
