/* SPDX-License-Identifier: GPL-2.0 */
/* From a MOUNTPOINT on the command line to its mount, which may be dead. */
#ifndef RIOCTL_MOUNT_PATH_H
#define RIOCTL_MOUNT_PATH_H

#include <limits.h>
#include <sys/types.h>

#include "rioctl.h"

struct mount_path {
	char path[PATH_MAX];
	char label[RIO_DEV_LABEL_MAX];	/* of a session that was mounted there */
	dev_t dev;			/* of the riofs mount there, or 0 */
	bool foreign;			/* it is in another mount namespace */
};

void mount_path_find(struct mount_path *target, const char *path);

#endif /* RIOCTL_MOUNT_PATH_H */
