/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The library as a host to rio/tcp/stream/: listeners, sockets, buffers and TLS. */
#ifndef RS_TCP_PRIVATE_H
#define RS_TCP_PRIVATE_H

#include <openssl/types.h>
#include <sys/socket.h>

#include "../transport.h"
#include "common/address.h"
#include "rio/tcp/stream/crowd.h"
#include "rio/tcp/stream/stream.h"

/* How soon to try again what has failed for want of memory or descriptors. */
#define RS_TCP_RETRY_MS	100

/* The TCP side of one loop. The first one listens, and hands each request to its loop. */
struct rs_tcp {
	struct rs_transport base;
	struct rs_loop *loop;
	struct rs_transports *all;
	void *arg;
	struct list_head listeners;
	struct list_head callers;	/* whose request has yet to come, oldest first */
	struct list_head conns;
	struct list_head unproven;	/* those that may yet prove a key, oldest first */
	struct list_head spare_txs;
	unsigned int nr_callers, nr_unproven;
	struct rs_tls *tls;		/* of the first loop, once a listener offers it */
	bool draining;			/* requests are refused */
};

/* A connection until its request has been judged. Then it belongs to the loop of @tcp. */
struct rs_caller {
	struct rio_stranger stranger;
	char name[RIO_ADDRESS_TEXT_MAX];
	struct rs_task task;
	struct rs_tcp *tcp;
	struct rs_source source;
	struct sockaddr_storage peer;
	struct rs_tls *tls;		/* if its listener offers that */
	struct rio_greeting request;
	struct rio_terms asked;
	uint64_t deadline;
};

/* A connection's buffers, kept for reuse while it is busy. */
struct rs_tcp_pool {
	struct rs_loop *loop;
	struct list_head used, free[RS_PAYLOAD_CLASSES];
	uint64_t free_bytes;
	const struct rio_server_config *config;
};

/* Freed only on its own turn in the loop, so no other code sees it vanish. */
struct rs_tcp_conn {
	struct rio_stream stream;
	struct list_head node;
	struct rio_stranger stranger;
	struct rs_task turn;
	struct rs_tcp *tcp;
	struct rs_source source;
	uint32_t affinity;
	bool readable;			/* since a read last came short */
	bool wants_room;		/* epoll reports room to write */
	bool sends_more;		/* than what TLS is writing now */
	int error;			/* of the socket, or 0 */
	SSL *ssl;			/* or NULL */
	struct rs_tcp_pool pool;
	uint64_t buffer[];		/* the stream's */
};

#define rs_tcp_of(ptr)		container_of(ptr, struct rs_tcp, base)
#define rs_tcp_conn_of(ptr)	container_of(ptr, struct rs_tcp_conn, stream)

/* Each file calls only those that are listed before it, and listen.c comes last. */

/* buffer.c */
void rs_tcp_pool_init(struct rs_tcp_pool *pool, const struct rs_tcp *tcp);
struct rio_payload *rs_tcp_pool_get(struct rs_tcp_pool *pool, uint32_t len);
void rs_tcp_pool_trim(struct rs_tcp_pool *pool);
void rs_tcp_pool_exit(struct rs_tcp_pool *pool);

/* socket.c */
uint32_t rs_socket_recv(struct rs_tcp_conn *conn, struct iovec *vec, unsigned int nr, uint32_t len);
uint32_t rs_socket_send(struct rs_tcp_conn *conn, struct iovec *vec, unsigned int nr, bool more);
void rs_socket_reset(int fd);
void rs_caller_refuse(struct rs_caller *caller, enum rio_refusal reason);

/* tls.c */
struct rs_tls *rs_tls_create(struct rs_loop *loop);
void rs_tls_destroy(struct rs_tls *tls);
int rs_tls_start(struct rs_tls *tls, struct rs_tcp_conn *conn);
void rs_tls_end(struct rs_tcp_conn *conn);
uint32_t rs_tls_recv(struct rs_tcp_conn *conn, struct iovec *vec);
uint32_t rs_tls_send(struct rs_tcp_conn *conn, struct iovec *vec, unsigned int nr, uint32_t len,
		     bool more);

/* conn.c */
void rs_tcp_conn_start(struct rs_task *task);
void rs_tcp_conn_tick(struct rs_tcp_conn *conn);

/* caller.c */
void rs_caller_start(struct rs_tcp *tcp, int fd, const struct sockaddr_storage *peer,
		     struct rs_tls *tls);
void rs_callers_tick(struct rs_tcp *tcp);
void rs_callers_make_way(struct rs_tcp *tcp, const char *newcomer);
void rs_callers_exit(struct rs_tcp *tcp);

#endif /* RS_TCP_PRIVATE_H */
