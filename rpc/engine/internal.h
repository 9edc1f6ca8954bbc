/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What the engine's files use of each other. Each calls only those listed before it. */
#ifndef _RIO_ENGINE_INTERNAL_H
#define _RIO_ENGINE_INTERNAL_H

#include <rio/proto/connect.h>
#include <rio/proto/server.h>

#include "engine.h"

#define rio_engine_count(engine, name, change) \
	((engine)->ops->count(engine, RIO_COUNT_##name, change))
#define rio_engine_warn(engine, ...) ((engine)->ops->log(engine, RIO_ENGINE_WARNING, __VA_ARGS__))

static inline struct rio_engine_slot *rio_engine_slot(struct rio_engine_lane *lane, __u64 xid)
{
	return &lane->slots[array_index_nospec(rio_xid_slot(xid), lane->nr_slots)];
}

/* Whether @peer is the one that its lane serves. */
static inline bool rio_engine_is_attached(const struct rio_engine_peer *peer)
{
	return peer->lane->conn == peer->conn;
}

/* reply.c */
void rio_reply_control(struct rio_srv_conn *conn, const void *header, size_t len);
void rio_reply_refuse(struct rio_engine *engine, struct rio_srv_conn *conn,
		      enum rio_refusal reason);
void rio_reply_answer(struct rio_engine_request *req, struct rio_engine_transmission *to);
void rio_reply_error(struct rio_engine_lane *lane, __u64 xid, struct rio_engine_transmission *to,
		     enum rio_rpc_error error);
void rio_reply_release(struct rio_engine_request *req);
void rio_reply_wait(struct rio_engine_lane *lane, const __le64 *xids, unsigned int count);

/* budget.c */
__u32 rio_budget_cost(__u32 len);
void rio_budget_queue(struct rio_engine_request *req);
struct rio_engine_request *rio_budget_next(struct rio_engine_lane *lane);
void rio_budget_grant(struct rio_engine_request *req);
void rio_budget_leave(struct rio_engine_request *req);

/* request.c */
void rio_req_begin(struct rio_engine_lane *lane, const struct rio_frame_info *frame,
		   struct rio_engine_transmission *sent);
void rio_req_plan_wait(struct rio_engine_request *req);
void rio_req_free(struct rio_engine_request *req);

/* session.c */
enum rio_refusal rio_engine_find_lane(struct rio_engine_peer *peer,
				      const struct rio_engine_key *key,
				      __u64 now, struct rio_engine_lane **lane);

#endif /* _RIO_ENGINE_INTERNAL_H */
