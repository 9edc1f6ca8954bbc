/* SPDX-License-Identifier: GPL-2.0 */
/* The check that every exported disk is mounted. */
#ifndef RIOFSD_DISKS_H
#define RIOFSD_DISKS_H

#include <stdint.h>

int disks_check(const char *state_dir, uint16_t port);
void disks_remember(void);

#endif
