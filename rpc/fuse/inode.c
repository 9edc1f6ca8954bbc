// SPDX-License-Identifier: GPL-2.0
/*
 * A backing inode's life, and its background work.
 *
 * While an inode is active it keeps itself and the server's open state, so that
 * calls, which end in softirq context, need no reference of their own. Only the
 * work makes it inactive again. It then stays only for the sake of its cache.
 */
#include <linux/jhash.h>
#include <linux/writeback.h>

#include "compat/compat.h"
#include "internal.h"

/* The work's period while it has something to watch, and its longest wait. */
#define RIO_INODE_TICK	HZ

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

static void rio_inode_use_locked(struct rio_inode *ri)
{
	ri->users++;
	if (ri->active)
		return;
	ri->active = true;
	ihold(&ri->vfs);
	atomic_inc(&ri->mount->busy);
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

static void rio_close_done(struct rio_rpc_call *call)
{
	rio_ioreq_put(container_of(call, struct rio_ioreq, call));
}

/* Nobody waits for this call, and the inode may go before it ends. */
static void rio_send_close(struct rio_inode *ri, u64 open_id)
{
	struct rio_ioreq *req = rio_ioreq_alloc(ri, 0, GFP_NOFS | __GFP_NOFAIL);

	rio_ioreq_prepare(req, RIO_FS_CLOSE, NULL);
	req->args.close.open_id = cpu_to_le64(open_id);
	req->call.args = &req->args;
	req->call.done = rio_close_done;
	req->mount = ri->mount;
	atomic_inc(&ri->mount->busy);
	if (rio_rpc_submit(ri->mount->session, &req->call, GFP_NOWAIT))
		rio_ioreq_put(req);
}

void rio_open_add(struct rio_inode *ri, struct rio_backing_open *open)
{
	bool readable = open->file.flags & RIO_BACKING_OPEN_READ;
	bool writable = open->file.flags & RIO_BACKING_OPEN_WRITE;
	u64 offered = open->open_id;

	spin_lock_bh(&ri->lock);
	rio_inode_use_locked(ri);
	ri->opens++;
	if (!ri->open_id)
		ri->open_id = offered;
	open->open_id = ri->open_id;
	if (readable || !ri->readable)
		ri->read_grant = open->grant;
	ri->readable |= readable;
	if (writable && open->file.flags & RIO_BACKING_OPEN_ROOT) {
		ri->root_grant = open->grant;
		ri->root_writes = true;
	} else if (writable || !ri->user_writes) {
		ri->user_grant = open->grant;
		ri->user_writes = writable;
	}
	spin_unlock_bh(&ri->lock);

	if (open->open_id != offered)
		rio_send_close(ri, offered);
	open->errors = filemap_sample_wb_err(&ri->vfs.i_data);
	rio_attr_merge(ri, &open->seen, true);
}

int rio_open_release(struct rio_inode *ri)
{
	bool open;

	spin_lock_bh(&ri->lock);
	open = ri->opens;
	ri->opens -= open;
	spin_unlock_bh(&ri->lock);
	if (!open)
		return -EBADF;
	rio_inode_unuse(ri);
	return 0;
}

static void rio_loss_log(struct rio_inode *ri)
{
	u64 bytes;
	int error;

	spin_lock_bh(&ri->lock);
	bytes = ri->discarded;
	error = ri->failure;
	ri->discarded = 0;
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

static bool rio_inode_has_calls(struct rio_inode *ri)
{
	return !list_empty(&ri->reads) || !list_empty(&ri->changes) || ri->unsettled ||
	       !list_empty(&ri->uncommitted) || ri->discarded;
}

static bool rio_inode_maps_stale_data(struct rio_inode *ri)
{
	return READ_ONCE(ri->stale_to) && mapping_mapped(&ri->vfs.i_data);
}

/* Lets the inode go if it is idle, or else sees to it that the work runs again. */
static void rio_inode_deactivate_or_rearm(struct rio_inode *ri)
{
	struct rio_mount *mount = ri->mount;
	u64 open_id;

	spin_lock_bh(&ri->lock);
	if (ri->users || rio_inode_has_calls(ri) || rio_has_unwritten(ri)) {
		if (!ri->users || rio_inode_has_calls(ri) || rio_inode_maps_stale_data(ri))
			rio_inode_tick(ri);
		spin_unlock_bh(&ri->lock);
		return;
	}
	open_id = ri->open_id;
	ri->open_id = 0;
	ri->user_writes = false;
	ri->root_writes = false;
	WRITE_ONCE(ri->user_wrote, false);
	ri->active = false;
	cancel_delayed_work(&ri->work);
	spin_unlock_bh(&ri->lock);

	if (open_id)
		rio_send_close(ri, open_id);
	iput(&ri->vfs);
	rio_stat_dec(active_files);
	rio_mount_unbusy(mount);
}

static void rio_inode_work(struct work_struct *work)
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
	/* For those at the gate: only a call shows that a soft mount's time is up. */
	if (READ_ONCE(ri->unsettled) && !READ_ONCE(ri->timed_out) && wq_has_sleeper(&ri->wait))
		rio_attr_probe(ri);
	rio_loss_log(ri);
	rio_inode_deactivate_or_rearm(ri);
}

/* Everything but the VFS inode, which the slab's constructor has set up. */
void rio_inode_init(struct rio_inode *ri, struct rio_mount *mount)
{
	memset_after(ri, 0, vfs);
	ri->mount = mount;
	init_waitqueue_head(&ri->wait);
	INIT_DELAYED_WORK(&ri->work, rio_inode_work);
	rio_share_init(&ri->shares[READ]);
	rio_share_init(&ri->shares[WRITE]);
	mutex_init(&ri->recovery_lock);
	spin_lock_init(&ri->lock);
	INIT_LIST_HEAD(&ri->reads);
	INIT_LIST_HEAD(&ri->changes);
	INIT_LIST_HEAD(&ri->uncommitted);
	INIT_LIST_HEAD(&ri->lost);
}

static int rio_inode_test(struct inode *inode, void *fh)
{
	return !memcmp(&rio_inode(inode)->fh, fh, sizeof(struct rio_fs_handle));
}

static int rio_inode_set(struct inode *inode, void *fh)
{
	u32 largest = min_t(u32, RIO_FOLIO_MAX, READ_ONCE(rio_inode(inode)->mount->io_max));

	memcpy(&rio_inode(inode)->fh, fh, sizeof(struct rio_fs_handle));
	inode->i_mode = S_IFREG | 0600;
	inode->i_flags |= S_PRIVATE | S_NOATIME | S_NOCMTIME;
	inode->i_fop = &rio_file_ops;
	inode->i_data.a_ops = &rio_aops;
	mapping_set_release_always(&inode->i_data);
	mapping_set_folio_order_range(&inode->i_data, 0, ilog2(largest) - PAGE_SHIFT);
	return 0;
}

static unsigned long rio_inode_hash(const struct rio_fs_handle *fh)
{
	return jhash(fh, sizeof(*fh), 0);
}

/* Return: the file's inode, referenced, or NULL if it has none. */
struct rio_inode *rio_inode_find(struct rio_mount *mount, struct rio_fs_handle *fh)
{
	struct inode *inode = ilookup5(mount->sb, rio_inode_hash(fh), rio_inode_test, fh);

	return inode ? rio_inode(inode) : NULL;
}

/* The same, but makes one. Return: NULL if memory is short. */
struct rio_inode *rio_inode_get(struct rio_mount *mount, struct rio_fs_handle *fh)
{
	struct inode *inode = iget5_locked(mount->sb, rio_inode_hash(fh), rio_inode_test,
					   rio_inode_set, fh);

	if (!inode)
		return NULL;
	if (inode_state_read_once(inode) & I_NEW)
		unlock_new_inode(inode);
	return rio_inode(inode);
}
