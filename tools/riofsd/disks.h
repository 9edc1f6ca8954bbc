/* SPDX-License-Identifier: GPL-2.0 */
/* The check that an exported disk is mounted. One thread at a time. */
#ifndef RIOFSD_DISKS_H
#define RIOFSD_DISKS_H

#include "export.h"

/* Returns 0, or -1 with the cause in @why. */
int disks_check(const struct export *export, char *why, size_t why_size);
/* Call it after the state was saved, which matters more if the disk is nearly full. */
void disks_remember(const struct export *export);

#endif
