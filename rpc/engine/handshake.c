// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The handshake, in which each side proves the key before any call runs. The server's
 * exclusion lasts from the check of the key until the peer has joined its session, so a
 * revocation either stops the handshake or finds the session.
 */
#include "internal.h"

/* Prepare the WELCOME, which rio_engine_attach() sends. @key is NULL on a server without. */
static enum rio_refusal rio_engine_join(struct rio_engine_peer *peer,
					const struct rio_engine_key *key, __u64 now)
{
	struct rio_rpc_welcome *welcome = &peer->transcript.welcome;
	struct rio_engine *engine = peer->engine;
	struct rio_engine_lane *lane;
	enum rio_refusal reason;

	if (READ_ONCE(engine->stopping))
		return RIO_REFUSE_STOPPING;
	reason = rio_engine_find_lane(peer, key, now, &lane);
	if (reason)
		return reason;
	*welcome = (struct rio_rpc_welcome) {
		.type = RIO_RPC_WELCOME,
		.slots = __cpu_to_le16(lane->nr_slots),
		.lease_ms = __cpu_to_le32(engine->expiry_ms),
		.epoch = __cpu_to_le64(lane->session->epoch),
	};
	if (key && !engine->ops->prove(key, &peer->transcript, RIO_RPC_PROOF_SERVER, welcome->mac))
		return RIO_REFUSE_RESOURCES;
	peer->lane = lane;
	lane->session->nr_peers++;
	return RIO_REFUSE_NONE;
}

static enum rio_refusal rio_engine_take_hello(struct rio_engine_peer *peer,
					      const struct rio_rpc_hello *hello, __u64 now)
{
	struct rio_rpc_transcript *transcript = &peer->transcript;
	struct rio_rpc_challenge *challenge = &transcript->challenge;
	struct rio_engine *engine = peer->engine;

	/* Running without a key takes the word of both sides. */
	if (!(hello->flags & RIO_RPC_HELLO_F_KEY) != engine->no_auth)
		return engine->no_auth ? RIO_REFUSE_KEY_UNUSED : RIO_REFUSE_KEY_NEEDED;
	transcript->request = peer->conn->request;
	transcript->accept = peer->conn->accept;
	transcript->hello = *hello;
	if (engine->no_auth)
		return rio_engine_join(peer, NULL, now);

	challenge->type = RIO_RPC_CHALLENGE;
	if (!engine->ops->random(challenge->nonce, sizeof(challenge->nonce)))
		return RIO_REFUSE_RESOURCES;
	peer->challenged = true;
	rio_reply_control(peer->conn, challenge, sizeof(*challenge));
	return RIO_REFUSE_NONE;
}

/* Keys have no name on the wire, so each is tried in turn. */
static enum rio_refusal rio_engine_take_proof(struct rio_engine_peer *peer,
					      const struct rio_rpc_proof *proof, __u64 now)
{
	const struct rio_engine *engine = peer->engine;
	__u8 mac[RIO_RPC_MAC_SIZE];
	unsigned int i;

	for (i = 0; i < engine->nr_keys; i++) {
		const struct rio_engine_key *key = &engine->keys[i];

		if (!engine->ops->prove(key, &peer->transcript, RIO_RPC_PROOF_CLIENT, mac))
			return RIO_REFUSE_RESOURCES;
		if (!engine->ops->differ(mac, proof->mac, sizeof(mac)))
			return rio_engine_join(peer, key, now);
	}
	return RIO_REFUSE_KEY_MISMATCH;
}

/*
 * Take a message from a peer that has no lane yet. If it has one afterwards, the host keeps
 * that lane's memory until the peer has closed, and calls rio_engine_attach().
 * Return: NULL, or the rule that the message breaks.
 */
const char *rio_engine_handshake(struct rio_engine_peer *peer, const struct rio_frame_info *frame,
				 __u64 now)
{
	const union rio_rpc_header *header = frame->header;
	enum rio_refusal reason = RIO_REFUSE_HANDSHAKE;
	const char *cause = rio_rpc_check(frame);

	if (cause)
		return cause;
	if (!peer->challenged && header->type == RIO_RPC_HELLO)
		reason = rio_engine_take_hello(peer, &header->hello, now);
	else if (peer->challenged && header->type == RIO_RPC_PROOF)
		reason = rio_engine_take_proof(peer, &header->proof, now);
	if (reason)
		rio_reply_refuse(peer->engine, peer->conn, reason);
	return NULL;
}
