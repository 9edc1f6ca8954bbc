/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Tables of mounts. Nothing here asks a file system, so a dead one does no harm. */
#ifndef RIO_COMMON_MOUNTS_H
#define RIO_COMMON_MOUNTS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define RIO_OWN_MOUNTS	"/proc/self/mountinfo"

/* A table that is being read, and its current line. */
struct rio_mounts {
	FILE *file;
	char *line;
	size_t size;

	uint64_t id;
	dev_t dev;		/* of the superblock, so shared with bind mounts and copies */
	const char *root;	/* the folder of the file system that is mounted */
	const char *point;
	char *options;
	const char *type;
	const char *source;
	char *super_options;
};

/* Where an open file lies. */
struct rio_place {
	uint64_t mount_id;
	dev_t dev;
	bool is_mount_root;
};

/* @table is a mountinfo file of /proc. One that cannot be opened has no lines. */
void rio_mounts_open(struct rio_mounts *mounts, const char *table);
bool rio_mounts_next(struct rio_mounts *mounts);
/* Opens this process's table at the line of the mount @id, if it has one. */
bool rio_mounts_open_at(struct rio_mounts *mounts, uint64_t id);
/* Both ways to open a table need this, whatever they found. */
void rio_mounts_close(struct rio_mounts *mounts);

/* Returns an O_PATH descriptor of @path, or a negative errno. */
int rio_place_open(const char *path, int flags, struct rio_place *place);

#endif /* RIO_COMMON_MOUNTS_H */
