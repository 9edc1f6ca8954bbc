// SPDX-License-Identifier: GPL-2.0
/*
 * Calls on an open file. Data moves between the page cache, or the disk, and the
 * registered buffers of the RPC library, with no copy of ours in between.
 */
#include <fcntl.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cached.h"
#include "change.h"
#include "cluster/cluster.h"
#include "creds.h"
#include "desc.h"
#include "handlers.h"
#include "open.h"
#include "options.h"
#include "stable.h"

#define COPY_MAX	(64 << 20)	/* so that one call holds a worker only so long */

/* Whole pages only, so that no page is written through the cache and past it at once. */
static bool is_direct(const struct op *op)
{
	const struct rio_fs_io_args *args = &op->req.args.io;

	return op->export->direct_io && le32toh(args->flags) & RIO_FS_IO_DIRECT &&
	       !((le64toh(args->offset) | le32toh(args->count)) % getpagesize());
}

static int read_all(struct op *op, off_t offset, size_t count)
{
	if (!on_worker() && !op->export->in_memory)
		return is_direct(op) ? NEED_WORKER : read_cached(op, offset, count);
	/* What a direct read refuses or leaves is tried through the cache. */
	if (is_direct(op)) {
		ssize_t n = pread(desc_direct(op->desc), op->out, count, offset);

		op->out_len = MAX(n, 0);
	}
	while (op->out_len < count) {
		ssize_t n = pread(op->fd, (char *)op->out + op->out_len, count - op->out_len,
				  offset + (off_t)op->out_len);

		if (n <= 0)
			return sys(n);
		op->out_len += n;
	}
	return 0;
}

int do_read(struct op *op)
{
	const struct rio_fs_io_args *args = &op->req.args.io;
	off_t offset = (off_t)le64toh(args->offset);
	size_t count = le32toh(args->count);
	struct rio_fs_read_res *res = &op->res.read;
	size_t possible = MIN(count, (size_t)(INT64_MAX - offset));
	int err = op_room(op, count);

	if (!err && possible)
		err = read_all(op, offset, possible);
	if (err)
		return err;
	res->count = htole32(op->out_len);
	if (count && op->out_len == count)
		return 0;
	res->eof = htole32(1);
	return op_attr(op, &res->attr);
}

static int sync_as_asked(struct op *op, uint32_t flags, unsigned int failed_before)
{
	if (op->export->in_memory)
		return 0;
	return desc_sync(op->desc, flags == RIO_FS_IO_DSYNC, failed_before);
}

/*
 * A change runs as the user who opened the file, so that setuid bits are cleared
 * and quotas apply. The event loop cannot become that user, but for a file in
 * memory that has no such bits the outcome is the same.
 *
 * A grant has no supplementary groups. To a write they matter only for setgid, and for
 * ext4's reserved blocks. So a worker that is this user already keeps those that it has.
 */
static int become_opener(struct op *op, const struct stat *st)
{
	if (st->st_mode & (S_ISUID | S_ISGID))
		return op_become(op);
	if (!on_worker() || (op->req.proc != RIO_FS_FSETATTR && creds_are(op->uid, op->gid)))
		return 0;
	return op_become(op);
}

static int modify(struct op *op, int (*change)(struct op *op), __le32 flags)
{
	unsigned int failed_before = op->node->failed_syncs;
	struct rio_fs_change_res *res = &op->res.change;
	uint32_t kinds = RIO_FS_LEASE_CONTENT;
	struct stat st;
	int err = sys(fstat(op->fd, &st)) ?: become_opener(op, &st);

	if (err)
		return err;

	res->verifier = htole64(verifier_of(op));
	if (op->req.proc == RIO_FS_FSETATTR || st.st_mode & (S_ISUID | S_ISGID))
		kinds |= RIO_FS_LEASE_META;
	op_changed(op, &op->fid, kinds)->written = true;
	change_begin(op->node, &st);
	err = change_end(op->node, op->fd, change(op), res);
	if (err || !flags)
		return err;
	err = sync_as_asked(op, le32toh(flags), failed_before);
	desc_let_run(op->desc, &res->attr);
	return err;
}

static int write_at(struct op *op)
{
	off_t offset = (off_t)le64toh(op->req.args.io.offset);
	int fd = is_direct(op) ? op->desc->direct_fd : -1;
	int n = fd < 0 ? -EINVAL : sys(pwrite(fd, op->req.data, op->req.data_len, offset));

	/* The file system may want a larger alignment. */
	if (n == -EINVAL)
		n = sys(pwrite(op->fd, op->req.data, op->req.data_len, offset));
	op->res.change.offset = htole64(offset);
	op->res.change.count = htole64(n);
	return n < 0 ? n : 0;
}

/* The kernel finds the end under the inode's lock; the file position tells us where. */
static int write_at_end(struct op *op)
{
	struct iovec iov = { (void *)op->req.data, op->req.data_len };
	off_t end;
	int n;

	pthread_mutex_lock(&op->node->pos_lock);
	n = options.cluster ? cluster_append_begin(&op->fid) : 0;
	n = n ?: sys(pwritev2(op->fd, &iov, 1, -1, RWF_APPEND));
	end = lseek(op->fd, 0, n ? SEEK_CUR : SEEK_END);
	if (options.cluster)
		cluster_append_end(&op->fid);
	pthread_mutex_unlock(&op->node->pos_lock);

	op->res.change.offset = htole64(end - n);
	op->res.change.count = htole64(n);
	return n < 0 ? n : 0;
}

/* WRITE and APPEND. */
int do_write(struct op *op)
{
	if (options.cluster && op->req.proc == RIO_FS_APPEND && !on_worker())
		return NEED_WORKER;
	if (is_direct(op))
		desc_direct(op->desc);
	return modify(op, op->req.proc == RIO_FS_APPEND ? write_at_end : write_at,
		      op->req.args.io.flags & htole32(RIO_FS_IO_ALL));
}

int do_commit(struct op *op)
{
	struct rio_fs_change_res *res = &op->res.change;
	int err;

	err = sync_as_asked(op, le32toh(op->req.args.io.flags), op->node->failed_syncs) ?:
	      op_attr(op, &res->attr);
	desc_let_run(op->desc, &res->attr);
	res->before = res->attr.change;
	res->verifier = htole64(verifier_of(op));
	return err;
}

static int set_size_and_times(struct op *op)
{
	const struct rio_fs_set *set = &op->req.args.fsetattr.set;
	int err = 0;

	if (le32toh(set->valid) & RIO_FS_SET_SIZE)
		err = sys(ftruncate(op->fd, (off_t)le64toh(set->size)));
	err = err ?: set_times(op->fd, set);
	op->node->set_anew = options.cluster;
	return err;
}

/*
 * Clears setuid bits and file capabilities, as a write by the opener would. A chown() that
 * changes no owner does both. It runs as the server, since the opener may not own the file.
 */
static int drop_privileges(struct op *op)
{
	if (op->uid)
		return creds_become_server() ?: sys(fchown(op->fd, -1, -1));
	if (fremovexattr(op->fd, "security.capability") && errno != ENODATA && errno != ENOTSUP)
		return -errno;
	return 0;
}

int do_fsetattr(struct op *op)
{
	const struct rio_fs_fsetattr_args *args = &op->req.args.fsetattr;
	uint32_t valid = le32toh(args->set.valid);
	/* A client cannot repeat a truncation or a drop of privileges in order with its writes. */
	bool stable = !valid || valid & RIO_FS_SET_SIZE;

	return modify(op, valid ? set_size_and_times : drop_privileges,
		      stable ? htole32(RIO_FS_IO_SYNC) : args->flags);
}

static int allocate(struct op *op)
{
	const struct rio_fs_fallocate_args *args = &op->req.args.fallocate;

	return sys(fallocate(op->fd, (int)le32toh(args->mode), (off_t)le64toh(args->offset),
			     (off_t)le64toh(args->length)));
}

int do_fallocate(struct op *op)
{
	return modify(op, allocate, op->req.args.fallocate.flags);
}

static int copy_range(struct op *op)
{
	const struct rio_fs_copy_args *args = &op->req.args.copy;
	off_t from = (off_t)le64toh(args->src_offset), to = (off_t)le64toh(args->offset);
	uint64_t len = le64toh(args->length);
	int n = sys(copy_file_range(op->source->fd, &from, op->fd, &to,
				    len < COPY_MAX ? len : COPY_MAX, 0));

	op->res.change.offset = args->offset;
	op->res.change.count = htole64(n);
	return n < 0 ? n : 0;
}

int do_copy(struct op *op)
{
	const struct rio_fs_copy_args *args = &op->req.args.copy;
	struct handle grant;
	struct node *node;
	int err;

	handle_decode(&grant, &args->src.grant);
	if (grant.export_id != op->handle.export_id)
		return -EXDEV;
	if (!(grant.rights & RIO_FS_OPEN_READ))
		return -EBADF;
	if (op_outranked_by(op, &grant))
		return -EACCES;
	err = open_use(op->client, le64toh(args->src.open_id), op->export, &grant, &node);
	if (err)
		return err;
	err = desc_get(node, op->export, RIO_FS_OPEN_READ, &op->source) ?:
	      modify(op, copy_range, args->flags);
	desc_put(op->source);
	node_put(node);
	return err;
}

int do_seek(struct op *op)
{
	const struct rio_fs_seek_args *args = &op->req.args.seek;
	off_t found;
	int err;

	pthread_mutex_lock(&op->node->pos_lock);
	found = lseek(op->fd, (off_t)le64toh(args->offset), (int)le32toh(args->whence));
	err = found < 0 ? -errno : 0;
	pthread_mutex_unlock(&op->node->pos_lock);
	op->res.seek.offset = htole64(found);
	return err;
}

int do_close(struct op *op)
{
	open_close(op->client, le64toh(op->req.args.close.open_id));
	return 0;
}

int do_close_many(struct op *op)
{
	const __le64 *ids = op->req.args.close_many.open_ids;

	for (int i = 0; i < RIO_FS_CLOSE_MAX && ids[i]; i++)
		open_close(op->client, le64toh(ids[i]));
	return 0;
}
