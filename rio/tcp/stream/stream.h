/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * A server's end of a TCP connection, from its accept on: all of it but the socket, the
 * memory and the clock, which a "host" provides. The module, librio-server and the fuzzer
 * are such hosts.
 *
 * A host gives a stream turns, one at a time, in which it calls the functions below. The
 * owner's operations may come from elsewhere. They only change the queues, under the host's
 * lock, and ask for a turn.
 */
#ifndef _RIO_TCP_STREAM_H
#define _RIO_TCP_STREAM_H

#include <rio/proto/credit.h>
#include <rio/proto/stream.h>

#include "rio/env.h"
#include "rio/srv_conn.h"

#define RIO_STREAM_BUFFER_SIZE	(32 << 10)
#define RIO_STREAM_VECS		64

struct rio_stream;

/**
 * struct rio_stream_tx - a frame on its way, with its payload; or a pull until its data is in
 * @node: on a queue, in the batch, or among the awaited pulls
 * @payload: to send or to fill; with a reference
 * @id: of a pull, for the owner
 * @len: bytes of @payload
 * @wire_len: bytes at @start
 * @start: the frame
 * @header: its message
 */
struct rio_stream_tx {
	struct list_head node;
	struct rio_payload *payload;
	__u64 id;
	__u32 len;
	__u32 wire_len;
	struct rio_frame start;
	char header[RIO_HEADER_MAX];
};

enum rio_stream_counter {
	RIO_STREAM_PROTOCOL_ERRORS,
	RIO_STREAM_TIMEOUTS,
	RIO_STREAM_DROPPED_PAYLOADS,
	/* Only the library shows these. */
	RIO_STREAM_PINGS,
	RIO_STREAM_READS,
	RIO_STREAM_WRITES,
	RIO_STREAM_READ_ACKS,
};

/**
 * struct rio_stream_host - what a stream needs. Only the first three never come under the lock.
 * @recv: reads into @vec, which has @len bytes. Returns how many came, or 0 if none has. At
 *	the end of the stream and after an error it also closes the stream or fails it.
 * @send: the same for writing. After 0 it is offered the same bytes again. With @more,
 *	others follow at once.
 * @proven: the peer has proven a key
 * @payload: returns one of @len bytes, or NULL
 * @alloc: returns a tx, or NULL
 * @free: takes it back
 * @lock: keeps turns and the owner's operations apart
 * @unlock: ends that
 * @wake: asks for a turn, unless the caller is in one, which rio_stream_send() ends
 * @now: milliseconds on a monotonic clock
 * @count: adds one to a counter
 * @log: one rate-limited line about why the stream has failed
 */
struct rio_stream_host {
	__u32 (*recv)(struct rio_stream *s, struct kvec *vec, unsigned int nr, __u32 len);
	__u32 (*send)(struct rio_stream *s, struct kvec *vec, unsigned int nr, __u32 len,
		      bool more);
	void (*proven)(struct rio_stream *s);
	struct rio_payload *(*payload)(struct rio_stream *s, __u32 len);
	struct rio_stream_tx *(*alloc)(struct rio_stream *s);
	void (*free)(struct rio_stream *s, struct rio_stream_tx *tx);
	void (*lock)(struct rio_stream *s);
	void (*unlock)(struct rio_stream *s);
	void (*wake)(struct rio_stream *s);
	__u64 (*now)(struct rio_stream *s);
	void (*count)(struct rio_stream *s, enum rio_stream_counter counter);
	void (*log)(struct rio_stream *s, const char *fmt, ...) __printf(2, 3);
};

/* As in a server's configuration. */
struct rio_stream_limits {
	__u32 max_payload;
	__u32 depth;
	__u32 keepalive_ms;
	__u32 handshake_ms;
	__u32 stall_ms;
};

enum rio_stream_queue {
	RIO_STREAM_CONTROL,
	RIO_STREAM_PULLS,
	RIO_STREAM_SMALL,
	RIO_STREAM_LARGE,	/* replies whose payload follows them */
	RIO_STREAM_BATCH,	/* going into the socket; from here on, only turns look */
	RIO_STREAM_AWAITED,	/* pulls that have gone */
	RIO_STREAM_NR_QUEUES
};

/**
 * struct rio_stream_out - the way into the socket
 * @queues: the transmissions; under the lock, like the next three
 * @nr_txs: on all of them
 * @max_txs: beyond which the peer is at fault
 * @moved_at: a frame has gone, or one has been queued when none was
 * @sent: bytes of the batch's first transmission that the socket has
 * @ping_due: a ping is to be sent
 * @answer_due: any frame is to be sent
 */
struct rio_stream_out {
	struct list_head queues[RIO_STREAM_NR_QUEUES];
	unsigned int nr_txs;
	unsigned int max_txs;
	__u64 moved_at;
	__u32 sent;
	bool ping_due;
	bool answer_due;
};

/**
 * struct rio_stream_in - the way out of the socket; only for turns
 * @reader: has the frames
 * @pull: takes the payload that is arriving; without one, that is dropped
 * @left: bytes of that payload that have yet to come
 * @exact: the last message had a payload behind it, so the next is likely to
 * @nr_frames: before the peer was proven
 * @heard_at: when the last bytes came
 * @framed_at: when the last frame was whole, with its payload
 * @asked_at: when the first ping since then was due, or 0
 * @pinged_at: when the last one was
 * @pulled_at: a pull has ended, or one has been sent when none was awaited
 */
struct rio_stream_in {
	struct rio_reader reader;
	struct rio_stream_tx *pull;
	__u32 left;
	bool exact;
	unsigned int nr_frames;
	__u64 heard_at;
	__u64 framed_at;
	__u64 asked_at;
	__u64 pinged_at;
	__u64 pulled_at;
};

/**
 * struct rio_stream - one connection. A host embeds it, zeroed.
 * @base: what the owner sees; the host sets the name
 * @host: its operations
 * @events: the owner's
 * @owner: set by the host, before the first turn that reads or writes
 * @limits: with the agreed values, once there are any
 * @credits: only for turns
 * @failed: the host is to end it at the next turn; under the lock, like the next three
 * @proven: the handshake is over
 * @parting: a REFUSE is on its way
 * @deadline: of the handshake, or of parting
 * @out: sending
 * @in: receiving
 */
struct rio_stream {
	struct rio_srv_conn base;
	const struct rio_stream_host *host;
	const struct rio_srv_conn_events *events;
	void *owner;
	struct rio_stream_limits limits;
	struct rio_credits credits;
	bool failed;
	bool proven;
	bool parting;
	__u64 deadline;
	struct rio_stream_out out;
	struct rio_stream_in in;
};

/* Only in turns. */
void rio_stream_init(struct rio_stream *s, const struct rio_stream_host *host,
		     const struct rio_srv_conn_events *events,
		     const struct rio_stream_limits *limits);
void rio_stream_agree(struct rio_stream *s, const struct rio_connect *request, void *buffer);
bool rio_stream_receive(struct rio_stream *s);
bool rio_stream_send(struct rio_stream *s);
__u64 rio_stream_watch(struct rio_stream *s);
void rio_stream_end(struct rio_stream *s);

/* From anywhere, without the lock. Only the first failure is logged, and a close never is. */
void rio_stream_close(struct rio_stream *s);
void rio_stream_fail(struct rio_stream *s, const char *cause);

static inline bool rio_stream_has_failed(const struct rio_stream *s)
{
	return READ_ONCE(s->failed);
}

/* Whether the last rio_stream_send() has left bytes that the socket would not take. */
static inline bool rio_stream_is_blocked(const struct rio_stream *s)
{
	return !list_empty(&s->out.queues[RIO_STREAM_BATCH]);
}

#endif /* _RIO_TCP_STREAM_H */
