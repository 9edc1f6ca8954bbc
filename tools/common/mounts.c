// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "mounts.h"

/* Takes the next field off @rest. The kernel writes awkward bytes as \ooo. */
static char *take_field(char **rest)
{
	char *field = strsep(rest, " \n"), *out = field;

	if (!field)
		return "";
	for (const char *in = field; *in; in++) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] & 3) << 6 | (in[2] & 7) << 3 | (in[3] & 7));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return field;
}

void rio_mounts_open(struct rio_mounts *mounts, const char *table)
{
	*mounts = (struct rio_mounts){ .file = fopen(table, "re") };
}

/* A line is "id parent major:minor root point options [tag]... - type source options". */
bool rio_mounts_next(struct rio_mounts *mounts)
{
	unsigned long dev_major;
	char *rest, *colon;

	if (!mounts->file || getline(&mounts->line, &mounts->size, mounts->file) <= 0)
		return false;
	rest = mounts->line;
	mounts->id = strtoull(take_field(&rest), NULL, 10);
	take_field(&rest);
	dev_major = strtoul(take_field(&rest), &colon, 10);
	mounts->dev = makedev(dev_major, *colon ? strtoul(colon + 1, NULL, 10) : 0);
	mounts->root = take_field(&rest);
	mounts->point = take_field(&rest);
	mounts->options = take_field(&rest);
	while (rest && strcmp(take_field(&rest), "-") != 0)
		;
	mounts->type = take_field(&rest);
	mounts->source = take_field(&rest);
	mounts->super_options = take_field(&rest);
	return true;
}

bool rio_mounts_open_at(struct rio_mounts *mounts, uint64_t id)
{
	rio_mounts_open(mounts, RIO_OWN_MOUNTS);
	while (rio_mounts_next(mounts))
		if (mounts->id == id)
			return true;
	return false;
}

void rio_mounts_close(struct rio_mounts *mounts)
{
	free(mounts->line);
	if (mounts->file)
		fclose(mounts->file);
}

int rio_place_open(const char *path, int flags, struct rio_place *place)
{
	int fd = open(path, O_PATH | O_CLOEXEC | flags);
	struct statx stx;

	if (fd < 0)
		return -errno;
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &stx)) {
		int err = -errno;

		close(fd);
		return err;
	}
	place->mount_id = stx.stx_mnt_id;
	place->dev = makedev(stx.stx_dev_major, stx.stx_dev_minor);
	place->is_mount_root = stx.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	return fd;
}
