/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The record of locks: what applications have been told that they hold.
 *
 * The server's view can differ in two ways. It has restarted and holds nothing,
 * or a call was abandoned and may have left a lock behind. One thread, the
 * keeper, reclaims in the first case and repairs in the second, so no
 * application has to stay for that.
 */
#ifndef RIOFS_HOLDER_H
#define RIOFS_HOLDER_H

#include "call.h"
#include "ranges.h"

/* Whose locks: a process's or an open file's, and of which kind. */
struct owner {
	uint64_t id;
	bool flock;
};

enum {
	DUE_RECLAIM = 1 << 0,
	DUE_REPAIR = 1 << 1,
};

/* One owner's locks on one file. It goes when it has no locks, users or work due. */
struct holder {
	LIST_ENTRY(holder) all_link;
	LIST_ENTRY(holder) node_link;
	struct file *file;		/* the last it used; if NULL, it is on no node's list */
	struct owner owner;
	struct rio_fs_handle fh;
	struct rio_fs_handle grants[RIO_FS_LOCK_UNLOCK + 1];	/* by type of lock */
	struct ranges ranges;
	unsigned int users;
	unsigned int due;
	bool kept;			/* the keeper is at it */
	unsigned int turns;		/* how often it has been */
	bool closed;			/* @file may be about to be released */
	bool unlocking;
};

/* @lock guards the rest, and every holder. */
extern struct holders {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_cond_t keeper_needed;
	LIST_HEAD(, holder) all;
	bool work_due;			/* false only if no holder is due or kept */
	bool reclaiming;
} holders;

/* holder.c. The first two need the lock. */
void holder_put(struct holder *h);
void holder_hand_over(struct holder *h, unsigned int work);
void lock_prepare(struct call *c, const struct rio_fs_handle *grant, struct owner owner,
		  const struct range *range);
/* Takes, changes or drops a lock, on the server and in the record. */
int holder_set(struct file *file, struct owner owner, const struct range *range, bool wait);
bool holder_has_locks(struct node *node, struct owner owner);
/* Finds an owner that has locks through @file, and forgets those that have none. */
bool holder_find_through(struct file *file, struct owner *owner);
/* A descriptor of @file was closed, so its RELEASE may be on the way. */
void holders_expect_release(struct file *file);
/* Waits a little for such a RELEASE of another open of the same file. */
void holders_await_release(struct file *file);

/* keeper.c */
void *keeper_run(void *unused);
/* The server has lost the session, and the locks with it. */
void keeper_reclaim(void);

#endif
