// SPDX-License-Identifier: GPL-2.0
/*
 * Revalidation: bringing a file's size and cache up to date before they are
 * used.
 *
 * attr.c only records that the attributes are invalid or that a range is stale.
 * The next user of the file comes here, where it may sleep, to write back, ask
 * the server for the attributes and drop the stale folios.
 */
#include "ioreq.h"
#include "revalidate.h"
#include "writeback.h"

/* How often to try to drop a range whose folios are dirtied again meanwhile. */
#define RIO_DROP_TRIES	3

static void rio_revalidate_end(struct rio_ioreq *req)
{
	/* Pairs with the acquire in rio_ioreq_run(). */
	smp_store_release(&req->answered, true);
	rio_ioreq_retire(req);
	rio_ioreq_put(req);
}

/* Keeps a READ of no bytes in flight, only to learn whether it times out. */
void rio_revalidate_probe(struct rio_inode *ri)
{
	struct rio_ioreq *req;

	if (!list_empty_careful(&ri->order.reads))
		return;
	req = rio_ioreq_alloc(ri, 0, GFP_NOWAIT);
	if (!req)
		return;
	rio_ioreq_prepare(req, RIO_FS_READ, rio_revalidate_end);
	if (rio_ioreq_try_admit(req))
		rio_ioreq_put(req);
	else
		rio_ioreq_send(req, GFP_NOWAIT);
}

/* Fetches the attributes from the server. */
static int rio_revalidate_fetch(struct rio_inode *ri, const struct rio_wait *w)
{
	struct rio_ioreq *req = rio_ioreq_alloc(ri, 0, GFP_NOFS);
	u64 asked_ns = ktime_get_ns();
	int err;

	if (!req)
		return -ENOMEM;
	/* A read of no bytes needs no right, and returns the attributes. */
	rio_ioreq_prepare(req, RIO_FS_READ, rio_revalidate_end);
	err = rio_ioreq_admit(req, w) ?: rio_ioreq_run(req, w);
	if (!err)
		rio_attr_fetched(ri, &req->res.read.attr, asked_ns);
	rio_ioreq_put(req);
	return err;
}

/* Return: 0, -EBUSY if a folio was dirtied meanwhile, or why the wait ended. */
static int rio_cache_drop(struct rio_inode *ri, loff_t from, loff_t last,
			  const struct rio_wait *w)
{
	int err;

	/* Invalidation would wait for writes and reads too, but uninterruptibly. */
	err = rio_sync_cache(ri, from, last, w) ?: rio_drain(ri, &ri->order.reads, w);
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

	if (likely(!READ_ONCE(ri->attr.stale_to)))
		return 0;

	/* The range stays marked meanwhile, so that nobody else trusts it. */
	spin_lock_bh(&ri->lock);
	from = ri->attr.stale_from;
	to = ri->attr.stale_to;
	seq = ri->attr.stale_seq;
	spin_unlock_bh(&ri->lock);
	if (!to)
		return 0;

	do {
		err = rio_cache_drop(ri, from, to - 1, w);
	} while (err == -EBUSY && --tries);
	if (err)
		return err == -EBUSY ? 0 : err;
	rio_cache_clear_stale(ri, seq);
	return 0;
}

/* Fetches the attributes if they are invalid, and drops whatever is stale. */
int rio_revalidate(struct rio_inode *ri, const struct rio_wait *w)
{
	if (unlikely(READ_ONCE(ri->attr.invalid_ns))) {
		int err = rio_sync_cache(ri, 0, LLONG_MAX, w) ?:
			  rio_drain(ri, &ri->order.changes, w) ?: rio_revalidate_fetch(ri, w);

		if (err)
			return err;
	}
	return rio_cache_drop_stale(ri, w);
}

/*
 * As rio_revalidate(), but also fetches attributes that have expired, so that a
 * file that stays open sees other clients' changes.
 */
int rio_revalidate_for_read(struct rio_inode *ri)
{
	if (unlikely(jiffies - READ_ONCE(ri->attr.checked) >= READ_ONCE(ri->mount->attr_timeout)) &&
	    !READ_ONCE(ri->attr.invalid_ns)) {
		int err = rio_revalidate_fetch(ri, RIO_WAIT_KILLABLE);

		if (err)
			return err;
	}
	return rio_revalidate(ri, RIO_WAIT_KILLABLE);
}
