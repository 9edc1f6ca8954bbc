// SPDX-License-Identifier: GPL-2.0
/*
 * The daemon's ioctls, which include/uapi/rio/backing.h describes.
 *
 * RIO_BACKING_MOUNT comes through /dev/rio and returns a descriptor. All others
 * come through that descriptor, and most name a file by its handle.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "close.h"
#include "rpc/fuse/fuse.h"
#include "rpc/sized.h"
#include "file.h"
#include "revalidate.h"
#include "super.h"
#include "writeback.h"

#define RIO_OPEN_FLAGS	(RIO_BACKING_OPEN_READ | RIO_BACKING_OPEN_WRITE | RIO_BACKING_OPEN_FD | \
			 RIO_BACKING_OPEN_ROOT | RIO_BACKING_OPEN_LENT)
#define RIO_SYNC_FLAGS	(RIO_BACKING_SYNC_LOSSES | RIO_BACKING_SYNC_FDATASYNC | \
			 RIO_BACKING_SYNC_FSYNC | RIO_BACKING_SYNC_REVALIDATE | \
			 RIO_BACKING_SYNC_SETTLE | RIO_BACKING_SYNC_TIMES)

/* Each argument carries its own size, so the size in the ioctl's number is ignored. */
#define RIO_UNSIZED(cmd)	((cmd) & ~IOCSIZE_MASK)

static bool rio_seen_valid(const struct rio_backing_seen *seen)
{
	return le64_to_cpu(seen->attr.size) <= MAX_LFS_FILESIZE &&
	       seen->asked_ns <= ktime_get_ns();
}

static struct rio_wait rio_daemon_wait(u32 timeout_ms)
{
	struct rio_wait w = rio_wait_for(TASK_INTERRUPTIBLE, msecs_to_jiffies(timeout_ms));

	w.timed = timeout_ms;
	return w;
}

/* The daemon's descriptor only names the inode; FUSE opens it anew for I/O. */
static const struct file_operations rio_name_ops = {};

static struct file *rio_name_file(struct rio_inode *ri)
{
	struct file *file;

	ihold(&ri->vfs);
	/* FUSE keeps it after the file's last close, so it must not count against file-max. */
	file = alloc_file_pseudo_noaccount(&ri->vfs, ri->mount->mnt, "[riofs]", O_RDONLY,
					   &rio_name_ops);
	if (IS_ERR(file))
		iput(&ri->vfs);
	return file;
}

static long rio_open_inode(struct rio_inode *ri, struct rio_backing_open *req, void __user *arg)
{
	struct file *file = NULL;
	int fd = 0, err;

	if (req->file.flags & RIO_BACKING_OPEN_FD) {
		fd = get_unused_fd_flags(O_CLOEXEC);
		if (fd < 0)
			return fd;
		file = rio_name_file(ri);
		if (IS_ERR(file)) {
			put_unused_fd(fd);
			return PTR_ERR(file);
		}
	}

	rio_open_add(ri, req);
	req->errors = filemap_sample_wb_err(&ri->vfs.i_data);
	rio_attr_merge(ri, &req->seen, true);
	err = rio_arg_to_user(arg, req, sizeof(*req));
	if (err)
		rio_open_release(ri);
	if (file && err) {
		fput(file);
		put_unused_fd(fd);
	} else if (file) {
		fd_install(fd, file);
	}
	return err ?: fd;
}

static long rio_ioctl_open(struct rio_mount *mount, void __user *arg)
{
	struct rio_backing_open req;
	struct rio_inode *ri;
	long ret;

	ret = rio_arg_from_user(&req, sizeof(req), arg, RIO_BACKING_OPEN_SIZE_VER0, RIO_OPEN_FLAGS);
	if (ret)
		return ret;
	if (req.reserved || !req.open_id || !rio_seen_valid(&req.seen))
		return -EINVAL;
	ri = rio_inode_get(mount, &req.file.fh);
	if (!ri)
		return -ENOMEM;
	ret = rio_open_inode(ri, &req, arg);
	iput(&ri->vfs);
	return ret;
}

static long rio_ioctl_release(struct rio_mount *mount, void __user *arg)
{
	struct rio_backing_file req;
	struct rio_inode *ri;
	int err;

	err = rio_arg_from_user(&req, sizeof(req), arg, RIO_BACKING_FILE_SIZE_VER0, 0);
	if (err)
		return err;
	ri = rio_inode_find(mount, &req.fh);
	if (!ri)
		return -ENOENT;
	err = rio_open_release(ri);
	iput(&ri->vfs);
	return err;
}

static long rio_ioctl_recount(struct rio_mount *mount, void __user *arg)
{
	struct rio_backing_recount req;
	struct rio_inode *ri;
	int err;

	err = rio_arg_from_user(&req, sizeof(req), arg, RIO_BACKING_RECOUNT_SIZE_VER0, 0);
	if (err)
		return err;
	if (req.reserved)
		return -EINVAL;
	ri = rio_inode_find(mount, &req.file.fh);
	if (!ri)
		return -ENOENT;
	rio_open_recount(ri, req.opens);
	iput(&ri->vfs);
	return 0;
}

static long rio_ioctl_fill(struct rio_mount *mount, void __user *arg)
{
	struct rio_backing_fill req;
	struct rio_inode *ri;
	int err;

	err = rio_arg_from_user(&req, sizeof(req), arg, RIO_BACKING_FILL_SIZE_VER0, 0);
	if (err)
		return err;
	if (le64_to_cpu(req.seen.attr.size) > RIO_BACKING_DATA_MAX)
		return -EINVAL;

	ri = rio_inode_find(mount, &req.file.fh);
	if (!ri)
		return -ENOENT;
	rio_read_prefill(ri, &req.seen, u64_to_user_ptr(req.data));
	iput(&ri->vfs);
	return 0;
}

static long rio_ioctl_close(struct rio_mount *mount, void __user *arg)
{
	struct rio_backing_close req;
	struct rio_inode *ri;
	int err;

	err = rio_arg_from_user(&req, sizeof(req), arg, RIO_BACKING_CLOSE_SIZE_VER0, 0);
	if (err)
		return err;
	if (!req.open_id)
		return -EINVAL;

	ri = rio_inode_find(mount, &req.file.fh);
	if (!ri || !rio_open_take_over(ri, req.open_id))
		rio_send_close(mount, req.open_id);
	if (ri)
		iput(&ri->vfs);
	return 0;
}

static long rio_ioctl_attr(struct rio_mount *mount, void __user *arg)
{
	struct rio_backing_attr req;
	struct rio_inode *ri;
	int err;

	err = rio_arg_from_user(&req, sizeof(req), arg, RIO_BACKING_ATTR_SIZE_VER0, 0);
	if (err)
		return err;
	if (!rio_seen_valid(&req.seen))
		return -EINVAL;
	ri = rio_inode_find(mount, &req.file.fh);
	if (!ri)
		return -ENOENT;
	rio_attr_merge(ri, &req.seen, false);
	iput(&ri->vfs);
	return rio_arg_to_user(arg, &req, sizeof(req));
}

static int rio_sync_inode(struct rio_inode *ri, struct rio_backing_sync *req)
{
	struct rio_wait w = rio_daemon_wait(req->timeout_ms);
	u32 asked = req->file.flags;
	unsigned int flags = RIO_SYNC_COMMIT;
	int err;

	if (asked & RIO_BACKING_SYNC_TIMES)
		return asked == RIO_BACKING_SYNC_TIMES ? rio_write_for_stat(ri) : -EINVAL;
	if (asked & (RIO_BACKING_SYNC_FDATASYNC | RIO_BACKING_SYNC_FSYNC))
		flags |= RIO_SYNC_ALWAYS;
	if (asked & RIO_BACKING_SYNC_FSYNC)
		flags |= RIO_SYNC_METADATA;

	err = rio_sync(ri, 0, LLONG_MAX, flags, &w);
	if (err == -EINTR || err == -ETIME)
		return err;
	if (asked & RIO_BACKING_SYNC_LOSSES)
		err = errseq_check_and_advance(&ri->vfs.i_data.wb_err, &req->errors) ?: err;
	if (!err && (asked & RIO_BACKING_SYNC_SETTLE))
		err = rio_wait_settled(ri, &w);
	if (err || !(asked & RIO_BACKING_SYNC_REVALIDATE))
		return err;

	spin_lock_bh(&ri->lock);
	rio_attr_invalidate(ri);
	spin_unlock_bh(&ri->lock);
	return rio_revalidate(ri, &w);
}

static long rio_ioctl_sync(struct rio_mount *mount, struct rio_backing_sync __user *arg)
{
	struct rio_backing_sync req;
	struct rio_inode *ri;
	int err;

	err = rio_arg_from_user(&req, sizeof(req), arg, RIO_BACKING_SYNC_SIZE_VER0, RIO_SYNC_FLAGS);
	if (err)
		return err;
	ri = rio_inode_find(mount, &req.file.fh);
	if (!ri)
		return -ENOENT;
	err = rio_sync_inode(ri, &req);
	iput(&ri->vfs);
	return put_user(req.errors, &arg->errors) ?: err;
}

static long rio_ioctl_call(struct rio_mount *mount, struct rio_backing_call __user *arg)
{
	struct rio_backing_call req;
	struct rio_inode *ri;
	struct rio_wait w;
	int err;

	err = rio_arg_from_user(&req, sizeof(req), arg, RIO_BACKING_CALL_SIZE_VER0, 0);
	if (err)
		return err;
	if (req.reserved)
		return -EINVAL;
	ri = rio_inode_get(mount, &req.file.fh);
	if (!ri)
		return -ENOMEM;

	w = rio_daemon_wait(req.timeout_ms);
	rio_inode_use(ri);
	err = rio_change(ri, &req, &w);
	rio_inode_unuse(ri);
	iput(&ri->vfs);
	if (err)
		return err;
	return copy_to_user(&arg->res, &req.res, sizeof(req.res)) ? -EFAULT : 0;
}

static long rio_ioctl_rules(struct rio_mount *mount, void __user *arg)
{
	struct rio_backing_rules req;
	int err;

	err = rio_arg_from_user(&req, sizeof(req), arg, RIO_BACKING_RULES_SIZE_VER0,
				RIO_BACKING_RULES_SYNC | RIO_BACKING_RULES_CLOSE_MANY |
				RIO_BACKING_RULES_DIRECT | RIO_BACKING_RULES_TIMEOUT);
	if (err)
		return err;
	if (req.reserved)
		return -EINVAL;
	if (req.flags & RIO_BACKING_RULES_TIMEOUT)
		WRITE_ONCE(mount->attr_timeout, msecs_to_jiffies(req.attr_timeout_ms));
	atomic64_set(&mount->max_size, min_t(u64, req.max_size, MAX_LFS_FILESIZE));
	WRITE_ONCE(mount->sync, req.flags & RIO_BACKING_RULES_SYNC);
	WRITE_ONCE(mount->close_many, req.flags & RIO_BACKING_RULES_CLOSE_MANY);
	WRITE_ONCE(mount->direct, req.flags & RIO_BACKING_RULES_DIRECT);
	return 0;
}

static long rio_mount_ioctl(struct file *file, unsigned int cmd, unsigned long address)
{
	struct rio_mount *mount = file->private_data;
	void __user *arg = (void __user *)address;

	switch (RIO_UNSIZED(cmd)) {
	case RIO_UNSIZED(RIO_BACKING_OPEN):
		return rio_ioctl_open(mount, arg);
	case RIO_UNSIZED(RIO_BACKING_RELEASE):
		return rio_ioctl_release(mount, arg);
	case RIO_UNSIZED(RIO_BACKING_RECOUNT):
		return rio_ioctl_recount(mount, arg);
	case RIO_UNSIZED(RIO_BACKING_FILL):
		return rio_ioctl_fill(mount, arg);
	case RIO_UNSIZED(RIO_BACKING_CLOSE):
		return rio_ioctl_close(mount, arg);
	case RIO_UNSIZED(RIO_BACKING_ATTR):
		return rio_ioctl_attr(mount, arg);
	case RIO_UNSIZED(RIO_BACKING_SYNC):
		return rio_ioctl_sync(mount, arg);
	case RIO_UNSIZED(RIO_BACKING_CALL):
		return rio_ioctl_call(mount, arg);
	case RIO_UNSIZED(RIO_BACKING_RULES):
		return rio_ioctl_rules(mount, arg);
	case RIO_UNSIZED(RIO_BACKING_ABORT):
		rio_rpc_session_abort(mount->session);
		return 0;
	default:
		return -ENOTTY;
	}
}

static int rio_mount_release(struct inode *inode, struct file *file)
{
	rio_mount_close(file->private_data);
	return 0;
}

static const struct file_operations rio_mount_ops = {
	.owner		= THIS_MODULE,
	.release	= rio_mount_release,
	.unlocked_ioctl	= rio_mount_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};

/**
 * rio_fuse_ioctl() - serve the one ioctl that comes through /dev/rio
 * @session: which the ioctl names
 * @cmd: RIO_BACKING_MOUNT
 * @arg: its argument
 *
 * Return: a descriptor for the new mount, or a negative errno.
 */
long rio_fuse_ioctl(struct rio_rpc_session *session, unsigned int cmd, void __user *arg)
{
	struct rio_backing_mount req;
	struct rio_mount *mount;
	int ret;

	if (RIO_UNSIZED(cmd) != RIO_UNSIZED(RIO_BACKING_MOUNT))
		return -ENOTTY;
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	ret = rio_arg_from_user(&req, sizeof(req), arg, RIO_BACKING_MOUNT_SIZE_VER0, 0);
	if (ret)
		return ret;

	mount = rio_mount_create(session, req.attr_timeout_ms);
	if (IS_ERR(mount))
		return PTR_ERR(mount);
	ret = anon_inode_getfd("[rio-mount]", &rio_mount_ops, mount, O_RDWR | O_CLOEXEC);
	if (ret < 0)
		rio_mount_close(mount);
	return ret;
}
