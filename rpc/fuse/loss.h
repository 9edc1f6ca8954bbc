/* SPDX-License-Identifier: GPL-2.0 */
/* Written data that will never reach the server. */
#ifndef _RIO_FUSE_LOSS_H
#define _RIO_FUSE_LOSS_H

#include <linux/types.h>

struct rio_inode;

/**
 * struct rio_loss - a file's failed writes; under the inode's lock
 * @count: how many have failed for good
 * @error: the errno of the last one
 * @failing: no write has succeeded since then
 * @unlogged: lost bytes that the kernel log has yet to mention
 */
struct rio_loss {
	unsigned int count;
	int error;
	bool failing;
	u64 unlogged;
};

static inline void rio_loss_write_succeeded(struct rio_loss *loss)
{
	loss->failing = false;
}

void rio_loss_record(struct rio_inode *ri, loff_t pos, u64 len, int error);
void rio_loss_log(struct rio_inode *ri);

#endif /* _RIO_FUSE_LOSS_H */
