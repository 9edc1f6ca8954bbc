// SPDX-License-Identifier: GPL-2.0
/* What is the same for both servers, and clients for them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "host_ops.h"

uint16_t host_port;
static const struct host_ops *ops;

bool host_is_in_kernel(void)
{
	return getenv("RIO_KERNEL_SERVER");
}

int host_try_start(struct rio_server_config config, const uint8_t *key)
{
	int err;

	ops = host_is_in_kernel() ? &host_kernel : &host_library;
	host_port = rig_port();
	config.keepalive_ms = config.keepalive_ms ?: NEVER_MS;
	err = ops->start(&config, key);
	if (err)
		ops = NULL;
	return err;
}

void host_start(struct rio_server_config config, const uint8_t *key)
{
	int err = host_try_start(config, key);

	if (err)
		peer_fail("the server does not start: %s", strerror(-err));
}

void host_finish(void)
{
	if (!ops)
		return;
	host_answer();
	host_wait_counter("connections", 0);
	host_wait_counter("handshakes", 0);
	host_wait_counter("running", 0);
	host_wait_counter("credits", 0);
	PEER_WAIT(host_counter("requests") == host_counter("cached_replies"),
		  "the server to hold no request but cached replies");
	ops->stop();
	ops = NULL;
}

void host_set_keys(const uint8_t *first, const uint8_t *second)
{
	ops->set_keys(first, second);
}

void host_hold(void)
{
	ops->hold(true);
}

void host_answer(void)
{
	ops->hold(false);
}

void host_pause(bool paused)
{
	ops->pause(paused);
}

void host_drain(void)
{
	ops->drain();
}

bool host_is_drained(void)
{
	return ops->is_drained();
}

uint64_t host_counter(const char *name)
{
	return ops->counter(name);
}

void host_wait_counter(const char *name, uint64_t value)
{
	PEER_WAIT(host_counter(name) == value, "the server's %s to be %" PRIu64 "; it is %" PRIu64,
		  name, value, host_counter(name));
}

bool host_has_logged(const char *text)
{
	return ops->has_logged(text);
}

void host_expect_log(const char *text)
{
	PEER_WAIT(host_has_logged(text), "the server to log '%s'", text);
}

struct link *host_dial(struct rio_config config)
{
	struct link *l = link_new();

	l->port = host_port;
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
	return peer_connect(getenv("RIO_ADDR"), host_port, &terms, NULL);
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
