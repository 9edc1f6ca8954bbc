// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's socket, its turns and its one way out. It has little memory until its
 * request has come. If too many have yet to prove a key, the oldest of them makes way, so
 * strangers who say nothing cannot keep a client out.
 */
#include <linux/slab.h>

#include "private.h"

#define to_tcp_srv(ptr)	container_of(ptr, struct rio_tcp_srv, stream)

__printf(2, 3)
static void rio_tcp_srv_log(struct rio_stream *s, const char *fmt, ...)
{
	struct va_format vaf = { .fmt = fmt };
	va_list args;

	if (!__ratelimit(to_tcp_srv(s)->server->config.log_limit))
		return;
	va_start(args, fmt);
	vaf.va = &args;
	pr_warn("server: %pV\n", &vaf);
	va_end(args);
}

/* Return: the bytes that a read or a write has moved. */
static u32 rio_tcp_srv_moved(struct rio_stream *s, int ret)
{
	if (ret >= 0)
		return ret;
	if (ret != -ECONNRESET && !rio_stream_has_failed(s))
		rio_tcp_srv_log(s, "closed %s: %pe", s->base.name, ERR_PTR(ret));
	rio_stream_close(s);
	return 0;
}

static u32 rio_tcp_srv_recv(struct rio_stream *s, struct kvec *vec, unsigned int nr, u32 len)
{
	struct iov_iter iter;

	rio_hook_pause_server();
	iov_iter_kvec(&iter, ITER_DEST, vec, nr, len);
	return rio_tcp_srv_moved(s, rio_socket_recv(&to_tcp_srv(s)->socket, &iter));
}

static u32 rio_tcp_srv_send(struct rio_stream *s, struct kvec *vec, unsigned int nr, u32 len,
			    bool more)
{
	struct iov_iter iter;

	iov_iter_kvec(&iter, ITER_SOURCE, vec, nr, len);
	return rio_tcp_srv_moved(s, rio_socket_send(&to_tcp_srv(s)->socket, &iter, more));
}

/* Under the server's lock. */
static void rio_tcp_srv_end_handshake(struct rio_tcp_srv *conn)
{
	if (list_empty(&conn->stranger.node))
		return;
	list_del_init(&conn->stranger.node);
	conn->server->nr_unproven--;
	rio_stat_dec(server_handshakes);
}

static void rio_tcp_srv_proven(struct rio_stream *s)
{
	struct rio_tcp_srv *conn = to_tcp_srv(s);

	mutex_lock(&conn->server->lock);
	rio_tcp_srv_end_handshake(conn);
	mutex_unlock(&conn->server->lock);
}

static struct rio_payload *rio_tcp_srv_payload(struct rio_stream *s, u32 len)
{
	return rio_payload_alloc(len);
}

static struct rio_stream_tx *rio_tcp_srv_alloc(struct rio_stream *s)
{
	return rio_step_alloc(kmalloc(sizeof(struct rio_stream_tx), GFP_KERNEL));
}

static void rio_tcp_srv_free(struct rio_stream *s, struct rio_stream_tx *tx)
{
	kfree(tx);
}

static void rio_tcp_srv_lock(struct rio_stream *s)
{
	mutex_lock(&to_tcp_srv(s)->lock);
}

static void rio_tcp_srv_unlock(struct rio_stream *s)
{
	mutex_unlock(&to_tcp_srv(s)->lock);
}

static void rio_tcp_srv_wake(struct rio_stream *s)
{
	struct rio_tcp_srv *conn = to_tcp_srv(s);

	if (current_work() != &conn->work)
		queue_work(conn->server->wq, &conn->work);
}

static u64 rio_tcp_srv_now(struct rio_stream *s)
{
	return rio_srv_now();
}

static void rio_tcp_srv_count(struct rio_stream *s, enum rio_stream_counter counter)
{
	if (counter == RIO_STREAM_PROTOCOL_ERRORS)
		rio_stat_inc(server_protocol_errors);
	else if (counter == RIO_STREAM_TIMEOUTS)
		rio_stat_inc(server_timeouts);
	else if (counter == RIO_STREAM_DROPPED_PAYLOADS)
		rio_stat_inc(server_dropped_payloads);
}

static const struct rio_stream_host rio_tcp_srv_host = {
	.recv = rio_tcp_srv_recv,
	.send = rio_tcp_srv_send,
	.proven = rio_tcp_srv_proven,
	.payload = rio_tcp_srv_payload,
	.alloc = rio_tcp_srv_alloc,
	.free = rio_tcp_srv_free,
	.lock = rio_tcp_srv_lock,
	.unlock = rio_tcp_srv_unlock,
	.wake = rio_tcp_srv_wake,
	.now = rio_tcp_srv_now,
	.count = rio_tcp_srv_count,
	.log = rio_tcp_srv_log,
};

static enum rio_refusal rio_tcp_srv_accept(struct rio_tcp_srv *conn)
{
	const struct rio_srv_transport_config *config = &conn->server->config;
	struct rio_stream *s = &conn->stream;
	enum rio_refusal reason;
	struct rio_terms asked;
	void *buffer;

	reason = rio_connect_parse(&conn->request.wire, conn->request.len, &asked);
	if (reason)
		return reason;
	if (asked.features & RIO_FEATURE_TLS)
		return RIO_REFUSE_TLS_UNUSED;
	if (READ_ONCE(conn->server->stopping))
		return RIO_REFUSE_STOPPING;
	buffer = rio_step_alloc(kvmalloc(RIO_STREAM_BUFFER_SIZE, GFP_KERNEL));
	if (!buffer)
		return RIO_REFUSE_RESOURCES;
	rio_stream_agree(s, &conn->request.wire, buffer);
	s->owner = config->events->accepting(config->arg, &s->base, &conn->peer);
	if (!s->owner)
		return RIO_REFUSE_RESOURCES;
	/* A new socket has room for it. */
	if (rio_socket_write(&conn->socket, &s->base.accept, sizeof(s->base.accept), false) !=
	    sizeof(s->base.accept))
		rio_stream_close(s);
	return RIO_REFUSE_NONE;
}

static void rio_tcp_srv_refuse(struct rio_tcp_srv *conn, enum rio_refusal reason)
{
	struct rio_stream *s = &conn->stream;
	struct rio_reject wire;

	rio_stat_inc(server_refusals);
	if (reason != RIO_REFUSE_STOPPING)
		rio_tcp_srv_log(s, "refused %s: %s", s->base.name, rio_refusal_text(reason));
	rio_reject_build(&wire, reason);
	rio_socket_write(&conn->socket, &wire, sizeof(wire), false);
	conn->refused = true;
	rio_stream_close(s);
}

static void rio_tcp_srv_greet(struct rio_tcp_srv *conn)
{
	struct rio_greeting *request = &conn->request;
	enum rio_refusal reason;

	while (rio_greeting_is_partial(request)) {
		struct kvec vec = {
			(char *)&request->wire + request->len, sizeof(request->wire) - request->len
		};
		u32 len = rio_tcp_srv_recv(&conn->stream, &vec, 1, vec.iov_len);

		if (!len)
			return;
		request->len += len;
	}
	reason = rio_tcp_srv_accept(conn);
	if (reason)
		rio_tcp_srv_refuse(conn, reason);
}

static void rio_tcp_srv_teardown(struct rio_tcp_srv *conn)
{
	struct rio_tcp_server *server = conn->server;

	timer_delete_sync(&conn->timer);
	rio_socket_close(&conn->socket, !conn->refused);
	rio_stream_end(&conn->stream);

	mutex_lock(&server->lock);
	rio_tcp_srv_end_handshake(conn);
	list_del(&conn->node);
	rio_stat_dec(server_connections);
	wake_up_all(&server->wait);
	mutex_unlock(&server->lock);
	/* Whoever could queue the work again is gone now. */
	cancel_work(&conn->work);
	kvfree(conn->stream.in.reader.buf);
	kfree(conn);
}

/* Return: when the next tick is wanted. */
static unsigned long rio_tcp_srv_watch(struct rio_tcp_srv *conn)
{
	struct rio_stream *s = &conn->stream;
	bool busy = s->owner && s->events->tick(s->owner);
	u64 next = rio_stream_watch(s);

	if (busy || READ_ONCE(s->parting) || rio_stream_is_blocked(s))
		return jiffies + RIO_SRV_TICK;
	return jiffies + msecs_to_jiffies(next - min(next, rio_srv_now())) + 1;
}

static void rio_tcp_srv_work(struct work_struct *work)
{
	struct rio_tcp_srv *conn = container_of(work, struct rio_tcp_srv, work);
	/* Any turn but a tick may have given the owner or the stream a new deadline. */
	unsigned long next = jiffies + RIO_SRV_TICK;
	struct rio_stream *s = &conn->stream;
	bool more = false;

	if (!s->owner && !rio_stream_has_failed(s))
		rio_tcp_srv_greet(conn);
	if (s->owner)
		more = rio_stream_receive(s);
	if (xchg(&conn->tick_due, false))
		next = rio_tcp_srv_watch(conn);
	if (s->owner)
		more |= rio_stream_send(s);

	if (rio_stream_has_failed(s)) {
		rio_tcp_srv_teardown(conn);
		return;
	}
	timer_reduce(&conn->timer, rio_stream_is_blocked(s) ? jiffies + RIO_SRV_TICK : next);
	if (more)
		queue_work(conn->server->wq, work);
}

/* Context: any, while the connection is on its server's list. */
void rio_tcp_srv_tick(struct rio_tcp_srv *conn)
{
	WRITE_ONCE(conn->tick_due, true);
	queue_work(conn->server->wq, &conn->work);
}

static void rio_tcp_srv_timer(struct timer_list *timer)
{
	rio_tcp_srv_tick(container_of(timer, struct rio_tcp_srv, timer));
}

static void rio_tcp_srv_enter(struct rio_tcp_srv *conn)
{
	struct rio_tcp_server *server = conn->server;
	struct rio_tcp_srv *oldest;

	mutex_lock(&server->lock);
	if (server->nr_unproven == server->config.max_handshakes) {
		oldest = container_of(rio_crowd_loser(&server->unproven, server->nr_unproven,
						      conn->stranger.name),
				      struct rio_tcp_srv, stranger);
		rio_tcp_srv_end_handshake(oldest);
		rio_stat_inc(server_refusals);
		rio_stream_fail(&oldest->stream, "its handshake is the oldest of too many");
	}
	list_add_tail(&conn->node, &server->conns);
	list_add_tail(&conn->stranger.node, &server->unproven);
	server->nr_unproven++;
	rio_stat_inc(server_connections);
	rio_stat_inc(server_handshakes);
	/* From here the work can run, and can free the connection once the lock is released. */
	rio_socket_watch(&conn->socket, server->wq, &conn->work);
	queue_work(server->wq, &conn->work);
	mutex_unlock(&server->lock);
}

/* Serve @sock, which has just been accepted, or else release it. */
void rio_tcp_srv_start(struct rio_tcp_server *server, struct socket *sock)
{
	const struct rio_srv_transport_config *config = &server->config;
	struct rio_tcp_srv *conn = rio_step_alloc(kzalloc(sizeof(*conn), GFP_KERNEL));

	if (!conn || kernel_getpeername(sock, (struct sockaddr *)&conn->peer) < 0) {
		sock_release(sock);
		kfree(conn);
		return;
	}
	conn->server = server;
	conn->socket.sock = sock;
	conn->stranger.name = conn->stream.base.name;
	mutex_init(&conn->lock);
	INIT_WORK(&conn->work, rio_tcp_srv_work);
	timer_setup(&conn->timer, rio_tcp_srv_timer, 0);
	snprintf(conn->stream.base.name, sizeof(conn->stream.base.name), "%pISpc", &conn->peer);
	rio_stream_init(&conn->stream, &rio_tcp_srv_host, config->events,
			&(struct rio_stream_limits) {
		.max_payload = config->max_payload,
		.depth = config->depth,
		.keepalive_ms = config->keepalive_ms,
		.handshake_ms = config->handshake_ms,
		.stall_ms = config->stall_ms,
	});
	rio_tcp_srv_enter(conn);
}
