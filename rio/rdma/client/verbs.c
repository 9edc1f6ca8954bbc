// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's resources on the device. All of them are allocated here,
 * before it connects, so that sending and receiving allocate nothing.
 */
#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "private.h"

static struct kmem_cache *rio_mr_cache;

static unsigned int rio_send_queue_size(unsigned int depth)
{
	unsigned int size;

	size = depth;			/* a SEND for each ordinary tx */
	size += RIO_TX_RESERVE;		/* and for each control tx */
	size += rio_rdma_nr_mrs(depth);	/* a REG_MR for each region */
	size += rio_rdma_nr_mrs(depth);	/* and a LOCAL_INV */
	size += 1;			/* ib_drain_sq() */
	return size;
}

static unsigned int rio_recv_queue_size(unsigned int depth)
{
	return depth + 1;		/* ib_drain_rq() */
}

/* A flush completes even the work requests that were not signalled. */
static unsigned int rio_cq_size(unsigned int depth)
{
	return rio_send_queue_size(depth) + rio_recv_queue_size(depth);
}

/* A driver may take a page size that it lacks for another. */
static int rio_verbs_fit_regions(struct rio_rdma_conn *conn)
{
	const struct ib_device_attr *attr = &conn->id->device->attrs;
	unsigned long sizes = attr->page_size_cap & (2 * PAGE_SIZE - 1);
	u32 pages;

	if (!sizes || !(attr->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS))
		return -EOPNOTSUPP;
	conn->bounces = rio_device_bounces(conn->id->device);
	conn->mr_page_size = rounddown_pow_of_two(sizes);
	pages = attr->max_fast_reg_page_list_len / (PAGE_SIZE / conn->mr_page_size);
	conn->base.info.max_pages = min_t(u32, pages, RIO_MR_PAGES_MAX);
	return pages ? 0 : -EOPNOTSUPP;
}

static int rio_verbs_fit(struct rio_rdma_conn *conn)
{
	const struct ib_device_attr *attr = &conn->id->device->attrs;
	unsigned int depth = conn->base.config.depth;

	while (depth >= RIO_CREDITS_MIN &&
	       (rio_send_queue_size(depth) > attr->max_qp_wr || rio_cq_size(depth) > attr->max_cqe))
		depth--;
	if (depth < RIO_CREDITS_MIN)
		return -EOPNOTSUPP;

	conn->depth = depth;
	conn->base.info.max_exposed = rio_rdma_nr_mrs(depth);
	return rio_verbs_fit_regions(conn);
}

/* Runs in any context. The flushed receives that follow fail the connection. */
static void rio_qp_event(struct ib_event *event, void *context)
{
	struct rio_rdma_conn *conn = context;

	if (event->event == IB_EVENT_QP_FATAL || event->event == IB_EVENT_QP_REQ_ERR ||
	    event->event == IB_EVENT_QP_ACCESS_ERR)
		WRITE_ONCE(conn->qp_event, event->event + 1);
}

static int rio_qp_create(struct rio_rdma_conn *conn)
{
	struct ib_device *device = conn->id->device;
	struct ib_qp_init_attr attr = {
		.event_handler = rio_qp_event,
		.qp_context = conn,
		.cap.max_send_wr = rio_send_queue_size(conn->depth),
		.cap.max_recv_wr = rio_recv_queue_size(conn->depth),
		.cap.max_send_sge = 2,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_pd *pd;
	struct ib_cq *cq;
	int err;

	pd = rio_step_ptr(ib_alloc_pd(device, 0));
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	conn->pd = pd;

	cq = rio_step_ptr(ib_alloc_cq(device, conn, rio_cq_size(conn->depth),
				      conn->base.config.vector % device->num_comp_vectors,
				      IB_POLL_SOFTIRQ));
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	conn->cq = cq;

	attr.send_cq = cq;
	attr.recv_cq = cq;
	err = rio_step(rdma_create_qp(conn->id, pd, &attr));
	/* No query tells how much may be asked for, so take what the queue has anyway. */
	conn->inline_max = attr.cap.max_inline_data;
	return err;
}

static int rio_txs_create(struct rio_rdma_conn *conn)
{
	unsigned int i;
	int err;

	conn->txs = rio_step_alloc(kvcalloc(rio_rdma_nr_txs(conn), sizeof(*conn->txs), GFP_KERNEL));
	if (!conn->txs)
		return -ENOMEM;
	for (i = 0; i < rio_rdma_nr_txs(conn); i++) {
		struct rio_tx *tx = &conn->txs[i];

		err = rio_frame_alloc(conn->pd, &tx->buf, DMA_TO_DEVICE);
		if (err)
			return err;
		tx->cqe.done = rio_tx_done;
		tx->wr.wr_cqe = &tx->cqe;
		tx->wr.sg_list = tx->sges;
		tx->wr.opcode = IB_WR_SEND;
		list_add_tail(&tx->node, &conn->free_txs);
		conn->nr_free_txs++;
	}
	return 0;
}

static int rio_rxs_create(struct rio_rdma_conn *conn)
{
	unsigned int i;
	int err;

	conn->rxs = rio_step_alloc(kvcalloc(conn->depth, sizeof(*conn->rxs), GFP_KERNEL));
	if (!conn->rxs)
		return -ENOMEM;
	for (i = 0; i < conn->depth; i++) {
		struct rio_rx *rx = &conn->rxs[i];

		err = rio_frame_alloc(conn->pd, &rx->buf, DMA_FROM_DEVICE);
		if (err)
			return err;
		rx->cqe.done = rio_rx_done;
		rx->wr.wr_cqe = &rx->cqe;
		rx->wr.sg_list = &rx->buf.sge;
		rx->wr.num_sge = 1;
		err = rio_step(ib_post_recv(conn->id->qp, &rx->wr, NULL));
		if (err)
			return err;
	}
	return 0;
}

static int rio_mrs_create(struct rio_rdma_conn *conn)
{
	u32 mr_pages = conn->base.info.max_pages * (PAGE_SIZE / conn->mr_page_size);
	unsigned int i, nr = rio_rdma_nr_mrs(conn->depth);

	conn->mrs = rio_step_alloc(kvcalloc(nr, sizeof(*conn->mrs), GFP_KERNEL));
	if (!conn->mrs)
		return -ENOMEM;
	for (i = 0; i < nr; i++) {
		struct rio_mr *mr = rio_step_alloc(kmem_cache_zalloc(rio_mr_cache, GFP_KERNEL));
		struct ib_mr *ibmr;

		if (!mr)
			return -ENOMEM;
		ibmr = rio_step_ptr(ib_alloc_mr(conn->pd, IB_MR_TYPE_MEM_REG, mr_pages));
		if (IS_ERR(ibmr)) {
			kmem_cache_free(rio_mr_cache, mr);
			return PTR_ERR(ibmr);
		}
		mr->ibmr = ibmr;
		mr->index = i;
		conn->mrs[i] = mr;
		list_add_tail(&mr->node, &conn->free_mrs);
		conn->nr_free_mrs++;
		if (conn->bounces && rio_edges_alloc(mr))
			return -ENOMEM;
	}
	return 0;
}

/* On failure the part that exists is left for rio_verbs_destroy(). */
int rio_verbs_create(struct rio_rdma_conn *conn)
{
	int err = rio_verbs_fit(conn) ?: rio_qp_create(conn) ?: rio_txs_create(conn) ?:
		  rio_mrs_create(conn) ?: rio_rxs_create(conn);

	if (!err)
		rio_larges_create(conn);
	return err;
}

/*
 * Cut the peer off from every region. A drain that fails only warns, and leaves the
 * queue pair working, so the fence is not complete until that is destroyed.
 */
void rio_verbs_fence(struct rio_rdma_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	int err;

	if (!conn->id || !conn->id->qp)
		return;
	err = ib_modify_qp(conn->id->qp, &attr, IB_QP_STATE);
	if (!err)
		ib_drain_qp(conn->id->qp);
	else
		pr_warn_ratelimited("%pISpc: %s cannot drain the queue pair: %pe\n",
				    &conn->base.config.peer, dev_name(&conn->id->device->dev),
				    ERR_PTR(err));
	rio_device_destroy_qp(conn->id);
}

/*
 * ib_core's poller marks itself idle and only then rearms the queue, while ib_free_cq()
 * waits for that mark alone. So keep new polls out, and wait for the softirq of the last.
 */
static void rio_cq_destroy(struct ib_cq *cq)
{
	irq_poll_disable(&cq->iop);
	synchronize_rcu();
	irq_poll_enable(&cq->iop);
	ib_free_cq(cq);
}

/* After the fence. */
void rio_verbs_destroy(struct rio_rdma_conn *conn)
{
	unsigned int i;

	if (!conn->pd)
		return;
	for (i = 0; conn->mrs && i < rio_rdma_nr_mrs(conn->depth) && conn->mrs[i]; i++) {
		ib_dereg_mr(conn->mrs[i]->ibmr);
		rio_edges_free(conn->mrs[i]);
		kmem_cache_free(rio_mr_cache, conn->mrs[i]);
	}
	if (conn->cq)
		rio_cq_destroy(conn->cq);
	for (i = 0; conn->rxs && i < conn->depth; i++)
		rio_frame_free(conn->pd, &conn->rxs[i].buf, DMA_FROM_DEVICE);
	for (i = 0; conn->txs && i < rio_rdma_nr_txs(conn); i++)
		rio_frame_free(conn->pd, &conn->txs[i].buf, DMA_TO_DEVICE);
	rio_larges_destroy(conn);
	kvfree(conn->mrs);
	kvfree(conn->rxs);
	kvfree(conn->txs);
	ib_dealloc_pd(conn->pd);
}

int rio_verbs_init(void)
{
	rio_mr_cache = KMEM_CACHE(rio_mr, 0);
	return rio_mr_cache ? 0 : -ENOMEM;
}

void rio_verbs_exit(void)
{
	kmem_cache_destroy(rio_mr_cache);
}
