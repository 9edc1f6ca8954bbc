// SPDX-License-Identifier: GPL-2.0
/* A real server whose handlers a case controls, and clients for it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "host.h"

struct host host;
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
	size_t len = MIN(req->payload_len, req->reply_max);

	if (len)
		memcpy(req->reply, req->payload, len);
	rio_request_reply(req, *(uint32_t *)req->scratch, req->args, req->args_len, len);
}

static void handle(void *arg, struct rio_request *req)
{
	(void)arg;
	*(uint32_t *)req->scratch = ++host.runs;
	if (!host.hold)
		answer(req);
	else if (host.nr_held < HOST_HELD_MAX)
		host.held[host.nr_held++] = req;
	else
		peer_fail("the server holds at most %d calls", HOST_HELD_MAX);
}

static void cancel(void *arg, struct rio_request *req)
{
	(void)arg;
	peer_note("      server: %#" PRIx64 " is cancelled", req->xid);
	host.cancels++;
}

static void must(int err, const char *what)
{
	if (err < 0)
		peer_fail("%s: %s", what, strerror(-err));
}

static void process(void)
{
	int ret = rio_server_process(host.server);

	must(ret, "rio_server_process");
	host.drained = ret;
}

void host_set_keys(const uint8_t *first, const uint8_t *second)
{
	struct rio_server_key keys[] = { { .name = "first" }, { .name = "second" } };

	memcpy(keys[0].secret, first, PEER_KEY_SIZE);
	if (second)
		memcpy(keys[1].secret, second, PEER_KEY_SIZE);
	must(rio_server_set_keys(host.server, keys, second ? 2 : 1), "rio_server_set_keys");
}

void host_start(struct rio_server_config config, const uint8_t *key)
{
	const struct rio_service service = {
		.id = HOST_SERVICE,
		.version = 1,
		.nr_procedures = RIO_DIAG_ECHO + 1,
		.request_size = sizeof(uint32_t),
		.handle = handle,
		.cancel = cancel,
	};

	config.size = sizeof(config);
	config.no_auth = !key;
	config.log = take_line;
	config.keepalive_ms = config.keepalive_ms ?: NEVER_MS;
	host.port = rig_port();
	must(rio_server_create(&config, &host.server), "rio_server_create");
	must(rio_server_add_service(host.server, &service), "rio_server_add_service");
	if (key)
		host_set_keys(key, NULL);
	must(rio_server_listen(host.server, NULL, host.port), "rio_server_listen");
	host_pause(false);
}

void host_pause(bool paused)
{
	peer_watch(paused ? -1 : rio_server_fd(host.server), process);
}

void host_finish(void)
{
	if (!host.server)
		return;
	host_answer();
	host_wait_counter("connections", 0);
	host_wait_counter("handshakes", 0);
	host_wait_counter("running", 0);
	host_wait_counter("credits", 0);
	host_wait_counter("requests", host_counter("cached_replies"));
	rio_server_destroy(host.server);
}

void host_wait_held(unsigned int count)
{
	PEER_WAIT(host.nr_held == count, "%u handlers to run; %u do", count, host.nr_held);
}

void host_answer(void)
{
	for (unsigned int i = 0; i < host.nr_held; i++)
		answer(host.held[i]);
	host.nr_held = 0;
	host.hold = false;
}

uint64_t host_counter(const char *name)
{
	const char *found;
	uint64_t value;

	for (unsigned int i = 0; (found = rio_server_counter(host.server, i, &value)); i++)
		if (!strcmp(found, name))
			return value;
	peer_fail("the server has no counter '%s'", name);
}

void host_wait_counter(const char *name, uint64_t value)
{
	PEER_WAIT(host_counter(name) == value, "the server's %s to be %" PRIu64 "; it is %" PRIu64,
		  name, value, host_counter(name));
}

void host_expect_log(const char *text)
{
	PEER_WAIT(strstr(logged, text), "the server to log '%s'", text);
}

struct link *host_dial(struct rio_config config)
{
	struct link *l = link_new();

	l->port = host.port;
	l->service = HOST_SERVICE;
	link_dial(l, config);
	return l;
}

struct link *host_link(struct rio_config config)
{
	struct link *l = host_dial(config);

	link_wait_state(l, RIO_SESSION_CONNECTED);
	return l;
}

struct peer *host_connect(struct peer_terms terms)
{
	return peer_connect(getenv("RIO_ADDR"), host.port, &terms, NULL);
}

struct peer *host_open(struct peer_lane *lane, struct peer_terms terms)
{
	struct peer *p = host_connect(terms);
	enum peer_refusal reason = peer_open(p, lane);

	if (reason)
		peer_fail("the server refused us with reason %u", reason);
	return p;
}

struct peer_frame host_call(uint64_t xid, unsigned int flags, uint32_t reply_max)
{
	return peer_call((struct peer_call) {
		.xid = xid,
		.flags = flags,
		.service = HOST_SERVICE,
		.version = 1,
		.procedure = RIO_DIAG_ECHO,
		.reply_max = reply_max,
	});
}

struct peer_frame host_large_call(struct peer *p, uint64_t xid, uint8_t **reply)
{
	struct peer_frame f = host_call(xid, 0, LARGE);

	f.flags = F_ADVERT | F_OFFER;
	f.payload_len = LARGE;
	memset(peer_expose(p, LARGE, &f.advert), POISON, LARGE);
	*reply = peer_expose(p, LARGE, &f.offer);
	return f;
}

uint32_t host_expect_reply(struct peer *p, uint64_t xid, enum peer_error error)
{
	struct peer_frame reply = peer_expect_xid(p, M_REPLY, xid);

	if (error_of(&reply) != error)
		peer_fail("a REPLY with error %u instead of %u", error_of(&reply), error);
	return peer_get(reply.header, 4, 4);
}

void host_expect_working(struct peer *p, uint64_t xid)
{
	peer_send(p, host_call(xid, CALL_IDEMPOTENT, 0));
	host_expect_reply(p, xid, E_OK);
}
