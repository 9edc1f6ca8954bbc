/* SPDX-License-Identifier: GPL-2.0 */
/* Offsets in an open directory, which fit in 31 bits whatever the server's cookies are. */
#ifndef RIOFS_OFFSETS_H
#define RIOFS_OFFSETS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Zero it to start. */
struct offsets {
	struct pair *pairs;	/* a hash table by offset */
	size_t size, count;
};

/* Returns -ENOMEM without memory. */
off_t offset_of_cookie(struct offsets *o, uint64_t cookie);
uint64_t cookie_of_offset(const struct offsets *o, off_t offset);
/* Takes over an offset that an earlier daemon gave out. Returns 0 or -ENOMEM. */
int offsets_restore(struct offsets *o, uint64_t offset, uint64_t cookie);
/* The listing starts over. */
void offsets_rewind(struct offsets *o);
void offsets_free(struct offsets *o);

#endif
