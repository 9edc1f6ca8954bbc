/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * A server's RPC logic: the handshake, sessions, slots, requests and replies. The module,
 * librio-server and the exhaustive check all compile it, and each is a "host" to it.
 *
 * The engine has no lock, allocator, clock or thread. A host embeds each structure below
 * in one of its own, calls the engine for each event, and is called back through
 * struct rio_engine_ops. The engine reaches a client through struct rio_srv_conn.
 *
 * All that a call touches belongs to its lane, so lanes can run side by side. A host keeps
 * two kinds of exclusion: one for each lane, and one for the server, which covers the keys
 * and the sessions and may nest inside a lane's. Each function says which it needs.
 */
#ifndef _RIO_ENGINE_H
#define _RIO_ENGINE_H

#include <rio/proto/message.h>
#include <rio/proto/slot.h>

#include "rio/env.h"
#include "rio/srv_conn.h"

#define RIO_ENGINE_SERVICES_MAX	16	/* with the diagnostic service */
#define RIO_ENGINE_KEY_NAME_MAX	255
/* Times are milliseconds on a monotonic clock of the host's. */
#define RIO_ENGINE_NEVER	(~0ULL)

/* As in syslog. */
enum rio_engine_level { RIO_ENGINE_WARNING = 4, RIO_ENGINE_NOTICE = 5 };

/* The counters that both servers have, under these names. */
#define RIO_ENGINE_COUNTERS(X)							\
	X(sessions) X(requests) X(running) X(cached_replies) X(refusals)	\
	X(expiries) X(calls) X(handlers_run) X(replies) X(replays) X(joins)	\
	X(cancels) X(memory_waits)

#define RIO_ENGINE_COUNTER(name) RIO_COUNT_##name,

enum rio_engine_counter {
	RIO_ENGINE_COUNTERS(RIO_ENGINE_COUNTER)
	/* Only the library shows these. */
	RIO_COUNT_resumes,
	RIO_COUNT_waits,
	RIO_COUNT_acks_in_replies,
};

/* @hmac is the host's, and is not in a session's copy. Unused bytes of @name are zero. */
struct rio_engine_key {
	char name[RIO_ENGINE_KEY_NAME_MAX + 1];
	__u8 secret[RIO_RPC_KEY_SIZE];
	void *hmac;
};

/* Bit N of @bulk_procedures says that procedure N never parses its payload. */
struct rio_engine_service {
	__u32 id;
	__u16 version;
	__u16 nr_procedures;
	__u64 bulk_procedures;
};

/**
 * struct rio_engine - one server. The host fills in all but the services and sessions.
 * @ops: the host's
 * @no_auth: serve clients that have no key, and only those
 * @slots: the most in a lane
 * @expiry_ms: how long a session outlives its last connection
 * @max_sessions: further clients are refused
 * @max_payload: the most that a connection agrees to
 * @services: constant once the server listens
 * @nr_services: their number
 * @stopping: new lanes are refused, and open ones are told to drain
 * @keys: under the server's exclusion, like the next two
 * @nr_keys: their number
 * @nr_sessions: those whose handlers may still run
 */
struct rio_engine {
	const struct rio_engine_ops *ops;
	bool no_auth;
	__u32 slots;
	__u32 expiry_ms;
	__u32 max_sessions;
	__u32 max_payload;
	struct rio_engine_service services[RIO_ENGINE_SERVICES_MAX];
	unsigned int nr_services;
	bool stopping;
	struct rio_engine_key *keys;
	unsigned int nr_keys;
	unsigned int nr_sessions;
};

/**
 * struct rio_engine_session - the server's half of a session, under the server's exclusion
 * @id: chosen by the client
 * @engine: the server
 * @key: that opened it
 * @peer: the name of the connection that opened it
 * @epoch: random, unless the host's @admit has chosen it
 * @note: from the host's @admit
 * @nr_peers: connections that have joined it and have not closed
 * @expires_at: if it has none
 * @ending: set by the host. No peer joins and no call starts any more; lanes read it too.
 * @lanes: each is set once, and not after @ending
 *
 * A session keeps its id until its last handler has answered, so that a new epoch tells
 * the client that nothing of the old one still runs.
 */
struct rio_engine_session {
	__u8 id[RIO_RPC_SESSION_ID_SIZE];
	struct rio_engine *engine;
	struct rio_engine_key key;
	char peer[RIO_PEER_NAME_MAX];
	__u64 epoch;
	__u64 note;
	unsigned int nr_peers;
	__u64 expires_at;
	bool ending;
	struct rio_engine_lane *lanes[RIO_RPC_LANES_MAX];
};

struct rio_engine_slot {
	struct rio_slot rules;
	struct rio_engine_request *req;	/* while it is busy or cached */
};

/**
 * struct rio_engine_lane - one table of slots, and the calls in them
 * @now: set by the host before it calls the engine
 * @memory_limit: set by the host: bytes of large payloads that the lane may hold
 * @slots: set by the host
 * @due: when the host is to call rio_engine_tick() next
 * @engine: the server
 * @session: owns the lane
 * @index: within the session
 * @nr_slots: as granted
 * @conn: the present connection, or NULL
 * @opened: it has had a connection
 * @generation: of the latest HELLO
 * @wait_ms: between two WAITs for a call, or 0 for none
 * @active: requests that have no answer yet
 * @queued: those of them that wait for memory
 * @shared: bytes that requests with a share key hold, for replies and for payloads
 */
struct rio_engine_lane {
	__u64 now;
	__u64 memory_limit;
	struct rio_engine_slot *slots;
	__u64 due;
	struct rio_engine *engine;
	struct rio_engine_session *session;
	unsigned int index;
	unsigned int nr_slots;
	struct rio_srv_conn *conn;
	bool opened;
	__u64 generation;
	__u32 wait_ms;
	struct list_head active;
	struct list_head queued;
	__u64 shared[2];
};

/**
 * struct rio_engine_peer - the client on one connection. The host zeroes it, and sets two.
 * @engine: set by the host
 * @conn: set by the host
 * @lane: set once, by the handshake. The lane may have moved on to another connection.
 * @challenged: a PROOF is next
 * @welcomed: the lane has taken its connection
 * @drained: a DRAIN has been sent
 * @transcript: of the handshake
 */
struct rio_engine_peer {
	struct rio_engine *engine;
	struct rio_srv_conn *conn;
	struct rio_engine_lane *lane;
	bool challenged;
	bool welcomed;
	bool drained;
	struct rio_rpc_transcript transcript;
};

/* What came with one transmission of a call. An advert or offer that has ended has no length. */
struct rio_engine_transmission {
	struct rio_remote advert;
	struct rio_remote offer;
	__u32 reply_max;
};

struct rio_engine_answer {
	enum rio_rpc_error error;
	__u32 status;
	__u32 reply_len;
	__u32 results_len;
	__u32 overlong;		/* the length of results that no reply can carry */
	__u8 results[RIO_RPC_ARGS_MAX];
};

enum rio_engine_request_state {
	RIO_REQUEST_QUEUED,
	RIO_REQUEST_PULLING,
	RIO_REQUEST_RUNNING,	/* the service has it, and alone writes the answer */
	RIO_REQUEST_CACHED,
};

/**
 * struct rio_engine_request - a call. Its slot owns it.
 * @lane: of the slot
 * @node: on the lane's active list
 * @queue_node: on its queued list
 * @state: how far it has come
 * @xid: the call's
 * @service: an index into the server's
 * @procedure: of that service
 * @idempotent: it may run again, so its reply is not kept
 * @has_share: its service has given it @share_key
 * @payload_len: bytes that it brings
 * @reply_max: room that it first had for a reply
 * @newest: its transmission on the lane's present connection
 * @payload: or NULL
 * @reply: or NULL
 * @cost: what its large payloads count against the lane's memory
 * @charged: what they count against its share
 * @share_key: the same for calls that may hang together
 * @share_held: what those calls hold; kept up to date while this one is queued
 * @ack_at: when to end its advert, if the reply has not done so
 * @wait_at: when to send its next WAIT
 * @answer: from the handler
 */
struct rio_engine_request {
	struct rio_engine_lane *lane;
	struct list_head node;
	struct list_head queue_node;
	enum rio_engine_request_state state;
	__u64 xid;
	unsigned int service;
	__u16 procedure;
	bool idempotent;
	bool has_share;
	__u32 payload_len;
	__u32 reply_max;
	struct rio_engine_transmission newest;
	struct rio_payload *payload;
	struct rio_payload *reply;
	__u32 cost;
	__u32 charged;
	__u64 share_key;
	__u64 share_held;
	__u64 ack_at;
	__u64 wait_at;
	struct rio_engine_answer answer;
};

/**
 * struct rio_engine_ops - what the engine needs of its host
 * @log: one rate-limited line
 * @count: changes a counter
 * @random: fills a buffer, or returns false
 * @prove: computes the proof of @role, or returns false
 * @differ: compares secrets in constant time
 * @find_session: looks one up by its id
 * @admit: optional. Judges a proven HELLO for a session that is new, or that has had another
 *	epoch since. It may replace the @epoch that a new one gets, and gives its @note.
 * @new_session: returns a zeroed session, which @find_session finds once its id is set
 *	to @id, or NULL. The host watches its expiry from then on.
 * @new_lane: returns a zeroed lane for the peer, with room for the slots, or NULL
 * @end_session: sets @ending, and stops the lanes later. Called under a lane's exclusion.
 * @new_request: returns a request for the CALL @frame, which it may copy from, or NULL.
 *	The engine initialises its own part.
 * @free_request: undoes that
 * @share_key: optional. Returns whether the service has a key for the request.
 * @prepare: readies the service for the session. -EACCES denies the call, and another
 *	error refuses it.
 * @run: starts the handler. Later, and not from inside the engine, the host passes
 *	the answered request to rio_engine_finish().
 * @cancel: tells the handler that the caller has gone, perhaps not for the first time
 * @charge: counts @payload against the lane until its last put. After that put the
 *	host calls rio_engine_advance(), if the lane has queued requests.
 * @charged: returns what is so counted
 */
struct rio_engine_ops {
	__printf(3, 4)
	void (*log)(struct rio_engine *engine, enum rio_engine_level level, const char *fmt, ...);
	void (*count)(struct rio_engine *engine, enum rio_engine_counter counter, int change);

	bool (*random)(void *buf, size_t len);
	bool (*prove)(const struct rio_engine_key *key, const struct rio_rpc_transcript *transcript,
		      __u8 role, __u8 *mac);
	bool (*differ)(const void *a, const void *b, size_t len);

	struct rio_engine_session *(*find_session)(struct rio_engine *engine, const __u8 *id);
	enum rio_refusal (*admit)(struct rio_engine_peer *peer, __u64 *epoch, __u64 *note);
	struct rio_engine_session *(*new_session)(struct rio_engine_peer *peer, const __u8 *id);
	struct rio_engine_lane *(*new_lane)(struct rio_engine_peer *peer,
					    struct rio_engine_session *session,
					    unsigned int nr_slots);
	void (*end_session)(struct rio_engine_session *session);

	struct rio_engine_request *(*new_request)(struct rio_engine_lane *lane,
						  unsigned int service,
						  const struct rio_frame_info *frame);
	void (*free_request)(struct rio_engine_request *req);
	bool (*share_key)(struct rio_engine_request *req, __u64 *key);
	int (*prepare)(struct rio_engine_request *req);
	void (*run)(struct rio_engine_request *req);
	void (*cancel)(struct rio_engine_request *req);
	void (*charge)(struct rio_engine_lane *lane, struct rio_payload *payload);
	__u64 (*charged)(struct rio_engine_lane *lane);
};

/* Before the server listens. Return: the service's index, -EEXIST or -ENOSPC. */
int rio_engine_add_service(struct rio_engine *engine, const struct rio_engine_service *service);

/* Under the server's exclusion. */
const char *rio_engine_handshake(struct rio_engine_peer *peer, const struct rio_frame_info *frame,
				 __u64 now);
bool rio_engine_leave(struct rio_engine_peer *peer, __u64 now);
bool rio_engine_expires(struct rio_engine_session *session, __u64 now);
bool rio_engine_is_revoked(const struct rio_engine_session *session);
void rio_engine_forget(struct rio_engine_session *session);

/* Under the lane's exclusion. A peer that the lane has moved on from is ignored. */
void rio_engine_attach(struct rio_engine_peer *peer);
const char *rio_engine_dispatch(struct rio_engine_peer *peer, const struct rio_frame_info *frame);
void rio_engine_pulled(struct rio_engine_peer *peer, __u64 xid);
void rio_engine_tick(struct rio_engine_peer *peer);
void rio_engine_closed(struct rio_engine_peer *peer);
void rio_engine_finish(struct rio_engine_request *req);
bool rio_engine_advance(struct rio_engine_lane *lane);
void rio_engine_stop(struct rio_engine_lane *lane, enum rio_refusal reason);
void rio_engine_drop_replies(struct rio_engine_lane *lane);

/* For whoever has a running request, from any context. */
void rio_engine_set_answer(struct rio_engine_request *req, __u32 status, const void *results,
			   __u32 results_len, __u32 reply_len);

#endif /* _RIO_ENGINE_H */
