// SPDX-License-Identifier: GPL-2.0
/* What riofs asks of FUSE, and which requests it serves. */
#include "data.h"
#include "mount.h"
#include "ops.h"
#include "session.h"

/* Readahead, asynchronous direct I/O and RELEASE, in flight at once. */
#define MAX_BACKGROUND	128

/* libfuse has these from 3.16 and 3.17 on. */
#ifndef FUSE_CAP_DIRECT_IO_ALLOW_MMAP
#define FUSE_CAP_DIRECT_IO_ALLOW_MMAP	0
#endif
#ifndef FUSE_CAP_EXPIRE_ONLY
#define FUSE_CAP_EXPIRE_ONLY		0
#endif
#ifndef FUSE_CAP_NO_EXPORT_SUPPORT
#define FUSE_CAP_NO_EXPORT_SUPPORT	0
#endif
#ifndef FUSE_CAP_HANDLE_KILLPRIV_V2
#define FUSE_CAP_HANDLE_KILLPRIV_V2	FUSE_CAP_HANDLE_KILLPRIV
#endif

/*
 * The server applies the umask and clears setuid bits. Without ATOMIC_O_TRUNC,
 * a truncating open is an OPEN that can be repeated and then a SETATTR.
 * A node's id ends when the kernel forgets it, so it cannot be a file handle.
 * POSIX_ACL implies default_permissions.
 */
static void op_init(void *unused, struct fuse_conn_info *conn)
{
	unsigned int wanted = FUSE_CAP_ASYNC_READ | FUSE_CAP_ASYNC_DIO | FUSE_CAP_PARALLEL_DIROPS |
			      FUSE_CAP_POSIX_LOCKS | FUSE_CAP_FLOCK_LOCKS |
			      (mnt.anonymous ? 0 : FUSE_CAP_POSIX_ACL) |
			      FUSE_CAP_DONT_MASK | FUSE_CAP_HANDLE_KILLPRIV_V2 |
			      FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_DIRECT_IO_ALLOW_MMAP |
			      FUSE_CAP_CACHE_SYMLINKS | FUSE_CAP_NO_EXPORT_SUPPORT |
			      (mnt.file_cache_ns || mnt.dir_cache_ns ? FUSE_CAP_READDIRPLUS : 0);

	(void)unused;
	/* The kernel hears only the first answer. */
	store->fuse_flags = store->fuse_flags ?: conn->capable & wanted;
	conn->want = store->fuse_flags;
	conn->max_write = session.max_io;
	conn->max_background = MAX_BACKGROUND;
	conn->congestion_threshold = MAX_BACKGROUND * 3 / 4;
	mnt.maps_direct_io = conn->want & FUSE_CAP_DIRECT_IO_ALLOW_MMAP;
	/* The only other way to take a name back would unhook it. */
	mnt.can_expire = conn->capable & FUSE_CAP_EXPIRE_ONLY;
	backing_negotiate(conn);
}

static void op_forget_multi(fuse_req_t req, size_t count, struct fuse_forget_data *forgets)
{
	for (size_t i = 0; i < count; i++)
		node_forget(req, node_of(forgets[i].ino), forgets[i].nlookup);
	fuse_reply_none(req);
}

static void op_forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups)
{
	op_forget_multi(req, 1, &(struct fuse_forget_data){ id, lookups });
}

const struct fuse_lowlevel_ops riofs_ops = {
	.init		= op_init,
	.lookup		= op_lookup,
	.forget		= op_forget,
	.forget_multi	= op_forget_multi,
	.getattr	= op_getattr,
	.setattr	= op_setattr,
	.access		= op_access,
	.readlink	= op_readlink,
	.statfs		= op_statfs,
	.mknod		= op_mknod,
	.mkdir		= op_mkdir,
	.symlink	= op_symlink,
	.link		= op_link,
	.unlink		= op_unlink,
	.rmdir		= op_rmdir,
	.rename		= op_rename,
	.opendir	= op_opendir,
	.readdir	= op_readdir,
	.readdirplus	= op_readdirplus,
	.releasedir	= op_releasedir,
	.fsyncdir	= op_fsyncdir,
	.open		= op_open,
	.create		= op_create,
	.read		= op_read,
	.write		= op_write,
	.flush		= op_flush,
	.fsync		= op_fsync,
	.release	= op_release,
	.fallocate	= op_fallocate,
	.copy_file_range = op_copy_file_range,
	.lseek		= op_lseek,
	.getxattr	= op_getxattr,
	.listxattr	= op_listxattr,
	.setxattr	= op_setxattr,
	.removexattr	= op_removexattr,
	.getlk		= op_getlk,
	.setlk		= op_setlk,
	.flock		= op_flock,
};
