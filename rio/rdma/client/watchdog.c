// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's timer. A dead peer gives no completion and no event, so each
 * wait on the peer has a deadline here.
 */
#include "private.h"

/* Log a late send completion. The owner cannot, as the message has been reported. */
static void rio_watch_completions(struct rio_rdma_conn *conn)
{
	unsigned long stall = rio_stall_time();
	unsigned int i;

	if (time_before(jiffies, conn->next_stall) || conn->nr_free_txs == rio_rdma_nr_txs(conn))
		return;
	for (i = 0; i < rio_rdma_nr_txs(conn); i++) {
		const struct rio_tx *tx = &conn->txs[i];

		if (tx->state != RIO_TX_WAIT_COMPLETION || time_before(jiffies, tx->posted + stall))
			continue;
		rio_stat_inc(stalls);
		pr_warn_ratelimited("%pISpc: xid 0x%llx has waited %u ms for a send completion\n",
				    &conn->base.config.peer, tx->id,
				    jiffies_to_msecs(jiffies - tx->posted));
		conn->next_stall = jiffies + (jiffies - tx->posted);
		return;
	}
}

void rio_watchdog(struct timer_list *timer)
{
	struct rio_rdma_conn *conn = container_of(timer, struct rio_rdma_conn, timer);

	rio_conn_lock(&conn->base);
	if (conn->state == RIO_CONN_OPEN) {
		mod_timer(timer, jiffies + rio_stall_time());
		/*
		 * siw sends its accept before it starts to read the socket, and sees a
		 * frame that came in between only when the next one does.
		 */
		conn->base.keepalive.answer_due |= !conn->greeted;
		conn->pool_full = false;
		timer_reduce(timer, rio_keepalive_watch(&conn->base));
		rio_watch_completions(conn);
	} else if (conn->state != RIO_CONN_ROUTED && !timer_pending(timer)) {
		/* While routed, the connection waits only for this host. */
		rio_conn_fail(&conn->base, -ETIMEDOUT, "no answer from the host");
	}
	rio_conn_unlock(&conn->base);
}
