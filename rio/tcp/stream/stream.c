// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A stream's beginning, its deadlines and its end. Its window is constant, since a frame
 * that has not been read takes none of the server's memory but the socket's.
 */
#include <rio/proto/server.h>

#include "internal.h"

static struct rio_payload *rio_stream_op_alloc(struct rio_srv_conn *base, __u32 len,
					       enum rio_payload_use use)
{
	struct rio_stream *s = rio_stream_of(base);

	(void)use;
	return s->host->payload(s, len);
}

static bool rio_stream_op_congested(struct rio_srv_conn *base)
{
	struct rio_stream *s = rio_stream_of(base);
	bool congested;

	s->host->lock(s);
	congested = rio_stream_first(s, RIO_STREAM_CONTROL);
	s->host->unlock(s);
	return congested;
}

/* Queueing has asked for a turn already. */
static void rio_stream_op_push(struct rio_srv_conn *base)
{
	(void)base;
}

static void rio_stream_op_proven(struct rio_srv_conn *base, unsigned int nr_calls)
{
	struct rio_stream *s = rio_stream_of(base);

	s->host->lock(s);
	WRITE_ONCE(s->proven, true);
	s->out.max_txs = rio_srv_backlog_max(nr_calls);
	s->host->unlock(s);
	s->host->proven(s);
}

static void rio_stream_op_part(struct rio_srv_conn *base)
{
	struct rio_stream *s = rio_stream_of(base);

	s->host->lock(s);
	WRITE_ONCE(s->parting, true);
	s->deadline = s->host->now(s) + RIO_SERVER_PARTING_MS;
	rio_stream_drop(s, RIO_STREAM_BATCH);
	s->host->unlock(s);
}

static void rio_stream_op_close(struct rio_srv_conn *base)
{
	rio_stream_close(rio_stream_of(base));
}

static const struct rio_srv_conn_ops rio_stream_ops = {
	.alloc = rio_stream_op_alloc,
	.send = rio_stream_op_send,
	.ack = rio_stream_op_ack,
	.pull = rio_stream_op_pull,
	.withdraw = rio_stream_op_withdraw,
	.congested = rio_stream_op_congested,
	.push = rio_stream_op_push,
	.proven = rio_stream_op_proven,
	.part = rio_stream_op_part,
	.close = rio_stream_op_close,
};

/* The time for the handshake starts. From here on, the stream can be watched, failed and ended. */
void rio_stream_init(struct rio_stream *s, const struct rio_stream_host *host,
		     const struct rio_srv_conn_events *events,
		     const struct rio_stream_limits *limits)
{
	enum rio_stream_queue queue;

	s->base.ops = &rio_stream_ops;
	s->host = host;
	s->events = events;
	s->limits = *limits;
	s->deadline = host->now(s) + limits->handshake_ms;
	s->out.max_txs = rio_srv_backlog_max(0);
	for (queue = 0; queue < RIO_STREAM_NR_QUEUES; queue++)
		INIT_LIST_HEAD(&s->out.queues[queue]);
}

/*
 * Make the accept, for the host to send. It can grant @request, which rio_connect_parse() has
 * passed, its TLS if it wants that. @buffer has RIO_STREAM_BUFFER_SIZE bytes.
 */
void rio_stream_agree(struct rio_stream *s, const struct rio_connect *request, void *buffer)
{
	struct rio_stream_limits *limits = &s->limits;
	__u32 max_payload = __le32_to_cpu(request->max_payload);
	__u32 keepalive_ms = __le32_to_cpu(request->keepalive_ms);

	limits->max_payload = min(limits->max_payload, max_payload);
	limits->keepalive_ms = min(limits->keepalive_ms, keepalive_ms);
	s->base.request = *request;
	rio_connect_build(&s->base.accept, &(struct rio_terms) {
		.features = __le32_to_cpu(request->features) & RIO_FEATURE_TLS,
		.max_payload = limits->max_payload,
		.keepalive_ms = limits->keepalive_ms,
		.credits = limits->depth,
		.max_credits = limits->depth,
	});
	rio_credits_init(&s->credits, limits->depth, __le16_to_cpu(request->credits),
			 __le16_to_cpu(request->max_credits));
	s->in.reader.buf = buffer;
	s->in.reader.size = RIO_STREAM_BUFFER_SIZE;
}

/* Return: whether @when has come. If not, *@next is no later. */
static bool rio_stream_is_due(__u64 now, __u64 when, __u64 *next)
{
	if (when <= now)
		return true;
	*next = min(*next, when);
	return false;
}

/*
 * Silence counts from the ping, so that a pause of this host is not blamed on the peer. Pings
 * go on while a slow frame is arriving, since the client may hear nothing else meanwhile.
 */
static void rio_stream_watch_peer(struct rio_stream *s, __u64 now, __u64 *next)
{
	__u64 interval = s->limits.keepalive_ms, patience = (RIO_KEEPALIVE_MISSES - 1) * interval;
	struct rio_stream_in *in = &s->in;

	if (rio_stream_is_due(now, max(in->framed_at, in->pinged_at) + interval, next)) {
		s->out.ping_due = true;
		in->pinged_at = now;
		in->asked_at = in->asked_at ?: now;
		*next = min(*next, now + interval);
		s->host->wake(s);
	}
	if (!in->asked_at)
		return;
	if (rio_stream_is_due(now, max(in->asked_at, in->heard_at) + patience, next))
		rio_stream_time_out(s, "no sign of life", interval + patience);
	else if (in->heard_at > in->asked_at &&
		 rio_stream_is_due(now, in->asked_at + s->limits.stall_ms, next))
		rio_stream_time_out(s, "no frame completed", s->limits.stall_ms);
}

static void rio_stream_watch_transfers(struct rio_stream *s, __u64 now, __u64 *next)
{
	__u32 stall_ms = s->limits.stall_ms;
	bool awaits = rio_stream_first(s, RIO_STREAM_AWAITED);

	if (awaits && rio_stream_is_due(now, s->in.pulled_at + stall_ms, next))
		rio_stream_time_out(s, "no answer to a PULL", stall_ms);
	else if (s->out.nr_txs && rio_stream_is_due(now, s->out.moved_at + stall_ms, next))
		rio_stream_time_out(s, rio_stream_is_blocked(s) || s->in.left ?
				    "no transfer completed" : "no credit returned", stall_ms);
}

/* Return: when to call it again. A stream that has become proven or is parting wants it sooner. */
__u64 rio_stream_watch(struct rio_stream *s)
{
	__u64 now = s->host->now(s), next = now + s->limits.stall_ms;

	s->host->lock(s);
	if (s->parting) {
		if (!s->out.nr_txs)
			s->deadline = min(s->deadline, s->out.moved_at + RIO_SERVER_LINGER_MS);
		if (rio_stream_is_due(now, s->deadline, &next))
			rio_stream_mark(s);
	} else if (s->proven) {
		rio_stream_watch_peer(s, now, &next);
		rio_stream_watch_transfers(s, now, &next);
	} else if (rio_stream_is_due(now, s->deadline, &next)) {
		rio_stream_time_out(s, "no handshake", s->limits.handshake_ms);
	}
	s->host->unlock(s);
	return next;
}

/* The stream has failed. The owner hears of its payloads' last puts, so they go before it does. */
void rio_stream_end(struct rio_stream *s)
{
	s->host->lock(s);
	rio_stream_drop(s, RIO_STREAM_NR_QUEUES);
	if (s->in.pull)
		rio_stream_free(s, s->in.pull);
	s->host->unlock(s);
	if (s->owner)
		s->events->closed(s->owner);
}
