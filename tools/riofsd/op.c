// SPDX-License-Identifier: GPL-2.0
/*
 * What every handler may do with its call: act as the calling user, open a handle, note a
 * change, and reply.
 */
#include <fcntl.h>
#include <unistd.h>

#include <rio-server.h>

#include "change.h"
#include "cluster/cluster.h"
#include "creds.h"
#include "desc.h"
#include "op.h"
#include "open.h"
#include "options.h"
#include "stats.h"

/* Sets the user that the call acts as, once its rights and its handle are known. */
void op_identify(struct op *op)
{
	bool by_user = op->req.form->family == RIO_FS_FAMILY_USER;
	const struct rio_fs_user *user = &op->req.args.user;

	op->uid = squash_uid(&op->rights, le32toh(by_user ? user->uid : op->handle.uid));
	op->gid = squash_gid(&op->rights, le32toh(by_user ? user->gid : op->handle.gid));
}

int op_become(struct op *op)
{
	return creds_become(op->uid, op->gid, &op->req, &op->rights);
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
 * exist, inside the export. The cluster folder shows only its attributes.
 */
int op_open_handle(struct op *op, const struct handle *h, struct stat *st)
{
	bool granted = h->rights && !(data_access(&op->req) & ~h->rights);
	struct fid fid;
	int fd, err;

	fd = handle_verify(op->export, h, op->client->key_name) ?: creds_become_server();
	if (fd)
		return fd;
	handle_fid(op->export, h, &fid);
	fd = fid_open(op->export, &fid, O_PATH);
	if (fd < 0)
		return fd;

	if (fstat(fd, st) || !(st->st_nlink || file_is_open(&fid)) ||
	    !(granted || export_contains(op->export, fd, st, &fid)))
		err = -ESTALE;
	else if (cluster_hides(st) && op->req.proc != RIO_FS_GETATTR)
		err = -EACCES;
	else
		return fd;
	close(fd);
	return err;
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

/* The call has changed what the leases @kinds of a file cover. op_finish() recalls them. */
struct lease_change *op_changed(struct op *op, const struct fid *fid, uint32_t kinds)
{
	struct lease_change *change = &op->changes[op->nr_changes++];

	*change = (struct lease_change){ .key = fid_hash(fid), .kinds = kinds };
	return change;
}

/* The attributes that the call's own file has now. */
int op_attr(struct op *op, struct rio_fs_attr *attr)
{
	struct stat st;

	if (fstat(op->fd, &st))
		return -errno;
	if (op->node && S_ISREG(st.st_mode))
		attr_fill_node(attr, &st, op->node);
	else
		attr_fill(attr, &st, &op->fid);
	return 0;
}

void op_reply(struct op *op, int status, size_t res_len)
{
	stats_count(op, status);
	rio_request_reply(op->call, status, &op->res, res_len, status ? 0 : op->out_len);
}

static void answer(struct lease_waiter *waiter)
{
	struct op *op = container_of(waiter, struct op, waiter);
	struct desc *desc = op->desc;
	struct node *node = op->node;
	int err = op->result;

	op_reply(op, -err, err ? 0 : op->req.form->res_len + op->trailer_len);
	desc_put(desc);
	if (node)
		node_put(node);
}

/*
 * After a crash a client repeats a change, or finds it done and syncs the folder. Either may
 * change nothing now, and yet stands for a change that nobody has recalled.
 */
static bool may_have_changed(const struct op *op)
{
	return op->nr_changes || op->req.form->effect != RIO_FS_CHANGES_NONE ||
	       op->req.proc == RIO_FS_FSYNCDIR;
}

/* Answers the call, once no other client has cached what it changed, and frees @op. */
void op_finish(struct op *op, int err)
{
	if (options.cluster && on_worker())
		cluster_vouch_for(err);
	op->result = err;
	op->waiter.done = answer;
	if (!may_have_changed(op) ||
	    !leases_changed(op->changes, op->nr_changes, op->client->holder, &op->waiter))
		answer(&op->waiter);
}
