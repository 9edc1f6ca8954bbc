// SPDX-License-Identifier: GPL-2.0
/* rioctl stat: gathers counters, sessions and latencies, once or at intervals. */
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "admin.h"
#include "stat.h"
#include "target.h"
#include "tracker.h"

#define SERVER_COUNTERS_MAX 512

static bool json, prometheus, latency, of_server;
static uint32_t interval_ms;
static uint64_t count;

static const struct option_spec options[] = {
	{ "json", 0, OPTION_FLAG, &json, .help = "print JSON; with --interval, a line each time" },
	{ "prometheus", 0, OPTION_FLAG, &prometheus, .help = "print Prometheus's text format" },
	{ "interval SECONDS", 'i', OPTION_SECONDS, &interval_ms, 10,
	  .help = "report again and again, on what has changed" },
	{ "count N", 'c', OPTION_NUMBER, &count, 1, UINT32_MAX, "stop after N such reports" },
	{ "latency", 'l', OPTION_FLAG, &latency,
	  .help = "time each procedure, for the interval or one second" },
	{ "server", 's', OPTION_FLAG, &of_server,
	  .help = "this host's server, by procedure, export and client" },
	ADMIN_STATE_OPTION,
	{ }
};

static struct tracker tracker;

static void fetch_module(struct rio *rio, struct snapshot *snapshot)
{
	snapshot->module.count = rio_counters(rio, &snapshot->module.items);
	if (snapshot->module.count < 0)
		die("cannot read the counters: %s", strerror(-snapshot->module.count));
	snapshot->nr_sessions = list_sessions(rio, &snapshot->sessions);
}

/* The names come from the peer, and go into JSON and metrics as they are. */
static void import_counter(struct rio_counter *to, const struct rio_diag_counter *from)
{
	*to = (struct rio_counter){ .value = le64toh(from->value) };
	for (size_t i = 0; i < sizeof(to->name) - 1 && from->name[i]; i++)
		to->name[i] = strchr("abcdefghijklmnopqrstuvwxyz0123456789", from->name[i]) ?
			      from->name[i] : '_';
}

static void fetch_server(const struct target *target, struct counters *counters)
{
	static struct rio_diag_counter reply[SERVER_COUNTERS_MAX];
	struct rio_call call = target_call(target, RIO_DIAG_COUNTERS);
	const char *failure;

	call.reply = reply;
	call.reply_max = sizeof(reply) < target->max_payload ? sizeof(reply) : target->max_payload;
	rio_call(target->rio, &call);
	failure = target_failure(target, &call);
	if (failure)
		die("cannot read the counters of %s: %s", target->peer, failure);
	counters->count = call.reply_len / sizeof(*reply);
	counters->items = resize(NULL, counters->count, sizeof(*counters->items));
	for (int i = 0; i < counters->count; i++)
		import_counter(&counters->items[i], &reply[i]);
}

static void fetch_own_server(struct snapshot *snapshot)
{
	struct counters *counters = &snapshot->server;
	json_t *all, *value;
	const char *name;

	snapshot->service = admin_ask("stat");
	all = json_object_get(snapshot->service, "server");
	counters->items = resize(NULL, json_object_size(all), sizeof(*counters->items));
	json_object_foreach(all, name, value) {
		struct rio_diag_counter counter = { .value = htole64(json_integer_value(value)) };

		snprintf(counter.name, sizeof(counter.name), "%s", name);
		import_counter(&counters->items[counters->count++], &counter);
	}
}

/* Keeps the procedures in the order of their names. */
static struct histogram *histogram_of(struct snapshot *snapshot, const char *name)
{
	struct procedure_latency *entry;
	int i = 0;

	while (i < snapshot->nr_latencies && strcmp(snapshot->latencies[i].name, name) < 0)
		i++;
	if (i < snapshot->nr_latencies && !strcmp(snapshot->latencies[i].name, name))
		return &snapshot->latencies[i].histogram;

	snapshot->latencies = resize(snapshot->latencies, snapshot->nr_latencies + 1, sizeof(*entry));
	entry = &snapshot->latencies[i];
	memmove(entry + 1, entry, (snapshot->nr_latencies++ - i) * sizeof(*entry));
	memset(entry, 0, sizeof(*entry));
	snprintf(entry->name, sizeof(entry->name), "%s", name);
	return &entry->histogram;
}

static void time_call(const struct trace_event *event, void *snapshot)
{
	struct traced_call *call = tracker_follow(&tracker, event);

	if (call && trace_event_is(event, "call_end")) {
		histogram_add(histogram_of(snapshot, call->procedure), event->ns - call->start_ns);
		tracker_forget(&tracker, call);
	}
}

/* Waits until the time @ns, then takes the snapshot. */
static void take(struct snapshot *snapshot, const struct target *target, uint64_t ns)
{
	*snapshot = (struct snapshot){ .nr_sessions = -1, .nr_latencies = latency ? 0 : -1 };
	if (latency)
		trace_events_read_until(ns, time_call, snapshot);
	else if (ns)
		sleep_until(ns);
	if (of_server)
		fetch_own_server(snapshot);
	else if (target->session)
		fetch_server(target, &snapshot->server);
	else
		fetch_module(target->rio, snapshot);
	snapshot->ns = now_ns();
}

static void release(struct snapshot *snapshot)
{
	free(snapshot->module.items);
	free(snapshot->server.items);
	json_decref(snapshot->service);
	free(snapshot->sessions);
	free(snapshot->latencies);
}

static void print(const struct snapshot *now, const struct snapshot *previous)
{
	if (json)
		print_json(now, previous);
	else if (prometheus)
		print_prometheus(now);
	else
		print_text(now, previous);
	fflush(stdout);
}

static void watch(const struct target *target)
{
	struct snapshot previous, now;
	uint64_t due;

	catch_interrupts();
	take(&previous, target, 0);
	due = previous.ns;
	for (uint64_t done = 0; !interrupted && (!count || done < count); done++) {
		due = (due + interval_ms * NS_PER_MS > previous.ns ? due : previous.ns) +
		      interval_ms * NS_PER_MS;
		take(&now, target, due);
		print(&now, &previous);
		release(&previous);
		previous = now;
	}
	release(&previous);
}

static bool server_is_running(void)
{
	struct rio_error error;
	json_t *status = NULL;
	int err = admin_try("status", 1, &status, &error);

	if (!err)
		json_decref(status);
	return err != -ENOENT;
}

int stat_main(int argc, char **argv)
{
	static const char *const events[] = { "rio_call_start", "rio_call_end", NULL };
	const struct syntax syntax = { "stat", "[HOST]", 0, 1, { options, target_options } };
	const char *host = *parse_arguments(&syntax, argc, argv);
	struct target target = { };
	struct snapshot now;

	admin_place.port = target_port();
	if (json && prometheus)
		usage_error("--json and --prometheus exclude each other");
	if (count && !interval_ms)
		usage_error("--count needs --interval");
	if (latency && host)
		usage_error("--latency times this host's calls, so it takes no HOST");
	of_server |= !!admin_place.state_dir;
	if (of_server && (host || latency))
		usage_error("--server and --state take neither a HOST nor --latency");
	of_server |= !host && !latency && access(RIO_DEV_PATH, F_OK) && server_is_running();

	if (host)
		target_open(&target, host, 0);
	else if (!of_server)
		target.rio = open_device(0);
	if (latency) {
		tracker_init(&tracker);
		trace_events_start(events);
	}

	if (interval_ms) {
		watch(&target);
	} else {
		take(&now, &target, latency ? now_ns() + NS_PER_SECOND : 0);
		print(&now, NULL);
		release(&now);
	}
	rio_close(target.rio);
	return EXIT_SUCCESS;
}
