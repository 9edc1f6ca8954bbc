/* SPDX-License-Identifier: GPL-2.0 */
/* What a transport gives to rio/transport.c, which lists them all. */
#ifndef _RIO_TRANSPORT_H
#define _RIO_TRANSPORT_H

#include "rio/conn.h"

/**
 * struct rio_transport - one kind of connection
 * @init: runs when the module is loaded
 * @exit: runs when it is unloaded, after every connection has been released
 * @create: allocates a connection without starting I/O, or returns NULL
 */
struct rio_transport {
	int (*init)(void);
	void (*exit)(void);
	struct rio_conn *(*create)(const struct rio_conn_config *config);
};

extern const struct rio_transport rio_rdma_transport;
extern const struct rio_transport rio_tcp_transport;

#endif /* _RIO_TRANSPORT_H */
