// SPDX-License-Identifier: GPL-2.0
/*
 * Attributes, plain and extended.
 *
 * Most of these system calls refuse an O_PATH descriptor, so they get its name
 * in /proc. That name leads to the very file, even if it is a symbolic link.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "change.h"
#include "creds.h"
#include "desc.h"
#include "describe.h"
#include "handlers.h"
#include "open.h"
#include "stable.h"

int do_getattr(struct op *op)
{
	if (op->desc)
		return op_attr(op, &op->res.attr);
	return describe_stat(op, op->fd, &op->st, &op->fid, &op->res.attr);
}

static struct timespec time_to_set(const struct rio_fs_time *t, bool given, bool now)
{
	if (given && !now)
		return (struct timespec){ (time_t)le64toh(t->sec), le32toh(t->nsec) };
	return (struct timespec){ 0, now ? UTIME_NOW : UTIME_OMIT };
}

int set_times(int fd, const struct rio_fs_set *set)
{
	uint32_t valid = le32toh(set->valid);
	struct timespec times[2] = {
		time_to_set(&set->atime, valid & RIO_FS_SET_ATIME, valid & RIO_FS_SET_ATIME_NOW),
		time_to_set(&set->mtime, valid & RIO_FS_SET_MTIME, valid & RIO_FS_SET_MTIME_NOW),
	};

	/* Truncating has set mtime already, and only the file's owner may set mtime alone. */
	if (times[0].tv_nsec == UTIME_OMIT &&
	    (times[1].tv_nsec == UTIME_OMIT ||
	     (times[1].tv_nsec == UTIME_NOW && valid & RIO_FS_SET_SIZE)))
		return 0;
	return sys(utimensat(AT_FDCWD, FD_PATH(fd), times, 0));
}

/* The mode is set after the owner and the size, since changing either clears setuid bits. */
static int apply(struct op *op, const struct rio_fs_set *set)
{
	uint32_t valid = le32toh(set->valid);
	off_t size = (off_t)le64toh(set->size);
	int err = 0;

	/* What fails may have been done in part. */
	op_changed(op, &op->fid, RIO_FS_LEASE_META | RIO_FS_LEASE_CONTENT);
	if (valid & (RIO_FS_SET_UID | RIO_FS_SET_GID))
		err = sys(fchownat(op->fd, "", valid & RIO_FS_SET_UID ? le32toh(set->uid) : -1U,
				   valid & RIO_FS_SET_GID ? le32toh(set->gid) : -1U,
				   AT_EMPTY_PATH));
	if (!err && valid & RIO_FS_SET_SIZE)
		err = sys(op->desc ? ftruncate(op->desc->fd, size) :
				     truncate(FD_PATH(op->fd), size));
	if (!err && valid & RIO_FS_SET_MODE)
		err = S_ISLNK(op->st.st_mode) ? -EOPNOTSUPP :
		      sys(chmod(FD_PATH(op->fd), le32toh(set->mode) & ALLPERMS));
	return err ?: set_times(op->fd, set);
}

static int set_on_regular_file(struct op *op, const struct rio_fs_set *set, bool resizes)
{
	int err = 0;

	op->node = node_get(&op->fid);
	if (!op->node)
		return -ENOMEM;
	if (resizes)
		open_prepare_write(op->node, op->client);
	if (resizes && op->handle.rights & RIO_FS_OPEN_WRITE)
		err = desc_get(op->node, op->export, RIO_FS_OPEN_WRITE, &op->desc);
	err = err ?: op_become(op);
	if (err)
		return err;
	change_begin(op->node, &op->st);
	return change_end(op->node, op->fd, apply(op, set), &op->res.change);
}

/*
 * A change of size, or one that clears setuid bits, is synced at once. Otherwise writes that are
 * sent again after a crash could land in a file with its old contents or those bits.
 */
static bool must_be_stable(const struct op *op, bool resizes)
{
	return resizes || op->st.st_mode & ~le32toh(op->res.change.attr.mode) & (S_ISUID | S_ISGID);
}

int do_setattr(struct op *op)
{
	const struct rio_fs_set *set = &op->req.args.setattr.set;
	bool resizes = le32toh(set->valid) & RIO_FS_SET_SIZE;
	int err;

	if (resizes && !on_worker())
		return NEED_WORKER;
	op->res.change.verifier = htole64(op->verifier);
	if (S_ISREG(op->st.st_mode))
		err = set_on_regular_file(op, set, resizes);
	else
		err = op_become(op) ?: apply(op, set) ?: op_attr(op, &op->res.change.attr);
	return err ?: must_be_stable(op, resizes) || !may_be_unstable(op) ? file_stabilize(op) : 0;
}

int do_access(struct op *op)
{
	int mask = (int)le32toh(op->req.args.access.mask);

	if (mask & W_OK && op->rights.read_only)
		return -EROFS;
	return sys(faccessat(op->fd, "", mask, AT_EACCESS | AT_EMPTY_PATH));
}

int do_readlink(struct op *op)
{
	char target[RIO_FS_PATH_MAX];
	int len;

	if (!S_ISLNK(op->st.st_mode))
		return -EINVAL;
	len = sys(readlinkat(op->fd, "", target, sizeof(target)));
	if (len < 0)
		return len;
	/* If it does not fit, the reply tells the caller the length instead. */
	if (len && !op_room(op, len))
		memcpy(op->out, target, len);
	op->out_len = len;
	return 0;
}

int do_statfs(struct op *op)
{
	struct statfs fs;

	if (fstatfs(op->fd, &fs))
		return -errno;
	op->res.statfs = (struct rio_fs_statfs_res){
		.blocks = htole64(fs.f_blocks),
		.bfree = htole64(fs.f_bfree),
		.bavail = htole64(fs.f_bavail),
		.files = htole64(fs.f_files),
		.ffree = htole64(fs.f_ffree),
		.bsize = htole32(fs.f_bsize),
		.frsize = htole32(fs.f_frsize),
		.namelen = htole32(fs.f_namelen < RIO_FS_NAME_MAX ? fs.f_namelen : RIO_FS_NAME_MAX),
	};
	return 0;
}

/* GETXATTR and LISTXATTR. */
int do_getxattr(struct op *op)
{
	size_t size = le32toh(op->req.args.xattr.size);
	int len;

	if (size > RIO_FS_XATTR_MAX)
		size = RIO_FS_XATTR_MAX;
	len = op_room(op, size);
	if (len)
		return len;
	if (op->req.proc == RIO_FS_GETXATTR)
		len = sys(getxattr(FD_PATH(op->fd), op->req.name, op->out, size));
	else
		len = sys(listxattr(FD_PATH(op->fd), op->out, size));
	if (len < 0)
		return len;
	op->res.xattr.size = htole32(len);
	op->out_len = size ? len : 0;
	return 0;
}

/*
 * Before a write, a truncation or a chown(), a client's kernel removes the file's
 * capabilities in the name of the user. Whoever may do one of those may do this.
 */
static bool may_clear_capabilities(const struct op *op)
{
	return op->uid == op->st.st_uid ||
	       (op->handle.rights & RIO_FS_OPEN_WRITE && le32toh(op->handle.uid) == op->uid) ||
	       !faccessat(op->fd, "", W_OK, AT_EACCESS | AT_EMPTY_PATH);
}

static int remove_xattr(const struct op *op)
{
	int err = sys(removexattr(FD_PATH(op->fd), op->req.name));

	if (err == -EPERM && !strcmp(op->req.name, "security.capability") &&
	    may_clear_capabilities(op))
		err = creds_become_server() ?: sys(removexattr(FD_PATH(op->fd), op->req.name));
	return err;
}

/* SETXATTR and REMOVEXATTR. */
int do_setxattr(struct op *op)
{
	const struct request *req = &op->req;
	int err;

	if (req->proc == RIO_FS_SETXATTR)
		err = sys(setxattr(FD_PATH(op->fd), req->name, req->data, req->data_len,
				   (int)le32toh(req->args.xattr.flags)));
	else
		err = remove_xattr(op);
	if (err)
		return err;
	op_changed(op, &op->fid, RIO_FS_LEASE_META | RIO_FS_LEASE_CONTENT);
	return op_attr(op, &op->res.attr) ?: file_stabilize(op);
}

int do_sync(struct op *op)
{
	struct rio_fs_change_res *res = &op->res.change;
	int err;

	if (le32toh(op->req.args.sync.flags) & RIO_FS_SYNC_EXPORT)
		err = export_sync(op->export);
	else
		err = file_stabilize(op);
	err = err ?: op_attr(op, &res->attr);
	res->before = res->attr.change;
	res->verifier = htole64(verifier_of(op));
	return err;
}
