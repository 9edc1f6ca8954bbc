/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What a client may expect of either server: the module's and the library's. */
#ifndef _RIO_PROTO_SERVER_H
#define _RIO_PROTO_SERVER_H

#include <rio/proto/base.h>
#include <rio/rpc.h>

#define RIO_SERVER_CLIENT_MEMORY	(32U << 20)
/* The shortest time between two WAIT notices that a client can ask for. */
#define RIO_SERVER_WAIT_MIN_MS		50U
/* How long an advert that has been read waits for the reply to end it. */
#define RIO_SERVER_ACK_DELAY_MS		1000
/* For a REFUSE to be sent, and then for the client to read it. */
#define RIO_SERVER_PARTING_MS		2000
#define RIO_SERVER_LINGER_MS		200

/* Fills in the members that both servers' configurations have, where they are 0. */
#define rio_server_fill_defaults(config) do {				\
	__typeof__(config) c_ = (config);				\
									\
	c_->max_payload = c_->max_payload ?: RIO_PAYLOAD_MAX;		\
	c_->depth = c_->depth ?: 126;					\
	c_->slots = c_->slots ?: 256;					\
	c_->lease_ms = c_->lease_ms ?: 90000;				\
	c_->keepalive_ms = c_->keepalive_ms ?: 30000;			\
	c_->handshake_ms = c_->handshake_ms ?: 10000;			\
	c_->stall_ms = c_->stall_ms ?: 30000;				\
	c_->max_sessions = c_->max_sessions ?: 4096;			\
	c_->max_handshakes = c_->max_handshakes ?: 256;			\
	c_->receive_memory = c_->receive_memory ?: 64U << 20;		\
} while (0)

#endif /* _RIO_PROTO_SERVER_H */
