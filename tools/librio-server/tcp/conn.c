// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A connection on its loop: its accept, its turns and its one way out. If too many have yet to
 * prove a key, one of them makes way.
 */
#include <stdlib.h>
#include <unistd.h>

#include <rio/proto/server.h>

#include "private.h"

static struct rs_loop *loop_of(struct rio_stream *s)
{
	return rs_tcp_conn_of(s)->tcp->loop;
}

static uint32_t checked(struct rs_tcp_conn *conn, uint32_t moved)
{
	struct rio_stream *s = &conn->stream;

	if (!conn->error || rio_stream_has_failed(s))
		return moved;
	if (conn->error != ECONNRESET && conn->error != EPIPE)
		rio_stream_fail(s, strerror(conn->error));
	else if (s->proven)
		rs_log(conn->tcp->loop, LOG_INFO, "%s disconnected", s->base.name);
	rio_stream_close(s);
	return moved;
}

static __u32 host_recv(struct rio_stream *s, struct iovec *vec, unsigned int nr, __u32 len)
{
	struct rs_tcp_conn *conn = rs_tcp_conn_of(s);

	return checked(conn, conn->ssl ? rs_tls_recv(conn, vec) :
					 rs_socket_recv(conn, vec, nr, len));
}

static __u32 host_send(struct rio_stream *s, struct iovec *vec, unsigned int nr, __u32 len,
		       bool more)
{
	struct rs_tcp_conn *conn = rs_tcp_conn_of(s);

	return checked(conn, conn->ssl ? rs_tls_send(conn, vec, nr, len, more) :
					 rs_socket_send(conn, vec, nr, more));
}

static void end_handshake(struct rs_tcp_conn *conn)
{
	if (list_empty(&conn->stranger.node))
		return;
	list_del_init(&conn->stranger.node);
	conn->tcp->nr_unproven--;
	conn->tcp->all->tcp_unproven--;
	conn->tcp->loop->count.handshakes--;
}

static void host_proven(struct rio_stream *s)
{
	end_handshake(rs_tcp_conn_of(s));
	rs_tick_at(loop_of(s), loop_of(s)->now + s->limits.keepalive_ms);
}

static struct rio_payload *host_payload(struct rio_stream *s, __u32 len)
{
	return rs_tcp_pool_get(&rs_tcp_conn_of(s)->pool, len);
}

static struct rio_stream_tx *host_alloc(struct rio_stream *s)
{
	struct list_head *spare = &rs_tcp_conn_of(s)->tcp->spare_txs;
	struct rio_stream_tx *tx;

	if (list_empty(spare))
		return malloc(sizeof(*tx));
	tx = container_of(spare->prev, struct rio_stream_tx, node);
	list_del_init(&tx->node);
	return tx;
}

static void host_free(struct rio_stream *s, struct rio_stream_tx *tx)
{
	list_add_tail(&tx->node, &rs_tcp_conn_of(s)->tcp->spare_txs);
}

/* Only its loop reaches a stream. */
static void host_lock(struct rio_stream *s)
{
	(void)s;
}

static void host_wake(struct rio_stream *s)
{
	rs_task_wake(loop_of(s), &rs_tcp_conn_of(s)->turn);
}

static __u64 host_now(struct rio_stream *s)
{
	return loop_of(s)->now;
}

static void host_count(struct rio_stream *s, enum rio_stream_counter counter)
{
	static const size_t offsets[] = {
		[RIO_STREAM_PROTOCOL_ERRORS] = offsetof(struct rs_counters, protocol_errors),
		[RIO_STREAM_TIMEOUTS] = offsetof(struct rs_counters, timeouts),
		[RIO_STREAM_DROPPED_PAYLOADS] = offsetof(struct rs_counters, dropped_payloads),
		[RIO_STREAM_PINGS] = offsetof(struct rs_counters, pings),
		[RIO_STREAM_READS] = offsetof(struct rs_counters, reads),
		[RIO_STREAM_WRITES] = offsetof(struct rs_counters, writes),
		[RIO_STREAM_READ_ACKS] = offsetof(struct rs_counters, read_acks),
	};

	++*(uint64_t *)((char *)&loop_of(s)->count + offsets[counter]);
}

static __printf(2, 3) void host_log(struct rio_stream *s, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	rs_vlog(loop_of(s), LOG_WARNING, format, args);
	va_end(args);
}

static const struct rio_stream_host host = {
	.recv = host_recv,
	.send = host_send,
	.proven = host_proven,
	.payload = host_payload,
	.alloc = host_alloc,
	.free = host_free,
	.lock = host_lock,
	.unlock = host_lock,
	.wake = host_wake,
	.now = host_now,
	.count = host_count,
	.log = host_log,
};

static void conn_free(struct rs_tcp_conn *conn)
{
	struct rs_tcp *tcp = conn->tcp;

	rs_source_remove(tcp->loop, &conn->source);
	rs_socket_reset(conn->source.fd);
	rio_stream_end(&conn->stream);
	rs_tls_end(conn);
	rs_tcp_pool_exit(&conn->pool);
	end_handshake(conn);
	tcp->loop->count.connections--;
	rs_transports_uncount(tcp->all, tcp->loop, conn->affinity);
	list_del_init(&conn->turn.node);
	list_del_init(&conn->node);
	free(conn);
}

/* Return: whether there is more to do. */
static bool serve(struct rs_tcp_conn *conn)
{
	struct rs_loop *loop = conn->tcp->loop;
	struct rio_stream *s = &conn->stream;
	bool more = rio_stream_receive(s), blocked;

	if (rio_stream_send(s))
		return true;
	blocked = rio_stream_is_blocked(s);
	if (blocked != conn->wants_room && rs_source_want_room(loop, &conn->source, blocked))
		rio_stream_fail(s, strerror(errno));
	conn->wants_room = blocked;
	if (s->parting)
		rs_tick_at(loop, loop->now + RIO_SERVER_LINGER_MS);
	else if (s->out.nr_txs)
		rs_tick_at(loop, s->out.moved_at + s->limits.stall_ms);
	return more;
}

/* @conn stays on the run list meanwhile, so that waking it costs nothing. */
static void take_turn(struct rs_task *task)
{
	struct rs_tcp_conn *conn = container_of(task, struct rs_tcp_conn, turn);
	bool more = serve(conn);

	if (rio_stream_has_failed(&conn->stream)) {
		conn_free(conn);
		return;
	}
	list_del_init(&task->node);
	if (more)
		host_wake(&conn->stream);
}

static void ready(void *arg)
{
	struct rs_tcp_conn *conn = arg;

	conn->readable = true;
	host_wake(&conn->stream);
}

void rs_tcp_conn_tick(struct rs_tcp_conn *conn)
{
	struct rio_stream *s = &conn->stream;

	/* If this process was the one that stood still, there is life to be found. */
	if (s->in.asked_at || s->out.nr_txs) {
		ready(conn);
		serve(conn);
	}
	rs_tick_at(conn->tcp->loop, rio_stream_watch(s));
	if (s->proven && !s->parting && !rio_stream_has_failed(s))
		s->events->tick(s->owner);
	rs_tcp_pool_trim(&conn->pool);
}

/* A client chooses its loop, so each loop has its share whatever the others hold. */
static void make_way(struct rs_tcp *tcp, const char *newcomer)
{
	uint32_t limit = tcp->all->config->max_handshakes;
	struct rs_tcp_conn *oldest;

	if (tcp->all->tcp_unproven < limit || tcp->nr_unproven < howmany(limit, tcp->loop->nr_loops))
		return;
	oldest = container_of(rio_crowd_loser(&tcp->unproven, tcp->nr_unproven, newcomer),
			      struct rs_tcp_conn, stranger);
	end_handshake(oldest);
	tcp->loop->count.refusals++;
	rio_stream_fail(&oldest->stream, "its handshake is the oldest of too many");
}

static void conn_init(struct rs_tcp_conn *conn, const struct rs_caller *caller)
{
	const struct rio_server_config *config = caller->tcp->all->config;
	struct rs_tcp *tcp = caller->tcp;

	conn->tcp = tcp;
	conn->turn.run = take_turn;
	conn->affinity = caller->asked.affinity;
	INIT_LIST_HEAD(&conn->turn.node);
	rs_tcp_pool_init(&conn->pool, tcp);
	rio_address_format(&caller->peer, conn->stream.base.name);
	rio_stream_init(&conn->stream, &host, tcp->all->events, &(struct rio_stream_limits){
		.max_payload = config->max_payload,
		.depth = config->depth,
		.keepalive_ms = config->keepalive_ms,
		.handshake_ms = config->handshake_ms,
		.stall_ms = config->stall_ms,
	});
	rio_stream_agree(&conn->stream, &caller->request.wire, conn->buffer);
}

/* From here on only its turn frees @conn. A new socket has room for the accept. */
static void conn_open(struct rs_tcp_conn *conn, int fd)
{
	struct rio_stream *s = &conn->stream;
	struct rs_tcp *tcp = conn->tcp;

	conn->stranger.name = s->base.name;
	make_way(tcp, s->base.name);
	list_add_tail(&conn->node, &tcp->conns);
	list_add_tail(&conn->stranger.node, &tcp->unproven);
	tcp->nr_unproven++;
	tcp->all->tcp_unproven++;
	tcp->loop->count.handshakes++;
	tcp->loop->count.connections++;
	tcp->loop->count.accepts++;
	rs_tick_at(tcp->loop, s->deadline);
	if (rs_source_add(tcp->loop, &conn->source, fd, ready, conn))
		rio_stream_fail(s, strerror(errno));
	else if (send(fd, &s->base.accept, sizeof(s->base.accept), MSG_NOSIGNAL) !=
		 sizeof(s->base.accept))
		rio_stream_close(s);
}

static enum rio_refusal conn_create(struct rs_caller *caller)
{
	const __le32 *hint = &caller->request.wire.reserved1[RIO_CONNECT_KEY_HINT];
	bool encrypts = caller->asked.features & RIO_FEATURE_TLS;
	struct rs_tcp *tcp = caller->tcp;
	struct rs_tcp_conn *conn;

	if (tcp->draining)
		return RIO_REFUSE_STOPPING;
	/* TLS could not tell the client's kernel why it has failed. */
	if (encrypts && !tcp->all->find_tls_key(tcp->arg, hint, sizeof(*hint), NULL))
		return RIO_REFUSE_KEY_MISMATCH;
	/* The buffer takes memory only as far as it is used. */
	conn = malloc(sizeof(*conn) + RIO_STREAM_BUFFER_SIZE);
	if (!conn)
		return RIO_REFUSE_RESOURCES;
	memset(conn, 0, sizeof(*conn));
	conn_init(conn, caller);
	if (!encrypts || !rs_tls_start(caller->tls, conn))
		conn->stream.owner = tcp->all->events->accepting(tcp->arg, &conn->stream.base,
								 &caller->peer);
	if (!conn->stream.owner) {
		rs_tls_end(conn);
		free(conn);
		return RIO_REFUSE_RESOURCES;
	}
	conn_open(conn, caller->source.fd);
	return RIO_REFUSE_NONE;
}

/* The task of a caller that the first loop has handed over. */
void rs_tcp_conn_start(struct rs_task *task)
{
	struct rs_caller *caller = container_of(task, struct rs_caller, task);
	enum rio_refusal reason = conn_create(caller);

	caller->tcp->all->tcp_arriving--;
	if (reason) {
		rs_caller_refuse(caller, reason);
		rs_transports_uncount(caller->tcp->all, caller->tcp->loop, caller->asked.affinity);
	}
	list_del_init(&task->node);
	free(caller);
}
