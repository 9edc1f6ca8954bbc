/* SPDX-License-Identifier: GPL-2.0 */
/* The thread that notices changes by programs on the server, and keeps the time for leases. */
#ifndef RIOFSD_WATCH_H
#define RIOFSD_WATCH_H

/* Before any thread exists. */
void watch_prepare(void);
/* Sets @watched in the exports that can have leases. Returns 0, or -1 after a message. */
int watch_start(void);
void watch_stop(void);

#endif
