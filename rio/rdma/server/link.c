// SPDX-License-Identifier: GPL-2.0
/*
 * A link's clocks and its one way out. Any code may close a link, which only
 * marks it. The work item that otherwise ticks then tears it down.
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

const struct rio_link_info *rio_link_info(const struct rio_link *link)
{
	return &link->info;
}

/* Context: any. */
void rio_link_wake(struct rio_link *link)
{
	mod_delayed_work(link->links->wq, &link->work, 0);
}

/* Return: whether this is the link's first failure. */
static bool rio_link_mark(struct rio_link *link)
{
	if (xchg(&link->failed, 1))
		return false;
	rio_link_wake(link);
	return true;
}

/* Close @link without a word. Needs no lock. */
void rio_link_close(struct rio_link *link)
{
	rio_link_mark(link);
}

void rio_link_fail(struct rio_link *link, const char *fmt, ...)
{
	struct va_format vaf;
	va_list args;

	if (!rio_link_mark(link))
		return;
	va_start(args, fmt);
	vaf.fmt = fmt;
	vaf.va = &args;
	rio_links_warn(link->links, "closed %pISpc: %pV", &link->info.peer, &vaf);
	va_end(args);
}

/* Logged even after a disconnect that overtook the frame, since it explains more. */
void rio_link_violation(struct rio_link *link, const char *cause)
{
	rio_link_mark(link);
	rio_stat_inc(server_protocol_errors);
	rio_links_warn(link->links, "closed %pISpc: protocol error: %s", &link->info.peer, cause);
}

/* The error may have caused a disconnect that came first, so it is logged in any case. */
void rio_link_wc_error(struct rio_link *link, const struct ib_wc *wc)
{
	rio_link_close(link);
	if (wc->status == IB_WC_LOC_LEN_ERR)
		rio_link_violation(link, "oversized frame");
	else if (wc->status != IB_WC_WR_FLUSH_ERR)
		rio_links_warn(link->links, "closed %pISpc: %s", &link->info.peer,
			       ib_wc_status_msg(wc->status));
}

void rio_link_proven(struct rio_link *link)
{
	mutex_lock(&link->lock);
	link->proven = true;
	rio_link_end_surety(link);
	mutex_unlock(&link->lock);
}

/* Drop what has not been posted, and close after the next message has been read. */
void rio_link_part(struct rio_link *link)
{
	enum rio_op_queue queue;

	mutex_lock(&link->lock);
	for (queue = 0; queue < RIO_OPS_POSTED; queue++)
		rio_link_drop_ops(link, queue);
	link->parting = true;
	link->deadline = jiffies + RIO_PARTING_TIME;
	link->moved = jiffies;
	mutex_unlock(&link->lock);
	rio_link_wake(link);
}

static void rio_link_time_out(struct rio_link *link, const char *what, unsigned long since)
{
	rio_stat_inc(server_timeouts);
	rio_link_fail(link, "%s for %u ms", what, jiffies_to_msecs(jiffies - since));
}

static unsigned long rio_link_keepalive(const struct rio_link *link)
{
	return msecs_to_jiffies(le32_to_cpu(link->info.accept.keepalive_ms));
}

static void rio_link_watch_open(struct rio_link *link)
{
	unsigned long stall = msecs_to_jiffies(link->links->config.stall_ms);
	unsigned long keepalive = rio_link_keepalive(link);

	if (link->pinged) {
		if (time_after(jiffies, link->pinged_at + (RIO_KEEPALIVE_MISSES - 1) * keepalive))
			rio_link_time_out(link, "no sign of life", link->heard);
	} else if (time_after_eq(jiffies, link->heard + keepalive)) {
		link->pinged = true;
		link->pinged_at = jiffies;
		link->ping_due = true;
	}
	if (link->nr_ops && time_after(jiffies, link->moved + stall))
		rio_link_time_out(link, list_empty(&link->ops[RIO_OPS_POSTED]) ?
				  "no credit returned" : "no transfer completed", link->moved);

	/* Credits cannot be revoked, so an idle peer is pinged until it has spent them. */
	if (link->window_goal > RIO_CREDITS_MIN &&
	    time_after(jiffies, link->called + RIO_IDLE_TIME)) {
		link->window_goal = RIO_CREDITS_MIN;
		link->ping_due = true;
	}
}

static void rio_link_watch(struct rio_link *link)
{
	unsigned long allowed = msecs_to_jiffies(link->links->config.handshake_ms);

	if (link->parting) {
		if (time_after(jiffies, link->deadline) ||
		    (!link->nr_ops && time_after(jiffies, link->moved + RIO_LINGER_TIME)))
			rio_link_close(link);
	} else if (link->proven) {
		rio_link_watch_open(link);
	} else if (time_after(jiffies, link->deadline)) {
		rio_link_time_out(link, "no handshake", link->deadline - allowed);
	}
}

static void rio_link_tick(struct rio_link *link)
{
	bool busy = link->links->config.ops->tick(link->owner);
	unsigned long delay = RIO_LINK_TICK;

	mutex_lock(&link->lock);
	rio_link_watch(link);
	link->dozing = !busy && link->proven && !link->parting && !link->nr_ops &&
		       time_after(jiffies, link->called + RIO_IDLE_TIME);
	if (link->dozing)
		delay = rio_link_keepalive(link) / 2;
	queue_delayed_work(link->links->wq, &link->work, delay);
	rio_link_post(link);
	mutex_unlock(&link->lock);
}

static void rio_link_marker_done(struct ib_cq *cq, struct ib_wc *wc)
{
	complete(&container_of(wc->wr_cqe, struct rio_link, marker)->marked);
}

/*
 * ib_drain_sq() would wait for ever on a completion queue that the peer has
 * overrun. A software provider drops the marker while the queue is full, so the
 * poller empties it first. An adapter's queue stays dead.
 */
static bool rio_link_drain_sq(struct rio_link *link)
{
	struct ib_rdma_wr marker = {
		.wr = { .wr_cqe = &link->marker, .opcode = IB_WR_RDMA_WRITE },
	};

	link->marker.done = rio_link_marker_done;
	flush_work(&link->cq->work);
	if (ib_post_send(link->id->qp, &marker.wr, NULL)) {
		/* The device has failed, and only its driver knows what is still to come. */
		ib_drain_sq(link->id->qp);
		return true;
	}
	if (wait_for_completion_timeout(&link->marked, RIO_DRAIN_TIME))
		return true;
	flush_work(&link->cq->work);
	return try_wait_for_completion(&link->marked);
}

/* Return: whether every completion has been handled. If not, the queue yields no more. */
static bool rio_link_drain(struct rio_link *link)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct ib_qp *qp = link->id->qp;

	/*
	 * After a disconnect, siw could flush a READ behind the marker. But iwcm
	 * takes the error of a queue pair that is still connecting for a bug.
	 */
	if (READ_ONCE(link->established))
		ib_modify_qp(qp, &attr, IB_QP_STATE);
	rdma_disconnect(link->id);
	ib_modify_qp(qp, &attr, IB_QP_STATE);
	if (!rio_link_drain_sq(link))
		return false;
	if (!qp->srq) {
		ib_drain_rq(qp);
	} else if (!rio_link_is_iwarp(link)) {
		/*
		 * ib_drain_qp() would wait a minute for this event, which iWARP
		 * lacks. The second marker then follows the last receive.
		 */
		wait_for_completion_timeout(&link->last_wqe, RIO_LAST_WQE_TIME);
		return rio_link_drain_sq(link);
	}
	return true;
}

static void rio_link_free_queues(struct rio_link *link)
{
	unsigned int lost_receives = 1;
	enum rio_op_queue queue;

	if (link->id->qp && !rio_link_drain(link)) {
		rio_links_warn(link->links, "closed %pISpc: its completion queue is dead",
			       &link->info.peer);
		lost_receives += link->cq->cqe;
	}
	/* The owner hears of its pages' last put, so they go before it does. */
	mutex_lock(&link->lock);
	for (queue = 0; queue < RIO_NR_OP_QUEUES; queue++)
		rio_link_drop_ops(link, queue);
	mutex_unlock(&link->lock);
	if (link->owner)
		link->links->config.ops->closed(link->owner);

	if (link->id->qp)
		rdma_destroy_qp(link->id);
	if (link->cq)
		ib_free_cq(link->cq);
	if (link->pd)
		ib_dealloc_pd(link->pd);

	if (!link->proven)
		rio_link_end_surety(link);
	if (link->window) {
		rio_link_shrink(link, link->window - RIO_CREDITS_MIN);
		rio_rxq_withdraw(link->rxq, RIO_CREDITS_MIN);
		rio_stat_sub(server_credits, RIO_CREDITS_MIN);
	}
	if (link->rxq)
		rio_rxq_leave(link->rxq, lost_receives);
}

static void rio_link_teardown(struct rio_link *link)
{
	struct rio_links *links = link->links;

	rio_link_free_queues(link);
	/* The id goes last: a device's removal waits for it, and for nothing else. */
	rdma_destroy_id(link->id);

	mutex_lock(&links->lock);
	list_del(&link->node);
	rio_stat_dec(server_connections);
	wake_up_all(&links->wait);
	mutex_unlock(&links->lock);
	/* Whoever could queue the work again is gone now. */
	cancel_delayed_work(&link->work);
	kfree(link);
}

void rio_link_work(struct work_struct *work)
{
	struct rio_link *link = container_of(work, struct rio_link, work.work);
	bool failed;

	/* With the lock, set-up has ended, and so has any post that missed the failure. */
	mutex_lock(&link->lock);
	failed = rio_link_has_failed(link);
	mutex_unlock(&link->lock);

	if (failed)
		rio_link_teardown(link);
	else
		rio_link_tick(link);
}
