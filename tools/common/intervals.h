/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * A set of intervals that may overlap. Every operation takes logarithmic time,
 * and none allocates. tsearch() cannot do this, as it keeps nothing about a subtree.
 */
#ifndef RIO_COMMON_INTERVALS_H
#define RIO_COMMON_INTERVALS_H

#include <stdint.h>

/* The user sets the first four members, and leaves them alone while it is in a set. */
struct interval {
	uint64_t start;
	uint64_t end;			/* inclusive */
	uint64_t order;			/* lower is older; no two with one start share it */
	const void *tag;		/* whose it is */

	struct interval *child[2];
	/* Of the subtree: the one that ends last, and the same among those with other tags. */
	struct interval *farthest, *runner_up;
	struct interval *oldest;
	int height;
};

/* Zero it to start. */
struct intervals {
	struct interval *root;
};

void intervals_add(struct intervals *set, struct interval *new);
void intervals_remove(struct intervals *set, struct interval *old);

/* These find one that overlaps the bounds. With @but, those with that tag do not count. */
struct interval *intervals_first(const struct intervals *set, uint64_t start, uint64_t end,
				 const void *but);
/* Of many, it gives one from about the middle. */
struct interval *intervals_any(const struct intervals *set, uint64_t start, uint64_t end,
			       const void *but);
/* The oldest that starts within the bounds. */
struct interval *intervals_oldest(const struct intervals *set, uint64_t start, uint64_t end);

#endif
