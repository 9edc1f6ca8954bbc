// SPDX-License-Identifier: GPL-2.0
/*
 * fsdiff's operations on descriptors that the server does not hear of: directories,
 * FIFOs and O_PATH. The other operations remove, rename and lock away what they hold.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "fsdiff.h"

static long hold(struct side *s, const struct draw *d, int fd)
{
	if (fd < 0)
		return -1;
	if (see_stat(s, fd, "")) {
		close(fd);
		return -1;
	}
	if (s->held[d->slot] >= 0)
		close(s->held[d->slot]);
	s->held[d->slot] = fd;
	return 0;
}

static long op_hold_path(struct side *s, const struct draw *d)
{
	return hold(s, d, openat(s->root, d->path, O_PATH | O_NOFOLLOW));
}

static long op_hold_dir(struct side *s, const struct draw *d)
{
	return hold(s, d, openat(s->root, d->path, O_RDONLY | O_DIRECTORY));
}

static long op_hold_fifo(struct side *s, const struct draw *d)
{
	char path[40];
	long ret;

	snprintf(path, sizeof(path), "%s.fifo", d->path);
	if (mkfifoat(s->root, path, d->mode))
		return -1;
	ret = hold(s, d, openat(s->root, path, O_RDWR));
	return unlinkat(s->root, path, 0) ?: ret;
}

static long op_hold_removed_dir(struct side *s, const struct draw *d)
{
	char path[40];
	long ret;

	snprintf(path, sizeof(path), "%s.dir", d->path);
	if (mkdirat(s->root, path, d->mode))
		return -1;
	ret = hold(s, d, openat(s->root, path, O_RDONLY));
	return unlinkat(s->root, path, AT_REMOVEDIR) ?: ret;
}

static long op_stat(struct side *s, const struct draw *d)
{
	struct statfs fs;

	return see_stat(s, s->held[d->slot], "") ?: fstatfs(s->held[d->slot], &fs);
}

/* This ends in "(deleted)" once the kernel has dropped the name. */
static long op_name(struct side *s, const struct draw *d)
{
	char link[32], name[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", s->held[d->slot]);
	if (readlink(link, name, sizeof(name) - 1) < 0)
		return -1;
	see(s, "%s", name + strlen(s->path));
	return 0;
}

static long op_chmod(struct side *s, const struct draw *d)
{
	return fchmod(s->held[d->slot], d->mode) ?: op_stat(s, d);
}

static long op_chgrp(struct side *s, const struct draw *d)
{
	return fchownat(s->held[d->slot], "", -1, 1001 + d->r % 2, AT_EMPTY_PATH) ?: op_stat(s, d);
}

static long op_utimens(struct side *s, const struct draw *d)
{
	return set_times(s, d, s->held[d->slot], "");
}

static long op_readlink(struct side *s, const struct draw *d)
{
	ssize_t n = readlinkat(s->held[d->slot], "", s->seen, BLOCK);

	s->seen_len = n < 0 ? 0 : n;
	/* Few of them are links. */
	return n < 0 && errno != ENOENT ? -1 : 0;
}

static long op_make_in(struct side *s, const struct draw *d)
{
	return mkfifoat(s->held[d->slot], "x", 0600) ?: unlinkat(s->held[d->slot], "x", 0);
}

static long op_list(struct side *s, const struct draw *d)
{
	/* Only the client checks the right to search here, and it lets root pass. */
	if (d->squashed)
		return op_stat(s, d);
	return see_listing(s, s->held[d->slot], ".");
}

const struct op held_ops[] = {
	{ "hold-path", 4, ON_FILE, op_hold_path },
	{ "hold-dir", 6, ON_DIR, op_hold_dir },
	{ "hold-fifo", 2, ON_FILE, op_hold_fifo },
	{ "hold-removed-dir", 2, ON_FILE, op_hold_removed_dir },
	{ "held-stat", 10, ON_FILE, op_stat },
	{ "held-name", 4, ON_FILE, op_name },
	{ "held-chmod", 3, ON_FILE, op_chmod },
	{ "held-chgrp", 3, ON_FILE, op_chgrp },
	{ "held-utimens", 3, ON_FILE, op_utimens },
	{ "held-readlink", 2, ON_FILE, op_readlink },
	{ "held-make-in", 4, ON_FILE, op_make_in },
	{ "held-list", 4, ON_FILE, op_list },
	{}
};
