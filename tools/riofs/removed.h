/* SPDX-License-Identifier: GPL-2.0 */
/* Things that the server no longer has, while a descriptor or a working directory leads to them. */
#ifndef RIOFS_REMOVED_H
#define RIOFS_REMOVED_H

#include "call.h"

/* An error beside the errnos: the node has been removed, but the caller still refers to it. */
#define EREMOVED	1002

/*
 * @c has failed with ESTALE. Returns -EREMOVED, or 0 if the server has found the
 * file again and @c can be repeated, or the error to give.
 */
int removed_explain(const struct call *c, struct node *node);
/* As call_on(), with that explanation. */
int call_on_held(struct call *c, struct node *node);
/* The same for a name in @dir. A removed directory has none, and takes none. */
int call_in(struct call *c, struct node *dir);
/* Returns 0 if the server still has the mounted directory. */
int check_root(fuse_req_t req);

/*
 * Around a call that takes a name away. The first returns the name's node, or
 * NULL. @after is what the server says of the file, or NULL if the call failed.
 */
struct node *removal_begin(fuse_req_t req, struct node *dir, const char *name);
void removal_end(const struct call *c, struct node *victim, const struct rio_fs_attr *after);

/* fsync() of @dir has met ESTALE. Returns 0 if it was removed, and not lost. */
int removed_sync(fuse_req_t req, struct node *dir);
/* Does a SETATTR on a removed node, and puts its result in @c. */
int removed_set(struct call *c, struct node *node);

#endif
