// SPDX-License-Identifier: GPL-2.0
/*
 * OPEN and CREATE. The file is really opened as the user, so the kernel decides;
 * the grant records that decision, and the descriptor goes into the cache.
 */
#include <fcntl.h>
#include <unistd.h>

#include "change.h"
#include "creds.h"
#include "desc.h"
#include "describe.h"
#include "handlers.h"
#include "kernel_lease.h"
#include "open.h"
#include "stable.h"

static unsigned int open_args_flags(const struct op *op)
{
	return le32toh(op->req.args.open.flags);
}

static uint64_t open_id(const struct op *op)
{
	return le64toh(op->req.args.open.open_id);
}

static unsigned int asked_rights(const struct op *op)
{
	return open_args_flags(op) & (RIO_FS_OPEN_READ | RIO_FS_OPEN_WRITE);
}

/* Records the open of op->node. Takes over @fd, which is -1 if there is none. */
static int issue_grant(struct op *op, int fd, struct rio_fs_handle *wire)
{
	struct handle grant = {
		.rights = asked_rights(op) |
			  (open_args_flags(op) & RIO_FS_OPEN_EXEC ? RIO_FS_OPEN_READ : 0),
		.uid = htole32(op->uid),
		.gid = htole32(op->gid),
	};
	int err;

	if (fd >= 0)
		op->desc = desc_new(op->node, op->export, fd, asked_rights(op));
	err = handle_sign(op->export, &op->node->fid, &grant, op->client->key_name, wire) ?:
	      open_add(op->client, open_id(op), op->node, &grant);
	if (!err && op->desc)
		desc_offer(op->desc);
	return err;
}

static int open_truncating(struct op *op, int path_fd, const struct stat *st)
{
	struct rio_fs_change_res unused;
	int fd, err;

	change_begin(op->node, st);
	fd = sys(open(FD_PATH(path_fd), open_flags(asked_rights(op)) | O_TRUNC));
	if (fd >= 0)
		op_changed(op, &op->node->fid, RIO_FS_LEASE_META | RIO_FS_LEASE_CONTENT);
	err = change_end(op->node, path_fd, fd < 0 ? fd : 0, &unused) ?:
	      path_sync(op->export, path_fd);
	if (err && fd >= 0)
		close(fd);
	return err ?: fd;
}

static int open_and_grant(struct op *op, int path_fd, const struct stat *st,
			  struct rio_fs_handle *grant)
{
	unsigned int flags = open_args_flags(op);
	int fd;

	if (!asked_rights(op) && !(flags & RIO_FS_OPEN_TRUNC))
		return issue_grant(op, -1, grant);

	if (flags & (RIO_FS_OPEN_WRITE | RIO_FS_OPEN_TRUNC))
		open_prepare_write(op->node, op->client);
	if (flags & RIO_FS_OPEN_TRUNC)
		fd = open_truncating(op, path_fd, st);
	else
		fd = sys(open(FD_PATH(path_fd), open_flags(asked_rights(op))));
	return fd < 0 ? open_failure(fd) : issue_grant(op, fd, grant);
}

static int open_existing(struct op *op, int path_fd, const struct stat *st, const struct fid *fid,
			 struct rio_fs_handle *grant)
{
	unsigned int flags = open_args_flags(op);
	int err;

	if (flags & (RIO_FS_OPEN_WRITE | RIO_FS_OPEN_TRUNC) && op->rights.read_only)
		return -EROFS;
	if (flags & RIO_FS_OPEN_TRUNC && !on_worker() && !is_small(st))
		return NEED_WORKER;
	err = open_check(op->client, open_id(op), fid);
	if (!err && flags & RIO_FS_OPEN_EXEC)
		err = sys(faccessat(path_fd, "", X_OK, AT_EACCESS | AT_EMPTY_PATH));
	if (err)
		return err;
	op->node = op->node ?: node_get(fid);
	if (!op->node)
		return -ENOMEM;
	err = open_and_grant(op, path_fd, st, grant);
	if (!err)
		file_pin_if_unlinked(op->export, op->node, path_fd);
	return err;
}

static bool may_reopen(const struct op *op)
{
	return !(open_args_flags(op) & (RIO_FS_OPEN_WRITE | RIO_FS_OPEN_TRUNC)) &&
	       op_takes_leases(op) && op->st.st_nlink && open_may_be_cached(op->client);
}

/* The data is read after the attributes, so a write in between makes the client drop it. */
static void add_data(struct op *op, struct rio_fs_attr *attr)
{
	uint64_t size = le64toh(attr->size);

	if (!(op->client->features & RIO_FS_FEATURE_OPEN_DATA) || !op->desc ||
	    !(op->desc->rights & RIO_FS_OPEN_READ) || !size || size > op->out_max ||
	    pread(op->desc->fd, op->out, size, 0) != (ssize_t)size)
		return;
	op->out_len = size;
	attr->flags |= htole32(RIO_FS_ATTR_DATA);
}

int do_open(struct op *op)
{
	struct rio_fs_open_res *res = &op->res.open;
	bool reopens = may_reopen(op);
	int err;

	/* Opening a device or a FIFO would reach beyond the export, or hang. */
	if (!S_ISREG(op->st.st_mode))
		return S_ISDIR(op->st.st_mode) ? -EISDIR : -EINVAL;
	err = open_existing(op, op->fd, &op->st, &op->fid, &res->grant) ?: creds_become_server();
	if (err)
		return err;

	if (reopens) {
		kernel_lease_take(op->node, op->export);
		/* A CLOSE may have overtaken us. */
		open_end_unused_lease(op->node);
	}
	reopens = reopens && kernel_lease_holds(op->node);
	err = describe_own(op, &res->attr);
	if (err)
		return err;
	/* A break since then has either denied the leases just granted, or will recall them. */
	if (reopens)
		res->attr.flags |= htole32(RIO_FS_ATTR_REOPEN);
	add_data(op, &res->attr);
	return 0;
}

static int create_existing(struct op *op, struct rio_fs_create_res *res)
{
	int fd = sys(openat(op->fd, op->req.name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	struct stat st;
	struct fid fid;
	int err;

	if (fd < 0)
		return fd == -ENOENT ? -ESTALE : fd;
	err = sys(fstat(fd, &st));
	if (!err && !S_ISREG(st.st_mode))
		err = S_ISDIR(st.st_mode) ? -EISDIR : -ESTALE;
	err = err ?: fid_of(op->export, fd, &fid) ?:
	      open_existing(op, fd, &st, &fid, &res->grant) ?: describe_entry(op, fd, &res->entry);
	close(fd);
	return err;
}

/* Takes over @fd. */
static int created(struct op *op, int fd, struct rio_fs_create_res *res)
{
	struct fid fid;
	int err;

	op_changed(op, &op->fid, RIO_FS_LEASE_CONTENT);
	res->created = htole32(1);
	err = fid_of(op->export, fd, &fid);
	op->node = err ? NULL : node_get(&fid);
	if (!op->node) {
		close(fd);
		return err ?: -ENOMEM;
	}
	/* The open comes first, so that the lease knows of it. */
	err = issue_grant(op, fd, &res->grant);
	return err ?: op->desc ? describe_created(op, op->desc->fd, &fid, &res->entry) :
				 describe_name(op, op->req.name, &res->entry);
}

int do_create(struct op *op)
{
	const struct rio_fs_open_args *args = &op->req.args.open;
	struct rio_fs_create_res *res = &op->res.create;
	int fd, err;

	/* An earlier try on the loop may have found a file that has gone since. */
	if (op->node)
		node_put(op->node);
	op->node = NULL;

	err = open_check(op->client, open_id(op), NULL) ?: creds_umask(le32toh(args->user.umask));
	if (err)
		return err;
	fd = sys(openat(op->fd, op->req.name, open_flags(asked_rights(op)) | O_CREAT | O_EXCL,
			le32toh(args->mode) & ALLPERMS));
	if (fd == -EEXIST && !(open_args_flags(op) & RIO_FS_OPEN_EXCL))
		err = create_existing(op, res);
	else
		err = fd < 0 ? fd : created(op, fd, res) ?: names_stabilize(op, 0);
	return err ?: describe_own(op, &res->dir);
}
