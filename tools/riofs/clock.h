/* SPDX-License-Identifier: GPL-2.0 */
/* The monotonic clock, in nanoseconds. */
#ifndef RIOFS_CLOCK_H
#define RIOFS_CLOCK_H

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_MS	1000000ULL
#define NS_PER_S	1000000000ULL

static inline uint64_t now_ns(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * NS_PER_S + t.tv_nsec;
}

static inline struct timespec to_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

static inline void raise_to(_Atomic uint64_t *time, uint64_t ns)
{
	uint64_t old = *time;

	while (old < ns && !atomic_compare_exchange_weak(time, &old, ns))
		continue;
}

#endif
