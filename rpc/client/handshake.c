// SPDX-License-Identifier: GPL-2.0
/*
 * The handshake that opens a lane on a new connection. With a key, each side
 * proves it over both nonces and everything that was agreed, the client first.
 */
#include <linux/random.h>

#include "rpc/proof.h"
#include "session.h"

/*
 * How often the server is asked to send a WAIT for a running call. Several fit in
 * a response timeout, so one may be late. The limit keeps a call that is sent
 * alone from holding up the others for long.
 */
#define RIO_WAITS_PER_TIMEOUT	4
#define RIO_WAIT_MAX_MS		2000U

void rio_handshake_start(struct rio_rpc_lane *lane)
{
	struct rio_rpc_session *session = lane->session;
	const struct rio_conn_info *conn = &lane->conn->info;
	struct rio_rpc_hello *hello = &lane->handshake.transcript.hello;
	u32 wait_ms = session->config.response_timeout_ms / RIO_WAITS_PER_TIMEOUT;

	lane->handshake.transcript.request = conn->request;
	lane->handshake.transcript.accept = conn->accept;
	*hello = (struct rio_rpc_hello) {
		.type = RIO_RPC_HELLO,
		.flags = session->hmac ? RIO_RPC_HELLO_F_KEY : 0,
		.slots = cpu_to_le16(session->config.slots),
		.lane = lane->id.index,
		.wait_ms = cpu_to_le32(clamp(wait_ms, 1U, RIO_WAIT_MAX_MS)),
		.generation = cpu_to_le64(++lane->handshake.generation),
		.epoch = cpu_to_le64(rio_gateways_epoch(&session->gateways)),
	};
	memcpy(hello->session, session->wire_id, sizeof(hello->session));
	get_random_bytes(hello->nonce, sizeof(hello->nonce));

	lane->handshake.step = session->hmac ? RIO_HANDSHAKE_AWAITS_CHALLENGE :
					       RIO_HANDSHAKE_AWAITS_WELCOME;
	/* To hear of a later epoch would make this gateway take the session from the next. */
	if (rio_lane_is_left_behind(lane))
		rio_lane_drop(lane, "the session has moved on");
	else
		rio_control_send(&lane->control, lane->conn, hello, sizeof(*hello));
}

/* Return: whether @mac holds the proof of @role. If not, the connection has failed. */
static bool rio_handshake_mac(struct rio_rpc_lane *lane, u8 role, u8 *mac)
{
	int err = rio_proof(lane->session->hmac, &lane->handshake.transcript, role, mac);

	if (err)
		rio_conn_fail(lane->conn, -EIO, "cannot compute a proof: %pe", ERR_PTR(err));
	return !err;
}

static void rio_handshake_prove(struct rio_rpc_lane *lane)
{
	struct rio_rpc_proof *proof = &lane->handshake.proof;

	*proof = (struct rio_rpc_proof) { .type = RIO_RPC_PROOF };
	if (!rio_handshake_mac(lane, RIO_RPC_PROOF_CLIENT, proof->mac))
		return;
	lane->handshake.step = RIO_HANDSHAKE_AWAITS_WELCOME;
	rio_control_send(&lane->control, lane->conn, proof, sizeof(*proof));
}

/* Return: whether the server has the key. If not, the connection has failed. */
static bool rio_handshake_verify(struct rio_rpc_lane *lane)
{
	u8 mac[RIO_RPC_MAC_SIZE];

	if (lane->handshake.step == RIO_HANDSHAKE_AWAITS_WELCOME) {
		if (!rio_handshake_mac(lane, RIO_RPC_PROOF_SERVER, mac))
			return false;
		if (!crypto_memneq(mac, lane->handshake.transcript.welcome.mac, sizeof(mac)))
			return true;
	}
	rio_conn_fail(lane->conn, -EKEYREJECTED, "key mismatch: the server did not prove the key");
	return false;
}

static const char *rio_handshake_finish(struct rio_rpc_lane *lane)
{
	const struct rio_rpc_welcome *welcome = &lane->handshake.transcript.welcome;
	unsigned int slots = le16_to_cpu(welcome->slots);
	u64 epoch = le64_to_cpu(welcome->epoch);

	if (lane->session->hmac && !rio_handshake_verify(lane))
		return NULL;
	if (!epoch || !slots || slots > lane->session->config.slots)
		return "a welcome with its epoch or slots out of range";
	if (epoch == lane->id.epoch && slots != lane->table.nr_slots)
		return "a welcome that changes the slots within an epoch";
	lane->handshake.step = RIO_HANDSHAKE_DONE;
	return NULL;
}

/* Return: NULL, or the rule that the message breaks. */
const char *rio_handshake_receive(struct rio_rpc_lane *lane, const union rio_rpc_header *header)
{
	if (!rio_conn_is_open(lane->conn))
		return NULL;
	if (header->type == RIO_RPC_WELCOME) {
		lane->handshake.transcript.welcome = header->welcome;
		return rio_handshake_finish(lane);
	}
	if (header->type != RIO_RPC_CHALLENGE ||
	    lane->handshake.step != RIO_HANDSHAKE_AWAITS_CHALLENGE)
		return "a message out of turn in the handshake";
	lane->handshake.transcript.challenge = header->challenge;
	rio_handshake_prove(lane);
	return NULL;
}
