// SPDX-License-Identifier: GPL-2.0
/*
 * Exact queue sizes, for the kernel's connected queue pairs. rxe rounds a queue up,
 * and frees an entry when its work is done. An adapter's driver frees a send only
 * when the completion of that one, or of a later one, has been polled.
 */
#include <linux/hashtable.h>
#include <linux/kfifo.h>
#include <linux/slab.h>

#include "adapter.h"

/**
 * struct queues - the fill of one queue pair
 * @node: in the table
 * @qp: the key, since a completion can outlive it
 * @cap: the sizes that were asked for
 * @signals_all: each send completes
 * @flushing: a completion has failed, and nothing is counted any more
 * @posted: sends, since the start
 * @freed: likewise
 * @signalled: the value of @posted after each send whose completion is yet to be polled
 * @receives: posted and not yet polled
 */
struct queues {
	struct hlist_node node;
	const struct ib_qp *qp;
	struct ib_qp_cap cap;
	bool signals_all;
	bool flushing;
	u32 posted;
	u32 freed;
	DECLARE_KFIFO_PTR(signalled, u32);
	u32 receives;
};

static DEFINE_HASHTABLE(table, 8);
static DEFINE_SPINLOCK(table_lock);
static struct ib_device_ops below;

static struct queues *queues_of(const struct ib_qp *qp)
{
	struct queues *q;

	hash_for_each_possible(table, q, node, (unsigned long)qp)
		if (q->qp == qp)
			return q;
	return NULL;
}

static void queues_free(struct queues *q)
{
	if (q)
		kfifo_free(&q->signalled);
	kfree(q);
}

static int queues_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct queues *q;
	int err;

	if (udata || init->qp_type != IB_QPT_RC)
		return below.create_qp(qp, init, udata);
	q = kzalloc(sizeof(*q), GFP_KERNEL);
	if (!q)
		return -ENOMEM;
	q->qp = qp;
	q->cap = init->cap;
	q->signals_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	err = kfifo_alloc(&q->signalled, q->cap.max_send_wr + 2, GFP_KERNEL) ?:
	      below.create_qp(qp, init, udata);
	if (err) {
		queues_free(q);
		return err;
	}
	init->cap.max_send_wr = q->cap.max_send_wr;
	init->cap.max_recv_wr = q->cap.max_recv_wr;
	spin_lock_irq(&table_lock);
	hash_add(table, &q->node, (unsigned long)qp);
	spin_unlock_irq(&table_lock);
	return 0;
}

static int queues_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	int err = below.destroy_qp(qp, udata);
	struct queues *q;

	if (err)
		return err;
	spin_lock_irq(&table_lock);
	q = queues_of(qp);
	if (q)
		hash_del(&q->node);
	spin_unlock_irq(&table_lock);
	queues_free(q);
	return 0;
}

static bool sends_fit(struct ib_qp *qp, const struct ib_send_wr *wr)
{
	unsigned long flags;
	struct queues *q;
	bool fit = true;

	spin_lock_irqsave(&table_lock, flags);
	for (q = queues_of(qp); q && !q->flushing && wr; wr = wr->next) {
		fit &= ++q->posted - q->freed <= q->cap.max_send_wr;
		if (q->signals_all || wr->send_flags & IB_SEND_SIGNALED)
			kfifo_put(&q->signalled, q->posted);
	}
	spin_unlock_irqrestore(&table_lock, flags);
	return fit;
}

static int queues_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad)
{
	if (!WARN_ONCE(!sends_fit(qp, wr), "adapter: the send queue is full\n"))
		return below.post_send(qp, wr, bad);
	*bad = wr;
	return -ENOMEM;
}

static bool receives_fit(struct ib_qp *qp, const struct ib_recv_wr *wr)
{
	unsigned long flags;
	struct queues *q;
	bool fit = true;

	spin_lock_irqsave(&table_lock, flags);
	for (q = queues_of(qp); q && !q->flushing && wr; wr = wr->next)
		fit &= ++q->receives <= q->cap.max_recv_wr;
	spin_unlock_irqrestore(&table_lock, flags);
	return fit;
}

static int queues_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad)
{
	if (!WARN_ONCE(!receives_fit(qp, wr), "adapter: the receive queue is full\n"))
		return below.post_recv(qp, wr, bad);
	*bad = wr;
	return -ENOMEM;
}

static int queues_poll_cq(struct ib_cq *cq, int max, struct ib_wc *wcs)
{
	int i, count = below.poll_cq(cq, max, wcs);
	unsigned long flags;

	spin_lock_irqsave(&table_lock, flags);
	for (i = 0; i < count; i++) {
		struct queues *q = queues_of(wcs[i].qp);

		if (!q)
			continue;
		if (wcs[i].status != IB_WC_SUCCESS)
			q->flushing = true;
		else if (wcs[i].opcode & IB_WC_RECV)
			q->receives--;
		else if (!kfifo_get(&q->signalled, &q->freed))
			q->freed = q->posted;
	}
	spin_unlock_irqrestore(&table_lock, flags);
	return count;
}

void adapter_count_queues(struct ib_device_ops *ops)
{
	below = *ops;
	ops->create_qp = queues_create_qp;
	ops->destroy_qp = queues_destroy_qp;
	ops->post_send = queues_post_send;
	ops->post_recv = queues_post_recv;
	ops->poll_cq = queues_poll_cq;
}
