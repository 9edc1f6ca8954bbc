// SPDX-License-Identifier: GPL-2.0
/*
 * Sending dirty bytes to the server.
 *
 * Folios whose dirty bytes adjoin are gathered into one full-size call. A folio
 * with several dirty ranges gets a request to itself, which sends one after another.
 *
 * A run is gathered in a request from the reserve, and then moved to one of just the
 * right size, which can keep the folios until a commit. If memory is too short
 * for either, the write is made stable instead, and holds nothing afterwards.
 *
 * This does not use writeback_iter(), whose waits cannot be interrupted.
 */
#include <linux/writeback.h>
#include <rio/trace_file.h>

#include "compat/compat.h"
#include "internal.h"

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

/* Finds the first bytes at or after @pos that @req has to write, in one folio. */
bool rio_ioreq_next_extent(const struct rio_ioreq *req, loff_t pos, struct bio_vec *extent)
{
	u64 skip = pos - req->pos;
	size_t from, to;
	unsigned int i;

	for (i = 0; i < req->nr && skip >= req->vec[i].bv_len; i++)
		skip -= req->vec[i].bv_len;
	if (i == req->nr)
		return false;

	from = rio_bvec_start(&req->vec[i]) + skip;
	to = rio_bvec_start(&req->vec[i]) + req->vec[i].bv_len;
	rio_dirty_first_run(req->ranges, &from, &to);
	if (from == to)
		return false;
	bvec_set_folio(extent, rio_ioreq_folio(req, i), to - from, from);
	return true;
}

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

/* The data of @req is lost: tell every open file, and stop showing it. */
void rio_loss_record(struct rio_ioreq *req, int error)
{
	struct rio_inode *ri = req->ri;

	lockdep_assert_held(&ri->lock);
	trace_rio_file_discard(ri->vfs.i_ino, req->pos, req->len, error);
	rio_stat_add(file_discarded_bytes, req->len);
	errseq_set(&ri->vfs.i_data.wb_err, error);
	ri->failure = error;
	ri->failing = true;
	ri->failures++;
	ri->discarded += req->len;
	rio_cache_mark_stale(ri, req->pos, req->pos + req->len);
	rio_attr_invalidate(ri);
	rio_inode_tick(ri);
}

void rio_ioreq_put_write(struct rio_ioreq *req)
{
	unsigned int i;

	for (i = 0; i < req->nr; i++)
		folio_put(rio_ioreq_folio(req, i));
	rio_dirty_free(req->ranges);
	rio_ioreq_put(req);
}

static void rio_write_end(struct rio_ioreq *req)
{
	__le64 verifier = req->res.change.verifier;
	struct rio_inode *ri = req->ri;
	bool keep;
	unsigned int i;

	if (!req->error) {
		/* If the server restarted between two extents, the earlier one decides. */
		if (!req->verified)
			req->verifier = verifier;
		req->verified = true;
		/* After a short write, the retry brings the error. */
		if (rio_write_send_extent(req, le64_to_cpu(req->args.io.offset) + req->count))
			return;
	}

	keep = !req->error && !req->args.io.flags;
	spin_lock_bh(&ri->lock);
	if (keep)
		rio_commit_hold(req);
	else if (req->error)
		rio_loss_record(req, req->error);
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

/* Return: a small copy of @req that has taken its place, or NULL. */
static struct rio_ioreq *rio_ioreq_shrink(struct rio_ioreq *req)
{
	struct rio_ioreq *copy = kmemdup(req, struct_size(req, vec, req->nr), GFP_NOWAIT);

	if (!copy)
		return NULL;
	copy->mount = NULL;
	copy->reserved = false;
	spin_lock_bh(&req->ri->lock);
	list_replace(&req->node, &copy->node);
	spin_unlock_bh(&req->ri->lock);
	rio_ioreq_put(req);
	return copy;
}

static void rio_gather_send(struct rio_gather *g, bool last)
{
	struct rio_mount *mount = g->ri->mount;
	struct rio_wb_pass *pass = g->pass;
	struct rio_ioreq *req = g->req, *copy;
	u32 stable = pass->stable;

	if (!req || !req->nr)
		return;
	if (last && !pass->calls && !req->ranges && !READ_ONCE(g->ri->held))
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
	return !req->ranges && req->pos + req->len == pos && !READ_ONCE(g->ri->unsettled) &&
	       offset_in_page(req->pos) + req->len + len <= READ_ONCE(g->ri->mount->io_max);
}

/* Gives up a locked folio's dirty bytes, because they cannot be sent. */
static void rio_gather_discard(struct rio_gather *g, struct folio *folio, size_t from, size_t to)
{
	if (from < to) {
		g->req->pos = folio_pos(folio) + from;
		g->req->len = to - from;
		spin_lock_bh(&g->ri->lock);
		rio_loss_record(g->req, -EIO);
		spin_unlock_bh(&g->ri->lock);
		g->req->len = 0;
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
	/* The index only rises, but a writer could keep ahead of it for ever. */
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

/* @w has run out. Renews it if a write has finished since @since, which moves on too. */
static bool rio_write_advances(struct rio_inode *ri, struct rio_wait *w, u64 *since)
{
	bool advances;

	spin_lock_bh(&ri->lock);
	advances = ri->changed_ns > *since;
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
	stuck = ri->stuck_ns > ri->changed_ns && (!list_empty(&ri->changes) || ri->unsettled);
	spin_unlock_bh(&ri->lock);
	if (stuck)
		return -ETIME;

	do {
		err = rio_writeback(ri, &pass, &w);
	} while (err == -ETIME && rio_write_advances(ri, &w, &since));
	if (err)
		return err;

	spin_lock_bh(&ri->lock);
	seq = ri->next_seq;
	spin_unlock_bh(&ri->lock);
	do {
		err = rio_drain_before(ri, &ri->changes, seq, &w);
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
 * Invalidation has met a folio that was dirtied again. It stays locked until its
 * bytes are stable, so that a busy mapping cannot keep its stale rest in the cache.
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
