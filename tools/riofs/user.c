// SPDX-License-Identifier: GPL-2.0
/* FUSE sends a caller's uid and gid. The groups have to be fetched. */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "hash.h"
#include "lease.h"
#include "mount.h"
#include "session.h"
#include "user.h"

#define USUAL_GROUPS	64

/* The module of release 0.1.0 cannot tell, and reading /proc costs as much as a call. */
static int fetch(fuse_req_t req, int room, gid_t *groups)
{
	struct rio_dev_groups arg = {
		.size = sizeof(arg),
		.pid = fuse_req_ctx(req)->pid,
		.room = room,
		.groups = (uintptr_t)groups,
	};
	int count;

	if (!fuse_req_ctx(req)->uid && !mnt.squashed)
		return 0;
	count = ioctl(rio_fd(session.rio), RIO_DEV_ADMIN_GROUPS, &arg);
	if (count < 0 && errno != ESRCH)
		count = fuse_req_getgroups(req, room, groups);
	/* A process outside our PID namespace goes without. */
	return count < 0 ? 0 : count;
}

gid_t *user_groups(fuse_req_t req, size_t extra, int *count)
{
	for (int room = USUAL_GROUPS;; room = *count) {
		gid_t *groups = malloc(room * sizeof(*groups) + extra);

		*count = groups && req ? fetch(req, room, groups) : 0;
		if (*count <= room)
			return groups;
		free(groups);
	}
}

uint64_t user_id(fuse_req_t req)
{
	const struct fuse_ctx *ctx = fuse_req_ctx(req);
	int count;
	gid_t *groups = leases_on() ? user_groups(req, 0, &count) : NULL;
	uint64_t hash;

	if (!groups)
		return 0;
	hash = hash_bytes((uint64_t)ctx->uid << 32 | ctx->gid, &count, sizeof(count));
	hash = hash_bytes(hash, groups, count * sizeof(*groups));
	free(groups);
	return (hash & ~7ULL) | 8;
}
