// SPDX-License-Identifier: GPL-2.0
/*
 * Tracking whether a file's size and cache are still right.
 *
 * The server's change attribute rises by one with each change. The inode counts
 * its own changes, so any other value means that another client has written.
 * That comparison holds only if no change of ours overlapped the call that
 * fetched the attributes. If one did and an answer is needed, the attributes
 * are marked invalid.
 *
 * This file only keeps the record, since it runs under a spinlock and often in
 * softirq context. revalidate.c acts on it, and may wait for the server.
 */
#include <rio/trace_file.h>

#include "inode.h"

static struct timespec64 rio_time_in(const struct rio_fs_time *t)
{
	return (struct timespec64){
		.tv_sec = le64_to_cpu(t->sec),
		.tv_nsec = min_t(u32, le32_to_cpu(t->nsec), NSEC_PER_SEC - 1),
	};
}

static void rio_time_advance(struct rio_fs_time *t, struct timespec64 to)
{
	struct timespec64 from = rio_time_in(t);

	if (timespec64_compare(&from, &to) < 0) {
		t->sec = cpu_to_le64(to.tv_sec);
		t->nsec = cpu_to_le32(to.tv_nsec);
	}
}

static void rio_size_grow(struct rio_inode *ri, loff_t size)
{
	if (size > i_size_read(&ri->vfs))
		i_size_write(&ri->vfs, size);
}

void rio_cache_mark_stale(struct rio_inode *ri, loff_t from, loff_t to)
{
	struct address_space *mapping = &ri->vfs.i_data;

	lockdep_assert_held(&ri->lock);
	/* A folio is in the cache before its read is sent, so none can slip by. */
	if (!READ_ONCE(mapping->nrpages) || from >= to)
		return;

	ri->attr.stale_from = ri->attr.stale_to ? min(ri->attr.stale_from, from) : from;
	WRITE_ONCE(ri->attr.stale_to, max(ri->attr.stale_to, to));
	ri->attr.stale_seq++;
	/* Access through a mapping does not revalidate, so the work drops the range. */
	if (mapping_mapped(mapping))
		rio_inode_kick(ri);
}

/* The stale range has been dropped. It stays marked if it has changed since @seq. */
void rio_cache_clear_stale(struct rio_inode *ri, unsigned int seq)
{
	spin_lock_bh(&ri->lock);
	if (ri->attr.stale_seq == seq)
		WRITE_ONCE(ri->attr.stale_to, 0);
	spin_unlock_bh(&ri->lock);
}

/* Makes the next user of the file ask the server for its attributes. */
void rio_attr_invalidate(struct rio_inode *ri)
{
	lockdep_assert_held(&ri->lock);
	WRITE_ONCE(ri->attr.invalid_ns, ktime_get_ns());
}

/* Takes over attributes that reflect all the changes that we have sent. */
static void rio_attr_adopt(struct rio_inode *ri, const struct rio_fs_attr *attr, u64 asked_ns)
{
	loff_t size = le64_to_cpu(attr->size), old_size = i_size_read(&ri->vfs);
	bool foreign = le64_to_cpu(attr->change) != ri->attr.change;

	if (foreign) {
		trace_rio_file_foreign_change(ri->vfs.i_ino, ri->attr.change,
					      le64_to_cpu(attr->change));
		rio_cache_mark_stale(ri, 0, LLONG_MAX);
	}
	ri->attr.change = le64_to_cpu(attr->change);
	ri->attr.setid = le32_to_cpu(attr->mode) & (S_ISUID | S_ISGID);
	ri->attr.seen_ns = asked_ns;
	WRITE_ONCE(ri->attr.checked, jiffies - nsecs_to_jiffies(ktime_get_ns() - asked_ns));

	if (rio_has_unwritten(ri)) {
		/* Our size includes unwritten data, so it cannot shrink until that is written. */
		rio_size_grow(ri, size);
		if (foreign && size < old_size)
			rio_attr_invalidate(ri);
		return;
	}
	if (size != old_size)
		rio_cache_mark_stale(ri, min(size, old_size), LLONG_MAX);
	i_size_write(&ri->vfs, size);
	inode_set_mtime_to_ts(&ri->vfs, rio_time_in(&attr->mtime));
	if (asked_ns >= ri->attr.invalid_ns)
		WRITE_ONCE(ri->attr.invalid_ns, 0);
}

/* Whether every change of ours had ended before @asked_ns. */
static bool rio_attr_is_quiet(struct rio_inode *ri, u64 asked_ns)
{
	return list_empty(&ri->order.changes) && !ri->order.frozen && !ri->order.unsettled &&
	       asked_ns > ri->attr.changed_ns;
}

/* Whether @seen has been adopted, and nothing is known to have happened since. */
bool rio_attr_is_current(struct rio_inode *ri, const struct rio_backing_seen *seen)
{
	bool is_current;

	spin_lock_bh(&ri->lock);
	is_current = rio_attr_is_quiet(ri, seen->asked_ns) && ri->attr.seen_ns == seen->asked_ns &&
		     !ri->attr.invalid_ns && !rio_has_unwritten(ri);
	spin_unlock_bh(&ri->lock);
	return is_current;
}

/* Return: false if a change of ours may be missing from @attr. */
static bool rio_attr_compare(struct rio_inode *ri, const struct rio_fs_attr *attr, u64 asked_ns)
{
	bool quiet = rio_attr_is_quiet(ri, asked_ns);
	loff_t size = le64_to_cpu(attr->size);

	if (asked_ns < ri->attr.seen_ns)
		return quiet;
	if (quiet) {
		rio_attr_adopt(ri, attr, asked_ns);
	} else if (!ri->order.frozen && asked_ns > ri->attr.truncated_ns &&
		   size > i_size_read(&ri->vfs)) {
		/* Our writes can only have made the file longer still. */
		rio_cache_mark_stale(ri, i_size_read(&ri->vfs), LLONG_MAX);
		i_size_write(&ri->vfs, size);
	}
	return quiet;
}

/* Whether a write will move the times that the server gave, or has moved them since. */
static bool rio_attr_times_move(struct rio_inode *ri, u64 asked_ns)
{
	return rio_has_unsent(ri) || asked_ns <= ri->attr.changed_ns;
}

/*
 * Compares the attributes that the daemon has fetched with the inode's, and
 * then corrects them for the writes that the server has not seen yet.
 */
void rio_attr_merge(struct rio_inode *ri, struct rio_backing_seen *seen, bool opening)
{
	struct rio_fs_attr *attr = &seen->attr;
	struct inode *inode = &ri->vfs;
	bool compared;

	spin_lock_bh(&ri->lock);
	inode->i_ino = le64_to_cpu(attr->ino);
	if (!attr->nlink)
		clear_nlink(inode);
	compared = rio_attr_compare(ri, attr, seen->asked_ns);
	if (!compared && opening)
		WRITE_ONCE(ri->attr.invalid_ns, max(ri->attr.invalid_ns, seen->asked_ns));

	/* An inode that was made for a truncate still in progress knows no size. */
	if (ri->attr.seen_ns || !ri->order.frozen)
		attr->size = cpu_to_le64(i_size_read(inode));
	if (!compared || rio_has_unwritten(ri)) {
		/* Archivers take a file without blocks for one big hole. */
		u64 cached = (u64)READ_ONCE(inode->i_data.nrpages) << (PAGE_SHIFT - 9);

		attr->blocks = cpu_to_le64(max(le64_to_cpu(attr->blocks), cached));
	}
	if (rio_attr_times_move(ri, seen->asked_ns)) {
		attr->flags |= cpu_to_le32(RIO_BACKING_ATTR_GUESSED);
		rio_time_advance(&attr->mtime, inode_get_mtime(inode));
		rio_time_advance(&attr->ctime, inode_get_mtime(inode));
	}
	spin_unlock_bh(&ri->lock);
}

/* The cache has new data, up to @end. Its folio is locked and already dirty. */
void rio_attr_dirtied(struct rio_inode *ri, loff_t end)
{
	struct timespec64 now = current_time(&ri->vfs);

	spin_lock_bh(&ri->lock);
	rio_size_grow(ri, end);
	inode_set_mtime_to_ts(&ri->vfs, now);
	spin_unlock_bh(&ri->lock);
}

/*
 * Takes attributes that revalidation asked for at @asked_ns. This answers any
 * invalidation from before that time.
 */
void rio_attr_fetched(struct rio_inode *ri, const struct rio_fs_attr *attr, u64 asked_ns)
{
	spin_lock_bh(&ri->lock);
	if (!rio_attr_compare(ri, attr, asked_ns)) {
		/*
		 * A change of ours overlapped the call. The first time, ask again
		 * after a drain. If that was overlapped too, treat all of the cache
		 * as stale.
		 */
		if (!ri->attr.invalid_ns)
			rio_attr_invalidate(ri);
		else if (ri->attr.invalid_ns <= asked_ns)
			rio_cache_mark_stale(ri, 0, LLONG_MAX);
	}
	WRITE_ONCE(ri->attr.checked, jiffies);
	if (ri->attr.invalid_ns <= asked_ns)
		WRITE_ONCE(ri->attr.invalid_ns, 0);
	spin_unlock_bh(&ri->lock);
}

/* The server has taken one write or append, which adds one to its change attribute. */
void rio_attr_written(struct rio_inode *ri)
{
	lockdep_assert_held(&ri->lock);
	ri->attr.change++;
	ri->attr.changed_ns = ktime_get_ns();
}

/* That write bypassed the page cache, so the cache and the size have yet to follow it. */
void rio_attr_written_direct(struct rio_inode *ri, loff_t pos, u32 count,
			     const struct rio_fs_attr *attr)
{
	rio_cache_mark_stale(ri, min(pos, i_size_read(&ri->vfs)), pos + count);
	rio_size_grow(ri, pos + count);
	inode_set_mtime_to_ts(&ri->vfs, rio_time_in(&attr->mtime));
}

/* The server has made a change that had the file to itself. */
void rio_attr_changed(struct rio_inode *ri, const struct rio_fs_change_res *res, bool sets_size)
{
	lockdep_assert_held(&ri->lock);
	if (sets_size) {
		i_size_write(&ri->vfs, le64_to_cpu(res->attr.size));
		ri->attr.truncated_ns = ktime_get_ns();
	}
	if (le64_to_cpu(res->before) == ri->attr.change)
		ri->attr.change = le64_to_cpu(res->attr.change);
	ri->attr.changed_ns = ktime_get_ns();
	if (!rio_has_unwritten(ri))
		rio_open_forget_writer(&ri->open);
	/* Passing the old time keeps in force an invalidation from while the call ran. */
	rio_attr_adopt(ri, &res->attr, ri->attr.seen_ns);
}

/* The server may have made a change of ours whose result nobody has seen. */
void rio_attr_maybe_changed(struct rio_inode *ri, bool may_set_size)
{
	ri->attr.changed_ns = ktime_get_ns();
	if (may_set_size)
		ri->attr.truncated_ns = ri->attr.changed_ns;
	rio_attr_invalidate(ri);
}
