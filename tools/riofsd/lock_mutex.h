/* SPDX-License-Identifier: GPL-2.0 */
/* The mutex of every lock and waiter. It is taken before node_lock and grace.c's table_lock. */
#ifndef RIOFSD_LOCK_MUTEX_H
#define RIOFSD_LOCK_MUTEX_H

void locks_enter(void);
/* Releases it, and then sends the replies to the calls whose wait is over. */
void locks_leave(void);

#endif
