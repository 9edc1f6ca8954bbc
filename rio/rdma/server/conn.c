// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's clocks and its one way out. One work item does both: it ticks until the
 * connection has failed, and then tears it down.
 */
#include <linux/slab.h>
#include <rio/proto/server.h>

#include "private.h"

#define RIO_PARTING_TIME	msecs_to_jiffies(RIO_SERVER_PARTING_MS)
#define RIO_LINGER_TIME		msecs_to_jiffies(RIO_SERVER_LINGER_MS)
#define RIO_LAST_WQE_TIME	HZ
#define RIO_DRAIN_TIME		(30 * HZ)
/* A window that has been unused for this long is taken back. */
#define RIO_IDLE_TIME		(2 * HZ)

/* On iWARP a READ invalidates its sink, so no client can change any kind of payload. */
static struct rio_payload *rio_rdma_srv_payload(struct rio_srv_conn *base, u32 len,
						enum rio_payload_use use)
{
	return rio_payload_alloc(len);
}

static void rio_rdma_srv_proven(struct rio_srv_conn *base, unsigned int nr_calls)
{
	struct rio_rdma_srv *conn = to_rdma_srv(base);

	mutex_lock(&conn->lock);
	conn->proven = true;
	conn->max_transfers = rio_srv_backlog_max(nr_calls);
	rio_rdma_srv_end_headroom(conn);
	mutex_unlock(&conn->lock);
}

static void rio_rdma_srv_part(struct rio_srv_conn *base)
{
	struct rio_rdma_srv *conn = to_rdma_srv(base);
	enum rio_xfer_queue queue;

	mutex_lock(&conn->lock);
	for (queue = 0; queue < RIO_XFER_POSTED; queue++)
		rio_rdma_srv_drop(conn, queue);
	conn->parting = true;
	conn->deadline = jiffies + RIO_PARTING_TIME;
	conn->moved = jiffies;
	mutex_unlock(&conn->lock);
	rio_rdma_srv_wake(conn);
}

static void rio_rdma_srv_dismiss(struct rio_srv_conn *base)
{
	rio_rdma_srv_close(to_rdma_srv(base));
}

const struct rio_srv_conn_ops rio_rdma_srv_ops = {
	.alloc = rio_rdma_srv_payload,
	.send = rio_rdma_srv_send,
	.ack = rio_rdma_srv_ack,
	.pull = rio_rdma_srv_pull,
	.withdraw = rio_rdma_srv_withdraw,
	.congested = rio_rdma_srv_congested,
	.push = rio_rdma_srv_push,
	.proven = rio_rdma_srv_proven,
	.part = rio_rdma_srv_part,
	.close = rio_rdma_srv_dismiss,
};

static void rio_rdma_srv_time_out(struct rio_rdma_srv *conn, const char *what, unsigned long since)
{
	rio_stat_inc(server_timeouts);
	rio_rdma_srv_fail(conn, "%s for %u ms", what, jiffies_to_msecs(jiffies - since));
}

static unsigned long rio_rdma_srv_keepalive(const struct rio_rdma_srv *conn)
{
	return msecs_to_jiffies(le32_to_cpu(conn->base.accept.keepalive_ms));
}

static const char *rio_rdma_srv_stall_cause(const struct rio_rdma_srv *conn)
{
	if (!list_empty(&conn->queues[RIO_XFER_POSTED]))
		return "no transfer completed";
	return conn->pool_full ? "no room in the bounce pool" : "no credit returned";
}

static void rio_rdma_srv_watch_open(struct rio_rdma_srv *conn)
{
	unsigned long stall = msecs_to_jiffies(conn->server->config.stall_ms);
	unsigned long keepalive = rio_rdma_srv_keepalive(conn);

	if (conn->pinged) {
		if (time_after(jiffies, conn->pinged_at + (RIO_KEEPALIVE_MISSES - 1) * keepalive))
			rio_rdma_srv_time_out(conn, "no sign of life", conn->heard);
	} else if (time_after_eq(jiffies, conn->heard + keepalive)) {
		conn->pinged = true;
		conn->pinged_at = jiffies;
		conn->ping_due = true;
	}
	if (conn->nr_transfers && time_after(jiffies, conn->moved + stall))
		rio_rdma_srv_time_out(conn, rio_rdma_srv_stall_cause(conn), conn->moved);

	/* Credits cannot be revoked, so an idle peer is pinged until it has spent them. */
	if (conn->window_goal > RIO_CREDITS_MIN &&
	    time_after(jiffies, conn->called + RIO_IDLE_TIME)) {
		conn->window_goal = RIO_CREDITS_MIN;
		conn->ping_due = true;
	}
}

static void rio_rdma_srv_watch(struct rio_rdma_srv *conn)
{
	unsigned long allowed = msecs_to_jiffies(conn->server->config.handshake_ms);

	if (conn->parting) {
		if (time_after(jiffies, conn->deadline) ||
		    (!conn->nr_transfers && time_after(jiffies, conn->moved + RIO_LINGER_TIME)))
			rio_rdma_srv_close(conn);
	} else if (conn->proven) {
		rio_rdma_srv_watch_open(conn);
	} else if (time_after(jiffies, conn->deadline)) {
		rio_rdma_srv_time_out(conn, "no handshake", conn->deadline - allowed);
	}
}

static void rio_rdma_srv_tick(struct rio_rdma_srv *conn)
{
	bool busy = conn->server->config.events->tick(conn->owner);
	unsigned long delay = RIO_SRV_TICK;

	mutex_lock(&conn->lock);
	rio_rdma_srv_watch(conn);
	conn->dozing = !busy && conn->proven && !conn->parting && !conn->nr_transfers &&
		       time_after(jiffies, conn->called + RIO_IDLE_TIME);
	if (conn->dozing)
		delay = rio_rdma_srv_keepalive(conn) / 2;
	queue_delayed_work(conn->server->wq, &conn->work, delay);
	rio_rdma_srv_post(conn);
	mutex_unlock(&conn->lock);
}

static void rio_rdma_srv_marker_done(struct ib_cq *cq, struct ib_wc *wc)
{
	complete(&container_of(wc->wr_cqe, struct rio_rdma_srv, marker)->marked);
}

/*
 * ib_drain_sq() would wait for ever on a completion queue that the peer has
 * overrun. A software provider drops the marker while the queue is full, so the
 * poller empties it first. An adapter's queue stays dead.
 */
static bool rio_rdma_srv_drain_sq(struct rio_rdma_srv *conn)
{
	struct ib_rdma_wr marker = {
		.wr = { .wr_cqe = &conn->marker, .opcode = IB_WR_RDMA_WRITE },
	};

	conn->marker.done = rio_rdma_srv_marker_done;
	rio_rdma_srv_empty_cq(conn);
	if (ib_post_send(conn->id->qp, &marker.wr, NULL)) {
		/* The device has failed, and only its driver knows what is still to come. */
		ib_drain_sq(conn->id->qp);
		return true;
	}
	if (wait_for_completion_timeout(&conn->marked, RIO_DRAIN_TIME))
		return true;
	rio_rdma_srv_empty_cq(conn);
	return try_wait_for_completion(&conn->marked);
}

/* Return: NULL if every completion has been handled, or else why not. */
static const char *rio_rdma_srv_drain(struct rio_rdma_srv *conn)
{
	static const char dead[] = "its completion queue is dead";
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct ib_qp *qp = conn->id->qp;

	/*
	 * After a disconnect, siw could flush a READ behind the marker. But iwcm
	 * takes the error of a queue pair that is still connecting for a bug.
	 */
	if (READ_ONCE(conn->established))
		ib_modify_qp(qp, &attr, IB_QP_STATE);
	rdma_disconnect(conn->id);
	if (ib_modify_qp(qp, &attr, IB_QP_STATE))
		return "its queue pair cannot be drained";
	if (!rio_rdma_srv_drain_sq(conn))
		return dead;
	if (!qp->srq) {
		ib_drain_rq(qp);
	} else if (!rio_rdma_srv_is_iwarp(conn)) {
		/*
		 * ib_drain_qp() would wait a minute for this event, which iWARP
		 * lacks. The second marker then follows the last receive.
		 */
		wait_for_completion_timeout(&conn->last_wqe, RIO_LAST_WQE_TIME);
		return rio_rdma_srv_drain_sq(conn) ? NULL : dead;
	}
	return NULL;
}

static void rio_rdma_srv_destroy_qp(struct rio_rdma_srv *conn)
{
	if (conn->id->qp)
		rio_device_destroy_qp(conn->id);
	rio_rdma_srv_destroy_cq(conn);
}

static void rio_rdma_srv_free_queues(struct rio_rdma_srv *conn)
{
	const char *undrained = conn->id->qp ? rio_rdma_srv_drain(conn) : NULL;
	unsigned int lost_receives = 1;
	enum rio_xfer_queue queue;

	if (undrained) {
		rio_rdma_server_warn(conn->server, "closed %s: %s", conn->base.name, undrained);
		lost_receives += conn->cq->cqe;
		/* The device may still be at work on the transfers, which stay mapped. */
		mutex_lock(&conn->lock);
		rio_rdma_srv_detach(conn);
		mutex_unlock(&conn->lock);
		rio_rdma_srv_destroy_qp(conn);
	}
	/* The owner hears of its pages' last put, so they go before it does. */
	mutex_lock(&conn->lock);
	for (queue = 0; queue < RIO_NR_XFER_QUEUES; queue++)
		rio_rdma_srv_drop(conn, queue);
	mutex_unlock(&conn->lock);
	if (conn->owner)
		conn->server->config.events->closed(conn->owner);

	rio_rdma_srv_destroy_qp(conn);
	if (conn->pd)
		ib_dealloc_pd(conn->pd);

	if (!conn->proven)
		rio_rdma_srv_end_headroom(conn);
	if (conn->window) {
		rio_rdma_srv_shrink(conn, conn->window - RIO_CREDITS_MIN);
		rio_rxq_withdraw(conn->rxq, RIO_CREDITS_MIN);
		rio_stat_sub(server_credits, RIO_CREDITS_MIN);
	}
	if (conn->rxq)
		rio_rxq_leave(conn->rxq, lost_receives);
}

static void rio_rdma_srv_teardown(struct rio_rdma_srv *conn)
{
	struct rio_rdma_server *server = conn->server;

	rio_rdma_srv_free_queues(conn);
	/* The id goes last: a device's removal waits for it, and for nothing else. */
	rdma_destroy_id(conn->id);

	mutex_lock(&server->lock);
	list_del(&conn->node);
	rio_stat_dec(server_connections);
	wake_up_all(&server->wait);
	mutex_unlock(&server->lock);
	/* Whoever could queue the work again is gone now. */
	cancel_delayed_work(&conn->work);
	kfree(conn);
}

void rio_rdma_srv_work(struct work_struct *work)
{
	struct rio_rdma_srv *conn = container_of(work, struct rio_rdma_srv, work.work);
	bool failed;

	/* With the lock, set-up has ended, and so has any post that missed the failure. */
	mutex_lock(&conn->lock);
	failed = rio_rdma_srv_has_failed(conn);
	mutex_unlock(&conn->lock);

	if (failed)
		rio_rdma_srv_teardown(conn);
	else
		rio_rdma_srv_tick(conn);
}
