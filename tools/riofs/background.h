/* SPDX-License-Identifier: GPL-2.0 */
/* Getting away from whoever ran the command. */
#ifndef RIOFS_BACKGROUND_H
#define RIOFS_BACKGROUND_H

#include <stdbool.h>

/*
 * Only the child returns, with a pipe. The command ends when that gets a byte: with success
 * unless it is zero.
 */
int background_fork(void);
/* Sends that byte and closes the pipe, unless *@ready is -1, as it is afterwards. */
void background_tell(int *ready, bool started);
/* Leaves the terminal, the session and the control groups. Returns 0, or -1 and says why. */
int background_enter(const char *mountpoint);
/* Keeps the OOM killer from this process and its children. */
void shield_from_oom(void);

#endif
