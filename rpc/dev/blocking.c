// SPDX-License-Identifier: GPL-2.0
/*
 * A call that is submitted and awaited in one system call.
 *
 * A stop, a debugger or the freezer interrupts a wait just as a handler does,
 * and must not cancel a call. So a signal only parks the call, and the ioctl
 * takes it up again when it restarts. If the thread never comes back, the final
 * close cancels and frees it.
 */
#include <linux/uaccess.h>

#include "private.h"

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
			     struct rio_dev_call __user *uarg)
{
	spin_lock_bh(&file->lock);
	call->parked = true;
	spin_unlock_bh(&file->lock);
	return put_user(flags | RIO_DEV_CALL_RESUME, &uarg->flags) ?: -ERESTARTSYS;
}

static int rio_blocking_finish(struct rio_file *file, struct rio_file_call *call,
			       struct rio_dev_call __user *uarg)
{
	struct rio_dev_event event;

	spin_lock_bh(&file->lock);
	hash_del(&call->hash);
	file->blocking--;
	spin_unlock_bh(&file->lock);

	rio_file_call_collect(call, &event);
	rio_file_call_put(call);
	return copy_to_user(&uarg->event, &event, sizeof(event)) ? -EFAULT : 0;
}

int rio_file_call_blocking(struct rio_file *file, struct rio_dev_call __user *uarg)
{
	struct rio_file_call *call;
	struct rio_dev_call arg;
	int err;

	err = rio_file_copy_arg(&arg, sizeof(arg), uarg, RIO_DEV_CALL_RESUME | RIO_DEV_CALL_CANCEL);
	if (err)
		return err;
	if (arg.flags == RIO_DEV_CALL_CANCEL)
		return -EINVAL;
	if (arg.flags & RIO_DEV_CALL_RESUME)
		call = rio_blocking_resume(file, arg.request.cookie);
	else
		call = rio_file_call_start(file, &arg.request, true);
	if (IS_ERR(call))
		return PTR_ERR(call);

	if (arg.flags & RIO_DEV_CALL_CANCEL)
		rio_rpc_cancel(&call->rpc);
	if (wait_for_completion_interruptible(&call->finished))
		err = rio_blocking_park(file, call, arg.flags, uarg);
	else
		err = rio_blocking_finish(file, call, uarg);
	rio_file_call_put(call);
	return err;
}
