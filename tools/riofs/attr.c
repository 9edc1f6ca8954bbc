// SPDX-License-Identifier: GPL-2.0
/* Attributes of files. */
#include "data.h"
#include "ops.h"
#include "unstable.h"

static void reply_attr(fuse_req_t req, const struct rio_backing_seen *seen)
{
	struct stat st;
	double timeout = attr_to_stat(seen, &st);

	fuse_reply_attr(req, &st, attr_is_guessed(&seen->attr) ? 0 : timeout);
}

static bool recall_final(struct node *node, struct rio_backing_seen *seen)
{
	if (!node_recall(node, seen))
		return false;
	mnt.data->correct(node, seen);
	return !attr_is_guessed(&seen->attr);
}

/* FUSE names an open file when it wants only the size. stat() and fstat() never do. */
void op_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
	struct node *node = node_of(id);
	struct rio_backing_seen seen;

	if (!recall_final(node, &seen)) {
		struct call c = { .proc = RIO_FS_GETATTR, .req = req };
		int err;

		if (!fi && mnt.data->send_dirty)
			mnt.data->send_dirty(node);
		err = call_on(&c, node);
		if (err)
			return reply_status(req, err);
		seen = (struct rio_backing_seen){ c.asked_ns, c.res.attr };
		node_learn(node, &seen.attr, seen.asked_ns);
		mnt.data->correct(node, &seen);
	}
	reply_attr(req, &seen);
}

int change_node(struct node *node, struct call *c)
{
	int err = mnt.data->change(node, c);

	node_expire(node);
	return err;
}

static struct rio_fs_time time_out(struct timespec t)
{
	return (struct rio_fs_time){ .sec = htole64(t.tv_sec), .nsec = htole32(t.tv_nsec) };
}

static struct rio_fs_set set_of(const struct stat *st, int to_set)
{
	uint32_t valid = (to_set & FUSE_SET_ATTR_MODE ? RIO_FS_SET_MODE : 0) |
			 (to_set & FUSE_SET_ATTR_UID ? RIO_FS_SET_UID : 0) |
			 (to_set & FUSE_SET_ATTR_GID ? RIO_FS_SET_GID : 0) |
			 (to_set & FUSE_SET_ATTR_SIZE ? RIO_FS_SET_SIZE : 0) |
			 (to_set & FUSE_SET_ATTR_ATIME ? RIO_FS_SET_ATIME : 0) |
			 (to_set & FUSE_SET_ATTR_MTIME ? RIO_FS_SET_MTIME : 0) |
			 (to_set & FUSE_SET_ATTR_ATIME_NOW ? RIO_FS_SET_ATIME_NOW : 0) |
			 (to_set & FUSE_SET_ATTR_MTIME_NOW ? RIO_FS_SET_MTIME_NOW : 0);

	return (struct rio_fs_set){
		.valid = htole32(valid),
		.mode = htole32(st->st_mode & ALLPERMS),
		.uid = htole32(st->st_uid),
		.gid = htole32(st->st_gid),
		.size = htole64(st->st_size),
		.atime = time_out(st->st_atim),
		.mtime = time_out(st->st_mtim),
	};
}

/*
 * A SETATTR that sets nothing asks to clear setuid bits and capabilities, before
 * a write or for chown(-1, -1). A writer need not own the file, so its right to
 * do that comes from the open.
 */
static void ask_to_drop_privileges(struct call *c, struct node *node)
{
	uid_t uid = fuse_req_ctx(c->req)->uid;
	struct file *file, *writer = NULL;

	pthread_mutex_lock(&node->lock);
	LIST_FOREACH(file, &node->files, link)
		if (file->writes && (!writer || file->opener == uid))
			writer = file;

	if (writer && (writer->opener || !uid || mnt.squashed)) {
		c->proc = RIO_FS_FSETATTR;
		c->args.fsetattr = (struct rio_fs_fsetattr_args){ .file = writer->remote };
	} else {
		/* Root's open would keep the bits, though root has passed it on. */
		if (writer)
			c->req = NULL;
		c->args.setattr.set.valid = htole32(RIO_FS_SET_UID);
		c->args.setattr.set.uid = htole32(-1);
	}
	pthread_mutex_unlock(&node->lock);
}

void op_setattr(fuse_req_t req, fuse_ino_t id, struct stat *st, int to_set,
		struct fuse_file_info *fi)
{
	struct call c = { .proc = RIO_FS_SETATTR, .req = req, .args.setattr.set = set_of(st, to_set) };
	struct node *node = node_of(id);
	int err;

	/* With a grant it is ftruncate(), so truncate() must not borrow one. */
	if (to_set & FUSE_SET_ATTR_SIZE)
		c.args.user.fh = fi ? file_of(fi)->remote.grant : node->fh;
	else
		node_handle(node, &c.args.user.fh);
	if (!c.args.setattr.set.valid)
		ask_to_drop_privileges(&c, node);

	err = change_node(node, &c);
	if (err)
		return reply_status(req, err);
	if (to_set && c.proc == RIO_FS_SETATTR)
		unstable_set(&c, node);
	reply_attr(req, &(struct rio_backing_seen){ c.asked_ns, c.res.change.attr });
}

void op_readlink(fuse_req_t req, fuse_ino_t id)
{
	char target[RIO_FS_PATH_MAX + 1];
	struct call c = {
		.proc = RIO_FS_READLINK,
		.req = req,
		.reply = target,
		.reply_max = RIO_FS_PATH_MAX,
	};
	int err = call_on(&c, node_of(id));

	if (err)
		return reply_status(req, err);
	target[c.reply_len] = '\0';
	fuse_reply_readlink(req, target);
}
