/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Sessions, their lanes and their calls. */
#ifndef RS_RPC_H
#define RS_RPC_H

#include <rio/proto/slot.h>

#include "rdma/private.h"

struct rs_slot {
	struct rio_slot rules;
	struct rs_request *req;		/* while it is busy or cached */
};

struct rs_lane {
	struct rio_server_session *session;
	struct rs_conn *conn;
	struct list_head active;		/* requests that have no answer yet */
	uint64_t generation;
	uint32_t wait_ms;
	unsigned int index, nr_slots;
	struct rs_slot slots[];
};

/*
 * The session tree holds one reference until the session has ended and its last
 * handler has answered. Each buffer that the session pays for holds another.
 */
struct rio_server_session {
	uint8_t id[RIO_RPC_SESSION_ID_SIZE];	/* first: the tree's key */
	struct list_head node, roomy_node;
	struct rio_server *srv;
	unsigned int refs, nr_conns, nr_running;
	uint64_t epoch;
	uint64_t expires_at;		/* while it has no connection */
	bool ending;
	size_t memory;
	void *shares;			/* a tree of struct rs_share */
	size_t shared[2];		/* what they hold, for replies and for payloads */
	struct list_head queued;		/* requests that wait for memory */
	struct rs_lane *lanes[RIO_RPC_LANES_MAX];
	void *states[RS_SERVICES_MAX];
	bool started[RS_SERVICES_MAX];
	char peer[RIO_ADDRESS_TEXT_MAX];
	struct rs_key key;
};

/* What one transmission of a call named. A region that has ended has no length. */
struct rs_regions {
	struct rio_remote advert, offer;
	uint32_t reply_max;
};

struct rs_answer {
	enum rio_rpc_error error;
	uint32_t status;
	uint32_t reply_len;
	uint32_t results_len;
	uint32_t overlong;		/* the length of results that no reply can carry */
	char results[RIO_RPC_ARGS_MAX];
};

enum rs_request_state {
	RS_REQUEST_QUEUED,
	RS_REQUEST_PULLING,
	RS_REQUEST_RUNNING,	/* the service has it, and alone writes @answer */
	RS_REQUEST_CACHED,
};

/* Its slot owns it. */
struct rs_request {
	struct rio_request pub;
	struct list_head node;		/* lane->active */
	struct list_head queue_node;	/* session->queued, then srv->answered */
	struct rs_request *inbox_next;
	struct rs_lane *lane;
	const struct rio_service *service;
	enum rs_request_state state;
	struct rs_regions regions;	/* on the lane's present connection */
	struct rs_buf *payload, *reply;
	struct rs_share *share;		/* until it has its answer; may be NULL */
	size_t charged;			/* to that share */
	struct rs_tx *read;
	uint64_t started_at;
	uint64_t notice_at;		/* of the next WAIT */
	atomic_bool cancelled, answered;
	struct rs_answer answer;
	uint64_t args[RIO_RPC_ARGS_MAX / sizeof(uint64_t)];
	max_align_t scratch[];
};

static inline struct rs_slot *rs_slot_of(struct rs_lane *lane, uint64_t xid)
{
	return &lane->slots[rio_xid_slot(xid)];
}

/* session.c */
enum rio_refusal rs_session_attach(struct rs_conn *conn, const struct rs_key *key);
void rs_session_end(struct rio_server_session *session, enum rio_refusal reason);
void rs_session_reap(struct rio_server_session *session);
void rs_session_tick(struct rio_server_session *session);
void rs_session_charge(struct rio_server_session *session, struct rs_buf *buf);

/* reply.c */
void rs_log_overlong(const struct rs_request *req);
void rs_send_answer(struct rs_request *req, struct rs_regions *regions, bool cached);
void rs_send_error(struct rs_lane *lane, uint64_t xid, struct rs_regions *regions,
		   enum rio_rpc_error error, bool ran);
void rs_send_release(struct rs_conn *conn, uint64_t xid, struct rs_regions *regions);
struct rs_tx *rs_send_wait(struct rs_conn *conn, struct rs_tx *tx, uint64_t xid);

/* share.c */
bool rs_share_join(struct rs_request *req);
bool rs_share_has_room(const struct rs_request *req);
void rs_share_charge(struct rs_request *req, size_t bytes);
void rs_share_leave(struct rs_request *req);

/* request.c */
struct rs_request *rs_request_new(struct rs_lane *lane, const struct rio_frame_info *frame);
void rs_request_submit(struct rs_request *req, const void *inline_payload);
void rs_request_abort(struct rs_request *req);
void rs_request_interrupt(struct rs_request *req);
void rs_request_free(struct rs_request *req);

#endif /* RS_RPC_H */
