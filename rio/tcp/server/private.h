/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel as a host to rio/tcp/stream/: listeners, sockets and work items. */
#ifndef _RIO_TCP_SERVER_PRIVATE_H
#define _RIO_TCP_SERVER_PRIVATE_H

#include <linux/mutex.h>
#include <linux/timer.h>

#include "compat/compat.h"
#include "rio/hooks.h"
#include "rio/srv_transport.h"
#include "rio/stats.h"
#include "rio/tcp/socket.h"
#include "rio/tcp/stream/crowd.h"
#include "rio/tcp/stream/stream.h"

/**
 * struct rio_tcp_server - a server's listeners and connections
 * @base: what the owner sees
 * @config: the owner's
 * @wq: for the work of both
 * @wait: woken when a connection has gone
 * @lock: guards the rest; taken before a connection's
 * @listeners: see listen.c
 * @conns: all
 * @unproven: those that may yet prove a key, oldest first
 * @nr_unproven: their number
 * @stopping: requests are refused
 */
struct rio_tcp_server {
	struct rio_srv_transport base;
	struct rio_srv_transport_config config;
	struct workqueue_struct *wq;
	wait_queue_head_t wait;
	struct mutex lock;
	struct list_head listeners;
	struct list_head conns;
	struct list_head unproven;
	unsigned int nr_unproven;
	bool stopping;
};

/**
 * struct rio_tcp_srv - one connection
 * @stream: the protocol
 * @server: owns it
 * @node: on the server's list
 * @stranger: on the other, until it has proven a key
 * @lock: the stream's
 * @work: takes the stream's turns, and frees the connection
 * @timer: makes a tick due
 * @tick_due: the next turn is to look at the clocks
 * @refused: its socket has a reject to deliver
 * @socket: only for @work
 * @peer: the client's address
 * @request: as far as it has come
 */
struct rio_tcp_srv {
	struct rio_stream stream;
	struct rio_tcp_server *server;
	struct list_head node;
	struct rio_stranger stranger;
	struct mutex lock;
	struct work_struct work;
	struct timer_list timer;
	int tick_due;
	bool refused;
	struct rio_socket socket;
	struct sockaddr_storage peer;
	struct rio_greeting request;
};

/* conn.c */
void rio_tcp_srv_start(struct rio_tcp_server *server, struct socket *sock);
void rio_tcp_srv_tick(struct rio_tcp_srv *conn);

#endif /* _RIO_TCP_SERVER_PRIVATE_H */
