// SPDX-License-Identifier: GPL-2.0
/* An instance of its own leaves the system's trace buffer, and other tracers, alone. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "rioctl.h"

#define TRACEFS		"/sys/kernel/tracing"
#define INSTANCE_PREFIX	TRACEFS "/instances/rioctl-"
#define EVENT_MARK	": rio_"
#define IDLE_NS		(20 * NS_PER_MS)

static char instance[64];
static int pipe_fd = -1;

/* What has been read, and not yet handled, is from @next to @end. */
static char buffer[16384], *next = buffer, *end = buffer;

static void remove_instance(void)
{
	close(pipe_fd);
	rmdir(instance);
}

/* A rioctl that was killed has left its tracepoints on. */
static void remove_stale_instances(void)
{
	glob_t found;

	glob(INSTANCE_PREFIX "*", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		long pid = strtol(found.gl_pathv[i] + strlen(INSTANCE_PREFIX), NULL, 10);

		if (pid == getpid() || (pid > 0 && kill((pid_t)pid, 0)))
			rmdir(found.gl_pathv[i]);
	}
	globfree(&found);
}

static int open_file(const char *name, int flags)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", instance, name);
	fd = open(path, flags | O_CLOEXEC);
	if (fd < 0)
		die("cannot open %s: %s", path, strerror(errno));
	return fd;
}

static void set(const char *name, const char *value)
{
	int fd = open_file(name, O_WRONLY);

	if (write(fd, value, strlen(value)) < 0)
		die("cannot write '%s' to %s/%s: %s", value, instance, name, strerror(errno));
	close(fd);
}

void trace_events_start(const char *const *events)
{
	static const char *const all[] = { "rio:*", NULL };

	if (access(TRACEFS "/instances", F_OK) && errno == ENOENT)
		die("tracefs is not mounted; run 'mount -t tracefs tracefs " TRACEFS "'");
	if (access(TRACEFS "/events/rio", F_OK) && errno == ENOENT)
		die("the rio module is not loaded; run 'modprobe rio'");
	remove_stale_instances();
	snprintf(instance, sizeof(instance), INSTANCE_PREFIX "%d", getpid());
	catch_interrupts();
	if (mkdir(instance, 0700))
		die("cannot create a trace instance: %s%s", strerror(errno),
		    errno == EACCES ? "; run as root" : "");
	atexit(remove_instance);

	pipe_fd = open_file("trace_pipe", O_RDONLY | O_NONBLOCK);
	set("buffer_size_kb", "8192");
	set("trace_clock", "mono");
	set("options/context-info", "1");
	set("options/latency-format", "0");
	for (events = events ? events : all; *events; events++)
		set("set_event", *events);
}

/* Returns NULL if no whole line has come. */
static char *next_line(void)
{
	char *line, *newline;

	while (!(newline = memchr(next, '\n', end - next))) {
		ssize_t got;

		end -= next - buffer;
		memmove(buffer, next, end - buffer);
		next = buffer;
		got = read(pipe_fd, end, buffer + sizeof(buffer) - end);
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			die("cannot read the trace: %s", strerror(errno));
		if (got <= 0)
			return NULL;
		end += got;
	}
	line = next;
	*newline = '\0';
	next = newline + 1;
	return line;
}

/*
 * A line is "TASK-PID [CPU] FLAGS SECONDS.MICROSECONDS: rio_NAME: FIELDS". A task can
 * name itself anything, so the last mark is the true one.
 */
static bool parse(char *line, struct trace_event *event)
{
	char *mark = NULL, *stamp, *colon;

	for (char *found = line; (found = strstr(found, EVENT_MARK)); found++)
		mark = found;
	if (!mark)
		return false;
	stamp = memrchr(line, ' ', mark - line);
	colon = strstr(mark + 1, ": ");
	if (!stamp || !colon)
		return false;

	*colon = '\0';
	event->ns = strtoull(stamp, &stamp, 10) * NS_PER_SECOND;
	event->ns += strtoull(stamp + 1, NULL, 10) * 1000;
	event->name = mark + strlen(EVENT_MARK);
	event->fields = colon + 2;
	return true;
}

void trace_events_read_until(uint64_t ns, trace_handler *handler, void *arg)
{
	struct trace_event event = { };

	while (event.ns <= ns) {
		uint64_t now = now_ns();
		char *line = next_line();

		if (line && parse(line, &event))
			handler(&event, arg);
		else if (line && !strncmp(line, "CPU:", 4))
			fprintf(stderr, "rioctl: the trace has a gap: %s\n", line);
		else if (!line && (now >= ns || interrupted))
			return;
		else if (!line)
			sleep_until(MIN(now + IDLE_NS, ns));
	}
}

/* Returns what follows the first field that starts with @text, or NULL. */
static const char *after(const char *fields, const char *text, const char *delimiters)
{
	size_t len = strlen(text);

	for (const char *at = fields; (at = strstr(at, text)); at++)
		if ((at == fields || at[-1] == ' ') && strchr(delimiters, at[len]))
			return at + len;
	return NULL;
}

uint64_t trace_field(const struct trace_event *event, const char *name)
{
	const char *value = after(event->fields, name, "=");

	return value && *value ? strtoull(value + 1, NULL, 0) : 0;
}

bool trace_event_is(const struct trace_event *event, const char *name, const char *word)
{
	return !strcmp(event->name, name) && (!word || after(event->fields, word, " "));
}
