// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The way from a connection's events to the engine. */
#include <stdlib.h>

#include "server.h"

static void *accepting(void *arg, struct rio_srv_conn *conn, const void *addr)
{
	struct rs_peer *peer = calloc(1, sizeof(*peer));

	if (!peer)
		return NULL;
	peer->shard = arg;
	memcpy(&peer->address, addr, sizeof(peer->address));
	peer->base.engine = &peer->shard->srv->engine;
	peer->base.conn = conn;
	return &peer->base;
}

/* Under the server's lock. */
static void leave(struct rio_engine_peer *peer)
{
	struct rs_shard *shard = rs_peer_of(peer)->shard;

	if (rio_engine_leave(peer, shard->loop.now))
		rs_loop_ask_tick(shard->srv->loops[0], peer->lane->session->expires_at);
}

static const char *shake_hands(struct rio_engine_peer *peer, const struct rio_frame_info *frame)
{
	struct rs_shard *shard = rs_peer_of(peer)->shard;
	const char *cause;

	pthread_mutex_lock(&shard->srv->lock);
	cause = rio_engine_handshake(peer, frame, shard->loop.now);
	if (peer->lane && rs_lane_of(peer->lane)->shard != shard) {
		leave(peer);
		peer->lane = NULL;
		cause = "a lane's connections with different affinities";
	}
	pthread_mutex_unlock(&shard->srv->lock);
	if (peer->lane) {
		rs_lane_of(peer->lane)->refs++;
		rs_lane_enter(peer->lane);
		rio_engine_attach(peer);
	}
	if (peer->lane && peer->welcomed) {
		rs_lane_of(peer->lane)->address = rs_peer_of(peer)->address;
		rs_lane_of(peer->lane)->encrypted =
			__le32_to_cpu(peer->conn->accept.features) & RIO_FEATURE_TLS;
	}
	return cause;
}

static const char *received(void *owner, const struct rio_frame_info *frame)
{
	struct rio_engine_peer *peer = owner;
	const char *cause;

	if (peer->lane) {
		rs_lane_enter(peer->lane);
		cause = rio_engine_dispatch(peer, frame);
	} else {
		cause = shake_hands(peer, frame);
	}
	rs_advance(rs_peer_of(peer)->shard);
	return cause;
}

static void pulled(void *owner, __u64 xid)
{
	struct rio_engine_peer *peer = owner;

	rs_lane_enter(peer->lane);
	rio_engine_pulled(peer, xid);
	rs_advance(rs_peer_of(peer)->shard);
}

static bool tick(void *owner)
{
	struct rio_engine_peer *peer = owner;

	rs_lane_enter(peer->lane);
	rio_engine_tick(peer);
	return false;
}

static void closed(void *owner)
{
	struct rio_engine_peer *peer = owner;
	struct rio_server *srv = rs_server_of(peer->engine);

	if (peer->lane) {
		rs_lane_enter(peer->lane);
		rio_engine_closed(peer);
		pthread_mutex_lock(&srv->lock);
		leave(peer);
		pthread_mutex_unlock(&srv->lock);
		rs_lane_put(rs_lane_of(peer->lane));
	}
	free(rs_peer_of(peer));
}

const struct rio_srv_conn_events rs_peer_events = {
	.accepting = accepting,
	.received = received,
	.pulled = pulled,
	.tick = tick,
	.closed = closed,
};
