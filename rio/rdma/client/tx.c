// SPDX-License-Identifier: GPL-2.0
/*
 * Driving a tx through the state machine of <rio/proto/tx.h>.
 */
#include "private.h"

/* Take a free tx for @msg, or for a CREDIT frame if @msg is NULL. */
struct rio_tx *rio_tx_get(struct rio_rdma_conn *conn, struct rio_msg *msg)
{
	struct rio_tx *tx = list_first_entry(&conn->free_txs, struct rio_tx, node);

	list_del(&tx->node);
	conn->nr_free_txs--;
	rio_stat_inc(txs_in_use);
	tx->msg = msg;
	tx->id = msg ? msg->id : 0;
	tx->control = !msg || msg->control;
	tx->posted = jiffies;
	tx->silent = NULL;
	return tx;
}

static void rio_tx_report(struct rio_rdma_conn *conn, struct rio_tx *tx, int error)
{
	struct rio_msg *msg = tx->msg;

	if (!msg)
		return;
	tx->msg = NULL;
	msg->state = RIO_MSG_IDLE;
	conn->base.config.events->sent(conn->base.config.owner, msg, error);
}

/* The send queue is done with the registrations that went ahead of this SEND. */
static void rio_tx_put_mrs(struct rio_rdma_conn *conn, struct rio_tx *tx)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(tx->mrs); i++) {
		if (tx->mrs[i])
			rio_mr_put(conn, tx->mrs[i]);
		tx->mrs[i] = NULL;
	}
}

/**
 * rio_tx_event() - apply an event to a tx
 * @conn: its connection
 * @tx: the tx
 * @event: what happened. Its advert is concealed before an ack or a drain.
 * @error: for the report, if @event leads to one
 */
void rio_tx_event(struct rio_rdma_conn *conn, struct rio_tx *tx, enum rio_tx_event event,
		  int error)
{
	struct rio_tx_step step = rio_tx_step(tx->state, event);

	lockdep_assert_held(conn->base.config.lock);
	/* A peer cannot cause this: its ack finds a tx only through an exposed advert. */
	if (WARN_ON_ONCE(!step.actions))
		return;
	trace_rio_tx(conn->base.info.id, tx->id, tx->state, event, step.next);
	if (event == RIO_TX_ACK && tx->state == RIO_TX_WAIT_BOTH)
		rio_stat_inc(acks_before_completion);
	tx->state = step.next;

	if (event == RIO_TX_COMPLETION || event == RIO_TX_DRAINED)
		rio_tx_put_mrs(conn, tx);
	if (step.actions & (RIO_TX_DO_REPORT_SENT | RIO_TX_DO_REPORT_FAILED))
		rio_tx_report(conn, tx, error);
	if (step.actions & RIO_TX_DO_RELEASE) {
		rio_large_detach(conn, tx);
		list_add(&tx->node, &conn->free_txs);
		conn->nr_free_txs++;
		rio_stat_dec(txs_in_use);
	}
}

static void rio_tx_complete(struct rio_rdma_conn *conn, struct rio_tx *tx)
{
	struct rio_tx *silent;

	for (; tx; tx = silent) {
		silent = tx->silent;
		if (!rio_hook_hold(tx))
			rio_tx_event(conn, tx, RIO_TX_COMPLETION, 0);
	}
}

void rio_tx_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rio_tx *tx = container_of(wc->wr_cqe, struct rio_tx, cqe);
	struct rio_rdma_conn *conn = cq->cq_context;

	rio_conn_lock(&conn->base);
	/* Once the connection has failed, the drain accounts for every tx. */
	if (unlikely(wc->status != IB_WC_SUCCESS))
		rio_rdma_wc_error(conn, wc);
	else if (conn->state == RIO_CONN_OPEN)
		rio_tx_complete(conn, tx);
	rio_conn_unlock(&conn->base);
}
