// SPDX-License-Identifier: GPL-2.0
/*
 * The pages of a server's payloads.
 */
#include <linux/highmem.h>
#include <linux/slab.h>

#include "hooks.h"
#include "payload.h"
#include "stats.h"

u32 rio_payload_size(u32 len)
{
	return PAGE_ALIGN(len);
}

/* Zeroed, so that a handler which claims more than it wrote gives nothing away. */
struct rio_payload *rio_payload_alloc(u32 len)
{
	unsigned int nr = DIV_ROUND_UP(len, PAGE_SIZE);
	struct rio_payload *payload;
	u32 left = len;

	payload = rio_step_alloc(kmalloc(struct_size(payload, vec, nr), GFP_KERNEL));
	if (!payload)
		return NULL;
	kref_init(&payload->ref);
	payload->freed = NULL;
	payload->buf = (struct rio_buf) { .vec = payload->vec, .len = len };
	while (left) {
		struct page *page = alloc_page(GFP_KERNEL | __GFP_NOWARN);
		u32 part = min_t(u32, left, PAGE_SIZE);

		if (!page) {
			rio_payload_put(payload);
			return NULL;
		}
		memset(page_address(page), 0, part);
		payload->vec[payload->buf.nr].bv_page = page;
		payload->vec[payload->buf.nr].bv_offset = 0;
		payload->vec[payload->buf.nr++].bv_len = part;
		rio_stat_inc(server_pages);
		left -= part;
	}
	return payload;
}

static void rio_payload_release(struct kref *ref)
{
	struct rio_payload *payload = container_of(ref, struct rio_payload, ref);
	unsigned int i;

	for (i = 0; i < payload->buf.nr; i++) {
		put_page(payload->vec[i].bv_page);
		rio_stat_dec(server_pages);
	}
	if (payload->freed)
		payload->freed(payload->payer, rio_payload_size(payload->buf.len));
	kfree(payload);
}

void rio_payload_write(struct rio_payload *payload, const void *from, u32 len)
{
	rio_buf_write(&payload->buf, from, len);
}

void *rio_payload_at(struct rio_payload *payload, u32 offset, u32 *len)
{
	*len = min_t(u32, *len, PAGE_SIZE - offset_in_page(offset));
	return page_address(payload->vec[offset >> PAGE_SHIFT].bv_page) + offset_in_page(offset);
}

void rio_payload_get(struct rio_payload *payload)
{
	kref_get(&payload->ref);
}

void rio_payload_put(struct rio_payload *payload)
{
	if (payload)
		kref_put(&payload->ref, rio_payload_release);
}
