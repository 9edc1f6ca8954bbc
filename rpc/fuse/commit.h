/* SPDX-License-Identifier: GPL-2.0 */
/* Unstable writes, their commit and their recovery. */
#ifndef _RIO_FUSE_COMMIT_H
#define _RIO_FUSE_COMMIT_H

#include <linux/mutex.h>
#include <linux/types.h>

struct folio;
struct rio_inode;
struct rio_ioreq;
struct rio_wait;

/**
 * struct rio_commit_state - a file's unstable writes; under the inode's lock
 * @recovery_lock: held while the writes in @lost turn into dirty folios again
 * @uncommitted: finished writes that no COMMIT covers yet
 * @lost: writes whose COMMIT returned another verifier
 * @held: the pages of writes that are uncommitted, being committed or lost
 * @in_flight: counts COMMIT calls
 * @reclaim_until: unless 0, reclaim wants held pages back, and waits until this time
 * @rewrites: counts the writes that were ever added to @lost
 */
struct rio_commit_state {
	struct mutex recovery_lock; /* outside folio locks */
	struct list_head uncommitted;
	struct list_head lost;
	unsigned long held;
	unsigned int in_flight;
	unsigned long reclaim_until;
	unsigned int rewrites;
};

void rio_commit_init(struct rio_commit_state *commit);
void rio_commit_hold(struct rio_ioreq *req);
void rio_commit_later(struct rio_ioreq *req);
void rio_commit_start(struct rio_inode *ri, const struct rio_wait *w);
void rio_commit_for_reclaim(struct folio *folio, gfp_t gfp);
int rio_commit(struct rio_inode *ri, u32 flags, bool always, const struct rio_wait *w);
bool rio_commit_recover(struct rio_inode *ri);

#endif /* _RIO_FUSE_COMMIT_H */
