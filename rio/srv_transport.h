/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The transport's interface for a server in the kernel: its listeners, and the connections
 * of srv_conn.h that they accept. Everything here runs in process context and may sleep.
 */
#ifndef _RIO_SRV_TRANSPORT_H
#define _RIO_SRV_TRANSPORT_H

#include <linux/printk.h>
#include <linux/ratelimit.h>
#include <linux/socket.h>

#include "payload.h"

/* Between two ticks of a connection that is in use. */
#define RIO_SRV_TICK		msecs_to_jiffies(50)

struct net;
struct rio_srv_transport;

/**
 * struct rio_srv_transport_config - settings, all of them filled in
 * @events: the owner's
 * @arg: for @events->accepting
 * @net: the network namespace
 * @log_limit: the server's own, so that its clients cannot silence another server
 * @trusting: peers prove nothing, so the unproven need no watching
 * @no_shared_receives: give each connection a receive queue of its own
 * @max_payload: the most to agree to
 * @depth: the most credits that a busy connection is given
 * @keepalive_ms: the longest interval to agree to
 * @handshake_ms: a connection has this long to be proven
 * @stall_ms: how long a peer may hold up a frame or a pull
 * @max_handshakes: the most connections that are not proven
 * @receive_memory: bytes of receives beyond each connection's minimum
 */
struct rio_srv_transport_config {
	const struct rio_srv_conn_events *events;
	void *arg;
	struct net *net;
	struct ratelimit_state *log_limit;
	bool trusting;
	bool no_shared_receives;
	u32 max_payload;
	u32 depth;
	u32 keepalive_ms;
	u32 handshake_ms;
	u32 stall_ms;
	u32 max_handshakes;
	u64 receive_memory;
};

/**
 * struct rio_srv_transport_ops - what a server can ask of its transport
 * @listen: on one more address
 * @stop: refuses new connections, gives the others a tick, and waits for them to close
 * @destroy: closes everything. No event follows.
 */
struct rio_srv_transport_ops {
	int (*listen)(struct rio_srv_transport *transport, const struct sockaddr_storage *addr);
	void (*stop)(struct rio_srv_transport *transport, u32 timeout_ms);
	void (*destroy)(struct rio_srv_transport *transport);
};

struct rio_srv_transport {
	const struct rio_srv_transport_ops *ops;
};

/* Each kind of transport has one such function. Return: NULL if memory is short. */
struct rio_srv_transport *rio_rdma_server_create(const struct rio_srv_transport_config *config);
struct rio_srv_transport *rio_tcp_server_create(const struct rio_srv_transport_config *config);

/* The clock of a server's deadlines, in milliseconds. */
static inline u64 rio_srv_now(void)
{
	return jiffies64_to_msecs(get_jiffies_64());
}

#endif /* _RIO_SRV_TRANSPORT_H */
