// SPDX-License-Identifier: GPL-2.0
/*
 * The counters of rio/stats.h.
 */
#include <linux/cpumask.h>

#include "rio/stats.h"

DEFINE_PER_CPU(struct rio_stats, rio_stats);

#define RIO_STAT_NAME(name) #name,

static const char *const rio_stat_names[] = {
	RIO_TOTALS(RIO_STAT_NAME)
	RIO_GAUGES(RIO_STAT_NAME)
};

const char *rio_stat_name(enum rio_stat stat)
{
	return rio_stat_names[stat];
}

u64 rio_stat_read(enum rio_stat stat)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(rio_stats, cpu).value[stat]);
	/* The walk can see a gauge fall on one CPU and miss its rise on another. */
	return max_t(s64, sum, 0);
}
