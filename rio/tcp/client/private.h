/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The structures of a client's TCP connection. One work item does all that touches the socket,
 * from connecting to the fence, and takes the owner's lock only around frames. So the fence
 * never finds a copy to or from a caller's pages in progress.
 */
#ifndef _RIO_TCP_CLIENT_PRIVATE_H
#define _RIO_TCP_CLIENT_PRIVATE_H

#include <linux/completion.h>
#include <linux/timer.h>

#include <rio/proto/stream.h>
#include <rio/trace.h>

#include "compat/compat.h"
#include "rio/conn.h"
#include "rio/hooks.h"
#include "rio/stats.h"
#include "rio/tcp/socket.h"

/* For frames, in each direction. */
#define RIO_TCP_BUFFER_SIZE	(32 << 10)
/* The bytes that one direction may move before the other has its turn. */
#define RIO_TCP_TURN_BYTES	RIO_PAYLOAD_MAX

enum rio_advert_state {
	RIO_ADVERT_HELD,	/* the server may pull it or end it */
	RIO_ADVERT_PULLED,	/* its DATA is due */
	RIO_ADVERT_SENDING,	/* its payload is on the way into the socket */
};

/**
 * struct rio_tcp_region - the advert and the offer of one message, while either is exposed
 * @node: on the free list, or on the pulled one
 * @id: the message's
 * @addr: of the advert. The offer's is one more.
 * @msg: until its advert has ended
 * @offer: until that has ended
 * @state: of the advert
 */
struct rio_tcp_region {
	struct list_head node;
	u64 id;
	u64 addr;
	struct rio_msg *msg;
	struct rio_offer *offer;
	enum rio_advert_state state;
};

/**
 * struct rio_tcp_regions - what a connection has exposed; under the owner's lock
 * @all: one for each of the owner's slots
 * @nr: their number
 * @free: those that are not in use
 * @pulled: those whose DATA is due
 * @advertised: bytes in adverts
 * @nr_offers: offers; changed only by the work item
 */
struct rio_tcp_regions {
	struct rio_tcp_region *all;
	unsigned int nr;
	struct list_head free;
	struct list_head pulled;
	u64 advertised;
	unsigned int nr_offers;
};

/**
 * struct rio_tcp_out - the way into the socket
 * @control: messages that wait; under the owner's lock, like the next three
 * @ordinary: likewise
 * @scheduled: the work item will look at those lists before it rests
 * @waiting: the first ordinary message has been counted as waiting for a credit
 * @buf: frames that have been taken from the lists
 * @len: their bytes
 * @sent: those of them that the socket has
 * @region: whose payload follows them, or NULL
 * @payload: what is left of that
 */
struct rio_tcp_out {
	struct list_head control;
	struct list_head ordinary;
	bool scheduled;
	bool waiting;
	char *buf;
	u32 len;
	u32 sent;
	struct rio_tcp_region *region;
	struct iov_iter payload;
};

/**
 * struct rio_tcp_in - the way out of the socket
 * @reader: has the frames
 * @frame: the latest
 * @payload: the part of an offer that is still to be filled before @frame is delivered
 */
struct rio_tcp_in {
	struct rio_reader reader;
	struct rio_frame_info frame;
	struct iov_iter payload;
};

/**
 * struct rio_tcp_tls - a handshake by tlshd
 * @key: from which that reads the secret, or NULL
 * @done: it has answered
 * @status: how
 * @asked: it has been asked
 */
struct rio_tcp_tls {
	struct key *key;
	struct completion done;
	int status;
	bool asked;
};

enum rio_tcp_step {
	RIO_TCP_DIAL,
	RIO_TCP_REQUEST,
	RIO_TCP_ACCEPT,
	RIO_TCP_TLS,
	RIO_TCP_OPEN,
};

/**
 * struct rio_tcp_conn - a client's TCP connection
 * @base: what the owner sees
 * @work: see above
 * @timer: the deadline of set-up, then keepalives
 * @socket: only for @work
 * @step: how far set-up has come; written under the owner's lock
 * @answer: the server's to the request
 * @tls: if the configuration asks for it
 * @credits: under the owner's lock
 * @regions: its adverts and offers
 * @out: sending
 * @in: receiving
 */
struct rio_tcp_conn {
	struct rio_conn base;
	struct work_struct work;
	struct timer_list timer;
	struct rio_socket socket;
	enum rio_tcp_step step;
	struct rio_greeting answer;
	struct rio_tcp_tls tls;
	struct rio_credits credits;
	struct rio_tcp_regions regions;
	struct rio_tcp_out out;
	struct rio_tcp_in in;
};

#define to_tcp_conn(ptr)	container_of(ptr, struct rio_tcp_conn, base)

extern struct workqueue_struct *rio_tcp_wq;

static inline void rio_tcp_trace_state(const struct rio_tcp_conn *conn, enum rio_conn_state state)
{
	trace_rio_conn_state(conn->base.info.id, &conn->base.config.peer, state, conn->base.error);
}

/* Each file calls only those that are listed before it. */

/* region.c; all but the first two need the owner's lock */
int rio_tcp_regions_alloc(struct rio_tcp_conn *conn);
void rio_tcp_regions_free(struct rio_tcp_conn *conn);
struct rio_tcp_region *rio_tcp_expose(struct rio_tcp_conn *conn, struct rio_msg *msg,
				      struct rio_frame_info *f);
struct rio_tcp_region *rio_tcp_region_find(struct rio_tcp_conn *conn, u64 addr);
void rio_tcp_end_advert(struct rio_tcp_conn *conn, struct rio_tcp_region *region, int error);
void rio_tcp_end_offer(struct rio_tcp_conn *conn, struct rio_tcp_region *region);
void rio_tcp_regions_fenced(struct rio_tcp_conn *conn);

/* send.c */
int rio_tcp_queue(struct rio_conn *base, struct rio_msg *msg);
void rio_tcp_push(struct rio_conn *base);
const char *rio_tcp_awaits(const struct rio_conn *base, const struct rio_msg *msg);
int rio_tcp_send(struct rio_tcp_conn *conn);
void rio_tcp_send_fenced(struct rio_tcp_conn *conn);

/* recv.c */
int rio_tcp_receive(struct rio_tcp_conn *conn);

/* tls.c */
int rio_tcp_tls_start(struct rio_tcp_conn *conn);
void rio_tcp_tls_stop(struct rio_tcp_conn *conn);
int rio_tcp_tls_check(const struct rio_tcp_conn *conn);

/* dial.c */
void rio_tcp_set_up(struct rio_tcp_conn *conn);
void rio_tcp_set_up_expired(struct rio_tcp_conn *conn);

#endif /* _RIO_TCP_CLIENT_PRIVATE_H */
