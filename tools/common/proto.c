// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <stddef.h>
#include <strings.h>

#include <rio/wire.h>

#include "proto.h"

const char *rio_proto_name(uint32_t proto)
{
	static const char *const names[] = {
		[RIO_PROTO_RDMA] = "rdma",
		[RIO_PROTO_TCP] = "tcp",
		[RIO_PROTO_AUTO] = "auto",
		[RIO_PROTO_TLS] = "tls",
	};

	return proto <= RIO_PROTO_TLS ? names[proto] : "unknown";
}

/* NFS names the family too, which the address says anyway. */
const char *rio_proto_choose(const char *name, bool tls, uint32_t *proto)
{
	if (!name)
		*proto = tls ? RIO_PROTO_TCP : RIO_PROTO_RDMA;
	else if (!strcasecmp(name, "rdma") || !strcasecmp(name, "rdma6"))
		*proto = RIO_PROTO_RDMA;
	else if (!strcasecmp(name, "tcp") || !strcasecmp(name, "tcp6"))
		*proto = RIO_PROTO_TCP;
	else if (!strcasecmp(name, "auto"))
		*proto = RIO_PROTO_AUTO;
	else
		return "the protocol must be rdma, tcp or auto";
	if (tls && *proto != RIO_PROTO_TCP)
		return "TLS works only over TCP, and RDMA would carry the data in the clear";
	if (tls)
		*proto = RIO_PROTO_TLS;
	return NULL;
}

uint16_t rio_proto_port(uint32_t proto, uint16_t port, uint16_t tcp_port)
{
	if (rio_proto_is_tcp(proto))
		return tcp_port ?: port ?: RIO_DEFAULT_TCP_PORT;
	return port ?: RIO_DEFAULT_PORT;
}

const char *rio_transport_name(const struct rio_session_info *session)
{
	unsigned int on_tcp = __builtin_popcount(session->tcp_lanes);

	if (!session->lanes_up)
		return NULL;
	if (on_tcp < session->lanes_up)
		return on_tcp ? "rdma+tcp" : "rdma";
	return session->proto == RIO_PROTO_TLS ? "tls" : "tcp";
}
