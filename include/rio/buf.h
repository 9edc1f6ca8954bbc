/* SPDX-License-Identifier: GPL-2.0 */
/* Pages that a payload is taken from or put into. */
#ifndef _RIO_BUF_H
#define _RIO_BUF_H

#include <linux/bvec.h>

/**
 * struct rio_buf - a payload's pages
 * @vec: segments, none of them empty. One may span pages of the same folio.
 * @nr: entries in @vec
 * @len: bytes, counted from the start of @vec; the segments may hold more
 *
 * Above RIO_INLINE_MAX bytes, one memory region maps the pages as they are if
 * the segments meet at page boundaries, touch no more pages than the
 * connection allows, and are not slab memory. Other buffers are bounced.
 */
struct rio_buf {
	const struct bio_vec *vec;
	unsigned int nr;
	u32 len;
};

bool rio_buf_mappable(const struct rio_buf *buf, unsigned int max_pages);
void rio_buf_read(const struct rio_buf *buf, void *to, u32 len);
void rio_buf_write(const struct rio_buf *buf, const void *from, u32 len);

int rio_bounce_alloc(struct rio_buf *bounce, u32 len, gfp_t gfp);
void rio_bounce_free(struct rio_buf *bounce);
void rio_bounce_fill(const struct rio_buf *bounce, const struct rio_buf *from);
void rio_bounce_drain(const struct rio_buf *bounce, const struct rio_buf *to, u32 len);

#endif /* _RIO_BUF_H */
