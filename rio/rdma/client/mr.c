// SPDX-License-Identifier: GPL-2.0
/*
 * Exposing pages to the peer through fast-registration memory regions.
 *
 * Each use has a fresh rkey, the exact length and one right. An rkey repeats
 * after 256 uses, so the region's address holds a generation, around the index
 * that finds the region when a frame ends it. A stale access then misses the
 * region even if its rkey fits. The generation is random, because siw lets a
 * peer invalidate an rkey that has yet to be registered: only the address shows
 * that the peer has seen the SEND, which follows the registration.
 *
 * A region is invalidated by the frame that ends it, or for that frame; see recv.c.
 * One that the peer never ends is destroyed with its connection.
 */
#include <linux/nospec.h>
#include <linux/random.h>

#include "private.h"

/* The fields of a region's address. Below them is the offset from its first page. */
#define RIO_MR_INDEX		GENMASK_ULL(42, 32)
#define RIO_MR_GENERATION	(GENMASK_ULL(63, 21) & ~RIO_MR_INDEX)

static_assert(RIO_CREDITS_MAX / 2 <= 1 + (RIO_MR_INDEX >> 32));
static_assert(PAGE_SIZE + RIO_PAYLOAD_MAX < 1 << 21);

static void rio_mr_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rio_rdma_conn *conn = cq->cq_context;

	/* A registration is not signalled, so this is an error or a flush. */
	rio_conn_lock(&conn->base);
	rio_rdma_wc_error(conn, wc);
	rio_conn_unlock(&conn->base);
}

static struct ib_cqe rio_mr_cqe = { .done = rio_mr_done };

static enum dma_data_direction rio_mr_direction(const struct rio_offer *offer)
{
	return offer ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
}

/**
 * rio_mr_expose() - take a free region and prepare its registration
 * @conn: has a free region
 * @id: of the message that will name it
 * @buf: the pages, which rio_buf_mappable() has accepted
 * @offer: if the peer is to write; NULL if it is to read
 *
 * Return: the region, with one use for the peer and one for a tx, or an error:
 * -EAGAIN if the bounce pool is full.
 */
struct rio_mr *rio_mr_expose(struct rio_rdma_conn *conn, u64 id, const struct rio_buf *buf,
			     struct rio_offer *offer)
{
	struct rio_mr *mr = list_first_entry(&conn->free_mrs, struct rio_mr, node);
	struct ib_mr *ibmr = mr->ibmr;
	int err;

	err = rio_mr_map(conn, mr, buf, rio_mr_direction(offer));
	if (err)
		return ERR_PTR(err);
	list_del(&mr->node);
	conn->nr_free_mrs--;
	mr->users = 2;
	mr->id = id;
	mr->offer = offer;
	if (offer)
		offer->exposed = true;

	ibmr->iova = (u64)mr->index << 32 | offset_in_page(ibmr->iova);
	ibmr->iova |= get_random_u64() & RIO_MR_GENERATION;
	ib_update_fast_reg_key(ibmr, ib_inc_rkey(ibmr->rkey));
	mr->remote = (struct rio_remote) { ibmr->iova, ibmr->rkey, buf->len };
	mr->wr = (struct ib_reg_wr) {
		.wr.wr_cqe = &rio_mr_cqe,
		.wr.opcode = IB_WR_REG_MR,
		.mr = ibmr,
		.key = ibmr->rkey,
		/* Verbs grant remote write only together with local write. */
		.access = offer ? IB_ACCESS_REMOTE_WRITE | IB_ACCESS_LOCAL_WRITE :
				  IB_ACCESS_REMOTE_READ,
	};

	rio_stat_inc(mrs_in_use);
	rio_stat_inc(exposed_regions);
	trace_rio_mr_expose(conn->base.info.id, id, &mr->remote, offer);
	return mr;
}

/* Return: the exposed region whose present use has the address @addr, or NULL. */
struct rio_mr *rio_mr_find(struct rio_rdma_conn *conn, u64 addr)
{
	unsigned int index = (addr & RIO_MR_INDEX) >> 32;
	unsigned int nr = rio_rdma_nr_mrs(conn->depth);
	struct rio_mr *mr;

	if (index >= nr)
		return NULL;
	mr = conn->mrs[array_index_nospec(index, nr)];
	return mr->nents && mr->remote.addr == addr ? mr : NULL;
}

void rio_mr_put(struct rio_rdma_conn *conn, struct rio_mr *mr)
{
	if (--mr->users)
		return;
	list_add_tail(&mr->node, &conn->free_mrs);
	conn->nr_free_mrs++;
	rio_stat_dec(mrs_in_use);
}

/* @mr is invalid, or the queue pair is gone: let go of the pages. */
void rio_mr_conceal(struct rio_rdma_conn *conn, struct rio_mr *mr)
{
	trace_rio_mr_conceal(conn->base.info.id, mr->id, &mr->remote, mr->offer);
	rio_mr_unmap(conn, mr, rio_mr_direction(mr->offer));
	conn->pool_full = false;
	if (mr->offer)
		mr->offer->exposed = false;
	if (mr->sibling)
		mr->sibling->sibling = NULL;
	mr->ending = false;
	mr->offer = NULL;
	mr->tx = NULL;
	mr->sibling = NULL;
	rio_stat_dec(exposed_regions);
	rio_mr_put(conn, mr);
}

void rio_mr_drained(struct rio_rdma_conn *conn)
{
	unsigned int i;

	for (i = 0; i < rio_rdma_nr_mrs(conn->depth); i++)
		if (conn->mrs[i]->nents)
			rio_mr_conceal(conn, conn->mrs[i]);
}
