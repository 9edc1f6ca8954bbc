/* SPDX-License-Identifier: GPL-2.0 */
/* Committing every file, before the copies of its writes end with the daemon. */
#ifndef RIOFS_UNCOMMITTED_ALL_H
#define RIOFS_UNCOMMITTED_ALL_H

#include <stdbool.h>
#include <time.h>

/* Returns whether no copies are left. New writes must be held back. */
bool uncommitted_drain_all(const struct timespec *until);

#endif
