/* SPDX-License-Identifier: GPL-2.0 */
/* Changes of names and attributes that a crash of the server could still undo. */
#ifndef RIOFS_UNSTABLE_H
#define RIOFS_UNSTABLE_H

#include "call.h"

/* Each notes a change that the application is told has worked. @c is its last call. */
void unstable_made(const struct call *c, const struct node *dir, const struct rio_fs_handle *fh);
void unstable_removed(const struct call *c, const struct node *dir);
void unstable_renamed(const struct call *c, const struct node *from, const struct node *to);
void unstable_set(const struct call *c, const struct node *node);
void unstable_acl_set(const struct call *c, const struct node *node);

/*
 * What fsync() does for those changes. These fail with -EIO if one was lost.
 * *@reported_ns belongs to the open file or folder, and starts as the time of the open.
 */
int unstable_sync_folder(fuse_req_t req, struct node *dir, _Atomic uint64_t *reported_ns);
int unstable_sync_file(fuse_req_t req, struct node *node, _Atomic uint64_t *reported_ns);

#endif
