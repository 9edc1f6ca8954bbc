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
 * Above RIO_INLINE_MAX bytes, the transport uses the pages as they are if
 * the segments meet at page boundaries, touch no more pages than the
 * connection allows, and are not slab memory. Other buffers are bounced.
 */
struct rio_buf {
	const struct bio_vec *vec;
	unsigned int nr;
	u32 len;
};

void rio_buf_read(const struct rio_buf *buf, void *to, u32 len);
void rio_buf_write(const struct rio_buf *buf, const void *from, u32 len);

#endif /* _RIO_BUF_H */
