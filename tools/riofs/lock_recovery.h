/* SPDX-License-Identifier: GPL-2.0 */
/* Reclaiming all locks from a server that has restarted. Call these without locks.lock. */
#ifndef RIOFS_LOCK_RECOVERY_H
#define RIOFS_LOCK_RECOVERY_H

/* The recovery thread. It runs until the session ends. */
void *lock_recovery_run(void *unused);
/* Tells that thread that session.epoch has changed. */
void lock_recovery_start(void);

#endif
