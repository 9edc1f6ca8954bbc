/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The library as a host to rpc/engine/: its memory, its services, and the hand-over of
 * answers from other threads. A lane belongs to one loop, which is its exclusion. The
 * server's lock is taken only when a connection or a session begins or ends.
 */
#ifndef RS_SERVER_H
#define RS_SERVER_H

#include "rpc/engine/engine.h"
#include "transport.h"

_Static_assert(RIO_SERVER_SERVICES_MAX + 1 == RIO_ENGINE_SERVICES_MAX, "the limits differ");
_Static_assert(RIO_SERVER_KEY_NAME_MAX == RIO_ENGINE_KEY_NAME_MAX, "the limits differ");

/* One loop, with its connections and its lanes. */
struct rs_shard {
	struct rs_loop loop;
	struct rio_server *srv;
	pthread_t thread;
	bool stopping;			/* its transports have been told */
	struct list_head spare_requests;

	/* What rs_advance() has to do. */
	struct list_head answered;	/* requests to finish */
	struct list_head ready;		/* lanes that have had an event */

	_Atomic(struct rs_request *) inbox;	/* answered by other threads */
};

struct rio_server {
	struct rio_engine engine;
	struct rio_server_config config;	/* with the defaults filled in */
	struct rio_sized_service services[RIO_ENGINE_SERVICES_MAX];	/* in the engine's order */
	size_t scratch_size;
	bool listens;
	enum rio_refusal (*gate)(void *arg, struct rio_arrival *arrival);
	void *gate_arg;

	struct rs_loop *loops[RIO_SERVER_LOOPS_MAX];
	struct rs_transports transports;
	unsigned int nr_running;	/* loops that have a thread, the first one included */

	/* The engine's exclusion for the server. It nests, since the log may call back. */
	pthread_mutex_t lock;
	struct list_head sessions;
	void *session_tree;
	uint8_t (*tls_ids)[RIO_RPC_MAC_SIZE];	/* one for each of the engine's keys */

	_Atomic uint64_t drain_by;
	atomic_bool closing;		/* connections are to be closed without a word */
	atomic_bool exiting;		/* the threads are to end */
};

/*
 * The tree holds one reference until the session has ended and its last handler has
 * answered. Each lane holds another.
 */
struct rio_server_session {
	struct rio_engine_session base;	/* first, since its id is the tree's key */
	struct list_head node;
	atomic_uint refs;
	atomic_uint nr_lanes;		/* that have not been wound up */
	_Atomic uint64_t lane_memory;
	enum rio_refusal reason;	/* what to tell its peers once it is ending */
	pthread_mutex_t start_lock;	/* held across a service's session_start() */
	void *states[RIO_ENGINE_SERVICES_MAX];
	atomic_bool started[RIO_ENGINE_SERVICES_MAX];
};

/*
 * It has one reference until it has been wound up. Each peer holds another, and so does
 * each payload that it is charged for.
 */
struct rs_lane {
	struct rio_engine_lane base;
	struct rs_shard *shard;
	struct sockaddr_storage address;	/* of its latest connection */
	bool encrypted;			/* likewise */
	uint32_t affinity;
	unsigned int refs;
	struct list_head ready_node;
	struct rs_task wind_up;
	bool stopped;
	uint64_t charged;
	struct rio_engine_slot slots[];
};

struct rs_peer {
	struct rio_engine_peer base;
	struct rs_shard *shard;
	struct sockaddr_storage address;
};

struct rs_request {
	struct rio_engine_request base;
	struct rio_request pub;
	struct list_head node;		/* answered, or spare */
	struct rs_request *inbox_next;
	atomic_bool cancelled, answered;
	uint64_t args[RIO_RPC_ARGS_MAX / sizeof(uint64_t)];
	max_align_t scratch[];
};

#define rs_server_of(ptr)	container_of(ptr, struct rio_server, engine)
#define rs_session_of(ptr)	container_of(ptr, struct rio_server_session, base)
#define rs_lane_of(ptr)		container_of(ptr, struct rs_lane, base)
#define rs_peer_of(ptr)		container_of(ptr, struct rs_peer, base)

static inline struct rs_shard *rs_shard_at(const struct rio_server *srv, unsigned int index)
{
	return container_of(srv->loops[index], struct rs_shard, loop);
}

static inline struct rs_transport *rs_transport_of(const struct rs_shard *shard, enum rs_kind kind)
{
	return shard->srv->transports.of[kind][shard->loop.index];
}

/* Each file calls only those that are listed before it. */

/* request.c */
/* The loop that this thread is inside, if any. */
extern __thread struct rs_shard *rs_current;
struct rs_loop *rs_here(const struct rio_server *srv);
struct rio_engine_request *rs_request_new(struct rio_engine_lane *lane, unsigned int service,
					  const struct rio_frame_info *frame);
void rs_request_free(struct rio_engine_request *base);
bool rs_request_share_key(struct rio_engine_request *base, __u64 *key);
int rs_request_prepare(struct rio_engine_request *base);
void rs_request_run(struct rio_engine_request *base);
void rs_request_cancel(struct rio_engine_request *base);
void rs_requests_collect(struct rs_shard *shard);

/* session.c */
struct rio_engine_session *rs_session_find(struct rio_engine *engine, const __u8 *id);
struct rio_engine_session *rs_session_new(struct rio_engine_peer *peer, const __u8 *id);
void rs_session_put(struct rio_server_session *session);
void rs_session_end(struct rio_server_session *session, enum rio_refusal reason);
void rs_session_goodbye(struct rio_engine_session *base);
void rs_session_lane_over(struct rio_server_session *session);
void rs_sessions_tick(struct rio_server *srv);

/* gate.c */
enum rio_refusal rs_gate_admit(struct rio_engine_peer *peer, __u64 *epoch, __u64 *note);

/* lane.c */
struct rio_engine_lane *rs_lane_new(struct rio_engine_peer *peer, struct rio_engine_session *base,
				    unsigned int nr_slots);
void rs_lane_put(struct rs_lane *lane);
void rs_lane_enter(struct rio_engine_lane *base);
void rs_lane_charge(struct rio_engine_lane *base, struct rio_payload *payload);
__u64 rs_lane_charged(struct rio_engine_lane *base);
void rs_advance(struct rs_shard *shard);

/* peer.c */
extern const struct rio_srv_conn_events rs_peer_events;

/* keys.c */
bool rs_random(void *buf, size_t len);
bool rs_prove(const struct rio_engine_key *key, const struct rio_rpc_transcript *transcript,
	      __u8 role, __u8 *mac);
bool rs_differ(const void *a, const void *b, size_t len);
bool rs_find_tls_key(void *arg, const void *id, size_t len, uint8_t *secret);
void rs_keys_free(struct rio_server *srv);

/* diag.c */
extern const struct rio_service rs_diag_service;

/* run.c */
void rs_loops_finish(struct rio_server *srv);

#endif /* RS_SERVER_H */
