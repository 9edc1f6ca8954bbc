/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * The transport's wire format: what goes into the connection manager's
 * private data and into each SEND, or one after the other into a TCP stream.
 * Everything is little-endian. Reserved fields are sent as zero and ignored;
 * unknown flags are an error.
 */
#ifndef _UAPI_RIO_WIRE_H
#define _UAPI_RIO_WIRE_H

#include <linux/types.h>

#define RIO_MAGIC		0x216f6972	/* "rio!" */
#define RIO_VERSION		1
#define RIO_DEFAULT_PORT	7471
#define RIO_DEFAULT_TCP_PORT	7470		/* siw takes TCP's 7471 */

#define RIO_HEADER_MAX		448		/* a message's header */
#define RIO_INLINE_MAX		4096		/* a payload inside a SEND */
#define RIO_FRAME_MAX		4608		/* every posted receive */
#define RIO_LARGE_INLINE_MAX	16384		/* with RIO_FEATURE_LARGE_INLINE */
#define RIO_LARGE_FRAME_MAX	16896		/* the server's receives, likewise */
#define RIO_PAYLOAD_MAX		(1 << 20)	/* the most that rio proposes */

#define RIO_CREDITS_MIN		4
#define RIO_CREDITS_MAX		4096

#define RIO_KEEPALIVE_MIN_MS	100
#define RIO_KEEPALIVE_MAX_MS	600000
/* A peer is dead after this many keepalive intervals without a frame. */
#define RIO_KEEPALIVE_MISSES	3

/*
 * The server ends regions with plain SENDs, and the client invalidates them. A server
 * agrees to this only if it cannot post a SEND_WITH_INV.
 */
#define RIO_FEATURE_LOCAL_INV	0x01
/* The client may put a payload of up to RIO_LARGE_INLINE_MAX bytes inside a SEND. */
#define RIO_FEATURE_LARGE_INLINE 0x02
/* On TCP, TLS starts after the accept. A server that cannot agree to this refuses. */
#define RIO_FEATURE_TLS		0x04

/*
 * TLS's pre-shared key is the HMAC-SHA256 of the first text under rio's key. Its identity is
 * the start of the HMAC of the second, in lower-case hexadecimal.
 */
#define RIO_TLS_SECRET_LABEL	"rio tls 1 secret"
#define RIO_TLS_ID_LABEL	"rio tls 1 identity"
#define RIO_TLS_SECRET_SIZE	32
#define RIO_TLS_ID_SIZE		16

/**
 * struct rio_connect - private data of a connect request and of its accept
 * @magic: RIO_MAGIC
 * @version: RIO_VERSION
 * @reserved0: zero
 * @features: RIO_FEATURE_*. A request offers them, and its accept names those
 *	that are in use.
 * @max_payload: at least RIO_INLINE_MAX. The accept's value binds both sides,
 *	and is no larger than the request's.
 * @credits: receives that the sender has posted, at least RIO_CREDITS_MIN
 * @max_credits: the most credits that the sender will ever have outstanding
 * @keepalive_ms: a side that has heard nothing for this long sends a ping. The
 *	accept's value binds both sides.
 * @reserved1: zero, but see RIO_CONNECT_AFFINITY and RIO_CONNECT_KEY_HINT
 */
struct rio_connect {
	__le32 magic;
	__le16 version;
	__le16 reserved0;
	__le32 features;
	__le32 max_payload;
	__le16 credits;
	__le16 max_credits;
	__le32 keepalive_ms;
	__le32 reserved1[2];
};

/*
 * In a request, this word of @reserved1 is the same for all connections of one lane, so that
 * a server can give them to one thread. It is random, or zero from a client that lacks it.
 */
#define RIO_CONNECT_AFFINITY	0
/* In a request for TLS, this one has the first bytes of the identity. */
#define RIO_CONNECT_KEY_HINT	1

/* Why a server will not have a connection, in a reject or in a handshake. */
enum rio_refusal {
	RIO_REFUSE_NONE		= 0,
	RIO_REFUSE_MAGIC	= 1,
	RIO_REFUSE_VERSION	= 2,
	RIO_REFUSE_PARAMETERS	= 3,
	RIO_REFUSE_RESOURCES	= 4,	/* out of memory or queue pairs */
	RIO_REFUSE_LIMIT	= 5,	/* too many connections or sessions */
	RIO_REFUSE_STOPPING	= 6,
	RIO_REFUSE_KEY_MISMATCH	= 7,
	RIO_REFUSE_KEY_NEEDED	= 8,	/* the client has none */
	RIO_REFUSE_KEY_UNUSED	= 9,	/* the server has none */
	RIO_REFUSE_KEY_REVOKED	= 10,
	RIO_REFUSE_SUPERSEDED	= 11,	/* the lane has a newer connection */
	RIO_REFUSE_SESSION_BUSY	= 12,	/* expired, but its handlers still run */
	RIO_REFUSE_HANDSHAKE	= 13,	/* a message out of turn */
	RIO_REFUSE_TLS_UNUSED	= 14,	/* the server has none */
	RIO_REFUSE_MOVING	= 15,	/* the session is on its way here: ask again soon */
	RIO_REFUSE_UNFENCED	= 16,	/* another gateway may still run its calls */
};

/* Private data of a reject. @version is the one that the server speaks. */
struct rio_reject {
	__le32 magic;
	__le16 version;
	__le16 reason;
};

enum rio_frame_type {
	RIO_FRAME_MESSAGE	= 1,
	RIO_FRAME_READ_ACK	= 2,
	RIO_FRAME_CREDIT	= 3,	/* a grant, a ping or a ping's answer */
	/* On TCP, these two stand for a READ of the advert at @ends. They take no credit. */
	RIO_FRAME_PULL		= 4,
	RIO_FRAME_DATA		= 5,	/* the payload follows */
};

/* A region follows, from which the receiver READs the payload. */
#define RIO_FRAME_F_ADVERT	0x01
/* A region follows, into which the receiver may WRITE its answer. */
#define RIO_FRAME_F_OFFER	0x02
/* Ends the region at @ends. Without RIO_FEATURE_LOCAL_INV, a SEND_WITH_INV of its rkey. */
#define RIO_FRAME_F_ENDS	0x04
/* The payload was written to the start of the offer that this frame ends. */
#define RIO_FRAME_F_WRITTEN	0x08
/* On a CREDIT frame: answer with any frame. */
#define RIO_FRAME_F_PING	0x10
/* On TCP, with an advert: the payload follows, unasked. A written one always follows. */
#define RIO_FRAME_F_FOLLOWS	0x20

enum rio_ack_status {
	RIO_ACK_OK		= 0,	/* read, or not needed */
	RIO_ACK_REFUSED		= 1,
};

/**
 * struct rio_frame - the start of every SEND
 * @type: an enum rio_frame_type
 * @flags: RIO_FRAME_F_*
 * @credits: receives that the sender has posted since its last frame
 * @header_len: bytes of message header; zero outside a MESSAGE
 * @status: in a READ_ACK, an enum rio_ack_status
 * @payload_len: bytes of payload, whichever way they travel
 * @reserved: zero
 * @ends: with RIO_FRAME_F_ENDS, the @addr of a region that the receiver sent
 *
 * A MESSAGE goes on with its advert, its offer, its header, zeros up to a
 * multiple of 8 bytes, and its payload unless that is advertised or written.
 *
 * A READ_ACK ends an advert. A MESSAGE ends an offer, or stands in for the
 * READ_ACK of a message that offered nothing. A message's advert ends before
 * its offer does.
 */
struct rio_frame {
	__u8 type;
	__u8 flags;
	__le16 credits;
	__le16 header_len;
	__le16 status;
	__le32 payload_len;
	__le32 reserved;
	__le64 ends;
};

/* Registered memory. @addr also names this one use of it. */
struct rio_region {
	__le64 addr;
	__le32 rkey;
	__le32 len;
};

#endif /* _UAPI_RIO_WIRE_H */
