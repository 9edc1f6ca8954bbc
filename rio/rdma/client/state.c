// SPDX-License-Identifier: GPL-2.0
/*
 * Changes of a connection's state. They are made under the owner's lock, from
 * any context, so those that call for a step that sleeps queue the connection's
 * work item, which is in conn.c.
 */
#include "private.h"

struct workqueue_struct *rio_conn_wq;

void rio_rdma_enter(struct rio_rdma_conn *conn, enum rio_conn_state state)
{
	lockdep_assert_held(conn->base.config.lock);
	trace_rio_conn_state(conn->base.info.id, &conn->base.config.peer, state, conn->base.error);
	conn->state = state;
	if (state == RIO_CONN_RESOLVING || state == RIO_CONN_ROUTED || state == RIO_CONN_FENCING)
		queue_work(rio_conn_wq, &conn->work);
}

void rio_rdma_wc_error(struct rio_rdma_conn *conn, const struct ib_wc *wc)
{
	int event = READ_ONCE(conn->qp_event);

	/* On iWARP a reject's flush can overtake the event that has its reason. */
	if (wc->status == IB_WC_WR_FLUSH_ERR && conn->state == RIO_CONN_CONNECTING)
		return;

	if (wc->status == IB_WC_LOC_LEN_ERR)
		rio_conn_fail(&conn->base, -EPROTO, "oversized frame");
	else if (wc->status == IB_WC_RETRY_EXC_ERR)
		rio_conn_fail(&conn->base, -ETIMEDOUT, "the peer's adapter does not answer");
	else if (wc->status != IB_WC_WR_FLUSH_ERR)
		rio_conn_fail(&conn->base, -ECONNRESET, "%s", ib_wc_status_msg(wc->status));
	else if (event)
		rio_conn_fail(&conn->base, -ECONNRESET, "%s", ib_event_msg(event - 1));
	else
		rio_conn_fail(&conn->base, -ECONNRESET, "the connection broke");
}
