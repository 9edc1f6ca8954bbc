// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A request's life: it waits for memory, its payload is pulled, its handler runs, and
 * its answer is sent and perhaps cached.
 *
 * Both of its buffers are taken before the handler starts, so answering needs no
 * verb and cannot fail. An answer only queues the request, even on the loop: no
 * callback ever sees the library's state change under it.
 */
#include <stdlib.h>

#include "rpc.h"

static struct rio_server *server_of(const struct rs_request *req)
{
	return req->pub.session->srv;
}

struct rs_request *rs_request_new(struct rs_lane *lane, const struct rio_frame_info *frame)
{
	const struct rio_rpc_call_header *call = frame->header;
	uint32_t timeout_ms = __le32_to_cpu(call->timeout_ms);
	struct rio_server *srv = lane->session->srv;
	struct rs_request *req;

	if (list_empty(&srv->spare_requests)) {
		req = malloc(sizeof(*req) + srv->scratch_size);
		if (!req)
			return NULL;
	} else {
		req = container_of(srv->spare_requests.prev, struct rs_request, node);
		list_del_init(&req->node);
	}
	memset(req, 0, offsetof(struct rs_request, answer.results));
	req->pub = (struct rio_request){
		.session = lane->session,
		.scratch = req->scratch,
		.xid = __le64_to_cpu(call->xid),
		.deadline_ms = timeout_ms ? srv->now + timeout_ms : 0,
		.procedure = __le16_to_cpu(call->procedure),
		.idempotent = call->flags & RIO_RPC_CALL_F_IDEMPOTENT,
		.args = req->args,
		.args_len = frame->header_len - sizeof(*call),
		.payload_len = frame->payload_len,
		.reply_max = __le32_to_cpu(call->reply_max),
	};
	memcpy(req->args, call + 1, req->pub.args_len);
	req->lane = lane;
	INIT_LIST_HEAD(&req->queue_node);
	INIT_LIST_HEAD(&req->node);
	list_move_tail(&req->node, &lane->active);
	srv->count.requests++;
	return req;
}

void rs_request_free(struct rs_request *req)
{
	struct rio_server *srv = server_of(req);

	if (req->state == RS_REQUEST_CACHED)
		srv->count.cached_replies--;
	srv->count.requests--;
	rs_slot_of(req->lane, req->pub.xid)->req = NULL;
	rs_buf_put(srv, &req->payload);
	rs_buf_put(srv, &req->reply);
	list_move_tail(&req->node, &srv->spare_requests);
}

static void finish(struct rs_request *req)
{
	struct rio_slot *rules = &rs_slot_of(req->lane, req->pub.xid)->rules;
	bool repeatable = req->state != RS_REQUEST_RUNNING || req->pub.idempotent;
	enum rio_slot_verdict verdict = rio_slot_finish(rules, repeatable);
	struct rio_server *srv = server_of(req);

	list_del_init(&req->node);
	list_del_init(&req->queue_node);
	rs_share_leave(req);
	if (verdict == RIO_SLOT_REPLY)
		rs_send_answer(req, &req->regions, rules->state == RIO_SLOT_CACHED);
	else if (verdict == RIO_SLOT_REPLY_CANCELLED)
		rs_send_error(req->lane, req->pub.xid, &req->regions, RIO_RPC_E_CANCELLED,
			      rules->ran);
	if (rules->state != RIO_SLOT_CACHED) {
		rs_request_free(req);
		return;
	}
	req->state = RS_REQUEST_CACHED;
	srv->count.cached_replies++;
	rs_buf_put(srv, &req->payload);
	if (!req->answer.reply_len || req->answer.reply_len > req->pub.reply_max)
		rs_buf_put(srv, &req->reply);
}

static void refuse(struct rs_request *req, enum rio_rpc_error error)
{
	req->answer.error = error;
	finish(req);
}

/* Finishes a call that has not started, as it is cancelled or its connection is gone. */
void rs_request_abort(struct rs_request *req)
{
	struct rio_server_session *session = req->pub.session;

	if (req->read) {
		req->read->reader = NULL;
		if (!req->read->posted && req->lane->conn)
			rs_tx_free(req->lane->conn, req->read);
	}
	/* A smaller call behind it may fit. */
	if (req->state == RS_REQUEST_QUEUED)
		list_move_tail(&session->roomy_node, &session->srv->roomy);
	finish(req);
}

void rs_request_interrupt(struct rs_request *req)
{
	if (!atomic_exchange(&req->cancelled, true) && !atomic_load(&req->answered) &&
	    req->service->cancel)
		req->service->cancel(req->service->arg, &req->pub);
}

static enum rio_rpc_error start_session(struct rs_request *req)
{
	struct rio_server_session *session = req->pub.session;
	const struct rio_service *service = req->service;
	size_t index = service - session->srv->services;

	if (!session->started[index] && service->session_start) {
		int err = service->session_start(service->arg, session, &session->states[index]);

		if (err)
			return err == -EACCES ? RIO_RPC_E_DENIED : RIO_RPC_E_RESOURCES;
	}
	session->started[index] = true;
	req->pub.state = session->states[index];
	return RIO_RPC_OK;
}

static void start(struct rs_request *req)
{
	struct rio_server *srv = server_of(req);
	enum rio_rpc_error error = start_session(req);

	if (error || !rio_slot_start(&rs_slot_of(req->lane, req->pub.xid)->rules)) {
		refuse(req, error);
		return;
	}
	req->state = RS_REQUEST_RUNNING;
	req->started_at = srv->now;
	req->pub.payload = req->payload ? req->payload->data : NULL;
	req->pub.reply = req->reply ? req->reply->data : NULL;
	req->pub.session->nr_running++;
	srv->count.running++;
	srv->count.handlers_run++;
	req->service->handle(req->service->arg, &req->pub);
}

/* Buffers of a page are bounded by the slots, and are not charged. */
static size_t price(size_t len)
{
	return len > RIO_INLINE_MAX ? rs_buf_round(len) : 0;
}

static size_t price_of(const struct rs_request *req)
{
	return price(req->pub.payload_len) + price(req->pub.reply_max);
}

static bool fits(const struct rs_request *req)
{
	const struct rio_server_session *session = req->pub.session;

	return session->memory + price_of(req) <= session->srv->config.session_memory;
}

/* Calls get memory in their order, except that those past their share are passed by. */
static struct rs_request *next_in_turn(struct rio_server_session *session)
{
	struct rs_request *req;

	list_for_each_entry(req, &session->queued, queue_node)
		if (rs_share_has_room(req))
			return req;
	return NULL;
}

static bool take_buffer(struct rs_request *req, struct rs_buf **buf, struct rs_pool *pool,
			size_t len)
{
	*buf = rs_buf_get(pool, len);
	if (*buf && price(len))
		rs_session_charge(req->pub.session, *buf);
	return *buf;
}

/*
 * On iWARP the READ has told the peer the sink's key, and the peer can go on writing
 * there. Deregistering would stop it too, but siw still holds the region when it
 * reports the READ, and would then free it in a softirq, which must not sleep.
 */
static bool seal_payload(struct rs_request *req, struct rs_conn *conn)
{
	struct rs_buf *copy;

	if (!take_buffer(req, &copy, &conn->local, req->pub.payload_len))
		return false;
	memcpy(copy->data, req->payload->data, req->pub.payload_len);
	rs_buf_put(conn->srv, &req->payload);
	req->payload = copy;
	return true;
}

void rs_request_pulled(struct rs_request *req)
{
	unsigned int procedure = req->pub.procedure;
	bool bulk = procedure < 64 && (req->service->bulk_procedures >> procedure & 1);
	struct rs_conn *conn = req->lane->conn;

	req->read = NULL;
	if (conn->dev->iwarp && !bulk && !seal_payload(req, conn)) {
		refuse(req, RIO_RPC_E_RESOURCES);
		return;
	}
	if (req->regions.offer.len)
		rs_tx_ack(conn, &req->regions.advert);
	else
		rs_tick_at(conn->srv, conn->srv->now + RIO_SERVER_ACK_DELAY_MS);
	start(req);
}

static void admit(struct rs_request *req)
{
	struct rs_conn *conn = req->lane->conn;
	size_t pull = req->regions.advert.len;

	list_del_init(&req->queue_node);
	rs_share_charge(req, price_of(req));
	if ((req->pub.reply_max && !take_buffer(req, &req->reply, &conn->local, req->pub.reply_max)) ||
	    (pull && !take_buffer(req, &req->payload, &conn->sinks, pull))) {
		refuse(req, RIO_RPC_E_RESOURCES);
	} else if (pull) {
		req->state = RS_REQUEST_PULLING;
		req->read = rs_tx_read(conn, &req->regions.advert, req->payload);
		if (req->read)
			req->read->reader = req;
	} else {
		start(req);
	}
}

/* An inline payload is copied, because its receive is posted again at once. */
void rs_request_submit(struct rs_request *req, const void *inline_payload)
{
	struct rio_server_session *session = req->pub.session;
	size_t len = req->pub.payload_len;

	if (inline_payload && len) {
		if (!take_buffer(req, &req->payload, &req->lane->conn->local, len)) {
			refuse(req, RIO_RPC_E_RESOURCES);
			return;
		}
		memcpy(req->payload->data, inline_payload, len);
	}
	if (price_of(req) && !rs_share_join(req)) {
		refuse(req, RIO_RPC_E_RESOURCES);
		return;
	}
	if (!price_of(req) || (rs_share_has_room(req) && fits(req) && !next_in_turn(session))) {
		admit(req);
		return;
	}
	session->srv->count.memory_waits++;
	list_move_tail(&req->queue_node, &session->queued);
	/* Memory may be held by sends that nobody is watching. */
	for (unsigned int i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (session->lanes[i] && session->lanes[i]->conn)
			rs_conn_wake(session->lanes[i]->conn);
}

static void finish_answered(struct rs_request *req)
{
	struct rio_server_session *session = req->pub.session;

	if (req->answer.overlong)
		rs_log_overlong(req);
	session->srv->count.running--;
	if (!--session->nr_running && session->ending)
		list_move_tail(&session->roomy_node, &session->srv->roomy);
	finish(req);
}

static void advance_session(struct rio_server_session *session)
{
	struct rs_request *req;

	list_del_init(&session->roomy_node);
	while ((req = next_in_turn(session)) && fits(req))
		admit(req);
	rs_session_reap(session);
}

/* Does what callbacks and freed buffers have left for later. Not from a callback. */
void rs_requests_advance(struct rio_server *srv)
{
	for (;;) {
		if (!list_empty(&srv->answered))
			finish_answered(container_of(srv->answered.next, struct rs_request, queue_node));
		else if (!list_empty(&srv->roomy))
			advance_session(container_of(srv->roomy.next, struct rio_server_session,
						 roomy_node));
		else
			return;
	}
}

static void hand_back(struct rs_request *req)
{
	struct rio_server *srv = server_of(req);

	atomic_store(&req->answered, true);
	if (rs_current == srv) {
		list_move_tail(&req->queue_node, &srv->answered);
		return;
	}
	atomic_fetch_add(&srv->visitors, 1);
	req->inbox_next = atomic_load(&srv->inbox);
	while (!atomic_compare_exchange_weak(&srv->inbox, &req->inbox_next, req))
		;
	rs_loop_wake(srv);
	atomic_fetch_sub(&srv->visitors, 1);
}

void rio_request_reply(struct rio_request *request, uint32_t status, const void *results,
		       size_t results_len, size_t reply_len)
{
	struct rs_request *req = container_of(request, struct rs_request, pub);

	if (results_len > sizeof(req->answer.results)) {
		req->answer.overlong = MIN(results_len, UINT32_MAX);
		rio_request_fail(request, RIO_RPC_E_RESOURCES);
		return;
	}
	req->answer.status = status;
	req->answer.reply_len = MIN(reply_len, UINT32_MAX);
	req->answer.results_len = results_len;
	if (results_len)
		memcpy(req->answer.results, results, results_len);
	hand_back(req);
}

void rio_request_fail(struct rio_request *request, enum rio_rpc_error error)
{
	struct rs_request *req = container_of(request, struct rs_request, pub);

	req->answer.error = error;
	hand_back(req);
}

bool rio_request_cancelled(const struct rio_request *request)
{
	return atomic_load(&container_of(request, struct rs_request, pub)->cancelled);
}
