// SPDX-License-Identifier: GPL-2.0
/* rioctl bench: keeps a number of calls in flight, and measures them. */
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <rio/wire.h>

#include "histogram.h"
#include "target.h"

#define DEPTH_MAX	4096
#define APART_MAX	(128 << 20)

static uint64_t count, size = 64, reply_size = 64, depth = 1;
static uint32_t duration_ms;
static bool registered, json;

static const struct option_spec options[] = {
	{ "count N", 'c', OPTION_NUMBER, &count, 1, UINT32_MAX, "stop after N calls" },
	{ "duration SECONDS", 't', OPTION_SECONDS, &duration_ms, 1,
	  .help = "stop after this long (2, without --count)" },
	{ "size BYTES", 's', OPTION_SIZE, &size, 0, RIO_PAYLOAD_MAX, "of each call (64)" },
	{ "reply-size BYTES", 'r', OPTION_SIZE, &reply_size, 0, RIO_PAYLOAD_MAX,
	  "of each reply (64)" },
	{ "depth N", 'd', OPTION_NUMBER, &depth, 1, DEPTH_MAX, "calls in flight (1)" },
	{ "registered", 0, OPTION_FLAG, &registered, .help = "pin the buffers once, not for each call" },
	{ "json", 0, OPTION_FLAG, &json, .help = "print the result as JSON" },
	{ }
};

struct timed_call {
	struct rio_call call;
	uint64_t start_ns;
};

/* @idle holds the @nr_idle calls that are not in flight. */
struct bench {
	struct target target;
	struct rio_diag_bench_args args;
	struct timed_call calls[DEPTH_MAX];
	struct rio_call *idle[DEPTH_MAX];
	unsigned int nr_idle;
	uint64_t unsent;
	struct histogram latency;
};

/*
 * Nobody reads the payload or the replies. But the kernel's DMA checks object to a page that
 * is mapped twice for a device to write, so large replies lie apart where that costs little.
 */
static void prepare_calls(struct bench *bench)
{
	struct rio_call call = target_call(&bench->target, RIO_DIAG_BENCH);
	bool apart = reply_size > RIO_INLINE_MAX && !registered &&
		     reply_size * depth <= APART_MAX;
	size_t stride = apart ? roundup(reply_size, getpagesize()) : 0;
	size_t gap = roundup(size + 1, getpagesize());
	size_t len = gap + stride * (depth - 1) + reply_size;
	char *memory = mmap(NULL, len, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	int buffer = 0;

	if (memory == MAP_FAILED)
		die("out of memory");
	if (registered)
		buffer = rio_buffer_register(bench->target.rio, memory, len);
	if (buffer < 0)
		die("cannot register %zu bytes: %s", len, rio_strerror(buffer));

	bench->args.reply_len = htole32(reply_size);
	call.args = &bench->args;
	call.args_len = sizeof(bench->args);
	call.payload = memory;
	call.payload_len = size;
	call.payload_buffer = buffer;
	call.reply_max = reply_size;
	call.reply_buffer = buffer;
	for (unsigned int i = 0; i < depth; i++) {
		call.reply = memory + gap + i * stride;
		call.context = &bench->calls[i];
		bench->calls[i].call = call;
		bench->idle[bench->nr_idle++] = &bench->calls[i].call;
	}
}

static void complete(struct bench *bench, struct rio_call *call, uint64_t now)
{
	const char *failure = target_failure(&bench->target, call);
	const struct timed_call *timed = call->context;

	if (!failure && call->reply_len != reply_size)
		failure = "the reply has the wrong length";
	if (failure)
		die("a call to %s failed: %s", bench->target.peer, failure);
	histogram_add(&bench->latency, now - timed->start_ns);
	bench->idle[bench->nr_idle++] = call;
}

/* Submits the idle calls, and waits if no more can go, in one system call. Returns the time. */
static uint64_t step(struct bench *bench, uint64_t now)
{
	unsigned int wanted = MIN(bench->nr_idle, bench->unsent);
	struct rio_event events[RIO_BATCH_MAX];
	struct rio_batch batch = {
		.nr_calls = MIN(wanted, RIO_BATCH_MAX),
		.events = events,
		.max_events = RIO_BATCH_MAX,
		.min_events = wanted <= RIO_BATCH_MAX,
		.timeout_ms = -1,
	};
	int err;

	bench->nr_idle -= batch.nr_calls;
	bench->unsent -= batch.nr_calls;
	batch.calls = bench->idle + bench->nr_idle;
	for (unsigned int i = 0; i < batch.nr_calls; i++)
		((struct timed_call *)batch.calls[i]->context)->start_ns = now;

	err = rio_enter(bench->target.rio, &batch);
	if (batch.refusal || (err && err != -EINTR))
		die("cannot call %s: %s", bench->target.peer,
		    rio_strerror(batch.refusal ? batch.refusal : err));
	now = now_ns();
	for (unsigned int i = 0; i < batch.reaped; i++)
		if (events[i].type == RIO_EVENT_CALL)
			complete(bench, events[i].call, now);
	return now;
}

static void report(const struct bench *bench, double seconds)
{
	uint64_t calls = bench->latency.count;
	double rate = calls / seconds, bytes = rate * (size + reply_size);

	if (json) {
		printf("{\"size\": %" PRIu64 ", \"reply_size\": %" PRIu64 ", \"depth\": %" PRIu64
		       ", \"calls\": %" PRIu64 ", \"seconds\": %.6f, \"calls_per_second\": %.1f"
		       ", \"bytes_per_second\": %.0f, \"latency_us\": ",
		       size, reply_size, depth, calls, seconds, rate, bytes);
		histogram_print_json(&bench->latency);
		puts("}");
		return;
	}
	printf("%s: %" PRIu64 " bytes out, %" PRIu64 " back, depth %" PRIu64 "\n",
	       bench->target.peer, size, reply_size, depth);
	printf("%" PRIu64 " calls in %.3f s: %.0f calls/s, %.1f MiB/s\nlatency: ", calls, seconds,
	       rate, bytes / (1 << 20));
	histogram_print(&bench->latency);
	putchar('\n');
}

int bench_main(int argc, char **argv)
{
	const struct syntax syntax = { "bench", "HOST", 1, 1, { options, target_options } };
	const char *host = *parse_arguments(&syntax, argc, argv);
	static struct bench bench;
	uint64_t start, now;

	if (!count && !duration_ms)
		duration_ms = 2000;
	target_open(&bench.target, host, depth);
	prepare_calls(&bench);
	catch_interrupts();

	bench.unsent = count ? count : UINT64_MAX;
	start = now_ns();
	for (now = start; !interrupted && (bench.unsent || bench.nr_idle < depth);) {
		now = step(&bench, now);
		if (duration_ms && now - start >= duration_ms * NS_PER_MS)
			bench.unsent = 0;
	}
	if (!bench.latency.count)
		die("interrupted before %s answered", bench.target.peer);
	report(&bench, (double)(now - start) / NS_PER_SECOND);
	rio_close(bench.target.rio);
	return EXIT_SUCCESS;
}
