// SPDX-License-Identifier: GPL-2.0
/*
 * From a new socket to an open connection: connecting, the exchange of terms, and TLS.
 *
 * The terms go in the clear, so that a server can say why it refuses. The proofs of the key
 * cover them later. Each step returns 0 when it is done, -EINPROGRESS to be run again at the
 * socket's next news, or an error.
 */
#include <linux/in6.h>
#include <linux/slab.h>
#include <net/sock.h>

#include "private.h"

/* Short, since TCP's own retries would not notice a server's return promptly. */
#define RIO_TCP_CONNECT_MS	3000
/* tlshd forks for each handshake. */
#define RIO_TCP_TLS_MS		10000

static int rio_tcp_dial(struct rio_tcp_conn *conn)
{
	struct rio_conn_config *config = &conn->base.config;
	struct rio_socket *s = &conn->socket;
	int family = config->peer.ss_family;
	int err;

	mod_timer(&conn->timer, jiffies + msecs_to_jiffies(RIO_TCP_CONNECT_MS));
	err = rio_socket_create(s, config->net, family);
	if (err)
		return err;
	if (config->tls) {
		/* tlshd gets a descriptor for it. A failure releases the socket. */
		err = PTR_ERR_OR_ZERO(sock_alloc_file(s->sock, 0, NULL));
		if (err) {
			s->sock = NULL;
			return err;
		}
	}
	if (config->tos && family == AF_INET6)
		err = rio_socket_set(s, SOL_IPV6, IPV6_TCLASS, config->tos);
	else if (config->tos)
		err = rio_socket_set(s, SOL_IP, IP_TOS, config->tos);
	if (!err && config->source.ss_family != AF_UNSPEC)
		err = kernel_bind(s->sock, (void *)&config->source, sizeof(config->source));
	if (err)
		return err;
	rio_socket_watch(s, rio_tcp_wq, &conn->work);
	err = kernel_connect(s->sock, (void *)&config->peer, sizeof(config->peer), O_NONBLOCK);
	return err == -EINPROGRESS ? 0 : err;
}

/* A socket that has just connected takes all of it, and one that has failed gives the error. */
static int rio_tcp_request(struct rio_tcp_conn *conn)
{
	const struct rio_conn_config *config = &conn->base.config;
	struct rio_connect *request = &conn->base.info.request;
	int ret;

	rio_connect_build(request, &(struct rio_terms) {
		.features = config->tls ? RIO_FEATURE_TLS : 0,
		.max_payload = RIO_PAYLOAD_MAX,
		.keepalive_ms = config->keepalive_ms,
		.affinity = config->affinity,
		.credits = config->depth,
		.max_credits = config->depth,
	});
	if (config->tls)
		memcpy(&request->reserved1[RIO_CONNECT_KEY_HINT], config->tls->id, sizeof(__le32));
	ret = rio_socket_write(&conn->socket, request, sizeof(*request), false);
	if (ret <= 0)
		return ret ?: -EINPROGRESS;
	return ret == sizeof(*request) ? 0 : -ENOBUFS;
}

/* Return: whether the answer is an accept, on terms that will do. */
static bool rio_tcp_agree(struct rio_tcp_conn *conn)
{
	unsigned int reason = rio_reject_parse(&conn->answer.wire, conn->answer.len);
	struct rio_conn *base = &conn->base;
	struct rio_terms accept;

	if (reason) {
		rio_conn_refused(base, reason);
		return false;
	}
	if (!rio_conn_agree(base, &conn->answer.wire, conn->answer.len, &accept))
		return false;
	if (base->config.tls && !(accept.features & RIO_FEATURE_TLS)) {
		rio_conn_refused(base, RIO_REFUSE_TLS_UNUSED);
		return false;
	}
	rio_credits_init(&conn->credits, base->config.depth, accept.credits, accept.max_credits);
	return true;
}

static int rio_tcp_accept(struct rio_tcp_conn *conn)
{
	struct rio_greeting *answer = &conn->answer;
	bool agreed;
	int ret;

	while (rio_greeting_is_partial(answer) && !rio_reject_parse(&answer->wire, answer->len)) {
		ret = rio_socket_read(&conn->socket, (char *)&answer->wire + answer->len,
				      sizeof(answer->wire) - answer->len);
		if (ret <= 0)
			return ret ?: -EINPROGRESS;
		answer->len += ret;
	}
	rio_conn_lock(&conn->base);
	agreed = !conn->base.failed && rio_tcp_agree(conn);
	rio_conn_unlock(&conn->base);
	return agreed ? 0 : -ECONNREFUSED;
}

static int rio_tcp_alloc(struct rio_tcp_conn *conn)
{
	struct rio_reader *reader = &conn->in.reader;

	conn->out.buf = rio_step_alloc(kvmalloc(RIO_TCP_BUFFER_SIZE, GFP_KERNEL));
	reader->buf = rio_step_alloc(kvmalloc(RIO_TCP_BUFFER_SIZE, GFP_KERNEL));
	reader->size = RIO_TCP_BUFFER_SIZE;
	reader->missing = sizeof(struct rio_frame);
	return conn->out.buf && reader->buf ? rio_tcp_regions_alloc(conn) : -ENOMEM;
}

static int rio_tcp_secure(struct rio_tcp_conn *conn)
{
	int err;

	if (!conn->base.config.tls)
		return 0;
	if (!conn->tls.asked) {
		mod_timer(&conn->timer, jiffies + msecs_to_jiffies(RIO_TCP_TLS_MS));
		err = rio_tcp_tls_start(conn);
		if (err)
			return err;
	}
	err = READ_ONCE(conn->tls.status);
	if (err == -EINPROGRESS)
		return err;
	rio_tcp_tls_stop(conn);
	return err ?: rio_tcp_tls_check(conn);
}

static int rio_tcp_open(struct rio_tcp_conn *conn)
{
	struct sock *sk = conn->socket.sock->sk;
	struct rio_conn *base = &conn->base;
	int err = rio_tcp_alloc(conn);

	if (err)
		return err;
	/* Writeback may be waiting for this connection, so it may use the reserves. */
	lock_sock(sk);
	sk->sk_allocation = GFP_NOIO;
	sk_avoid_task_frag(sk);
	sk_set_memalloc(sk);
	release_sock(sk);

	rio_conn_lock(base);
	if (!base->failed) {
		/* A full payload may start inside a page, but some RDMA devices cannot map that. */
		base->info.max_pages = RIO_PAYLOAD_MAX / PAGE_SIZE + !base->config.stands_in;
		base->info.max_exposed = 2 * conn->regions.nr;
		base->info.has_tos = true;
		base->info.tos = base->config.tos;
		base->keepalive.heard = jiffies;
		base->was_open = true;
		rio_tcp_trace_state(conn, RIO_CONN_OPEN);
		mod_timer(&conn->timer, jiffies + base->keepalive.interval);
		base->config.events->opened(base->config.owner);
	}
	rio_conn_unlock(base);
	return -EINPROGRESS;
}

static void rio_tcp_set_up_failed(struct rio_tcp_conn *conn, int err)
{
	struct rio_conn *base = &conn->base;

	if (conn->step == RIO_TCP_TLS && err == -ESRCH)
		rio_conn_fail(base, err, "TLS needs tlshd, of ktls-utils, which is not running");
	else if (conn->step == RIO_TCP_TLS && err == -EIO)
		rio_conn_fail(base, err, "tlshd cannot start kernel TLS; try \"modprobe tls\"");
	else if (conn->step == RIO_TCP_TLS && err != -ENOMEM)
		rio_conn_fail(base, -ECONNABORTED, "the TLS handshake failed; see tlshd's log");
	else if (err == -EADDRNOTAVAIL && base->config.source.ss_family != AF_UNSPEC)
		rio_conn_fail(base, err, "the source address is not one of this host's");
	else if (err == -ECONNRESET)
		rio_conn_fail(base, err, "dropped by a listener that is busy, or is not rio's");
	else
		rio_conn_unreachable(base, err);
}

/* Go as far as is possible without waiting. */
void rio_tcp_set_up(struct rio_tcp_conn *conn)
{
	static int (*const steps[])(struct rio_tcp_conn *conn) = {
		[RIO_TCP_DIAL] = rio_tcp_dial,
		[RIO_TCP_REQUEST] = rio_tcp_request,
		[RIO_TCP_ACCEPT] = rio_tcp_accept,
		[RIO_TCP_TLS] = rio_tcp_secure,
		[RIO_TCP_OPEN] = rio_tcp_open,
	};
	int err;

	do {
		err = steps[conn->step](conn);
		if (err == -EINPROGRESS)
			return;
		rio_conn_lock(&conn->base);
		if (err)
			rio_tcp_set_up_failed(conn, err);
		else
			conn->step++;
		rio_conn_unlock(&conn->base);
	} while (!err);
}

/* Under the owner's lock. */
void rio_tcp_set_up_expired(struct rio_tcp_conn *conn)
{
	if (conn->step == RIO_TCP_TLS)
		rio_conn_fail(&conn->base, -ETIMEDOUT, "no TLS handshake by tlshd within %u ms",
			      RIO_TCP_TLS_MS);
	else if (conn->step != RIO_TCP_OPEN)
		rio_conn_unreachable(&conn->base, -ETIMEDOUT);
}
