// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A request as a program's service sees it. Answering calls no verb and cannot fail: it
 * only queues the request for the loop, even on the loop itself.
 */
#include <stdlib.h>

#include "server.h"

#define rs_request_of(ptr)	container_of(ptr, struct rs_request, base)

__thread struct rs_shard *rs_current;

/* Outside of any round, the caller stands for the first loop. */
struct rs_loop *rs_here(const struct rio_server *srv)
{
	return rs_current && rs_current->srv == srv ? &rs_current->loop : srv->loops[0];
}

static struct rs_shard *shard_of(const struct rio_engine_request *base)
{
	return rs_lane_of(base->lane)->shard;
}

static const struct rio_sized_service *service_of(const struct rio_engine_request *base)
{
	return &rs_server_of(base->lane->engine)->services[base->service];
}

struct rio_engine_request *rs_request_new(struct rio_engine_lane *lane, unsigned int service,
					  const struct rio_frame_info *frame)
{
	const struct rio_rpc_call_header *call = frame->header;
	uint32_t timeout_ms = __le32_to_cpu(call->timeout_ms);
	struct rs_shard *shard = rs_lane_of(lane)->shard;
	struct rs_request *req;

	(void)service;
	if (list_empty(&shard->spare_requests)) {
		req = malloc(sizeof(*req) + shard->srv->scratch_size);
		if (!req)
			return NULL;
	} else {
		req = container_of(shard->spare_requests.prev, struct rs_request, node);
		list_del_init(&req->node);
	}
	atomic_init(&req->cancelled, false);
	atomic_init(&req->answered, false);
	req->pub = (struct rio_request){
		.session = rs_session_of(lane->session),
		.scratch = req->scratch,
		.xid = __le64_to_cpu(call->xid),
		.deadline_ms = timeout_ms ? lane->now + timeout_ms : 0,
		.procedure = __le16_to_cpu(call->procedure),
		.idempotent = call->flags & RIO_RPC_CALL_F_IDEMPOTENT,
		.args = req->args,
		.args_len = frame->header_len - sizeof(*call),
		.payload_len = frame->payload_len,
		.reply_max = __le32_to_cpu(call->reply_max),
		.loop = shard->loop.index,
	};
	memcpy(req->args, call + 1, req->pub.args_len);
	return &req->base;
}

void rs_request_free(struct rio_engine_request *base)
{
	list_add_tail(&rs_request_of(base)->node, &shard_of(base)->spare_requests);
}

bool rs_request_share_key(struct rio_engine_request *base, __u64 *key)
{
	const struct rio_sized_service *sized = service_of(base);

	if (sized->share_key)
		*key = sized->share_key(sized->service.arg, &rs_request_of(base)->pub);
	return sized->share_key;
}

/* The first calls of two lanes can come at once. */
static int start_service(struct rio_server_session *session, unsigned int index)
{
	const struct rio_service *service =
		&rs_server_of(session->base.engine)->services[index].service;
	int err = 0;

	pthread_mutex_lock(&session->start_lock);
	if (!session->started[index] && service->session_start)
		err = service->session_start(service->arg, session, &session->states[index]);
	session->started[index] = !err;
	pthread_mutex_unlock(&session->start_lock);
	return err;
}

int rs_request_prepare(struct rio_engine_request *base)
{
	struct rio_request *pub = &rs_request_of(base)->pub;
	struct rio_server_session *session = pub->session;
	int err = session->started[base->service] ? 0 : start_service(session, base->service);

	if (!err)
		pub->state = session->states[base->service];
	return err;
}

void rs_request_run(struct rio_engine_request *base)
{
	const struct rio_service *service = &service_of(base)->service;
	struct rio_request *pub = &rs_request_of(base)->pub;

	pub->payload = base->payload ? base->payload->data : NULL;
	pub->reply = base->reply ? base->reply->data : NULL;
	service->handle(service->arg, pub);
}

void rs_request_cancel(struct rio_engine_request *base)
{
	const struct rio_service *service = &service_of(base)->service;
	struct rs_request *req = rs_request_of(base);

	if (!atomic_exchange(&req->cancelled, true) && !atomic_load(&req->answered) &&
	    service->cancel)
		service->cancel(service->arg, &req->pub);
}

static void hand_back(struct rs_request *req)
{
	struct rs_shard *shard = shard_of(&req->base);

	atomic_store(&req->answered, true);
	if (rs_current == shard) {
		list_add_tail(&req->node, &shard->answered);
		return;
	}
	atomic_fetch_add(&shard->loop.visitors, 1);
	req->inbox_next = atomic_load(&shard->inbox);
	while (!atomic_compare_exchange_weak(&shard->inbox, &req->inbox_next, req))
		;
	rs_loop_wake(&shard->loop);
	atomic_fetch_sub(&shard->loop.visitors, 1);
}

/* Takes what other threads have answered. The inbox is a stack, so this reverses it. */
void rs_requests_collect(struct rs_shard *shard)
{
	struct list_head *before = &shard->answered;

	for (struct rs_request *req = atomic_exchange(&shard->inbox, NULL); req;
	     req = req->inbox_next) {
		list_add_tail(&req->node, before);
		before = &req->node;
	}
}

void rio_request_reply(struct rio_request *request, uint32_t status, const void *results,
		       size_t results_len, size_t reply_len)
{
	struct rs_request *req = container_of(request, struct rs_request, pub);

	rio_engine_set_answer(&req->base, status, results, MIN(results_len, UINT32_MAX),
			      MIN(reply_len, UINT32_MAX));
	hand_back(req);
}

void rio_request_fail(struct rio_request *request, enum rio_rpc_error error)
{
	struct rs_request *req = container_of(request, struct rs_request, pub);

	req->base.answer.error = error;
	hand_back(req);
}

bool rio_request_cancelled(const struct rio_request *request)
{
	return atomic_load(&container_of(request, struct rs_request, pub)->cancelled);
}

/* A call that has yet to start ends with its connection, so the lane's latest one brought it. */
const struct sockaddr *rio_request_address(const struct rio_request *request)
{
	const struct rs_request *req = container_of(request, struct rs_request, pub);

	return (const struct sockaddr *)&rs_lane_of(req->base.lane)->address;
}

bool rio_request_encrypted(const struct rio_request *request)
{
	return rs_lane_of(container_of(request, struct rs_request, pub)->base.lane)->encrypted;
}
