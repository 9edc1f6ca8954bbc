// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's completion queue, and the work item that polls it.
 *
 * A turn handles a batch of completions, and then posts all that they have led to as
 * one chain. ib_core's pollers do not tell where a batch ends.
 */
#include "private.h"

static void rio_rdma_srv_notified(struct ib_cq *cq, void *context)
{
	struct rio_rdma_srv *conn = context;

	queue_work(conn->server->poll_wq, &conn->turn);
}

/* Return: whether the batch was full. */
static bool rio_rdma_srv_poll(struct rio_rdma_srv *conn)
{
	int i, count = ib_poll_cq(conn->cq, RIO_POLL_BATCH, conn->wcs);

	if (count < 0)
		rio_rdma_srv_fail(conn, "cannot poll for completions: %pe", ERR_PTR(count));
	/* A flush completes even those work requests of rdma_rw that have no handler. */
	for (i = 0; i < count; i++)
		if (conn->wcs[i].wr_cqe)
			conn->wcs[i].wr_cqe->done(conn->cq, &conn->wcs[i]);
	if (conn->nr_spent)
		rio_rdma_srv_replace(conn);
	return count == RIO_POLL_BATCH;
}

void rio_rdma_srv_turn(struct work_struct *work)
{
	struct rio_rdma_srv *conn = container_of(work, struct rio_rdma_srv, turn);
	bool more;

	if (READ_ONCE(conn->turns_over))
		return;
	more = rio_rdma_srv_poll(conn) && rio_rdma_srv_poll(conn);
	mutex_lock(&conn->lock);
	rio_rdma_srv_post(conn);
	mutex_unlock(&conn->lock);
	if (more || ib_req_notify_cq(conn->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		queue_work(conn->server->poll_wq, work);
}

int rio_rdma_srv_create_cq(struct rio_rdma_srv *conn, unsigned int size)
{
	static atomic_t vectors;
	struct ib_device *device = conn->id->device;
	struct ib_cq_init_attr attr = {
		.cqe = size,
		.comp_vector = (unsigned int)atomic_inc_return(&vectors) %
			       min_t(unsigned int, device->num_comp_vectors, num_online_cpus()),
	};
	struct ib_cq *cq;

	cq = rio_step_ptr(ib_create_cq(device, rio_rdma_srv_notified, NULL, conn, &attr));
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	conn->cq = cq;
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
}

/*
 * Return once all that the queue holds has been handled. After an overflow, cxgb4's gives
 * nothing and yet claims to have more, so the turns need not end.
 */
void rio_rdma_srv_empty_cq(struct rio_rdma_srv *conn)
{
	int turns = conn->cq->cqe / RIO_POLL_BATCH + 2;

	while (turns-- && flush_work(&conn->turn))
		;
}

/* The device can notify until the queue is destroyed, so the work is cancelled twice. */
void rio_rdma_srv_destroy_cq(struct rio_rdma_srv *conn)
{
	if (!conn->cq)
		return;
	WRITE_ONCE(conn->turns_over, true);
	cancel_work_sync(&conn->turn);
	ib_destroy_cq(conn->cq);
	cancel_work_sync(&conn->turn);
	conn->cq = NULL;
}
