/* SPDX-License-Identifier: GPL-2.0 */
/* rio's tracepoints, read through a trace instance that lasts as long as the program. */
#ifndef RIOCTL_EVENTS_H
#define RIOCTL_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

/* An event is valid until its handler returns. */
struct trace_event {
	uint64_t ns;			/* on CLOCK_MONOTONIC, rounded to a microsecond */
	const char *name;		/* without the prefix "rio_" */
	struct tep_event *format;
	struct tep_record *record;
};

typedef void trace_handler(const struct trace_event *event, void *arg);

/* Enables the events in @names, which ends with NULL, or all for NULL. A failure is fatal. */
void trace_events_start(const char *const *names);
/* Handles the events up to the time @ns, oldest first. Returns then, or when interrupted. */
void trace_events_read_until(uint64_t ns, trace_handler *handler, void *arg);

bool trace_event_is(const struct trace_event *event, const char *name);
/* The fields as the kernel prints them: "conn=1 xid=0x10000 ...". The next call overwrites it. */
const char *trace_event_text(const struct trace_event *event);
/* The value of a numeric field, or 0 if the event has no such field. */
uint64_t trace_field(const struct trace_event *event, const char *field);
/* Whether an enumerated field has the value that is printed as @symbol. */
bool trace_field_is(const struct trace_event *event, const char *field, const char *symbol);

#endif /* RIOCTL_EVENTS_H */
