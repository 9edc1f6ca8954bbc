// SPDX-License-Identifier: GPL-2.0
/* "rioctl stat --server": the file service's calls, by procedure, by export and by client. */
#include <stdio.h>

#include "admin.h"
#include "stat.h"

/* Each is an array in the server's answer. Its items are told apart by the first label. */
static const struct table {
	const char *name;
	const char *labels[4];
} tables[] = {
	{ "procedures", { "procedure" } },
	{ "exports", { "export" } },
	{ "clients", { "client", "address", "key" } },
};

static json_int_t item_of(const json_t *object, const char *array, size_t index)
{
	return json_integer_value(json_array_get(json_object_get(object, array), index));
}

static json_int_t change_of(const json_t *row, const json_t *before, const char *name)
{
	return number_of(row, name) - number_of(before, name);
}

/* Writes the bound below which @percent of the calls since @before were answered. */
static const char *percentile(char text[32], const json_t *service, const json_t *row,
			      const json_t *before, int percent)
{
	size_t last = json_array_size(json_object_get(service, "bucket_us")), i;
	json_int_t seen = 0;

	for (i = 0; i < last; i++) {
		seen += item_of(row, "buckets", i) - item_of(before, "buckets", i);
		if (seen * 100 >= change_of(row, before, "calls") * percent)
			break;
	}
	snprintf(text, 32, "%c%lld", i < last ? '<' : '>',
		 item_of(service, "bucket_us", i < last ? i : last - 1));
	return text;
}

static void print_row(const json_t *service, const struct table *table, const json_t *row,
		      const json_t *before)
{
	json_int_t calls = change_of(row, before, "calls");
	char median[32], tail[32];

	if (!calls)
		return;
	printf("  %12lld %8lld %10.1f %9s %9s %11.1f %11.1f  ", calls,
	       change_of(row, before, "errors"), (double)change_of(row, before, "total_us") / calls,
	       percentile(median, service, row, before, 50),
	       percentile(tail, service, row, before, 99),
	       change_of(row, before, "read_bytes") / 1048576.0,
	       change_of(row, before, "written_bytes") / 1048576.0);
	if (table->labels[1])
		printf("%lld: %s, key %s\n", number_of(row, "client"), SHOWN(row, "address"),
		       SHOWN(row, "key"));
	else
		puts(SHOWN(row, table->labels[0]));
}

void print_service_text(const json_t *service, const json_t *previous)
{
	for (const struct table *t = tables; t < tables + ARRAY_SIZE(tables); t++) {
		const json_t *row;
		size_t i;

		printf("%s:\n  %12s %8s %10s %9s %9s %11s %11s\n", t->name, "calls", "errors",
		       "mean us", "p50 us", "p99 us", "MiB read", "MiB written");
		json_array_foreach(json_object_get(service, t->name), i, row) {
			const json_t *before = find_same(json_object_get(previous, t->name), row,
							 t->labels[0]);

			/* The server may have restarted in between. */
			if (change_of(row, before, "calls") < 0)
				before = NULL;
			print_row(service, t, row, before);
		}
	}
}

void print_service_json(const json_t *service, const char *comma)
{
	printf("%s\"bucket_us\": ", comma);
	print_json_value(json_object_get(service, "bucket_us"));
	for (const struct table *t = tables; t < tables + ARRAY_SIZE(tables); t++) {
		printf("%s\"%s\": ", comma, t->name);
		print_json_value(json_object_get(service, t->name));
	}
}

/* Leaves the braces open. */
static void begin_sample(const struct table *table, const char *metric, const json_t *row)
{
	printf("riofsd_%s_%s{", table->labels[0], metric);
	for (const char *const *label = table->labels; *label; label++) {
		const json_t *value = json_object_get(row, *label);

		if (json_is_integer(value))
			printf("%s=\"%lld\"", *label, json_integer_value(value));
		else
			print_label(label == table->labels ? "" : ",", *label,
				    json_string_value(value) ?: "");
	}
}

static void print_histogram(const json_t *service, const struct table *table, const json_t *row)
{
	const json_t *bound;
	json_int_t seen = 0;
	size_t i;

	json_array_foreach(json_object_get(service, "bucket_us"), i, bound) {
		seen += item_of(row, "buckets", i);
		begin_sample(table, "seconds_bucket", row);
		printf(",le=\"%.7g\"} %lld\n", json_integer_value(bound) / 1e6, seen);
	}
	begin_sample(table, "seconds_bucket", row);
	printf(",le=\"+Inf\"} %lld\n", number_of(row, "calls"));
	begin_sample(table, "seconds_sum", row);
	printf("} %.6f\n", number_of(row, "total_us") / 1e6);
	begin_sample(table, "seconds_count", row);
	printf("} %lld\n", number_of(row, "calls"));
}

static void print_counter(const struct table *table, const json_t *rows, const char *name)
{
	const json_t *row;
	char metric[32];
	size_t i;

	snprintf(metric, sizeof(metric), "%s_total", name);
	printf("# TYPE riofsd_%s_%s counter\n", table->labels[0], metric);
	json_array_foreach(rows, i, row) {
		begin_sample(table, metric, row);
		printf("} %lld\n", number_of(row, name));
	}
}

void print_service_prometheus(const json_t *service)
{
	for (const struct table *t = tables; t < tables + ARRAY_SIZE(tables); t++) {
		const json_t *rows = json_object_get(service, t->name), *row;
		size_t i;

		printf("# TYPE riofsd_%s_seconds histogram\n", t->labels[0]);
		json_array_foreach(rows, i, row)
			print_histogram(service, t, row);
		print_counter(t, rows, "errors");
		print_counter(t, rows, "read_bytes");
		print_counter(t, rows, "written_bytes");
	}
}
