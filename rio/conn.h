/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The transport: messages over one RDMA connection.
 *
 * A connection has no lock of its own. Its owner lends it one, which guards
 * both the connection and whatever the owner keeps about the messages on it,
 * so that an event takes one lock and the two cannot disagree. Unless noted,
 * the functions here need that lock, taken with bottom halves disabled.
 */
#ifndef _RIO_CONN_H
#define _RIO_CONN_H

#include <linux/socket.h>
#include <linux/spinlock.h>
#include <linux/uio.h>
#include <rio/buf.h>
#include <rio/proto/frame.h>

/* The most pages in one region: a full payload that starts inside a page. */
#define RIO_MR_PAGES_MAX	(RIO_PAYLOAD_MAX / PAGE_SIZE + 1)

struct net;
struct rio_conn;
struct rio_mr;

enum rio_conn_state {
	RIO_CONN_NEW,
	RIO_CONN_RESOLVING,
	RIO_CONN_ROUTED,
	RIO_CONN_CONNECTING,
	RIO_CONN_OPEN,
	RIO_CONN_FENCING,	/* has failed, in any earlier state */
	RIO_CONN_CLOSED,
};

/**
 * struct rio_offer - a buffer that the peer may write its answer into
 * @buf: more than RIO_INLINE_MAX bytes, which one region can map
 * @mr: private
 *
 * An offer outlasts the message that carries it. It is exposed from the
 * posting of that message until a frame ends it or the connection closes.
 */
struct rio_offer {
	struct rio_buf buf;
	struct rio_mr *mr;
};

enum rio_msg_state {
	RIO_MSG_IDLE,		/* the owner's */
	RIO_MSG_QUEUED,
	RIO_MSG_ADVERTISED,	/* the peer may read its payload */
};

/**
 * struct rio_msg - a message to send. Starts out zeroed.
 * @id: names it in traces and logs, and when its regions end
 * @header: two pieces, RIO_HEADER_MAX bytes at most together
 * @payload: copied up to RIO_INLINE_MAX bytes, and advertised beyond
 * @offer: or NULL
 * @control: may use the reserves and overtakes other messages; has no regions
 * @posted: set when its turn to go to the device comes, and cleared when it is queued
 * @state: read-only
 * @node: private
 * @ticket: private
 *
 * Messages that need no region may overtake those that wait for one.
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
 * struct rio_conn_ops - what a connection tells its owner, with the lock held
 * @opened: messages can be sent
 * @sent: reports a queued message, exactly once unless it is withdrawn, and
 *	gives back its payload. The error is -ENOBUFS if the peer refused the
 *	payload, and -ECONNRESET if the connection closed first.
 * @received: delivers a valid MESSAGE frame, which is gone on return. If it
 *	ends a region, @ended is the id of the message that named that region.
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
struct rio_conn_ops {
	void (*opened)(void *owner);
	void (*sent)(void *owner, struct rio_msg *msg, int error);
	const char *(*received)(void *owner, const struct rio_frame_info *frame, u64 ended);
	void (*closed)(void *owner, int error, const char *reason);
	void (*released)(void *owner);
	void (*flush)(void *owner);
};

/**
 * struct rio_conn_config - how to connect
 * @ops: the owner's callbacks
 * @owner: passed to them
 * @lock: the owner's; must last until @ops->released
 * @net: the network namespace
 * @peer: whom to connect to
 * @source: the local address, or AF_UNSPEC
 * @tos: the traffic class
 * @vector: picks the completion vector, modulo their number
 * @depth: receives and txs wanted, at least RIO_CREDITS_MIN
 * @keepalive_ms: the interval to propose
 */
struct rio_conn_config {
	const struct rio_conn_ops *ops;
	void *owner;
	spinlock_t *lock;
	struct net *net;
	struct sockaddr_storage peer;
	struct sockaddr_storage source;
	u8 tos;
	unsigned int vector;
	unsigned int depth;
	u32 keepalive_ms;
};

/**
 * struct rio_conn_info - fixed once a connection is open
 * @id: unique while the module is loaded, and set from the start
 * @max_payload: the agreed limit on a payload and an offer
 * @max_pages: the most that one region maps
 * @request: the private data that was sent
 * @accept: the private data that was received
 */
struct rio_conn_info {
	u32 id;
	u32 max_payload;
	u32 max_pages;
	struct rio_connect request;
	struct rio_connect accept;
};

/* Creating may sleep and needs no lock. A connection must then be started. */
struct rio_conn *rio_conn_create(const struct rio_conn_config *config);
void rio_conn_start(struct rio_conn *conn);
__printf(3, 4) void rio_conn_fail(struct rio_conn *conn, int error, const char *fmt, ...);
void rio_conn_refused(struct rio_conn *conn, unsigned int reason);
const struct rio_conn_info *rio_conn_info(const struct rio_conn *conn);
bool rio_conn_is_open(const struct rio_conn *conn);
unsigned long rio_conn_silence(const struct rio_conn *conn);

int rio_conn_queue(struct rio_conn *conn, struct rio_msg *msg);
void rio_conn_push(struct rio_conn *conn);
void rio_msg_withdraw(struct rio_msg *msg);
const char *rio_msg_awaits(const struct rio_conn *conn, const struct rio_msg *msg);

/* The memory regions of a connection of @depth. A message takes two at most. */
static inline unsigned int rio_conn_nr_mrs(unsigned int depth)
{
	return depth / 2;
}

/* How long a wait lasts before it is logged, in jiffies. Needs no lock. */
unsigned long rio_stall_time(void);

int rio_transport_init(void);
void rio_transport_exit(void);

#endif /* _RIO_CONN_H */
