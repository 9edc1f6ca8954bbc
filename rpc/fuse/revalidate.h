/* SPDX-License-Identifier: GPL-2.0 */
/* Bringing a file's size and cache up to date before they are used. */
#ifndef _RIO_FUSE_REVALIDATE_H
#define _RIO_FUSE_REVALIDATE_H

#include "inode.h"

void rio_revalidate_probe(struct rio_inode *ri);
int rio_cache_drop_stale(struct rio_inode *ri, const struct rio_wait *w);
int rio_revalidate(struct rio_inode *ri, const struct rio_wait *w);
int rio_revalidate_for_read(struct rio_inode *ri);

#endif /* _RIO_FUSE_REVALIDATE_H */
