/* SPDX-License-Identifier: GPL-2.0 */
/* Open files, and the table that finds one by the number that FUSE has for it. */
#ifndef RIOFS_FILE_H
#define RIOFS_FILE_H

#include "node.h"

/* One open of a regular file, from OPEN or CREATE to RELEASE. */
struct file {
	LIST_ENTRY(file) entry;
	uint64_t id;
	struct node *node;
	struct rio_fs_file remote;
	struct cached_open *cached;	/* that owns the open state, or NULL */
	void *_Atomic data;		/* all of the file, if that came with the open, */
	size_t data_len;
	__le64 data_change;		/* as of this change attribute */
	uid_t opener;
	bool reads;
	bool writes;
	_Atomic uint32_t errors;	/* which losses of data it has been told about */
	_Atomic uint64_t reported_ns;	/* the same for attributes; see unstable.h */

	/* Under locks.lock. */
	LIST_HEAD(, lock_context) contexts;
	LIST_ENTRY(file) closing_entry;
	bool closing;			/* it has locks, and its RELEASE may be on the way */
	bool releasing;
	bool lost_lock;			/* the application has yet to be told */
};

/* Gives @file its id. Returns 0 or -ENOMEM. */
int file_register(struct file *file);
/* Takes the id back, if it has one, and frees it. */
void file_discard(struct file *file);
/* The kernel names only files that it has been given, and has not released. */
struct file *file_of(const struct fuse_file_info *fi);
unsigned int files_count(void);

#endif
