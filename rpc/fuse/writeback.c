// SPDX-License-Identifier: GPL-2.0
/*
 * Writeback: sending dirty bytes to the server, and waiting for them.
 *
 * Folios whose dirty bytes adjoin form a run, which goes in one call. A folio
 * with several dirty ranges gets a request to itself, which sends them one
 * after another.
 *
 * A run is gathered in a request from the mount's reserve. It then moves to one
 * of just the right size, which can keep the folios until a commit. If there is
 * no memory for that, the write is made stable instead, and holds nothing
 * afterwards.
 *
 * This does not use writeback_iter(), whose waits cannot be interrupted.
 */
#include <linux/writeback.h>

#include "compat/compat.h"
#include "ioreq.h"
#include "writeback.h"

/* How long invalidation waits for the write of one folio. */
#define RIO_LAUNDER_WAIT	(2 * HZ)
/* How long stat() waits while the server answers none of the file's writes. */
#define RIO_STAT_WAIT		(3 * HZ)

/* One pass in progress. @req is NULL, or empty, or admitted and holds folios. */
struct rio_gather {
	struct rio_inode *ri;
	struct rio_wb_pass *pass;
	const struct rio_wait *wait;
	struct rio_ioreq *req;
	bool unread;
};

static bool rio_write_send_extent(struct rio_ioreq *req, loff_t pos)
{
	if (!rio_ioreq_next_extent(req, pos, &req->piece))
		return false;
	rio_ioreq_set_io(req,
			 folio_pos(page_folio(req->piece.bv_page)) + rio_bvec_start(&req->piece),
			 &req->piece, 1, req->piece.bv_len);
	rio_ioreq_send(req, GFP_NOWAIT);
	return true;
}

static void rio_write_end(struct rio_ioreq *req)
{
	__le64 verifier = req->res.change.verifier;
	struct rio_inode *ri = req->ri;
	bool keep;
	unsigned int i;

	if (!req->error) {
		/* Keep the first verifier, so that a restart between extents counts as a loss. */
		if (!req->verified)
			req->verifier = verifier;
		req->verified = true;
		/* After a short write this sends the rest, whose reply has the error. */
		if (rio_write_send_extent(req, le64_to_cpu(req->args.io.offset) + req->count))
			return;
	}

	keep = !req->error && !req->args.io.flags;
	spin_lock_bh(&ri->lock);
	if (keep)
		rio_commit_hold(req);
	else if (req->error)
		rio_loss_record(ri, req->pos, req->len, req->error);
	spin_unlock_bh(&ri->lock);

	for (i = 0; i < req->nr; i++)
		folio_end_writeback(rio_ioreq_folio(req, i));

	if (keep) {
		rio_commit_later(req);
	} else {
		rio_ioreq_retire(req);
		rio_ioreq_put_write(req);
	}
}

static void rio_gather_send(struct rio_gather *g, bool last)
{
	struct rio_mount *mount = g->ri->mount;
	struct rio_wb_pass *pass = g->pass;
	struct rio_ioreq *req = g->req, *copy;
	u32 stable = pass->stable;

	if (!req || !req->nr)
		return;
	if (last && !pass->calls && !req->ranges && !READ_ONCE(g->ri->commit.held))
		stable |= pass->stable_alone;
	if (!stable && (g->unread || atomic_long_read(&mount->held) > mount->held_max))
		stable = pass->stable_alone ?: RIO_FS_IO_DSYNC;
	copy = rio_ioreq_shrink(req);
	if (copy)
		req = copy;
	else if (!stable)
		stable = pass->stable_alone ?: RIO_FS_IO_DSYNC;

	g->req = NULL;
	g->unread = false;
	pass->calls++;
	pass->stable_calls += !!stable;
	req->args.io.flags = cpu_to_le32(stable);
	if (req->ranges) {
		rio_write_send_extent(req, req->pos);
	} else {
		rio_ioreq_set_io(req, req->pos, req->vec, req->nr, req->len);
		rio_ioreq_send(req, GFP_NOFS);
	}
}

static bool rio_gather_joins(struct rio_gather *g, loff_t pos, size_t len)
{
	struct rio_ioreq *req = g->req;

	/* A change that was given up since @req was admitted may be to this folio. */
	return !req->ranges && req->pos + req->len == pos && !READ_ONCE(g->ri->order.unsettled) &&
	       offset_in_page(req->pos) + req->len + len <= READ_ONCE(g->ri->mount->io_max);
}

/* Gives up a locked folio's dirty bytes, because they cannot be sent. */
static void rio_gather_discard(struct rio_gather *g, struct folio *folio, size_t from, size_t to)
{
	if (from < to) {
		spin_lock_bh(&g->ri->lock);
		rio_loss_record(g->ri, folio_pos(folio) + from, to - from, -EIO);
		spin_unlock_bh(&g->ri->lock);
	}
	folio_clear_dirty_for_io(folio);
	rio_dirty_free(rio_dirty_take(folio));
	/* Only this takes the dirty tag off. */
	folio_start_writeback(folio);
	folio_end_writeback(folio);
}

/* Return: -EBUSY if the run must be sent first, -EAGAIN if the gate is shut. */
static int rio_gather_locked(struct rio_gather *g, struct folio *folio)
{
	struct rio_ioreq *req = g->req;
	struct rio_dirty *ranges;
	size_t from, to;
	bool scattered = rio_dirty_span(folio, &from, &to);
	int err = 0;

	if (req->nr) {
		if (scattered || from == to ||
		    !rio_gather_joins(g, folio_pos(folio) + from, to - from))
			return -EBUSY;
	} else if (from < to) {
		err = rio_ioreq_try_admit(req);
		if (err == -EAGAIN)
			return err;
		req->pos = folio_pos(folio) + from;
	}
	if (err || from == to) {
		rio_gather_discard(g, folio, from, to);
		return 0;
	}

	folio_clear_dirty_for_io(folio);
	ranges = rio_dirty_take(folio);
	if (scattered)
		req->ranges = ranges;
	else
		rio_dirty_free(ranges);
	g->unread |= !folio_test_uptodate(folio);
	folio_get(folio);
	bvec_set_folio(&req->vec[req->nr++], folio, to - from, from);
	req->len += to - from;
	folio_start_writeback(folio);
	return 0;
}

/* Return: as rio_gather_locked(), or -EINPROGRESS if it is still being written. */
static int rio_gather_try(struct rio_gather *g, struct folio *folio)
{
	int err = 0;

	if (!folio_trylock(folio)) {
		/* Whoever has the lock may be waiting for a folio of our run. */
		if (g->req->nr)
			return -EBUSY;
		if (folio_lock_killable(folio))
			return -EINTR;
	}
	if (folio->mapping == &g->ri->vfs.i_data && folio_test_dirty(folio))
		err = folio_test_writeback(folio) ? -EINPROGRESS : rio_gather_locked(g, folio);
	folio_unlock(folio);
	return err;
}

static bool rio_wb_is_background(const struct rio_wb_pass *pass)
{
	return pass->wbc && pass->wbc->sync_mode == WB_SYNC_NONE;
}

static int rio_gather_folio(struct rio_gather *g, struct folio *folio)
{
	int err;

	do {
		if (!g->req) {
			struct rio_ioreq *req = rio_ioreq_reserve(g->ri, g->wait);

			if (IS_ERR(req))
				return PTR_ERR(req);
			rio_ioreq_prepare(req, RIO_FS_WRITE, rio_write_end);
			g->req = req;
		}
		err = rio_gather_try(g, folio);
		if (!err || err == -EINTR)
			return err;

		rio_gather_send(g, false);
		if (err == -EBUSY)
			err = 0;
		else if (rio_wb_is_background(g->pass))
			return err == -EAGAIN ? err : 0;
		else if (err == -EAGAIN)
			err = rio_wait_gate(g->ri, g->wait);
		else
			err = rio_wait_event(g->wait, &g->ri->wait, !folio_test_writeback(folio));
	} while (!err);
	return err;
}

/*
 * Starts writing what is dirty now, and leaves in @pass->from where it stopped.
 * Failures of the writes themselves go to the mapping.
 */
int rio_writeback(struct rio_inode *ri, struct rio_wb_pass *pass, const struct rio_wait *w)
{
	struct rio_gather g = { .ri = ri, .pass = pass, .wait = w };
	pgoff_t last = min_t(u64, pass->to >> PAGE_SHIFT, ULONG_MAX);
	struct address_space *mapping = &ri->vfs.i_data;
	pgoff_t index = pass->from >> PAGE_SHIFT;
	xa_mark_t tag = PAGECACHE_TAG_DIRTY;
	struct folio_batch batch;
	struct folio *folio;
	int err = 0;

	if (!rio_is_dirty(ri))
		return 0;
	/* Tag what is dirty now, or a busy writer could keep this pass going for ever. */
	if (!rio_wb_is_background(pass) || pass->wbc->tagged_writepages) {
		tag = PAGECACHE_TAG_TOWRITE;
		tag_pages_for_writeback(mapping, index, last);
	}

	folio_batch_init(&batch);
	while (!err && filemap_get_folios_tag(mapping, &index, last, tag, &batch)) {
		while (!err && (folio = folio_batch_next(&batch))) {
			pass->from = folio_pos(folio);
			if (rio_wb_is_background(pass) && pass->wbc->nr_to_write <= 0)
				err = -EAGAIN;
			else
				err = rio_gather_folio(&g, folio);
			if (!err && pass->wbc)
				pass->wbc->nr_to_write -= folio_nr_pages(folio);
		}
		folio_batch_release(&batch);
		cond_resched();
	}
	rio_gather_send(&g, !err);
	if (g.req)
		rio_ioreq_put(g.req);
	return err;
}

/**
 * rio_sync() - write back a range and wait, also for direct writes in flight
 * @ri: the file
 * @from: the first byte
 * @to: the last
 * @flags: RIO_SYNC_*
 * @w: how to wait
 *
 * Return: why the wait ended early, or the error of a RIO_SYNC_ALWAYS commit.
 * The loss of written data is recorded in the mapping instead.
 */
int rio_sync(struct rio_inode *ri, loff_t from, loff_t to, unsigned int flags,
	     const struct rio_wait *w)
{
	u32 stable = flags & RIO_SYNC_METADATA ? RIO_FS_IO_SYNC : RIO_FS_IO_DSYNC;
	unsigned int rewrites;
	int err;

	do {
		struct rio_wb_pass pass = {
			.from = from,
			.to = to,
			.stable = flags & RIO_SYNC_STABLE ? stable : 0,
			/* A single write is made stable, which saves the commit's round trip. */
			.stable_alone = flags & RIO_SYNC_COMMIT ? stable : 0,
		};

		spin_lock_bh(&ri->lock);
		rewrites = ri->commit.rewrites;
		spin_unlock_bh(&ri->lock);
		rio_commit_recover(ri);

		err = rio_writeback(ri, &pass, w) ?: rio_drain(ri, &ri->order.changes, w);
		if (err || !(flags & RIO_SYNC_COMMIT))
			break;
		err = rio_commit(ri, stable, (flags & RIO_SYNC_ALWAYS) && !pass.stable_calls, w);
	} while (!err && READ_ONCE(ri->commit.rewrites) != rewrites);
	return err;
}

/* Makes a range of the cache stable, so that it is safe to drop or to bypass. */
int rio_sync_cache(struct rio_inode *ri, loff_t from, loff_t to, const struct rio_wait *w)
{
	return rio_has_unwritten(ri) ? rio_sync(ri, from, to, RIO_SYNC_COMMIT, w) : 0;
}

static void rio_sync_one(struct rio_inode *ri, const struct rio_wait *w)
{
	rio_sync(ri, 0, LLONG_MAX, RIO_SYNC_COMMIT, w);
}

void rio_mount_sync(struct rio_mount *mount, const struct rio_wait *w)
{
	rio_walk_inodes(mount->sb, rio_sync_one, w);
}

/*
 * @w has run out. Renews it, and sets @since to now.
 *
 * Return: whether a write has finished since the old @since.
 */
static bool rio_write_advances(struct rio_inode *ri, struct rio_wait *w, u64 *since)
{
	bool advances;

	spin_lock_bh(&ri->lock);
	advances = ri->attr.changed_ns > *since;
	*since = ktime_get_ns();
	if (!advances)
		ri->stuck_ns = *since;
	spin_unlock_bh(&ri->lock);
	w->deadline = jiffies + RIO_STAT_WAIT;
	return advances;
}

/*
 * Only the server can tell which times a write gives the file, and nobody can set
 * a ctime. So stat() waits until the server has the dirty data, though not for a
 * commit. A file that hangs must not hang every listing of its folder as well.
 *
 * Return: 0, -EINTR, or -ETIME if the file's writes are stuck.
 */
int rio_write_for_stat(struct rio_inode *ri)
{
	struct rio_wait w = rio_wait_for(TASK_INTERRUPTIBLE, RIO_STAT_WAIT);
	struct rio_wb_pass pass = { .to = i_size_read(&ri->vfs) };
	u64 since = ktime_get_ns(), seq;
	bool stuck;
	int err;

	if (!rio_has_unsent(ri))
		return 0;
	spin_lock_bh(&ri->lock);
	stuck = ri->stuck_ns > ri->attr.changed_ns &&
		(!list_empty(&ri->order.changes) || ri->order.unsettled);
	spin_unlock_bh(&ri->lock);
	if (stuck)
		return -ETIME;

	do {
		err = rio_writeback(ri, &pass, &w);
	} while (err == -ETIME && rio_write_advances(ri, &w, &since));
	if (err)
		return err;

	spin_lock_bh(&ri->lock);
	seq = ri->order.next_seq;
	spin_unlock_bh(&ri->lock);
	do {
		err = rio_drain_before(ri, &ri->order.changes, seq, &w);
	} while (err == -ETIME && rio_write_advances(ri, &w, &since));
	return err;
}

int rio_writepages(struct address_space *mapping, struct writeback_control *wbc)
{
	struct rio_wb_pass pass = { .from = wbc->range_start, .to = wbc->range_end, .wbc = wbc };
	const struct rio_wait w = { .state = TASK_IDLE };
	int err;

	if (wbc->range_cyclic) {
		pass.from = (loff_t)mapping->writeback_index << PAGE_SHIFT;
		pass.to = LLONG_MAX;
	}
	err = rio_writeback(rio_inode(mapping->host), &pass, &w);
	if (wbc->range_cyclic)
		mapping->writeback_index = err ? pass.from >> PAGE_SHIFT : 0;
	return err == -EAGAIN ? 0 : err;
}

/*
 * Invalidation has met a folio that was dirtied again. The folio stays locked
 * until its dirty bytes are stable. Otherwise a busy mapping could dirty it
 * once more, and keep its other, stale bytes in the cache for ever.
 */
int rio_launder_folio(struct folio *folio)
{
	struct rio_wait w = rio_wait_for(TASK_KILLABLE, RIO_LAUNDER_WAIT);
	struct rio_wb_pass pass = { .stable = RIO_FS_IO_DSYNC };
	struct rio_inode *ri = rio_inode(folio->mapping->host);
	struct rio_gather g = { .ri = ri, .pass = &pass, .req = rio_ioreq_reserve(ri, &w) };
	int err;

	if (IS_ERR(g.req))
		return -EBUSY;
	rio_ioreq_prepare(g.req, RIO_FS_WRITE, rio_write_end);
	err = rio_gather_locked(&g, folio);
	rio_gather_send(&g, true);
	if (g.req)
		rio_ioreq_put(g.req);
	return err || rio_wait_event(&w, &ri->wait, !folio_test_writeback(folio)) ? -EBUSY : 0;
}
