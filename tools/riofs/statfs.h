/* SPDX-License-Identifier: GPL-2.0 */
/* The size of the file system. */
#ifndef RIOFS_STATFS_H
#define RIOFS_STATFS_H

/* Fetches the figures that statfs() gives if the server is away from the start. */
void statfs_start(void);

#endif
