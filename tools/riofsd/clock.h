/* SPDX-License-Identifier: GPL-2.0 */
/* The clock of leases, in nanoseconds. It goes on counting from one run to the next. */
#ifndef RIOFSD_CLOCK_H
#define RIOFSD_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_MS	1000000ULL
#define NS_PER_S	1000000000ULL

static inline uint64_t now_ns(void)
{
	struct timespec t;

	clock_gettime(CLOCK_BOOTTIME, &t);
	return t.tv_sec * NS_PER_S + t.tv_nsec;
}

#endif
