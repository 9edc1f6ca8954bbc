/* SPDX-License-Identifier: GPL-2.0 */
/* Taking over an earlier daemon's locks. */
#ifndef RIOFS_LOCK_RESTORE_H
#define RIOFS_LOCK_RESTORE_H

/* The open files must be restored first. Returns 0 or -ENOMEM. */
int locks_restore(void);

#endif
