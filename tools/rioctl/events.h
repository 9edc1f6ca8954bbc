/* SPDX-License-Identifier: GPL-2.0 */
/* rio's tracepoints, read through a trace instance that lasts as long as the program. */
#ifndef RIOCTL_EVENTS_H
#define RIOCTL_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

/* @name lacks the prefix "rio_". @fields is "conn=1 xid=0x10000 ...". */
struct trace_event {
	uint64_t ns;
	const char *name;
	const char *fields;
};

typedef void trace_handler(const struct trace_event *event, void *arg);

/* Enables @events, a list that ends with NULL, or for NULL all. A failure is fatal. */
void trace_events_start(const char *const *events);
/* Handles events until one that is later than @ns, on CLOCK_MONOTONIC, or that time. */
void trace_events_read_until(uint64_t ns, trace_handler *handler, void *arg);
/* The number after "@name=", or 0 if there is none. */
uint64_t trace_field(const struct trace_event *event, const char *name);
/* Whether the event is @name and, unless @word is NULL, has that among its fields. */
bool trace_event_is(const struct trace_event *event, const char *name, const char *word);

#endif /* RIOCTL_EVENTS_H */
