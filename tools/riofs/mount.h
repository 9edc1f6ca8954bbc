/* SPDX-License-Identifier: GPL-2.0 */
/* The one mount that this process serves. */
#ifndef RIOFS_MOUNT_H
#define RIOFS_MOUNT_H

#include <fuse_lowlevel.h>
#include <stdbool.h>
#include <stdint.h>

#include "store.h"

/* Fixed before the first worker starts, but for the atomic members. */
struct mount {
	struct fuse_session *fuse;
	int fuse_fd;
	const char *mountpoint;
	const char *fixed_options;
	bool squashed;			/* the server treats root as the user nobody */
	bool anonymous;			/* and every other user too; set only for the set-up */
	bool maps_direct_io;		/* FUSE can map a file that bypasses its cache */
	bool can_expire;		/* a name, without unhooking it */
	pid_t supervisor;

	/* These follow from the store's settings. */
	_Atomic uint64_t file_cache_ns;	/* how long what has no lease is trusted */
	_Atomic uint64_t dir_cache_ns;
	_Atomic enum store_lookups lookups;
	_Atomic bool wants_leases;
	_Atomic bool sync;		/* each write is stable when it returns */
	_Atomic bool dirsync;		/* and each change of a name or an attribute */
};

extern struct mount mnt;

void mount_load_settings(void);
/* Fails, and says so, if @source is mounted on @path and has a daemon. */
int mount_check_vacant(const char *source, const char *path);
/* Mounts @mnt.fuse. The functions that follow act on that mount, wherever it is by then. */
int mount_attach(void);
/* Returns an O_PATH descriptor, which makes the mount busy, or a negative errno. */
int mount_open_root(void);
/* Once FUSE's connection has ended: whether the mount is still there. */
bool mount_was_aborted(void);
/* Does "umount -l" on the mount and its bind mounts, just before the daemon exits. */
void mount_detach(void);
/* Ends FUSE's connection, and with it every wait for a reply. */
void mount_abort(void);

#endif
