/* SPDX-License-Identifier: GPL-2.0 */
/* The client's side of the handshake. */
#ifndef _RIO_RPC_CLIENT_HANDSHAKE_H
#define _RIO_RPC_CLIENT_HANDSHAKE_H

#include <rio/proto/message.h>

struct rio_rpc_lane;

enum rio_handshake_step {
	RIO_HANDSHAKE_AWAITS_CHALLENGE,
	RIO_HANDSHAKE_AWAITS_WELCOME,
	RIO_HANDSHAKE_DONE,		/* the transcript has a valid WELCOME */
};

/**
 * struct rio_handshake - the handshake on a lane's present connection
 * @step: how far it has come
 * @generation: of the latest HELLO
 * @transcript: what both proofs cover; the HELLO is sent from here
 * @proof: the client's, which is sent from here
 */
struct rio_handshake {
	enum rio_handshake_step step;
	u64 generation;
	struct rio_rpc_transcript transcript;
	struct rio_rpc_proof proof;
};

void rio_handshake_start(struct rio_rpc_lane *lane);
const char *rio_handshake_receive(struct rio_rpc_lane *lane, const union rio_rpc_header *header);

#endif /* _RIO_RPC_CLIENT_HANDSHAKE_H */
