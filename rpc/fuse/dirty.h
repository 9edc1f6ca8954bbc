/* SPDX-License-Identifier: GPL-2.0 */
/* Which bytes of a folio are dirty. */
#ifndef _RIO_FUSE_DIRTY_H
#define _RIO_FUSE_DIRTY_H

#include <linux/types.h>

struct folio;
struct rio_dirty;

void rio_dirty_free(struct rio_dirty *dirty);
void rio_dirty_forget(struct folio *folio);
void rio_dirty_range(struct folio *folio, size_t from, size_t to);
void rio_dirty_first_run(const struct rio_dirty *dirty, size_t *from, size_t *to);
bool rio_dirty_span(struct folio *folio, size_t *from, size_t *to);
struct rio_dirty *rio_dirty_take(struct folio *folio);
void rio_invalidate_folio(struct folio *folio, size_t offset, size_t len);

#endif /* _RIO_FUSE_DIRTY_H */
