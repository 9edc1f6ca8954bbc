/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory that outlives the daemon; store_format.h says what is in it.
 *
 * The daemon can die between any two instructions. So a record counts only once it is
 * published, and what is changed in place is either one word, or harmless when half written.
 */
#ifndef RIOFS_STORE_H
#define RIOFS_STORE_H

#include <stdatomic.h>
#include <stddef.h>

#include "store_format.h"

extern struct store_header *store;

/* Sets one word, after all that the thread has stored before and ahead of all that follows. */
#define STORE_SET(word, value) do {			\
	atomic_signal_fence(memory_order_seq_cst);	\
	*(volatile typeof(word) *)&(word) = (value);	\
	atomic_signal_fence(memory_order_seq_cst);	\
} while (0)

/* These two log why they fail. The first returns a descriptor, and the second takes FD_STORE. */
int store_create(void);
int store_open(void);

/* Any thread may call these, under any lock. */

/* Returns a record that is zero after its head, or NULL. */
void *store_alloc(size_t size);
void store_publish(void *record, enum store_kind kind);
/* Takes NULL, and a record that was never published. */
void store_free(void *record);
/* Returns a published record, or NULL. */
struct stored_name *store_name(enum store_kind kind, uint64_t dir, const char *name, uint64_t node);

/*
 * For the takeover. Calls @restore for each record of @kind, in the order of @compare unless
 * that is NULL, and stops at the first error. @compare gets pointers to the records' addresses.
 */
int store_each(enum store_kind kind, int (*compare)(const void *a, const void *b),
	       int (*restore)(void *record));

#endif
