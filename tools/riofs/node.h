/* SPDX-License-Identifier: GPL-2.0 */
/* Remote files that the kernel knows. */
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

#include "store.h"
#include "trust.h"

/* The size of the tables of nodes and of their names. */
#define NODE_BUCKETS	(1U << 15)
/* How many users a directory remembers to have been checked. */
#define NODE_USERS	4
/* The kernel starts a timeout when it has the reply, and rounds it up. */
#define KERNEL_SLACK_NS	20000000
/* How long a thread may take to run, once its request has been answered. */
#define KERNEL_RACE_NS	50000000

/* There is one for each handle. The kernel keeps it alive during its requests. */
struct node {
	struct rio_fs_handle fh;
	fuse_ino_t id;
	uint64_t ino;
	uint64_t epoch;			/* of the session, when the node was made */
	LIST_ENTRY(node) hash_entry, ino_entry;	/* under the table's lock */
	struct stored_node *stored;	/* with the count of lookups, under the same */
	TAILQ_HEAD(aliases, alias) aliases;	/* under alias.c's lock, the oldest first */
	unsigned int nr_aliases;	/* the same */
	uint64_t trusted_until_ns;	/* the same */
	LIST_HEAD(, absent) absent;	/* under absent.c's lock */
	struct folder *folder;		/* under folder.c's lock */
	struct cached_open *_Atomic cached_open;	/* set under reopen.c's lock */
	_Atomic bool open_to_all;	/* a directory that anyone may search */
	_Atomic unsigned int listings;	/* opens of a directory */
	char *_Atomic target;		/* of a symbolic link that was to be removed */
	LIST_HEAD(, file) closing;	/* these two under locks.lock */
	unsigned int releases;		/* how many of those have been released */
	struct uncommitted *_Atomic uncommitted;	/* set once, under @lock */
	_Atomic bool was_read;			/* FUSE has sent a READ since its last WRITE */
	_Atomic unsigned int revalidating;	/* new locks that are checking FUSE's cache */

	pthread_mutex_t lock;		/* guards what follows */
	struct rio_backing_seen seen;
	struct trust trust;
	_Atomic bool cached;			/* @seen may answer a GETATTR */
	bool presumed_removed;		/* the server never said that it has no links */
	uint64_t kernel_size;		/* FUSE takes it to be at least this long */
	uint64_t touched_ns;		/* what was asked before this may be out of date */
	uint64_t no_xattrs_ns;		/* when it was seen to have none, or 0 */
	uint64_t acl_ns;		/* when @acl, or its absence, was seen; or 0 */
	void *acl;
	size_t acl_len;
	uint64_t meta_since_ns;		/* it has had that lease since then, or 0 */
	uint64_t content_since_ns;	/* the same */
	_Atomic unsigned int changing;	/* this mount's changes in progress */

	/* A directory's; see dir_cache.c. */
	uint64_t users[NODE_USERS];	/* each a user_id() with R_OK and X_OK, the latest first */
	uint64_t names_changed_ns;	/* by this mount */
	unsigned int misses;
	uint8_t prefetches;
	_Atomic bool exact_names;
	pid_t asker;			/* who was last given its attributes, */
	uint64_t asked_ns, others_ns;	/* when, and when another was before that */

	LIST_HEAD(, file) files;
	unsigned int writers;
	_Atomic int backing_id;		/* FUSE's, or 0; set once, and read without the lock */
	pid_t retrying;			/* the process that last got ESTALE for it */
	pid_t clearing;			/* who has just removed its capabilities */
};

void node_set_root(const struct rio_fs_entry *entry);
int nodes_restore(void);
/* @node->seen has changed, under the node's lock. */
void node_save_attr(struct node *node);
/* The kernel names only nodes that it has been given, and has not forgotten. */
struct node *node_of(fuse_ino_t id);
fuse_ino_t node_id(const struct node *node);
bool node_is_changing(fuse_ino_t id);
bool node_is_known(const struct rio_fs_handle *fh);
bool node_is_open(struct node *node);
/* A visitor runs under the table's lock, for each node that there is. */
typedef void node_visitor(struct node *node, void *arg);
void node_visit(const struct rio_fs_handle *fh, node_visitor *visit, void *arg);
void node_visit_id(fuse_ino_t id, node_visitor *visit, void *arg);
void nodes_visit_ino(uint64_t ino, node_visitor *visit, void *arg);
void nodes_visit_all(node_visitor *visit, void *arg);

/* Clears @e, and names the node in it. */
void node_identify(const struct node *node, struct fuse_entry_param *e);
/* Finds or makes the node, and counts one lookup. Returns NULL without memory. */
struct node *node_get(const struct rio_fs_entry *entry);
/* Counts one lookup of a node that is known, or returns NULL. */
struct node *node_hold(const struct rio_fs_handle *fh);
struct node *node_hold_id(fuse_ino_t id);
void node_forget(fuse_req_t req, struct node *node, uint64_t lookups);
/* Gives the handle, or the grant of an open, by which a user's call names @node. */
void node_handle(struct node *node, struct rio_fs_handle *fh);
/* ESTALE makes the kernel walk a path once more. Returns false if the caller is back from that. */
bool node_first_try(struct node *node, fuse_req_t req);

#endif
