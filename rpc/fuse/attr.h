/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of a file's attributes, and which of its cache is stale. */
#ifndef _RIO_FUSE_ATTR_H
#define _RIO_FUSE_ATTR_H

#include <rio/backing.h>

struct rio_inode;

/**
 * struct rio_attr_state - the validity of a file's size and cache; under the inode's lock
 * @change: the change attribute that the server has if nobody else has written
 * @changed_ns: when our last change finished
 * @truncated_ns: when our last change that may have set the size finished
 * @seen_ns: when the attributes that were last adopted had been asked for
 * @invalid_ns: unless 0, the attributes are invalid until some are asked for after this
 *	time
 * @checked: when the attributes were last checked, in jiffies
 * @setid: the file has a setuid or setgid bit
 * @stale_from: the start of the cached range that must be dropped before the next use
 * @stale_to: the end of that range, exclusive, or 0 if there is none
 * @stale_seq: rises whenever a range is marked
 */
struct rio_attr_state {
	u64 change;
	u64 changed_ns;
	u64 truncated_ns;
	u64 seen_ns;
	u64 invalid_ns;
	unsigned long checked;
	bool setid;
	loff_t stale_from;
	loff_t stale_to;
	unsigned int stale_seq;
};

void rio_cache_mark_stale(struct rio_inode *ri, loff_t from, loff_t to);
void rio_cache_clear_stale(struct rio_inode *ri, unsigned int seq);
void rio_attr_invalidate(struct rio_inode *ri);
void rio_attr_merge(struct rio_inode *ri, struct rio_backing_seen *seen, bool opening);
bool rio_attr_is_current(struct rio_inode *ri, const struct rio_backing_seen *seen);
void rio_attr_dirtied(struct rio_inode *ri, loff_t end);
void rio_attr_fetched(struct rio_inode *ri, const struct rio_fs_attr *attr, u64 asked_ns);
void rio_attr_written(struct rio_inode *ri);
void rio_attr_written_direct(struct rio_inode *ri, loff_t pos, u32 count,
			     const struct rio_fs_attr *attr);
void rio_attr_changed(struct rio_inode *ri, const struct rio_fs_change_res *res, bool sets_size);
void rio_attr_maybe_changed(struct rio_inode *ri, bool may_set_size);

#endif /* _RIO_FUSE_ATTR_H */
