// SPDX-License-Identifier: GPL-2.0
/*
 * On CephFS two hosts that append at once can find the same end. So gateways take turns, by a
 * lock on a file of their own: one on the file itself would meet its users' locks.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "private.h"

#define DEADLOCK_PAUSE_US	1000

static int appends_fd = -1;

int appends_open(void)
{
	appends_fd = openat(cluster_fd, "appends", O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	return appends_fd < 0 ? -errno : 0;
}

static int set(const struct fid *fid, int command, short type)
{
	struct flock lock = { .l_type = type, .l_len = 1 };
	struct fid anywhere = *fid;

	anywhere.dev = 0;
	lock.l_start = (off_t)(fid_hash(&anywhere) >> 2);
	return sys(fcntl(appends_fd, command, &lock));
}

/* To Ceph all threads of a gateway are one owner, so it may see a deadlock where there is none. */
int cluster_append_begin(const struct fid *fid)
{
	int err;

	orphan_risk_begin();
	while ((err = set(fid, F_OFD_SETLKW, F_WRLCK)) == -EDEADLK || err == -EINTR)
		usleep(arc4random_uniform(DEADLOCK_PAUSE_US));
	orphan_risk_end();
	return err;
}

void cluster_append_end(const struct fid *fid)
{
	set(fid, F_OFD_SETLK, F_UNLCK);
}
