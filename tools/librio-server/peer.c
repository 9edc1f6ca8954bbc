// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The way from a connection's events to the engine. */
#include <stdlib.h>

#include "server.h"

static void *accepting(void *arg, struct rio_srv_conn *conn, const void *addr)
{
	struct rio_engine_peer *peer = calloc(1, sizeof(*peer));

	(void)addr;
	if (peer) {
		peer->engine = arg;
		peer->conn = conn;
	}
	return peer;
}

static const char *received(void *owner, const struct rio_frame_info *frame)
{
	struct rio_engine_peer *peer = owner;
	struct rio_server *srv = rs_server_of(peer->engine);
	const char *cause;

	if (peer->lane) {
		rs_lane_enter(peer->lane);
		cause = rio_engine_dispatch(peer, frame);
	} else {
		cause = rio_engine_handshake(peer, frame, srv->loop.now);
		if (peer->lane) {
			rs_session_of(peer->lane->session)->refs++;
			rs_lane_enter(peer->lane);
			rio_engine_attach(peer);
		}
	}
	rs_advance(srv);
	return cause;
}

static void pulled(void *owner, __u64 xid)
{
	struct rio_engine_peer *peer = owner;

	rs_lane_enter(peer->lane);
	rio_engine_pulled(peer, xid);
	rs_advance(rs_server_of(peer->engine));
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
	struct rs_loop *loop = &rs_server_of(peer->engine)->loop;

	if (peer->lane) {
		struct rio_engine_session *session = peer->lane->session;

		rs_lane_enter(peer->lane);
		rio_engine_closed(peer);
		if (rio_engine_leave(peer, loop->now))
			rs_tick_at(loop, session->expires_at);
		rs_session_put(rs_session_of(session));
	}
	free(peer);
}

const struct rio_srv_conn_events rs_peer_events = {
	.accepting = accepting,
	.received = received,
	.pulled = pulled,
	.tick = tick,
	.closed = closed,
};
