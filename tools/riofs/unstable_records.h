/* SPDX-License-Identifier: GPL-2.0 */
/* The records of unstable changes, by the handle of their file or folder. Any thread. */
#ifndef RIOFS_UNSTABLE_RECORDS_H
#define RIOFS_UNSTABLE_RECORDS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <rio/fs.h>

/* What one name in a folder, or one attribute, should be. */
struct record {
	uint64_t value;
	uint64_t changed_at;	/* an attribute's: the ctime that the change gave, in ns */
	__le64 verifier;	/* 0 if it is not known */
	pid_t pid;		/* who made the change */
	uint64_t seq;		/* set by records_put() */
};

/* For a takeover. Returns 0 or -ENOMEM. */
int records_restore(void);
/* The sequence number that the next record will get. */
uint64_t records_next_seq(void);
/* Replaces the record of @name. Returns how many records no sweep has seen, or -ENOMEM. */
int records_put(const struct rio_fs_handle *fh, const char *name, const struct record *record);
/* Copies the record of @name. Returns whether there is one. */
bool records_find(const struct rio_fs_handle *fh, const char *name, struct record *record);
void records_drop(const struct rio_fs_handle *fh, const char *name);
/* Copies the oldest record of @fh that is not lost, and its name if @name is not NULL. */
bool records_oldest(const struct rio_fs_handle *fh, char name[RIO_FS_NAME_MAX + 1],
		    struct record *record);
/* Removes the record with that sequence number, or marks it @lost, if it is still there. */
void records_resolve(const struct rio_fs_handle *fh, const char *name, uint64_t seq, bool lost);
/*
 * Whether a change was lost that has not been reported to this open, or to @pid if it made
 * the change. It then counts as reported.
 */
bool records_report_loss(const struct rio_fs_handle *fh, pid_t pid, _Atomic uint64_t *reported_ns);
/* The export was synced under @verifier, after all records before @seq were made. */
void records_sweep(uint64_t seq, __le64 verifier);

#endif
