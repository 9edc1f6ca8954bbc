/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Which mount a session serves. A riofs daemon writes this down, so that rioctl
 * can tell without the daemon's help.
 */
#ifndef RIO_COMMON_RECORD_H
#define RIO_COMMON_RECORD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define RIO_RECORDS	"/run/riofs"
#define RIO_MOUNT_TYPE	"fuse.riofs"

struct rio_record {
	dev_t dev;		/* of the mount */
	uint64_t made_ns;	/* a session can outlive its mount, whose number is reused */
	bool made_here;		/* in the reader's mount namespace */
};

/* Returns 0 or a negative errno. */
int rio_record_write(uint64_t session_id, dev_t dev);
bool rio_record_read(uint64_t session_id, struct rio_record *record);
void rio_record_remove(uint64_t session_id);

#endif /* RIO_COMMON_RECORD_H */
