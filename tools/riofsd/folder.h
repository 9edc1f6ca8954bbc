/* SPDX-License-Identifier: GPL-2.0 */
/* The cache of O_PATH descriptors for folders. Any thread; release one with desc_put(). */
#ifndef RIOFSD_FOLDER_H
#define RIOFSD_FOLDER_H

#include "desc.h"
#include "op.h"

/* The call's folder. If it is found, the call's handle is genuine. */
struct desc *folder_find(const struct op *op);
/* Caches a copy of op->fd. The call's handle has been verified. */
void folder_offer(const struct op *op);
/* The folder has been removed, and a descriptor would keep its space. */
void folder_forget(const struct fid *fid);
void folders_forget(const struct client *client);

#endif
