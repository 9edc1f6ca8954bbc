/* SPDX-License-Identifier: GPL-2.0 */
/* A backing inode. Each part of it belongs to the file that it is named after. */
#ifndef _RIO_FUSE_INODE_H
#define _RIO_FUSE_INODE_H

#include <linux/fs.h>
#include <linux/pagemap.h>

#include "rio/stats.h"
#include "attr.h"
#include "commit.h"
#include "loss.h"
#include "mount.h"
#include "open.h"
#include "order.h"
#include "wait.h"

/* The work's period while it has something to watch, and the longest that it waits. */
#define RIO_INODE_TICK	HZ

/**
 * struct rio_inode - one remote file
 * @vfs: its size and times change under @lock too
 * @mount: constant
 * @fh: constant
 * @wait: woken whenever a request retires or settles, and when the gate opens
 * @work: see work.c. It is queued under @lock, and only while @active.
 * @shares: by READ and WRITE; under the locks of their pools
 * @lock: guards all that follows, and is taken in softirq context
 * @active: the inode holds a reference to itself. It does so from its first user until
 *	none is left, no call is in flight and all data is stable.
 * @users: counts the daemon's opens, backing files, and CALL ioctls in progress
 * @open: see open.c
 * @order: see order.c
 * @commit: see commit.c
 * @loss: see loss.c
 * @attr: see attr.c
 * @stuck_ns: when rio_write_for_stat() last gave up waiting
 */
struct rio_inode {
	struct inode vfs;
	struct rio_mount *mount;
	struct rio_fs_handle fh;
	wait_queue_head_t wait;
	struct delayed_work work;
	struct rio_share shares[2];
	spinlock_t lock; /* inside folio locks */
	bool active;
	unsigned int users;
	struct rio_open_state open;
	struct rio_order order;
	struct rio_commit_state commit;
	struct rio_loss loss;
	struct rio_attr_state attr;
	u64 stuck_ns;
};

static inline struct rio_inode *rio_inode(struct inode *inode)
{
	return container_of(inode, struct rio_inode, vfs);
}

static inline bool rio_aborted(const struct rio_inode *ri)
{
	return READ_ONCE(ri->mount->aborted);
}

static inline bool rio_is_dirty(struct rio_inode *ri)
{
	return mapping_tagged(&ri->vfs.i_data, PAGECACHE_TAG_DIRTY);
}

/* Whether the cache holds data that the server has not taken yet. */
static inline bool rio_has_unsent(struct rio_inode *ri)
{
	return rio_is_dirty(ri) || mapping_tagged(&ri->vfs.i_data, PAGECACHE_TAG_WRITEBACK);
}

/* Whether the cache holds data that is not yet stable on the server. */
static inline bool rio_has_unwritten(struct rio_inode *ri)
{
	if (rio_has_unsent(ri))
		return true;
	/* A write counts as held before its writeback ends. */
	smp_rmb();
	return READ_ONCE(ri->commit.held);
}

void rio_inode_kick(struct rio_inode *ri);
void rio_inode_tick(struct rio_inode *ri);
void rio_inode_use_locked(struct rio_inode *ri);
void rio_inode_use(struct rio_inode *ri);
void rio_inode_unuse(struct rio_inode *ri);
void rio_inode_deactivate(struct rio_inode *ri);
void rio_inode_put_active(struct rio_inode *ri);
void rio_walk_inodes(struct super_block *sb,
		     void (*fn)(struct rio_inode *ri, const struct rio_wait *w),
		     const struct rio_wait *w);

#endif /* _RIO_FUSE_INODE_H */
