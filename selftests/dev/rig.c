// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/provider.h"
#include "rig.h"

#define PAUSE_MS 5

pid_t server;
struct rio *rio;
int session;

static struct rio *observer;

static struct rio *open_device(void)
{
	struct rio_error error;
	struct rio *opened;

	if (rio_open(&opened, 0, &error))
		errx(1, "%s", error.text);
	return opened;
}

void rig_open(void)
{
	struct rio_config config = config_for(0);

	observer = open_device();
	rio = open_device();
	session = open_session(&config);
}

void rig_close(void)
{
	struct rio_counter *counters;
	int count = rio_counters(observer, &counters);

	kill(server, SIGCONT);
	kill(server, SIGUSR1);
	rio_close(rio);
	for (int i = 0; i < count; i++)
		if (counters[i].flags & RIO_COUNTER_GAUGE)
			await_counter(counters[i].name, 0);
	free(counters);
	await_held(0);
}

pid_t start_other_server(void)
{
	return testd_start("--no-auth --port 7472");
}

const char *status_of(pid_t pid, const char *field)
{
	static char line[256];
	bool found = false;
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);
	file = fopen(line, "r");
	if (!file)
		err(1, "%s", line);
	while (!found && fgets(line, sizeof(line), file))
		found = !strncmp(line, field, strlen(field));
	fclose(file);
	if (!found)
		errx(1, "process %d has no %s", pid, field);
	return line + strlen(field) + 1;
}

void freeze_server(void)
{
	kill(server, SIGSTOP);
	while (*status_of(server, "State:") != 'T')
		usleep(PAUSE_MS * 1000);
}

struct rio_config config_for(uint16_t port)
{
	return (struct rio_config){
		.server = getenv("RIO_ADDR"), .port = port, .no_auth = true, .proto = TEST_PROTO,
	};
}

int open_session(const struct rio_config *config)
{
	struct rio_error error;
	int opened = rio_session_open(rio, config, &error);

	if (opened < 0)
		errx(1, "%s", error.text);
	return opened;
}

int raw(unsigned long request, void *arg)
{
	return ioctl(rio_fd(rio), request, arg) < 0 ? -errno : 0;
}

void set_depth(unsigned int depth)
{
	if (raw(RIO_DEV_SETUP, &(struct rio_dev_setup){ sizeof(struct rio_dev_setup), .depth = depth }))
		err(1, "cannot set the depth to %u", depth);
}

struct rio_call *prepare(struct test_call *call, enum testd_procedure procedure)
{
	static uint32_t serial;

	*call = (struct test_call){
		.call = {
			.session = session,
			.service = TESTD_SERVICE,
			.version = TESTD_VERSION,
			.procedure = procedure,
			.args = &call->args,
			.args_len = sizeof(call->args),
			.results = &call->results,
			.results_max = sizeof(call->results),
			.context = call,
		},
		.args.tag = (getpid() % 4096 * 4096U + __sync_add_and_fetch(&serial, 1)) % TESTD_TAGS,
	};
	return &call->call;
}

void submit(struct rio_call *call)
{
	int taken = rio_submit(rio, &call, 1);

	if (taken != 1)
		errx(1, "cannot submit a call: %s", rio_strerror(taken));
}

void await_held(unsigned int count)
{
	if (!testd_await(server, "waiting", count, count))
		exit(1);
}

void hold(struct test_call *call, enum testd_procedure procedure)
{
	unsigned int held = testd_counter(server, "waiting");

	submit(prepare(call, procedure));
	await_held(held + 1);
}

void release(const struct test_call *call)
{
	struct test_call releasing;

	prepare(&releasing, TESTD_RELEASE);
	releasing.args.tag = call->args.tag;
	if (rio_call(rio, &releasing.call) || releasing.results.released != 1)
		errx(1, "cannot release a call: %s", rio_strerror(releasing.call.error));
}

struct rio_event reap_one(void)
{
	struct rio_event event;
	int count = rio_reap(rio, &event, 1, PATIENCE_MS);

	if (count != 1)
		errx(1, "no event came: %s", strerror(-count));
	return event;
}

int readiness(void)
{
	struct pollfd fd = { rio_fd(rio), POLLIN | POLLOUT, 0 };

	if (poll(&fd, 1, 0) < 0)
		err(1, "poll");
	return fd.revents;
}

uint64_t counter(const char *name)
{
	struct rio_counter *counters;
	int count = rio_counters(observer, &counters), i = 0;
	uint64_t value;

	while (i < count && strcmp(counters[i].name, name))
		i++;
	if (i >= count)
		errx(1, "there is no counter %s", name);
	value = counters[i].value;
	free(counters);
	return value;
}

void await_counter(const char *name, uint64_t value)
{
	for (int waited = 0; counter(name) != value; waited += PAUSE_MS) {
		if (waited > PATIENCE_MS / 2)
			errx(1, "%s stayed at %" PRIu64 ", not %" PRIu64, name, counter(name), value);
		usleep(PAUSE_MS * 1000);
	}
}

void await_completions(void)
{
	await_counter("calls_in_flight", 0);
	if (poll(&(struct pollfd){ rio_fd(rio), POLLIN, 0 }, 1, PATIENCE_MS) != 1)
		errx(1, "calls have completed, but the descriptor is not readable");
}

uint8_t *pages(size_t len)
{
	void *memory = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

void fill(uint8_t *data, size_t len, uint32_t tag)
{
	for (size_t i = 0; i < len; i++)
		data[i] = testd_byte(tag, i);
}

bool is_filled(const uint8_t *data, size_t len, uint32_t tag)
{
	for (size_t i = 0; i < len; i++)
		if (data[i] != testd_byte(tag, i))
			return false;
	return true;
}
