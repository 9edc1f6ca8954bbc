/* SPDX-License-Identifier: GPL-2.0 */
/* Changing the options of a live mount. */
#ifndef RIOFS_REMOUNT_H
#define RIOFS_REMOUNT_H

#include "options.h"

/* @o has only the switches of the command line. Returns the exit status. */
int remount(struct options *o, const char *mountpoint, char *list, bool from_mount);

#endif
