// SPDX-License-Identifier: GPL-2.0
/* rioctl ping: one echo at a time, checked and timed. */
#include <inttypes.h>
#include <stdio.h>

#include <rio/wire.h>

#include "histogram.h"
#include "target.h"

static uint64_t count = 5, size = 64;
static uint32_t interval_ms;
static bool quiet;

static const struct option_spec options[] = {
	{ "count N", 'c', OPTION_NUMBER, &count, 1, UINT32_MAX, "calls to make (5)" },
	{ "size BYTES", 's', OPTION_SIZE, &size, 0, RIO_PAYLOAD_MAX, "of each echo (64)" },
	{ "interval SECONDS", 'i', OPTION_SECONDS, &interval_ms, .help = "between calls (0)" },
	{ "quiet", 'q', OPTION_FLAG, &quiet, .help = "show only failures and the summary" },
	{ }
};

int ping_main(int argc, char **argv)
{
	const struct syntax syntax = { "ping", "HOST", 1, 1, { options, target_options } };
	static struct histogram latency;
	struct target target;
	uint64_t sent = 0;

	target_open(&target, *parse_arguments(&syntax, argc, argv), 0);
	catch_interrupts();
	setlinebuf(stdout);
	while (sent < count && !interrupted) {
		uint64_t ns;
		const char *failure = target_echo(&target, size, sent + 1, &ns);

		if (failure && interrupted)
			break;
		sent++;
		if (failure)
			fprintf(stderr, "rioctl: call %" PRIu64 " to %s: %s\n", sent, target.peer, failure);
		else
			histogram_add(&latency, ns);
		if (!failure && !quiet)
			printf("%" PRIu64 " bytes from %s: call %" PRIu64 ", %.1f us\n", size,
			       target.peer, sent, ns / 1e3);
		if (interval_ms && sent < count)
			sleep_until(now_ns() + interval_ms * NS_PER_MS);
	}

	printf("%" PRIu64 " calls, %" PRIu64 " replies", sent, latency.count);
	if (latency.count) {
		printf("; ");
		histogram_print(&latency);
	}
	putchar('\n');
	rio_close(target.rio);
	return sent && latency.count == sent ? EXIT_SUCCESS : EXIT_FAILURE;
}
