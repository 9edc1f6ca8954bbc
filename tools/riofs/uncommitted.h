/* SPDX-License-Identifier: GPL-2.0 */
/* One file's uncommitted writes, and the order of its changes, on the daemon's data path. */
#ifndef RIOFS_UNCOMMITTED_H
#define RIOFS_UNCOMMITTED_H

#include "call.h"
#include "file.h"

void uncommitted_tune_heap(void);

/* Functions that return an int return a negative errno on failure. */
struct uncommitted *uncommitted_new(const struct node *node);
void uncommitted_free(struct uncommitted *uncommitted);
/* Takes over the writes that an earlier daemon has not committed, though not their data. */
int uncommitted_inherit(struct file *file);

/* Returns how many bytes the server took. */
int uncommitted_write(struct file *file, const void *data, size_t len, uint64_t offset);
/* Runs a change that could not be repeated later: alone, and after a commit. */
int uncommitted_change(struct node *node, struct call *c);
/* Makes all writes stable. With RIO_FS_IO_* @flags, it commits even if there were none. */
int uncommitted_commit(struct file *file, unsigned int flags);
/* Commits. It fails only if writes are still kept: uncommitted_check_loss() reports a loss. */
int uncommitted_drain(struct node *node);
/* Commits, or else discards: the file's open state is about to end. */
void uncommitted_close(struct file *file);

/* If a server of this @epoch may have lost writes, where the last of them ends; or 0. */
uint64_t uncommitted_end_at_risk(struct uncommitted *uncommitted, uint64_t epoch);
/* Returns the error of a loss that came after *@cursor, or 0, and advances that. */
int uncommitted_check_loss(struct uncommitted *uncommitted, _Atomic uint32_t *cursor);
/* Whether the attribute @change shows that another client has written since the last check. */
bool uncommitted_changed_by_others(struct uncommitted *uncommitted, __le64 change);

#endif
