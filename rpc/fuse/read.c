// SPDX-License-Identifier: GPL-2.0
/*
 * Filling the page cache.
 *
 * Adjoining folios are gathered into one READ, and the server writes straight
 * into them. They stay locked until the reply has come.
 */
#include "file.h"
#include "ioreq.h"
#include "writeback.h"

/* A short read met the server's end of file. The rest is a hole, or past our end too: zeros. */
static void rio_read_end(struct rio_ioreq *req)
{
	size_t left = req->count;
	unsigned int i;

	for (i = 0; i < req->nr; i++) {
		struct folio *folio = rio_ioreq_folio(req, i);
		size_t filled = min(left, folio_size(folio));

		if (!req->error && filled < folio_size(folio))
			folio_zero_segment(folio, filled, folio_size(folio));
		left -= filled;
		flush_dcache_folio(folio);
		folio_end_read(folio, !req->error);
	}
	rio_ioreq_retire(req);
	rio_ioreq_put(req);
}

static struct rio_ioreq *rio_read_begin(struct rio_inode *ri, loff_t pos, unsigned int nr_folios)
{
	struct rio_ioreq *req = rio_ioreq_alloc(ri, nr_folios, GFP_NOFS | __GFP_NOWARN);

	if (!req)
		return NULL;
	rio_ioreq_prepare(req, RIO_FS_READ, rio_read_end);
	req->pos = pos;
	if (!rio_ioreq_try_admit(req))
		return req;
	rio_ioreq_put(req);
	return NULL;
}

static void rio_read_add(struct rio_ioreq *req, struct folio *folio)
{
	bvec_set_folio(&req->vec[req->nr++], folio, folio_size(folio), 0);
	req->len += folio_size(folio);
}

static void rio_read_send(struct rio_ioreq *req)
{
	/* The last folio that a file can have ends one byte past the largest offset. */
	rio_ioreq_set_io(req, req->pos, req->vec, req->nr,
			 min_t(u64, req->len, LLONG_MAX - req->pos));
	rio_ioreq_send(req, GFP_NOFS);
}

/*
 * The folio is partly written and not uptodate, so our bytes must reach the
 * server before it is read. Writeback sends such a folio as a stable write, so
 * that the server cannot lose them before the read.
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
	struct rio_ioreq *req;

	if (folio_test_dirty(folio) || folio_test_writeback(folio))
		return rio_read_after_write(ri, folio);

	req = rio_read_begin(ri, folio_pos(folio), 1);
	if (!req) {
		folio_unlock(folio);
		return -ENOMEM;
	}
	rio_read_add(req, folio);
	rio_read_send(req);
	return 0;
}

void rio_readahead(struct readahead_control *rac)
{
	struct rio_inode *ri = rio_inode(rac->mapping->host);
	u32 io_max = READ_ONCE(ri->mount->io_max);
	struct rio_ioreq *req = NULL;
	struct folio *folio;

	while ((folio = readahead_folio(rac))) {
		if (req && req->len + folio_size(folio) > io_max) {
			rio_read_send(req);
			req = NULL;
		}
		if (!req)
			req = rio_read_begin(ri, folio_pos(folio),
					     min_t(u32, readahead_count(rac), io_max / PAGE_SIZE));
		if (!req) {
			folio_unlock(folio);
			return;
		}
		rio_read_add(req, folio);
	}
	if (req)
		rio_read_send(req);
}

/* The folio is in the cache before the check, so a later change marks it as stale. */
static bool rio_prefill_folio(struct rio_inode *ri, const struct rio_backing_seen *seen,
			      struct folio *folio, const void __user *from, size_t len)
{
	size_t left;
	void *to;

	if (folio_test_uptodate(folio) || folio_test_large(folio) || !rio_attr_is_current(ri, seen))
		return false;

	to = kmap_local_folio(folio, 0);
	pagefault_disable();
	left = copy_from_user(to, from, len);
	pagefault_enable();
	kunmap_local(to);
	if (left)
		return false;
	folio_zero_segment(folio, len, PAGE_SIZE);
	flush_dcache_folio(folio);
	folio_mark_uptodate(folio);
	return true;
}

/* Caches a small file that came with its open. Whatever is left out is read as usual. */
void rio_read_prefill(struct rio_inode *ri, const struct rio_backing_seen *seen,
		      const void __user *data)
{
	struct address_space *mapping = &ri->vfs.i_data;
	size_t pos, size = le64_to_cpu(seen->attr.size);
	bool filled = !READ_ONCE(mapping->nrpages);

	for (pos = 0; filled && pos < size; pos += PAGE_SIZE) {
		struct folio *folio = __filemap_get_folio(mapping, pos >> PAGE_SHIFT,
							  FGP_LOCK | FGP_CREAT | FGP_NOWAIT,
							  mapping_gfp_mask(mapping));

		if (IS_ERR(folio))
			return;
		filled = rio_prefill_folio(ri, seen, folio, data + pos,
					   min_t(size_t, size - pos, PAGE_SIZE));
		folio_unlock(folio);
		folio_put(folio);
	}
}
