/* SPDX-License-Identifier: GPL-2.0 */
/* Reads from a disk's file system that the event loop can make itself. */
#ifndef RIOFSD_CACHED_H
#define RIOFSD_CACHED_H

#include "op.h"

/* Fills op->out up to @count bytes or the file's end. Returns 0, or NEED_WORKER. */
int read_cached(struct op *op, off_t offset, size_t count);

#endif
