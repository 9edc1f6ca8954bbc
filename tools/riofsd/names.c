// SPDX-License-Identifier: GPL-2.0
/*
 * Finding, making and removing names. Each system call gets one name, relative
 * to the folder's descriptor, and follows no symbolic link; so swapping a link
 * in at any moment leads nowhere else.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "change.h"
#include "creds.h"
#include "describe.h"
#include "folder.h"
#include "handlers.h"
#include "open.h"
#include "stable.h"

/* The file that is about to lose a name. */
struct victim {
	int fd;
	struct stat st;
	struct fid fid;
};

static int make(struct op *op)
{
	const struct rio_fs_make_args *args = &op->req.args.make;
	char target[RIO_FS_PATH_MAX + 1];
	mode_t mode = le32toh(args->mode);

	switch (op->req.proc) {
	case RIO_FS_MKDIR:
		return sys(mkdirat(op->fd, op->req.name, mode & ALLPERMS));
	case RIO_FS_SYMLINK:
		request_string(&op->req, target);
		return sys(symlinkat(target, op->fd, op->req.name));
	default:
		return sys(mknodat(op->fd, op->req.name, mode,
				   makedev(le32toh(args->rdev_major), le32toh(args->rdev_minor))));
	}
}

static void describe_new_folder(struct op *op)
{
	int fd = openat(op->fd, op->req.name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return;
	describe_folder(op, fd, &op->res.make.entry.attr);
	close(fd);
}

int do_make(struct op *op)
{
	int err = creds_umask(le32toh(op->req.args.user.umask)) ?: make(op);

	if (err)
		return err;
	op_changed(op, &op->fid, RIO_FS_LEASE_CONTENT);
	op->expects_miss = true;
	err = describe_name(op, op->req.name, &op->res.make.entry);
	if (!err && op->req.proc == RIO_FS_MKDIR && op->client->holder)
		describe_new_folder(op);
	return err ?: describe_own(op, &op->res.make.dir) ?: names_stabilize(op, 0);
}

static int link_file(struct op *op, int fd, const struct stat *st)
{
	struct fid fid;
	int err = fid_of(op->export, fd, &fid);

	if (err)
		return err;
	/* A grant outlives a move out of the export, but cannot bring the file back. */
	if (!export_contains(op->export, fd, st, &fid))
		return -ESTALE;
	err = op_become(op) ?:
	      sys(linkat(AT_FDCWD, FD_PATH(fd), op->fd, op->req.name, AT_SYMLINK_FOLLOW));
	if (err)
		return err;
	op_changed(op, &op->fid, RIO_FS_LEASE_CONTENT);
	op_changed(op, &fid, RIO_FS_LEASE_META | RIO_FS_LEASE_CONTENT);
	return describe_entry(op, fd, &op->res.make.entry) ?: describe_own(op, &op->res.make.dir);
}

int do_link(struct op *op)
{
	struct stat st;
	int fd = op_open_other(op, &op->req.args.link.file, &st);
	int err;

	if (fd < 0)
		return fd;
	err = link_file(op, fd, &st);
	close(fd);
	return err ?: names_stabilize(op, 0);
}

/*
 * Opens the file that is about to lose its name, so that it can be pinned. If there is no such
 * file, this succeeds, and the removal or the rename reports the error.
 */
static int victim_hold(struct op *op, int dir, const char *name, struct victim *v)
{
	int err;

	v->fd = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (v->fd < 0)
		return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? -errno : 0;

	err = sys(fstat(v->fd, &v->st)) ?: fid_of(op->export, v->fd, &v->fid);
	if (!err && S_ISREG(v->st.st_mode)) {
		err = on_worker() || is_small(&v->st) ? 0 : NEED_WORKER;
		if (!err && v->st.st_nlink == 1)
			err = file_can_pin(&v->fid);
	}
	if (err) {
		close(v->fd);
		v->fd = -1;
	}
	return err;
}

static void victim_release(struct op *op, struct victim *v, int err, struct rio_fs_attr *attr)
{
	if (v->fd < 0)
		return;
	if (!fstat(v->fd, &v->st))
		attr_fill(attr, &v->st, &v->fid);
	if (!err)
		op_changed(op, &v->fid, RIO_FS_LEASE_ALL)->removed = !v->st.st_nlink;
	if (!err && S_ISDIR(v->st.st_mode))
		folder_forget(&v->fid);
	if (S_ISREG(v->st.st_mode) && !v->st.st_nlink)
		file_pin(op->export, &v->fid, v->fd);
	else
		close(v->fd);
}

static int remove_held(struct op *op)
{
	int flags = op->req.proc == RIO_FS_RMDIR ? AT_REMOVEDIR : 0;
	struct victim v;
	int err;

	err = victim_hold(op, op->fd, op->req.name, &v) ?:
	      sys(unlinkat(op->fd, op->req.name, flags));
	victim_release(op, &v, err, &op->res.remove.file);
	return err;
}

/* Returns the node, if the call unlinks the only name of a file that no client has open. */
static struct node *begin_unheld(const struct op *op, struct stat *st)
{
	struct fid fid;

	if (op->req.proc != RIO_FS_UNLINK || !op->export->exact_stat ||
	    fstatat(op->fd, op->req.name, st, AT_SYMLINK_NOFOLLOW) || !S_ISREG(st->st_mode) ||
	    st->st_nlink != 1 || (!on_worker() && !is_small(st)) ||
	    fid_of_name(op->export, op->fd, op->req.name, &fid))
		return NULL;
	return file_begin_unlink(&fid);
}

/* A link may be made meanwhile. So a client takes no lease on a name of what it is removing. */
static int remove_unheld(struct op *op, struct node *node, struct stat *st)
{
	int err = sys(unlinkat(op->fd, op->req.name, 0));

	if (!err) {
		st->st_nlink = 0;
		attr_fill(&op->res.remove.file, st, &node->fid);
		op_changed(op, &node->fid, RIO_FS_LEASE_ALL)->removed = true;
	}
	file_end_unlink(node, !err);
	return err;
}

int do_remove(struct op *op)
{
	struct stat st;
	struct node *node = begin_unheld(op, &st);
	int err = node ? remove_unheld(op, node, &st) : remove_held(op);

	if (err)
		return err;
	op_changed(op, &op->fid, RIO_FS_LEASE_CONTENT);
	return describe_own(op, &op->res.remove.dir) ?: names_stabilize(op, 0);
}

/* Notes that the file at @name is about to move. Returns its tag, or 0. */
static uint64_t note_move(struct op *op, int dir, const char *name)
{
	struct rio_fs_handle fh;
	struct handle h = { 0 };
	struct fid fid;

	if (fid_of_name(op->export, dir, name, &fid))
		return 0;
	op_changed(op, &fid, RIO_FS_LEASE_ALL);
	return handle_sign(op->export, &fid, &h, NULL, &fh) ? 0 : rio_fs_tag(&fh);
}

/*
 * The reply to an unstable rename has room for one file's tag. An exchange or a whiteout leaves
 * two names, so it is always synced.
 */
static int rename_stabilize(struct op *op, int new_dir, uint64_t moved, unsigned int flags)
{
	const struct rio_fs_handle *to = &op->req.args.rename.new_dir;

	if (may_be_unstable(op) && !(flags & (RIO_FS_RENAME_EXCHANGE | RIO_FS_RENAME_WHITEOUT)))
		return names_stabilize(op, moved);
	if (!memcmp(to, &op->req.args.user.fh, sizeof(*to)))
		return path_sync(op->export, new_dir);
	return path_sync(op->export, new_dir) ?: path_sync(op->export, op->fd);
}

static int rename_into(struct op *op, int new_dir, const struct fid *new_fid)
{
	unsigned int flags = le32toh(op->req.args.rename.flags);
	char new_name[RIO_FS_NAME_MAX + 1];
	struct victim v = { .fd = -1 };
	uint64_t moved;
	int err;

	request_string(&op->req, new_name);
	err = op_become(op);
	if (!err && !(flags & (RIO_FS_RENAME_NOREPLACE | RIO_FS_RENAME_EXCHANGE)))
		err = victim_hold(op, new_dir, new_name, &v);
	if (err)
		return err;

	moved = note_move(op, op->fd, op->req.name);
	if (flags & RIO_FS_RENAME_EXCHANGE)
		note_move(op, new_dir, new_name);
	err = sys(renameat2(op->fd, op->req.name, new_dir, new_name, flags));
	victim_release(op, &v, err, &op->res.rename.replaced);
	if (err) {
		op->nr_changes = 0;
		return err;
	}
	op_changed(op, &op->fid, RIO_FS_LEASE_CONTENT);
	op_changed(op, new_fid, RIO_FS_LEASE_CONTENT);
	return rename_stabilize(op, new_dir, moved, flags);
}

int do_rename(struct op *op)
{
	struct stat st;
	struct fid fid;
	int new_dir = op_open_other(op, &op->req.args.rename.new_dir, &st);
	int err;

	if (new_dir < 0)
		return new_dir;
	fid_decode(op->export, &op->req.args.rename.new_dir, &fid);
	err = rename_into(op, new_dir, &fid) ?: sys(fstat(new_dir, &st)) ?:
	      describe_stat(op, new_dir, &st, &fid, &op->res.rename.new_dir);
	close(new_dir);
	return err ?: describe_own(op, &op->res.rename.old_dir);
}
