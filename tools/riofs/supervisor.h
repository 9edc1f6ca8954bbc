/* SPDX-License-Identifier: GPL-2.0 */
/* The process that keeps a mount's descriptors open, and replaces its daemon. */
#ifndef RIOFS_SUPERVISOR_H
#define RIOFS_SUPERVISOR_H

#include "store.h"

/* The daemon gets this when its supervisor dies. */
#define ORPHANED_SIGNAL	SIGUSR2

/*
 * @fds has the descriptors below FD_LIFE by the numbers that they are to have, and -1 for one
 * that the mount lacks. @argv is the daemon's. @ready, unless it is -1, gets a byte that says
 * whether the first daemon has started. Returns the exit status when the mount has ended.
 */
int supervise(const int fds[FD_LIFE], char *const argv[], int ready);

#endif
