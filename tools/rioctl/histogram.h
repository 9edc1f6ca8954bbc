/* SPDX-License-Identifier: GPL-2.0 */
/* Latencies, in constant space. A percentile is within 1% of a sample. */
#ifndef RIOCTL_HISTOGRAM_H
#define RIOCTL_HISTOGRAM_H

#include <stdint.h>

/* Each power of two is cut into 1 << HISTOGRAM_BITS buckets. */
#define HISTOGRAM_BITS		6
#define HISTOGRAM_BUCKETS	((65 - HISTOGRAM_BITS) << HISTOGRAM_BITS)

/* It starts zeroed. */
struct histogram {
	uint64_t count;
	uint64_t min_ns;
	uint64_t max_ns;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t ns);
/* Returns the percentile @percent, in microseconds. */
double histogram_us(const struct histogram *histogram, double percent);
/* "min 1.0, p50 2.0, ... max 9.0 us" */
void histogram_print(const struct histogram *histogram);
/* The same, as a JSON object. */
void histogram_print_json(const struct histogram *histogram);

#endif /* RIOCTL_HISTOGRAM_H */
