// SPDX-License-Identifier: GPL-2.0
/* A histogram whose buckets widen with their values. */
#include <stdio.h>
#include <sys/param.h>

#include "histogram.h"
#include "rioctl.h"

static const struct {
	const char *name;
	double percent;
} marks[] = {
	{ "min", 0 }, { "p50", 50 }, { "p90", 90 }, { "p99", 99 }, { "p99.9", 99.9 }, { "max", 100 },
};

static unsigned int bucket_of(uint64_t ns)
{
	unsigned int shift = 63 - __builtin_clzll(ns | 1 << HISTOGRAM_BITS) - HISTOGRAM_BITS;

	return (shift << HISTOGRAM_BITS) + (ns >> shift);
}

static uint64_t middle_of(unsigned int bucket)
{
	unsigned int shift = MAX(bucket >> HISTOGRAM_BITS, 1) - 1;
	uint64_t first = (uint64_t)(bucket - (shift << HISTOGRAM_BITS)) << shift;

	return first + (UINT64_C(1) << shift) / 2;
}

void histogram_add(struct histogram *histogram, uint64_t ns)
{
	histogram->min_ns = histogram->count++ ? MIN(histogram->min_ns, ns) : ns;
	histogram->max_ns = MAX(histogram->max_ns, ns);
	histogram->buckets[bucket_of(ns)]++;
}

double histogram_us(const struct histogram *histogram, double percent)
{
	double rank = histogram->count * percent / 100;
	unsigned int bucket = 0;

	if (rank > histogram->count - 1.0)
		return histogram->max_ns / 1e3;
	if (rank <= 1)
		return histogram->min_ns / 1e3;
	for (uint64_t seen = histogram->buckets[0]; seen < rank;)
		seen += histogram->buckets[++bucket];
	return MIN(MAX(middle_of(bucket), histogram->min_ns), histogram->max_ns) / 1e3;
}

void histogram_print(const struct histogram *histogram)
{
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		printf("%s%s %.1f", i ? ", " : "", marks[i].name,
		       histogram_us(histogram, marks[i].percent));
	printf(" us");
}

void histogram_print_json(const struct histogram *histogram)
{
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		printf("%s\"%s\": %.3f", i ? ", " : "{", marks[i].name,
		       histogram_us(histogram, marks[i].percent));
	putchar('}');
}
