/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Numbers for things that the kernel or the server knows by number. An id is an
 * index into a table, with that slot's generation in its upper half. So no id
 * is given out twice, a stale one finds nothing, and none is an address.
 * Generations start at random, which keeps one daemon's ids from those of the next.
 */
#ifndef RIOFS_IDS_H
#define RIOFS_IDS_H

#include <stdint.h>

/* Zero it to start. Its user provides the locking. */
struct ids {
	struct id_slot *slots;
	uint32_t size;
	uint32_t used;		/* slots from here on have never been taken */
	uint32_t free;		/* the first free slot's index plus 1, or 0 */
	uint32_t first_generation;
};

/* Returns an id of 2^32 or more, or 0 without memory. */
uint64_t ids_add(struct ids *ids, void *object);
/* Returns NULL for an id that was removed, or never given out. */
void *ids_find(const struct ids *ids, uint64_t id);
void ids_remove(struct ids *ids, uint64_t id);

/* Takes over an earlier daemon's id, or returns -ENOMEM. The second follows the last of those. */
int ids_restore(struct ids *ids, uint64_t id, void *object);
void ids_restored(struct ids *ids);

#endif
