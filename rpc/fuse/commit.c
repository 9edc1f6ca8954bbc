// SPDX-License-Identifier: GPL-2.0
/*
 * Commit and recovery: making writes stable, and writing again what the server
 * lost.
 *
 * An unstable write stays on the inode, with references that keep its folios in
 * the cache. A COMMIT that returns the write's own verifier frees it. Any other
 * verifier means that the server may have lost it, and recovery makes its bytes
 * dirty again. An append cannot be repeated, since others may have appended in
 * its place; its loss is reported to every open file instead.
 */
#include <rio/trace_file.h>

#include "ioreq.h"

/* How long reclaim waits for a commit. The server may be away, or in reclaim itself. */
#define RIO_RECLAIM_WAIT	(5 * HZ)

void rio_commit_init(struct rio_commit_state *commit)
{
	mutex_init(&commit->recovery_lock);
	INIT_LIST_HEAD(&commit->uncommitted);
	INIT_LIST_HEAD(&commit->lost);
}

static void rio_commit_account(struct rio_ioreq *req, int sign)
{
	long pages = 0;
	unsigned int i;

	lockdep_assert_held(&req->ri->lock);
	for (i = 0; i < req->nr; i++)
		pages += folio_nr_pages(rio_ioreq_folio(req, i));
	pages *= sign;
	if (sign < 0)
		WRITE_ONCE(req->ri->commit.reclaim_until, 0);
	WRITE_ONCE(req->ri->commit.held, req->ri->commit.held + pages);
	atomic_long_add(pages, &req->ri->mount->held);
	rio_stat_add(uncommitted_pages, pages);
}

/* Counts the folios of a write as held. rio_commit_later() must follow. */
void rio_commit_hold(struct rio_ioreq *req)
{
	rio_commit_account(req, 1);
}

static bool rio_commit_is_urgent(const struct rio_inode *ri)
{
	return ri->commit.reclaim_until ||
	       atomic_long_read(&ri->mount->held) > ri->mount->held_max / 2;
}

/* Retires a write that was not stable, and takes over its reference. */
void rio_commit_later(struct rio_ioreq *req)
{
	struct rio_inode *ri = req->ri;
	struct rio_ioreq *prev;

	spin_lock_bh(&ri->lock);
	rio_order_remove(ri, &req->order);
	prev = list_empty(&ri->commit.uncommitted) ? NULL :
	       list_last_entry(&ri->commit.uncommitted, struct rio_ioreq, node);
	if (prev && !prev->nr && !req->nr && prev->verifier == req->verifier) {
		prev->len += req->len;
		rio_ioreq_put(req);
	} else {
		list_add_tail(&req->node, &ri->commit.uncommitted);
	}

	if (!ri->commit.in_flight && rio_commit_is_urgent(ri))
		rio_inode_kick(ri);
	else
		rio_inode_tick(ri);
	spin_unlock_bh(&ri->lock);
}

static void rio_commit_end(struct rio_ioreq *commit)
{
	struct rio_inode *ri = commit->ri;
	struct rio_ioreq *req, *next;

	spin_lock_bh(&ri->lock);
	list_for_each_entry_safe(req, next, &commit->batch, node) {
		bool safe = !commit->error && req->verifier == commit->res.change.verifier;

		if (!safe && !commit->error && req->nr) {
			list_move_tail(&req->node, &ri->commit.lost);
			ri->commit.rewrites++;
			continue;
		}
		if (!safe)
			rio_loss_record(ri, req->pos, req->len, commit->error ?: -EIO);
		rio_commit_account(req, -1);
	}
	ri->commit.in_flight--;
	if (!list_empty(&ri->commit.lost) || rio_commit_is_urgent(ri))
		rio_inode_kick(ri);
	spin_unlock_bh(&ri->lock);

	list_for_each_entry_safe(req, next, &commit->batch, node)
		rio_ioreq_put_write(req);
	rio_ioreq_retire(commit);
	rio_ioreq_put(commit);
}

/* Return: the commit, with a reference for the caller. */
static struct rio_ioreq *rio_commit_send(struct rio_inode *ri, u32 flags, const struct rio_wait *w)
{
	struct rio_ioreq *req = rio_ioreq_reserve(ri, w);
	int err;

	if (IS_ERR(req))
		return req;
	rio_ioreq_prepare(req, RIO_FS_COMMIT, rio_commit_end);
	req->args.io.flags = cpu_to_le32(flags);
	err = rio_ioreq_try_admit(req);
	if (err) {
		rio_ioreq_put(req);
		return ERR_PTR(err);
	}

	INIT_LIST_HEAD(&req->batch);
	spin_lock_bh(&ri->lock);
	list_splice_init(&ri->commit.uncommitted, &req->batch);
	ri->commit.in_flight++;
	spin_unlock_bh(&ri->lock);

	rio_stat_inc(file_commits);
	refcount_inc(&req->ref);
	rio_ioreq_send(req, GFP_NOFS);
	return req;
}

static bool rio_has_uncommitted(struct rio_inode *ri, unsigned int *commits)
{
	bool any;

	spin_lock_bh(&ri->lock);
	any = !list_empty(&ri->commit.uncommitted);
	*commits = ri->commit.in_flight;
	spin_unlock_bh(&ri->lock);
	return any;
}

/* Starts a commit, if one is needed and none is under way. */
void rio_commit_start(struct rio_inode *ri, const struct rio_wait *w)
{
	unsigned int commits;
	struct rio_ioreq *req;

	if (!rio_has_uncommitted(ri, &commits) || commits)
		return;
	req = rio_commit_send(ri, RIO_FS_IO_DSYNC, w);
	if (!IS_ERR(req))
		rio_ioreq_put(req);
}

/*
 * Reclaim has met a clean, locked folio, and cannot free it if a write holds it.
 * A cgroup may have nothing else to free, and would run out of memory.
 */
void rio_commit_for_reclaim(struct folio *folio, gfp_t gfp)
{
	struct rio_inode *ri = rio_inode(folio->mapping->host);
	struct rio_wait w = { .state = TASK_KILLABLE, .timed = true };

	/* The cache has a reference for each page, and our caller has one. */
	if (!READ_ONCE(ri->commit.held) || folio_ref_count(folio) <= folio_nr_pages(folio) + 1)
		return;

	spin_lock_bh(&ri->lock);
	if (ri->commit.held && !ri->commit.reclaim_until) {
		WRITE_ONCE(ri->commit.reclaim_until, (jiffies + RIO_RECLAIM_WAIT) ?: 1);
		rio_inode_kick(ri);
	}
	w.deadline = ri->commit.reclaim_until;
	spin_unlock_bh(&ri->lock);

	if (w.deadline && (gfp & GFP_KERNEL) == GFP_KERNEL && !(current->flags & PF_KTHREAD))
		rio_wait_event(&w, &ri->wait, READ_ONCE(ri->commit.reclaim_until) != w.deadline);
}

/* Waits until every finished write has been through a commit. */
int rio_commit(struct rio_inode *ri, u32 flags, bool always, const struct rio_wait *w)
{
	unsigned int commits;
	struct rio_ioreq *req;
	int err;

	if (!rio_has_uncommitted(ri, &commits) && !always)
		return commits ? rio_drain(ri, &ri->order.changes, w) : 0;

	req = rio_commit_send(ri, flags, w);
	if (IS_ERR(req))
		return PTR_ERR(req);
	/* A commit that started after ours may have taken some of our writes. */
	err = rio_drain(ri, &ri->order.changes, w);
	if (!err && always)
		err = req->error;
	rio_ioreq_put(req);
	return err;
}

/* Return: false if a folio has left the cache, and its bytes with it. */
static bool rio_redirty(struct rio_ioreq *req)
{
	struct bio_vec extent;
	loff_t pos = req->pos;
	bool whole = true;

	while (rio_ioreq_next_extent(req, pos, &extent)) {
		struct folio *folio = page_folio(extent.bv_page);
		size_t start = rio_bvec_start(&extent), end = start + extent.bv_len;

		folio_lock(folio);
		if (folio->mapping == &req->ri->vfs.i_data) {
			rio_dirty_range(folio, start, end);
			rio_stat_add(file_rewritten_bytes, extent.bv_len);
		} else {
			whole = false;
		}
		folio_unlock(folio);
		pos = folio_pos(folio) + end;
	}
	return whole;
}

/* Makes the bytes of lost writes dirty again. Return: whether there were any. */
bool rio_commit_recover(struct rio_inode *ri)
{
	struct rio_ioreq *req, *next;
	LIST_HEAD(lost);
	bool any;

	mutex_lock(&ri->commit.recovery_lock);
	spin_lock_bh(&ri->lock);
	list_splice_init(&ri->commit.lost, &lost);
	spin_unlock_bh(&ri->lock);
	any = !list_empty(&lost);

	list_for_each_entry_safe(req, next, &lost, node) {
		bool whole = rio_redirty(req);

		trace_rio_file_rewrite(ri->vfs.i_ino, req->pos, req->len, whole ? 0 : -EIO);
		spin_lock_bh(&ri->lock);
		if (!whole)
			rio_loss_record(ri, req->pos, req->len, -EIO);
		rio_commit_account(req, -1);
		spin_unlock_bh(&ri->lock);
		rio_ioreq_put_write(req);
	}
	mutex_unlock(&ri->commit.recovery_lock);
	return any;
}
