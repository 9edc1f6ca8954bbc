/* SPDX-License-Identifier: GPL-2.0 */
/* Mirroring a table of locks into the exported file system. All of it needs the locks' mutex. */
#ifndef RIOFSD_LOCK_MIRROR_H
#define RIOFSD_LOCK_MIRROR_H

#include "lock_queue.h"
#include "op.h"

/*
 * Has @serve answer a call on the record locks or the flock()s of op->node: at once, or on a
 * worker if those are mirrored. Returns what a handler does.
 */
int mirror_serve(struct op *op, bool flock, int (*serve)(struct op *op));
/* Returns true if @op was still waiting for its turn there. It is then the caller's again. */
bool mirror_withdraw(struct op *op, bool flock);

/* These two are for such a @serve, and release the mutex for a while if the table is mirrored. */

/* Does lock_owner_set() if the file system agrees, and gives -EAGAIN for a holder there. */
int mirror_set(struct lock_owner *owner, const struct range *want, bool reclaims);
/* Replaces @range with a holder's there that is in its way, or makes it an unlock. */
int mirror_test(struct lock_table *table, struct range *range);

/* Lets those who wait for such holders try again. */
void mirrors_tick(void);

#endif
