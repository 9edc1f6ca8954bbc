// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A lane's memory, and the work that events leave for it on its loop.
 *
 * A callback may answer a request. That only puts it on a list, and rs_advance() does the
 * rest, so the engine's state never changes under a callback.
 */
#include <stdlib.h>

#include "server.h"

void rs_lane_put(struct rs_lane *lane)
{
	if (--lane->refs)
		return;
	list_del_init(&lane->ready_node);
	rs_place_put(&lane->shard->srv->transports.places, lane->affinity);
	rs_session_put(rs_session_of(lane->base.session));
	free(lane);
}

/* Stops the lane of a session that is ending. It runs again after the last handler. */
static void wind_up(struct rs_task *task)
{
	struct rs_lane *lane = container_of(task, struct rs_lane, wind_up);
	struct rio_server_session *session = rs_session_of(lane->base.session);

	list_del_init(&task->node);
	lane->stopped = true;
	rio_engine_stop(&lane->base, session->reason);
	if (!list_empty(&lane->base.active))
		return;
	rio_engine_drop_replies(&lane->base);
	rs_session_lane_over(session);
	rs_lane_put(lane);
}

/* A session's memory is divided evenly among its lanes. */
struct rio_engine_lane *rs_lane_new(struct rio_engine_peer *peer, struct rio_engine_session *base,
				    unsigned int nr_slots)
{
	struct rs_lane *lane = calloc(1, sizeof(*lane) + nr_slots * sizeof(*lane->slots));
	struct rio_server_session *session = rs_session_of(base);
	struct rio_server *srv = rs_server_of(base->engine);

	if (!lane)
		return NULL;
	lane->base.slots = lane->slots;
	lane->shard = rs_peer_of(peer)->shard;
	lane->affinity = __le32_to_cpu(peer->conn->request.reserved1[RIO_CONNECT_AFFINITY]);
	rs_place_get(&srv->transports.places, lane->affinity);
	lane->refs = 1;
	INIT_LIST_HEAD(&lane->ready_node);
	lane->wind_up.run = wind_up;
	session->refs++;
	session->lane_memory = srv->config.session_memory / ++session->nr_lanes;
	return &lane->base;
}

/* Call it before the engine gets an event for the lane. rs_advance() then follows that up. */
void rs_lane_enter(struct rio_engine_lane *base)
{
	struct rs_lane *lane = rs_lane_of(base);

	base->now = lane->shard->loop.now;
	base->memory_limit = rs_session_of(base->session)->lane_memory;
	if (list_empty(&lane->ready_node))
		list_add_tail(&lane->ready_node, &lane->shard->ready);
}

static void refund(void *payer, uint32_t size)
{
	struct rs_lane *lane = payer;

	lane->charged -= size;
	if (!list_empty(&lane->base.queued))
		rs_lane_enter(&lane->base);
	rs_lane_put(lane);
}

void rs_lane_charge(struct rio_engine_lane *base, struct rio_payload *payload)
{
	struct rs_lane *lane = rs_lane_of(base);

	lane->charged += payload->size;
	lane->refs++;
	payload->freed = refund;
	payload->payer = lane;
}

__u64 rs_lane_charged(struct rio_engine_lane *base)
{
	return rs_lane_of(base)->charged;
}

static void finish(struct rs_request *req)
{
	struct rs_lane *lane = rs_lane_of(req->base.lane);

	list_del_init(&req->node);
	rs_lane_enter(&lane->base);
	rio_engine_finish(&req->base);
	if (lane->stopped && list_empty(&lane->base.active))
		rs_task_wake(&lane->shard->loop, &lane->wind_up);
}

static void advance_lane(struct rs_lane *lane)
{
	struct rs_loop *loop = &lane->shard->loop;

	lane->base.now = loop->now;
	if (rio_engine_advance(&lane->base))
		return;
	list_del_init(&lane->ready_node);
	rs_tick_at(loop, lane->base.due);
}

/* Does all that events and callbacks have left for later. Not from a callback. */
void rs_advance(struct rs_shard *shard)
{
	for (;;) {
		if (!list_empty(&shard->answered))
			finish(container_of(shard->answered.next, struct rs_request, node));
		else if (!list_empty(&shard->ready))
			advance_lane(container_of(shard->ready.next, struct rs_lane, ready_node));
		else
			return;
	}
}
