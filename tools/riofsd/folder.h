/* SPDX-License-Identifier: GPL-2.0 */
/* The cache of O_PATH descriptors for folders. Any thread; release one with desc_put(). */
#ifndef RIOFSD_FOLDER_H
#define RIOFSD_FOLDER_H

#include "client.h"
#include "desc.h"

struct desc *folder_find(const struct export *export, const struct fid *fid);
/* Caches a copy of @fd. */
void folder_offer(const struct export *export, const struct fid *fid, int fd,
		  const struct client *client);
/* The folder has been removed, and a descriptor would keep its space. */
void folder_forget(const struct fid *fid);
void folders_forget(const struct client *client);

#endif
