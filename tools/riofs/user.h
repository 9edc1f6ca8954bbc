/* SPDX-License-Identifier: GPL-2.0 */
/* The user behind a request. */
#ifndef RIOFS_USER_H
#define RIOFS_USER_H

#include <fuse_lowlevel.h>

/* Returns the groups, with @extra bytes of room behind them, or NULL. The caller frees them. */
gid_t *user_groups(fuse_req_t req, size_t extra, int *count);

/*
 * Stands for the uid, the gid and the groups, to tell whether the server has checked this very
 * user. Its three lowest bits are clear. It is 0 without leases, or without memory.
 */
uint64_t user_id(fuse_req_t req);

#endif
