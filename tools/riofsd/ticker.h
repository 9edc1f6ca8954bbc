/* SPDX-License-Identifier: GPL-2.0 */
/* A timer for the locks, which runs only while they have something to wait for. */
#ifndef RIOFSD_TICKER_H
#define RIOFSD_TICKER_H

#define TICK_MS		200

/* Returns a descriptor, or -1. When it is readable, the event loop calls locks_tick(). */
int ticker_start(void);
/* Any thread. One tick follows within TICK_MS. */
void ticker_arm(void);
void ticker_acknowledge(void);

#endif
