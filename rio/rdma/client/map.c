// SPDX-License-Identifier: GPL-2.0
/*
 * Mapping a region's pages for the device.
 *
 * In a confidential guest the kernel bounces each entry of a scatterlist through a
 * pool, where only an entry of a page or more starts on a page boundary. Any other
 * would leave a gap in the region. So such a device gets whole pages, one an entry.
 * A page that the region covers in part cannot be mapped whole: the unmap would copy
 * old bytes over the owner's other data. A page of the region's own takes its place.
 */
#include <linux/highmem.h>

#include "private.h"

int rio_edges_alloc(struct rio_mr *mr)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(mr->edges); i++) {
		mr->edges[i].page = rio_step_alloc(alloc_page(GFP_KERNEL | __GFP_ZERO));
		if (!mr->edges[i].page)
			return -ENOMEM;
	}
	return 0;
}

void rio_edges_free(struct rio_mr *mr)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(mr->edges); i++)
		if (mr->edges[i].page)
			__free_page(mr->edges[i].page);
}

/* An offer is copied too, since the peer need not write all of it. */
static struct page *rio_edge_enter(struct rio_edge *edge, const struct bio_vec *part)
{
	edge->part = *part;
	memcpy_page(edge->page, part->bv_offset, part->bv_page, part->bv_offset, part->bv_len);
	return edge->page;
}

static void rio_edge_leave(struct rio_edge *edge, enum dma_data_direction dir)
{
	const struct bio_vec *part = &edge->part;

	if (part->bv_len && dir == DMA_FROM_DEVICE)
		memcpy_page(part->bv_page, part->bv_offset, edge->page, part->bv_offset,
			    part->bv_len);
}

static void rio_mr_append(struct rio_mr *mr, unsigned int index, struct page *page, u32 len,
			  u32 offset)
{
	memset(&mr->sg[index], 0, sizeof(mr->sg[0]));
	sg_set_page(&mr->sg[index], page, len, offset);
}

static unsigned int rio_mr_fill(struct rio_mr *mr, const struct rio_buf *buf)
{
	unsigned int nents = 0;
	u32 left = buf->len;

	while (left) {
		const struct bio_vec *bv = &buf->vec[nents];
		u32 len = min(left, bv->bv_len);

		rio_mr_append(mr, nents++, bv->bv_page + (bv->bv_offset >> PAGE_SHIFT), len,
			      offset_in_page(bv->bv_offset));
		left -= len;
	}
	return nents;
}

static unsigned int rio_mr_fill_whole_pages(struct rio_mr *mr, const struct rio_buf *buf)
{
	struct bvec_iter iter, start = { .bi_size = buf->len };
	unsigned int nents = 0;
	struct bio_vec part;

	mr->edges[0].part.bv_len = 0;
	mr->edges[1].part.bv_len = 0;
	for_each_bvec(part, buf->vec, iter, start) {
		struct page *page = part.bv_page;

		if (part.bv_len < PAGE_SIZE)
			page = rio_edge_enter(&mr->edges[!!nents], &part);
		rio_mr_append(mr, nents++, page, PAGE_SIZE, 0);
	}
	return nents;
}

/* Give the region exactly the bytes of @buf. Return: whether it has taken them all. */
static bool rio_mr_describe(struct rio_rdma_conn *conn, struct rio_mr *mr, int mapped,
			    const struct rio_buf *buf)
{
	unsigned int head = conn->bounces ? offset_in_page(buf->vec->bv_offset) : 0;
	unsigned int tail = conn->bounces ? offset_in_page(-(head + buf->len)) : 0;
	int taken;

	sg_dma_len(&mr->sg[mapped - 1]) -= tail;
	taken = rio_step(ib_map_mr_sg(mr->ibmr, mr->sg, mapped, &head, conn->mr_page_size));
	sg_dma_len(&mr->sg[mapped - 1]) += tail;
	return taken == mapped;
}

/* Return: 0, -EAGAIN if the bounce pool is full, or another error. */
int rio_mr_map(struct rio_rdma_conn *conn, struct rio_mr *mr, const struct rio_buf *buf,
	       enum dma_data_direction dir)
{
	struct ib_device *device = conn->id->device;
	unsigned int i, nents;
	int mapped;

	if (rio_hook_mapping_fails())
		return -ENOMEM;
	nents = conn->bounces ? rio_mr_fill_whole_pages(mr, buf) : rio_mr_fill(mr, buf);
	sg_mark_end(&mr->sg[nents - 1]);
	mapped = ib_dma_map_sg_attrs(device, mr->sg, nents, dir, DMA_ATTR_NO_WARN);
	if (!mapped)
		return conn->bounces ? -EAGAIN : -ENOMEM;
	if (!rio_mr_describe(conn, mr, mapped, buf)) {
		ib_dma_unmap_sg(device, mr->sg, nents, dir);
		return -EIO;
	}
	for (i = 0; i < nents; i++)
		get_page(sg_page(&mr->sg[i]));
	mr->nents = nents;
	return 0;
}

void rio_mr_unmap(struct rio_rdma_conn *conn, struct rio_mr *mr, enum dma_data_direction dir)
{
	unsigned int i;

	ib_dma_unmap_sg(conn->id->device, mr->sg, mr->nents, dir);
	for (i = 0; i < ARRAY_SIZE(mr->edges); i++)
		rio_edge_leave(&mr->edges[i], dir);
	for (i = 0; i < mr->nents; i++)
		put_page(sg_page(&mr->sg[i]));
	mr->nents = 0;
}
