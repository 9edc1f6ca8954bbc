/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names by which the kernel knows each node. FUSE's requests give only a
 * directory and a name, even where the kernel has a file in mind.
 */
#ifndef RIOFS_ALIAS_H
#define RIOFS_ALIAS_H

#include "node.h"

/* The kernel is about to be told @e, and trusts the name for as long as that says. */
void alias_add(const struct node *dir, const char *name, struct node *node,
	       const struct fuse_entry_param *e);
void alias_drop(const struct node *dir, const char *name);
void aliases_drop(struct node *node);
void alias_rename(const struct node *dir, const char *name, const struct node *new_dir,
		  const char *new_name, bool exchange);

/* Counts one lookup of the node that has this name, or returns NULL. */
struct node *alias_hold(const struct node *dir, const char *name);
/* Copies the latest name of @node, and returns the id of its directory, or 0. */
fuse_ino_t alias_of(struct node *node, char name[RIO_FS_NAME_MAX + 1]);
/* Whether the kernel may still walk to @node without a LOOKUP. */
bool alias_is_trusted(struct node *node);

#endif
