/* SPDX-License-Identifier: GPL-2.0 */
/* Taking and dropping locks for an application. Both functions need locks.lock. */
#ifndef RIOFS_LOCK_SET_H
#define RIOFS_LOCK_SET_H

#include "lock_owner.h"

/*
 * Takes, changes or drops a lock, on the server and locally. With @waits the grace
 * period counts as a conflict. With a @ticket a conflict gives -EINPROGRESS, if the
 * server has a queue.
 */
int lock_owner_set(struct lock_owner *lo, const struct file *file, const struct range *range,
		   bool waits, uint64_t ticket);
/* Drops a range locally now, and leaves it to a repair to tell the server. */
int lock_owner_drop(struct lock_owner *lo, const struct range *range);

#endif
