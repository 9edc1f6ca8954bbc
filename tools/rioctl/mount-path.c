// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/mounts.h"
#include "common/record.h"
#include "mount-path.h"

/* Walking the path could wait for another mount above it, so the table is tried first. */
static bool find_in_table(struct mount_path *target)
{
	struct rio_mounts mounts;
	int count = 0;
	dev_t dev = 0;

	rio_mounts_open(&mounts, RIO_OWN_MOUNTS);
	while (rio_mounts_next(&mounts)) {
		if (!strcmp(mounts.type, RIO_MOUNT_TYPE) && !strcmp(mounts.point, target->path)) {
			dev = mounts.dev;
			count++;
		}
	}
	rio_mounts_close(&mounts);
	target->dev = count == 1 ? dev : 0;
	return target->dev;
}

/* Unlike realpath(), an O_PATH open asks nothing of the file system that it ends on. */
static void find_by_walking(struct mount_path *target)
{
	struct rio_mounts mounts;
	struct rio_place place;
	int fd = rio_place_open(target->path, 0, &place);
	char link[32];
	ssize_t len;

	if (fd < 0)
		return;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	len = readlink(link, target->path, sizeof(target->path) - 1);
	if (len > 0)
		target->path[len] = '\0';
	target->foreign = !rio_mounts_open_at(&mounts, place.mount_id);
	if (place.is_mount_root && (target->foreign || !strcmp(mounts.type, RIO_MOUNT_TYPE)))
		target->dev = place.dev;
	rio_mounts_close(&mounts);
	close(fd);
}

void mount_path_find(struct mount_path *target, const char *path)
{
	*target = (struct mount_path){};
	snprintf(target->path, sizeof(target->path), "%s", path);
	if (!find_in_table(target))
		find_by_walking(target);
	rio_label(target->label, target->path);
}
