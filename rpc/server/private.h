/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel server's own structures.
 *
 * A lane's mutex guards its slots and requests, and is held while a handler
 * starts or is cancelled, so calls take no lock that lanes share. The server's
 * mutex guards which sessions and keys exist, and nests inside a lane's.
 */
#ifndef _RIO_RPC_SERVER_PRIVATE_H
#define _RIO_RPC_SERVER_PRIVATE_H

#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <rio/proto/connect.h>
#include <rio/proto/server.h>
#include <rio/proto/slot.h>
#include <rio/server.h>

#include "compat/compat.h"
#include "rio/srv_conn.h"
#include "rio/stats.h"
#include "rpc/proof.h"

#define RIO_ALL_SERVICES_MAX	(RIO_RPC_SERVICES_MAX + 1)

struct rio_srv_key {
	char name[RIO_RPC_KEY_NAME_MAX + 1];
	u8 secret[RIO_RPC_KEY_SIZE];
	struct crypto_shash *hmac;	/* not in a session's copy */
};

/**
 * struct rio_rpc_server - a server
 * @config: with the defaults filled in
 * @services: the diagnostic service, then those of @config
 * @nr_services: their number
 * @links: its listeners and connections
 * @wq: for its sessions and lanes
 * @wait: woken when a session has ended
 * @lock: guards the members below
 * @sessions: by id, until their handlers have ended
 * @nr_sessions: their number
 * @keys: those that clients may prove
 * @nr_keys: their number
 */
struct rio_rpc_server {
	struct rio_rpc_server_config config;
	struct rio_rpc_service services[RIO_ALL_SERVICES_MAX];
	unsigned int nr_services;
	struct rio_rdma_server *links;
	struct workqueue_struct *wq;
	wait_queue_head_t wait;

	struct mutex lock;
	DECLARE_HASHTABLE(sessions, 8);
	unsigned int nr_sessions;
	struct rio_srv_key *keys;
	unsigned int nr_keys;
};

/**
 * struct rio_srv_session - the server's half of a session
 * @ref: the server's table's, and one for each of its peers
 * @server: the server
 * @caller: what handlers see
 * @key: that opened it
 * @epoch: random
 * @end: runs when the lease may have passed, and once @ending is set
 * @start_lock: serialises the services' session_start
 * @started: a bit for each service that has @states
 * @states: the services' own
 * @node: in the server's table. The server's lock guards it and what follows.
 * @nr_peers: connections; without any the lease runs
 * @expires: when that ends
 * @ending: no peer joins any more; also read under a lane's lock
 * @reason: what to tell its peers then, if anything
 * @lanes: each is set once, and not after @ending
 */
struct rio_srv_session {
	struct kref ref;
	struct rio_rpc_server *server;
	struct rio_rpc_caller caller;
	struct rio_srv_key key;
	u64 epoch;
	struct delayed_work end;
	struct mutex start_lock;
	unsigned long started;
	void *states[RIO_ALL_SERVICES_MAX];

	struct hlist_node node;
	unsigned int nr_peers;
	unsigned long expires;
	bool ending;
	enum rio_refusal reason;
	struct rio_srv_lane *lanes[RIO_RPC_LANES_MAX];
};

struct rio_srv_slot {
	struct rio_slot rules;
	struct rio_srv_request *req;	/* while it is busy or cached */
};

/**
 * struct rio_srv_lane - one table of slots
 * @session: owns it
 * @index: within the session
 * @nr_slots: as granted
 * @work: takes up @answered, and @queued once there is memory
 * @memory: bytes charged for large payloads and replies
 * @answer_lock: guards @answered, from any context
 * @answered: requests that their handlers have handed back
 * @runner: the holder of @lock, which takes up @answered before it leaves
 * @lock: guards the members below, and the requests
 * @link: the present connection, or NULL
 * @generation: of the latest HELLO
 * @wait: jiffies between two WAITs for a call, or 0
 * @active: requests that have no answer yet
 * @queued: those of them that wait for memory
 * @slots: the table
 */
struct rio_srv_lane {
	struct rio_srv_session *session;
	unsigned int index;
	unsigned int nr_slots;
	struct work_struct work;
	atomic_long_t memory;
	spinlock_t answer_lock;
	struct list_head answered;
	struct task_struct *runner;

	struct mutex lock;
	struct rio_rdma_srv *link;
	u64 generation;
	unsigned long wait;
	struct list_head active;
	struct list_head queued;
	struct rio_srv_slot slots[];
};

/* What one transmission of a call named. A region that has ended has no length. */
struct rio_srv_regions {
	struct rio_remote advert;
	struct rio_remote offer;
	u32 reply_max;
};

struct rio_srv_answer {
	enum rio_rpc_error error;
	u32 status;
	u32 reply_len;
	u32 results_len;
	u32 overlong;		/* the length of results that no reply can carry */
	u8 results[RIO_RPC_ARGS_MAX];
};

enum rio_request_state {
	RIO_REQUEST_QUEUED,
	RIO_REQUEST_PULLING,
	RIO_REQUEST_RUNNING,	/* the service has it, and alone writes the answer */
	RIO_REQUEST_CACHED,
};

/**
 * struct rio_srv_request - a call. Its slot owns it.
 * @pub: what the service sees
 * @lane: of the slot
 * @service: that is called
 * @node: on the lane's active list
 * @queue_node: on its queued list, and later on its answered list
 * @state: how far it has come
 * @regions: on the lane's present connection
 * @payload: its pages, or NULL
 * @reply: likewise
 * @noticed: when it arrived, or when the client last got a WAIT for it
 * @cancelled: the handler has been told
 * @answered: the handler has handed it back
 * @answer: from the handler
 * @args: a copy; the service's scratch follows
 */
struct rio_srv_request {
	struct rio_rpc_request pub;
	struct rio_srv_lane *lane;
	const struct rio_rpc_service *service;
	struct list_head node;
	struct list_head queue_node;
	enum rio_request_state state;
	struct rio_srv_regions regions;
	struct rio_payload *payload;
	struct rio_payload *reply;
	unsigned long noticed;
	bool cancelled;
	bool answered;
	struct rio_srv_answer answer;
	u64 args[];
};

static inline struct rio_srv_slot *rio_srv_slot(struct rio_srv_lane *lane, u64 xid)
{
	return &lane->slots[array_index_nospec(rio_xid_slot(xid), lane->nr_slots)];
}

/* diag.c */
extern const struct rio_rpc_service rio_diag_service;

/* keys.c */
void rio_srv_keys_free(struct rio_srv_key *keys, unsigned int count);

/* peer.c */
extern const struct rio_rdma_srv_ops rio_peer_ops;
void rio_srv_refuse(struct rio_rpc_server *server, struct rio_rdma_srv *link, enum rio_refusal reason);

/* session.c */
enum rio_refusal rio_srv_session_join(struct rio_rpc_server *server, struct rio_rdma_srv *link,
				      const struct rio_rpc_hello *hello,
				      const struct rio_srv_key *key, struct rio_srv_lane **lane);
void rio_srv_session_leave(struct rio_srv_session *session);
void rio_srv_session_end(struct rio_srv_session *session, enum rio_refusal reason);
enum rio_rpc_error rio_srv_session_state(struct rio_srv_session *session,
					 const struct rio_rpc_service *service, void **state);

/* lane.c */
struct rio_srv_lane *rio_srv_lane_alloc(struct rio_srv_session *session, unsigned int index,
					unsigned int nr_slots);
void rio_srv_lane_lock(struct rio_srv_lane *lane);
void rio_srv_lane_unlock(struct rio_srv_lane *lane);
enum rio_refusal rio_srv_lane_attach(struct rio_srv_lane *lane, struct rio_rdma_srv *link,
				     const struct rio_rpc_hello *hello);
void rio_srv_lane_detach(struct rio_srv_lane *lane);
void rio_srv_lane_stop(struct rio_srv_lane *lane, enum rio_refusal reason);
void rio_srv_lane_empty(struct rio_srv_lane *lane);

/* dispatch.c */
const char *rio_srv_dispatch(struct rio_srv_lane *lane, const struct rio_frame_info *f);

/* request.c */
struct rio_srv_request *rio_srv_request_alloc(struct rio_srv_lane *lane,
					      const struct rio_rpc_service *service,
					      const struct rio_frame_info *f);
void rio_srv_request_free(struct rio_srv_request *req);
void rio_srv_request_submit(struct rio_srv_request *req, const void *inline_payload);
void rio_srv_request_pulled(struct rio_srv_request *req);
void rio_srv_request_finish(struct rio_srv_request *req);
void rio_srv_request_interrupt(struct rio_srv_request *req);
bool rio_srv_requests_admit(struct rio_srv_lane *lane);

/* reply.c */
void rio_srv_send_control(struct rio_rdma_srv *link, const void *header, size_t len);
void rio_srv_send_answer(struct rio_srv_request *req, struct rio_srv_regions *regions);
void rio_srv_send_error(struct rio_srv_lane *lane, u64 xid, struct rio_srv_regions *regions,
			enum rio_rpc_error error);
void rio_srv_send_release(struct rio_srv_request *req);
void rio_srv_send_wait(struct rio_srv_request *req);
void rio_srv_send_waits(struct rio_srv_lane *lane);

#endif /* _RIO_RPC_SERVER_PRIVATE_H */
