// SPDX-License-Identifier: GPL-2.0
/* rioctl trace: each call's timeline, or the bare events, here or in the kernel log. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/escape.h"
#include "options.h"
#include "tracker.h"

#define TIMELINE_MAX	16384	/* bytes of text; a call that lasts is printed in parts */
#define ROUND_NS	(100 * NS_PER_MS)

static uint64_t only_xid, count, shown;
static uint32_t duration_ms;
static bool events, dmesg;

static const struct option_spec options[] = {
	{ "events", 'e', OPTION_FLAG, &events, .help = "print every tracepoint as it comes" },
	{ "dmesg", 0, OPTION_FLAG, &dmesg, .help = "send every tracepoint to the kernel log" },
	{ "xid XID", 'x', OPTION_NUMBER, &only_xid, 1, UINT64_MAX, "only this call, such as 0x10000" },
	{ "count N", 'c', OPTION_NUMBER, &count, 1, UINT32_MAX, "stop after N calls have ended" },
	{ "duration SECONDS", 't', OPTION_SECONDS, &duration_ms, 1, .help = "stop after this long" },
	{ }
};

/* The events that a timeline shows, by the first entry that matches. */
static const struct {
	const char *name;
	const char *cause;	/* the value of its field "event", or NULL for any */
	const char *step;
} steps[] = {
	{ "msg_queue", NULL, "queued" },
	{ "mr_expose", NULL, "exposed" },
	{ "mr_conceal", NULL, "concealed" },
	{ "tx", "POST_INLINE", "posted" },
	{ "tx", "POST_ADVERT", "posted" },
	{ "tx", "ACK", "acked" },
	{ "tx", "COMPLETION", "completed" },
	{ "tx", "DRAINED", "drained" },
	{ "call_step", "REPLY", "replied" },
	{ "call_step", "START", NULL },
	{ "call_step", NULL, "changed" },
	{ "call_wait", NULL, "still runs" },
	{ "call_end", NULL, "ended" },
};

static void print_event(const struct trace_event *event)
{
	printf("%.6f rio_%s: %s\n", event->ns / 1e9, event->name, trace_event_text(event));
}

/* The kernel takes ten lines in five seconds from one open of /dev/kmsg. */
static void log_event(const struct trace_event *event)
{
	int fd = open("/dev/kmsg", O_WRONLY | O_CLOEXEC);

	if (fd < 0 || dprintf(fd, "<6>rio_%s: %s at=%.6f\n", event->name, trace_event_text(event),
			      event->ns / 1e9) < 0)
		die("cannot write to /dev/kmsg: %s", strerror(errno));
	close(fd);
}

static void print_timeline(struct traced_call *call, const char *remark)
{
	printf("%.6f xid=%#" PRIx64 " conn=%u %s%s\n%s", call->start_ns / 1e9, call->xid, call->conn,
	       call->procedure, remark, call->text ? call->text : "");
	free(call->text);
	call->text = NULL;
}

static void add_step(struct traced_call *call, const struct trace_event *event, const char *step)
{
	const char *details = strchrnul(strstr(trace_event_text(event), "xid="), ' ');
	char *text;

	if (asprintf(&text, "%s%+12" PRId64 " us  %-10s%s\n", call->text ? call->text : "",
		     (int64_t)(event->ns - call->start_ns) / 1000, step, details) < 0)
		die("out of memory");
	free(call->text);
	call->text = text;
	if (strlen(text) > TIMELINE_MAX)
		print_timeline(call, " (so far)");
}

static const char *step_of(const struct trace_event *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (trace_event_is(event, steps[i].name) &&
		    (!steps[i].cause || trace_field_is(event, "event", steps[i].cause)))
			return steps[i].step;
	return NULL;
}

/* A timeline is printed once its last tx is free, which may be after the call has ended. */
static void add_to_timeline(struct tracker *tracker, struct traced_call *call,
			    const struct trace_event *event)
{
	const char *step = step_of(event);

	if (step)
		add_step(call, event, step);
	if (trace_event_is(event, "tx"))
		call->txs += trace_field_is(event, "from", "FREE") -
			     trace_field_is(event, "to", "FREE");
	call->ended |= trace_event_is(event, "call_end");
	if (call->ended && call->txs <= 0) {
		print_timeline(call, "");
		tracker_forget(tracker, call);
		shown++;
	}
}

/* Whether an event outside any timeline is worth a line of its own. */
static bool stands_alone(const struct trace_event *event)
{
	return trace_event_is(event, "conn_state") ||
	       trace_event_is(event, "session_state") ||
	       trace_event_is(event, "unmatched_reply") ||
	       (step_of(event) && !strncmp(event->name, "call_", strlen("call_")));
}

static void handle(const struct trace_event *event, void *tracker)
{
	uint64_t xid = trace_field(event, "xid");
	struct traced_call *call;

	if (count && shown >= count)
		return;
	if (only_xid && xid != only_xid && (xid || !stands_alone(event)))
		return;
	if (dmesg)
		log_event(event);
	if (events)
		print_event(event);
	if (dmesg || events) {
		shown += trace_event_is(event, "call_end");
		return;
	}
	call = tracker_follow(tracker, event);
	if (call)
		add_to_timeline(tracker, call, event);
	if (call ? trace_event_is(event, "unmatched_reply") : stands_alone(event))
		print_event(event);
}

static pid_t spawn(char **command)
{
	pid_t pid;
	int err = posix_spawnp(&pid, *command, NULL, NULL, command, environ);

	if (err)
		die("cannot run '%s': %s", RIO_ESCAPED(*command), strerror(err));
	return pid;
}

/* Returns the exit status of @child, which may be 0 for none. */
static int follow(struct tracker *tracker, pid_t child)
{
	uint64_t end = duration_ms ? now_ns() + duration_ms * NS_PER_MS : UINT64_MAX;
	bool exited = false;
	int status = 0;

	while (!interrupted && !exited && now_ns() < end && (!count || shown < count)) {
		exited = child && waitpid(child, &status, WNOHANG);
		trace_events_read_until(now_ns() + ROUND_NS, handle, tracker);
		fflush(stdout);
	}
	while (!TAILQ_EMPTY(&tracker->calls)) {
		struct traced_call *call = TAILQ_FIRST(&tracker->calls);

		if (!count || shown < count)
			print_timeline(call, call->ended ? " (its tx is not free yet)" : " (in flight)");
		tracker_forget(tracker, call);
	}
	fflush(stdout);
	if (child && !exited) {
		if (interrupted)
			kill(child, interrupted);
		waitpid(child, &status, 0);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int trace_main(int argc, char **argv)
{
	const struct syntax syntax = { "trace", "[-- COMMAND...]", 0, INT_MAX, { options } };
	char **command = parse_arguments(&syntax, argc, argv);
	static struct tracker tracker;
	char mode[16];

	if (dmesg && read_line(mode, sizeof(mode), "/proc/sys/kernel/printk_devkmsg") &&
	    !strcmp(mode, "off"))
		die("the kernel log takes no lines from programs; run 'sysctl kernel.printk_devkmsg=on'");
	tracker_init(&tracker);
	trace_events_start(NULL);
	if (!*command)
		fprintf(stderr, "rioctl: tracing%s; press Ctrl-C to stop\n",
			dmesg ? " into the kernel log" : "");
	return follow(&tracker, *command ? spawn(command) : 0);
}
