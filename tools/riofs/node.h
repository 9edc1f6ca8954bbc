/* SPDX-License-Identifier: GPL-2.0 */
/* Remote files that the kernel knows, their cached attributes, and their opens. */
#ifndef RIOFS_NODE_H
#define RIOFS_NODE_H

#include <endian.h>
#include <errno.h>
#include <fuse_lowlevel.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#include <rio/backing.h>
#include <rio/fs.h>

/* The size of the tables of nodes and of their names. */
#define NODE_BUCKETS	(1U << 15)

/* There is one for each handle. The kernel keeps it alive during its requests. */
struct node {
	struct rio_fs_handle fh;
	fuse_ino_t id;
	uint64_t epoch;			/* of the session, when the node was made */
	LIST_ENTRY(node) hash_entry;	/* under the table's lock */
	uint64_t lookups;		/* the same */
	TAILQ_HEAD(aliases, alias) aliases;	/* under alias.c's lock, the oldest first */
	unsigned int nr_aliases;	/* the same */
	uint64_t trusted_until_ns;	/* the same */
	_Atomic unsigned int listings;	/* opens of a directory */
	char *_Atomic target;		/* of a symbolic link that was to be removed */
	LIST_HEAD(, file) closing;	/* these two under locks.lock */
	unsigned int releases;		/* how many of those have been released */
	struct uncommitted *_Atomic uncommitted;	/* set once, under @lock */

	pthread_mutex_t lock;		/* guards what follows */
	struct rio_backing_seen seen;
	bool cached;			/* @seen may answer a GETATTR */
	bool presumed_removed;		/* the server never said that it has no links */
	uint64_t kernel_size;		/* FUSE takes it to be at least this long */
	uint64_t touched_ns;		/* what was asked before this may be out of date */
	uint64_t no_xattrs_ns;		/* when it was seen to have none, or 0 */
	LIST_HEAD(, file) files;
	unsigned int writers;
	_Atomic int backing_id;		/* FUSE's, or 0; set once, and read without the lock */
	pid_t retrying;			/* the process that last got ESTALE for it */
	pid_t clearing;			/* who has just removed its capabilities */
};

void node_set_root(const struct rio_fs_handle *fh);
/* The kernel names only nodes that it has been given, and has not forgotten. */
struct node *node_of(fuse_ino_t id);
fuse_ino_t node_id(const struct node *node);
/* Returns a number below NODE_BUCKETS. */
unsigned int node_hash(uint64_t start, const void *bytes, size_t len);
bool node_is_known(const struct rio_fs_handle *fh);
bool node_is_open(struct node *node);
/* Counts one lookup of @name, and fills in @e for the kernel. Returns NULL without memory. */
struct node *node_enter(const struct node *dir, const char *name, const struct rio_fs_entry *entry,
			uint64_t asked_ns, struct fuse_entry_param *e);
/* Fills in @e with what was last seen, and with no time for which to trust it. */
void node_describe(struct node *node, struct fuse_entry_param *e);
/* Counts one lookup of a node that is known, or returns NULL. */
struct node *node_hold(const struct rio_fs_handle *fh);
struct node *node_hold_id(fuse_ino_t id);
void node_forget(fuse_req_t req, struct node *node, uint64_t lookups);
/* Gives the handle, or the grant of an open, by which a user's call names @node. */
void node_handle(struct node *node, struct rio_fs_handle *fh);
/* ESTALE makes the kernel walk a path once more. Returns false if the caller is back from that. */
bool node_first_try(struct node *node, fuse_req_t req);

/* Caches @attr. Returns whether it may differ from what the kernel was last told. */
bool node_update_attr(struct node *node, const struct rio_fs_attr *attr, uint64_t asked_ns);
bool node_cached_attr(struct node *node, struct rio_backing_seen *seen);
bool node_has_no_xattrs(struct node *node);
/* Whether what was asked about @fh at @asked_ns can still be passed to the kernel. */
bool node_untouched_since(const struct rio_fs_handle *fh, uint64_t asked_ns);
/* Drops our cached attributes, of one node or of all. */
void node_expire(struct node *node);
void nodes_expire(void);
/* Returns for how many seconds the kernel may trust @st. */
double attr_to_stat(const struct rio_backing_seen *seen, struct stat *st);

#endif
