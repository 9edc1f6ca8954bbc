// SPDX-License-Identifier: GPL-2.0
/*
 * Each exported file system has a fanotify group, whose events name files by their
 * handles. Our own writes go through the exports' private mounts, which the group ignores.
 * A change of a name or an attribute has no mount, so only this thread can filter out ours.
 * After reading it pauses, and lets a busy server's events pile up and merge.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/btrfs.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/fanotify.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "folder.h"
#include "holder.h"
#include "kernel_lease.h"
#include "log.h"
#include "watch.h"

#define PAUSE_US	2000
#define NAME_EVENTS	(FAN_CREATE | FAN_DELETE | FAN_MOVED_FROM | FAN_MOVED_TO)
/* A store to a mapping has no event, so the close has to do. */
#define DATA_EVENTS	(FAN_MODIFY | FAN_CLOSE_WRITE)
#define EVENTS		(NAME_EVENTS | DATA_EVENTS | FAN_ATTRIB | FAN_ONDIR)

enum { STOP, TIMER, SIGNALS, GROUPS };

static struct pollfd fds[GROUPS + EXPORTS_MAX];
static uint64_t devices[GROUPS + EXPORTS_MAX];
static unsigned int nr_fds = GROUPS;
static sigset_t signals;
static pthread_t thread;
static pid_t own_pid;

void watch_prepare(void)
{
	sigemptyset(&signals);
	sigaddset(&signals, KERNEL_LEASE_SIGNAL);
	sigaddset(&signals, SIGIO);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

/* The kinds of lease that an event with @mask takes from the file that @info names. */
static uint32_t kinds_taken(uint64_t mask, int type, const char *name)
{
	bool is_parent = type == FAN_EVENT_INFO_TYPE_DFID_NAME && strcmp(name, ".");

	if (is_parent)
		return mask & NAME_EVENTS ? RIO_FS_LEASE_CONTENT : 0;
	/* A file that a rename replaces has only FAN_ATTRIB, for its count of links. */
	return mask & (NAME_EVENTS | FAN_ATTRIB) ? RIO_FS_LEASE_ALL : RIO_FS_LEASE_CONTENT;
}

static void recall_named(uint64_t dev, uint64_t mask, const struct fanotify_event_info_fid *info)
{
	const struct file_handle *fh = (const void *)info->handle;
	struct fid fid = { .dev = dev };
	struct lease_change change = {
		.kinds = kinds_taken(mask, info->hdr.info_type,
				     (const char *)fh->f_handle + fh->handle_bytes),
	};

	if (!change.kinds || fh->handle_bytes > FID_MAX)
		return;
	memcpy(fid.bytes, fh->f_handle, fh->handle_bytes);
	fid.type = fh->handle_type;
	fid.len = fh->handle_bytes;
	if (mask & FAN_ONDIR && change.kinds & RIO_FS_LEASE_NAMES)
		folder_forget(&fid);
	change.key = fid_hash(&fid);
	leases_changed(&change, 1, NULL, NULL);
}

/* Returns whether it has read all that there were. */
static bool read_events(int fd, uint64_t dev)
{
	static char buf[65536] __attribute__((aligned(8)));
	ssize_t len = read(fd, buf, sizeof(buf));
	struct fanotify_event_metadata event;

	/* Events are aligned to four bytes only. */
	for (ssize_t at = 0; at < len; at += event.event_len) {
		const struct fanotify_event_info_fid *info;

		memcpy(&event, buf + at, sizeof(event));
		if (event.mask & FAN_Q_OVERFLOW) {
			holders_recall_everything();
			continue;
		}
		if (event.pid == own_pid)
			continue;
		for (size_t i = event.metadata_len; i < event.event_len; i += info->hdr.len) {
			info = (const void *)(buf + at + i);
			recall_named(dev, event.mask, info);
		}
	}
	return len < (ssize_t)sizeof(buf) / 2;
}

static void read_signals(void)
{
	struct signalfd_siginfo info;

	while (read(fds[SIGNALS].fd, &info, sizeof(info)) == sizeof(info))
		kernel_lease_break(info.ssi_signo == SIGIO ? -1 : info.ssi_fd);
}

static void *watch(void *unused)
{
	while (!fds[STOP].revents) {
		bool pause = false;

		if (poll(fds, nr_fds, -1) < 0)
			continue;
		if (fds[TIMER].revents)
			holders_tick();
		if (fds[SIGNALS].revents)
			read_signals();
		for (unsigned int i = GROUPS; i < nr_fds; i++)
			if (fds[i].revents)
				pause = read_events(fds[i].fd, devices[i]);
		if (pause)
			usleep(PAUSE_US);
	}
	return unused;
}

/* Subvolumes have devices of their own, so two exports would know one file under two keys. */
static bool shares_btrfs(const struct export *export)
{
	struct btrfs_ioctl_fs_info_args own = {};

	if (!fid_has_subvolume(&export->root) || ioctl(export->root_fd, BTRFS_IOC_FS_INFO, &own))
		return false;
	for (const struct export *e = exports; e < exports + nr_exports; e++) {
		struct btrfs_ioctl_fs_info_args other = {};

		if (e->root.dev != export->root.dev && fid_has_subvolume(&e->root) &&
		    !ioctl(e->root_fd, BTRFS_IOC_FS_INFO, &other) &&
		    !memcmp(own.fsid, other.fsid, sizeof(own.fsid)))
			return true;
	}
	return false;
}

/* If this fails, read_events() drops them. */
static void ignore_own_writes(int group, const struct export *export)
{
	fanotify_mark(group, FAN_MARK_ADD | FAN_MARK_MOUNT | FAN_MARK_IGNORED_MASK |
		      FAN_MARK_IGNORED_SURV_MODIFY, DATA_EVENTS, export->root_fd, NULL);
}

/* Returns NULL, or why changes to the export cannot be noticed. */
static const char *watch_export(const struct export *export)
{
	int fd, err;

	for (unsigned int i = GROUPS; i < nr_fds; i++) {
		if (devices[i] == export->root.dev) {
			ignore_own_writes(fds[i].fd, export);
			return NULL;
		}
	}
	if (!export->local)
		return "it is not ext4, XFS, btrfs or tmpfs";
	if (shares_btrfs(export))
		return "another of its subvolumes is exported too";
	fd = fanotify_init(FAN_REPORT_DFID_NAME_TARGET | FAN_NONBLOCK | FAN_CLOEXEC, O_RDONLY);
	if (fd < 0)
		return strerror(errno);
	if (fanotify_mark(fd, FAN_MARK_ADD | FAN_MARK_FILESYSTEM, EVENTS, export->root_fd, NULL)) {
		err = errno;
		close(fd);
		return strerror(err);
	}
	devices[nr_fds] = export->root.dev;
	fds[nr_fds++].fd = fd;
	ignore_own_writes(fd, export);
	return NULL;
}

int watch_start(void)
{
	own_pid = getpid();
	fds[STOP].fd = eventfd(0, EFD_CLOEXEC);
	fds[TIMER].fd = recalls_start();
	fds[SIGNALS].fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (fds[STOP].fd < 0 || fds[TIMER].fd < 0 || fds[SIGNALS].fd < 0)
		return fail("cannot prepare for leases: %m");

	for (unsigned int i = 0; lease_limits.term_ms && i < nr_exports; i++) {
		const char *obstacle = watch_export(&exports[i]);

		exports[i].watched = !obstacle;
		if (obstacle)
			say("%s gets no leases, since its changes cannot be watched: %s",
			    exports[i].path, obstacle);
	}
	for (unsigned int i = 0; i < nr_fds; i++)
		fds[i].events = POLLIN;
	errno = pthread_create(&thread, NULL, watch, NULL);
	return errno ? fail("cannot start a thread: %m") : 0;
}

void watch_stop(void)
{
	eventfd_write(fds[STOP].fd, 1);
	pthread_join(thread, NULL);
}
