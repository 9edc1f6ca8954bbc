// SPDX-License-Identifier: GPL-2.0
/*
 * The size of the file system.
 *
 * umount(8) calls statfs() to learn the type of what it is to unmount, and FUSE
 * passes that on. So a server that does not answer is not waited for: the
 * caller gets the last figures that it gave.
 */
#include <pthread.h>
#include <sys/statvfs.h>

#include "clock.h"
#include "lookup_error.h"
#include "ops.h"
#include "removed.h"
#include "statfs.h"

#define PATIENCE_MS	2000

/* Guards the last figures, which are in the store. */
static pthread_mutex_t last_lock = PTHREAD_MUTEX_INITIALIZER;

/* A soft mount whose time is up gives the same error as our deadline, but at once. */
static bool waited_in_vain(const struct call *c)
{
	return c->rio_error == -ETIMEDOUT && now_ns() - c->asked_ns > PATIENCE_MS / 2 * NS_PER_MS;
}

static int fetch(fuse_req_t req, fuse_ino_t id, struct rio_fs_statfs_res *res)
{
	struct call c = { .proc = RIO_FS_STATFS, .req = req, .timeout_ms = PATIENCE_MS };
	int err = call_on_held(&c, node_of(id));

	if (err == -EREMOVED)
		err = call_on(&c, node_of(FUSE_ROOT_ID));
	pthread_mutex_lock(&last_lock);
	if (!err)
		store->statfs = c.res.statfs;
	else if (store->statfs.bsize && waited_in_vain(&c))
		err = 0;
	*res = store->statfs;
	pthread_mutex_unlock(&last_lock);
	return err;
}

void statfs_start(void)
{
	struct rio_fs_statfs_res unused;

	fetch(NULL, FUSE_ROOT_ID, &unused);
}

void op_statfs(fuse_req_t req, fuse_ino_t id)
{
	struct rio_fs_statfs_res res;
	int err = lookup_error_take(req, node_of(id)) ?: fetch(req, id, &res);

	if (err)
		return reply_status(req, err);
	fuse_reply_statfs(req, &(struct statvfs){
		.f_bsize = le32toh(res.bsize),
		.f_frsize = le32toh(res.frsize),
		.f_blocks = le64toh(res.blocks),
		.f_bfree = le64toh(res.bfree),
		.f_bavail = le64toh(res.bavail),
		.f_files = le64toh(res.files),
		.f_ffree = le64toh(res.ffree),
		.f_namemax = le32toh(res.namelen),
	});
}
