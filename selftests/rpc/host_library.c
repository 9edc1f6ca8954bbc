// SPDX-License-Identifier: GPL-2.0
/* librio-server inside the test's own process. It runs whenever the test waits. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "lib/provider.h"
#include "host_ops.h"

enum { HELD_MAX = 256 };

bool host_is_running;
static struct rio_server *server;
static struct rio_request *held[HELD_MAX];
static unsigned int nr_held, runs, interrupts;
static bool holding, drained;
static char logged[16384];

static void take_line(void *arg, int priority, const char *line)
{
	size_t len = strlen(logged);

	(void)arg;
	peer_note("      server <%d>: %s", priority, line);
	snprintf(logged + len, sizeof(logged) - len, "%s\n", line);
}

static void answer(struct rio_request *req)
{
	static const uint8_t zeros[PEER_INLINE_MAX];
	size_t len = MIN(req->payload_len, req->reply_max);

	if (req->procedure == HOST_RESULTS) {
		rio_request_reply(req, 0, zeros, MIN(req->reply_max, sizeof(zeros)), 0);
		return;
	}
	if (len)
		memcpy(req->reply, req->payload, len);
	rio_request_reply(req, *(uint32_t *)req->scratch, req->args, req->args_len, len);
}

static void handle(void *arg, struct rio_request *req)
{
	(void)arg;
	*(uint32_t *)req->scratch = ++runs;
	if (!holding)
		answer(req);
	else if (nr_held < HELD_MAX)
		held[nr_held++] = req;
	else
		peer_fail("the server holds at most %d calls", HELD_MAX);
}

static void cancel(void *arg, struct rio_request *req)
{
	(void)arg;
	peer_note("      server: %#" PRIx64 " is cancelled", req->xid);
	interrupts += rio_request_cancelled(req);
}

static void must(int err, const char *what)
{
	if (err < 0)
		peer_fail("%s: %s", what, strerror(-err));
}

static void process(void)
{
	int ret;

	host_is_running = true;
	ret = rio_server_process(server);
	host_is_running = false;
	must(ret, "rio_server_process");
	drained = ret;
}

static void set_paused(bool paused)
{
	peer_watch(paused ? -1 : rio_server_fd(server), process);
}

void host_listen(uint16_t port)
{
	must(test_listen(server, NULL, port), "rio_server_listen");
}

static int try_keys(const uint8_t *first, const uint8_t *second)
{
	struct rio_server_key keys[] = { { .name = "first" }, { .name = "second" } };

	memcpy(keys[0].secret, first, PEER_KEY_SIZE);
	if (second)
		memcpy(keys[1].secret, second, PEER_KEY_SIZE);
	return rio_server_set_keys(server, keys, second ? 2 : 1);
}

static void set_keys(const uint8_t *first, const uint8_t *second)
{
	must(try_keys(first, second), "rio_server_set_keys");
}

static void stop(void)
{
	peer_watch(-1, process);
	host_is_running = true;
	rio_server_destroy(server);
	host_is_running = false;
	server = NULL;
}

static int start(struct rio_server_config *config, const uint8_t *key)
{
	const struct rio_service service = {
		.id = HOST_SERVICE,
		.version = 1,
		.nr_procedures = RIO_DIAG_ECHO + 1,
		.request_size = sizeof(uint32_t),
		.handle = handle,
		.cancel = cancel,
	};
	int err;

	runs = 0;
	logged[0] = '\0';
	config->size = sizeof(*config);
	config->no_auth = !key;
	config->log = take_line;
	host_is_running = true;
	err = rio_server_create(config, &server);
	err = err ?: rio_server_add_service(server, &service);
	if (!err && key)
		err = try_keys(key, NULL);
	err = err ?: test_listen(server, NULL, host_port);
	host_is_running = false;
	if (err)
		stop();
	else
		set_paused(false);
	return err;
}

static void hold(bool on)
{
	holding = on;
	if (holding)
		return;
	for (unsigned int i = 0; i < nr_held; i++)
		answer(held[i]);
	nr_held = 0;
}

static void drain(void)
{
	rio_server_drain(server, NEVER_MS);
}

static bool is_drained(void)
{
	return drained;
}

static uint64_t read_counter(const char *name)
{
	const char *found;
	uint64_t value;

	if (!strcmp(name, "runs"))
		return runs;
	if (!strcmp(name, "held"))
		return nr_held;
	if (!strcmp(name, "interrupts"))
		return interrupts;
	for (unsigned int i = 0; (found = rio_server_counter(server, i, &value)); i++)
		if (!strcmp(found, name))
			return value;
	peer_fail("the server has no counter '%s'", name);
}

static bool has_logged(const char *text)
{
	return strstr(logged, text);
}

const struct host_ops host_library = {
	.start = start,
	.stop = stop,
	.set_keys = set_keys,
	.hold = hold,
	.pause = set_paused,
	.drain = drain,
	.is_drained = is_drained,
	.counter = read_counter,
	.has_logged = has_logged,
};
