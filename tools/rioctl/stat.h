/* SPDX-License-Identifier: GPL-2.0 */
/* What "rioctl stat" gathers, and the forms in which it prints that. */
#ifndef RIOCTL_STAT_H
#define RIOCTL_STAT_H

#include <jansson.h>

#include "histogram.h"
#include "rioctl.h"

struct counters {
	struct rio_counter *items;
	int count;
};

struct procedure_latency {
	char name[PROCEDURE_NAME_MAX];
	struct histogram histogram;
};

/**
 * struct snapshot - one report's contents. It owns its arrays.
 * @ns: when it was taken
 * @module: this host's counters; none if a server was asked
 * @server: a server's counters
 * @service: the answer of this host's server, if that was asked
 * @sessions: this host's
 * @nr_sessions: negative if they were not wanted, or may not be seen
 * @latencies: of the calls since the previous snapshot
 * @nr_latencies: negative if they were not wanted
 */
struct snapshot {
	uint64_t ns;
	struct counters module;
	struct counters server;
	json_t *service;
	struct rio_session_info *sessions;
	int nr_sessions;
	struct procedure_latency *latencies;
	int nr_latencies;
};

/* With @previous, they tell what has changed since then, and JSON is one line. */
void print_text(const struct snapshot *now, const struct snapshot *previous);
void print_json(const struct snapshot *now, const struct snapshot *previous);
void print_prometheus(const struct snapshot *now);
void print_label(const char *comma, const char *name, const char *value);

/* Their parts for @service. @previous may be NULL. */
void print_service_text(const json_t *service, const json_t *previous);
void print_service_json(const json_t *service, const char *comma);
void print_service_prometheus(const json_t *service);

#endif /* RIOCTL_STAT_H */
