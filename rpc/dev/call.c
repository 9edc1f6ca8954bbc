// SPDX-License-Identifier: GPL-2.0
/*
 * A program's call, from its request to the collection of its result.
 *
 * The RPC layer may complete a call inside rio_rpc_cancel(), or on another CPU before
 * rio_rpc_submit() has returned, and the completion takes the file's lock. So both run
 * without that lock, under a reference, and a call can be found for cancelling only once
 * it is submitted.
 *
 * A call with RIO_CALL_REPORT_SETTLED stays with the RPC layer until it settles,
 * which a dead server can put off beyond the final close. So it gives up its pages
 * and its session when its result is collected, like any other, and only the bare
 * structure stays. If it kept the session, that could never end and settle it.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "private.h"

#define RIO_CALL_PASSED_ON	(RIO_CALL_IDEMPOTENT | RIO_CALL_LONG)
#define RIO_CALL_FLAGS		(RIO_CALL_PASSED_ON | RIO_CALL_PAYLOAD_VECTOR | \
				 RIO_CALL_REPLY_VECTOR | RIO_CALL_REPORT_SETTLED)

static_assert(RIO_CALL_IDEMPOTENT == RIO_RPC_IDEMPOTENT && RIO_CALL_LONG == RIO_RPC_LONG);
static_assert((int)RIO_DID_NOT_RUN == RIO_RPC_DID_NOT_RUN);
static_assert((int)RIO_MAY_HAVE_RUN == RIO_RPC_MAY_HAVE_RUN);
static_assert((int)RIO_RAN == RIO_RPC_RAN);

/* Once the call has both settled and been collected, this queues its event or frees it. */
static void rio_file_call_unhold(struct rio_file_call *call)
{
	struct rio_file *file = call->file;
	bool queued;

	if (!refcount_dec_and_test(&call->holds))
		return;
	spin_lock_bh(&file->lock);
	queued = rio_file_call_owes_event(call) && !file->closed;
	if (queued && call->blocking && call->owner != file->owner) {
		rio_file_make_room(file, call);
		queued = false;
	}
	if (queued) {
		call->settled = true;
		list_add_tail(&call->node, &file->ready);
		wake_up_poll(&file->wait, EPOLLIN | EPOLLRDNORM);
	}
	spin_unlock_bh(&file->lock);
	if (!queued)
		kfree(call);
	rio_file_put(file);
}

static void rio_file_call_settled(struct rio_rpc_call *rpc)
{
	rio_file_call_unhold(container_of(rpc, struct rio_file_call, rpc));
}

static void rio_file_call_release(struct kref *ref)
{
	struct rio_file_call *call = container_of(ref, struct rio_file_call, ref);

	rio_file_memory_put(&call->payload);
	rio_file_memory_put(&call->reply);
	if (call->session)
		rio_file_session_put(call->session);
	if (call->file)
		rio_file_call_unhold(call);
	else
		kfree(call);
}

void rio_file_call_put(struct rio_file_call *call)
{
	if (call->settled)
		kfree(call);
	else
		kref_put(&call->ref, rio_file_call_release);
}

/* Wakes under the lock: once it is dropped, the call and the file may be gone. */
static void rio_file_call_done(struct rio_rpc_call *rpc)
{
	struct rio_file_call *call = container_of(rpc, struct rio_file_call, rpc);
	struct rio_file *file = call->session->file;

	spin_lock(&file->lock);
	call->done = true;
	list_del_init(&call->node);
	if (call->blocking) {
		complete(&call->finished);
	} else {
		hash_del(&call->hash);
		list_add_tail(&call->node, &file->ready);
		wake_up_poll(&file->wait, EPOLLIN | EPOLLRDNORM);
	}
	if (!--file->running && file->drained)
		complete(file->drained);
	spin_unlock(&file->lock);
}

static int rio_file_call_fill(struct rio_file *file, struct rio_file_call *call,
			      const struct rio_dev_request *request)
{
	struct rio_rpc_call *rpc = &call->rpc;
	int err;

	rpc->service = request->service;
	rpc->version = request->version;
	rpc->procedure = request->procedure;
	rpc->flags = request->flags & RIO_CALL_PASSED_ON;
	rpc->timeout_ms = request->timeout_ms;
	rpc->args = call->data;
	rpc->args_len = request->args_len;
	rpc->results = call->data + request->args_len;
	rpc->results_max = request->results_max;
	rpc->done = rio_file_call_done;
	if (request->flags & RIO_CALL_REPORT_SETTLED)
		rpc->settled = rio_file_call_settled;
	call->handle = request->session;
	call->cookie = request->cookie;
	call->user_results = u64_to_user_ptr(request->results);

	call->session = rio_file_session_get(file, request->session);
	if (!call->session)
		return -EBADF;
	if (copy_from_user(call->data, u64_to_user_ptr(request->args), request->args_len))
		return -EFAULT;
	err = rio_file_memory_get(file, &call->payload, &request->payload,
				  request->flags & RIO_CALL_PAYLOAD_VECTOR, false, &rpc->payload);
	if (err)
		return err;
	return rio_file_memory_get(file, &call->reply, &request->reply,
				   request->flags & RIO_CALL_REPLY_VECTOR, true, &rpc->reply);
}

static bool rio_file_reserve(struct rio_file *file, bool blocking)
{
	u32 *count = blocking ? &file->blocking : &file->unreaped;
	bool room;

	spin_lock_bh(&file->lock);
	room = *count < (blocking ? RIO_DEV_DEPTH_MAX : file->depth);
	if (room) {
		++*count;
		file->running++;
	}
	spin_unlock_bh(&file->lock);
	return room;
}

void rio_file_make_room(struct rio_file *file, const struct rio_file_call *call)
{
	lockdep_assert_held(&file->lock);
	if (call->blocking)
		file->blocking--;
	else if (file->unreaped-- == file->depth)
		wake_up_poll(&file->wait, EPOLLOUT | EPOLLWRNORM);
}

static void rio_file_unreserve(struct rio_file *file, const struct rio_file_call *call)
{
	spin_lock_bh(&file->lock);
	file->running--;
	rio_file_make_room(file, call);
	spin_unlock_bh(&file->lock);
}

static int rio_file_call_submit(struct rio_file *file, struct rio_file_call *call)
{
	bool closed = false;
	int err;

	if (!rio_file_reserve(file, call->blocking))
		return -EAGAIN;
	kref_get(&call->ref);
	refcount_set(&call->holds, 2);
	if (call->rpc.settled) {
		kref_get(&file->ref);
		call->file = file;
	}
	err = rio_rpc_submit(call->session->rpc, &call->rpc, GFP_KERNEL_ACCOUNT);
	if (err) {
		if (call->file)
			rio_file_put(file);
		call->file = NULL;
		rio_file_unreserve(file, call);
		rio_file_call_put(call);
		return err;
	}

	spin_lock_bh(&file->lock);
	call->owner = file->owner;
	if (!call->done) {
		hash_add(file->calls, &call->hash, call->cookie);
		list_add_tail(&call->node, &call->session->calls);
		closed = !call->session->visible;
	} else if (call->blocking) {
		hash_add(file->calls, &call->hash, call->cookie);
	}
	spin_unlock_bh(&file->lock);
	if (closed)
		rio_rpc_cancel(&call->rpc);
	return 0;
}

/* Return: the call, with a reference for the caller beside the collector's. */
struct rio_file_call *rio_file_call_start(struct rio_file *file,
					  const struct rio_dev_request *request, bool blocking)
{
	struct rio_file_call *call;
	int err;

	if (request->flags & ~RIO_CALL_FLAGS || request->results_max > RIO_RPC_ARGS_MAX)
		return ERR_PTR(-EINVAL);
	if (request->args_len > RIO_RPC_ARGS_MAX)
		return ERR_PTR(-EMSGSIZE);
	call = kmalloc(struct_size(call, data, request->args_len + request->results_max),
		       GFP_KERNEL_ACCOUNT);
	if (!call)
		return ERR_PTR(-ENOMEM);
	memset(call, 0, sizeof(*call));
	kref_init(&call->ref);
	init_completion(&call->finished);
	INIT_LIST_HEAD(&call->node);
	call->blocking = blocking;

	err = rio_file_call_fill(file, call, request) ?: rio_file_call_submit(file, call);
	if (err) {
		rio_file_call_put(call);
		return ERR_PTR(err);
	}
	return call;
}

/* Gives the program what a completed call left in the kernel. May be repeated. */
void rio_file_call_collect(struct rio_file_call *call, struct rio_dev_event *event)
{
	const struct rio_rpc_call *rpc = &call->rpc;
	const struct rio_file_memory *reply = &call->reply;

	*event = (struct rio_dev_event){
		.cookie = call->cookie,
		.xid = rpc->xid,
		.session = call->handle,
		.type = call->settled ? RIO_EVENT_SETTLED : RIO_EVENT_CALL,
	};
	if (call->settled)
		return;
	event->epoch = rpc->epoch;
	event->state = rpc->outcome;
	event->error = rpc->error;
	event->status = rpc->status;
	event->results_len = rpc->results_len;
	event->reply_len = rpc->reply_len;
	if (rpc->error)
		return;
	if (copy_to_user(call->user_results, rpc->results, rpc->results_len) ||
	    (reply->copy && copy_to_user(reply->user, reply->copy, rpc->reply_len)))
		event->error = -EFAULT;
}

int rio_file_call_cancel(struct rio_file *file, u64 cookie)
{
	struct rio_file_call *call;

	spin_lock_bh(&file->lock);
	hash_for_each_possible(file->calls, call, hash, cookie) {
		if (call->cookie == cookie && !call->done) {
			kref_get(&call->ref);
			break;
		}
	}
	spin_unlock_bh(&file->lock);
	if (!call)
		return -ENOENT;
	rio_rpc_cancel(&call->rpc);
	rio_file_call_put(call);
	return 0;
}

/* Newest first, so that no queued call is sent into a slot that a cancel freed. */
void rio_file_call_cancel_all(struct rio_file_session *session)
{
	struct rio_file *file = session->file;
	struct rio_file_call *call;

	spin_lock_bh(&file->lock);
	while (!list_empty(&session->calls)) {
		call = list_last_entry(&session->calls, struct rio_file_call, node);
		list_del_init(&call->node);
		kref_get(&call->ref);
		spin_unlock_bh(&file->lock);

		rio_rpc_cancel(&call->rpc);
		rio_file_call_put(call);
		cond_resched();
		spin_lock_bh(&file->lock);
	}
	spin_unlock_bh(&file->lock);
}

/* At the final close, when every call has been cancelled and no ioctl runs. */
void rio_file_call_drain(struct rio_file *file)
{
	DECLARE_COMPLETION_ONSTACK(drained);
	struct rio_file_call *call, *next;
	struct hlist_node *tmp;
	unsigned int bucket;

	spin_lock_bh(&file->lock);
	file->drained = &drained;
	while (file->running) {
		spin_unlock_bh(&file->lock);
		wait_for_completion(&drained);
		spin_lock_bh(&file->lock);
	}
	file->drained = NULL;
	file->closed = true;
	spin_unlock_bh(&file->lock);

	hash_for_each_safe(file->calls, bucket, tmp, call, hash)
		rio_file_call_put(call);
	list_for_each_entry_safe(call, next, &file->ready, node) {
		rio_file_call_put(call);
		cond_resched();
	}
}
