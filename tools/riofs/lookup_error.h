/* SPDX-License-Identifier: GPL-2.0 */
/* Failing a walk along a path without making the kernel drop a name. */
#ifndef RIOFS_LOOKUP_ERROR_H
#define RIOFS_LOOKUP_ERROR_H

#include "node.h"

/* Answers a LOOKUP that failed with @err, for a name that may well exist. */
void lookup_error_defer(fuse_req_t req, struct node *dir, const char *name, int err);
/* Returns the error of the caller's LOOKUP of @node if it is still to be given, or 0. */
int lookup_error_take(fuse_req_t req, const struct node *node);
/* The caller has gone on to something else. */
void lookup_error_drop(fuse_req_t req);

#endif
