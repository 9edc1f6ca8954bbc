// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The transport as its server sees it: listening, ticking and stopping. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "private.h"

#define BACKLOG		1024
#define ACCEPT_BATCH	16	/* before those, and everyone else, have their turn */

/* Its source is out of the epoll set while accepting fails. */
struct listener {
	struct list_head node;
	struct rs_task task;
	struct rs_tcp *tcp;
	struct rs_source source;
	struct rs_tls *tls;
};

static void listener_free(struct listener *listener)
{
	rs_source_remove(listener->tcp->loop, &listener->source);
	if (listener->source.fd >= 0)
		close(listener->source.fd);
	list_del_init(&listener->task.node);
	list_del_init(&listener->node);
	free(listener);
}

/* A connection that cannot be taken stays reported, and would keep the loop from sleeping. */
static void listener_pause(struct listener *listener, int err)
{
	struct rs_tcp *tcp = listener->tcp;

	rs_log(tcp->loop, LOG_WARNING, "cannot take a TCP connection: %s", strerror(err));
	rs_source_remove(tcp->loop, &listener->source);
	rs_tick_at(tcp->loop, tcp->loop->now + RS_TCP_RETRY_MS);
}

static void accept_some(struct rs_task *task)
{
	struct listener *listener = container_of(task, struct listener, task);
	struct rs_tcp *tcp = listener->tcp;

	list_del_init(&task->node);
	for (int i = 0; i < ACCEPT_BATCH; i++) {
		struct sockaddr_storage peer = {};
		int fd = accept4(listener->source.fd, (struct sockaddr *)&peer,
				 &(socklen_t){ sizeof(peer) }, SOCK_CLOEXEC);

		if (fd >= 0)
			rs_caller_start(tcp, fd, &peer, listener->tls);
		else if (errno == EAGAIN)
			return;
		else if (errno == EMFILE && tcp->nr_callers > ACCEPT_BATCH)
			rs_callers_make_way(tcp, NULL);
		else if (errno != ECONNABORTED && errno != EINTR)
			return listener_pause(listener, errno);
	}
}

static void ready(void *arg)
{
	struct listener *listener = arg;

	rs_task_wake(listener->tcp->loop, &listener->task);
}

static int set(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

/* Its connections inherit the options. */
static int listener_open(struct listener *listener, const struct addrinfo *info)
{
	int fd = socket(info->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	listener->source.fd = fd;
	if (fd < 0 || set(fd, SOL_SOCKET, SO_REUSEADDR, 1) || set(fd, SOL_TCP, TCP_NODELAY, 1) ||
	    set(fd, SOL_TCP, TCP_NOTSENT_LOWAT, RIO_STREAM_UNSENT_MAX) ||
	    (info->ai_family == AF_INET6 && set(fd, SOL_IPV6, IPV6_V6ONLY, 1)) ||
	    bind(fd, info->ai_addr, info->ai_addrlen) || listen(fd, BACKLOG))
		return -errno;
	return rs_source_add(listener->tcp->loop, &listener->source, fd, ready, listener);
}

static int listen_on(struct rs_tcp *tcp, const struct addrinfo *info, unsigned int flags,
		     struct list_head *started)
{
	struct listener *listener = calloc(1, sizeof(*listener));
	char text[RIO_ADDRESS_TEXT_MAX];
	int err = -ENOMEM;

	if (listener) {
		listener->tcp = tcp;
		listener->tls = flags & RS_LISTEN_TLS ? tcp->tls : NULL;
		listener->task.run = accept_some;
		INIT_LIST_HEAD(&listener->task.node);
		list_add_tail(&listener->node, started);
		err = listener_open(listener, info);
		if (err)
			listener_free(listener);
	}
	if (!err || (flags & RS_LISTEN_WILDCARD && err == -EAFNOSUPPORT))
		return 0;
	rs_log(tcp->loop, LOG_ERR, "cannot listen for TCP on %s: %s",
	       rio_address_format(info->ai_addr, text),
	       err == -EADDRINUSE ? "the port is in use; is another server running?" :
	       err == -EADDRNOTAVAIL ? "this host does not have that address" : strerror(-err));
	return err;
}

static int transport_listen(struct rs_transport *base, const struct addrinfo *all,
			    unsigned int flags)
{
	struct rs_tcp *tcp = rs_tcp_of(base);
	struct listener *listener;
	struct list_head started;
	int err = 0;

	if (flags & RS_LISTEN_TLS) {
		tcp->tls = tcp->tls ?: rs_tls_create(tcp->loop);
		if (!tcp->tls)
			return -ENOMEM;
	}
	INIT_LIST_HEAD(&started);
	for (const struct addrinfo *info = all; info && !err; info = info->ai_next)
		err = listen_on(tcp, info, flags, &started);
	list_for_each_entry(listener, &started, node)
		if (err)
			listener_free(listener);
		else
			list_move_tail(&listener->node, &tcp->listeners);
	return err;
}

static void transport_tick(struct rs_transport *base)
{
	struct rs_tcp *tcp = rs_tcp_of(base);
	struct listener *listener;
	struct rs_tcp_conn *conn;

	list_for_each_entry(conn, &tcp->conns, node)
		rs_tcp_conn_tick(conn);
	rs_callers_tick(tcp);
	list_for_each_entry(listener, &tcp->listeners, node)
		if (!listener->source.ready &&
		    rs_source_add(tcp->loop, &listener->source, listener->source.fd, ready, listener))
			listener_pause(listener, errno);
}

/* A connection that has yet to prove a key could only be refused, and may be a stranger's. */
static void transport_stop(struct rs_transport *base)
{
	struct rs_tcp *tcp = rs_tcp_of(base);
	struct rs_tcp_conn *conn;

	tcp->draining = true;
	list_for_each_entry(conn, &tcp->conns, node)
		if (conn->stream.proven)
			rs_tcp_conn_tick(conn);
		else
			rio_stream_close(&conn->stream);
}

static void transport_close(struct rs_transport *base, const char *why)
{
	struct rs_tcp *tcp = rs_tcp_of(base);
	struct rs_tcp_conn *conn;

	tcp->draining = true;
	list_for_each_entry(conn, &tcp->conns, node)
		if (why)
			rio_stream_fail(&conn->stream, why);
		else
			rio_stream_close(&conn->stream);
}

static void transport_destroy(struct rs_transport *base)
{
	struct rs_tcp *tcp = rs_tcp_of(base);
	struct listener *listener;
	struct rio_stream_tx *tx;

	list_for_each_entry(listener, &tcp->listeners, node)
		listener_free(listener);
	rs_callers_exit(tcp);
	list_for_each_entry(tx, &tcp->spare_txs, node)
		free(tx);
	rs_tls_destroy(tcp->tls);
	free(tcp);
}

static const struct rs_transport_ops transport_ops = {
	.listen = transport_listen,
	.tick = transport_tick,
	.stop = transport_stop,
	.close = transport_close,
	.destroy = transport_destroy,
};

struct rs_transport *rs_tcp_create(struct rs_loop *loop, struct rs_transports *all, void *arg)
{
	struct rs_tcp *tcp = malloc(sizeof(*tcp));

	if (!tcp)
		return NULL;
	*tcp = (struct rs_tcp){ .base.ops = &transport_ops, .loop = loop, .all = all, .arg = arg };
	INIT_LIST_HEAD(&tcp->listeners);
	INIT_LIST_HEAD(&tcp->callers);
	INIT_LIST_HEAD(&tcp->conns);
	INIT_LIST_HEAD(&tcp->unproven);
	INIT_LIST_HEAD(&tcp->spare_txs);
	return &tcp->base;
}
