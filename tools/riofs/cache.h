/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's cache of attributes, and how long the kernel may trust what it is told. */
#ifndef RIOFS_CACHE_H
#define RIOFS_CACHE_H

#include "node.h"

/* Counts one lookup of @name, and fills in @e for the kernel. Returns NULL without memory. */
struct node *node_enter(const struct node *dir, const char *name, const struct rio_fs_entry *entry,
			uint64_t asked_ns, struct fuse_entry_param *e);
/* Fills in @e with what was last seen, and with no time for which to trust it. */
void node_describe(struct node *node, struct fuse_entry_param *e);
/* The same with a time for the attributes, if they are cached. */
bool node_describe_cached(struct node *node, struct fuse_entry_param *e);

/* Caches @attr. Returns whether it may differ from what the kernel was last told. */
bool node_update_attr(struct node *node, const struct rio_fs_attr *attr, uint64_t asked_ns);
/* The same for @seen, which loses its leases if another call has overlapped it. */
void node_update_seen(struct node *node, struct rio_backing_seen *seen);
/* Always gives what was last seen. Returns whether that may answer a request. */
bool node_cached_attr(struct node *node, struct rio_backing_seen *seen);
/* Whether it is good enough for a read of an open file, which is promised no more. */
bool node_attr_is_recent(struct node *node);

bool node_has_no_xattrs(struct node *node);
/* Copies the access ACL, if it is cached and fits. Returns its length, -ENODATA or -EAGAIN. */
int node_cached_acl(struct node *node, void *buf, size_t size);
/* A @len of 0 says that there is none. */
void node_update_acl(struct node *node, const void *acl, size_t len, uint64_t asked_ns);

/* Whether what was asked about @entry at @asked_ns can still be passed to the kernel. */
bool node_untouched_since(const struct rio_fs_entry *entry, uint64_t asked_ns);
/* Whether this mount is neither writing to the file nor changing it. */
bool node_is_quiet(const struct rio_fs_attr *attr);

/* Around a call that changes a node, or opens it for writing. They take NULL. */
void node_change_begin(struct node *node);
void node_change_end(struct node *node);
/* Drops our cached attributes: of one node, of an inode number, or of all. */
void node_expire(struct node *node);
void nodes_expire_ino(uint64_t ino);
void nodes_expire(void);

/* These two need the node's lock. */
void node_revoke_locked(struct node *node, uint32_t kinds);
bool node_meta_holds_since(const struct node *node, uint64_t asked_ns);

/* Whether @attr claims to be right until it is recalled. */
bool attr_is_leased(const struct rio_fs_attr *attr);
void attr_to_stat(const struct rio_fs_attr *attr, struct stat *st);
/* For how many seconds the kernel may trust @seen. @asker is that of a GETATTR, or -1. */
double node_attr_timeout(struct node *node, const struct rio_backing_seen *seen, pid_t asker);
/* For how long it may trust a name in @dir that is under lease. */
uint64_t name_lifetime_ns(const struct node *dir);

#endif
