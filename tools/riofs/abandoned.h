/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Calls that were given up while the server had them. The server may still run such
 * a call, even after a later one, until the module reports that it has settled.
 *
 * Calls that must not overtake each other form a sequence, which is named by whatever they
 * change: a lock owner's address, or a file's inode number, which outlasts its node. If two
 * share a name, they only wait for each other.
 */
#ifndef RIOFS_ABANDONED_H
#define RIOFS_ABANDONED_H

#include <rio/librio.h>

/* Finds out whether the module has settled events. Call it before the others. */
void abandoned_start(void);
/* As rio_call(). If the call is abandoned, it is remembered under @sequence, unless 0. */
int abandoned_track_call(uint64_t sequence, struct rio_call *call);
/* For the main thread: a RIO_EVENT_SETTLED has named @call. */
void abandoned_settled(struct rio_call *call);
/* Returns 1 if a call of @sequence has yet to settle, 0 if none has, or -EIO. */
int abandoned_pending(uint64_t sequence);
/* Waits for the calls of @sequence to settle. Returns 0, perhaps early, or -EINTR. */
int abandoned_wait(uint64_t sequence);

#endif
