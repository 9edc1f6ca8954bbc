/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The transport's interface in the library: listeners, and the payloads of the connections
 * that they accept. Those connections have the interface of the module's, rio/srv_conn.h.
 */
#ifndef RS_TRANSPORT_H
#define RS_TRANSPORT_H

#include <netdb.h>

#include <rio-server.h>
#include <rio/proto/connect.h>

#include "loop.h"
#include "place.h"
#include "rio/srv_conn.h"

#define RS_PAYLOAD_MIN		4096
#define RS_PAYLOAD_CLASSES	9	/* powers of two, up to RIO_PAYLOAD_MAX */
#define RS_IDLE_MS		2000	/* what has been unused for this long is given back */

enum rs_kind { RS_RDMA, RS_TCP, RS_NR_KINDS };

enum {
	RS_LISTEN_WILDCARD = 1,		/* leave out a family that the host lacks */
	RS_LISTEN_TLS = 2,
};

/* A transport embeds it in its own buffer, which @release takes back after the last put. */
struct rio_payload {
	void *data;			/* as the configuration aligns it */
	uint32_t size;			/* from rio_payload_size() */
	unsigned int refs;
	void (*release)(struct rio_payload *payload);
	void (*freed)(void *payer, uint32_t size);	/* if set, told of the last put */
	void *payer;
};

static inline unsigned int rs_payload_class(uint32_t size)
{
	return __builtin_ctz(size / RS_PAYLOAD_MIN);
}

struct rs_transport;

/**
 * struct rs_transport_ops - what a loop can ask of its transport
 * @listen: on all of these addresses or on none, and logs a failure. Only the first loop
 *	listens.
 * @tick: the loop ticks
 * @stop: refuses new connections, and gives the others a tick
 * @close: refuses new connections, and closes the others, with a log line if @why is set
 * @destroy: frees a transport that has no connection left; the first loop's goes last
 */
struct rs_transport_ops {
	int (*listen)(struct rs_transport *transport, const struct addrinfo *all,
		      unsigned int flags);
	void (*tick)(struct rs_transport *transport);
	void (*stop)(struct rs_transport *transport);
	void (*close)(struct rs_transport *transport, const char *why);
	void (*destroy)(struct rs_transport *transport);
};

struct rs_transport {
	const struct rs_transport_ops *ops;
};

/**
 * struct rs_transports - what the transports of a server's loops have in common
 * @config: the server's
 * @events: for each connection
 * @find_tls_key: looks for a key whose TLS identity starts with these @len bytes. With
 *	@secret, it also gives TLS's pre-shared key. @arg is the transport's.
 * @places: decides which loop gets a connection
 * @of: each loop's transport of each kind
 * @connections: from their request on. The first loop is poked when the last one goes.
 * @handshakes: those of them on RDMA that have not proven a key
 * @tcp_unproven: the same on TCP, once they have reached their loop
 * @tcp_arriving: those on TCP that are on their way to it
 * @large_inline: those that have RIO_FEATURE_LARGE_INLINE
 * @receive_memory: bytes of their windows, beyond the least that each has
 */
struct rs_transports {
	const struct rio_server_config *config;
	const struct rio_srv_conn_events *events;
	bool (*find_tls_key)(void *arg, const void *id, size_t len, uint8_t *secret);
	struct rs_places places;
	struct rs_transport *of[RS_NR_KINDS][RIO_SERVER_LOOPS_MAX];
	atomic_uint connections, handshakes, tcp_unproven, tcp_arriving, large_inline;
	_Atomic uint64_t receive_memory;
};

/* Each kind of transport has one such function. Its arguments must outlive the result. */
struct rs_transport *rs_rdma_create(struct rs_loop *loop, struct rs_transports *all, void *arg);
struct rs_transport *rs_tcp_create(struct rs_loop *loop, struct rs_transports *all, void *arg);
/* Return: the most completion vectors that a device of this host has, or 0 without one. */
unsigned int rs_rdma_vectors(void);

/* transport.c */
void rs_refusal(struct rs_loop *loop, const void *peer, enum rio_refusal reason, int error,
		struct rio_reject *wire);
void rs_transports_uncount(struct rs_transports *all, struct rs_loop *loop, uint32_t affinity);

#endif /* RS_TRANSPORT_H */
