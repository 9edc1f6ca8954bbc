// SPDX-License-Identifier: GPL-2.0
/*
 * FUSE sends the same requests before a write as for chown(-1, -1): a removal of
 * the capabilities, and a SETATTR that sets nothing. A writer need not own the
 * file, so its right to those comes from an open. Only a caller that could write
 * may use one. Anyone else's request is a chown(), for the server to judge.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "cache.h"
#include "data.h"
#include "file.h"
#include "mount.h"
#include "ops.h"
#include "privileges.h"

/*
 * The mode of a link in /proc/PID/fd shows how its descriptor was opened.
 * AT_STATX_DONT_SYNC keeps FUSE from sending us a request.
 */
static bool writes_to(int fds, const char *name, uint64_t ino)
{
	struct statx stx;
	struct stat link;

	if (fds < 0 || fstatat(fds, name, &link, AT_SYMLINK_NOFOLLOW))
		return false;
	return link.st_mode & S_IWUSR &&
	       !statx(fds, name, AT_STATX_DONT_SYNC, STATX_INO, &stx) && stx.stx_ino == ino &&
	       makedev(stx.stx_dev_major, stx.stx_dev_minor) == store->watch.dev;
}

/* A descriptor may have come from another user, or from before a change of user. */
static bool has_descriptor(pid_t pid, struct node *node)
{
	struct rio_backing_seen seen;
	const struct dirent *fd;
	bool found = false;
	char path[32];
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = opendir(path);
	if (!fds)
		return false;
	node_cached_attr(node, &seen);
	while (!found && (fd = readdir(fds)))
		found = writes_to(dirfd(fds), fd->d_name, le64toh(seen.attr.ino));
	closedir(fds);
	return found;
}

/* Finds an open through which the caller can write, and prefers its own. */
static bool find_writer(fuse_req_t req, struct node *node, struct rio_fs_file *remote,
			uid_t *opener)
{
	const struct fuse_ctx *ctx = fuse_req_ctx(req);
	struct file *file, *writer = NULL;

	pthread_mutex_lock(&node->lock);
	LIST_FOREACH(file, &node->files, entry)
		if (file->writes && (!writer || file->opener == ctx->uid))
			writer = file;
	if (writer) {
		*remote = writer->remote;
		*opener = writer->opener;
	}
	pthread_mutex_unlock(&node->lock);
	return writer && (*opener == ctx->uid || has_descriptor(ctx->pid, node));
}

static void prepare_chown(struct call *c)
{
	c->args.setattr.set.valid = htole32(RIO_FS_SET_UID);
	c->args.setattr.set.uid = htole32(-1);
}

static void prepare_as_opener(struct call *c, const struct rio_fs_file *remote)
{
	c->proc = RIO_FS_FSETATTR;
	c->args.fsetattr = (struct rio_fs_fsetattr_args){ .file = *remote };
}

/* Root's write keeps setuid bits, so it comes here only if it has just cleared capabilities. */
static bool may_be_writing(fuse_req_t req, struct node *node)
{
	const struct fuse_ctx *ctx = fuse_req_ctx(req);
	bool cleared;

	pthread_mutex_lock(&node->lock);
	cleared = node->clearing == ctx->pid;
	node->clearing = 0;
	pthread_mutex_unlock(&node->lock);
	return cleared || ctx->uid || mnt.squashed;
}

void privileges_prepare_drop(struct call *c, struct node *node)
{
	struct rio_fs_file remote;
	uid_t opener;

	if (!may_be_writing(c->req, node) || !find_writer(c->req, node, &remote, &opener)) {
		prepare_chown(c);
	} else if (opener || !fuse_req_ctx(c->req)->uid || mnt.squashed) {
		prepare_as_opener(c, &remote);
	} else {
		/* Root's open would keep the bits, though root has passed it on. */
		c->req = NULL;
		prepare_chown(c);
	}
}

int privileges_after_removal(const struct call *c, struct node *node, int err)
{
	struct rio_fs_file remote;
	struct call drop = {};
	uid_t opener;

	/* The server knows nothing of descriptors that were passed on. */
	if (err == -EPERM && find_writer(c->req, node, &remote, &opener)) {
		prepare_as_opener(&drop, &remote);
		err = change_node(node, &drop);
	}
	pthread_mutex_lock(&node->lock);
	node->clearing = err ? 0 : fuse_req_ctx(c->req)->pid;
	pthread_mutex_unlock(&node->lock);
	return err;
}
