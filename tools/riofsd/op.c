// SPDX-License-Identifier: GPL-2.0
/*
 * What every handler may do with its call: act as the calling user, open a handle, describe a
 * file, and reply.
 */
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <rio-server.h>

#include "change.h"
#include "creds.h"
#include "desc.h"
#include "op.h"
#include "open.h"

int op_become(struct op *op)
{
	return creds_become(op->uid, op->gid, &op->req, op->rights.squash);
}

/* The access to a file's data that a call by a user asks for. */
static unsigned int data_access(const struct request *req)
{
	uint32_t flags;

	if (req->proc == RIO_FS_SETATTR)
		return le32toh(req->args.setattr.set.valid) & RIO_FS_SET_SIZE ?
		       RIO_FS_OPEN_WRITE : 0;
	if (req->proc != RIO_FS_OPEN)
		return 0;
	flags = le32toh(req->args.open.flags);
	return (flags & (RIO_FS_OPEN_READ | RIO_FS_OPEN_EXEC) ? RIO_FS_OPEN_READ : 0) |
	       (flags & (RIO_FS_OPEN_WRITE | RIO_FS_OPEN_TRUNC) ? RIO_FS_OPEN_WRITE : 0);
}

/*
 * An open file stays usable when it loses its name or is moved away, as on a
 * local file system, but only for what it was opened for. Everything else must
 * exist, inside the export.
 */
int op_open_handle(struct op *op, const struct handle *h, struct stat *st)
{
	bool granted = h->rights && !(data_access(&op->req) & ~h->rights);
	struct fid fid;
	int fd;

	fd = handle_verify(op->export, h, op->client->key_name) ?: creds_become_server();
	if (fd)
		return fd;
	handle_fid(op->export, h, &fid);
	fd = fid_open(op->export, &fid, O_PATH);
	if (fd < 0)
		return fd;

	if (!fstat(fd, st) && (st->st_nlink || file_is_open(&fid)) &&
	    (granted || export_contains(op->export, fd, st, &fid)))
		return fd;
	close(fd);
	return -ESTALE;
}

/* Opens a call's second handle. It leaves the thread acting as the server. */
int op_open_other(struct op *op, const struct rio_fs_handle *wire, struct stat *st)
{
	struct handle h;

	handle_decode(&h, wire);
	if (h.export_id != op->handle.export_id)
		return -EXDEV;
	return op_open_handle(op, &h, st);
}

/* Call it as the server: a user is not shown every attribute. */
void flag_xattrs(int fd, struct rio_fs_attr *attr)
{
	if (!listxattr(FD_PATH(fd), NULL, 0))
		attr->flags |= htole32(RIO_FS_ATTR_NO_XATTRS);
}

/* Describes @fd. It leaves the thread acting as the server. */
int op_entry(struct op *op, int fd, struct rio_fs_entry *entry)
{
	struct handle h = { 0 };
	struct stat st;
	struct fid fid;
	int err;

	err = creds_become_server() ?: sys(fstat(fd, &st)) ?: fid_of(op->export, fd, &fid);
	if (err)
		return err;
	attr_fill(&entry->attr, &st, &fid);
	flag_xattrs(fd, &entry->attr);
	return handle_sign(op->export, &fid, &h, NULL, &entry->fh);
}

/* The attributes that the call's own file has now. */
int op_attr(struct op *op, struct rio_fs_attr *attr)
{
	struct stat st;

	if (fstat(op->fd, &st))
		return -errno;
	attr_fill(attr, &st, &op->fid);
	return 0;
}

void op_reply(struct op *op, int status, size_t res_len)
{
	rio_request_reply(op->call, status, &op->res, res_len, status ? 0 : op->out_len);
}

/* Answers the call and frees @op. */
void op_finish(struct op *op, int err)
{
	struct desc *desc = op->desc;
	struct node *node = op->node;

	op_reply(op, -err, err ? 0 : op->req.form->res_len + op->trailer_len);
	desc_put(desc);
	if (node)
		node_put(node);
}
