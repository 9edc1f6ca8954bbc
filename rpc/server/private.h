/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel as a host to rpc/engine/: its locks, memory, work items and services.
 *
 * A lane's mutex is held while a handler starts or is cancelled, so calls take no lock
 * that lanes share. The server's mutex nests inside a lane's.
 */
#ifndef _RIO_RPC_SERVER_PRIVATE_H
#define _RIO_RPC_SERVER_PRIVATE_H

#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <rio/server.h>

#include "compat/compat.h"
#include "rio/srv_transport.h"
#include "rio/stats.h"
#include "rpc/engine/engine.h"
#include "rpc/proof.h"

static_assert(RIO_RPC_SERVICES_MAX + 1 == RIO_ENGINE_SERVICES_MAX);
static_assert(RIO_RPC_KEY_NAME_MAX == RIO_ENGINE_KEY_NAME_MAX);

/**
 * struct rio_rpc_server - a server
 * @engine: its RPC logic
 * @config: with the defaults filled in
 * @services: in the engine's order
 * @transports: its listeners and connections, by their kind
 * @log_limit: for its lines and those of @transports
 * @wq: for its sessions and lanes
 * @wait: woken when a session has ended
 * @lock: the engine's exclusion for the server; also guards @sessions
 * @sessions: by id, until their handlers have ended
 */
struct rio_rpc_server {
	struct rio_engine engine;
	struct rio_rpc_server_config config;
	struct rio_rpc_service services[RIO_ENGINE_SERVICES_MAX];
	struct rio_srv_transport *transports[RIO_NR_TRANSPORTS];
	struct ratelimit_state log_limit;
	struct workqueue_struct *wq;
	wait_queue_head_t wait;
	struct mutex lock;
	DECLARE_HASHTABLE(sessions, 8);
};

/**
 * struct rio_srv_session - the server's half of a session
 * @base: the engine's part
 * @ref: the server's table's, and one for each of its peers
 * @node: in that table
 * @caller: what handlers see
 * @end: runs when the session may have expired, and once it is ending
 * @reason: what to tell its peers then, if anything
 * @start_lock: serialises the services' session_start
 * @started: a bit for each service that has @states
 * @states: the services' own
 */
struct rio_srv_session {
	struct rio_engine_session base;
	struct kref ref;
	struct hlist_node node;
	struct rio_rpc_caller caller;
	struct delayed_work end;
	enum rio_refusal reason;
	struct mutex start_lock;
	unsigned long started;
	void *states[RIO_ENGINE_SERVICES_MAX];
};

/**
 * struct rio_srv_lane - a lane
 * @base: the engine's part
 * @lock: the engine's exclusion for the lane
 * @runner: the holder of @lock, which takes up @answered before it leaves
 * @work: takes the lock when nobody else is about to
 * @charged: bytes of large payloads
 * @answer_lock: guards @answered, from any context
 * @answered: requests that their handlers have handed back
 * @slots: for @base
 */
struct rio_srv_lane {
	struct rio_engine_lane base;
	struct mutex lock;
	struct task_struct *runner;
	struct work_struct work;
	atomic_long_t charged;
	spinlock_t answer_lock;
	struct list_head answered;
	struct rio_engine_slot slots[];
};

/**
 * struct rio_srv_peer - the owner of one connection, freed when that has closed
 * @base: the engine's part
 * @lane: that of @base, published once the peer holds its session
 * @addr: the client's
 */
struct rio_srv_peer {
	struct rio_engine_peer base;
	struct rio_srv_lane *lane;
	struct sockaddr_storage addr;
};

/**
 * struct rio_srv_request - a call
 * @base: the engine's part
 * @pub: what the service sees
 * @node: on the lane's answered list
 * @cancelled: the handler has been told
 * @answered: the handler has handed it back
 * @args: a copy; the service's scratch follows
 */
struct rio_srv_request {
	struct rio_engine_request base;
	struct rio_rpc_request pub;
	struct list_head node;
	bool cancelled;
	bool answered;
	u64 args[];
};

#define to_rio_server(ptr)	container_of(ptr, struct rio_rpc_server, engine)
#define to_srv_session(ptr)	container_of(ptr, struct rio_srv_session, base)
#define to_srv_lane(ptr)	container_of(ptr, struct rio_srv_lane, base)

/* Each file calls only those that are listed before it. */

/* lane.c */
struct rio_engine_lane *rio_srv_lane_new(struct rio_engine_peer *peer,
					 struct rio_engine_session *session, unsigned int nr_slots);
void rio_srv_lane_free(struct rio_srv_lane *lane);
void rio_srv_lane_lock(struct rio_srv_lane *lane);
void rio_srv_lane_unlock(struct rio_srv_lane *lane);
void rio_srv_lane_hand_back(struct rio_srv_request *req);
void rio_srv_lane_charge(struct rio_engine_lane *base, struct rio_payload *payload);
u64 rio_srv_lane_charged(struct rio_engine_lane *base);

/* session.c */
struct rio_engine_session *rio_srv_session_find(struct rio_engine *engine, const u8 *id);
struct rio_engine_session *rio_srv_session_new(struct rio_engine_peer *peer, const u8 *id);
void rio_srv_session_end(struct rio_srv_session *session, enum rio_refusal reason);
void rio_srv_session_goodbye(struct rio_engine_session *base);
void rio_srv_session_leave(struct rio_engine_peer *peer);
int rio_srv_session_state(struct rio_srv_session *session, unsigned int service, void **state);

/* request.c */
struct rio_engine_request *rio_srv_request_new(struct rio_engine_lane *lane, unsigned int service,
					       const struct rio_frame_info *frame);
void rio_srv_request_free(struct rio_engine_request *base);
int rio_srv_request_prepare(struct rio_engine_request *base);
void rio_srv_request_run(struct rio_engine_request *base);
void rio_srv_request_cancel(struct rio_engine_request *base);

/* keys.c */
void rio_srv_keys_free(struct rio_engine_key *keys, unsigned int count);

/* peer.c */
extern const struct rio_srv_conn_events rio_srv_peer_events;

/* diag.c */
extern const struct rio_rpc_service rio_diag_service;

#endif /* _RIO_RPC_SERVER_PRIVATE_H */
