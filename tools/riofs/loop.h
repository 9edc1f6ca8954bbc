/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's threads. */
#ifndef RIOFS_LOOP_H
#define RIOFS_LOOP_H

/* Serves requests until the mount ends or a signal asks for that. Returns an exit status. */
int loop_run(void);

#endif
