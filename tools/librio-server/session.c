// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A session's memory, and its end.
 *
 * Its lanes may be on several loops. Whoever ends a session only sends a task to each lane,
 * so the engine's state never changes under a callback. The loop that winds up the last lane
 * tells the services. The first loop watches for the expiry of all sessions.
 */
#include <search.h>
#include <stdlib.h>

#include "server.h"

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, RIO_RPC_SESSION_ID_SIZE);
}

struct rio_engine_session *rs_session_find(struct rio_engine *engine, const __u8 *id)
{
	void **found = tfind(id, &rs_server_of(engine)->session_tree, compare_ids);

	return found ? *found : NULL;
}

struct rio_engine_session *rs_session_new(struct rio_engine_peer *peer, const __u8 *id)
{
	struct rio_server_session *session = calloc(1, sizeof(*session));
	struct rio_server *srv = rs_server_of(peer->engine);

	if (!session)
		return NULL;
	memcpy(session->base.id, id, sizeof(session->base.id));
	if (!tsearch(session, &srv->session_tree, compare_ids)) {
		free(session);
		return NULL;
	}
	session->refs = 1;
	pthread_mutex_init(&session->start_lock, NULL);
	list_add_tail(&session->node, &srv->sessions);
	rs_loop_ask_tick(srv->loops[0], rs_here(srv)->now + srv->engine.expiry_ms);
	return &session->base;
}

void rs_session_put(struct rio_server_session *session)
{
	if (--session->refs)
		return;
	explicit_bzero(&session->base.key, sizeof(session->base.key));
	free(session);
}

static void forget(struct rio_server *srv, struct rio_server_session *session)
{
	pthread_mutex_lock(&srv->lock);
	tdelete(session, &srv->session_tree, compare_ids);
	list_del_init(&session->node);
	rio_engine_forget(&session->base);
	pthread_mutex_unlock(&srv->lock);
	rs_session_put(session);
	if (srv->closing)
		rs_loop_poke(srv->loops[0]);
}

/* Under the server's lock. With a @reason, its clients are told. */
void rs_session_end(struct rio_server_session *session, enum rio_refusal reason)
{
	bool has_lanes = session->nr_lanes;

	if (session->base.ending)
		return;
	WRITE_ONCE(session->base.ending, true);
	session->reason = reason;
	for (unsigned int i = 0; i < RIO_RPC_LANES_MAX; i++) {
		struct rio_engine_lane *lane = session->base.lanes[i];

		if (lane)
			rs_loop_send(&rs_lane_of(lane)->shard->loop, &rs_lane_of(lane)->wind_up);
	}
	if (!has_lanes)
		forget(rs_server_of(session->base.engine), session);
}

void rs_session_goodbye(struct rio_engine_session *base)
{
	struct rio_server *srv = rs_server_of(base->engine);

	pthread_mutex_lock(&srv->lock);
	rs_session_end(rs_session_of(base), RIO_REFUSE_NONE);
	pthread_mutex_unlock(&srv->lock);
}

/* A lane of a session that is ending has no call left. */
void rs_session_lane_over(struct rio_server_session *session)
{
	struct rio_server *srv = rs_server_of(session->base.engine);

	if (--session->nr_lanes)
		return;
	for (unsigned int i = 0; i < srv->engine.nr_services; i++) {
		const struct rio_service *service = &srv->services[i].service;

		if (session->started[i] && service->session_end)
			service->session_end(service->arg, session->states[i]);
	}
	forget(srv, session);
}

void rs_sessions_tick(struct rio_server *srv)
{
	struct rs_loop *loop = srv->loops[0];
	struct rio_server_session *session;

	pthread_mutex_lock(&srv->lock);
	list_for_each_entry(session, &srv->sessions, node)
		if (rio_engine_expires(&session->base, loop->now))
			rs_session_end(session, RIO_REFUSE_NONE);
		else if (!session->base.nr_peers && !session->base.ending)
			rs_tick_at(loop, session->base.expires_at);
	pthread_mutex_unlock(&srv->lock);
}

const char *rio_server_session_peer(const struct rio_server_session *session)
{
	return session->base.peer;
}

const char *rio_server_session_key(const struct rio_server_session *session)
{
	return session->base.engine->no_auth ? NULL : session->base.key.name;
}

const uint8_t *rio_server_session_id(const struct rio_server_session *session)
{
	return session->base.id;
}

unsigned int rio_server_session_connections(const struct rio_server_session *session)
{
	struct rio_server *srv = rs_server_of(session->base.engine);
	unsigned int count;

	pthread_mutex_lock(&srv->lock);
	count = session->base.nr_peers;
	pthread_mutex_unlock(&srv->lock);
	return count;
}

void rio_server_session_close(struct rio_server_session *session)
{
	rs_session_goodbye(&session->base);
}

void rio_server_sessions(struct rio_server *srv,
			 void (*visit)(void *arg, struct rio_server_session *session), void *arg)
{
	struct rio_server_session *session;

	pthread_mutex_lock(&srv->lock);
	list_for_each_entry(session, &srv->sessions, node) {
		if (session->base.ending)
			continue;
		/* Closing a session that has no lane forgets it at once. */
		session->refs++;
		visit(arg, session);
		rs_session_put(session);
	}
	pthread_mutex_unlock(&srv->lock);
}
