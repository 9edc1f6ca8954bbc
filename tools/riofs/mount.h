/* SPDX-License-Identifier: GPL-2.0 */
/* The one mount that this process serves. */
#ifndef RIOFS_MOUNT_H
#define RIOFS_MOUNT_H

#include <endian.h>
#include <errno.h>
#include <fuse_lowlevel.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include <rio/fs.h>
#include <rio/librio.h>

#define NS_PER_MS	1000000ULL
#define NS_PER_S	1000000000ULL
/* For each call that is made before there is a mount. */
#define MOUNT_TIMEOUT_MS	30000

/* Fixed before the first worker starts, except for the atomic members. */
struct mount {
	struct rio *rio;
	int session;
	uint64_t session_id;		/* the module's name for it */
	struct fuse_session *fuse;
	const char *mountpoint;
	const struct data_path *data;
	uint64_t cache_ns;		/* how long names and attributes are trusted */
	uint32_t max_io;
	uint64_t client_id;		/* names us in the server's grace period */
	bool soft;
	bool sync;			/* each write is stable when it returns */
	bool dirsync;			/* and each change of a name or an attribute */
	bool squashed;			/* the server takes root for nobody */
	bool maps_direct_io;		/* FUSE can map a file that bypasses its cache */

	_Atomic bool connected;
	_Atomic bool ended;
	_Atomic uint64_t epoch;
	_Atomic unsigned int open_files;
};

extern struct mount mnt;

static inline uint64_t now_ns(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * NS_PER_S + t.tv_nsec;
}

static inline struct timespec to_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

/* One line, to standard error until log_to_syslog(). */
void say(const char *fmt, ...) __attribute__((format(printf, 1, 2)));
/* The same, for what can happen at any rate: at most ten lines a second. */
void say_limited(const char *fmt, ...) __attribute__((format(printf, 1, 2)));
void log_libfuse(enum fuse_log_level level, const char *fmt, va_list ap);
void log_to_syslog(void);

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

/* Fetches the figures that statfs() gives if the server is away from the start. */
void statfs_start(void);

/* Serves requests until the mount ends or a signal asks for that. Returns an exit status. */
int loop_run(void);

#endif
