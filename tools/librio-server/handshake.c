// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The handshake, in which each side proves the key before any call runs. */
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "rpc.h"

static bool make_proof(const struct rs_conn *conn, const struct rs_key *key, uint8_t role,
		       uint8_t mac[RIO_RPC_MAC_SIZE])
{
	uint8_t text[1 + sizeof(conn->transcript)] = { role };
	size_t len = rio_rpc_transcript_len(role);

	memcpy(text + 1, &conn->transcript, len);
	return HMAC(EVP_sha256(), key->secret, sizeof(key->secret), text, 1 + len, mac, NULL);
}

static enum rio_refusal send_copy(struct rs_conn *conn, const void *message, size_t len)
{
	struct rs_tx *tx = rs_tx_message(conn, *(const uint8_t *)message, len);

	if (tx)
		memcpy(tx->header_bytes, message, len);
	return RIO_REFUSE_NONE;
}

static enum rio_refusal welcome(struct rs_conn *conn, const struct rs_key *key)
{
	struct rio_rpc_welcome *msg = &conn->transcript.welcome;
	struct rio_server *srv = conn->srv;
	enum rio_refusal reason;

	reason = srv->draining ? RIO_REFUSE_STOPPING : rs_session_attach(conn, key);
	if (reason)
		return reason;
	msg->type = RIO_RPC_WELCOME;
	msg->slots = __cpu_to_le16(conn->lane->nr_slots);
	msg->lease_ms = __cpu_to_le32(srv->config.lease_ms);
	msg->epoch = __cpu_to_le64(conn->lane->session->epoch);
	if (key && !make_proof(conn, key, RIO_RPC_PROOF_SERVER, msg->mac))
		return RIO_REFUSE_RESOURCES;

	conn->state = RS_CONN_OPEN;
	conn->proven = true;
	srv->count.handshakes--;
	rs_conn_end_headroom(conn);
	rs_tick_at(srv, srv->now + conn->keepalive_ms);
	return send_copy(conn, msg, sizeof(*msg));
}

static enum rio_refusal take_hello(struct rs_conn *conn, const struct rio_rpc_hello *hello)
{
	struct rio_rpc_challenge *msg = &conn->transcript.challenge;
	enum rio_refusal reason = rio_hello_refusal(hello, conn->srv->config.no_auth);

	if (reason)
		return reason;
	conn->transcript.hello = *hello;
	if (conn->srv->config.no_auth)
		return welcome(conn, NULL);
	msg->type = RIO_RPC_CHALLENGE;
	if (RAND_bytes(msg->nonce, sizeof(msg->nonce)) != 1)
		return RIO_REFUSE_RESOURCES;
	conn->state = RS_CONN_PROOF;
	return send_copy(conn, msg, sizeof(*msg));
}

static enum rio_refusal take_proof(struct rs_conn *conn, const struct rio_rpc_proof *proof)
{
	const struct rio_server *srv = conn->srv;
	uint8_t mac[RIO_RPC_MAC_SIZE];

	for (size_t i = 0; i < srv->nr_keys; i++) {
		if (!make_proof(conn, &srv->keys[i], RIO_RPC_PROOF_CLIENT, mac))
			return RIO_REFUSE_RESOURCES;
		if (!CRYPTO_memcmp(mac, proof->mac, sizeof(mac)))
			return welcome(conn, &srv->keys[i]);
	}
	return RIO_REFUSE_KEY_MISMATCH;
}

void rs_handshake_receive(struct rs_conn *conn, const union rio_rpc_header *msg)
{
	enum rio_refusal reason = RIO_REFUSE_HANDSHAKE;

	if (conn->state == RS_CONN_HELLO && msg->type == RIO_RPC_HELLO)
		reason = take_hello(conn, &msg->hello);
	else if (conn->state == RS_CONN_PROOF && msg->type == RIO_RPC_PROOF)
		reason = take_proof(conn, &msg->proof);
	if (reason)
		rs_conn_refuse(conn, reason);
}
