// SPDX-License-Identifier: GPL-2.0
/*
 * The READs or WRITEs that move one payload, through rdma_rw.
 *
 * rdma_rw may register a span of pages as one region, which allows no gap. The bounce
 * pool leaves one before a last page that is not whole, so on a device that bounces,
 * that page is a span of its own.
 */
#include "private.h"

static int rio_rw_add_span(struct rio_rdma_srv *conn, struct rio_rw *rw,
			   const struct rio_payload *pages, const struct rio_remote *remote,
			   u32 start, u32 end)
{
	unsigned int i, nents = DIV_ROUND_UP(end - start, PAGE_SIZE);
	const struct bio_vec *vec = &pages->vec[start / PAGE_SIZE];
	struct rio_span *span = &rw->spans[rw->nr_spans];
	struct scatterlist *sg;
	int ret;

	if (!nents)
		return 0;
	ret = rio_step(sg_alloc_table(&span->sgt, nents, GFP_KERNEL));
	if (ret)
		return ret;
	for_each_sgtable_sg(&span->sgt, sg, i)
		sg_set_page(sg, vec[i].bv_page, min_t(u32, end - start - i * PAGE_SIZE, PAGE_SIZE),
			    0);
	ret = rio_step(rdma_rw_ctx_init(&span->ctx, conn->id->qp, conn->id->port_num, span->sgt.sgl,
					nents, 0, remote->addr + start, remote->rkey, rw->dir));
	if (ret < 0) {
		sg_free_table(&span->sgt);
		/* That is how a mapping fails when the bounce pool is full. */
		return ret == -EIO && conn->bounces ? -EAGAIN : ret;
	}
	rw->nr_spans++;
	rw->nr_wrs += ret;
	return 0;
}

/* Map the first @len bytes of @pages. Return: 0, -EAGAIN to try later, or another error. */
int rio_rw_prepare(struct rio_rdma_srv *conn, struct rio_rw *rw, const struct rio_payload *pages,
		   u32 len, const struct rio_remote *remote)
{
	u32 split = conn->bounces ? round_down(len, PAGE_SIZE) : len;
	int err;

	err = rio_rw_add_span(conn, rw, pages, remote, 0, split) ?:
	      rio_rw_add_span(conn, rw, pages, remote, split, len);
	if (err)
		rio_rw_release(conn, rw);
	return err;
}

/* Put @rw's work requests before @next, or without that let the last one complete to @cqe. */
struct ib_send_wr *rio_rw_chain(struct rio_rdma_srv *conn, struct rio_rw *rw, struct ib_cqe *cqe,
				struct ib_send_wr *next)
{
	unsigned int i = rw->nr_spans;

	while (i--)
		next = rdma_rw_ctx_wrs(&rw->spans[i].ctx, conn->id->qp, conn->id->port_num, cqe,
				       next);
	return next;
}

/* rdma_rw must have its regions back before the queue pair is destroyed. Unmap nothing. */
void rio_rw_detach(struct rio_rdma_srv *conn, struct rio_rw *rw)
{
	unsigned int i;

	for (i = 0; i < rw->nr_spans; i++)
		rdma_rw_ctx_destroy(&rw->spans[i].ctx, conn->id->qp, conn->id->port_num,
				    rw->spans[i].sgt.sgl, 0, rw->dir);
	rw->detached = true;
}

/* @rw need not be prepared. */
void rio_rw_release(struct rio_rdma_srv *conn, struct rio_rw *rw)
{
	while (rw->nr_spans) {
		struct rio_span *span = &rw->spans[--rw->nr_spans];

		if (rw->detached)
			ib_dma_unmap_sgtable_attrs(conn->id->device, &span->sgt, rw->dir, 0);
		else
			rdma_rw_ctx_destroy(&span->ctx, conn->id->qp, conn->id->port_num,
					    span->sgt.sgl, span->sgt.orig_nents, rw->dir);
		sg_free_table(&span->sgt);
	}
	rw->nr_wrs = 0;
}

/* Return: the largest payload that rdma_rw can move on the connection's queue pair. */
u32 rio_rw_max_payload(const struct rio_rdma_srv *conn)
{
	const struct ib_device_attr *attr = &conn->id->device->attrs;

	if (list_empty(&conn->id->qp->rdma_mrs))
		return RIO_PAYLOAD_MAX;
	/* It registers in pages of the host, and cannot split what an IOMMU has merged. */
	if (!(attr->page_size_cap & PAGE_SIZE))
		return RIO_INLINE_MAX;
	return min_t(u64, (u64)attr->max_fast_reg_page_list_len * PAGE_SIZE, RIO_PAYLOAD_MAX);
}
