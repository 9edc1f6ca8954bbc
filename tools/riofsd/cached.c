// SPDX-License-Identifier: GPL-2.0
/*
 * RWF_NOWAIT alone does not keep a read from waiting. It still starts readahead, which reads
 * the file's block map, and it still sets the atime, which waits for the journal. So the loop
 * reads only where neither is due: the range and the readahead behind it are cached, and the
 * atime is up to date. A worker does the rest, and so makes that true for later reads.
 */
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "cached.h"

#ifndef SYS_cachestat
#define SYS_cachestat	451	/* Linux 6.5 */
#endif

#define LOOK_MAX	(2 << 20)	/* asking about more costs more than a worker does */
#define RELATIME_S	(24 * 3600 - 1)

static bool is_later(const struct timespec *a, const struct timespec *b)
{
	return a->tv_sec != b->tv_sec ? a->tv_sec > b->tv_sec : a->tv_nsec > b->tv_nsec;
}

static bool keeps_atime(const struct export *export, const struct stat *st)
{
	if (export->mount_flags & (ST_NOATIME | ST_RDONLY))
		return true;
	return export->mount_flags & ST_RELATIME && is_later(&st->st_atim, &st->st_mtim) &&
	       is_later(&st->st_atim, &st->st_ctim) && st->st_atime > time(NULL) - RELATIME_S;
}

static bool is_cached(int fd, uint64_t from, uint64_t to)
{
	uint64_t range[2] = { from, to - from }, page = getpagesize();
	struct {
		uint64_t cached, others[4];
	} pages;

	return to - from <= LOOK_MAX && !syscall(SYS_cachestat, fd, range, &pages, 0) &&
	       pages.cached == howmany(to, page) - from / page;
}

int read_cached(struct op *op, off_t offset, size_t count)
{
	struct iovec iov = { .iov_base = op->out };
	uint64_t end = (uint64_t)offset + count + MAX(count, op->export->readahead);
	struct stat st;

	if (fstat(op->fd, &st) || !keeps_atime(op->export, &st))
		return NEED_WORKER;
	if (offset >= st.st_size)
		return 0;
	iov.iov_len = MIN(count, (uint64_t)(st.st_size - offset));
	if (!is_cached(op->fd, offset, MIN(end, (uint64_t)st.st_size)) ||
	    preadv2(op->fd, &iov, 1, offset, RWF_NOWAIT) != (ssize_t)iov.iov_len)
		return NEED_WORKER;
	op->out_len = iov.iov_len;
	return 0;
}
