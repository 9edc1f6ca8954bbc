/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of one mount have in common. super.c creates and destroys it. */
#ifndef _RIO_FUSE_MOUNT_H
#define _RIO_FUSE_MOUNT_H

#include <linux/mempool.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/wait_bit.h>
#include <rio/client.h>
#include <rio/fs.h>

#include "share.h"

/* The most that one read or write call carries. */
#define RIO_IO_MAX		SZ_1M
#define RIO_IO_MAX_PAGES	(RIO_IO_MAX / PAGE_SIZE)
/* Large enough to make folios cheap, and small enough for a bitmap of bytes. */
#define RIO_FOLIO_MAX		SZ_256K

/**
 * struct rio_mount - the kernel's half of one riofs mount
 * @session: shared with the daemon
 * @watcher: hears of the session's limits and of its end
 * @sb: owns this structure, and lives while any of the mount's files does
 * @mnt: owned by the daemon's descriptor
 * @reserve: full-size requests, so that writeback goes on when memory is short
 * @pools: the session's slots, by READ and WRITE
 * @busy: counts active inodes, and calls that may outlive their inode. @sb waits for 0.
 * @held: pages kept in memory until a commit
 * @held_max: past this, writeback asks for stable writes
 * @attr_timeout: in jiffies
 * @io_max: bytes in a full-size call; it follows the session's limits
 * @max_size: of a file on the server
 * @sync: every write waits for stable storage
 * @close_many: the server takes several open ids in one call
 * @direct: the server wants to know which I/O is direct
 * @close_lock: guards @closing
 * @closing: the ids that will be sent next, or NULL
 * @aborted: the session has ended; set once
 * @name: for the log
 */
struct rio_mount {
	struct rio_rpc_session *session;
	struct rio_rpc_watcher watcher;
	struct super_block *sb;
	struct vfsmount *mnt;
	mempool_t reserve;
	struct rio_share_pool pools[2];
	atomic_t busy;
	atomic_long_t held;
	long held_max;
	unsigned long attr_timeout;
	u32 io_max;
	atomic64_t max_size;
	bool sync;
	bool close_many;
	bool direct;
	struct mutex close_lock; /* see close.c */
	struct rio_close_call *closing;
	bool aborted;
	char name[RIO_RPC_LABEL_MAX];
};

static inline void rio_mount_busy(struct rio_mount *mount)
{
	atomic_inc(&mount->busy);
}

static inline void rio_mount_unbusy(struct rio_mount *mount)
{
	/* The mount may be freed once the count is 0. wake_up_var() uses only the address. */
	if (atomic_dec_and_test(&mount->busy))
		wake_up_var(&mount->busy);
}

/* Fills in what follows from the procedure alone. */
static inline void rio_fs_call_init(struct rio_rpc_call *call, u16 procedure)
{
	const struct rio_fs_form *form = rio_fs_form_of(procedure);

	call->service = RIO_FS_SERVICE;
	call->version = RIO_FS_VERSION;
	call->procedure = procedure;
	call->flags = form->idempotent ? RIO_RPC_IDEMPOTENT : 0;
	call->args_len = form->args_len;
	call->results_max = form->res_len;
}

#endif /* _RIO_FUSE_MOUNT_H */
