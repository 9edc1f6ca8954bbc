// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A request's life: it waits for memory, its payload is pulled, its handler runs, and its
 * answer is sent and perhaps cached. It has the memory for its reply before the handler
 * starts, so answering cannot fail and needs no particular context.
 */
#include "internal.h"

void rio_req_free(struct rio_engine_request *req)
{
	struct rio_engine *engine = req->lane->engine;

	rio_engine_slot(req->lane, req->xid)->req = NULL;
	rio_payload_put(req->payload);
	rio_payload_put(req->reply);
	if (req->state == RIO_REQUEST_CACHED)
		rio_engine_count(engine, cached_replies, -1);
	rio_engine_count(engine, requests, -1);
	engine->ops->free_request(req);
}

static void rio_req_cache(struct rio_engine_request *req)
{
	req->state = RIO_REQUEST_CACHED;
	rio_engine_count(req->lane->engine, cached_replies, 1);
	rio_payload_put(req->payload);
	req->payload = NULL;
	if (!req->answer.reply_len || req->answer.reply_len > req->reply_max) {
		rio_payload_put(req->reply);
		req->reply = NULL;
	}
}

/* Results that are too long fail the call. */
void rio_engine_set_answer(struct rio_engine_request *req, __u32 status, const void *results,
			   __u32 results_len, __u32 reply_len)
{
	struct rio_engine_answer *answer = &req->answer;

	if (results_len > RIO_RPC_ARGS_MAX) {
		answer->overlong = results_len;
		answer->error = RIO_RPC_E_RESOURCES;
		return;
	}
	answer->status = status;
	answer->reply_len = reply_len;
	answer->results_len = results_len;
	if (results_len)
		memcpy(answer->results, results, results_len);
}

static void rio_req_log_overlong(const struct rio_engine_request *req)
{
	const struct rio_engine_service *service = &req->lane->engine->services[req->service];

	rio_engine_warn(req->lane->engine,
			"failed a call of %s: service %u version %u procedure %u gave %u bytes of results, and the most is %u",
			req->lane->session->peer, service->id, service->version, req->procedure,
			req->answer.overlong, RIO_RPC_ARGS_MAX);
}

/* The call has its answer, or has not started and never will. */
void rio_engine_finish(struct rio_engine_request *req)
{
	struct rio_slot *rules = &rio_engine_slot(req->lane, req->xid)->rules;
	bool repeatable = req->state != RIO_REQUEST_RUNNING || req->idempotent;
	enum rio_slot_verdict verdict = rio_slot_finish(rules, repeatable);

	list_del_init(&req->node);
	rio_budget_leave(req);
	if (req->state == RIO_REQUEST_RUNNING)
		rio_engine_count(req->lane->engine, running, -1);
	if (req->answer.overlong)
		rio_req_log_overlong(req);
	if (verdict == RIO_SLOT_REPLY)
		rio_reply_answer(req, &req->newest);
	else if (verdict == RIO_SLOT_REPLY_CANCELLED)
		rio_reply_error(req->lane, req->xid, &req->newest, RIO_RPC_E_CANCELLED);
	if (rules->state == RIO_SLOT_CACHED)
		rio_req_cache(req);
	else
		rio_req_free(req);
}

static void rio_req_refuse(struct rio_engine_request *req, enum rio_rpc_error error)
{
	req->answer.error = error;
	rio_engine_finish(req);
}

/* The client has just heard of the call, or from it. */
void rio_req_plan_wait(struct rio_engine_request *req)
{
	struct rio_engine_lane *lane = req->lane;

	req->wait_at = lane->wait_ms ? lane->now + lane->wait_ms : RIO_ENGINE_NEVER;
	lane->due = min(lane->due, req->wait_at);
}

static void rio_req_start(struct rio_engine_request *req)
{
	struct rio_engine *engine = req->lane->engine;
	int err = engine->ops->prepare(req);

	if (err) {
		rio_req_refuse(req, err == -EACCES ? RIO_RPC_E_DENIED : RIO_RPC_E_RESOURCES);
		return;
	}
	if (!rio_slot_start(&rio_engine_slot(req->lane, req->xid)->rules)) {
		rio_engine_finish(req);
		return;
	}
	req->state = RIO_REQUEST_RUNNING;
	rio_engine_count(engine, handlers_run, 1);
	rio_engine_count(engine, running, 1);
	engine->ops->run(req);
}

/* The reply can end the advert if there is no offer, unless the handler is slow. */
void rio_engine_pulled(struct rio_engine_peer *peer, __u64 xid)
{
	struct rio_engine_lane *lane = peer->lane;
	struct rio_engine_request *req;

	/* A request that is being pulled stays in its slot until its connection is detached. */
	if (!rio_engine_is_attached(peer) || READ_ONCE(lane->session->ending))
		return;
	req = rio_engine_slot(lane, xid)->req;
	if (req->newest.offer.len) {
		lane->conn->ops->ack(lane->conn, &req->newest.advert);
	} else {
		req->ack_at = lane->now + RIO_SERVER_ACK_DELAY_MS;
		lane->due = min(lane->due, req->ack_at);
	}
	rio_req_start(req);
}

/* For a payload that the budget covers. */
static bool rio_req_alloc(struct rio_engine_lane *lane, struct rio_payload **payload, __u32 len,
			  enum rio_payload_use use)
{
	if (!len)
		return true;
	*payload = lane->conn->ops->alloc(lane->conn, len, use);
	if (*payload && rio_budget_cost(len))
		lane->engine->ops->charge(lane, *payload);
	return *payload;
}

static void rio_req_admit(struct rio_engine_request *req)
{
	struct rio_engine_lane *lane = req->lane;
	__u64 bulk = lane->engine->services[req->service].bulk_procedures;
	bool is_bulk = req->procedure < 64 && (bulk >> req->procedure & 1);

	rio_budget_grant(req);
	if (!rio_req_alloc(lane, &req->reply, req->reply_max, RIO_PAYLOAD_LOCAL) ||
	    !rio_req_alloc(lane, &req->payload, req->newest.advert.len,
			   is_bulk ? RIO_PAYLOAD_BULK : RIO_PAYLOAD_PULLED)) {
		rio_req_refuse(req, RIO_RPC_E_RESOURCES);
	} else if (req->newest.advert.len) {
		req->state = RIO_REQUEST_PULLING;
		lane->conn->ops->pull(lane->conn, req->xid, &req->newest.advert, req->payload);
	} else {
		rio_req_start(req);
	}
}

/*
 * Let one call that waits for memory go on, if it can. After each event the host finishes
 * the answered requests and calls this, until it returns false.
 */
bool rio_engine_advance(struct rio_engine_lane *lane)
{
	struct rio_engine_request *req;

	if (!lane->conn || READ_ONCE(lane->session->ending))
		return false;
	req = rio_budget_next(lane);
	if (req)
		rio_req_admit(req);
	lane->conn->short_of_memory = !list_empty(&lane->queued);
	return req;
}

/*
 * An inline payload is copied, because its frame is about to go. It cannot wait for memory,
 * so only the number of slots bounds what such payloads take.
 */
static void rio_req_submit(struct rio_engine_request *req, const void *inline_payload)
{
	struct rio_engine_lane *lane = req->lane;

	if (inline_payload && req->payload_len) {
		req->payload = lane->conn->ops->alloc(lane->conn, req->payload_len,
						      RIO_PAYLOAD_LOCAL);
		if (!req->payload) {
			rio_req_refuse(req, RIO_RPC_E_RESOURCES);
			return;
		}
		rio_payload_write(req->payload, inline_payload, req->payload_len);
	}
	if (req->cost)
		rio_budget_queue(req);
	if (!req->cost || rio_budget_next(lane) == req)
		rio_req_admit(req);
	else
		rio_engine_count(lane->engine, memory_waits, 1);
}

/* Return: RIO_RPC_OK with the service's @index, or why there is none for @call. */
static enum rio_rpc_error rio_req_find_service(const struct rio_engine *engine,
					       const struct rio_rpc_call_header *call,
					       unsigned int *index)
{
	enum rio_rpc_error error = RIO_RPC_E_SERVICE;

	for (*index = 0; *index < engine->nr_services; ++*index) {
		const struct rio_engine_service *service = &engine->services[*index];

		error = rio_rpc_match(call, service->id, service->version, service->nr_procedures,
				      error);
		if (!error)
			break;
	}
	return error;
}

/* The slot rules have let the CALL in @frame run. */
void rio_req_begin(struct rio_engine_lane *lane, const struct rio_frame_info *frame,
		   struct rio_engine_transmission *sent)
{
	const struct rio_rpc_call_header *call = frame->header;
	__u64 xid = __le64_to_cpu(call->xid);
	struct rio_engine_slot *slot = rio_engine_slot(lane, xid);
	struct rio_engine_request *req;
	enum rio_rpc_error error;
	unsigned int service;

	error = rio_req_find_service(lane->engine, call, &service);
	req = error ? NULL : lane->engine->ops->new_request(lane, service, frame);
	if (!req) {
		rio_slot_finish(&slot->rules, true);
		rio_reply_error(lane, xid, sent, error ?: RIO_RPC_E_RESOURCES);
		return;
	}
	memset(req, 0, offsetof(struct rio_engine_request, answer.results));
	req->lane = lane;
	req->xid = xid;
	req->service = service;
	req->procedure = __le16_to_cpu(call->procedure);
	req->idempotent = call->flags & RIO_RPC_CALL_F_IDEMPOTENT;
	req->payload_len = frame->payload_len;
	req->reply_max = sent->reply_max;
	req->newest = *sent;
	req->cost = rio_budget_cost(sent->advert.len) + rio_budget_cost(req->reply_max);
	INIT_LIST_HEAD(&req->queue_node);
	list_add_tail(&req->node, &lane->active);
	slot->req = req;
	rio_engine_count(lane->engine, requests, 1);
	rio_req_plan_wait(req);
	rio_req_submit(req, frame->payload);
}
