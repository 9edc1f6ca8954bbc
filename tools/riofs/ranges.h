/* SPDX-License-Identifier: GPL-2.0 */
/* One owner's locks on one file: sorted, disjoint, and merged where they touch. */
#ifndef RIOFS_RANGES_H
#define RIOFS_RANGES_H

#include <stddef.h>
#include <stdint.h>

/* @type is RIO_FS_LOCK_*, and @end is inclusive. */
struct range {
	uint64_t start;
	uint64_t end;
	uint32_t type;
	uint32_t pid;
};

struct ranges {
	struct range *at;
	size_t count;
};

/* As fcntl(). Returns 0, or -ENOLCK with nothing changed; never if it drops all. */
int ranges_set(struct ranges *ranges, const struct range *range);

#endif
