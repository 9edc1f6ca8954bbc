/* SPDX-License-Identifier: GPL-2.0 */
/* A mount's life, and the table of its inodes. */
#ifndef _RIO_FUSE_SUPER_H
#define _RIO_FUSE_SUPER_H

#include "inode.h"

struct rio_inode *rio_inode_find(struct rio_mount *mount, struct rio_fs_handle *fh);
struct rio_inode *rio_inode_get(struct rio_mount *mount, struct rio_fs_handle *fh);
struct rio_mount *rio_mount_create(struct rio_rpc_session *session, u32 attr_timeout_ms);
void rio_mount_close(struct rio_mount *mount);

#endif /* _RIO_FUSE_SUPER_H */
