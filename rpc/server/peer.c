// SPDX-License-Identifier: GPL-2.0
/*
 * The way from a connection's events to the engine, each under the lock that it needs.
 */
#include "private.h"

static void *rio_srv_peer_accepting(void *arg, struct rio_srv_conn *conn, const void *addr)
{
	struct rio_srv_peer *peer = rio_step_alloc(kzalloc(sizeof(*peer), GFP_KERNEL));

	if (!peer)
		return NULL;
	peer->base.engine = arg;
	peer->base.conn = conn;
	memcpy(&peer->addr, addr, sizeof(peer->addr));
	return peer;
}

static const char *rio_srv_peer_handshake(struct rio_srv_peer *peer, const struct rio_frame_info *f)
{
	struct rio_rpc_server *server = to_rio_server(peer->base.engine);
	struct rio_engine_lane *lane;
	const char *cause;

	mutex_lock(&server->lock);
	cause = rio_engine_handshake(&peer->base, f, rio_srv_now());
	lane = peer->base.lane;
	if (lane)
		kref_get(&to_srv_session(lane->session)->ref);
	mutex_unlock(&server->lock);
	if (!lane)
		return cause;

	/* Pairs with rio_srv_peer_lock(), which the connection's tick may be in. */
	smp_store_release(&peer->lane, to_srv_lane(lane));
	rio_srv_lane_lock(peer->lane);
	rio_engine_attach(&peer->base);
	rio_srv_lane_unlock(peer->lane);
	return NULL;
}

/* Return: whether the peer has a lane, which is then locked. */
static bool rio_srv_peer_lock(struct rio_srv_peer *peer)
{
	/* Pairs with rio_srv_peer_handshake(). */
	struct rio_srv_lane *lane = smp_load_acquire(&peer->lane);

	if (lane)
		rio_srv_lane_lock(lane);
	return lane;
}

static const char *rio_srv_peer_received(void *owner, const struct rio_frame_info *f)
{
	struct rio_srv_peer *peer = owner;
	const char *cause;

	if (!rio_srv_peer_lock(peer))
		return rio_srv_peer_handshake(peer, f);
	cause = rio_engine_dispatch(&peer->base, f);
	rio_srv_lane_unlock(peer->lane);
	return cause;
}

static void rio_srv_peer_pulled(void *owner, u64 xid)
{
	struct rio_srv_peer *peer = owner;

	rio_srv_lane_lock(peer->lane);
	rio_engine_pulled(&peer->base, xid);
	rio_srv_lane_unlock(peer->lane);
}

static bool rio_srv_peer_tick(void *owner)
{
	struct rio_srv_peer *peer = owner;
	bool busy;

	if (!rio_srv_peer_lock(peer))
		return false;
	rio_engine_tick(&peer->base);
	busy = !list_empty(&peer->lane->base.active);
	rio_srv_lane_unlock(peer->lane);
	return busy;
}

static void rio_srv_peer_closed(void *owner)
{
	struct rio_srv_peer *peer = owner;

	if (rio_srv_peer_lock(peer)) {
		rio_engine_closed(&peer->base);
		rio_srv_lane_unlock(peer->lane);
		rio_srv_session_leave(&peer->base);
	}
	kfree(peer);
}

const struct rio_srv_conn_events rio_srv_peer_events = {
	.accepting = rio_srv_peer_accepting,
	.received = rio_srv_peer_received,
	.pulled = rio_srv_peer_pulled,
	.tick = rio_srv_peer_tick,
	.closed = rio_srv_peer_closed,
};
