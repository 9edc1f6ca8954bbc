/* SPDX-License-Identifier: GPL-2.0 */
/* The order and the safety of one file's changes, where the daemon carries its data. */
#ifndef RIOFS_SPOOL_H
#define RIOFS_SPOOL_H

#include "call.h"

/* Functions that return an int return a negative errno on failure. */
struct spool *spool_new(void);
void spool_free(struct spool *spool);

/* Returns how many bytes the server took. */
int spool_write(struct file *file, const void *data, size_t len, uint64_t offset);
/* Runs a change that could not be repeated later: alone, and after a commit. */
int spool_change(struct node *node, struct call *c);
/* Makes all writes stable. With RIO_FS_IO_* @flags, it commits even if there were none. */
int spool_commit(struct file *file, unsigned int flags);
/* Commits. It fails only if writes are still kept: spool_check() reports a loss. */
int spool_settle(struct node *node);
/* Commits, or else discards: the file's open state is about to end. */
void spool_close(struct file *file);

/* If a server of this @epoch may have lost writes, where the last of them ends; or 0. */
uint64_t spool_doubtful_end(struct spool *spool, uint64_t epoch);
/* Returns the error of a loss that came after *@cursor, or 0, and advances that. */
int spool_check(struct spool *spool, _Atomic uint32_t *cursor);
/* Whether @change shows that another client has written since the last look. */
bool spool_is_foreign(struct spool *spool, __le64 change);

#endif
