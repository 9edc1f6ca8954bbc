// SPDX-License-Identifier: GPL-2.0
/*
 * The order of a lane's paths. Lanes start at different addresses, and go round from there.
 * With RIO_PROTO_AUTO a second round, over TCP, follows the one over RDMA.
 */
#include <linux/in.h>
#include <linux/in6.h>

#include "path.h"

static_assert(offsetof(struct sockaddr_in, sin_port) == offsetof(struct sockaddr_in6, sin6_port));

void rio_path_set(struct rio_path *path, const struct rio_rpc_config *config, unsigned int lane,
		  unsigned int rank)
{
	bool tcp = config->proto == RIO_PROTO_TCP || config->proto == RIO_PROTO_TLS;

	path->rank = rank;
	path->peer = path->gateway->addrs[(lane + rank) % path->gateway->nr_addrs];
	if (rio_path_is_fallback(path)) {
		((struct sockaddr_in *)&path->peer)->sin_port = htons(config->tcp_port);
		tcp = true;
	}
	path->kind = tcp ? RIO_TRANSPORT_TCP : RIO_TRANSPORT_RDMA;
}
