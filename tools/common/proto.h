/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The choice between RDMA, TCP and TLS, as people make it and as they are told of it. */
#ifndef RIO_COMMON_PROTO_H
#define RIO_COMMON_PROTO_H

#include <stdbool.h>
#include <stdint.h>

#include <rio/dev.h>

/*
 * Sets *@proto from a @name, which may be NULL for the default, and from the wish for @tls.
 * Returns what is wrong with them, or NULL.
 */
const char *rio_proto_choose(const char *name, bool tls, uint32_t *proto);
/* "rdma", "tcp", "auto" or "tls". */
const char *rio_proto_name(uint32_t proto);
/* The port that a client tries first, where its address names none. Either may be 0. */
uint16_t rio_proto_port(uint32_t proto, uint16_t port, uint16_t tcp_port);
/* What the connections that are up use: "rdma", "tcp", "tls" or "rdma+tcp"; NULL if none is. */
const char *rio_transport_name(const struct rio_session_info *session);

static inline bool rio_proto_is_tcp(uint32_t proto)
{
	return proto == RIO_PROTO_TCP || proto == RIO_PROTO_TLS;
}

#endif /* RIO_COMMON_PROTO_H */
