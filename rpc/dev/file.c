// SPDX-License-Identifier: GPL-2.0
/* The character device: a descriptor's life, and the way in for each ioctl. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "rpc/dev/dev.h"
#include "rpc/fuse/fuse.h"
#include "private.h"

static int rio_file_setup(struct rio_file *file, struct rio_dev_setup __user *uarg)
{
	struct rio_dev_setup arg;
	int err;

	err = rio_arg_from_user(&arg, sizeof(arg), uarg, RIO_DEV_SETUP_SIZE_VER0, 0);
	if (err)
		return err;
	if (arg.reserved || !arg.depth || arg.depth > RIO_DEV_DEPTH_MAX)
		return -EINVAL;

	spin_lock_bh(&file->lock);
	if (file->unreaped >= file->depth && file->unreaped < arg.depth)
		wake_up_poll(&file->wait, EPOLLOUT | EPOLLWRNORM);
	file->depth = arg.depth;
	spin_unlock_bh(&file->lock);
	return 0;
}

static int rio_file_act_on(struct rio_file *file, unsigned int cmd, void __user *uarg)
{
	struct rio_dev_target target;
	int err;

	err = rio_arg_from_user(&target, sizeof(target), uarg, RIO_DEV_TARGET_SIZE_VER0, 0);
	if (err)
		return err;

	switch (cmd) {
	case RIO_DEV_CANCEL:
		return rio_file_call_cancel(file, target.id);
	case RIO_DEV_UNREGISTER:
		return rio_file_buffer_unregister(file, target.id);
	case RIO_DEV_SESSION_CLOSE:
		return rio_file_session_close(file, target.id);
	case RIO_DEV_SESSION_ABORT:
		return rio_file_session_abort(file, target.id);
	default:
		return rio_admin_abort(target.id);
	}
}

static long rio_file_forward(struct rio_file *file, unsigned int cmd, void __user *uarg)
{
	struct rio_file_session *session;
	u32 handle;
	long ret;

	if (_IOC_TYPE(cmd) != RIO_DEV_IOCTL || _IOC_NR(cmd) < RIO_DEV_FUSE_FIRST ||
	    _IOC_NR(cmd) > RIO_DEV_FUSE_LAST)
		return -ENOTTY;
	if (get_user(handle, (u32 __user *)(uarg + sizeof(struct rio_arg_head))))
		return -EFAULT;
	session = rio_file_session_get(file, handle);
	if (!session)
		return -EBADF;
	ret = rio_fuse_ioctl(session->rpc, cmd, uarg);
	rio_file_session_put(session);
	return ret;
}

static long rio_file_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	struct rio_file *file = filp->private_data;
	void __user *uarg = (void __user *)arg;

	switch (cmd) {
	case RIO_DEV_ENTER:
		return rio_file_enter(file, uarg, !(filp->f_flags & O_NONBLOCK));
	case RIO_DEV_CALL:
		return rio_file_call_blocking(file, uarg);
	case RIO_DEV_SIZED_CALL:
		return rio_file_call_blocking_sized(file, uarg);
	case RIO_DEV_DISOWN:
		if (arg)
			return -EINVAL;
		rio_file_disown(file);
		return 0;
	case RIO_DEV_SETUP:
		return rio_file_setup(file, uarg);
	case RIO_DEV_REGISTER:
		return rio_file_buffer_register(file, uarg);
	case RIO_DEV_SESSION_OPEN:
		return rio_file_session_open(file, uarg);
	case RIO_DEV_SESSION_QUERY:
		return rio_file_session_query(file, uarg);
	case RIO_DEV_SESSION_AWAY:
		return rio_file_session_away(file, uarg);
	case RIO_DEV_COUNTERS:
		return rio_admin_counters(uarg);
	case RIO_DEV_ADMIN_NEXT:
		return rio_admin_next(uarg);
	case RIO_DEV_ADMIN_CALLS:
		return rio_admin_calls(uarg);
	case RIO_DEV_ADMIN_GROUPS:
		return rio_daemon_groups(uarg);
	case RIO_DEV_ADMIN_LEASE:
		return rio_daemon_lease(uarg);
	case RIO_DEV_CANCEL:
	case RIO_DEV_UNREGISTER:
	case RIO_DEV_SESSION_CLOSE:
	case RIO_DEV_SESSION_ABORT:
	case RIO_DEV_ADMIN_ABORT:
		return rio_file_act_on(file, cmd, uarg);
	default:
		return rio_file_forward(file, cmd, uarg);
	}
}

static __poll_t rio_file_poll(struct file *filp, poll_table *table)
{
	struct rio_file *file = filp->private_data;

	poll_wait(filp, &file->wait, table);
	return rio_file_readiness(file);
}

static int rio_dev_file_open(struct inode *inode, struct file *filp)
{
	struct rio_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return -ENOMEM;
	kref_init(&file->ref);
	xa_init_flags(&file->sessions, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&file->buffers, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	init_waitqueue_head(&file->wait);
	spin_lock_init(&file->lock);
	file->depth = RIO_DEV_DEPTH_DEFAULT;
	INIT_LIST_HEAD(&file->ready);
	INIT_LIST_HEAD(&file->changed);
	hash_init(file->calls);
	filp->private_data = file;
	return stream_open(inode, filp);
}

/*
 * This waits for the cancelled calls, which the cancel grace and the fence
 * bound. So when close() returns, the program may reuse all of its memory.
 */
static int rio_dev_file_release(struct inode *inode, struct file *filp)
{
	struct rio_file *file = filp->private_data;
	unsigned long handle;
	void *entry;

	xa_for_each(&file->sessions, handle, entry)
		rio_file_session_close(file, handle);
	rio_file_call_drain(file);
	xa_for_each(&file->buffers, handle, entry)
		rio_file_buffer_unregister(file, handle);
	xa_destroy(&file->sessions);
	xa_destroy(&file->buffers);
	rio_file_put(file);
	return 0;
}

static const struct file_operations rio_file_operations = {
	.owner		= THIS_MODULE,
	.open		= rio_dev_file_open,
	.release	= rio_dev_file_release,
	.poll		= rio_file_poll,
	.unlocked_ioctl	= rio_file_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};

static struct miscdevice rio_miscdevice = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "rio",
	.fops	= &rio_file_operations,
	.mode	= 0600,
};

int rio_dev_init(void)
{
	return misc_register(&rio_miscdevice);
}

void rio_dev_exit(void)
{
	misc_deregister(&rio_miscdevice);
}
