// SPDX-License-Identifier: GPL-2.0
/*
 * LOOKUP. The event loop cannot act as a user, and must not wait for a disk. It answers all the
 * same where the folder's mode alone lets the user in, and the kernel has the name cached.
 * Everything else, every refusal included, is left to a worker and so to the kernel.
 */
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "creds.h"
#include "describe.h"
#include "folder.h"
#include "handlers.h"

int do_lookup(struct op *op)
{
	int err = describe_name(op, op->req.name, &op->res.entry);

	if (on_worker() && (!err || err == -ENOENT))
		describe_learn(op);
	return err;
}

static bool is_in_group(const struct op *op, gid_t gid)
{
	for (size_t i = 0; i < op->req.ngroups; i++)
		if (squash_gid(&op->rights, request_group(&op->req, i)) == gid)
			return true;
	return op->gid == gid;
}

static bool mode_lets_search(const struct op *op, const struct stat *st)
{
	if (op->uid == st->st_uid)
		return st->st_mode & S_IXUSR;
	return st->st_mode & (is_in_group(op, st->st_gid) ? S_IXGRP : S_IXOTH);
}

struct closing {
	struct job job;
	int fd;
};

static void close_on_worker(struct job *job)
{
	struct closing *closing = container_of(job, struct closing, job);

	close(closing->fd);
	free(closing);
}

/* If the file was removed meanwhile, closing it frees its space. */
static void release(const struct op *op, int fd, bool removed)
{
	struct closing *closing = removed ? malloc(sizeof(*closing)) : NULL;

	if (!closing) {
		close(fd);
		return;
	}
	*closing = (struct closing){ .job.run = close_on_worker, .fd = fd };
	pool_submit(export_pool(op->export), &closing->job);
}

static int stat_cached(const struct op *op, int dir, const char *name, struct stat *st)
{
	struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
				.resolve = RESOLVE_CACHED };
	int fd = sys(syscall(SYS_openat2, dir, name, &how, sizeof(how))), err;

	if (fd < 0)
		return fd;
	err = sys(fstat(fd, st));
	release(op, fd, err || !st->st_nlink);
	return err;
}

static int look_up_in(struct op *op, int dir)
{
	const struct export *export = op->export;
	struct stat st;
	int err;

	if (fstat(dir, &st) || !st.st_nlink || !mode_lets_search(op, &st) ||
	    !describe_lacks_acl(op, &st))
		return NEED_WORKER;
	/* As export_contains(). */
	if (!export->whole_fs && !fid_equal(&op->fid, &export->root) &&
	    stat_cached(op, dir, "..", &st))
		return NEED_WORKER;
	err = stat_cached(op, dir, op->req.name, &st);
	if (err == -ENOENT)
		return err;
	return !err && describe_known(op, &st, &op->res.entry) ? 0 : NEED_WORKER;
}

int lookup_on_loop(struct op *op)
{
	struct desc *folder = op->export->local ? folder_find(op) : NULL;
	int err;

	if (!folder)
		return NEED_WORKER;
	err = look_up_in(op, folder->fd);
	desc_put(folder);
	return err;
}
