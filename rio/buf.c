// SPDX-License-Identifier: GPL-2.0
/*
 * Copying to and from a payload's pages, and bounce buffers for those that a
 * transport cannot use as they are.
 */
#include <linux/highmem.h>
#include <linux/net.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include <rio/buf.h>
#include <rio/wire.h>

#include "compat/compat.h"
#include "rio/bounce.h"
#include "rio/stats.h"

/* Whether @buf can travel without a bounce, on a connection that allows @max_pages. */
bool rio_buf_mappable(const struct rio_buf *buf, unsigned int max_pages)
{
	const struct bio_vec *bv = buf->vec;
	u32 left = buf->len;

	if (left <= RIO_INLINE_MAX)
		return true;
	if (DIV_ROUND_UP(offset_in_page(bv->bv_offset) + (u64)left, PAGE_SIZE) > max_pages)
		return false;
	/* A transport holds page references, which do not keep slab memory alive. */
	for (; sendpage_ok(bv->bv_page); bv++) {
		if (bv->bv_len >= left)
			return true;
		if (offset_in_page(bv->bv_offset + bv->bv_len) || offset_in_page(bv[1].bv_offset))
			return false;
		left -= bv->bv_len;
	}
	return false;
}

static void rio_buf_iter(struct iov_iter *iter, unsigned int direction, const struct rio_buf *buf)
{
	iov_iter_bvec(iter, direction, buf->vec, buf->nr, buf->len);
}

/**
 * rio_buf_read() - copy from the start of a payload
 * @buf: at least @len bytes
 * @to: where to
 * @len: bytes
 */
void rio_buf_read(const struct rio_buf *buf, void *to, u32 len)
{
	struct iov_iter iter;

	rio_buf_iter(&iter, ITER_SOURCE, buf);
	WARN_ON_ONCE(_copy_from_iter(to, len, &iter) != len);
}
EXPORT_SYMBOL_RIO(rio_buf_read);

/**
 * rio_buf_write() - copy to the start of a payload
 * @buf: at least @len bytes
 * @from: from where
 * @len: bytes
 */
void rio_buf_write(const struct rio_buf *buf, const void *from, u32 len)
{
	struct iov_iter iter;

	rio_buf_iter(&iter, ITER_DEST, buf);
	WARN_ON_ONCE(_copy_to_iter(from, len, &iter) != len);
}
EXPORT_SYMBOL_RIO(rio_buf_write);

/* The pages are zeroed: a peer can claim to have written more than it has. */
int rio_bounce_alloc(struct rio_buf *bounce, u32 len, gfp_t gfp)
{
	unsigned int nr = DIV_ROUND_UP(len, PAGE_SIZE);
	struct bio_vec *vec = kcalloc(nr, sizeof(*vec), gfp);

	if (!vec)
		return -ENOMEM;
	*bounce = (struct rio_buf) { .vec = vec, .len = len };
	while (bounce->nr < nr) {
		struct page *page = alloc_page(gfp | __GFP_ZERO);

		if (!page) {
			rio_bounce_free(bounce);
			return -ENOMEM;
		}
		vec[bounce->nr++] = (struct bio_vec) { .bv_page = page, .bv_len = PAGE_SIZE };
		rio_stat_inc(bounce_pages);
	}
	return 0;
}

/* @bounce may be empty, and is so afterwards. */
void rio_bounce_free(struct rio_buf *bounce)
{
	unsigned int i;

	if (!bounce->vec)
		return;
	for (i = 0; i < bounce->nr; i++) {
		put_page(bounce->vec[i].bv_page);
		rio_stat_dec(bounce_pages);
	}
	kfree(bounce->vec);
	*bounce = (struct rio_buf) {};
}

static void rio_bounce_copy(const struct rio_buf *bounce, const struct rio_buf *buf, u32 len,
			    unsigned int direction)
{
	const struct bio_vec *bv = bounce->vec;
	struct iov_iter iter;

	rio_stat_add(bounced_bytes, len);
	rio_buf_iter(&iter, direction, buf);
	for (; len; bv++) {
		u32 part = min_t(u32, len, PAGE_SIZE);

		if (direction == ITER_SOURCE)
			copy_page_from_iter(bv->bv_page, 0, part, &iter);
		else
			copy_page_to_iter(bv->bv_page, 0, part, &iter);
		len -= part;
	}
}

void rio_bounce_fill(const struct rio_buf *bounce, const struct rio_buf *from)
{
	rio_bounce_copy(bounce, from, from->len, ITER_SOURCE);
}

void rio_bounce_drain(const struct rio_buf *bounce, const struct rio_buf *to, u32 len)
{
	rio_bounce_copy(bounce, to, len, ITER_DEST);
}
