// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a backing inode is active.
 *
 * An inode turns active with its first user. It then holds a reference to
 * itself and keeps the server's open state, so that calls, which end in softirq
 * context, need no reference of their own. Only its work makes it inactive
 * again. After that it stays in memory only for the sake of its page cache.
 */
#include "inode.h"

/* Runs the work now. */
void rio_inode_kick(struct rio_inode *ri)
{
	lockdep_assert_held(&ri->lock);
	if (ri->active)
		mod_delayed_work(rio_fuse_wq, &ri->work, 0);
}

/* Runs the work within a tick. */
void rio_inode_tick(struct rio_inode *ri)
{
	lockdep_assert_held(&ri->lock);
	if (ri->active && !delayed_work_pending(&ri->work))
		queue_delayed_work(rio_fuse_wq, &ri->work, RIO_INODE_TICK);
}

void rio_inode_use_locked(struct rio_inode *ri)
{
	ri->users++;
	if (ri->active)
		return;
	ri->active = true;
	ihold(&ri->vfs);
	rio_mount_busy(ri->mount);
	rio_stat_inc(active_files);
}

void rio_inode_use(struct rio_inode *ri)
{
	spin_lock_bh(&ri->lock);
	rio_inode_use_locked(ri);
	spin_unlock_bh(&ri->lock);
}

void rio_inode_unuse(struct rio_inode *ri)
{
	spin_lock_bh(&ri->lock);
	if (!--ri->users)
		rio_inode_kick(ri);
	spin_unlock_bh(&ri->lock);
}

/* Only the work calls this. Once it has unlocked, it calls rio_inode_put_active(). */
void rio_inode_deactivate(struct rio_inode *ri)
{
	lockdep_assert_held(&ri->lock);
	ri->active = false;
	cancel_delayed_work(&ri->work);
}

/* Drops the references that an active inode holds, which may free it. */
void rio_inode_put_active(struct rio_inode *ri)
{
	struct rio_mount *mount = ri->mount;

	iput(&ri->vfs);
	rio_stat_dec(active_files);
	rio_mount_unbusy(mount);
}

/* Calls @fn, which may sleep, for each active inode. */
void rio_walk_inodes(struct super_block *sb,
		     void (*fn)(struct rio_inode *ri, const struct rio_wait *w),
		     const struct rio_wait *w)
{
	struct inode *inode, *previous = NULL;

	spin_lock(&sb->s_inode_list_lock);
	list_for_each_entry(inode, &sb->s_inodes, i_sb_list) {
		if (!READ_ONCE(rio_inode(inode)->active) || !igrab(inode))
			continue;
		spin_unlock(&sb->s_inode_list_lock);
		/* The reference keeps our place in the list. */
		iput(previous);
		previous = inode;
		fn(rio_inode(inode), w);
		cond_resched();
		spin_lock(&sb->s_inode_list_lock);
	}
	spin_unlock(&sb->s_inode_list_lock);
	iput(previous);
}
