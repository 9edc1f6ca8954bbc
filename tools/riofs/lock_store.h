/* SPDX-License-Identifier: GPL-2.0 */
/* What the store has of the locks. All of these need locks.lock. */
#ifndef RIOFS_LOCK_STORE_H
#define RIOFS_LOCK_STORE_H

#include "lock_owner.h"

/* Return 0 or -ENOMEM. */
int lock_store_add(struct lock_owner *lo, const struct rio_fs_handle *grant);
/* Changes the owner's ranges, here and in the store. Unlocking all of them cannot fail. */
int lock_store_set(struct lock_owner *lo, const struct range *range);
/* Puts a range that is in the store already at the end of the owner's log. */
void lock_store_append(struct lock_owner *lo, struct stored_range *s);
void lock_store_remove(struct lock_owner *lo);

/* From here on the server may differ in these bytes, until the owner is at rest again. */
void lock_store_doubt(struct lock_owner *lo, uint64_t start, uint64_t end);
void lock_store_at_rest(struct lock_owner *lo);
/* The next call gives up what @range replaces. NULL says that its result has been recorded. */
void lock_store_intend(struct lock_owner *lo, const struct range *range);

/* Returns NULL without memory. */
struct ticket *ticket_new(const struct lock_owner *lo, uint64_t id);
void ticket_free(struct ticket *ticket);

#endif
