// SPDX-License-Identifier: GPL-2.0
/* Attributes of files. */
#include <string.h>

#include "cache.h"
#include "data.h"
#include "dir_cache.h"
#include "expire.h"
#include "file.h"
#include "lease.h"
#include "lookup_error.h"
#include "notify.h"
#include "ops.h"
#include "privileges.h"
#include "removed.h"
#include "unstable.h"

static void reply_attr(fuse_req_t req, struct node *node, const struct rio_backing_seen *seen)
{
	/* Threads outside our PID namespace all have the number 0. */
	pid_t asker = fuse_req_ctx(req)->pid ?: -1;
	struct stat st;

	attr_to_stat(&seen->attr, &st);
	fuse_reply_attr(req, &st, node_attr_timeout(node, seen, asker));
}

static void reply_set(fuse_req_t req, struct node *node, const struct rio_backing_seen *seen)
{
	pthread_mutex_lock(&node->lock);
	trust_impose(&node->trust, &seen->attr);
	pthread_mutex_unlock(&node->lock);
	reply_attr(req, node, seen);
}

static bool cached_attr_is_final(struct node *node, struct rio_backing_seen *seen, bool for_read)
{
	if (!node_cached_attr(node, seen) && !(for_read && node_attr_is_recent(node)))
		return false;
	data_path->correct(node, seen);
	return !attr_is_guessed(&seen->attr);
}

/* FUSE names an open file when it wants only the size. stat() and fstat() never do. */
void op_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
	struct node *node = node_of(id);
	struct rio_backing_seen seen;
	int err = lookup_error_take(req, node);

	if (err)
		return reply_status(req, err);
	pthread_mutex_lock(&node->lock);
	trust_note_getattr(&node->trust);
	pthread_mutex_unlock(&node->lock);
	lease_use();
	expiry_hold_walk(id);
	if (leases_on())
		dir_note_getattr(node, req);
	if (!cached_attr_is_final(node, &seen, fi)) {
		struct call c = { .proc = RIO_FS_GETATTR, .req = req };

		if (!fi && data_path->send_dirty)
			data_path->send_dirty(node);
		err = call_on_held(&c, node);
		if (err == -EREMOVED) {
			node_cached_attr(node, &seen);
			return reply_attr(req, node, &seen);
		}
		if (err)
			return reply_status(req, err);
		seen = (struct rio_backing_seen){ c.asked_ns, c.res.attr };
		node_update_seen(node, &seen);
		data_path->correct(node, &seen);
	}
	reply_attr(req, node, &seen);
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

static void set_on_removed(fuse_req_t req, struct node *node, struct call *c)
{
	int err = removed_set(c, node);

	if (err)
		reply_status(req, err);
	else
		reply_set(req, node, &(struct rio_backing_seen){ .attr = c->res.change.attr });
}

void op_setattr(fuse_req_t req, fuse_ino_t id, struct stat *st, int to_set,
		struct fuse_file_info *fi)
{
	struct call c = { .proc = RIO_FS_SETATTR, .req = req, .args.setattr.set = set_of(st,
											 to_set) };
	struct node *node = node_of(id);
	int err = lookup_error_take(req, node);

	if (err)
		return reply_status(req, err);
	/* FUSE leaves a mapping's stores in its cache, and later they would move the time. */
	if (data_path == &daemon_path && to_set & FUSE_SET_ATTR_MTIME &&
	    !(to_set & FUSE_SET_ATTR_SIZE))
		node_launder_in_kernel(node);
	/* With a grant it is ftruncate(), so truncate() must not borrow one. */
	if (to_set & FUSE_SET_ATTR_SIZE)
		c.args.user.fh = fi ? file_of(fi)->remote.grant : node->fh;
	else
		node_handle(node, &c.args.user.fh);
	if (!c.args.setattr.set.valid)
		privileges_prepare_drop(&c, node);

	err = change_node(node, &c);
	if (err == -ESTALE)
		err = removed_explain(&c, node) ?: change_node(node, &c);
	if (err == -EREMOVED)
		return set_on_removed(req, node, &c);
	if (err)
		return reply_status(req, err);
	if (to_set && c.proc == RIO_FS_SETATTR)
		unstable_set(&c, node);
	node_grew_in_kernel(node, le64toh(c.res.change.attr.size));
	reply_set(req, node, &(struct rio_backing_seen){ c.asked_ns, c.res.change.attr });
}

/* FUSE asks only on a mount without default_permissions. */
void op_access(fuse_req_t req, fuse_ino_t id, int mask)
{
	struct call c = { .proc = RIO_FS_ACCESS, .req = req, .args.access.mask = htole32(mask) };
	struct node *node = node_of(id);
	int err = lookup_error_take(req, node) ?: call_on_held(&c, node);

	reply_status(req, err == -EREMOVED ? 0 : err);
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
	struct node *node = node_of(id);
	int err = lookup_error_take(req, node) ?: call_on_held(&c, node);

	/* The node can be forgotten before the write of the reply has returned. */
	if (err == -EREMOVED && node->target)
		c.reply_len = stpcpy(target, node->target) - target;
	else if (err)
		return reply_status(req, err == -EREMOVED ? -ESTALE : err);
	target[c.reply_len] = '\0';
	fuse_reply_readlink(req, target);
}
