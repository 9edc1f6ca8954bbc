/* SPDX-License-Identifier: GPL-2.0 */
/* The process that aborts the mount if the daemon is killed while it expires a name. */
#ifndef RIOFS_WATCHDOG_H
#define RIOFS_WATCHDOG_H

/* It runs under this name. */
#define WATCHDOG_NAME	"rio-watchdog"

/* Returns once it runs, or has been found impossible. Only the first call does anything. */
void watchdog_start(void);
int watchdog_main(void);

#endif
