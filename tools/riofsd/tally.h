/* SPDX-License-Identifier: GPL-2.0 */
/* Counts and times of calls. */
#ifndef RIOFSD_TALLY_H
#define RIOFSD_TALLY_H

#include <stdatomic.h>
#include <stdint.h>

/* Each bucket ends four times as late as the one before, and the last one never. */
#define TALLY_BUCKETS		12
#define TALLY_BOUND_US(bucket)	(4ULL << 2 * (bucket))

enum { TALLY_NS = TALLY_BUCKETS, TALLY_ERRORS, TALLY_READ, TALLY_WRITTEN, TALLY_SIZE };

/* Zero it to start. The buckets come first, and add up to the number of calls. */
struct tally {
	_Atomic uint64_t values[TALLY_SIZE];
};

#endif
