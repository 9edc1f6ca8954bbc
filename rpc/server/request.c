// SPDX-License-Identifier: GPL-2.0
/*
 * A request's life: it waits for memory, its payload is pulled, its handler runs,
 * and its answer is sent and perhaps cached. It has the pages for its reply before
 * the handler starts, so answering cannot fail and needs no particular context.
 */
#include "private.h"

struct rio_srv_request *rio_srv_request_alloc(struct rio_srv_lane *lane,
					      const struct rio_rpc_service *service,
					      const struct rio_frame_info *f)
{
	const struct rio_rpc_call_header *call = f->header;
	u32 timeout_ms = le32_to_cpu(call->timeout_ms);
	u32 args_len = f->header_len - sizeof(*call);
	struct rio_srv_request *req;
	size_t scratch = ALIGN(sizeof(*req) + args_len, ARCH_KMALLOC_MINALIGN);

	req = rio_step_alloc(kzalloc(size_add(scratch, service->request_size), GFP_KERNEL));
	if (!req)
		return NULL;
	req->pub = (struct rio_rpc_request) {
		.caller = &lane->session->caller,
		.scratch = (void *)req + scratch,
		.xid = le64_to_cpu(call->xid),
		.deadline = timeout_ms ? (jiffies + msecs_to_jiffies(timeout_ms)) | 1 : 0,
		.procedure = le16_to_cpu(call->procedure),
		.idempotent = call->flags & RIO_RPC_CALL_F_IDEMPOTENT,
		.args = req->args,
		.args_len = args_len,
		.payload.len = f->payload_len,
		.reply.len = le32_to_cpu(call->reply_max),
	};
	memcpy(req->args, call + 1, args_len);
	req->lane = lane;
	req->service = service;
	req->noticed = jiffies;
	INIT_LIST_HEAD(&req->queue_node);
	list_add_tail(&req->node, &lane->active);
	rio_srv_slot(lane, req->pub.xid)->req = req;
	rio_stat_inc(server_requests);
	return req;
}

void rio_srv_request_free(struct rio_srv_request *req)
{
	rio_srv_slot(req->lane, req->pub.xid)->req = NULL;
	rio_payload_put(req->payload);
	rio_payload_put(req->reply);
	if (req->state == RIO_REQUEST_CACHED)
		rio_stat_dec(server_cached_replies);
	rio_stat_dec(server_requests);
	kfree(req);
}

static void rio_srv_request_cache(struct rio_srv_request *req)
{
	req->state = RIO_REQUEST_CACHED;
	rio_stat_inc(server_cached_replies);
	rio_payload_put(req->payload);
	req->payload = NULL;
	if (!req->answer.reply_len || req->answer.reply_len > req->pub.reply.len) {
		rio_payload_put(req->reply);
		req->reply = NULL;
	}
}

static void rio_srv_log_overlong(const struct rio_srv_request *req)
{
	rio_rdma_server_warn(req->lane->session->server->links,
			     "failed a call of %pISpc: service %u version %u procedure %u gave %u bytes of results, and the most is %u",
			     &req->pub.caller->peer, req->service->id, req->service->version,
			     req->pub.procedure, req->answer.overlong, RIO_RPC_ARGS_MAX);
}

/* The call has its answer, or has not started and never will. */
void rio_srv_request_finish(struct rio_srv_request *req)
{
	struct rio_slot *rules = &rio_srv_slot(req->lane, req->pub.xid)->rules;
	bool repeatable = req->state != RIO_REQUEST_RUNNING || req->pub.idempotent;
	enum rio_slot_verdict verdict = rio_slot_finish(rules, repeatable);

	list_del_init_careful(&req->node);
	list_del(&req->queue_node);
	if (req->state == RIO_REQUEST_RUNNING)
		rio_stat_dec(server_running);
	if (req->answer.overlong)
		rio_srv_log_overlong(req);
	if (verdict == RIO_SLOT_REPLY)
		rio_srv_send_answer(req, &req->regions);
	else if (verdict == RIO_SLOT_REPLY_CANCELLED)
		rio_srv_send_error(req->lane, req->pub.xid, &req->regions, RIO_RPC_E_CANCELLED);
	if (rules->state == RIO_SLOT_CACHED)
		rio_srv_request_cache(req);
	else
		rio_srv_request_free(req);
}

static void rio_srv_request_refuse(struct rio_srv_request *req, enum rio_rpc_error error)
{
	req->answer.error = error;
	rio_srv_request_finish(req);
}

void rio_srv_request_interrupt(struct rio_srv_request *req)
{
	if (req->cancelled)
		return;
	WRITE_ONCE(req->cancelled, true);
	if (req->service->cancel && !READ_ONCE(req->answered))
		req->service->cancel(req->service->arg, &req->pub);
}

static void rio_srv_request_start(struct rio_srv_request *req)
{
	struct rio_srv_lane *lane = req->lane;
	enum rio_rpc_error error;

	error = rio_srv_session_state(lane->session, req->service, &req->pub.state);
	if (error || !rio_slot_start(&rio_srv_slot(lane, req->pub.xid)->rules)) {
		rio_srv_request_refuse(req, error);
		return;
	}
	req->state = RIO_REQUEST_RUNNING;
	if (req->payload)
		req->pub.payload = req->payload->buf;
	if (req->reply)
		req->pub.reply = req->reply->buf;
	rio_stat_inc(server_handlers_run);
	rio_stat_inc(server_running);
	req->service->handle(req->service->arg, &req->pub);
}

/* Without an offer the reply ends the advert, unless the handler is slow. */
void rio_srv_request_pulled(struct rio_srv_request *req)
{
	if (req->regions.offer.len)
		rio_rdma_srv_ack(req->lane->link, &req->regions.advert);
	rio_srv_request_start(req);
}

/* Small buffers are bounded by the slots, and are not charged. */
static long rio_srv_price(u32 len)
{
	return len > RIO_INLINE_MAX ? PAGE_ALIGN(len) : 0;
}

static long rio_srv_request_price(const struct rio_srv_request *req)
{
	return rio_srv_price(req->pub.payload.len) + rio_srv_price(req->pub.reply.len);
}

/* A transfer may hold the last reference, so this cannot take the lane's lock. */
static void rio_srv_refund(void *payer, u32 len)
{
	struct rio_srv_lane *lane = payer;

	/* Fully ordered; pairs with the barrier in rio_srv_request_submit(). */
	atomic_long_sub_return(rio_srv_price(len), &lane->memory);
	if (!list_empty(&lane->queued))
		queue_work(lane->session->server->wq, &lane->work);
}

static bool rio_srv_take_pages(struct rio_srv_lane *lane, struct rio_payload **pages, u32 len)
{
	if (!len || *pages)
		return true;
	*pages = rio_payload_alloc(len);
	if (*pages && rio_srv_price(len)) {
		atomic_long_add(rio_srv_price(len), &lane->memory);
		(*pages)->freed = rio_srv_refund;
		(*pages)->payer = lane;
	}
	return *pages;
}

static void rio_srv_request_admit(struct rio_srv_request *req)
{
	struct rio_srv_lane *lane = req->lane;

	list_del_init(&req->queue_node);
	if (!rio_srv_take_pages(lane, &req->payload, req->pub.payload.len) ||
	    !rio_srv_take_pages(lane, &req->reply, req->pub.reply.len)) {
		rio_srv_request_refuse(req, RIO_RPC_E_RESOURCES);
	} else if (req->regions.advert.len) {
		req->state = RIO_REQUEST_PULLING;
		rio_rdma_srv_pull(lane->link, req->pub.xid, &req->regions.advert, req->payload);
	} else {
		rio_srv_request_start(req);
	}
}

static bool rio_srv_request_fits(const struct rio_srv_request *req)
{
	const struct rio_rpc_server *server = req->lane->session->server;
	long memory = atomic_long_read(&req->lane->memory);

	return !memory || memory + rio_srv_request_price(req) <= server->config.lane_memory;
}

/* Return: whether the first call that waits for memory could have it. */
bool rio_srv_requests_admit(struct rio_srv_lane *lane)
{
	struct rio_srv_request *req;

	req = list_first_entry_or_null(&lane->queued, struct rio_srv_request, queue_node);
	if (!req || !rio_srv_request_fits(req))
		return false;
	rio_srv_request_admit(req);
	return true;
}

/* An inline payload is copied, because its receive is posted again at once. */
void rio_srv_request_submit(struct rio_srv_request *req, const void *inline_payload)
{
	struct rio_srv_lane *lane = req->lane;
	u32 len = req->pub.payload.len;

	if (inline_payload && len) {
		if (!rio_srv_take_pages(lane, &req->payload, len)) {
			rio_srv_request_refuse(req, RIO_RPC_E_RESOURCES);
			return;
		}
		rio_buf_write(&req->payload->buf, inline_payload, len);
	}
	if (!rio_srv_request_price(req) ||
	    (list_empty(&lane->queued) && rio_srv_request_fits(req))) {
		rio_srv_request_admit(req);
		return;
	}
	rio_stat_inc(server_memory_waits);
	list_add_tail(&req->queue_node, &lane->queued);
	/* A refund either finds the request, or is seen when the lane is unlocked. */
	smp_mb();
}

/* Once the lock is released the request, the lane and the server may all be gone. */
static void rio_srv_hand_back(struct rio_srv_request *req)
{
	struct rio_srv_lane *lane = req->lane;
	unsigned long flags;

	spin_lock_irqsave(&lane->answer_lock, flags);
	WRITE_ONCE(req->answered, true);
	list_add_tail(&req->queue_node, &lane->answered);
	if (READ_ONCE(lane->runner) != current || !in_task())
		queue_work(lane->session->server->wq, &lane->work);
	spin_unlock_irqrestore(&lane->answer_lock, flags);
}

/**
 * rio_rpc_fail() - answer a call with one of rio's own errors
 * @req: not to be used afterwards
 * @error: such as RIO_RPC_E_ARGS
 *
 * Context: any.
 */
void rio_rpc_fail(struct rio_rpc_request *req, enum rio_rpc_error error)
{
	struct rio_srv_request *own = container_of(req, struct rio_srv_request, pub);

	own->answer.error = error;
	rio_srv_hand_back(own);
}
EXPORT_SYMBOL_RIO(rio_rpc_fail);

/**
 * rio_rpc_reply() - answer a call
 * @req: not to be used afterwards, and nor are its pages to be changed
 * @status: the service's own
 * @results: copied
 * @results_len: up to RIO_RPC_ARGS_MAX; more is logged, and the caller gets -EOVERFLOW
 * @reply_len: bytes at the start of @req->reply. If that has too little room, the
 *	caller learns the length instead.
 *
 * Context: any.
 */
void rio_rpc_reply(struct rio_rpc_request *req, u32 status, const void *results, u32 results_len,
		   u32 reply_len)
{
	struct rio_srv_request *own = container_of(req, struct rio_srv_request, pub);

	if (results_len > RIO_RPC_ARGS_MAX) {
		own->answer.overlong = results_len;
		rio_rpc_fail(req, RIO_RPC_E_RESOURCES);
		return;
	}
	own->answer.status = status;
	own->answer.reply_len = reply_len;
	own->answer.results_len = results_len;
	if (results_len)
		memcpy(own->answer.results, results, results_len);
	rio_srv_hand_back(own);
}
EXPORT_SYMBOL_RIO(rio_rpc_reply);

/**
 * rio_rpc_cancelled() - whether the caller has given up or the session is ending
 * @req: has not been answered
 *
 * Context: any.
 * Return: true if so. The call must still be answered.
 */
bool rio_rpc_cancelled(const struct rio_rpc_request *req)
{
	return READ_ONCE(container_of(req, struct rio_srv_request, pub)->cancelled);
}
EXPORT_SYMBOL_RIO(rio_rpc_cancelled);
