// SPDX-License-Identifier: GPL-2.0
/*
 * A mount: one pseudo file system that holds the backing inodes.
 *
 * It is attached to no directory. It exists to give those inodes a page cache,
 * and a flusher and a dirty limit of their own, so that a slow server holds up
 * only its own writers. Inodes are looked up by their file handle.
 *
 * The daemon creates a mount and holds it by a descriptor. Backing files and
 * mappings can keep the super block after that descriptor is closed.
 */
#include <linux/backing-dev.h>
#include <linux/fs_context.h>
#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/writeback.h>

#include "compat/compat.h"
#include "rpc/fuse/fuse.h"
#include "file.h"
#include "ioreq.h"
#include "super.h"
#include "writeback.h"

#define CREATE_TRACE_POINTS
#include <rio/trace_file.h>

#define RIO_SUPER_MAGIC		0x72696f62
#define RIO_RESERVE_REQS		8
#define RIO_READAHEAD		SZ_4M
#define RIO_DIRTY_PERCENT	40
#define RIO_HELD_MAX		SZ_256M
/* After the daemon has gone, unwritten data has this long to become stable. */
#define RIO_ORPHAN_WAIT		(10 * HZ)
/* The CLOSE calls then have this long, before the session is aborted. */
#define RIO_CLOSE_WAIT		HZ

static struct kmem_cache *rio_inode_cache;

static void rio_kick_one(struct rio_inode *ri, const struct rio_wait *w)
{
	spin_lock_bh(&ri->lock);
	rio_inode_kick(ri);
	spin_unlock_bh(&ri->lock);
}

static void rio_release_one(struct rio_inode *ri, const struct rio_wait *w)
{
	rio_open_recount(ri, 0);
}

static u32 rio_io_max(u32 max_payload, u32 max_pages)
{
	return min3(max_payload / (u32)PAGE_SIZE, max_pages, (u32)RIO_IO_MAX_PAGES) * PAGE_SIZE;
}

/*
 * The session's limits or its state have changed. Once it has ended every call
 * fails, so each inode's work is run to discard the unwritten data.
 */
static void rio_mount_session_changed(struct rio_rpc_watcher *watcher,
				      const struct rio_rpc_session_info *info)
{
	struct rio_mount *mount = container_of(watcher, struct rio_mount, watcher);

	WRITE_ONCE(mount->io_max, rio_io_max(info->max_payload, info->max_pages) ?: PAGE_SIZE);
	if (info->state != RIO_RPC_ENDED)
		return;
	WRITE_ONCE(mount->aborted, true);
	rio_walk_inodes(mount->sb, rio_kick_one, NULL);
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

/* Finds or creates the file's inode. Return: it, referenced, or NULL if memory is short. */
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

/* Sets up everything but the VFS inode, which the slab's constructor has done. */
static void rio_inode_init(struct rio_inode *ri, struct rio_mount *mount)
{
	memset_after(ri, 0, vfs);
	ri->mount = mount;
	init_waitqueue_head(&ri->wait);
	INIT_DELAYED_WORK(&ri->work, rio_inode_work);
	rio_share_init(&ri->shares[READ], &mount->pools[READ]);
	rio_share_init(&ri->shares[WRITE], &mount->pools[WRITE]);
	spin_lock_init(&ri->lock);
	rio_order_init(&ri->order);
	rio_commit_init(&ri->commit);
}

static struct inode *rio_alloc_inode(struct super_block *sb)
{
	struct rio_inode *ri = alloc_inode_sb(sb, rio_inode_cache, GFP_KERNEL);

	if (!ri)
		return NULL;
	rio_inode_init(ri, sb->s_fs_info);
	return &ri->vfs;
}

static void rio_free_inode(struct inode *inode)
{
	kmem_cache_free(rio_inode_cache, rio_inode(inode));
}

/* A closed file keeps its cache until memory is short, as on any file system. */
static int rio_drop_inode(struct inode *inode)
{
	return !inode->i_nlink || !READ_ONCE(inode->i_data.nrpages);
}

/* sync(2) has started the writeback of the dirty folios, which still need a commit. */
static int rio_sync_fs(struct super_block *sb, int wait)
{
	if (wait)
		rio_mount_sync(sb->s_fs_info, RIO_WAIT_KILLABLE);
	return 0;
}

static const struct super_operations rio_super_ops = {
	.alloc_inode	= rio_alloc_inode,
	.free_inode	= rio_free_inode,
	.drop_inode	= rio_drop_inode,
	.sync_fs	= rio_sync_fs,
	.statfs		= simple_statfs,
};

static int rio_fill_super(struct super_block *sb, struct fs_context *fc)
{
	struct rio_mount *mount = kzalloc(sizeof(*mount), GFP_KERNEL);
	struct inode *root;
	int err;

	if (!mount)
		return -ENOMEM;
	mount->sb = sb;
	mutex_init(&mount->close_lock);
	sb->s_fs_info = mount;
	sb->s_flags |= SB_NOUSER;
	sb->s_maxbytes = MAX_LFS_FILESIZE;
	sb->s_blocksize = PAGE_SIZE;
	sb->s_blocksize_bits = PAGE_SHIFT;
	sb->s_magic = RIO_SUPER_MAGIC;
	sb->s_op = &rio_super_ops;
	sb->s_time_gran = 1;

	err = mempool_init_kmalloc_pool(&mount->reserve, RIO_RESERVE_REQS,
					struct_size_t(struct rio_ioreq, vec, RIO_IO_MAX_PAGES));
	if (err)
		return err;
	err = super_setup_bdi_name(sb, "rio-%u:%u", MAJOR(sb->s_dev), MINOR(sb->s_dev));
	if (err)
		return err;
	sb->s_bdi->ra_pages = RIO_READAHEAD / PAGE_SIZE;
	sb->s_bdi->io_pages = RIO_IO_MAX_PAGES;
	sb->s_bdi->capabilities |= BDI_CAP_STRICTLIMIT;
	bdi_set_max_ratio(sb->s_bdi, RIO_DIRTY_PERCENT);

	root = new_inode(sb);
	if (root)
		root->i_mode = S_IFDIR;
	sb->s_root = d_make_root(root);
	return sb->s_root ? 0 : -ENOMEM;
}

/*
 * No backing file is left. The wait is short, because rio_mount_close() has
 * aborted the session unless the mount was idle.
 */
static void rio_kill_sb(struct super_block *sb)
{
	struct rio_mount *mount = sb->s_fs_info;

	if (mount && mount->session) {
		wait_var_event(&mount->busy, !atomic_read(&mount->busy));
		rio_rpc_unwatch(mount->session, &mount->watcher);
		rio_rpc_session_put(mount->session);
	}
	kill_anon_super(sb);
	if (mount)
		mempool_exit(&mount->reserve);
	kfree(mount);
}

static int rio_get_tree(struct fs_context *fc)
{
	return get_tree_nodev(fc, rio_fill_super);
}

static const struct fs_context_operations rio_context_ops = {
	.get_tree	= rio_get_tree,
};

static int rio_init_fs_context(struct fs_context *fc)
{
	fc->ops = &rio_context_ops;
	return 0;
}

/* The type is not registered, so mount(2) cannot use it. */
static struct file_system_type rio_fs_type = {
	.owner			= THIS_MODULE,
	.name			= "rio",
	.init_fs_context	= rio_init_fs_context,
	.kill_sb		= rio_kill_sb,
};

static void rio_mount_name(struct rio_mount *mount, const struct rio_rpc_session_info *info)
{
	char *c;

	scnprintf(mount->name, sizeof(mount->name), "%pISpc%s%s%s", &info->peer,
		  info->nr_gateways ? " or another gateway" : "",
		  info->label[0] ? " on " : "", info->label);
	for (c = mount->name; *c; c++)
		if ((u8)*c < ' ' || *c == 0x7f)
			*c = '?';
}

struct rio_mount *rio_mount_create(struct rio_rpc_session *session, u32 attr_timeout_ms)
{
	struct rio_rpc_session_info info;
	struct rio_mount *mount;
	struct vfsmount *mnt;

	if (!rio_io_max(rio_rpc_max_payload(session), rio_rpc_max_pages(session)))
		return ERR_PTR(-ENOTCONN);
	mnt = kern_mount(&rio_fs_type);
	if (IS_ERR(mnt))
		return ERR_CAST(mnt);

	mount = mnt->mnt_sb->s_fs_info;
	mount->mnt = mnt;
	mount->session = rio_rpc_session_get(session);
	atomic64_set(&mount->max_size, MAX_LFS_FILESIZE);
	mount->held_max = min(totalram_pages() / 16, RIO_HELD_MAX / PAGE_SIZE);
	mount->attr_timeout = msecs_to_jiffies(attr_timeout_ms);
	rio_rpc_session_query(session, &info);
	rio_share_pool_init(&mount->pools[READ], session, info.slots, READ);
	rio_share_pool_init(&mount->pools[WRITE], session, info.slots, WRITE);
	rio_mount_name(mount, &info);
	mount->watcher.changed = rio_mount_session_changed;
	rio_rpc_session_outlast_refusal(session);
	rio_rpc_watch(session, &mount->watcher);
	return mount;
}

/*
 * The daemon has closed the mount's descriptor, perhaps because it was killed.
 * Unwritten data gets a limited time to become stable. If files or mappings are
 * still in use after that, the session is aborted so that their I/O fails:
 * without the daemon, nobody could interrupt their waits or report their
 * errors.
 */
void rio_mount_close(struct rio_mount *mount)
{
	struct rio_wait w = rio_wait_for(TASK_IDLE, RIO_ORPHAN_WAIT);

	rio_walk_inodes(mount->sb, rio_release_one, NULL);
	rio_mount_sync(mount, &w);
	if (!wait_var_event_timeout(&mount->busy, !atomic_read(&mount->busy), RIO_CLOSE_WAIT))
		rio_rpc_session_abort(mount->session);
	kern_unmount(mount->mnt);
}

static void rio_inode_construct(void *object)
{
	inode_init_once(&((struct rio_inode *)object)->vfs);
}

int rio_fuse_init(void)
{
	rio_inode_cache = kmem_cache_create("rio_inode", sizeof(struct rio_inode), 0,
					    SLAB_RECLAIM_ACCOUNT | SLAB_ACCOUNT,
					    rio_inode_construct);
	if (!rio_inode_cache)
		return -ENOMEM;
	rio_fuse_wq = alloc_workqueue("rio-fuse", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (rio_fuse_wq)
		return 0;
	kmem_cache_destroy(rio_inode_cache);
	return -ENOMEM;
}

void rio_fuse_exit(void)
{
	destroy_workqueue(rio_fuse_wq);
	/* Inodes are freed after a grace period. */
	rcu_barrier();
	kmem_cache_destroy(rio_inode_cache);
}
