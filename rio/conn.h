/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A client's connection, as the RPC layer sees it. This is all that the RPC
 * layer knows of a transport. A transport embeds struct rio_conn in its own
 * connection, fills in struct rio_conn_events, and is listed in rio/transport.c.
 *
 * Locking. A connection has no lock of its own. Its owner lends it a spinlock,
 * which guards both the connection and whatever the owner keeps about the
 * messages on it, so that an event takes one lock and the two cannot disagree.
 * Unless noted, the functions here need that lock, taken with bottom halves
 * disabled, and so they never sleep.
 *
 * Sending. The owner queues messages and then pushes. A transport that cannot
 * send under a spinlock, such as a stream socket, only schedules the sending.
 * A message of any size may therefore be reported inside the push, or later
 * from another context. The owner relies on two orderings only: a message is
 * reported before the peer's answer to it is delivered, and before a frame ends
 * its offer.
 *
 * Withdrawing. A message can be withdrawn until the transport begins to send
 * it. From then on it is held: it is sent to its end even if only a part has
 * been written, or else the connection closes. Either way it is reported.
 *
 * Exposure. Memory is exposed while the peer, a device or a socket may still
 * read or write it. That is true of the header and the payload of a held
 * message, and of an offer that says so. The owner must not change or free such
 * memory. To get it back without the peer's help, the owner fails the
 * connection. The transport then fences it, which means that it cuts off all
 * access to exposed memory, and reports that it has closed.
 */
#ifndef _RIO_CONN_H
#define _RIO_CONN_H

#include <linux/socket.h>
#include <linux/spinlock.h>
#include <linux/uio.h>
#include <rio/buf.h>
#include <rio/proto/connect.h>
#include <rio/proto/frame.h>

#include "rio/keepalive.h"

struct net;
struct rio_conn;

enum rio_transport_kind {
	RIO_TRANSPORT_RDMA,
	RIO_TRANSPORT_TCP,
	RIO_NR_TRANSPORTS
};

/* TLS's pre-shared key, as <rio/wire.h> derives it. */
struct rio_tls_key {
	u8 id[RIO_TLS_ID_SIZE];
	u8 secret[RIO_TLS_SECRET_SIZE];
};

/**
 * struct rio_offer - a buffer that the peer may write its answer into
 * @buf: more than RIO_INLINE_MAX bytes, which rio_buf_mappable() accepts
 * @exposed: set by the transport from when it begins to send the message that
 *	carries the offer, until a frame ends the offer or the connection closes
 */
struct rio_offer {
	struct rio_buf buf;
	bool exposed;
};

enum rio_msg_state {
	RIO_MSG_IDLE,		/* the owner's */
	RIO_MSG_QUEUED,		/* can still be withdrawn */
	RIO_MSG_HELD,		/* is being sent, or the peer may read its payload */
};

/**
 * struct rio_msg - a message to send. Starts out zeroed.
 * @id: names it in traces and logs, and when its advert or its offer ends
 * @header: two pieces, RIO_HEADER_MAX bytes at most together
 * @payload: copied up to RIO_INLINE_MAX bytes, and may be advertised beyond
 * @offer: or NULL
 * @control: may use the reserves and overtakes other queued messages; has no
 *	payload and no offer
 * @posted: set when the transport begins to send it, and cleared when it is queued
 * @state: read-only for the owner
 * @node: on one of the transport's lists while it is queued
 * @ticket: the transport's
 *
 * A message with neither an advert nor an offer may overtake one that has them.
 */
struct rio_msg {
	u64 id;
	struct kvec header[2];
	struct rio_buf payload;
	struct rio_offer *offer;
	bool control;
	bool posted;
	enum rio_msg_state state;
	struct list_head node;
	u64 ticket;
};

/**
 * struct rio_conn_events - what a connection tells its owner, with the lock held
 * @opened: messages can be sent
 * @sent: reports a queued message, exactly once unless it is withdrawn, and
 *	gives back its payload. The error is -ENOBUFS if the peer refused the
 *	payload, and -ECONNRESET if the connection closed first.
 * @received: delivers a valid MESSAGE frame, which is gone on return. If it
 *	ends an advert or an offer, @ended is the id of the message that had it.
 *	Returns NULL, or the rule that the message breaks.
 * @closed: the fence is complete: every message has been reported, and no
 *	offer is exposed. The owner must not use the connection afterwards.
 *	@reason is a line for people that names the peer.
 * @released: after @closed; the connection no longer needs the lock
 * @flush: runs before the lock is released, and may drop it for a while
 *
 * Callbacks may queue and withdraw messages and fail the connection. They must
 * not push: the transport does that after them.
 */
struct rio_conn_events {
	void (*opened)(void *owner);
	void (*sent)(void *owner, struct rio_msg *msg, int error);
	const char *(*received)(void *owner, const struct rio_frame_info *frame, u64 ended);
	void (*closed)(void *owner, int error, const char *reason);
	void (*released)(void *owner);
	void (*flush)(void *owner);
};

/**
 * struct rio_conn_config - how to connect
 * @kind: the transport to use
 * @events: the owner's callbacks
 * @owner: passed to them
 * @lock: the owner's; must last until @events->released
 * @net: the network namespace
 * @peer: whom to connect to
 * @source: the local address, or AF_UNSPEC
 * @tos: the traffic class
 * @ack_timeout: as for rdma_set_ack_timeout(), or 0 for the default
 * @vector: any number; connections with different ones are spread over the CPUs
 * @affinity: not 0, and the same for connections that take each other's place
 * @depth: frames in flight each way, at least RIO_CREDITS_MIN
 * @slots: the most messages that have an advert or an offer at a time
 * @keepalive_ms: the interval to propose
 * @tls: for TCP with TLS, the key; lasts as long as @lock
 * @stands_in: its messages may move to RDMA, so it is not to promise more than that
 */
struct rio_conn_config {
	enum rio_transport_kind kind;
	const struct rio_conn_events *events;
	void *owner;
	spinlock_t *lock;
	struct net *net;
	struct sockaddr_storage peer;
	struct sockaddr_storage source;
	u8 tos;
	u8 ack_timeout;
	unsigned int vector;
	u32 affinity;
	unsigned int depth;
	unsigned int slots;
	u32 keepalive_ms;
	const struct rio_tls_key *tls;
	bool stands_in;
};

/**
 * struct rio_conn_info - fixed once a connection is open
 * @id: unique while the module is loaded, and set from the start
 * @max_payload: the agreed limit on a payload and an offer
 * @max_pages: the most pages that an advert or an offer may touch
 * @max_exposed: how many adverts and offers can be exposed at a time
 * @vectors: how many connections the device can complete side by side
 * @has_tos: the transport knows the traffic class that its packets carry
 * @tos: that class, which may be a default of the host's
 * @request: the terms that were proposed, as they were on the wire
 * @accept: the terms that the server accepted, likewise
 */
struct rio_conn_info {
	u32 id;
	u32 max_payload;
	u32 max_pages;
	u32 max_exposed;
	u32 vectors;
	bool has_tos;
	u8 tos;
	struct rio_connect request;
	struct rio_connect accept;
};

/**
 * struct rio_conn_ops - what a transport does, with the owner's lock held
 * @start: begins to connect. Whatever happens, the closed and released events
 *	follow in the end, and the transport then frees the connection.
 * @fence: schedules the fence. Runs once, at the first failure, which may come
 *	in the place of @start.
 * @queue: takes an idle message, on a connection that has opened and has not
 *	closed. Returns 0, or -EMSGSIZE if the payload or the offer is beyond
 *	the connection's limits. Nothing need be sent before @push.
 * @push: sends the queued messages that can go, or schedules that. It may be
 *	called in any state, but not from an event.
 * @awaits: returns what keeps a message from being reported, as a constant
 *	string for people, or NULL. The connection is open.
 *
 * Only @push may raise an event before it returns, and only the sent event.
 */
struct rio_conn_ops {
	void (*start)(struct rio_conn *conn);
	void (*fence)(struct rio_conn *conn);
	int (*queue)(struct rio_conn *conn, struct rio_msg *msg);
	void (*push)(struct rio_conn *conn);
	const char *(*awaits)(const struct rio_conn *conn, const struct rio_msg *msg);
};

/**
 * struct rio_conn - the part of a connection that all transports have
 * @ops: the transport's
 * @config: the owner's settings and its lock
 * @info: what was agreed
 * @keepalive: runs while it is open
 * @was_open: the opened event has been raised
 * @failed: the fence has started
 * @distrusted: the peer broke a rule, and its further frames are ignored
 * @error: why the connection failed
 * @reason: the same in words
 * @hook_node: for tests
 */
struct rio_conn {
	const struct rio_conn_ops *ops;
	struct rio_conn_config config;
	struct rio_conn_info info;
	struct rio_keepalive keepalive;
	bool was_open;
	bool failed;
	bool distrusted;
	int error;
	char reason[192];
#ifdef CONFIG_RIO_TEST_HOOKS
	struct list_head hook_node;
#endif
};

/* Creating may sleep and needs no lock. A connection must then be started or failed. */
struct rio_conn *rio_conn_create(const struct rio_conn_config *config);
__printf(3, 4) void rio_conn_fail(struct rio_conn *conn, int error, const char *fmt, ...);
void rio_conn_refused(struct rio_conn *conn, unsigned int reason);

static inline bool rio_conn_is_open(const struct rio_conn *conn)
{
	return conn->was_open && !conn->failed;
}

static inline void rio_conn_start(struct rio_conn *conn)
{
	conn->ops->start(conn);
}

static inline int rio_conn_queue(struct rio_conn *conn, struct rio_msg *msg)
{
	return conn->ops->queue(conn, msg);
}

static inline void rio_conn_push(struct rio_conn *conn)
{
	conn->ops->push(conn);
}

/* Return: for how many jiffies a ping has gone unanswered, or 0. */
static inline unsigned long rio_conn_silence(const struct rio_conn *conn)
{
	return conn->keepalive.pinged ? jiffies - conn->keepalive.pinged : 0;
}

static inline const char *rio_msg_awaits(const struct rio_conn *conn, const struct rio_msg *msg)
{
	return rio_conn_is_open(conn) ? conn->ops->awaits(conn, msg) : "the fence";
}

/* Take @msg back without a report if it is queued. A held message stays held. */
static inline void rio_msg_withdraw(struct rio_msg *msg)
{
	if (msg->state != RIO_MSG_QUEUED)
		return;
	list_del(&msg->node);
	msg->state = RIO_MSG_IDLE;
}

/* For transports. They raise events between rio_conn_lock() and rio_conn_unlock(). */
void rio_conn_init(struct rio_conn *conn, const struct rio_conn_ops *ops,
		   const struct rio_conn_config *config);
void rio_conn_lock(struct rio_conn *conn) __acquires(conn->config.lock);
void rio_conn_unlock(struct rio_conn *conn) __releases(conn->config.lock);
void rio_conn_release(struct rio_conn *conn);
void rio_conn_unreachable(struct rio_conn *conn, int error);
bool rio_conn_agree(struct rio_conn *conn, const void *data, size_t len, struct rio_terms *accept);

/* How long a wait lasts before it is logged, in jiffies. Needs no lock. */
unsigned long rio_stall_time(void);

/* Whether this kernel can give a connection TLS. */
#define RIO_HAS_TLS	(IS_ENABLED(CONFIG_NET_HANDSHAKE) && IS_ENABLED(CONFIG_TLS) && \
			 IS_ENABLED(CONFIG_KEYS))

int rio_transport_init(void);
void rio_transport_exit(void);

#endif /* _RIO_CONN_H */
