// SPDX-License-Identifier: GPL-2.0
/*
 * Locks in the exported file system. They are open file description locks and flock() on a
 * descriptor that serves nothing else, so the cache of descriptors cannot drop them. No request
 * waits for another holder.
 *
 * The descriptor can write only from the first write lock on, since that keeps a program from
 * being run and recalls the delegations of NFS.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "creds.h"
#include "desc.h"
#include "lock_file.h"
#include "log.h"
#include "open.h"

static const struct range nothing = { .end = RIO_FS_LOCK_EOF, .type = RIO_FS_LOCK_UNLOCK };

static int cannot(const struct lock_file *file, const char *what, int err)
{
	say_limited("cannot %s a file of %s: %s", what, file->export->path, strerror(err));
	return -ENOLCK;
}

static int set(const struct lock_file *file, int fd, const struct range *range)
{
	struct flock lock = range_to_flock(range);
	int how = lock.l_type == F_RDLCK ? LOCK_SH : lock.l_type == F_WRLCK ? LOCK_EX : LOCK_UN;

	if (!(file->flock ? flock(fd, how | LOCK_NB) : fcntl(fd, F_OFD_SETLK, &lock)))
		return 0;
	return errno == EAGAIN ? -EAGAIN : cannot(file, how == LOCK_UN ? "unlock" : "lock", errno);
}

/* A file that has lost its name may have no handle any more. */
static int open_anew(const struct lock_file *file, int flags)
{
	int fd = creds_become_server() ?: fid_open(file->export, &file->node->fid, flags);
	struct desc *desc = fd == -ESTALE ? file_descriptor(&file->node->fid) : NULL;

	if (desc) {
		fd = open(FD_PATH(desc->fd), flags | O_CLOEXEC);
		fd = fd < 0 ? -errno : fd;
		desc_put(desc);
	}
	return fd < 0 && fd != -ESTALE ? cannot(file, "lock", -fd) : fd;
}

static bool count_descriptor(int delta)
{
	bool fits;

	pthread_mutex_lock(&node_lock);
	fits = delta < 0 || descs_can_pin_locked();
	descs_count_pin_locked(fits ? delta : 0);
	pthread_mutex_unlock(&node_lock);
	if (!fits)
		say_limited("refused a lock: too many files are locked; raise the descriptor limit (ulimit -n)");
	return fits;
}

/* The old descriptor has only read locks, so the new one can take them all before it is closed. */
static int need_descriptor(struct lock_file *file, bool writable)
{
	struct range held;
	int fd, err;

	if (file->fd >= 0 && (file->writable || !writable))
		return 0;
	if (file->fd < 0 && !count_descriptor(1))
		return -ENOLCK;
	fd = open_anew(file, writable ? O_RDWR : O_RDONLY);
	if (fd < 0) {
		if (file->fd < 0)
			count_descriptor(-1);
		return fd;
	}
	for (uint64_t at = 0; ranges_first(&file->held, at, RIO_FS_LOCK_EOF, &held);
	     at = held.end + 1) {
		err = set(file, fd, &held);
		if (err) {
			close(fd);
			return err;
		}
	}
	if (file->fd >= 0)
		close(file->fd);
	file->fd = fd;
	file->writable = writable;
	return 0;
}

/* Finds the next bytes to ask for: all of a write lock, and of a read lock the first gap. */
static bool find_lack(const struct lock_file *file, const struct range *want, struct range *lack)
{
	struct range held;

	*lack = (struct range){ .start = want->start, .end = want->end, .type = want->type };
	while (ranges_first(&file->held, lack->start, want->end, &held)) {
		if (want->type == RIO_FS_LOCK_WRITE)
			return held.type != want->type || held.start > want->start ||
			       held.end < want->end;
		if (held.start > lack->start) {
			lack->end = held.start - 1;
			break;
		}
		lack->start = held.end + 1;
	}
	return lack->start <= want->end;
}

bool lock_file_covers(const struct lock_file *file, const struct range *want)
{
	return !find_lack(file, want, &(struct range){});
}

/* Without memory for the record, the bytes stay locked until the descriptor is closed. */
int lock_file_raise(struct lock_file *file, const struct range *want)
{
	int err = need_descriptor(file, !file->flock && want->type == RIO_FS_LOCK_WRITE);
	struct range lack;

	while (!err && find_lack(file, want, &lack))
		err = set(file, file->fd, &lack) ?:
		      ranges_set(&file->held, &lack, SIZE_MAX) ? -ENOLCK : 0;
	/* Some file systems have dropped the shared lock, and some have not. */
	if (err == -EAGAIN && file->flock && file->held.count)
		lock_file_lower(file, &nothing);
	return err;
}

void lock_file_lower(struct lock_file *file, const struct range *range)
{
	if (!ranges_set(&file->held, range, SIZE_MAX))
		set(file, file->fd, range);
}

int lock_file_test(struct lock_file *file, struct range *range)
{
	struct flock lock = range_to_flock(range);
	int err = need_descriptor(file, false);

	if (err)
		return err;
	if (fcntl(file->fd, F_OFD_GETLK, &lock))
		return cannot(file, "test a lock on", errno);
	*range = lock.l_type == F_UNLCK ? nothing : range_from_flock(&lock);
	return 0;
}

void lock_file_close(struct lock_file *file)
{
	ranges_set(&file->held, &nothing, SIZE_MAX);
	if (file->fd < 0)
		return;
	close(file->fd);
	count_descriptor(-1);
}
