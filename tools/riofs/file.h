/* SPDX-License-Identifier: GPL-2.0 */
/* Open files, and the table that finds one by the number that FUSE has for it. */
#ifndef RIOFS_FILE_H
#define RIOFS_FILE_H

#include "node.h"

/* One open of a regular file, from OPEN or CREATE to RELEASE. */
struct file {
	LIST_ENTRY(file) entry;
	uint64_t id;
	struct stored_file *stored;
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
	_Atomic bool lost_lock;		/* the application has yet to be told */
};

/* Gives @file its id. Returns 0 or -ENOMEM. */
int file_register(struct file *file);
/* For a takeover: gives it the id that it has. The second follows the last of those. */
int file_restore(struct file *file);
void files_restored(void);
/* Takes the id back, if it has one, and frees all but its record. */
void file_discard(struct file *file);
/* The kernel names only files that it has been given, and has not released. */
struct file *file_of(const struct fuse_file_info *fi);
struct file *file_find(uint64_t id);
/*
 * The kernel has the answer to a sync, and the file may be gone since. Until this, the next
 * daemon would report the same errors again.
 */
void file_save_reports(uint64_t id, uint32_t errors, uint64_t reported_ns);
unsigned int files_count(void);

#endif
