// SPDX-License-Identifier: GPL-2.0
/*
 * Stable storage: syncs, the verifier, and which changes wait for the disk.
 *
 * A client can write data again, and with RIO_FS_FEATURE_UNSTABLE it can tell
 * that a name or an attribute was lost. Every other change is synced before
 * its reply.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cluster/cluster.h"
#include "creds.h"
#include "desc.h"
#include "log.h"
#include "options.h"
#include "stable.h"

static uint64_t first_verifier;
static uint64_t retired_failures;	/* the most of any; under live_exports_lock */

void verifiers_init(uint64_t first)
{
	first_verifier = first;
}

/* It changes when a sync fails. Read it before an unstable change, and after a sync. */
uint64_t verifier_of(const struct op *op)
{
	return first_verifier + op->client->verifier + op->export->failed_syncs;
}

/*
 * Puts the export among the live ones. It may have been served before in this run, and must not
 * go back to a verifier under which it has lost something.
 */
void verifier_begin(struct export *export)
{
	const struct export *other;

	pthread_mutex_lock(&live_exports_lock);
	export->failed_syncs = retired_failures;
	LIST_FOREACH(other, &live_exports, entry)
		if (other->root.dev == export->root.dev)
			export->failed_syncs = MAX(export->failed_syncs, other->failed_syncs);
	LIST_INSERT_HEAD(&live_exports, export, entry);
	pthread_mutex_unlock(&live_exports_lock);
}

void verifier_end(struct export *export)
{
	pthread_mutex_lock(&live_exports_lock);
	retired_failures = MAX(retired_failures, export->failed_syncs);
	LIST_REMOVE(export, entry);
	pthread_mutex_unlock(&live_exports_lock);
}

/* The verifier for the next run: the highest, so no export has lost writes made under it. */
uint64_t verifier_to_keep(void)
{
	const struct export *export;
	uint64_t most = retired_failures;

	LIST_FOREACH(export, &live_exports, entry)
		most = MAX(most, export->failed_syncs);
	return first_verifier + most;
}

/* Exports of one file system can share files, so the failure counts for each of them. */
static int sync_failed(const struct export *export, int err)
{
	struct export *other;

	pthread_mutex_lock(&live_exports_lock);
	LIST_FOREACH(other, &live_exports, entry)
		if (other->root.dev == export->root.dev)
			other->failed_syncs++;
	pthread_mutex_unlock(&live_exports_lock);
	say_limited("a sync failed on %s: %s; clients must send their unstable writes again",
		    export->path, strerror(-err));
	return err;
}

/*
 * The kernel reports a writeback error to just one sync on a descriptor, and
 * all sessions share ours. So a sync that succeeded waits for those that ran
 * beside it, and fails if any has failed since @failed_before was read.
 */
int desc_sync(const struct desc *desc, bool data_only, unsigned int failed_before)
{
	struct node *node = desc->node;
	bool set_anew;
	int err;

	pthread_rwlock_rdlock(&node->sync_lock);
	node->dirty = false;
	set_anew = node->set_anew && atomic_exchange(&node->set_anew, false);
	err = sys(data_only ? fdatasync(desc->fd) : fsync(desc->fd));
	if (!err && set_anew)
		err = cluster_push_attributes(desc->fd);
	if (err) {
		sync_failed(desc->export, err);
		node->failed_syncs++;
	}
	pthread_rwlock_unlock(&node->sync_lock);
	if (err)
		return err;

	pthread_rwlock_wrlock(&node->sync_lock);
	pthread_rwlock_unlock(&node->sync_lock);
	return node->failed_syncs == failed_before ? 0 : -EIO;
}

/* Syncs the folder or regular file that an O_PATH descriptor leads to, as the server. */
int path_sync(const struct export *export, int path_fd)
{
	int fd, err;

	if (export->in_memory)
		return 0;
	fd = creds_become_server() ?: sys(open(FD_PATH(path_fd), O_RDONLY | O_CLOEXEC));
	if (fd < 0)
		return fd;
	err = fsync(fd) ? sync_failed(export, -errno) : 0;
	close(fd);
	return err;
}

int export_sync(const struct export *export)
{
	return syncfs(export->root_fd) ? sync_failed(export, -errno) : 0;
}

/*
 * Syncs the call's file. Only regular files and folders can be synced, and a file without a name
 * does not survive a crash anyway.
 */
int file_stabilize(const struct op *op)
{
	if ((!S_ISREG(op->st.st_mode) && !S_ISDIR(op->st.st_mode)) || !op->st.st_nlink)
		return 0;
	return path_sync(op->export, op->fd) ?: options.cluster ? cluster_push_attributes(op->fd) : 0;
}

bool may_be_unstable(const struct op *op)
{
	return op->client->features & RIO_FS_FEATURE_UNSTABLE;
}

/*
 * The call has changed names in the folder op->fd. Syncs the folder or, if the client allows
 * unstable changes, adds the verifier and the tag @moved to the reply.
 */
int names_stabilize(struct op *op, uint64_t moved)
{
	struct rio_fs_unstable trailer = { htole64(op->verifier), htole64(moved) };

	if (!may_be_unstable(op))
		return path_sync(op->export, op->fd);
	memcpy(op->res_bytes + op->req.form->res_len, &trailer, sizeof(trailer));
	op->trailer_len = sizeof(trailer);
	return 0;
}
