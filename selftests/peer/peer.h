/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The scripted peer: one end of a rio connection that does what a test says,
 * in the order that the test says it, whether the protocol allows that or not.
 *
 * It takes every number and offset from Documentation/protocol.rst and includes
 * none of rio's headers, so a test that passes has checked the manual too.
 *
 * There is no thread. While a test waits in any function here, each of its
 * peers takes frames, checks them against the manual, returns credits and
 * answers pings. All else waits in the peer's inbox. A wait that runs out, or a
 * frame that breaks a rule, fails the test and prints the last frames.
 *
 * It speaks TCP if RIO_PROVIDER says so, and RDMA otherwise.
 */
#ifndef PEER_H
#define PEER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	PEER_HEADER_MAX = 448,
	PEER_INLINE_MAX = 4096,
	PEER_FRAME_MAX = 4608,
	PEER_PAYLOAD_MAX = 1 << 20,
	PEER_DATA_MAX = 1 << 16,	/* in one READ or WRITE of ours */
	PEER_CONNECT_SIZE = 32,
	PEER_KEY_SIZE = 32,
};

enum peer_frame_type { FRAME_MESSAGE = 1, FRAME_READ_ACK, FRAME_CREDIT, FRAME_PULL, FRAME_DATA };
enum { F_ADVERT = 0x01, F_OFFER = 0x02, F_ENDS = 0x04, F_WRITTEN = 0x08, F_PING = 0x10 };
enum { F_FOLLOWS = 0x20 };
enum { ACK_OK, ACK_REFUSED };
enum { FEATURE_LOCAL_INV = 0x01, FEATURE_LARGE_INLINE = 0x02, FEATURE_TLS = 0x04 };

enum peer_message_type {
	M_HELLO = 1, M_CHALLENGE, M_PROOF, M_WELCOME, M_REFUSE, M_CALL, M_REPLY, M_CANCEL,
	M_FORGET, M_WAIT, M_RELEASE, M_DRAIN, M_GOODBYE,
};

enum { CALL_IDEMPOTENT = 0x01 };
enum { REPLY_RAN = 0x01, REPLY_CACHED = 0x02 };

enum peer_error {
	E_OK, E_SERVICE, E_VERSION, E_PROCEDURE, E_TOO_BIG, E_CANCELLED, E_STALE, E_RESOURCES,
	E_ARGS, E_DENIED,
};

enum peer_refusal {
	REFUSE_NONE, REFUSE_MAGIC, REFUSE_VERSION, REFUSE_PARAMETERS, REFUSE_RESOURCES,
	REFUSE_LIMIT, REFUSE_STOPPING, REFUSE_KEY_MISMATCH, REFUSE_KEY_NEEDED, REFUSE_KEY_UNUSED,
	REFUSE_KEY_REVOKED, REFUSE_SUPERSEDED, REFUSE_SESSION_BUSY, REFUSE_HANDSHAKE,
	REFUSE_TLS_UNUSED,
	REFUSE_MOVING,
	REFUSE_UNFENCED,
};

/* The private data of a request or an accept. Zero chooses a value that works. */
struct peer_terms {
	uint32_t magic;
	uint16_t version;
	uint32_t features;
	uint32_t max_payload;
	uint16_t credits;
	uint16_t max_credits;
	uint32_t keepalive_ms;
	uint32_t affinity;
	bool featureless;		/* even on a device that needs a feature */
};

struct peer_region {
	uint64_t addr;
	uint32_t rkey;
	uint32_t len;
};

/* A frame and the message in it. A test may change any field before it is sent. */
struct peer_frame {
	uint8_t type;
	uint8_t flags;
	uint16_t credits;		/* sent on top of the receives that are owed */
	uint16_t header_len;
	uint16_t status;
	uint32_t payload_len;
	uint64_t ends;
	struct peer_region advert;
	struct peer_region offer;
	bool invalidates;		/* send it as a SEND_WITH_INV, */
	uint32_t invalidate_rkey;	/* of this */
	uint32_t send_len;		/* if not zero, what is sent, whatever the fields say */
	bool withholds;			/* on TCP, the payload that should follow does not */
	uint8_t header[PEER_HEADER_MAX];
	uint8_t payload[PEER_INLINE_MAX];
};

/* One connection. The test owns it, and may set the first seven at any time. */
struct peer {
	bool stingy;			/* grants no credit, until peer_grant() */
	bool impatient;			/* takes a send that is stuck for the connection's end */
	bool mute;			/* sends nothing that the test does not ask for */
	bool wants_forget;		/* FORGET goes to the inbox instead of being dropped */
	bool plain_sends;		/* no frame invalidates; set with FEATURE_LOCAL_INV */
	bool deaf;			/* on TCP, it does not read its socket, */
	bool ignores_pulls;		/* or does not answer a PULL */

	bool closed;			/* the connection manager has said so */
	struct peer_terms theirs;
	unsigned int credits;		/* frames that we may send */
	unsigned int granted;		/* frames that they may send */
	unsigned int owed;		/* receives that are posted and not yet granted */
	unsigned int frames;		/* received, */
	unsigned int pings;		/* and how many of them were pings */
	unsigned int pulls;		/* on TCP, PULLs received, */
	unsigned int unasked;		/* and adverts whose payload came without one */
	uint8_t *data;			/* where READs land and WRITEs start */

	uint8_t request[PEER_CONNECT_SIZE];
	uint8_t accept[PEER_CONNECT_SIZE];
	struct peer_verbs *verbs;
};

/* One lane of a session, at either end. It outlives connections. */
struct peer_lane {
	const uint8_t *key;		/* or NULL */
	uint8_t session[16];
	uint8_t lane;
	uint16_t slots;			/* wanted, or the most to grant; 0 for any */
	uint32_t wait_ms;
	uint32_t lease_ms;
	uint64_t generation;
	uint64_t epoch;			/* a server that finds 0 here starts a new one */
	uint64_t hello_epoch;		/* what the client's last HELLO said */
	struct peer_frame hello;	/* of the last handshake */
	struct peer_frame challenge;
	struct peer_frame proof;
};

struct peer_call {
	uint64_t xid;
	uint8_t flags;
	uint32_t service;
	uint16_t version;
	uint16_t procedure;
	uint32_t reply_max;
	uint32_t timeout_ms;
	const void *args;
	size_t args_len;
};

static inline uint64_t peer_get(const uint8_t *buf, size_t offset, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | buf[offset + size];
	return value;
}

static inline void peer_put(uint8_t *buf, size_t offset, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		buf[offset + i] = value & 0xff;
}

static inline uint64_t peer_xid(unsigned int slot, uint64_t sequence)
{
	return sequence << 16 | slot;
}

/* Of a CALL or a REPLY, or the first in a list. */
static inline uint64_t xid_of(const struct peer_frame *f)
{
	return peer_get(f->header, 8, 8);
}

static inline unsigned int slot_of(const struct peer_frame *f)
{
	return xid_of(f) & 0x3ff;
}

/* A REPLY's error, or the reason in a REFUSE. */
static inline unsigned int error_of(const struct peer_frame *f)
{
	return peer_get(f->header, 2, 2);
}

/* A CALL's arguments, or a REPLY's results. */
static inline const uint8_t *body_of(const struct peer_frame *f)
{
	return f->header + (f->header[0] == M_CALL ? 32 : 24);
}

/* wait.c: time, the transcript and failure. */
int64_t peer_now_ms(void);
/* Stretches a time for a slow kernel. */
unsigned int peer_slow(unsigned int ms);
void peer_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void peer_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
/* Serves every peer for a moment, and fails with the message after @deadline. */
void peer_step(int64_t deadline, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Serves every peer for this long, where the passing of time is what is tested. */
void peer_idle(unsigned int ms);
/* Each wait also calls @ready when @fd is readable, until @ready is given a negative @fd. */
void peer_watch(int fd, void (*ready)(void));

#define PEER_PATIENCE_MS 10000

#define PEER_WAIT_MS(ms, condition, ...) do {			\
	int64_t deadline__ = peer_now_ms() + (ms);		\
								\
	while (!(condition))					\
		peer_step(deadline__, __VA_ARGS__);		\
} while (0)

#define PEER_WAIT(condition, ...) \
	PEER_WAIT_MS(peer_slow(PEER_PATIENCE_MS), condition, __VA_ARGS__)

/* connect.c. @terms may be NULL. */
struct peer_listener *peer_listen(const char *host, unsigned int port);
void peer_unlisten(struct peer_listener *listener);
bool peer_is_called(struct peer_listener *listener);
struct peer *peer_accept(struct peer_listener *listener, const struct peer_terms *terms);
/* Return: NULL if the client does not go through with this connection. */
struct peer *peer_try_accept(struct peer_listener *listener, const struct peer_terms *terms);
void peer_reject(struct peer_listener *listener, enum peer_refusal reason);
/* A reject gives NULL and its reason. Without @reason it fails the test. */
struct peer *peer_connect(const char *host, unsigned int port, const struct peer_terms *terms,
			  unsigned int *reason);
/* The other side gets no ESTABLISHED until peer_establish(). iWARP has no such step. */
struct peer *peer_connect_halfway(const char *host, unsigned int port);
void peer_establish(struct peer *p);
/* Its receives are in a shared queue, which raises its low-water event at the first frame. */
struct peer *peer_connect_sharing(const char *host, unsigned int port);
void peer_close(struct peer *p);
void peer_close_all(void);
/* Waits until the other side has closed the connection, and frees @p. */
void peer_expect_close(struct peer *p);

/* dial.c and stream.c, for TCP: a bare socket, and bytes that go into the stream as they are. */
int peer_tcp_dial(const char *host, unsigned int port);
int peer_tcp_listen(const char *host, unsigned int port);
bool peer_tcp_is_readable(int fd);
void peer_send_bytes(struct peer *p, const void *bytes, size_t len);

/* frame.c. peer_send() waits for a credit, and peer_force() does not. */
void peer_send(struct peer *p, struct peer_frame f);
void peer_force(struct peer *p, struct peer_frame f);
void peer_grant(struct peer *p, unsigned int credits);
/* The oldest frame in the inbox, or NULL. */
const struct peer_frame *peer_peek(const struct peer *p);
struct peer_frame peer_receive(struct peer *p);
/* Returns once the other side has handled all that was sent. It must have credit. */
void peer_sync(struct peer *p);
/* The same, and it must have had nothing to say. */
void peer_expect_nothing(struct peer *p);
/* Turns stingy, and has the other side spend its credits until it may send @calls more. */
void peer_starve(struct peer *p, unsigned int calls);
void peer_end_region(struct peer_frame *f, struct peer_region region);
struct peer_frame peer_ack(const struct peer_frame *call, unsigned int status);

/* memory.c. READ and WRITE move @region.len bytes. Return: whether they completed well. */
bool peer_read(struct peer *p, struct peer_region region);
bool peer_write(struct peer *p, struct peer_region region);
/* Lets the other side read, write and invalidate @len bytes. Returns them. */
uint8_t *peer_expose(struct peer *p, uint32_t len, struct peer_region *region);

/* message.c: functions that return a frame only build it. */
struct peer_frame peer_message(enum peer_message_type type, size_t header_len);
struct peer_frame peer_notice(enum peer_message_type type, unsigned int reason);
struct peer_frame peer_list(enum peer_message_type type, uint64_t xid);
struct peer_frame peer_call(struct peer_call call);
struct peer_frame peer_bare_reply(uint64_t xid, unsigned int flags, enum peer_error error);
/* Returns the arguments as results, and ends the offer if there is one. */
struct peer_frame peer_reply(const struct peer_frame *call);
struct peer_frame peer_cancelled(const struct peer_frame *call);
struct peer_frame peer_release(const struct peer_frame *call);
/* The next frame, which must be such a message. */
struct peer_frame peer_expect(struct peer *p, enum peer_message_type type);
/* The same, and its xid, or its only one, must be @xid. */
struct peer_frame peer_expect_xid(struct peer *p, enum peer_message_type type, uint64_t xid);
/* Brings the call's payload to p->data, and acks it if it was advertised. */
void peer_fetch(struct peer *p, const struct peer_frame *call);
/* Replies with the first @len bytes of p->data, inline or written. */
void peer_answer(struct peer *p, const struct peer_frame *call, uint32_t len);
/* Both: returns as much of the payload as the caller has room for. */
void peer_echo(struct peer *p, const struct peer_frame *call);

/* handshake.c, a server's side: all of it, or all but sending the WELCOME. */
void peer_welcome(struct peer *p, struct peer_lane *lane);
struct peer_frame peer_prepare_welcome(struct peer *p, struct peer_lane *lane);
/* A client's side: the next generation's HELLO, or all of it, which returns the refusal. */
struct peer_frame peer_hello(struct peer_lane *lane);
enum peer_refusal peer_open(struct peer *p, struct peer_lane *lane);

#endif /* PEER_H */
