/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that an earlier daemon left at the server. None of ours may overtake them. */
#ifndef RIOFS_ORPHANS_H
#define RIOFS_ORPHANS_H

/* Cancels them. Returns 0 or a negative errno. */
int orphans_cancel(void);
/*
 * Waits until the server can run none that changes anything. Returns 0, -EINTR if the caller
 * gave up, or -ETIMEDOUT if a soft mount's time is up.
 */
int orphans_wait(void);

#endif
