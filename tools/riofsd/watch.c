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
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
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

#define BATCH		16
#define SHARED_BTRFS	"another of its subvolumes is exported too"

/* Shared by the exports of one file system. */
struct group {
	LIST_ENTRY(group) entry;
	int fd;
	uint64_t dev;
	unsigned int users;
};

/* Guards the groups, and is held while one is read. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, group) groups;

static int epoll_fd, stop_fd, timer_fd, signal_fd;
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
	/* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it is FAN_NONBLOCK */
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

	while (read(signal_fd, &info, sizeof(info)) == sizeof(info))
		kernel_lease_break(info.ssi_signo == SIGIO ? -1 : info.ssi_fd);
}

/* The group may have gone since epoll named @fd. */
static bool read_group(int fd)
{
	const struct group *group;
	bool read_all = false;

	pthread_mutex_lock(&lock);
	LIST_FOREACH(group, &groups, entry)
		if (group->fd == fd)
			read_all = read_events(fd, group->dev);
	pthread_mutex_unlock(&lock);
	return read_all;
}

static void *watch(void *unused)
{
	for (;;) {
		struct epoll_event events[BATCH];
		int count = epoll_wait(epoll_fd, events, BATCH, -1);
		bool pause = false;

		for (int i = 0; i < count; i++) {
			int fd = events[i].data.fd;

			if (fd == stop_fd)
				return unused;
			if (fd == timer_fd)
				holders_tick();
			else if (fd == signal_fd)
				read_signals();
			else
				pause = read_group(fd);
		}
		if (pause)
			usleep(PAUSE_US);
	}
}

static int poll_too(int fd)
{
	return fd < 0 ? -1 : epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd,
				       &(struct epoll_event){ .events = EPOLLIN, .data.fd = fd });
}

static void say_unwatched(const struct export *export, const char *obstacle)
{
	say("%s gets no leases, since its changes cannot be watched: %s", export->path, obstacle);
}

/*
 * Subvolumes have devices of their own, so two exports would know one file under two keys. The
 * one that came first loses its leases too.
 */
static bool shares_btrfs(const struct export *export)
{
	struct btrfs_ioctl_fs_info_args own = {};
	bool shares = false, recalls = false;
	struct export *e;

	if (!fid_has_subvolume(&export->root) || ioctl(export->root_fd, BTRFS_IOC_FS_INFO, &own))
		return false;
	pthread_mutex_lock(&live_exports_lock);
	LIST_FOREACH(e, &live_exports, entry) {
		struct btrfs_ioctl_fs_info_args other = {};

		if (e->root.dev == export->root.dev || !fid_has_subvolume(&e->root) ||
		    ioctl(e->root_fd, BTRFS_IOC_FS_INFO, &other) ||
		    memcmp(own.fsid, other.fsid, sizeof(own.fsid)))
			continue;
		shares = true;
		if (atomic_exchange(&e->watched, false)) {
			say_unwatched(e, SHARED_BTRFS);
			recalls = true;
		}
	}
	pthread_mutex_unlock(&live_exports_lock);
	if (recalls)
		holders_recall_everything();
	return shares;
}

/* If this fails, read_events() drops them. */
static void ignore_own_writes(int group, const struct export *export)
{
	fanotify_mark(group, FAN_MARK_ADD | FAN_MARK_MOUNT | FAN_MARK_IGNORED_MASK |
		      FAN_MARK_IGNORED_SURV_MODIFY, DATA_EVENTS, export->root_fd, NULL);
}

static struct group *group_create(const struct export *export)
{
	struct group *group = calloc(1, sizeof(*group));
	int fd, err;

	if (!group)
		return NULL;
	fd = fanotify_init(FAN_REPORT_DFID_NAME_TARGET | FAN_NONBLOCK | FAN_CLOEXEC, O_RDONLY);
	if (fd >= 0 &&
	    !fanotify_mark(fd, FAN_MARK_ADD | FAN_MARK_FILESYSTEM, EVENTS, export->root_fd, NULL) &&
	    !poll_too(fd)) {
		group->fd = fd;
		group->dev = export->root.dev;
		LIST_INSERT_HEAD(&groups, group, entry);
		return group;
	}
	err = errno;
	if (fd >= 0)
		close(fd);
	free(group);
	errno = err;
	return NULL;
}

/* Returns NULL, or why changes to the export cannot be noticed. */
static const char *join_group(struct export *export)
{
	const char *obstacle = NULL;
	struct group *group;

	pthread_mutex_lock(&lock);
	LIST_FOREACH(group, &groups, entry)
		if (group->dev == export->root.dev)
			break;
	export->group = group ?: group_create(export);
	if (export->group) {
		export->group->users++;
		ignore_own_writes(export->group->fd, export);
	} else {
		obstacle = strerror(errno);
	}
	pthread_mutex_unlock(&lock);
	return obstacle;
}

void watch_add(struct export *export)
{
	const char *obstacle;

	if (!lease_limits.term_ms)
		return;
	if (!export->local)
		obstacle = "it is not ext4, XFS, btrfs or tmpfs";
	else
		obstacle = shares_btrfs(export) ? SHARED_BTRFS : join_group(export);
	export->watched = !obstacle;
	if (obstacle)
		say_unwatched(export, obstacle);
}

void watch_remove(struct export *export)
{
	struct group *group = export->group;
	bool last;

	if (!group)
		return;
	pthread_mutex_lock(&lock);
	last = !--group->users;
	if (last) {
		LIST_REMOVE(group, entry);
		epoll_ctl(epoll_fd, EPOLL_CTL_DEL, group->fd, NULL);
	}
	pthread_mutex_unlock(&lock);
	if (last) {
		close(group->fd);
		free(group);
	}
}

int watch_start(void)
{
	own_pid = getpid();
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	stop_fd = eventfd(0, EFD_CLOEXEC);
	timer_fd = recalls_start();
	signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (epoll_fd < 0 || poll_too(stop_fd) || poll_too(timer_fd) || poll_too(signal_fd))
		return fail("cannot prepare for leases: %m");
	errno = pthread_create(&thread, NULL, watch, NULL);
	return errno ? fail("cannot start a thread: %m") : 0;
}

void watch_stop(void)
{
	eventfd_write(stop_fd, 1);
	pthread_join(thread, NULL);
}
