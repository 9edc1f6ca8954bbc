// SPDX-License-Identifier: GPL-2.0
/*
 * The client at the other end of a link: its handshake, and then the way from
 * the link's events to its lane.
 */
#include <linux/random.h>

#include "private.h"

/**
 * struct rio_peer - owns one link, and is freed when that has closed
 * @server: the server
 * @link: the link
 * @lane: set once by the handshake, with a hold on the session. The lane may
 *	have moved on to another link since.
 * @challenged: a PROOF is next
 * @drained: a DRAIN has been sent; guarded by the lane's lock
 * @transcript: of the handshake
 */
struct rio_peer {
	struct rio_rpc_server *server;
	struct rio_rdma_srv *link;
	struct rio_srv_lane *lane;
	bool challenged;
	bool drained;
	struct rio_rpc_transcript transcript;
};

/* Tell a peer why it is not served, and disconnect once it knows. */
void rio_srv_refuse(struct rio_rpc_server *server, struct rio_rdma_srv *link, enum rio_refusal reason)
{
	struct rio_rpc_notice notice = { .type = RIO_RPC_REFUSE, .reason = cpu_to_le16(reason) };

	rio_stat_inc(server_refusals);
	rio_rdma_server_warn(server->links, "refused %pISpc: %s", &rio_rdma_srv_info(link)->peer,
			     rio_refusal_text(reason));
	rio_rdma_srv_part(link);
	rio_srv_send_control(link, &notice, sizeof(notice));
	rio_rdma_srv_push(link);
}

/* The server's lock is held from the check of the key on, so a revocation finds the session. */
static enum rio_refusal rio_peer_join(struct rio_peer *peer, const struct rio_srv_key *key)
{
	struct rio_rpc_welcome *welcome = &peer->transcript.welcome;
	struct rio_srv_lane *lane;
	enum rio_refusal reason;

	if (rio_rdma_server_stopping(peer->server->links))
		return RIO_REFUSE_STOPPING;
	reason = rio_srv_session_join(peer->server, peer->link, &peer->transcript.hello, key,
				      &lane);
	if (reason)
		return reason;
	/* Pairs with rio_peer_lock(), which the link's tick may be in. */
	smp_store_release(&peer->lane, lane);

	*welcome = (struct rio_rpc_welcome) {
		.type = RIO_RPC_WELCOME,
		.slots = cpu_to_le16(lane->nr_slots),
		.lease_ms = cpu_to_le32(peer->server->config.lease_ms),
		.epoch = cpu_to_le64(lane->session->epoch),
	};
	if (key && rio_proof(key->hmac, &peer->transcript, RIO_RPC_PROOF_SERVER, welcome->mac))
		return RIO_REFUSE_RESOURCES;
	return RIO_REFUSE_NONE;
}

static enum rio_refusal rio_peer_try_keys(struct rio_peer *peer, const struct rio_rpc_proof *proof)
{
	const struct rio_rpc_server *server = peer->server;
	u8 mac[RIO_RPC_MAC_SIZE];
	unsigned int i;

	for (i = 0; i < server->nr_keys; i++) {
		if (rio_proof(server->keys[i].hmac, &peer->transcript, RIO_RPC_PROOF_CLIENT, mac))
			return RIO_REFUSE_RESOURCES;
		if (!crypto_memneq(mac, proof->mac, sizeof(mac)))
			return rio_peer_join(peer, &server->keys[i]);
	}
	return RIO_REFUSE_KEY_MISMATCH;
}

/* @proof is NULL on a server without keys. */
static enum rio_refusal rio_peer_welcome(struct rio_peer *peer, const struct rio_rpc_proof *proof)
{
	enum rio_refusal reason;

	mutex_lock(&peer->server->lock);
	reason = proof ? rio_peer_try_keys(peer, proof) : rio_peer_join(peer, NULL);
	mutex_unlock(&peer->server->lock);
	if (reason)
		return reason;

	rio_srv_lane_lock(peer->lane);
	reason = rio_srv_lane_attach(peer->lane, peer->link, &peer->transcript.hello);
	if (!reason) {
		rio_rdma_srv_proven(peer->link);
		rio_srv_send_control(peer->link, &peer->transcript.welcome,
				     sizeof(peer->transcript.welcome));
	}
	rio_srv_lane_unlock(peer->lane);
	return reason;
}

static enum rio_refusal rio_peer_hello(struct rio_peer *peer, const struct rio_rpc_hello *hello)
{
	struct rio_rpc_challenge *challenge = &peer->transcript.challenge;
	bool no_auth = peer->server->config.no_auth;
	enum rio_refusal reason = rio_hello_refusal(hello, no_auth);

	if (reason)
		return reason;
	peer->transcript.hello = *hello;
	if (no_auth)
		return rio_peer_welcome(peer, NULL);
	challenge->type = RIO_RPC_CHALLENGE;
	get_random_bytes(challenge->nonce, sizeof(challenge->nonce));
	peer->challenged = true;
	rio_srv_send_control(peer->link, challenge, sizeof(*challenge));
	return RIO_REFUSE_NONE;
}

static void rio_peer_handshake(struct rio_peer *peer, const union rio_rpc_header *header)
{
	enum rio_refusal reason = RIO_REFUSE_HANDSHAKE;

	if (!peer->challenged && header->type == RIO_RPC_HELLO)
		reason = rio_peer_hello(peer, &header->hello);
	else if (peer->challenged && header->type == RIO_RPC_PROOF)
		reason = rio_peer_welcome(peer, &header->proof);
	if (reason)
		rio_srv_refuse(peer->server, peer->link, reason);
}

/* Return: the peer's lane, locked, if the peer's link is its present one; else NULL. */
static struct rio_srv_lane *rio_peer_lock(struct rio_peer *peer)
{
	/* Pairs with rio_peer_join(). */
	struct rio_srv_lane *lane = smp_load_acquire(&peer->lane);

	if (!lane)
		return NULL;
	rio_srv_lane_lock(lane);
	if (lane->link == peer->link)
		return lane;
	rio_srv_lane_unlock(lane);
	return NULL;
}

static void *rio_peer_accepting(void *arg, struct rio_rdma_srv *link)
{
	struct rio_peer *peer = rio_step_alloc(kzalloc(sizeof(*peer), GFP_KERNEL));

	if (!peer)
		return NULL;
	peer->server = arg;
	peer->link = link;
	peer->transcript.request = rio_rdma_srv_info(link)->request;
	peer->transcript.accept = rio_rdma_srv_info(link)->accept;
	return peer;
}

static const char *rio_peer_received(void *owner, const struct rio_frame_info *f)
{
	const char *cause = rio_rpc_check(f);
	struct rio_peer *peer = owner;

	if (cause)
		return cause;
	if (!peer->lane) {
		rio_peer_handshake(peer, f->header);
	} else if (rio_peer_lock(peer)) {
		cause = rio_srv_dispatch(peer->lane, f);
		rio_srv_lane_unlock(peer->lane);
	}
	return cause;
}

static void rio_peer_pulled(void *owner, u64 xid)
{
	struct rio_srv_lane *lane = rio_peer_lock(owner);

	/* Only a detach takes a request away from its READ. */
	if (!lane)
		return;
	rio_srv_request_pulled(rio_srv_slot(lane, xid)->req);
	rio_srv_lane_unlock(lane);
}

static bool rio_peer_tick(void *owner)
{
	struct rio_rpc_notice drain = { .type = RIO_RPC_DRAIN };
	struct rio_srv_lane *lane = rio_peer_lock(owner);
	struct rio_peer *peer = owner;
	bool busy;

	if (!lane)
		return false;
	if (rio_rdma_server_stopping(peer->server->links) && !peer->drained) {
		peer->drained = true;
		rio_srv_send_control(peer->link, &drain, sizeof(drain));
	}
	rio_srv_send_waits(lane);
	busy = !list_empty(&lane->active);
	rio_srv_lane_unlock(lane);
	return busy;
}

static void rio_peer_closed(void *owner)
{
	struct rio_peer *peer = owner;

	if (rio_peer_lock(peer)) {
		rio_srv_lane_detach(peer->lane);
		rio_srv_lane_unlock(peer->lane);
	}
	if (peer->lane)
		rio_srv_session_leave(peer->lane->session);
	kfree(peer);
}

const struct rio_rdma_srv_ops rio_peer_ops = {
	.accepting = rio_peer_accepting,
	.received = rio_peer_received,
	.pulled = rio_peer_pulled,
	.tick = rio_peer_tick,
	.closed = rio_peer_closed,
};
