// SPDX-License-Identifier: GPL-2.0
/*
 * If a process is killed while it asks CephFS for a lock, the MDS may grant that to nobody: the
 * kernel has stopped waiting, so it never unlocks. Such an orphan lasts as long as the mount. So
 * a run counts those requests in a mapped file, which outlives the process, and the next run does
 * not start on a mount that may have one. That leaves the mount to be fenced or replaced.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../log.h"
#include "private.h"

/* It means something only to the mount that it names, so it is never synced. */
struct requests {
	char ceph_client[CEPH_CLIENT_MAX];
	atomic_uint under_way;
};

static struct requests *requests = &(struct requests){};

void orphan_risk_begin(void)
{
	requests->under_way++;
}

void orphan_risk_end(void)
{
	requests->under_way--;
}

int orphans_rule_out(void)
{
	const char *path = STATE_PATH("locking");
	struct requests *last = MAP_FAILED;
	int fd;

	if (!own_ceph_client[0])
		return 0;
	fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd >= 0)
		errno = posix_fallocate(fd, 0, sizeof(*last));
	if (fd >= 0 && !errno)
		last = mmap(NULL, sizeof(*last), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (last == MAP_FAILED)
		return fail("cannot write %s: %m", path);
	close(fd);
	if (last->under_way && !memcmp(last->ceph_client, own_ceph_client, CEPH_CLIENT_MAX))
		return fail("the last riofsd was killed while it asked for a lock, which CephFS may now keep for ever; mount the file system of %s anew",
			    options.cluster);
	last->under_way = 0;
	memcpy(last->ceph_client, own_ceph_client, CEPH_CLIENT_MAX);
	requests = last;
	return 0;
}
