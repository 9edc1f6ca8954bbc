// SPDX-License-Identifier: GPL-2.0
/*
 * A file's open state on the server.
 *
 * The daemon opens the file on the server, and passes down an open id and a
 * grant: a handle that carries the opener's rights. All opens of a file share
 * one inode, and its writeback may outlast them. So the inode keeps one open id
 * and the newest grants, and closes the id itself when it turns inactive.
 * An id that the daemon has only lent is left open, until the daemon hands it over.
 */
#include <linux/cred.h>

#include "close.h"
#include "inode.h"

/*
 * Records one of the daemon's opens. The inode keeps only the first open id: a
 * later one is closed on the server, and the daemon is told the one to use.
 */
void rio_open_add(struct rio_inode *ri, struct rio_backing_open *open)
{
	bool readable = open->file.flags & RIO_BACKING_OPEN_READ;
	bool writable = open->file.flags & RIO_BACKING_OPEN_WRITE;
	bool lent = open->file.flags & RIO_BACKING_OPEN_LENT;
	u64 offered = open->open_id;

	spin_lock_bh(&ri->lock);
	rio_inode_use_locked(ri);
	ri->open.count++;
	if (!ri->open.id) {
		ri->open.id = offered;
		ri->open.lent = lent;
	}
	open->open_id = ri->open.id;
	if (readable || !ri->open.readable)
		ri->open.read_grant = open->grant;
	ri->open.readable |= readable;
	if (writable && open->file.flags & RIO_BACKING_OPEN_ROOT) {
		ri->open.root_grant = open->grant;
		ri->open.root_writes = true;
	} else if (writable || !ri->open.user_writes) {
		ri->open.user_grant = open->grant;
		ri->open.user_writes = writable;
	}
	spin_unlock_bh(&ri->lock);

	if (open->open_id != offered && !lent)
		rio_send_close(ri->mount, offered);
}

/* Return: whether the inode uses @open_id, and so will close it. */
bool rio_open_take_over(struct rio_inode *ri, u64 open_id)
{
	bool used;

	spin_lock_bh(&ri->lock);
	used = ri->open.id == open_id;
	if (used)
		ri->open.lent = false;
	spin_unlock_bh(&ri->lock);
	return used;
}

static bool rio_open_release_one(struct rio_inode *ri, unsigned int keep)
{
	bool surplus;

	spin_lock_bh(&ri->lock);
	surplus = ri->open.count > keep;
	ri->open.count -= surplus;
	spin_unlock_bh(&ri->lock);
	if (surplus)
		rio_inode_unuse(ri);
	return surplus;
}

int rio_open_release(struct rio_inode *ri)
{
	return rio_open_release_one(ri, 0) ? 0 : -EBADF;
}

/* Releases all of the daemon's opens but @keep. */
void rio_open_recount(struct rio_inode *ri, unsigned int keep)
{
	while (rio_open_release_one(ri, keep))
		cond_resched();
}

/* The inode is turning inactive. Return: the open id that the caller must close, or 0. */
u64 rio_open_reset(struct rio_inode *ri)
{
	u64 open_id = ri->open.lent ? 0 : ri->open.id;

	lockdep_assert_held(&ri->lock);
	ri->open.id = 0;
	ri->open.user_writes = false;
	ri->open.root_writes = false;
	rio_open_forget_writer(&ri->open);
	return open_id;
}

/*
 * Notes a write by anyone but root. FUSE has overridden the task's credentials
 * with the daemon's, so this looks at the real ones.
 */
void rio_open_note_writer(struct rio_inode *ri)
{
	if (!uid_eq(current_real_cred()->fsuid, GLOBAL_ROOT_UID))
		WRITE_ONCE(ri->open.user_wrote, true);
}

/*
 * Chooses the grant for a write. The cache does not know who wrote a page, and
 * under root's grant a user's bytes would escape the quota and leave set-ID
 * bits in place. So root's is used only if no user has opened the file
 * for writing, or if it has such bits and no user has written.
 */
const struct rio_fs_handle *rio_open_write_grant(const struct rio_inode *ri)
{
	bool as_root = !ri->open.user_writes || (ri->attr.setid && !READ_ONCE(ri->open.user_wrote));

	return as_root && ri->open.root_writes ? &ri->open.root_grant : &ri->open.user_grant;
}
