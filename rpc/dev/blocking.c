// SPDX-License-Identifier: GPL-2.0
/*
 * A call that is submitted and awaited in one system call.
 *
 * A stop, a debugger or the freezer interrupts a wait just as a handler does,
 * and must not cancel a call. So a signal only parks the call, and the ioctl
 * takes it up again when it restarts. If the thread never comes back, the final
 * close or RIO_DEV_DISOWN cancels and frees it.
 */
#include <linux/uaccess.h>

#include "rpc/poll.h"
#include "private.h"

#define RIO_BLOCKING_FLAGS	(RIO_DEV_CALL_RESUME | RIO_DEV_CALL_CANCEL)

static_assert(sizeof(struct rio_dev_event) == RIO_DEV_EVENT_SIZE_VER0,
	      "a longer event would move the request of struct rio_dev_call");

static struct rio_file_call *rio_blocking_resume(struct rio_file *file, u64 cookie)
{
	struct rio_file_call *call;

	spin_lock_bh(&file->lock);
	hash_for_each_possible(file->calls, call, hash, cookie) {
		if (call->cookie == cookie && call->parked) {
			call->parked = false;
			kref_get(&call->ref);
			break;
		}
	}
	spin_unlock_bh(&file->lock);
	return call ?: ERR_PTR(-ENOENT);
}

static int rio_blocking_park(struct rio_file *file, struct rio_file_call *call, u32 flags,
			     u32 __user *uflags)
{
	spin_lock_bh(&file->lock);
	call->parked = true;
	spin_unlock_bh(&file->lock);
	return put_user(flags | RIO_DEV_CALL_RESUME, uflags) ?: -ERESTARTSYS;
}

/* With no @event, the result is dropped. */
static void rio_blocking_finish(struct rio_file *file, struct rio_file_call *call,
				struct rio_dev_event *event)
{
	spin_lock_bh(&file->lock);
	hash_del(&call->hash);
	if (!rio_file_call_owes_event(call))
		rio_file_make_room(file, call);
	spin_unlock_bh(&file->lock);

	if (event)
		rio_file_call_collect(call, event);
	rio_file_call_put(call);
}

/* Like the final close, this waits no longer than the cancel grace and the fence take. */
void rio_file_disown(struct rio_file *file)
{
	struct rio_file_call *call, *next;
	struct hlist_node *tmp;
	HLIST_HEAD(orphans);
	unsigned int bucket;

	spin_lock_bh(&file->lock);
	file->owner++;
	hash_for_each_safe(file->calls, bucket, tmp, call, hash) {
		if (!call->parked)
			continue;
		hash_del(&call->hash);
		hlist_add_head(&call->hash, &orphans);
	}
	/* A blocking call is on this list only for its settled event. */
	list_for_each_entry_safe(call, next, &file->ready, node) {
		if (!call->blocking)
			continue;
		list_del(&call->node);
		rio_file_make_room(file, call);
		rio_file_call_put(call);
	}
	spin_unlock_bh(&file->lock);

	hlist_for_each_entry(call, &orphans, hash) {
		rio_rpc_cancel(&call->rpc);
		cond_resched();
	}
	hlist_for_each_entry_safe(call, tmp, &orphans, hash) {
		wait_for_completion(&call->finished);
		rio_blocking_finish(file, call, NULL);
	}
}

/* @uflags is where the program has @flags. Return: 0 once @event is set. */
static int rio_blocking_call(struct rio_file *file, const struct rio_dev_request *request,
			     u32 flags, u32 __user *uflags, struct rio_dev_event *event)
{
	struct rio_file_call *call;
	int err = 0;

	if (flags == RIO_DEV_CALL_CANCEL)
		return -EINVAL;
	if (flags & RIO_DEV_CALL_RESUME)
		call = rio_blocking_resume(file, request->cookie);
	else
		call = rio_file_call_start(file, request, true);
	if (IS_ERR(call))
		return PTR_ERR(call);

	if (flags & RIO_DEV_CALL_CANCEL)
		rio_rpc_cancel(&call->rpc);
	rio_poll_for(completion_done(&call->finished));
	if (wait_for_completion_interruptible(&call->finished))
		err = rio_blocking_park(file, call, flags, uflags);
	else
		rio_blocking_finish(file, call, event);
	rio_file_call_put(call);
	return err;
}

int rio_file_call_blocking(struct rio_file *file, struct rio_dev_call __user *uarg)
{
	struct rio_dev_call arg;
	int err;

	err = rio_arg_from_user(&arg, sizeof(arg), uarg, RIO_DEV_CALL_SIZE_VER0,
				RIO_BLOCKING_FLAGS);
	if (err)
		return err;
	err = rio_blocking_call(file, &arg.request, arg.flags, &uarg->flags, &arg.event);
	if (err)
		return err;
	return copy_to_user(&uarg->event, &arg.event, sizeof(arg.event)) ? -EFAULT : 0;
}

int rio_file_call_blocking_sized(struct rio_file *file, struct rio_dev_sized_call __user *uarg)
{
	struct rio_dev_request request;
	struct rio_dev_sized_call arg;
	struct rio_dev_event event;
	int err;

	err = rio_arg_from_user(&arg, sizeof(arg), uarg, RIO_DEV_SIZED_CALL_SIZE_VER0,
				RIO_BLOCKING_FLAGS);
	if (err)
		return err;
	if (!rio_size_valid(arg.request_size, RIO_DEV_REQUEST_SIZE_VER0) ||
	    !rio_size_valid(arg.event_size, RIO_DEV_EVENT_SIZE_VER0))
		return -EINVAL;
	err = copy_struct_from_user(&request, sizeof(request), u64_to_user_ptr(arg.request),
				    arg.request_size);
	if (err)
		return err;
	err = rio_blocking_call(file, &request, arg.flags, &uarg->flags, &event);
	if (err)
		return err;
	return rio_sized_to_user(u64_to_user_ptr(arg.event), arg.event_size, &event, sizeof(event));
}
