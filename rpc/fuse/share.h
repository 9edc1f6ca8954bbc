/* SPDX-License-Identifier: GPL-2.0 */
/* Limits on the session's slots that one file, and one kind of call, may hold. */
#ifndef _RIO_FUSE_SHARE_H
#define _RIO_FUSE_SHARE_H

#include <linux/spinlock.h>
#include <linux/workqueue.h>
#include <rio/client.h>

/**
 * struct rio_share_pool - the slots for a mount's reads, or those for its other calls
 * @lock: guards the pool, its shares and their entries. It nests inside an inode's lock.
 * @session: where the calls go
 * @file_max: the most that one file may hold
 * @total_max: the most that all files together may hold
 * @used: what they hold now
 * @turns: the shares whose next call waits only for @used to fall
 * @lifted: the limits are suspended while the lock is held
 */
struct rio_share_pool {
	spinlock_t lock; /* taken in softirq context */
	struct rio_rpc_session *session;
	unsigned int file_max;
	unsigned int total_max;
	unsigned int used;
	struct list_head turns;
	bool lifted;
};

/**
 * struct rio_share - what one file holds of a pool
 * @pool: constant
 * @used: the sum of the costs of its calls
 * @waiting: the entries that are past a limit, oldest first
 * @turn: in @pool->turns
 */
struct rio_share {
	struct rio_share_pool *pool;
	unsigned int used;
	struct list_head waiting;
	struct list_head turn;
};

/**
 * struct rio_share_entry - one call's claim on a share
 * @share: set by the owner
 * @call: set by the owner
 * @node: in @share->waiting
 * @work: ends a call that waited, and that the RPC layer then refused
 * @cost: what the call holds of @share
 * @waits: it is in @share->waiting
 * @unsent: it waits, or stopped waiting without reaching the RPC layer
 */
struct rio_share_entry {
	struct rio_share *share;
	struct rio_rpc_call *call;
	struct list_head node;
	struct work_struct work;
	u8 cost;
	bool waits;
	bool unsent;
};

void rio_share_pool_init(struct rio_share_pool *pool, struct rio_rpc_session *session,
			 unsigned int slots, int dir);
void rio_share_init(struct rio_share *share, struct rio_share_pool *pool);
void rio_share_done(struct rio_share_entry *entry);
int rio_share_submit(struct rio_share_entry *entry, gfp_t gfp);
void rio_share_cancel(struct rio_share_entry *entry);

#endif /* _RIO_FUSE_SHARE_H */
