// SPDX-License-Identifier: GPL-2.0
/*
 * The server keeps a removed file only while it is open there. It does not hear of
 * working directories, open directories, FIFOs or O_PATH, and so gives ESTALE for
 * them. The daemon then answers from the node's last attributes, with no links.
 *
 * ESTALE is also what makes the kernel walk a path again after it has followed a
 * cached name, and a request does not say how its node was reached. So the error
 * stands for as long as the kernel trusts a name of the node.
 */
#include <stdlib.h>
#include <string.h>

#include "alias.h"
#include "cache.h"
#include "data.h"
#include "mount.h"
#include "removed.h"

#define NOBODY	65534

static int get_attr(fuse_req_t req, struct node *node)
{
	struct call c = { .proc = RIO_FS_GETATTR, .req = req };

	return call_on(&c, node);
}

int check_root(fuse_req_t req)
{
	return get_attr(req, node_of(FUSE_ROOT_ID));
}

static bool may_have_followed_name(const struct call *c, struct node *node, mode_t mode)
{
	if (!alias_is_trusted(node))
		return false;
	switch (c->proc) {
	case RIO_FS_READDIR:
	case RIO_FS_FSYNCDIR:
		return false;
	case RIO_FS_GETATTR:
	case RIO_FS_STATFS:
		/* fstat() has no second try, and old attributes are allowed until then. */
		return S_ISDIR(mode) ? !node->listings : !S_ISFIFO(mode);
	case RIO_FS_ACCESS:
	case RIO_FS_LOOKUP:
		return node_first_try(node, c->req);
	default:
		return true;
	}
}

/* A server that has forgotten a file's name cannot tell that it is in the export. */
static int look_up_again(fuse_req_t req, struct node *node)
{
	char name[RIO_FS_NAME_MAX + 1];
	struct call c = { .proc = RIO_FS_LOOKUP, .req = req, .name = name };
	struct node *dir = node_hold_id(alias_of(node, name));
	int err;

	if (!dir)
		return -ESTALE;
	err = call_on(&c, dir);
	node_forget(req, dir, 1);
	if (err)
		return err == -ENOENT ? -ESTALE : err;
	return memcmp(&c.res.entry.fh, &node->fh, sizeof(node->fh)) ? -ESTALE : 0;
}

int removed_explain(const struct call *c, struct node *node)
{
	struct rio_backing_seen seen;
	mode_t mode;
	int err;

	node_cached_attr(node, &seen);
	mode = le32toh(seen.attr.mode);
	/* An open file that the server has lost must not look as if its data were there. */
	if (node->id == FUSE_ROOT_ID || node_is_open(node) || may_have_followed_name(c, node, mode))
		return -ESTALE;
	if (!seen.attr.nlink)
		return -EREMOVED;

	/* The error may have been about something else that the call names. */
	if (c->proc != RIO_FS_GETATTR && get_attr(c->req, node) != -ESTALE)
		return -ESTALE;
	err = S_ISDIR(mode) ? -ESTALE : look_up_again(c->req, node);
	if (err != -ESTALE)
		return err;
	/* An export that was withdrawn must not look empty. */
	err = check_root(c->req);
	if (err)
		return err;

	pthread_mutex_lock(&node->lock);
	node->seen.attr.nlink = 0;
	node->presumed_removed = true;
	node_save_attr(node);
	pthread_mutex_unlock(&node->lock);
	return -EREMOVED;
}

int call_on_held(struct call *c, struct node *node)
{
	int err = call_on(c, node);

	return err == -ESTALE ? removed_explain(c, node) ?: call_on(c, node) : err;
}

int call_in(struct call *c, struct node *dir)
{
	int err = call_on_held(c, dir);

	return err == -EREMOVED ? -ENOENT : err;
}

static struct rio_fs_attr last_attr(struct node *node)
{
	struct rio_fs_attr attr;

	pthread_mutex_lock(&node->lock);
	attr = node->seen.attr;
	pthread_mutex_unlock(&node->lock);
	return attr;
}

static void keep_target(fuse_req_t req, struct node *link)
{
	char target[RIO_FS_PATH_MAX];
	struct call c = {
		.proc = RIO_FS_READLINK,
		.req = req,
		.reply = target,
		.reply_max = sizeof(target),
	};

	if (link->target || call_on(&c, link))
		return;
	pthread_mutex_lock(&link->lock);
	if (!link->target)
		link->target = strndup(target, c.reply_len);
	pthread_mutex_unlock(&link->lock);
}

struct node *removal_begin(fuse_req_t req, struct node *dir, const char *name)
{
	struct node *victim = alias_hold(dir, name);

	if (victim && S_ISLNK(le32toh(last_attr(victim).mode)))
		keep_target(req, victim);
	return victim;
}

/* Another client may have given the name to another file. */
static bool is_same_file(struct node *node, const struct rio_fs_attr *attr)
{
	struct rio_fs_attr last = last_attr(node);

	return attr->ino == last.ino && !(le32toh(attr->mode ^ last.mode) & S_IFMT);
}

void removal_end(const struct call *c, struct node *victim, const struct rio_fs_attr *after)
{
	if (!victim)
		return;
	if (after && !after->nlink && is_same_file(victim, after)) {
		aliases_drop(victim);
		node_update_attr(victim, after, c->asked_ns);
		/* That tells the data path not to keep its cache. */
		data_path->correct(victim, &(struct rio_backing_seen){ c->asked_ns, *after });
	}
	node_forget(c->req, victim, 1);
}

/* A directory that is missing after a restart may have been lost in a crash. */
int removed_sync(fuse_req_t req, struct node *dir)
{
	struct call c = { .proc = RIO_FS_FSYNCDIR, .req = req };
	bool certain;

	if (call_on_held(&c, dir) != -EREMOVED)
		return -ESTALE;
	pthread_mutex_lock(&dir->lock);
	certain = !dir->presumed_removed || c.epoch == dir->epoch;
	pthread_mutex_unlock(&dir->lock);
	return certain ? 0 : -ESTALE;
}

static void set_owner(struct rio_fs_attr *attr, const struct rio_fs_set *set)
{
	uint32_t valid = le32toh(set->valid), mode = le32toh(attr->mode);

	if (valid & RIO_FS_SET_UID && set->uid != htole32(-1))
		attr->uid = set->uid;
	if (valid & RIO_FS_SET_GID)
		attr->gid = set->gid;
	if (!S_ISDIR(mode))
		attr->mode = htole32(mode & ~(S_ISUID | (mode & S_IXGRP ? S_ISGID : 0)));
}

static void apply(struct rio_fs_attr *attr, const struct rio_fs_set *set)
{
	uint32_t valid = le32toh(set->valid);
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	attr->ctime = (struct rio_fs_time){ htole64(now.tv_sec), htole32(now.tv_nsec), 0 };
	if (valid & (RIO_FS_SET_UID | RIO_FS_SET_GID))
		set_owner(attr, set);
	if (valid & RIO_FS_SET_MODE)
		attr->mode = (attr->mode & htole32(S_IFMT)) | set->mode;
	if (valid & (RIO_FS_SET_ATIME | RIO_FS_SET_ATIME_NOW))
		attr->atime = valid & RIO_FS_SET_ATIME_NOW ? attr->ctime : set->atime;
	if (valid & (RIO_FS_SET_MTIME | RIO_FS_SET_MTIME_NOW))
		attr->mtime = valid & RIO_FS_SET_MTIME_NOW ? attr->ctime : set->mtime;
}

/* The kernel has checked the caller's right, but does not know that root is squashed. */
static bool nobody_may(const struct rio_fs_attr *attr, const struct rio_fs_set *set)
{
	uint32_t valid = le32toh(set->valid);

	if (valid == (RIO_FS_SET_ATIME | RIO_FS_SET_ATIME_NOW | RIO_FS_SET_MTIME |
		      RIO_FS_SET_MTIME_NOW) && le32toh(attr->mode) & S_IWOTH)
		return true;
	if (valid & RIO_FS_SET_UID && set->uid != attr->uid && set->uid != htole32(-1))
		return false;
	if (valid & RIO_FS_SET_GID && set->gid != attr->gid && set->gid != htole32(NOBODY))
		return false;
	return attr->uid == htole32(NOBODY);
}

int removed_set(struct call *c, struct node *node)
{
	const struct rio_fs_set *set = &c->args.setattr.set;
	struct rio_fs_attr *attr = &node->seen.attr;
	int err = 0;

	pthread_mutex_lock(&node->lock);
	/* A regular file that is not found may only have been renamed. */
	if (le32toh(set->valid) & RIO_FS_SET_SIZE ||
	    (node->presumed_removed && S_ISREG(le32toh(attr->mode))))
		err = -ESTALE;
	else if (mnt.squashed && c->req && !fuse_req_ctx(c->req)->uid && !nobody_may(attr, set))
		err = -EPERM;
	else
		apply(attr, set);
	node_save_attr(node);
	c->res.change.attr = *attr;
	pthread_mutex_unlock(&node->lock);
	return err;
}
