/* SPDX-License-Identifier: GPL-2.0 */
/* Sending dirty data to the server, and waiting until it is there or is stable. */
#ifndef _RIO_FUSE_WRITEBACK_H
#define _RIO_FUSE_WRITEBACK_H

#include "inode.h"

#define RIO_SYNC_COMMIT		BIT(0)	/* to stable storage, not just to the server */
#define RIO_SYNC_ALWAYS		BIT(1)	/* even if this client wrote nothing */
#define RIO_SYNC_METADATA	BIT(2)
#define RIO_SYNC_STABLE		BIT(3)	/* by stable writes, however many */

/**
 * struct rio_wb_pass - one pass of writeback over a file
 * @from: the first byte wanted
 * @to: the last
 * @wbc: the flusher's budget and mode; NULL to write everything
 * @stable: RIO_FS_IO_* for every call
 * @stable_alone: the same for a call that turns out to be the only one
 * @calls: out: calls sent
 * @stable_calls: out: those of them that need no commit
 */
struct rio_wb_pass {
	loff_t from;
	loff_t to;
	struct writeback_control *wbc;
	u32 stable;
	u32 stable_alone;
	unsigned int calls;
	unsigned int stable_calls;
};

int rio_writeback(struct rio_inode *ri, struct rio_wb_pass *pass, const struct rio_wait *w);
int rio_sync(struct rio_inode *ri, loff_t from, loff_t to, unsigned int flags,
	     const struct rio_wait *w);
int rio_sync_cache(struct rio_inode *ri, loff_t from, loff_t to, const struct rio_wait *w);
void rio_mount_sync(struct rio_mount *mount, const struct rio_wait *w);
int rio_write_for_stat(struct rio_inode *ri);
int rio_writepages(struct address_space *mapping, struct writeback_control *wbc);
int rio_launder_folio(struct folio *folio);

#endif /* _RIO_FUSE_WRITEBACK_H */
