/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names by which the kernel knows each node. FUSE's requests give only a
 * directory and a name, even where the kernel has a file in mind.
 */
#ifndef RIOFS_ALIAS_H
#define RIOFS_ALIAS_H

#include "expire.h"
#include "node.h"

/*
 * The kernel is about to be told of the name, from a reply with @attr. Returns for how much
 * of @lifetime_ns it may trust that.
 */
uint64_t alias_add(const struct node *dir, const char *name, struct node *node,
		   const struct rio_fs_attr *attr, uint64_t asked_ns, uint64_t lifetime_ns);
int aliases_restore(void);
void alias_drop(const struct node *dir, const char *name);
void aliases_drop(struct node *node);
void alias_rename(const struct node *dir, const char *name, const struct node *new_dir,
		  const char *new_name, bool exchange);

/* Counts one lookup of the node that has this name, or returns NULL. */
struct node *alias_hold(const struct node *dir, const char *name);
/* The same if the name is under lease. The kernel is about to trust it for @lifetime_ns. */
struct node *alias_hold_leased(const struct node *dir, const char *name, uint64_t lifetime_ns);
/* Whether the name is under lease, and the kernel will trust it for some time yet. */
bool alias_is_fresh(const struct node *dir, const char *name, uint64_t now);
/* The first adds the names that the kernel may trust to @stale. The second takes their lease. */
void aliases_gather(struct node *node, struct stale_names *stale);
void aliases_revoke(struct node *node, struct stale_names *stale);
unsigned int alias_count(struct node *node);
/* Copies the latest name of @node, and returns the id of its directory, or 0. */
fuse_ino_t alias_of(struct node *node, char name[RIO_FS_NAME_MAX + 1]);
/* Whether the kernel may still walk to @node without a LOOKUP. */
bool alias_is_trusted(struct node *node);

#endif
