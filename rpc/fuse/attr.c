// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a file's size and cache are still right.
 *
 * The server's change attribute rises by one with each change, so the inode
 * counts its own and knows what to expect. Attributes can be compared with that
 * only if no change of ours overlapped the call that fetched them. Where an
 * answer is needed and they cannot, the inode is in doubt, and its next user
 * writes back and asks again.
 *
 * Finding the cache stale and dropping it are separate steps: the first happens
 * under a spinlock, for the daemon or in softirq context, and the second may
 * have to wait for the server.
 */
#include <linux/cred.h>
#include <rio/trace_file.h>

#include "internal.h"

/* A folio that is dirtied again stays if the gate is shut, or the server slow. */
#define RIO_DROP_TRIES	3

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

	ri->stale_from = ri->stale_to ? min(ri->stale_from, from) : from;
	WRITE_ONCE(ri->stale_to, max(ri->stale_to, to));
	ri->stale_seq++;
	/* A mapping is used without a word to us. */
	if (mapping_mapped(mapping))
		rio_inode_kick(ri);
}

void rio_attr_invalidate(struct rio_inode *ri)
{
	lockdep_assert_held(&ri->lock);
	WRITE_ONCE(ri->invalid_ns, ktime_get_ns());
}

/* Takes over attributes that reflect all the changes that we have sent. */
static void rio_attr_adopt(struct rio_inode *ri, const struct rio_fs_attr *attr, u64 asked_ns)
{
	loff_t size = le64_to_cpu(attr->size), old_size = i_size_read(&ri->vfs);
	bool foreign = le64_to_cpu(attr->change) != ri->change;

	if (foreign) {
		trace_rio_file_foreign_change(ri->vfs.i_ino, ri->change,
					      le64_to_cpu(attr->change));
		rio_cache_mark_stale(ri, 0, LLONG_MAX);
	}
	ri->change = le64_to_cpu(attr->change);
	ri->setid = le32_to_cpu(attr->mode) & (S_ISUID | S_ISGID);
	ri->seen_ns = asked_ns;
	WRITE_ONCE(ri->checked, jiffies - nsecs_to_jiffies(ktime_get_ns() - asked_ns));

	if (rio_has_unwritten(ri)) {
		/* How much of our size is unwritten data shows once that has gone. */
		rio_size_grow(ri, size);
		if (foreign && size < old_size)
			rio_attr_invalidate(ri);
		return;
	}
	if (size != old_size)
		rio_cache_mark_stale(ri, min(size, old_size), LLONG_MAX);
	i_size_write(&ri->vfs, size);
	inode_set_mtime_to_ts(&ri->vfs, rio_time_in(&attr->mtime));
	if (asked_ns >= ri->invalid_ns)
		WRITE_ONCE(ri->invalid_ns, 0);
}

/* Return: false if a change of ours may be missing from @attr. */
static bool rio_attr_compare(struct rio_inode *ri, const struct rio_fs_attr *attr, u64 asked_ns)
{
	bool quiet = list_empty(&ri->changes) && !ri->frozen && !ri->unsettled &&
		     asked_ns > ri->changed_ns;
	loff_t size = le64_to_cpu(attr->size);

	if (asked_ns < ri->seen_ns)
		return quiet;
	if (quiet) {
		rio_attr_adopt(ri, attr, asked_ns);
	} else if (!ri->frozen && asked_ns > ri->truncated_ns && size > i_size_read(&ri->vfs)) {
		/* Our writes can only have made the file longer still. */
		rio_cache_mark_stale(ri, i_size_read(&ri->vfs), LLONG_MAX);
		i_size_write(&ri->vfs, size);
	}
	return quiet;
}

/* Whether a write will move the times that the server gave, or has moved them since. */
static bool rio_attr_times_move(struct rio_inode *ri, u64 asked_ns)
{
	return rio_has_unsent(ri) || asked_ns <= ri->changed_ns;
}

/* Learns from the daemon's attributes, and then corrects them. */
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
		WRITE_ONCE(ri->invalid_ns, max(ri->invalid_ns, seen->asked_ns));

	/* An inode that was made for a truncate still in progress knows no size. */
	if (ri->seen_ns || !ri->frozen)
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

/* The server has taken a write or an append. */
void rio_attr_written(struct rio_ioreq *req)
{
	bool append = req->call.procedure == RIO_FS_APPEND;
	loff_t pos = le64_to_cpu(append ? req->res.change.offset : req->args.io.offset);
	struct rio_inode *ri = req->ri;

	spin_lock_bh(&ri->lock);
	ri->change++;
	ri->changed_ns = ktime_get_ns();
	ri->failing = false;
	if (req->dio) {
		rio_cache_mark_stale(ri, min(pos, i_size_read(&ri->vfs)), pos + req->count);
		rio_size_grow(ri, pos + req->count);
		inode_set_mtime_to_ts(&ri->vfs, rio_time_in(&req->res.change.attr.mtime));
	}
	spin_unlock_bh(&ri->lock);
}

/* The server has made a change that had the file to itself. */
void rio_attr_changed(struct rio_inode *ri, const struct rio_fs_change_res *res)
{
	lockdep_assert_held(&ri->lock);
	if (le64_to_cpu(res->before) == ri->change)
		ri->change = le64_to_cpu(res->attr.change);
	ri->changed_ns = ktime_get_ns();
	if (!rio_has_unwritten(ri))
		WRITE_ONCE(ri->user_wrote, false);
	/* A doubt raised while the call ran needs an answer of its own. */
	rio_attr_adopt(ri, &res->attr, ri->seen_ns);
}

/* FUSE has put the daemon's credentials on the task, so this asks about its own. */
void rio_open_note_writer(struct rio_inode *ri)
{
	if (!uid_eq(current_real_cred()->fsuid, GLOBAL_ROOT_UID))
		WRITE_ONCE(ri->user_wrote, true);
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

static void rio_attr_fetched(struct rio_ioreq *req)
{
	/* Pairs with the acquire in rio_ioreq_run(). */
	smp_store_release(&req->answered, true);
	rio_ioreq_retire(req);
	rio_ioreq_put(req);
}

/* Keeps one harmless call in flight, for the sake of its timeout. */
void rio_attr_probe(struct rio_inode *ri)
{
	struct rio_ioreq *req;

	if (!list_empty_careful(&ri->reads))
		return;
	req = rio_ioreq_alloc(ri, 0, GFP_NOWAIT);
	if (!req)
		return;
	rio_ioreq_prepare(req, RIO_FS_READ, rio_attr_fetched);
	if (rio_ioreq_try_admit(req))
		rio_ioreq_put(req);
	else
		rio_ioreq_send(req, GFP_NOWAIT);
}

/* Asks the server. That settles any doubt from before the call. */
static int rio_attr_fetch(struct rio_inode *ri, const struct rio_wait *w)
{
	struct rio_ioreq *req = rio_ioreq_alloc(ri, 0, GFP_NOFS);
	u64 asked_ns = ktime_get_ns();
	int err;

	if (!req)
		return -ENOMEM;
	/* A read of no bytes needs no right, and returns the attributes. */
	rio_ioreq_prepare(req, RIO_FS_READ, rio_attr_fetched);
	err = rio_ioreq_admit(req, w) ?: rio_ioreq_run(req, w);
	if (err)
		goto put;

	spin_lock_bh(&ri->lock);
	if (!rio_attr_compare(ri, &req->res.read.attr, asked_ns)) {
		/* Ask once more after a drain. If local writers never pause, assume the worst. */
		if (!ri->invalid_ns)
			rio_attr_invalidate(ri);
		else if (ri->invalid_ns <= asked_ns)
			rio_cache_mark_stale(ri, 0, LLONG_MAX);
	}
	WRITE_ONCE(ri->checked, jiffies);
	if (ri->invalid_ns <= asked_ns)
		WRITE_ONCE(ri->invalid_ns, 0);
	spin_unlock_bh(&ri->lock);
put:
	rio_ioreq_put(req);
	return err;
}

/* Return: 0, -EBUSY if a folio was dirtied meanwhile, or why the wait ended. */
static int rio_cache_drop(struct rio_inode *ri, loff_t from, loff_t last,
			  const struct rio_wait *w)
{
	int err;

	/* Invalidation would wait for both, and could not be interrupted. */
	err = rio_sync_cache(ri, from, last, w) ?: rio_drain(ri, &ri->reads, w);
	if (err)
		return err;

	rio_stat_inc(file_cache_drops);
	return invalidate_inode_pages2_range(&ri->vfs.i_data, from >> PAGE_SHIFT,
					     min_t(u64, last >> PAGE_SHIFT, ULONG_MAX));
}

int rio_cache_drop_stale(struct rio_inode *ri, const struct rio_wait *w)
{
	unsigned int seq, tries = RIO_DROP_TRIES;
	loff_t from, to;
	int err;

	if (likely(!READ_ONCE(ri->stale_to)))
		return 0;

	/* The range stays marked meanwhile, so that nobody else trusts it. */
	spin_lock_bh(&ri->lock);
	from = ri->stale_from;
	to = ri->stale_to;
	seq = ri->stale_seq;
	spin_unlock_bh(&ri->lock);
	if (!to)
		return 0;

	do {
		err = rio_cache_drop(ri, from, to - 1, w);
	} while (err == -EBUSY && --tries);
	if (err)
		return err == -EBUSY ? 0 : err;

	spin_lock_bh(&ri->lock);
	if (ri->stale_seq == seq)
		WRITE_ONCE(ri->stale_to, 0);
	spin_unlock_bh(&ri->lock);
	return 0;
}

/* Makes the size and the cache fit for use. */
int rio_revalidate(struct rio_inode *ri, const struct rio_wait *w)
{
	if (unlikely(READ_ONCE(ri->invalid_ns))) {
		int err = rio_sync_cache(ri, 0, LLONG_MAX, w) ?:
			  rio_drain(ri, &ri->changes, w) ?: rio_attr_fetch(ri, w);

		if (err)
			return err;
	}
	return rio_cache_drop_stale(ri, w);
}

/* The same, and a file that stays open sees others' changes in bounded time. */
int rio_revalidate_for_read(struct rio_inode *ri)
{
	if (unlikely(jiffies - READ_ONCE(ri->checked) >= ri->mount->attr_timeout) &&
	    !READ_ONCE(ri->invalid_ns)) {
		int err = rio_attr_fetch(ri, RIO_WAIT_KILLABLE);

		if (err)
			return err;
	}
	return rio_revalidate(ri, RIO_WAIT_KILLABLE);
}
