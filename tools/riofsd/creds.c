// SPDX-License-Identifier: GPL-2.0
/*
 * Lets one thread act as a client's user, so that the kernel makes every
 * permission check, charges quotas and clears setuid bits.
 *
 * The effective uid changes, not just the fsuid, because that also drops the
 * capabilities outside the file system set, such as the one for trusted.*
 * attributes. These are raw system calls: libc's would change every thread.
 *
 * The event loop must never change its credentials, not even for a moment.
 * The kernel refuses commands on an RDMA descriptor from any credentials but
 * the very ones that opened it.
 */
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "creds.h"
#include "pool.h"

#define FEW_GROUPS	64

/* The credentials that this thread has now. A list of groups too long to keep is set each time. */
static __thread struct {
	uid_t uid;
	gid_t gid;
	size_t ngroups;
	gid_t groups[FEW_GROUPS];
	bool own_umask;
	mode_t umask;
} now;

/* Without CAP_SYS_RESOURCE, writes made by the event loop obey quotas too. */
int creds_init(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3];

	if (setgroups(0, NULL) || setegid(0) || syscall(SYS_capget, &header, caps))
		return -errno;
	caps[0].effective &= ~CAP_TO_MASK(CAP_SYS_RESOURCE);
	caps[0].permitted &= ~CAP_TO_MASK(CAP_SYS_RESOURCE);
	return syscall(SYS_capset, &header, caps) ? -errno : 0;
}

static int set_uid(uid_t uid)
{
	if (now.uid != uid && syscall(SYS_setresuid, -1, uid, -1))
		return -errno;
	now.uid = uid;
	return 0;
}

int creds_become_server(void)
{
	return set_uid(0);
}

static int set_groups(const gid_t *groups, size_t n)
{
	size_t size = n * sizeof(*groups);

	if (n == now.ngroups && n <= FEW_GROUPS && !memcmp(groups, now.groups, size))
		return 0;
	if (creds_become_server() || syscall(SYS_setgroups, n, groups))
		return -errno;
	now.ngroups = n;
	if (n <= FEW_GROUPS)
		memcpy(now.groups, groups, size);
	return 0;
}

static int take_groups(const struct request *req, const struct rights *rights)
{
	size_t n = req->ngroups;
	gid_t few[FEW_GROUPS];
	gid_t *groups = n <= FEW_GROUPS ? few : calloc(n, sizeof(*groups));
	int err;

	if (!groups)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++)
		groups[i] = squash_gid(rights, request_group(req, i));
	err = set_groups(groups, n);
	if (groups != few)
		free(groups);
	return err;
}

/* On the event loop, anyone but root gives NEED_WORKER. */
int creds_become(uid_t uid, gid_t gid, const struct request *groups, const struct rights *rights)
{
	int err;

	if (!on_worker())
		return uid || gid ? NEED_WORKER : 0;

	err = take_groups(groups, rights);
	if (err)
		return err;
	if (gid != now.gid) {
		if (creds_become_server() || syscall(SYS_setresgid, -1, gid, -1))
			return -errno;
		now.gid = gid;
	}
	return uid == now.uid ? 0 : creds_become_server() ?: set_uid(uid);
}

/* Whether this thread is that user already, with whichever groups its last call had. */
bool creds_are(uid_t uid, gid_t gid)
{
	return now.uid == uid && now.gid == gid;
}

/* The kernel applies the umask, since only it knows about default ACLs. */
int creds_umask(mode_t mask)
{
	if (now.own_umask && now.umask == mask)
		return 0;
	if (!now.own_umask && unshare(CLONE_FS))
		return -errno;
	umask(mask);
	now.own_umask = true;
	now.umask = mask;
	return 0;
}
