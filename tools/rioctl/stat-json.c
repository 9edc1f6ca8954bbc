// SPDX-License-Identifier: GPL-2.0
/* "rioctl stat --json". */
#include <inttypes.h>
#include <stdio.h>

#include "common/escape.h"
#include "common/proto.h"
#include "stat.h"

/* With @before, prints the differences from it. */
static void print_object(const char *name, const struct counters *counters, uint32_t flags,
			 const struct counters *before)
{
	const char *comma = "";

	printf("\"%s\": {", name);
	for (int i = 0; i < counters->count; i++) {
		const struct rio_counter *counter = &counters->items[i];

		if (counter->flags != flags)
			continue;
		if (!before)
			printf("%s\"%s\": %llu", comma, counter->name, counter->value);
		else if (i < before->count)
			printf("%s\"%s\": %" PRId64, comma, counter->name,
			       (int64_t)(counter->value - before->items[i].value));
		comma = ", ";
	}
	putchar('}');
}

static void print_session(const struct rio_session_info *session)
{
	printf("{\"id\": %llu, ", session->id);
	print_session_names(session);
	printf(", \"state\": \"%s\", \"epoch\": \"%#llx\", \"lanes\": %u, \"lanes_up\": %u"
	       ", \"slots\": %u, \"calls\": %u, \"max_payload\": %u, \"error\": %d, \"reason\": ",
	       session_state_name(session), session->epoch, session->lanes, session->lanes_up,
	       session->slots, session->calls, session->max_payload, session->error);
	rio_json_string(stdout, session->reason);
	printf(", \"proto\": \"%s\", \"tcp_lanes\": %d", rio_proto_name(session->proto),
	       __builtin_popcount(session->tcp_lanes));
	putchar('}');
}

static void print_latencies(const struct snapshot *now)
{
	printf("\"latency\": {");
	for (int i = 0; i < now->nr_latencies; i++) {
		printf("%s\"%s\": {\"calls\": %" PRIu64 ", \"us\": ", i ? ", " : "",
		       now->latencies[i].name, now->latencies[i].histogram.count);
		histogram_print_json(&now->latencies[i].histogram);
		putchar('}');
	}
	putchar('}');
}

void print_json(const struct snapshot *now, const struct snapshot *previous)
{
	const char *comma = previous ? ", " : ",\n ";
	bool local = now->module.count;

	putchar('{');
	print_object(local ? "totals" : "server", local ? &now->module : &now->server, 0, NULL);
	if (local) {
		fputs(comma, stdout);
		print_object("gauges", &now->module, RIO_COUNTER_GAUGE, NULL);
	}
	if (previous) {
		printf(", \"seconds\": %.6f, ", (now->ns - previous->ns) / 1e9);
		print_object("changes", local ? &now->module : &now->server, 0,
			     local ? &previous->module : &previous->server);
	}
	if (now->service)
		print_service_json(now->service, comma);
	if (now->nr_sessions >= 0) {
		printf("%s\"sessions\": [", comma);
		for (int i = 0; i < now->nr_sessions; i++) {
			fputs(i ? comma : "", stdout);
			print_session(&now->sessions[i]);
		}
		putchar(']');
	}
	if (now->nr_latencies >= 0) {
		fputs(comma, stdout);
		print_latencies(now);
	}
	puts("}");
}
