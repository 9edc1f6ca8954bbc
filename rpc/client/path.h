/* SPDX-License-Identifier: GPL-2.0 */
/* The ways in which a lane can reach its server. */
#ifndef _RIO_RPC_CLIENT_PATH_H
#define _RIO_RPC_CLIENT_PATH_H

#include <rio/client.h>

#include "rio/conn.h"

/**
 * struct rio_path - an address of a server, and a transport
 * @gateway: the server
 * @turn: the session's, when that server was chosen
 * @rank: its place in the lane's order of trying them; 0 is the lane's home
 * @kind: the transport
 * @peer: the address, with that transport's port
 */
struct rio_path {
	const struct rio_rpc_gateway *gateway;
	unsigned int turn;
	unsigned int rank;
	enum rio_transport_kind kind;
	struct sockaddr_storage peer;
};

static inline unsigned int rio_nr_paths(const struct rio_rpc_gateway *gateway,
					const struct rio_rpc_config *config)
{
	return gateway->nr_addrs * (config->proto == RIO_PROTO_AUTO ? 2 : 1);
}

/* Whether it is TCP in the place of RDMA. */
static inline bool rio_path_is_fallback(const struct rio_path *path)
{
	return path->rank >= path->gateway->nr_addrs;
}

/* Choose among the paths to the gateway that @path has. */
void rio_path_set(struct rio_path *path, const struct rio_rpc_config *config, unsigned int lane,
		  unsigned int rank);

#endif /* _RIO_RPC_CLIENT_PATH_H */
