/* SPDX-License-Identifier: GPL-2.0 */
/* The thread that notices changes by programs on the server, and keeps the time for leases. */
#ifndef RIOFSD_WATCH_H
#define RIOFSD_WATCH_H

#include "export.h"

/* Before any thread exists. */
void watch_prepare(void);
/* Returns 0, or -1 after a message. */
int watch_start(void);
void watch_stop(void);

/* Sets @watched if the export can have leases. It is among the live ones for both. */
void watch_add(struct export *export);
void watch_remove(struct export *export);

#endif
