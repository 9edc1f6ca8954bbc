/* SPDX-License-Identifier: GPL-2.0 */
/* The server's table of files. */
#ifndef RIOFSD_NODE_H
#define RIOFSD_NODE_H

#include <pthread.h>
#include <stdatomic.h>

#include "export.h"
#include "lock_types.h"

/*
 * Guards the tables of nodes, descriptors and open state. Never held across a system call.
 * A READ or a WRITE on a file that is open does not take it.
 */
extern pthread_mutex_t node_lock;

/*
 * What the server remembers of a regular file. Calls, open state, descriptors and locks hold
 * references. A node without references is kept for a while, to remember its @change.
 */
struct node {
	struct fid fid;
	LIST_ENTRY(node) hash_entry;
	TAILQ_ENTRY(node) idle_entry;
	atomic_uint refs;	/* goes to 0 and from 0 only under node_lock */

	pthread_mutex_t lock;	/* guards the next five; comes after node_lock */
	uint64_t change;
	int64_t ctime;		/* ns, that @change accounts for; 0 before the first look */
	bool recent;		/* another change could have left @ctime as it is */
	uint64_t changed_at;	/* the count of all our changes, after the last of this file's */
	unsigned int changing;	/* our own changes in progress */

	LIST_HEAD(, open) opens;
	unsigned int writers;	/* those of @opens that have had a grant to write */
	struct desc *desc;	/* only while it is open; changed under both locks */
	struct desc *pin;	/* only while it is open and has no name */

	/* Not under node_lock. */
	atomic_bool dirty;	/* has changes that no sync has covered */
	atomic_bool set_anew;	/* those include a size or a time; only a gateway cares */
	atomic_uint failed_syncs;
	atomic_uint unheld_unlinks;	/* see file_begin_unlink() */
	pthread_rwlock_t sync_lock;	/* see desc_sync() */
	struct kernel_lease *_Atomic kernel_lease;
	pthread_mutex_t pos_lock;	/* the descriptors' file position */
	struct lock_table locks[2];	/* record locks, and flock() */
};

struct node *node_find_locked(const struct fid *fid);
struct node *node_get_locked(const struct fid *fid);
struct node *node_get(const struct fid *fid);
void node_hold(struct node *node);
void node_put(struct node *node);
void node_put_locked(struct node *node);

#endif
