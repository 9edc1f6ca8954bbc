// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The memory of sessions and lanes, and the work that is left for them.
 *
 * A callback may answer a request or end a session. That only puts it on a list, and
 * rs_advance() does the rest, so the engine's state never changes under a callback.
 */
#include <search.h>
#include <stdlib.h>

#include "server.h"

#define rs_lane_of(ptr)	container_of(ptr, struct rs_lane, base)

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
	INIT_LIST_HEAD(&session->ending_node);
	list_add_tail(&session->node, &srv->sessions);
	rs_tick_at(&srv->loop, srv->loop.now + srv->engine.expiry_ms);
	return &session->base;
}

void rs_session_put(struct rio_server_session *session)
{
	if (--session->refs)
		return;
	for (unsigned int i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (session->base.lanes[i]) {
			list_del_init(&rs_lane_of(session->base.lanes[i])->ready_node);
			free(rs_lane_of(session->base.lanes[i]));
		}
	explicit_bzero(&session->base.key, sizeof(session->base.key));
	free(session);
}

/* With a @reason, its clients are told. */
void rs_session_end(struct rio_server_session *session, enum rio_refusal reason)
{
	if (session->base.ending)
		return;
	session->base.ending = true;
	session->reason = reason;
	list_move_tail(&session->ending_node, &rs_server_of(session->base.engine)->ending);
}

void rs_session_goodbye(struct rio_engine_session *base)
{
	rs_session_end(rs_session_of(base), RIO_REFUSE_NONE);
}

void rs_session_tick(struct rio_server_session *session)
{
	struct rs_loop *loop = &rs_server_of(session->base.engine)->loop;

	if (rio_engine_expires(&session->base, loop->now))
		rs_session_end(session, RIO_REFUSE_NONE);
	else if (!session->base.nr_peers && !session->base.ending)
		rs_tick_at(loop, session->base.expires_at);
}

/* A session's memory is divided evenly among its lanes. */
struct rio_engine_lane *rs_lane_new(struct rio_engine_session *session, unsigned int nr_slots)
{
	struct rs_lane *lane = calloc(1, sizeof(*lane) + nr_slots * sizeof(*lane->slots));
	uint64_t memory = rs_server_of(session->engine)->config.session_memory;

	if (!lane)
		return NULL;
	INIT_LIST_HEAD(&lane->ready_node);
	lane->base.slots = lane->slots;
	lane->base.memory_limit = memory / ++rs_session_of(session)->nr_lanes;
	for (unsigned int i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (session->lanes[i])
			session->lanes[i]->memory_limit = lane->base.memory_limit;
	return &lane->base;
}

/* Call it before the engine gets an event for @lane. rs_advance() then follows that up. */
void rs_lane_enter(struct rio_engine_lane *lane)
{
	struct rio_server *srv = rs_server_of(lane->engine);

	lane->now = srv->loop.now;
	if (list_empty(&rs_lane_of(lane)->ready_node))
		list_add_tail(&rs_lane_of(lane)->ready_node, &srv->ready);
}

static void refund(void *payer, uint32_t size)
{
	struct rs_lane *lane = payer;

	lane->charged -= size;
	if (!list_empty(&lane->base.queued))
		rs_lane_enter(&lane->base);
	rs_session_put(rs_session_of(lane->base.session));
}

void rs_lane_charge(struct rio_engine_lane *base, struct rio_payload *payload)
{
	rs_lane_of(base)->charged += payload->size;
	rs_session_of(base->session)->refs++;
	payload->freed = refund;
	payload->payer = rs_lane_of(base);
}

__u64 rs_lane_charged(struct rio_engine_lane *base)
{
	return rs_lane_of(base)->charged;
}

/* Stops a session that is ending, and frees it unless a handler still runs. */
static void wind_up(struct rio_server *srv, struct rio_server_session *session)
{
	struct rio_engine_lane **lanes = session->base.lanes;
	bool idle = true;

	list_del_init(&session->ending_node);
	for (unsigned int i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (lanes[i]) {
			rio_engine_stop(lanes[i], session->reason);
			idle &= list_empty(&lanes[i]->active);
		}
	if (!idle)
		return;

	for (unsigned int i = 0; i < srv->engine.nr_services; i++) {
		const struct rio_service *service = &srv->services[i].service;

		if (session->started[i] && service->session_end)
			service->session_end(service->arg, session->states[i]);
	}
	for (unsigned int i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (lanes[i])
			rio_engine_drop_replies(lanes[i]);
	tdelete(session, &srv->session_tree, compare_ids);
	list_del_init(&session->node);
	rio_engine_forget(&session->base);
	rs_session_put(session);
}

static void finish(struct rio_server *srv, struct rs_request *req)
{
	struct rio_engine_lane *lane = req->base.lane;

	list_del_init(&req->node);
	rs_lane_enter(lane);
	rio_engine_finish(&req->base);
	if (lane->session->ending && list_empty(&lane->active))
		list_move_tail(&rs_session_of(lane->session)->ending_node, &srv->ending);
}

static void advance_lane(struct rio_server *srv, struct rs_lane *lane)
{
	lane->base.now = srv->loop.now;
	if (rio_engine_advance(&lane->base))
		return;
	list_del_init(&lane->ready_node);
	rs_tick_at(&srv->loop, lane->base.due);
}

/* Does all that events and callbacks have left for later. Not from a callback. */
void rs_advance(struct rio_server *srv)
{
	for (;;) {
		if (!list_empty(&srv->ending))
			wind_up(srv, container_of(srv->ending.next, struct rio_server_session,
						  ending_node));
		else if (!list_empty(&srv->answered))
			finish(srv, container_of(srv->answered.next, struct rs_request, node));
		else if (!list_empty(&srv->ready))
			advance_lane(srv, container_of(srv->ready.next, struct rs_lane,
						       ready_node));
		else
			return;
	}
}

const char *rio_server_session_peer(const struct rio_server_session *session)
{
	return session->base.peer;
}

const char *rio_server_session_key(const struct rio_server_session *session)
{
	return session->base.engine->no_auth ? NULL : session->base.key.name;
}
