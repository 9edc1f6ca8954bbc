/* SPDX-License-Identifier: GPL-2.0 */
/* The names of files, for the administrator. */
#ifndef RIOFSD_FILENAME_H
#define RIOFSD_FILENAME_H

#include <limits.h>

#include "export.h"

/* A file's name, as far as the kernel knows it. */
struct filename {
	struct fid fid;
	char path[2 * PATH_MAX];	/* empty if unknown */
	uint64_t inode;			/* 0 if unknown */
	bool removed;
};

/* Not on a loop. Fills in what @export tells of name->fid within a second. */
void filename_find(struct export *export, struct filename *name);
/* The server is stopping, so find no more. */
void filenames_stop(void);

#endif
