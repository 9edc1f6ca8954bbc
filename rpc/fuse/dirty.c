// SPDX-License-Identifier: GPL-2.0
/*
 * Which bytes of a folio are dirty.
 *
 * Other clients may be writing the rest of a page, so only our own bytes go to
 * the server. A folio that is partly dirty has a struct rio_dirty as its private
 * data; a dirty folio without one is dirty throughout. Both are guarded by the
 * folio lock.
 */
#include <linux/bitmap.h>
#include <linux/pagemap.h>
#include <linux/slab.h>

#include "dirty.h"

/**
 * struct rio_dirty - the dirty bytes of one folio
 * @from: the first of them
 * @to: the one after the last; @from if there are none
 * @bits: one for each byte of the folio; NULL while they are all in one run
 */
struct rio_dirty {
	u32 from;
	u32 to;
	unsigned long *bits;
};

void rio_dirty_free(struct rio_dirty *dirty)
{
	if (dirty)
		kvfree(dirty->bits);
	kfree(dirty);
}

void rio_dirty_forget(struct folio *folio)
{
	rio_dirty_free(folio_detach_private(folio));
}

/* Return: whether all @size bytes are dirty now. */
static bool rio_dirty_add(struct rio_dirty *dirty, u32 size, u32 from, u32 to)
{
	if (dirty->from == dirty->to) {
		dirty->from = from;
		dirty->to = to;
	} else if (!dirty->bits && (from > dirty->to || to < dirty->from)) {
		dirty->bits = kvzalloc(size / BITS_PER_BYTE, GFP_NOFS | __GFP_NOFAIL);
		bitmap_set(dirty->bits, dirty->from, dirty->to - dirty->from);
	}
	if (dirty->bits)
		bitmap_set(dirty->bits, from, to - from);
	dirty->from = min(dirty->from, from);
	dirty->to = max(dirty->to, to);
	return dirty->to - dirty->from == size && (!dirty->bits || bitmap_full(dirty->bits, size));
}

/* Marks bytes @from to @to, exclusive, of a locked folio. */
void rio_dirty_range(struct folio *folio, size_t from, size_t to)
{
	struct rio_dirty *dirty = folio_get_private(folio);
	size_t size = folio_size(folio);

	if (to - from == size || folio_test_checked(folio)) {
		rio_dirty_forget(folio);
	} else if (dirty || !folio_test_dirty(folio)) {
		if (!dirty) {
			dirty = kzalloc(sizeof(*dirty), GFP_NOFS | __GFP_NOFAIL);
			folio_attach_private(folio, dirty);
		}
		if (rio_dirty_add(dirty, size, from, to)) {
			rio_dirty_forget(folio);
			folio_mark_uptodate(folio);
		}
	}
	folio_mark_dirty(folio);
}

/* Narrows @from and @to, exclusive, to the first dirty run between them, or to nothing. */
void rio_dirty_first_run(const struct rio_dirty *dirty, size_t *from, size_t *to)
{
	if (!dirty)
		return;
	*to = clamp_t(size_t, dirty->to, *from, *to);
	*from = clamp_t(size_t, dirty->from, *from, *to);
	if (dirty->bits) {
		*from = find_next_bit(dirty->bits, *to, *from);
		*to = find_next_zero_bit(dirty->bits, *to, *from);
	}
}

/*
 * Finds the span of a locked folio's dirty bytes that are inside the file.
 * Return: whether there are clean bytes within that span.
 */
bool rio_dirty_span(struct folio *folio, size_t *from, size_t *to)
{
	loff_t used = i_size_read(folio->mapping->host) - folio_pos(folio);
	const struct rio_dirty *dirty = folio_get_private(folio);
	size_t limit = clamp_t(loff_t, used, 0, folio_size(folio));

	*from = 0;
	*to = limit;
	rio_dirty_first_run(dirty, from, to);
	if (!dirty || !dirty->bits)
		return false;
	limit = min_t(size_t, limit, dirty->to);
	if (find_next_bit(dirty->bits, limit, *to) == limit)
		return false;
	*to = limit;
	return true;
}

/*
 * Detaches the folio's dirty ranges for writeback. Return: them, or NULL if all
 * of it is dirty.
 *
 * Whoever has the folio pinned can write to it without a fault, so nobody knows
 * which bytes change. PG_checked marks such a folio as dirty throughout
 * whenever it is dirtied, until a later writeback finds it unpinned.
 */
struct rio_dirty *rio_dirty_take(struct folio *folio)
{
	if (folio_maybe_dma_pinned(folio) && folio_test_uptodate(folio))
		folio_set_checked(folio);
	else
		folio_clear_checked(folio);
	return folio_detach_private(folio);
}

/* Only truncation invalidates part of a folio, so the part is its tail. */
void rio_invalidate_folio(struct folio *folio, size_t offset, size_t len)
{
	struct rio_dirty *dirty = folio_get_private(folio);

	if (len == folio_size(folio)) {
		rio_dirty_forget(folio);
	} else if (dirty) {
		dirty->from = min_t(u32, dirty->from, offset);
		dirty->to = min_t(u32, dirty->to, offset);
		if (dirty->bits)
			bitmap_clear(dirty->bits, offset, len);
	}
}
