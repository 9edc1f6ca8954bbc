/* SPDX-License-Identifier: GPL-2.0 */
/* A file's open state on the server, and the grants that its calls carry. */
#ifndef _RIO_FUSE_OPEN_H
#define _RIO_FUSE_OPEN_H

#include <rio/backing.h>

struct rio_inode;

/**
 * struct rio_open_state - what the daemon's opens have given a file; under the inode's lock
 * @count: the daemon's OPEN ioctls that have had no RELEASE yet
 * @id: names the open state on the server, or is 0
 * @lent: @id is not ours to close
 * @readable: @read_grant allows reading; otherwise it only names the file
 * @user_writes: a user other than root has opened the active inode for writing
 * @root_writes: root has opened it for writing
 * @user_wrote: such a user has written since the last change of attributes; not locked
 * @read_grant: the newest grant for reading
 * @user_grant: the newest for writing, if @user_writes; otherwise it only names the file
 * @root_grant: root's newest for writing, if @root_writes
 */
struct rio_open_state {
	unsigned int count;
	u64 id;
	bool lent;
	bool readable;
	bool user_writes;
	bool root_writes;
	bool user_wrote;
	struct rio_fs_handle read_grant;
	struct rio_fs_handle user_grant;
	struct rio_fs_handle root_grant;
};

static inline void rio_open_forget_writer(struct rio_open_state *open)
{
	WRITE_ONCE(open->user_wrote, false);
}

void rio_open_add(struct rio_inode *ri, struct rio_backing_open *open);
bool rio_open_take_over(struct rio_inode *ri, u64 open_id);
int rio_open_release(struct rio_inode *ri);
void rio_open_recount(struct rio_inode *ri, unsigned int keep);
u64 rio_open_reset(struct rio_inode *ri);
void rio_open_note_writer(struct rio_inode *ri);
const struct rio_fs_handle *rio_open_write_grant(const struct rio_inode *ri);

#endif /* _RIO_FUSE_OPEN_H */
