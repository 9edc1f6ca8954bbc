// SPDX-License-Identifier: GPL-2.0
/*
 * The send path: messages queue until there is a credit, a tx and their
 * regions, and all that can go is posted with one doorbell.
 *
 * A small frame is not signalled if another follows in its chain. siw sends
 * larger ones by reference unless they are signalled.
 */
#include "rio/rdma/chain.h"
#include "private.h"

/* Nothing tells when others return their part of the bounce pool. */
#define RIO_POOL_RETRY		DIV_ROUND_UP(HZ, 50)
#define RIO_POOL_PATIENCE	(30 * HZ)

enum rio_lack {
	RIO_LACKS_NOTHING,
	RIO_LACKS_CREDIT,
	RIO_LACKS_TX,
	RIO_LACKS_MR,
	RIO_LACKS_POOL,
};

struct rio_tx_chain {
	struct rio_chain wrs;
	struct rio_tx *last;
};

/* As things stand: it depends on whether a buffer for a large inline payload is free. */
static bool rio_msg_advertises(const struct rio_rdma_conn *conn, const struct rio_msg *msg)
{
	return msg->payload.len >
	       (list_empty(&conn->free_larges) ? RIO_INLINE_MAX : RIO_LARGE_INLINE_MAX);
}

static enum rio_lack rio_lacks(const struct rio_rdma_conn *conn, bool control, unsigned int nr_mrs)
{
	if (!rio_credits_may_send(&conn->credits, control))
		return RIO_LACKS_CREDIT;
	if (conn->nr_free_txs <= (control ? 0 : RIO_TX_RESERVE))
		return RIO_LACKS_TX;
	if (conn->nr_free_mrs < nr_mrs)
		return RIO_LACKS_MR;
	return nr_mrs && conn->pool_full ? RIO_LACKS_POOL : RIO_LACKS_NOTHING;
}

static enum rio_lack rio_msg_lacks(const struct rio_rdma_conn *conn, const struct rio_msg *msg)
{
	return rio_lacks(conn, msg->control, rio_msg_advertises(conn, msg) + !!msg->offer);
}

/* Return: what keeps @msg from being reported, in words, or NULL. */
const char *rio_send_awaits(const struct rio_conn *base, const struct rio_msg *msg)
{
	const struct rio_rdma_conn *conn = to_rdma_conn(base);

	if (msg->state != RIO_MSG_QUEUED)
		return msg->state == RIO_MSG_HELD ? "a READ_ACK" : NULL;
	switch (rio_msg_lacks(conn, msg)) {
	case RIO_LACKS_CREDIT:
		return "a credit";
	case RIO_LACKS_TX:
		return "a tx";
	case RIO_LACKS_POOL:
		return "the bounce pool";
	default:
		return "an MR";
	}
}

static bool rio_buf_fits(const struct rio_rdma_conn *conn, const struct rio_buf *buf)
{
	return buf->len <= conn->base.info.max_payload &&
	       rio_buf_mappable(buf, conn->base.info.max_pages);
}

int rio_send_queue(struct rio_conn *base, struct rio_msg *msg)
{
	struct rio_rdma_conn *conn = to_rdma_conn(base);
	enum rio_queue queue = msg->control ? RIO_QUEUE_CONTROL : RIO_QUEUE_SMALL;

	lockdep_assert_held(conn->base.config.lock);
	msg->posted = false;
	if (msg->payload.len > RIO_INLINE_MAX || msg->offer) {
		if (!rio_buf_fits(conn, &msg->payload) ||
		    (msg->offer && !rio_buf_fits(conn, &msg->offer->buf)))
			return -EMSGSIZE;
		queue = RIO_QUEUE_MAPPED;
	}
	msg->state = RIO_MSG_QUEUED;
	msg->ticket = conn->tickets++;
	list_add_tail(&msg->node, &conn->queues[queue]);
	trace_rio_msg_queue(base->info.id, msg->id, msg->payload.len,
			    msg->offer ? msg->offer->buf.len : 0);
	return 0;
}

/* Return: the first message of @queue if it can be posted now, or NULL. */
static struct rio_msg *rio_queue_ready(struct rio_rdma_conn *conn, enum rio_queue queue)
{
	struct rio_msg *msg = list_first_entry_or_null(&conn->queues[queue], struct rio_msg, node);

	return msg && !rio_msg_lacks(conn, msg) ? msg : NULL;
}

static struct rio_msg *rio_next_msg(struct rio_rdma_conn *conn)
{
	struct rio_msg *small, *mapped, *control = rio_queue_ready(conn, RIO_QUEUE_CONTROL);

	if (control)
		return control;
	small = rio_queue_ready(conn, RIO_QUEUE_SMALL);
	mapped = rio_queue_ready(conn, RIO_QUEUE_MAPPED);
	return !small || (mapped && mapped->ticket < small->ticket) ? mapped : small;
}

/* The first @len bytes of the SEND are in the frame of @tx. */
static void rio_chain_tx(struct rio_rdma_conn *conn, struct rio_tx_chain *chain, struct rio_tx *tx,
			 u32 len, bool whole)
{
	struct rio_tx *last = chain->last;

	tx->sges[0] = tx->buf.sge;
	tx->sges[0].length = len;
	tx->wr.num_sge = 1;
	tx->wr.send_flags = IB_SEND_SIGNALED;
	if (whole && len <= conn->inline_max) {
		/* The driver copies it, and so takes an address of the CPU's. */
		tx->sges[0].addr = (uintptr_t)tx->buf.data;
		tx->wr.send_flags |= IB_SEND_INLINE;
	}
	if (last && !last->large && last->sges[0].length < PAGE_SIZE) {
		last->wr.send_flags &= ~IB_SEND_SIGNALED;
		tx->silent = last;
	}
	chain->last = tx;
	rio_chain_add(&chain->wrs, &tx->wr);
}

/* Fill @tx with the frame @f and the contents of its message, and chain it. */
static void rio_chain_frame(struct rio_rdma_conn *conn, struct rio_tx_chain *chain,
			    struct rio_tx *tx, struct rio_frame_info *f)
{
	bool large = rio_frame_is_inline(f) && f->payload_len > RIO_INLINE_MAX;
	u32 len = large ? rio_frame_payload_offset(f) : rio_frame_len(f);
	struct ib_device *device = conn->id->device;
	const struct rio_msg *msg = tx->msg;

	f->credits = rio_credits_spend(&conn->credits);
	conn->base.keepalive.answer_due = false;

	ib_dma_sync_single_for_cpu(device, tx->buf.sge.addr, len, DMA_TO_DEVICE);
	rio_frame_build(tx->buf.data, f);
	if (msg) {
		const struct kvec *part = msg->header;

		memcpy(f->header, part[0].iov_base, part[0].iov_len);
		if (part[1].iov_len)
			memcpy(f->header + part[0].iov_len, part[1].iov_base, part[1].iov_len);
		if (f->payload && !large)
			rio_buf_read(&msg->payload, f->payload, f->payload_len);
	}
	ib_dma_sync_single_for_device(device, tx->buf.sge.addr, len, DMA_TO_DEVICE);

	rio_chain_tx(conn, chain, tx, len, !large);
	if (large)
		rio_large_attach(conn, tx, &msg->payload);
	trace_rio_frame_send(conn->base.info.id, tx->id, f);
	rio_tx_event(conn, tx, f->flags & RIO_FRAME_F_ADVERT ? RIO_TX_POST_ADVERT :
		     RIO_TX_POST_INLINE, 0);
}

/* Expose the regions of @msg, both or neither: @mrs gets its advert and its offer. */
static int rio_msg_expose(struct rio_rdma_conn *conn, struct rio_msg *msg, struct rio_mr *mrs[2])
{
	if (rio_msg_advertises(conn, msg)) {
		mrs[0] = rio_mr_expose(conn, msg->id, &msg->payload, NULL);
		if (IS_ERR(mrs[0]))
			return PTR_ERR(mrs[0]);
	}
	if (!msg->offer)
		return 0;
	mrs[1] = rio_mr_expose(conn, msg->id, &msg->offer->buf, msg->offer);
	if (!mrs[0])
		return PTR_ERR_OR_ZERO(mrs[1]);
	if (IS_ERR(mrs[1])) {
		rio_mr_conceal(conn, mrs[0]);
		rio_mr_put(conn, mrs[0]);
		return PTR_ERR(mrs[1]);
	}
	mrs[0]->sibling = mrs[1];
	mrs[1]->sibling = mrs[0];
	return 0;
}

/* Leave @msg queued. Return: 0, or an error if the pool has been full for too long. */
static int rio_msg_await_pool(struct rio_rdma_conn *conn, struct rio_msg *msg)
{
	if (!conn->pool_full_since) {
		conn->pool_full_since = rio_stamp();
		rio_stat_inc(pool_waits);
	} else if (time_after(jiffies, conn->pool_full_since + RIO_POOL_PATIENCE)) {
		rio_conn_fail(&conn->base, -ENOMEM,
			      "the bounce pool has been full for %u ms; enlarge it with swiotlb=",
			      jiffies_to_msecs(jiffies - conn->pool_full_since));
		return -ENOMEM;
	}
	msg->posted = false;
	conn->pool_full = true;
	timer_reduce(&conn->timer, jiffies + RIO_POOL_RETRY);
	return 0;
}

static int rio_chain_msg(struct rio_rdma_conn *conn, struct rio_tx_chain *chain,
			 struct rio_msg *msg)
{
	struct rio_frame_info f = {
		.type = RIO_FRAME_MESSAGE,
		.header_len = msg->header[0].iov_len + msg->header[1].iov_len,
		.payload_len = msg->payload.len,
	};
	struct rio_mr *mrs[2] = {};
	struct rio_tx *tx;
	int err;

	/* Set first, so that the owner can blame a message that cannot be mapped. */
	msg->posted = true;
	err = rio_msg_expose(conn, msg, mrs);
	if (err)
		return err == -EAGAIN ? rio_msg_await_pool(conn, msg) : err;
	if (mrs[0] || mrs[1])
		conn->pool_full_since = 0;
	list_del(&msg->node);
	tx = rio_tx_get(conn, msg);
	memcpy(tx->mrs, mrs, sizeof(mrs));

	if (mrs[0]) {
		f.flags |= RIO_FRAME_F_ADVERT;
		f.advert = mrs[0]->remote;
		mrs[0]->tx = tx;
		msg->state = RIO_MSG_HELD;
		rio_chain_add(&chain->wrs, &mrs[0]->wr.wr);
		rio_stat_inc(adverts);
	} else if (!msg->control) {
		rio_stat_inc(inline_sends);
	}
	if (mrs[1]) {
		f.flags |= RIO_FRAME_F_OFFER;
		f.offer = mrs[1]->remote;
		rio_chain_add(&chain->wrs, &mrs[1]->wr.wr);
		rio_stat_inc(offers);
	}
	if (!msg->control)
		conn->base.keepalive.starved = 0;
	rio_stat_add(sent_bytes, f.payload_len);
	rio_chain_frame(conn, chain, tx, &f);
	return 0;
}

/* A ping, a ping's answer, or a grant that no message could carry. */
static void rio_chain_credit(struct rio_rdma_conn *conn, struct rio_tx_chain *chain)
{
	struct rio_frame_info f;

	if (!rio_keepalive_wants_frame(&conn->base.keepalive, &conn->credits) ||
	    rio_lacks(conn, true, 0))
		return;
	rio_keepalive_frame(&conn->base.keepalive, &f);
	rio_chain_frame(conn, chain, rio_tx_get(conn, NULL), &f);
}

/* Count the messages that a push has left behind for the first time. */
static void rio_note_waits(struct rio_rdma_conn *conn)
{
	bool starved = false;
	struct rio_msg *msg;
	int queue;

	for (queue = RIO_QUEUE_SMALL; queue < RIO_NR_QUEUES; queue++) {
		list_for_each_entry_reverse(msg, &conn->queues[queue], node) {
			enum rio_lack lack = rio_msg_lacks(conn, msg);

			starved |= lack == RIO_LACKS_CREDIT;
			if (msg->ticket < conn->tickets_pushed)
				break;
			if (lack == RIO_LACKS_CREDIT)
				rio_stat_inc(credit_waits);
			else if (lack == RIO_LACKS_TX)
				rio_stat_inc(tx_waits);
			else if (lack != RIO_LACKS_POOL)
				rio_stat_inc(mr_waits);
		}
	}
	conn->tickets_pushed = conn->tickets;
	if (list_empty(&conn->queues[RIO_QUEUE_MAPPED]))
		conn->pool_full_since = 0;
	rio_keepalive_starved(&conn->base.keepalive, starved);
}

/* Post every queued message that can go. Those with no advert are reported at once. */
void rio_send_push(struct rio_conn *base)
{
	struct rio_rdma_conn *conn = to_rdma_conn(base);
	struct rio_tx_chain chain = { .wrs.tail = &chain.wrs.first };
	struct rio_msg *msg;
	int err = 0;

	lockdep_assert_held(conn->base.config.lock);
	if (conn->state != RIO_CONN_OPEN)
		return;
	while (!err && (msg = rio_next_msg(conn)))
		err = rio_chain_msg(conn, &chain, msg);
	if (err) {
		rio_conn_fail(&conn->base, err, "cannot map a payload: %pe", ERR_PTR(err));
		return;
	}
	rio_chain_credit(conn, &chain);
	rio_note_waits(conn);
	if (!chain.last)
		return;

	/* However much of the chain was taken, the drain accounts for all of it. */
	err = rio_step(ib_post_send(conn->id->qp, chain.wrs.first, NULL));
	if (err)
		rio_conn_fail(&conn->base, -ECONNRESET, "cannot post a send: %pe", ERR_PTR(err));
}

/* After the drain, and after the regions: report all that is still here. */
void rio_send_drained(struct rio_rdma_conn *conn)
{
	struct rio_msg *msg;
	unsigned int i;

	for (i = 0; i < rio_rdma_nr_txs(conn); i++)
		if (conn->txs[i].state != RIO_TX_FREE)
			rio_tx_event(conn, &conn->txs[i], RIO_TX_DRAINED, -ECONNRESET);
	for (i = 0; i < RIO_NR_QUEUES; i++) {
		while ((msg = list_first_entry_or_null(&conn->queues[i], struct rio_msg, node))) {
			rio_msg_withdraw(msg);
			conn->base.config.events->sent(conn->base.config.owner, msg, -ECONNRESET);
		}
	}
}
