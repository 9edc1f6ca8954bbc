// SPDX-License-Identifier: GPL-2.0
/*
 * Our place in the table of mounts.
 *
 * A mount can be moved, bound, covered or detached, and another can take its
 * path. So it is known by its superblock's device number, and looked up when
 * it is needed. An open descriptor would be simpler, but would make it busy.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "clock.h"
#include "common/escape.h"
#include "common/mounts.h"
#include "common/record.h"
#include "log.h"
#include "mount.h"
#include "session.h"

struct mount mnt;

void mount_load_settings(void)
{
	const struct settings *s = &store->settings;

	mnt.squashed = store->squashed;
	mnt.file_cache_ns = s->file_cache_ms * NS_PER_MS;
	mnt.dir_cache_ns = s->dir_cache_ms * NS_PER_MS;
	mnt.lookups = s->lookups;
	mnt.wants_leases = (s->file_cache_ms || s->dir_cache_ms) && !s->no_leases;
	mnt.sync = s->sync;
	mnt.dirsync = s->sync || s->dirsync;
}

static bool is_dead(int fd)
{
	struct statfs unused;

	return fstatfs(fd, &unused) && errno == ENOTCONN;
}

int mount_check_vacant(const char *source, const char *path)
{
	struct rio_mounts mounts;
	struct rio_place place;
	int fd = rio_place_open(path, 0, &place);
	bool taken;

	if (fd < 0)
		return 0;
	taken = rio_mounts_open_at(&mounts, place.mount_id) && place.is_mount_root &&
		!strcmp(mounts.type, RIO_MOUNT_TYPE) && !strcmp(mounts.root, "/") &&
		!strcmp(mounts.source, source) && !is_dead(fd);
	rio_mounts_close(&mounts);
	close(fd);
	if (taken)
		say("%s is already mounted on %s", RIO_ESCAPED(source), RIO_ESCAPED(path));
	return taken ? -1 : 0;
}

int mount_attach(void)
{
	struct rio_place place;
	int fd;

	if (fuse_session_mount(mnt.fuse, mnt.mountpoint))
		return -1;
	fd = rio_place_open(mnt.mountpoint, 0, &place);
	if (fd < 0) {
		say("cannot find the new mount: %s", strerror(-fd));
		fuse_session_unmount(mnt.fuse);
		return -1;
	}
	close(fd);
	mnt.fuse_fd = fuse_session_fd(mnt.fuse);
	store->watch.dev = place.dev;
	store->made_ns = now_ns();
	/* The daemon fills in the rest. */
	rio_record_write(session.id, &(struct rio_record){ .dev = place.dev, .made_ns = store->made_ns });
	return 0;
}

/* Returns a descriptor of what @path leads to, if that has our device number. */
static int open_if_ours(const char *path)
{
	struct rio_place place;
	int fd = rio_place_open(path, O_NOFOLLOW, &place);

	if (fd < 0 || (place.dev == store->watch.dev && place.is_mount_root))
		return fd;
	close(fd);
	return -EBUSY;
}

int mount_open_root(void)
{
	struct rio_mounts mounts;
	int fd = -ENOENT;

	rio_mounts_open(&mounts, RIO_OWN_MOUNTS);
	while (fd < 0 && rio_mounts_next(&mounts))
		if (mounts.dev == store->watch.dev)
			fd = open_if_ours(mounts.point);
	rio_mounts_close(&mounts);
	return fd;
}

bool mount_was_aborted(void)
{
	struct rio_mounts mounts;
	bool dead = false;

	rio_mounts_open(&mounts, RIO_OWN_MOUNTS);
	while (!dead && rio_mounts_next(&mounts)) {
		int fd = mounts.dev == store->watch.dev ? open_if_ours(mounts.point) : -1;

		if (fd >= 0) {
			dead = is_dead(fd);
			close(fd);
		}
	}
	rio_mounts_close(&mounts);
	return dead;
}

/* The kernel ends the connection before it gives our device number to another. */
static bool is_connected(void)
{
	struct pollfd fuse = { .fd = mnt.fuse_fd };

	return !poll(&fuse, 1, 0);
}

static void detach(const char *path)
{
	int fd = open_if_ours(path), err = fd < 0 ? -fd : 0;
	char pinned[32];

	snprintf(pinned, sizeof(pinned), "/proc/self/fd/%d", fd);
	if (is_connected()) {
		if (!err && umount2(pinned, MNT_DETACH))
			err = errno;
		if (err)
			say("cannot unmount %s: %s", RIO_ESCAPED(path),
			    err == EBUSY ? "another mount covers it" : strerror(err));
	}
	if (fd >= 0)
		close(fd);
}

void mount_detach(void)
{
	struct rio_mounts mounts;

	rio_mounts_open(&mounts, RIO_OWN_MOUNTS);
	while (is_connected() && rio_mounts_next(&mounts))
		if (mounts.dev == store->watch.dev)
			detach(mounts.point);
	rio_mounts_close(&mounts);
	rio_record_remove(session.id);
}

/* FUSE names a connection by the kernel's own form of its device number. */
void mount_abort(void)
{
	int context, root = -1, fd = -1;
	char name[32];

	context = is_connected() ? fsopen("fusectl", FSOPEN_CLOEXEC) : -1;
	if (context < 0)
		return;
	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	close(context);
	snprintf(name, sizeof(name), "%u/abort", minor(store->watch.dev));
	if (root >= 0) {
		fd = openat(root, name, O_WRONLY | O_CLOEXEC);
		close(root);
	}
	if (is_connected() && (fd < 0 || write(fd, "1", 1) != 1))
		say("cannot end FUSE's connection: %m; the mount may need 'umount -f'");
	if (fd >= 0)
		close(fd);
}
