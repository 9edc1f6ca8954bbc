// SPDX-License-Identifier: GPL-2.0
/* Sessions of the module, and the scripted servers that they talk to. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/provider.h"
#include "rig.h"

static LIST_HEAD(, link) links = LIST_HEAD_INITIALIZER(links);

struct link *link_new(void)
{
	struct link *l = calloc(1, sizeof(*l));

	if (!l)
		peer_fail("out of memory");
	l->port = rig_port();
	l->service = RIO_SERVICE_DIAG;
	LIST_INSERT_HEAD(&links, l, node);
	return l;
}

void link_listen(struct link *l)
{
	l->listener = peer_listen(getenv("RIO_ADDR"), l->port);
}

static bool open_session(struct link *l, const char *host, struct rio_config *config)
{
	struct rio_error error;

	config->server = config->server ?: host;
	config->port = l->port;
	config->proto = config->proto ?: TEST_PROTO;
	config->no_auth = !config->key;
	l->lane.key = config->key;
	l->session = rio_session_open(rig, config, &error);
	if (l->session < 0 && l->session != -ENOMEM)
		peer_fail("%s", error.text);
	return l->session > 0;
}

bool link_try_dial(struct link *l, struct rio_config config)
{
	config.no_wait = true;
	config.queue_depth = config.queue_depth ?: 16;
	config.keepalive_ms = config.keepalive_ms ?: NEVER_MS;
	config.response_timeout_ms = config.response_timeout_ms ?: NEVER_MS;
	config.cancel_grace_ms = config.cancel_grace_ms ?: 60000;
	return open_session(l, getenv("RIO_ADDR"), &config);
}

void link_dial(struct link *l, struct rio_config config)
{
	if (!link_try_dial(l, config))
		peer_fail("no memory for a session");
}

void link_accept(struct link *l)
{
	if (!l->listener)
		link_listen(l);
	l->peer = peer_accept(l->listener, &l->terms);
	peer_welcome(l->peer, &l->lane);
}

struct link *link_open(struct rio_config config, struct peer_terms terms)
{
	struct link *l = link_new();

	l->terms = terms;
	link_listen(l);
	link_dial(l, config);
	link_accept(l);
	link_wait_state(l, RIO_SESSION_CONNECTED);
	return l;
}

struct link *link_to(const char *host, uint16_t port, struct rio_config config)
{
	struct link *l = link_new();

	l->port = port;
	config.connect_timeout_ms = peer_slow(PEER_PATIENCE_MS);
	if (!open_session(l, host, &config))
		peer_fail("no memory for a session");
	return l;
}

void link_break(struct link *l)
{
	peer_close(l->peer);
	link_accept(l);
}

void link_expect_close(struct link *l)
{
	peer_expect_close(l->peer);
	l->peer = NULL;
}

struct rio_session_info link_info(const struct link *l)
{
	struct rio_session_info info;
	int err = rio_session_query(rig, l->session, &info);

	if (err)
		peer_fail("querying the session: %s", strerror(-err));
	return info;
}

void link_wait_state(const struct link *l, enum rio_session_state state)
{
	struct rio_session_info info;

	PEER_WAIT((info = link_info(l)).state == state,
		  "session state %u; it is %u, with the reason '%s'", state, info.state,
		  info.reason);
}

void link_expect_reason(const struct link *l, const char *text)
{
	struct rio_session_info info;

	PEER_WAIT((info = link_info(l), strstr(info.reason, text)),
		  "the session's reason to say '%s'; it is '%s'", text, info.reason);
	if (!strstr(info.reason, getenv("RIO_SERVER") ?: "?"))
		peer_fail("the reason '%s' does not name the server", info.reason);
}

void link_expect_violation(struct link *l, const char *cause)
{
	link_expect_reason(l, cause);
	link_expect_close(l);
	wait_counter("protocol_errors", 1);
}

void link_expect_working(struct link *l)
{
	job_serve(l, job_start(l, LARGE, LARGE));
}

static void close_session(struct link *l)
{
	if (l->session > 0)
		rio_session_close(rig, l->session);
	l->session = 0;
}

void link_close(struct link *l)
{
	close_session(l);
	if (l->listener)
		peer_unlisten(l->listener);
	LIST_REMOVE(l, node);
	free(l);
}

/* On iWARP a connect request that gets no answer lasts for ten seconds. */
static bool all_connections_are_gone(void)
{
	struct link *l;

	LIST_FOREACH(l, &links, node)
		if (l->listener && peer_is_called(l->listener))
			peer_reject(l->listener, REFUSE_STOPPING);
	return !counter("connections");
}

void link_close_all(void)
{
	struct link *l, *next;

	LIST_FOREACH(l, &links, node)
		close_session(l);
	peer_close_all();
	PEER_WAIT(all_connections_are_gone(), "the module's connections to close");
	for (l = LIST_FIRST(&links); l; l = next) {
		next = LIST_NEXT(l, node);
		link_close(l);
	}
}
