// SPDX-License-Identifier: GPL-2.0
/*
 * Reads rio's tracepoints with libtracefs, and decodes them with libtraceevent. They go to a
 * trace instance of our own, which leaves the system's buffer and other tracers alone.
 *
 * Each CPU has its own ring buffer, and a call's events are spread over several. They are merged
 * here by time. The trace is live, so a CPU that was empty has to be looked at again, or the end
 * of a call could come before its start.
 */
#include <errno.h>
#include <fcntl.h>
#include <kbuffer.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <tracefs.h>
#include <unistd.h>

#include "events.h"
#include "rioctl.h"

#define SYSTEM		"rio"
#define EVENT_PREFIX	"rio_"
#define INSTANCE_PREFIX	"rioctl-"
#define BUFFER_KB	8192	/* for each CPU */
#define IDLE_NS		(20 * NS_PER_MS)

/* One CPU's ring buffer, which is read a page at a time. */
struct ring {
	struct tracefs_cpu *reader;
	void *page;
	struct kbuffer *cursor;
	struct tep_record next;		/* its data is NULL when the page is used up */
};

static struct tracefs_instance *instance;
static struct tep_handle *tep;
static struct ring *rings;
static int nr_rings;
static struct trace_seq text;

/* The kernel does not remove an instance while one of its files is open. */
static void remove_instance(void)
{
	for (int i = 0; i < nr_rings; i++)
		tracefs_cpu_close(rings[i].reader);
	tracefs_instance_destroy(instance);
}

/* A rioctl that was killed leaves its instance behind, with the tracepoints still on. */
static int remove_if_stale(const char *name, void *unused)
{
	struct tracefs_instance *stale;
	long pid;

	(void)unused;
	if (strncmp(name, INSTANCE_PREFIX, strlen(INSTANCE_PREFIX)))
		return 0;
	pid = strtol(name + strlen(INSTANCE_PREFIX), NULL, 10);
	if (pid <= 0 || (pid != getpid() && !kill((pid_t)pid, 0)))
		return 0;
	stale = tracefs_instance_alloc(NULL, name);
	if (stale) {
		tracefs_instance_destroy(stale);
		tracefs_instance_free(stale);
	}
	return 0;
}

static void create_instance(void)
{
	/* libtracefs allocates this, and neither frees it nor lets the caller. */
	static const char *folder;
	char name[32];

	/* This comes first, since any other function of libtracefs would mount it. */
	if (tracefs_tracing_dir_is_mounted(false, &folder) <= 0)
		die("tracefs is not mounted; run 'mount -t tracefs tracefs /sys/kernel/tracing'");
	if (!tracefs_dir_exists(NULL, "events/" SYSTEM) && errno == ENOENT)
		die("the rio module is not loaded; run 'modprobe rio'");
	tracefs_instances_walk(remove_if_stale, NULL);
	snprintf(name, sizeof(name), INSTANCE_PREFIX "%d", getpid());
	catch_interrupts();
	instance = tracefs_instance_create(name);
	if (!instance)
		die("cannot create a trace instance: %s%s", strerror(errno),
		    errno == EACCES ? "; run as root" : "");
	atexit(remove_instance);

	if (tracefs_instance_set_buffer_size(instance, BUFFER_KB, -1) < 0)
		die("cannot get a trace buffer of %d KiB for each CPU: %s", BUFFER_KB,
		    strerror(errno));
	if (tracefs_instance_file_write(instance, "trace_clock", "mono") < 0)
		die("cannot set the trace's clock: %s", strerror(errno));
}

/* tracefs_local_events_system() would also load every symbol of the kernel, which is slow. */
static void load_formats(void)
{
	char **names = tracefs_system_events(NULL, SYSTEM);
	int size;
	char *format = tracefs_instance_file_read(instance, "events/header_page", &size);

	tep = tep_alloc();
	if (!names || !format || !tep || tep_parse_header_page(tep, format, size, sizeof(long)))
		die("cannot read the format of the trace: %s", strerror(errno));
	free(format);
	tep_set_file_bigendian(tep, tep_is_bigendian());
	tep_set_long_size(tep, tep_get_header_page_size(tep));

	for (char **name = names; *name; name++) {
		format = tracefs_event_file_read(instance, SYSTEM, *name, "format", &size);
		if (!format || tep_parse_event(tep, format, size, SYSTEM))
			die("cannot read the format of the event %s", *name);
		free(format);
	}
	tracefs_list_free(names);
}

/* tracefs_cpu_open() lacks O_CLOEXEC, so a traced command could keep the instance busy. */
static void open_ring(int cpu)
{
	int fd, size = tep_get_sub_buffer_size(tep);
	struct ring ring = { .next.cpu = cpu };
	char file[64];

	snprintf(file, sizeof(file), "per_cpu/cpu%d/trace_pipe_raw", cpu);
	fd = tracefs_instance_file_open(instance, file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		die("cannot open the trace of CPU %d: %s", cpu, strerror(errno));
	ring.reader = tracefs_cpu_alloc_fd(fd, size, true);
	ring.page = malloc(size);
	ring.cursor = tep_kbuffer(tep);
	if (!ring.reader || !ring.page || !ring.cursor) {
		close(fd);
		die("out of memory");
	}
	rings[nr_rings++] = ring;
}

static void enable(const char *name)
{
	if (tracefs_event_enable(instance, SYSTEM, name))
		die("cannot enable %s: %s", name ? name : "rio's events", strerror(errno));
}

void trace_events_start(const char *const *names)
{
	int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);

	create_instance();
	load_formats();
	trace_seq_init(&text);
	rings = resize(NULL, cpus, sizeof(*rings));
	for (int cpu = 0; cpu < cpus; cpu++)
		open_ring(cpu);
	if (!names)
		enable(NULL);
	for (; names && *names; names++)
		enable(*names);
}

/* Returns false if the ring is empty. That of a CPU which has never been online gives ENODEV. */
static bool read_page(struct ring *ring)
{
	int lost, got = tracefs_cpu_read(ring->reader, ring->page, true);

	if (got < 0 && errno != EAGAIN && errno != EINTR && errno != ENODEV)
		die("cannot read the trace: %s", strerror(errno));
	if (got <= 0)
		return false;
	if (kbuffer_load_subbuffer(ring->cursor, ring->page))
		die("cannot decode the trace");
	lost = kbuffer_missed_events(ring->cursor);
	if (lost > 0)
		fprintf(stderr, "rioctl: the trace has a gap: CPU:%d [LOST %d EVENTS]\n",
			ring->next.cpu, lost);
	else if (lost)
		fprintf(stderr, "rioctl: the trace has a gap: CPU:%d [LOST EVENTS]\n",
			ring->next.cpu);
	ring->next.data = kbuffer_read_event(ring->cursor, &ring->next.ts);
	return true;
}

static void refill(struct ring *ring)
{
	while (!ring->next.data && read_page(ring))
		;
}

static void handle_next(struct ring *ring, trace_handler *handler, void *arg)
{
	struct trace_event event = {
		.ns = (ring->next.ts + 500) / 1000 * 1000,
		.record = &ring->next,
	};

	ring->next.size = kbuffer_event_size(ring->cursor);
	event.format = tep_find_event_by_record(tep, &ring->next);
	if (event.format) {
		event.name = event.format->name + strlen(EVENT_PREFIX);
		handler(&event, arg);
	}
	ring->next.data = kbuffer_next_event(ring->cursor, &ring->next.ts);
	refill(ring);
}

/* @ns has passed. So a ring that is found empty here will get no event from before @ns. */
static void merge_until(uint64_t ns, trace_handler *handler, void *arg)
{
	for (int i = 0; i < nr_rings; i++)
		refill(&rings[i]);
	for (;;) {
		struct ring *oldest = NULL;

		for (struct ring *ring = rings; ring < rings + nr_rings; ring++)
			if (ring->next.data && (!oldest || ring->next.ts < oldest->next.ts))
				oldest = ring;
		if (!oldest || oldest->next.ts > ns)
			return;
		handle_next(oldest, handler, arg);
	}
}

void trace_events_read_until(uint64_t ns, trace_handler *handler, void *arg)
{
	for (;;) {
		bool last = interrupted;
		uint64_t now = now_ns();

		merge_until(MIN(now, ns), handler, arg);
		if (last || now >= ns)
			return;
		sleep_until(MIN(now + IDLE_NS, ns));
	}
}

bool trace_event_is(const struct trace_event *event, const char *name)
{
	return !strcmp(event->name, name);
}

const char *trace_event_text(const struct trace_event *event)
{
	trace_seq_reset(&text);
	tep_print_event(tep, &text, event->record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&text);
	if (text.state != TRACE_SEQ__GOOD)
		die("out of memory");
	return text.buffer;
}

uint64_t trace_field(const struct trace_event *event, const char *field)
{
	unsigned long long value;

	return tep_get_field_val(NULL, event->format, field, event->record, &value, 0) ? 0 : value;
}

/* The numbers may differ between versions of the module, so take them from the event's format. */
bool trace_field_is(const struct trace_event *event, const char *field, const char *symbol)
{
	for (struct tep_print_arg *arg = event->format->print_fmt.args; arg; arg = arg->next) {
		if (arg->type != TEP_PRINT_SYMBOL || arg->symbol.field->type != TEP_PRINT_FIELD ||
		    strcmp(arg->symbol.field->field.name, field))
			continue;
		for (struct tep_print_flag_sym *sym = arg->symbol.symbols; sym; sym = sym->next)
			if (!strcmp(sym->str, symbol))
				return strtoull(sym->value, NULL, 0) == trace_field(event, field);
	}
	return false;
}
