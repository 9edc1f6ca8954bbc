// SPDX-License-Identifier: GPL-2.0
/* "rioctl stat" for people. */
#include <inttypes.h>
#include <stdio.h>

#include "common/address.h"
#include "common/escape.h"
#include "common/proto.h"
#include "stat.h"

static void print_values(const char *title, const struct counters *counters, uint32_t flags)
{
	if (counters->count)
		printf("%s:\n", title);
	for (int i = 0; i < counters->count; i++)
		if (counters->items[i].flags == flags)
			printf("  %-26s %16llu\n", counters->items[i].name, counters->items[i].value);
}

static void print_changes(const struct counters *now, const struct counters *before, double seconds)
{
	for (int i = 0; i < now->count && i < before->count; i++) {
		const struct rio_counter *counter = &now->items[i];
		int64_t change = (int64_t)(counter->value - before->items[i].value);

		if (counter->flags & RIO_COUNTER_GAUGE && counter->value)
			printf("  %-26s %16llu in use\n", counter->name, counter->value);
		else if (!(counter->flags & RIO_COUNTER_GAUGE) && change)
			printf("  %-26s %+16" PRId64 " %14.1f/s\n", counter->name, change,
			       change / seconds);
	}
}

static void print_session(const struct rio_session_info *session)
{
	char peer[RIO_ADDRESS_TEXT_MAX];

	printf("session %llu (%s) with %s: %s, %u of %u connections, %u calls, %u slots\n",
	       session->id, RIO_ESCAPED(session->label), rio_address_format(&session->peer, peer),
	       session_state_name(session), session->lanes_up, session->lanes, session->calls,
	       session->slots);
	if (session->tcp_lanes)
		printf("  connected by: %s\n", rio_transport_name(session));
	if (session->reason[0])
		printf("  last failure: %s\n", RIO_ESCAPED(session->reason));
}

void print_text(const struct snapshot *now, const struct snapshot *previous)
{
	if (previous) {
		double seconds = (now->ns - previous->ns) / 1e9;

		printf("in %.3f s:\n", seconds);
		print_changes(&now->module, &previous->module, seconds);
		print_changes(&now->server, &previous->server, seconds);
	} else {
		print_values("totals", &now->module, 0);
		print_values("in use", &now->module, RIO_COUNTER_GAUGE);
		print_values("server", &now->server, 0);
	}
	if (now->service)
		print_service_text(now->service, previous ? previous->service : NULL);
	for (int i = 0; i < now->nr_sessions; i++)
		if (!previous || now->sessions[i].state != RIO_SESSION_CONNECTED)
			print_session(&now->sessions[i]);

	if (now->nr_latencies >= 0)
		puts(now->nr_latencies ? "latency:" : "latency: no call began and ended");
	for (int i = 0; i < now->nr_latencies; i++) {
		printf("  %-16s %8" PRIu64 " calls: ", now->latencies[i].name,
		       now->latencies[i].histogram.count);
		histogram_print(&now->latencies[i].histogram);
		putchar('\n');
	}
}
