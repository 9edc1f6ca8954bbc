// SPDX-License-Identifier: GPL-2.0
/*
 * A request as a module's service sees it.
 */
#include "private.h"

#define to_srv_request(ptr)	container_of(ptr, struct rio_srv_request, base)

static const struct rio_rpc_service *rio_srv_service(const struct rio_engine_request *base)
{
	return &to_rio_server(base->lane->engine)->services[base->service];
}

struct rio_engine_request *rio_srv_request_new(struct rio_engine_lane *lane, unsigned int service,
					       const struct rio_frame_info *f)
{
	size_t extra = to_rio_server(lane->engine)->services[service].request_size;
	const struct rio_rpc_call_header *call = f->header;
	u32 timeout_ms = le32_to_cpu(call->timeout_ms);
	u32 args_len = f->header_len - sizeof(*call);
	struct rio_srv_request *req;
	size_t scratch = ALIGN(sizeof(*req) + args_len, ARCH_KMALLOC_MINALIGN);

	req = rio_step_alloc(kzalloc(size_add(scratch, extra), GFP_KERNEL));
	if (!req)
		return NULL;
	req->pub = (struct rio_rpc_request) {
		.caller = &to_srv_session(lane->session)->caller,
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
	return &req->base;
}

void rio_srv_request_free(struct rio_engine_request *base)
{
	kfree(to_srv_request(base));
}

int rio_srv_request_prepare(struct rio_engine_request *base)
{
	return rio_srv_session_state(to_srv_session(base->lane->session), base->service,
				     &to_srv_request(base)->pub.state);
}

void rio_srv_request_run(struct rio_engine_request *base)
{
	const struct rio_rpc_service *service = rio_srv_service(base);
	struct rio_rpc_request *pub = &to_srv_request(base)->pub;

	if (base->payload)
		pub->payload = base->payload->buf;
	if (base->reply)
		pub->reply = base->reply->buf;
	service->handle(service->arg, pub);
}

void rio_srv_request_cancel(struct rio_engine_request *base)
{
	const struct rio_rpc_service *service = rio_srv_service(base);
	struct rio_srv_request *req = to_srv_request(base);

	if (req->cancelled)
		return;
	WRITE_ONCE(req->cancelled, true);
	if (service->cancel && !READ_ONCE(req->answered))
		service->cancel(service->arg, &req->pub);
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

	own->base.answer.error = error;
	rio_srv_lane_hand_back(own);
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

	rio_engine_set_answer(&own->base, status, results, results_len, reply_len);
	rio_srv_lane_hand_back(own);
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
