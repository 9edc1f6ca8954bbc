// SPDX-License-Identifier: GPL-2.0
/*
 * The pages of a server's payloads.
 */
#include <linux/highmem.h>
#include <linux/slab.h>

#include "rio/rdma/server/private.h"

/* Zeroed, so that a handler which claims more than it wrote gives nothing away. */
struct rio_payload *rio_payload_alloc(u32 len)
{
	unsigned int nr = DIV_ROUND_UP(len, PAGE_SIZE);
	struct rio_payload *pages = rio_step_alloc(kmalloc(struct_size(pages, vec, nr), GFP_KERNEL));
	u32 left = len;

	if (!pages)
		return NULL;
	kref_init(&pages->ref);
	pages->freed = NULL;
	pages->buf = (struct rio_buf) { .vec = pages->vec, .len = len };
	while (left) {
		struct page *page = alloc_page(GFP_KERNEL | __GFP_NOWARN);
		u32 part = min_t(u32, left, PAGE_SIZE);

		if (!page) {
			rio_payload_put(pages);
			return NULL;
		}
		memset(page_address(page), 0, part);
		pages->vec[pages->buf.nr++] = (struct bio_vec) { .bv_page = page, .bv_len = part };
		rio_stat_inc(server_pages);
		left -= part;
	}
	return pages;
}

static void rio_payload_release(struct kref *ref)
{
	struct rio_payload *pages = container_of(ref, struct rio_payload, ref);
	unsigned int i;

	for (i = 0; i < pages->buf.nr; i++) {
		put_page(pages->vec[i].bv_page);
		rio_stat_dec(server_pages);
	}
	if (pages->freed)
		pages->freed(pages->payer, pages->buf.len);
	kfree(pages);
}

/* @pages may be NULL. */
void rio_payload_put(struct rio_payload *pages)
{
	if (pages)
		kref_put(&pages->ref, rio_payload_release);
}
