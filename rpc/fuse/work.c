// SPDX-License-Identifier: GPL-2.0
/*
 * An active inode's background work.
 *
 * It does whatever has to sleep and has no caller to do it: recovery, the
 * writeback of a closed file, commits, and dropping stale folios that are
 * mapped. It runs once a second while anything is left, and at last makes the
 * inode inactive.
 */
#include "close.h"
#include "file.h"
#include "revalidate.h"
#include "writeback.h"

static bool rio_inode_has_calls(struct rio_inode *ri)
{
	return !list_empty(&ri->order.reads) || !list_empty(&ri->order.changes) ||
	       ri->order.unsettled || !list_empty(&ri->commit.uncommitted) || ri->loss.unlogged;
}

static bool rio_inode_maps_stale_data(struct rio_inode *ri)
{
	return READ_ONCE(ri->attr.stale_to) && mapping_mapped(&ri->vfs.i_data);
}

/* Makes an idle inode inactive. Otherwise the work runs again if it has anything to watch. */
static void rio_inode_deactivate_or_rearm(struct rio_inode *ri)
{
	u64 open_id;

	spin_lock_bh(&ri->lock);
	if (ri->users || rio_inode_has_calls(ri) || rio_has_unwritten(ri)) {
		if (!ri->users || rio_inode_has_calls(ri) || rio_inode_maps_stale_data(ri))
			rio_inode_tick(ri);
		spin_unlock_bh(&ri->lock);
		return;
	}
	open_id = rio_open_reset(ri);
	rio_inode_deactivate(ri);
	spin_unlock_bh(&ri->lock);

	/* If the file is removed, the server keeps its space until the close. */
	if (open_id && i_size_read(&ri->vfs) >= SZ_1M)
		rio_send_close_now(ri->mount, open_id);
	else if (open_id)
		rio_send_close(ri->mount, open_id);
	rio_inode_put_active(ri);
}

void rio_inode_work(struct work_struct *work)
{
	struct rio_inode *ri = container_of(to_delayed_work(work), struct rio_inode, work);
	struct rio_wait w = rio_wait_for(TASK_IDLE, RIO_INODE_TICK);
	struct rio_wb_pass pass = { .to = LLONG_MAX };

	rio_direct_cancel_orphans(ri);
	if (rio_commit_recover(ri) || !READ_ONCE(ri->users) || rio_aborted(ri))
		rio_writeback(ri, &pass, &w);
	rio_commit_start(ri, &w);
	if (rio_inode_maps_stale_data(ri))
		rio_cache_drop_stale(ri, &w);
	/*
	 * Tasks at the gate have no call in flight whose timeout would tell
	 * them that a soft mount's time is up, so send one for them.
	 */
	if (READ_ONCE(ri->order.unsettled) && !READ_ONCE(ri->order.timed_out) &&
	    wq_has_sleeper(&ri->wait))
		rio_revalidate_probe(ri);
	rio_loss_log(ri);
	rio_inode_deactivate_or_rearm(ri);
}
