// SPDX-License-Identifier: GPL-2.0
/* fsdiff's operations on open files: direct, buffered and mapped I/O, and holes. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fsdiff.h"

void slot_close(struct slot *slot)
{
	if (slot->fd >= 0 && close(slot->fd))
		err(1, "close");
	slot->fd = -1;
}

void slot_unmap(struct slot *slot)
{
	if (slot->map && (munmap(slot->map, MAP_SPAN) || close(slot->map_fd)))
		err(1, "munmap");
	slot->map = NULL;
}

/* ext4 refuses unaligned direct I/O, and riofs does not. */
static size_t fit(const struct slot *slot, size_t n)
{
	return slot->flags & O_DIRECT ? roundup(n, BLOCK) : n;
}

static long op_open(struct side *s, const struct draw *d)
{
	static const int access[] = { O_RDWR, O_RDWR, O_RDWR, O_RDWR, O_RDWR, O_RDONLY, O_WRONLY };
	static const int create[] = { 0, O_CREAT, O_CREAT, O_CREAT, O_CREAT | O_EXCL,
				      O_CREAT | O_TRUNC };
	static const int extra[] = { 0, 0, 0, 0, 0, O_DIRECT, O_DIRECT, O_DIRECT, O_APPEND,
				     O_SYNC, O_DSYNC };
	int flags = PICK(access, d->r) | PICK(create, d->r >> 8) | PICK(extra, d->r2);
	int fd = openat(s->root, d->path, flags, d->mode);
	struct slot *slot = &s->slots[d->slot];
	struct stat st;

	if (fd < 0 || fstat(fd, &st))
		return -1;
	if (!S_ISREG(st.st_mode)) {
		close(fd);
		errno = EISDIR;
		return -1;
	}
	slot_close(slot);
	slot->fd = fd;
	slot->flags = flags;
	return see_stat(s, fd, "");
}

static long op_close(struct side *s, const struct draw *d)
{
	slot_close(&s->slots[d->slot]);
	return 0;
}

static long op_fstat(struct side *s, const struct draw *d)
{
	return see_stat(s, s->slots[d->slot].fd, "");
}

static long op_read(struct side *s, const struct draw *d)
{
	struct slot *slot = &s->slots[d->slot];
	ssize_t n = pread(slot->fd, s->seen, fit(slot, d->len), (off_t)fit(slot, d->off));

	s->seen_len = MAX(n, 0);
	return n;
}

static long op_write(struct side *s, const struct draw *d)
{
	struct slot *slot = &s->slots[d->slot];
	ssize_t n = pwrite(slot->fd, d->data, fit(slot, d->len), (off_t)fit(slot, d->off));

	/* A squashed root's write clears setuid only when it reaches the server. */
	return n > 0 && d->squashed && fsync(slot->fd) ? -1 : n;
}

static long op_futimens(struct side *s, const struct draw *d)
{
	return set_times(s, d, s->slots[d->slot].fd, "");
}

static long op_ftruncate(struct side *s, const struct draw *d)
{
	return ftruncate(s->slots[d->slot].fd, d->off);
}

static long op_fallocate(struct side *s, const struct draw *d)
{
	static const int modes[] = { 0, FALLOC_FL_KEEP_SIZE, FALLOC_FL_ZERO_RANGE,
				     FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				     FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE };

	return fallocate(s->slots[d->slot].fd, PICK(modes, d->r), d->off, (off_t)d->len);
}

static long op_fsync(struct side *s, const struct draw *d)
{
	return (d->r % 2 ? fsync : fdatasync)(s->slots[d->slot].fd);
}

static long op_seek_end(struct side *s, const struct draw *d)
{
	return lseek(s->slots[d->slot].fd, 0, SEEK_END);
}

/* Where holes lie is each file system's choice, but SEEK_DATA may skip only zeroes. */
static long op_seek_data(struct side *s, const struct draw *d)
{
	struct slot *slot = &s->slots[d->slot];
	off_t from = (off_t)fit(slot, d->off);
	off_t data = lseek(slot->fd, from, SEEK_DATA);
	ssize_t n;

	if (data < 0 && errno != ENXIO)
		return -1;
	n = pread(slot->fd, s->seen, data < 0 ? MAX_IO : MIN(data - from, MAX_IO), from);
	if (n < 0)
		return -1;
	for (ssize_t i = 0; i < n; i++)
		if (s->seen[i])
			errx(1, "SEEK_DATA from %ld skipped data at %ld", from, from + i);
	return lseek(slot->fd, from, SEEK_HOLE) < 0 ? -1 : 0;
}

static long op_copy(struct side *s, const struct draw *d)
{
	struct slot *from = &s->slots[d->slot2], *to = &s->slots[d->slot];
	off_t in = d->off2, out = d->off;
	size_t done = 0;
	ssize_t n;

	if ((from->flags | to->flags) & O_DIRECT) {
		errno = EINVAL;
		return -1;
	}
	do {
		n = copy_file_range(from->fd, &in, to->fd, &out, d->len - done, 0);
		done += MAX(n, 0);
	} while (n > 0 && done < d->len);
	return n < 0 ? -1 : (long)done;
}

static long op_mmap(struct side *s, const struct draw *d)
{
	struct slot *slot = &s->slots[d->slot];
	bool writable = (slot->flags & O_ACCMODE) == O_RDWR;
	char path[32];
	char *map;

	map = mmap(NULL, MAP_SPAN, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, slot->fd, 0);
	if (map == MAP_FAILED)
		return -1;
	slot_unmap(slot);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", slot->fd);
	slot->map = map;
	slot->map_writable = writable;
	slot->map_fd = open(path, O_PATH);
	if (slot->map_fd < 0)
		err(2, "%s", path);
	return 0;
}

static long op_munmap(struct side *s, const struct draw *d)
{
	slot_unmap(&s->slots[d->slot]);
	return 0;
}

/* The part of the mapping that @d names, cut to the file's size. */
static char *map_range(const struct slot *slot, const struct draw *d, size_t *len, struct stat *st)
{
	size_t end, off;

	errno = ENXIO;
	if (!slot->map || fstat(slot->map_fd, st) || !st->st_size)
		return NULL;
	end = MIN(st->st_size, MAP_SPAN);
	off = d->off % end;
	*len = MIN(d->len, end - off);
	return slot->map + off;
}

static long op_map_read(struct side *s, const struct draw *d)
{
	struct stat st;
	char *p = map_range(&s->slots[d->slot], d, &s->seen_len, &st);

	if (!p)
		return -1;
	memcpy(s->seen, p, s->seen_len);
	return 0;
}

static long op_map_write(struct side *s, const struct draw *d)
{
	struct slot *slot = &s->slots[d->slot];
	struct stat st;
	size_t len;
	char *p = map_range(slot, d, &len, &st);

	/* A server cannot tell a store from a write(), so it clears set-ID bits for both. */
	if (!p || !slot->map_writable || st.st_mode & (S_ISUID | S_ISGID))
		return -1;
	memcpy(p, d->data, len);
	times_note_store(s, &st, true);
	return d->r % 8 ? 0 : msync(slot->map, MAP_SPAN, MS_SYNC);
}

const struct op data_ops[] = {
	{ "open", 30, OPENS, op_open },
	{ "close", 3, ON_SLOT, op_close },
	{ "fstat", 20, ON_SLOT, op_fstat },
	{ "futimens", 4, ON_SLOT, op_futimens },
	{ "read", 40, ON_SLOT, op_read },
	{ "write", 40, ON_SLOT, op_write },
	{ "ftruncate", 6, ON_SLOT, op_ftruncate },
	{ "fallocate", 8, ON_SLOT, op_fallocate },
	{ "fsync", 3, ON_SLOT, op_fsync },
	{ "seek-end", 3, ON_SLOT, op_seek_end },
	{ "seek-data", 4, ON_SLOT, op_seek_data },
	{ "copy", 8, ON_SLOT, op_copy },
	{ "mmap", 8, ON_SLOT, op_mmap },
	{ "munmap", 1, ON_SLOT, op_munmap },
	{ "map-read", 14, ON_SLOT, op_map_read },
	{ "map-write", 14, ON_SLOT, op_map_write },
	{}
};
