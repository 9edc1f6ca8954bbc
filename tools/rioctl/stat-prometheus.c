// SPDX-License-Identifier: GPL-2.0
/* "rioctl stat --prometheus": the text exposition format. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "common/address.h"
#include "common/escape.h"
#include "stat.h"

static void print_metric(const char *prefix, const struct rio_counter *counter, const char *suffix,
			 const char *type)
{
	printf("# TYPE %s%s%s %s\n%s%s%s %llu\n", prefix, counter->name, suffix, type,
	       prefix, counter->name, suffix, counter->value);
}

/* The text is first escaped as for a terminal, which leaves valid UTF-8 and no line break. */
void print_label(const char *comma, const char *name, const char *value)
{
	char text[4 * PATH_MAX];

	printf("%s%s=\"", comma, name);
	for (const char *c = rio_escape(text, sizeof(text), value); *c; c++) {
		if (*c == '"' || *c == '\\')
			putchar('\\');
		putchar(*c);
	}
	putchar('"');
}

static uint32_t is_up(const struct rio_session_info *session)
{
	return session->state == RIO_SESSION_CONNECTED;
}

static uint32_t connections(const struct rio_session_info *session)
{
	return session->lanes_up;
}

static uint32_t calls(const struct rio_session_info *session)
{
	return session->calls;
}

static void print_sessions(const struct snapshot *now, const char *metric,
			   uint32_t (*value)(const struct rio_session_info *session))
{
	char peer[RIO_ADDRESS_TEXT_MAX];

	if (now->nr_sessions > 0)
		printf("# TYPE %s gauge\n", metric);
	for (int i = 0; i < now->nr_sessions; i++) {
		const struct rio_session_info *session = &now->sessions[i];

		printf("%s{session=\"%llu\"", metric, session->id);
		print_label(",", "label", session->label);
		print_label(",", "peer", rio_address_format(&session->peer, peer));
		printf("} %u\n", value(session));
	}
}

/* These are gauges: they cover one interval, and a Prometheus summary must be cumulative. */
static void print_latencies(const struct snapshot *now)
{
	static const double percents[] = { 50, 90, 99, 100 };

	if (now->nr_latencies > 0)
		puts("# TYPE rio_call_latency_seconds gauge");
	for (int i = 0; i < now->nr_latencies; i++)
		for (size_t j = 0; j < ARRAY_SIZE(percents); j++)
			printf("rio_call_latency_seconds{procedure=\"%s\",percentile=\"%g\"} %.6f\n",
			       now->latencies[i].name, percents[j],
			       histogram_us(&now->latencies[i].histogram, percents[j]) / 1e6);
}

void print_prometheus(const struct snapshot *now)
{
	for (int i = 0; i < now->module.count; i++) {
		bool gauge = now->module.items[i].flags & RIO_COUNTER_GAUGE;

		print_metric("rio_", &now->module.items[i], gauge ? "" : "_total",
			     gauge ? "gauge" : "counter");
	}
	for (int i = 0; i < now->server.count; i++)
		print_metric("rio_server_", &now->server.items[i], "", "untyped");
	print_sessions(now, "rio_session_up", is_up);
	print_sessions(now, "rio_session_connections", connections);
	print_sessions(now, "rio_session_calls", calls);
	print_latencies(now);
	if (now->service)
		print_service_prometheus(now->service);
}
