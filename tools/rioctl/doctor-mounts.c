// SPDX-License-Identifier: GPL-2.0
/* The doctor's check of the mounts. What ails their connections, the check of sessions says. */
#include <string.h>
#include <unistd.h>

#include "common/escape.h"
#include "doctor.h"
#include "mount-state.h"

static void check_mount(const char *point, const struct mount_state *state)
{
	switch (state->health) {
	case HEALTH_DEAD:
		report(FAILURE, "mounts", "the mount on %s is dead: %s", point, state->trouble);
		advise("umount -l MOUNTPOINT, and mount it again. The system log says what happened.");
		break;
	case HEALTH_STUCK:
		report(FAILURE, "mounts", "the mount on %s is stuck: %s", point, state->trouble);
		advise("rioctl restart MOUNTPOINT");
		break;
	case HEALTH_UNSUPERVISED:
		report(WARNING, "mounts", "the mount on %s works, but %s", point, state->trouble);
		advise("unmount it and mount it again, when that suits you");
		break;
	default:
		report(GOOD, "mounts", "the mount on %s has its daemon", point);
	}
}

void check_mounts(struct rio *rio)
{
	static struct mount_state state;
	struct rio_mounts mount;

	if (!rio && !access("/sys/module/rio", F_OK))
		return;
	rio_mounts_open(&mount, RIO_OWN_MOUNTS);
	while (rio_mounts_next(&mount))
		if (!strcmp(mount.type, RIO_MOUNT_TYPE) && mount_examine(rio, &mount, &state))
			check_mount(RIO_ESCAPED(mount.point), &state);
	rio_mounts_close(&mount);
}
