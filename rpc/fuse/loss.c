// SPDX-License-Identifier: GPL-2.0
/*
 * Written data that will never reach the server.
 *
 * The write() that brought such data has already returned. So the error is
 * stored in the mapping, where each open file finds it once, and the inode's
 * work logs how many bytes were lost.
 */
#include <rio/trace_file.h>

#include "inode.h"

/* The data of a write is lost. Tells every open file, and has the cache drop those bytes. */
void rio_loss_record(struct rio_inode *ri, loff_t pos, u64 len, int error)
{
	lockdep_assert_held(&ri->lock);
	trace_rio_file_discard(ri->vfs.i_ino, pos, len, error);
	rio_stat_add(file_discarded_bytes, len);
	errseq_set(&ri->vfs.i_data.wb_err, error);
	ri->loss.error = error;
	ri->loss.failing = true;
	ri->loss.count++;
	ri->loss.unlogged += len;
	rio_cache_mark_stale(ri, pos, pos + len);
	rio_attr_invalidate(ri);
	rio_inode_tick(ri);
}

void rio_loss_log(struct rio_inode *ri)
{
	u64 bytes;
	int error;

	spin_lock_bh(&ri->lock);
	bytes = ri->loss.unlogged;
	error = ri->loss.error;
	ri->loss.unlogged = 0;
	spin_unlock_bh(&ri->lock);
	if (!bytes)
		return;

	if (rio_aborted(ri))
		pr_warn_ratelimited("%s: discarded %llu unwritten bytes of inode %llu: the mount was aborted\n",
				    ri->mount->name, bytes, (u64)ri->vfs.i_ino);
	else
		pr_warn_ratelimited("%s: discarded %llu unwritten bytes of inode %llu: %pe\n",
				    ri->mount->name, bytes, (u64)ri->vfs.i_ino, ERR_PTR(error));
}
