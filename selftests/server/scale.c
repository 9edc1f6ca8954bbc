// SPDX-License-Identifier: GPL-2.0
/* rio-scale: what many sessions cost one server. It fails if a figure misses its bound. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client.h"

#define OPTIONS		"--key scale"
#define BUSY_DEPTH	16
#define BUSY_SECONDS	4	/* one keepalive of every idle session */
#define RESTARTERS	200

static bool missed;

static void bound(bool kept, const char *what)
{
	if (!kept)
		printf("MISSED: %s\n", what);
	missed |= !kept;
}

static long status_kib(const char *field)
{
	char path[32], line[128];
	long kib = -1;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/status", testd);
	status = fopen(path, "r");
	if (!status)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, field, strlen(field)))
			kib = strtol(line + strlen(field), NULL, 10);
	fclose(status);
	if (kib < 0)
		errx(1, "%s has no %s", path, field);
	return kib;
}

/* A shallow queue spares the client's memory, and changes nothing in the server's. */
static int open_small_session(void)
{
	int session = SESSION(.key = secrets[0], .queue_depth = 8, .connect_timeout_ms = 30000);

	if (!is_served(session))
		exit(1);
	return session;
}

static double calls_per_second(int session)
{
	uint64_t start = clock_us(), calls = 0;

	for (int i = 0; i < BUSY_DEPTH; i++)
		SUBMIT(i, session, TESTD_PEEK, 64, .reply_len = 64);
	for (; clock_us() < start + BUSY_SECONDS * 1000000; calls++) {
		struct probe *p = probe_reap(rio);

		if (probe_fault(p))
			errx(1, "the busy client: %s", probe_fault(p));
		probe_submit(rio, p);
	}
	if (!succeed(0, BUSY_DEPTH))
		exit(1);
	return (double)calls / BUSY_SECONDS;
}

static void settle(int sessions)
{
	if (!REACHES(credits, sessions * 4) ||
	    !testd_await(testd, "buffer_bytes", 0, sessions * 4096))
		exit(1);
}

static void idle_sessions(void)
{
	int busy = SESSION(.key = secrets[0]), count = 0;
	double alone = calls_per_second(busy);
	long own, all;

	settle(1);
	own = status_kib("RssAnon:");
	all = status_kib("VmRSS:");
	printf("%13s %13s %13s %13s %9s\n", "idle sessions", "own KiB each", "with queues",
	       "calls/s", "of alone");
	printf("%13d %13s %13s %13.0f\n", 0, "", "", alone);
	for (int goal = 100; goal <= 1000; goal *= 10) {
		double own_each, all_each, rate;

		for (; count < goal; count++)
			open_small_session();
		settle(count + 1);
		own_each = (double)(status_kib("RssAnon:") - own) / count;
		all_each = (double)(status_kib("VmRSS:") - all) / count;
		rate = calls_per_second(busy);
		printf("%13d %13.1f %13.1f %13.0f %8.1f%%\n", count, own_each, all_each, rate,
		       100 * rate / alone);
		bound(own_each <= 64, "64 KiB for an idle session");
		bound(rate >= 0.9 * alone, "a busy client within 10% of its speed alone");
	}
	printf("%" PRIu64 " of %" PRIu64 " connections on %" PRIu64 " shared queues, %" PRIu64
	       " resizes\n", COUNTER(shared_connections), COUNTER(connections),
	       COUNTER(shared_queues), COUNTER(shared_resizes));
	bound(!COUNTER(resumes), "no connection lost");
}

/* Each session has one call in flight. Returns once the present server has answered all. */
static void serve_all(const uint64_t *old_epochs, uint64_t *epochs)
{
	for (int left = RESTARTERS; left;) {
		struct probe *p = probe_reap(rio);
		ptrdiff_t i = p - probes;

		if (p->call.outcome != RIO_MAY_HAVE_RUN && probe_fault(p))
			errx(1, "session %td: %s", i, probe_fault(p));
		if (!p->call.error && p->call.epoch != old_epochs[i] && !epochs[i]) {
			epochs[i] = p->call.epoch;
			left--;
		}
		probe_submit(rio, p);
	}
}

static void restart(void)
{
	static uint64_t epochs[3][RESTARTERS];
	double seconds;
	uint64_t start;

	for (int i = 0; i < RESTARTERS; i++)
		probe_set(&probes[i], open_small_session(), TESTD_COUNT,
			  (struct testd_args){ .tag = i, .reply_len = 64 }, 64);
	for (int i = 0; i < RESTARTERS; i++)
		probe_submit(rio, &probes[i]);
	serve_all(epochs[0], epochs[1]);

	start = clock_us();
	testd_stop(testd, SIGKILL);
	testd = testd_start(OPTIONS);
	serve_all(epochs[1], epochs[2]);
	seconds = (double)(clock_us() - start) / 1e6;
	printf("%d busy sessions resumed %.2f s after kill -9; %" PRIu64 " on shared queues\n",
	       RESTARTERS, seconds, COUNTER(shared_connections));
	bound(seconds <= 30, "resumption within 30 s");
	for (int i = 0; i < RESTARTERS; i++)
		probe_wait(rio, &probes[i]);
}

static void measure(void (*what)(void))
{
	rig_open();
	testd = testd_start(OPTIONS);
	what();
	bound(rig_close(), "a server that is empty afterwards");
}

int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	write_key("scale", secrets[0]);
	measure(restart);
	measure(idle_sessions);
	return missed;
}
