/* SPDX-License-Identifier: GPL-2.0 */
/* The one mount that this process serves. */
#ifndef RIOFS_MOUNT_H
#define RIOFS_MOUNT_H

#include <fuse_lowlevel.h>
#include <stdbool.h>
#include <stdint.h>

/* Fixed before the first worker starts. */
struct mount {
	struct fuse_session *fuse;
	const char *mountpoint;
	uint64_t cache_ns;		/* how long what has no lease is trusted */
	bool wants_leases;		/* and the kernel can expire a name */
	bool sync;			/* each write is stable when it returns */
	bool dirsync;			/* and each change of a name or an attribute */
	bool squashed;			/* the server treats root as the user nobody */
	bool maps_direct_io;		/* FUSE can map a file that bypasses its cache */
};

extern struct mount mnt;

/* Fails, and says so, if @source is mounted on @path and has a daemon. */
int mount_check_vacant(const char *source, const char *path);
/* Mounts @mnt.fuse. The functions that follow act on that mount, wherever it is by then. */
int mount_attach(void);
dev_t mount_device(void);
/* Returns an O_PATH descriptor, which makes the mount busy, or a negative errno. */
int mount_open_root(void);
/* Once FUSE's connection has ended: whether the mount is still there. */
bool mount_was_aborted(void);
/* Does "umount -l" on the mount and its bind mounts, just before the daemon exits. */
void mount_detach(void);

#endif
