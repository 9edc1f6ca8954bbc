/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Which mount a session serves, and how. riofs writes this down, so that rioctl can tell
 * without the daemon's help.
 */
#ifndef RIO_COMMON_RECORD_H
#define RIO_COMMON_RECORD_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define RIO_RECORDS		"/run/riofs"
#define RIO_RECORD_SOCKET	".socket"
#define RIO_RECORD_PATH_MAX	64
#define RIO_MOUNT_TYPE		"fuse.riofs"
#define RIO_MOUNT_OPTIONS_MAX	(PATH_MAX + 3072)

/* Why a mount's daemon cannot be replaced. */
enum rio_obstacle {
	RIO_OBSTACLE_NONE,
	RIO_OBSTACLE_RELEASE,
	RIO_OBSTACLE_KERNEL,
	RIO_OBSTACLE_MODULE,
	RIO_OBSTACLE_RIGHTS,
	RIO_OBSTACLE_SUPERVISOR,
};

struct rio_record {
	dev_t dev;		/* of the mount */
	uint64_t made_ns;	/* a session can outlive its mount, whose number is reused */
	bool made_here;		/* in the reader's mount namespace; not written */
	unsigned int obstacle;	/* this and the rest are 0 until the first daemon has started */
	pid_t daemon;
	pid_t supervisor;
	unsigned int restarts;
	bool passthrough;
	bool outdated;		/* at the last restart, the installed program did not start */
	char options[RIO_MOUNT_OPTIONS_MAX];
};

const char *rio_record_path(char path[RIO_RECORD_PATH_MAX], uint64_t session_id,
			    const char *suffix);
/* Returns 0 or a negative errno. */
int rio_record_write(uint64_t session_id, const struct rio_record *record);
bool rio_record_read(uint64_t session_id, struct rio_record *record);
/* Returns the id of the session that last had a mount with this number, or 0. */
uint64_t rio_record_find(dev_t dev, struct rio_record *record);
void rio_record_remove(uint64_t session_id);
/* A clause that can follow "as". */
const char *rio_obstacle_text(unsigned int obstacle);

#endif /* RIO_COMMON_RECORD_H */
