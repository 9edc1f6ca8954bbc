/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The transport's interface for a connection that a server has accepted. The module,
 * librio-server and the exhaustive check all use this one header.
 *
 * A call with a large payload comes with an advert, and the payload stays with the
 * client, or in the stream, until it is pulled. A call that wants a large reply comes
 * with an offer. The owner keeps both as they came, looks at nothing but their length,
 * and must have each of them ended once. One frame ends one of them, the advert first.
 *
 * No operation is called under a spinlock, and only push() has to send anything, so a
 * transport may sleep in the kernel, and may leave its sending to another context.
 */
#ifndef _RIO_SRV_CONN_H
#define _RIO_SRV_CONN_H

#include <rio/proto/frame.h>

#define RIO_PEER_NAME_MAX	80

struct rio_srv_conn;

/*
 * The memory of one payload, which a request shares with the transfers of it. The module
 * and the library each define it, and these functions.
 */
struct rio_payload;

/* Return: the memory that a payload of @len bytes takes. */
__u32 rio_payload_size(__u32 len);
void rio_payload_write(struct rio_payload *payload, const void *from, __u32 len);
/* Return: the byte at @offset. Lowers *@len to the bytes that follow it in memory. */
void *rio_payload_at(struct rio_payload *payload, __u32 offset, __u32 *len);
void rio_payload_get(struct rio_payload *payload);
/* @payload may be NULL. */
void rio_payload_put(struct rio_payload *payload);

enum rio_payload_use {
	RIO_PAYLOAD_LOCAL,	/* filled on this host */
	RIO_PAYLOAD_PULLED,	/* the client cannot change it once it has been pulled */
	RIO_PAYLOAD_BULK,	/* pulled too, but it does no harm if the client can */
};

/**
 * struct rio_srv_msg - a message to send. Nothing refers to it afterwards.
 * @header: its start
 * @header_len: bytes there
 * @body: the rest of its header, RIO_HEADER_MAX bytes at most with the start
 * @body_len: bytes there
 * @control: may use the credit reserve, and overtakes other messages
 * @ends: an advert or an offer, whose length is set to 0 to say that it has ended.
 *	It may be NULL, or have ended already.
 * @payload: must not change any more
 * @len: how much of it to send. More than RIO_INLINE_MAX needs @ends to be an offer.
 */
struct rio_srv_msg {
	const void *header;
	__u32 header_len;
	const void *body;
	__u32 body_len;
	bool control;
	struct rio_remote *ends;
	struct rio_payload *payload;
	__u32 len;
};

/**
 * struct rio_srv_conn_ops - what an owner can ask of a connection
 * @alloc: returns memory for a payload, or NULL. It may outlive the connection, and be
 *	sent on another.
 * @send: queues a message
 * @ack: queues the end of an advert, unless it has ended. It must not be being pulled.
 * @pull: queues the transfer of an advertised payload
 * @withdraw: takes back the pull of @id, and returns true, unless it has begun
 * @congested: returns whether control messages are waiting to leave
 * @push: has what is queued sent. The transport does so itself after each event.
 * @proven: the handshake is over, and the peer may have this many calls at once
 * @part: drops what is queued, delivers no more messages, and closes once the peer has
 *	had time to read the next message
 * @close: closes without a word
 *
 * None of them causes an event before it returns. Only @alloc reports a failure: a
 * connection that cannot send closes.
 */
struct rio_srv_conn_ops {
	struct rio_payload *(*alloc)(struct rio_srv_conn *conn, __u32 len,
				     enum rio_payload_use use);
	void (*send)(struct rio_srv_conn *conn, const struct rio_srv_msg *msg);
	void (*ack)(struct rio_srv_conn *conn, struct rio_remote *advert);
	void (*pull)(struct rio_srv_conn *conn, __u64 id, const struct rio_remote *advert,
		     struct rio_payload *payload);
	bool (*withdraw)(struct rio_srv_conn *conn, __u64 id);
	bool (*congested)(struct rio_srv_conn *conn);
	void (*push)(struct rio_srv_conn *conn);
	void (*proven)(struct rio_srv_conn *conn, unsigned int nr_calls);
	void (*part)(struct rio_srv_conn *conn);
	void (*close)(struct rio_srv_conn *conn);
};

/**
 * struct rio_srv_conn - the part of a connection that every transport has
 * @ops: the transport's
 * @name: the client's address and port
 * @request: the terms that the client proposed
 * @accept: those that answered them
 * @short_of_memory: set by the owner while it waits for payloads to be freed. A
 *	transport that is lazy about finished sends must then not be.
 */
struct rio_srv_conn {
	const struct rio_srv_conn_ops *ops;
	char name[RIO_PEER_NAME_MAX];
	struct rio_connect request;
	struct rio_connect accept;
	bool short_of_memory;
};

/**
 * struct rio_srv_conn_events - what a connection tells its owner, with no lock held
 * @accepting: returns the first argument of the others, or NULL to refuse. @addr is
 *	the client's address, in a struct sockaddr_storage.
 * @received: delivers a valid MESSAGE frame, which is gone on return. Returns NULL, or
 *	the rule that the message breaks.
 * @pulled: the pull of @id is complete. Never runs beside @received.
 * @tick: lets the owner look at its clocks. In the module it runs several times a second
 *	while the connection is in use, and for as long as it returns true. In the
 *	library it runs whenever the loop ticks.
 * @closed: the last event. The owner must not use the connection afterwards.
 */
struct rio_srv_conn_events {
	void *(*accepting)(void *arg, struct rio_srv_conn *conn, const void *addr);
	const char *(*received)(void *owner, const struct rio_frame_info *frame);
	void (*pulled)(void *owner, __u64 id);
	bool (*tick)(void *owner);
	void (*closed)(void *owner);
};

/*
 * The most transfers that a connection queues. A call has at most a pull, an ack and three
 * messages on their way, so only a peer that asks and never listens gets past this.
 */
static inline unsigned int rio_srv_backlog_max(unsigned int nr_calls)
{
	return 256 + 5 * nr_calls;
}

#endif /* _RIO_SRV_CONN_H */
