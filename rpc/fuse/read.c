// SPDX-License-Identifier: GPL-2.0
/* Filling the page cache. The server writes straight into the locked folios. */
#include "internal.h"

/* Past the server's end of file there is a hole up to ours, or nothing. */
static void rio_read_end(struct rio_op *op)
{
	size_t left = op->count;
	unsigned int i;

	for (i = 0; i < op->nr; i++) {
		struct folio *folio = rio_op_folio(op, i);
		size_t filled = min(left, folio_size(folio));

		if (!op->error && filled < folio_size(folio))
			folio_zero_segment(folio, filled, folio_size(folio));
		left -= filled;
		flush_dcache_folio(folio);
		folio_end_read(folio, !op->error);
	}
	rio_op_retire(op);
	rio_op_put(op);
}

static struct rio_op *rio_read_begin(struct rio_inode *ri, loff_t pos, unsigned int nr_folios)
{
	struct rio_op *op = rio_op_alloc(ri, nr_folios, GFP_NOFS | __GFP_NOWARN);

	if (!op)
		return NULL;
	rio_op_prepare(op, RIO_FS_READ, rio_read_end);
	op->pos = pos;
	if (!rio_op_try_admit(op))
		return op;
	rio_op_put(op);
	return NULL;
}

static void rio_read_add(struct rio_op *op, struct folio *folio)
{
	bvec_set_folio(&op->vec[op->nr++], folio, folio_size(folio), 0);
	op->len += folio_size(folio);
}

static void rio_read_send(struct rio_op *op)
{
	/* The last folio that a file can have ends one byte past the largest offset. */
	rio_op_set_io(op, op->pos, op->vec, op->nr, min_t(u64, op->len, LLONG_MAX - op->pos));
	rio_op_send(op, GFP_NOFS);
}

/*
 * The folio has bytes of ours and is waiting for the rest. Writeback makes such
 * a folio stable at once, so that the server cannot lose them before the read.
 */
static int rio_read_after_write(struct rio_inode *ri, struct folio *folio)
{
	loff_t pos = folio_pos(folio), last = pos + (folio_size(folio) - 1);

	folio_unlock(folio);
	return rio_sync(ri, pos, last, 0, RIO_WAIT_KILLABLE) ?: AOP_TRUNCATED_PAGE;
}

int rio_read_folio(struct file *file, struct folio *folio)
{
	struct rio_inode *ri = rio_inode(folio->mapping->host);
	struct rio_op *op;

	if (folio_test_dirty(folio) || folio_test_writeback(folio))
		return rio_read_after_write(ri, folio);

	op = rio_read_begin(ri, folio_pos(folio), 1);
	if (!op) {
		folio_unlock(folio);
		return -ENOMEM;
	}
	rio_read_add(op, folio);
	rio_read_send(op);
	return 0;
}

void rio_readahead(struct readahead_control *rac)
{
	struct rio_inode *ri = rio_inode(rac->mapping->host);
	u32 io_max = READ_ONCE(ri->mount->io_max);
	struct rio_op *op = NULL;
	struct folio *folio;

	while ((folio = readahead_folio(rac))) {
		if (op && op->len + folio_size(folio) > io_max) {
			rio_read_send(op);
			op = NULL;
		}
		if (!op)
			op = rio_read_begin(ri, folio_pos(folio),
					    min_t(u32, readahead_count(rac), io_max / PAGE_SIZE));
		if (!op) {
			folio_unlock(folio);
			return;
		}
		rio_read_add(op, folio);
	}
	if (op)
		rio_read_send(op);
}
