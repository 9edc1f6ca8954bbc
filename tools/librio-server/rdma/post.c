// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Posting. All that a connection can send in a turn goes to the device as one chain,
 * since each post is a doorbell, or on a software provider a system call.
 *
 * Of a chain's frames only the last needs a completion. But siw sends an unsignalled page
 * by reference, so on iWARP every WRITE and every large SEND is signalled too.
 */
#include <stdlib.h>

#include "private.h"

#define CHAIN_MAX	64	/* no less than the send queue holds */
#define COPY_MAX	256	/* a payload this small is cheaper to copy than to gather */

struct chain {
	struct ibv_send_wr wrs[CHAIN_MAX];
	struct ibv_sge sges[CHAIN_MAX][2];
	unsigned int count;
	struct ibv_send_wr *needless;	/* a SEND that need not be signalled if another follows */
};

static struct ibv_send_wr *add_wr(struct chain *chain, enum ibv_wr_opcode opcode, struct rs_tx *tx)
{
	struct ibv_send_wr *wr = &chain->wrs[chain->count];

	*wr = (struct ibv_send_wr){
		.wr_id = (uintptr_t)tx,
		.next = wr + 1,
		.sg_list = chain->sges[chain->count++],
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
	};
	return wr;
}

static void add_sge(struct ibv_send_wr *wr, const struct rs_buf *buf, uint32_t len)
{
	wr->sg_list[wr->num_sge++] =
		(struct ibv_sge){ (uintptr_t)buf->base.data, len, rs_buf_lkey(buf) };
}

static void set_transfer(struct ibv_send_wr *wr, const struct rs_tx *tx,
			 const struct rs_buf *buf, uint32_t len)
{
	add_sge(wr, buf, len);
	wr->wr.rdma.remote_addr = tx->region.addr;
	wr->wr.rdma.rkey = tx->region.rkey;
}

static int add_read(struct rs_conn *conn, struct chain *chain, struct rs_tx *tx)
{
	int err;

	/* A payload that must stay out of the peer's reach is read elsewhere, and then copied. */
	if (tx->payload->pool != &conn->sinks && !tx->own) {
		tx->own = rs_buf_get(&conn->sinks, tx->region.len);
		if (!tx->own)
			return -ENOMEM;
	}
	err = rs_buf_register(&conn->sinks, rs_tx_sink(tx));
	if (err)
		return err;
	rio_tail_mark(rs_tx_sink_end(tx), tx->region.len, tx->second);
	set_transfer(add_wr(chain, IBV_WR_RDMA_READ, tx), tx, rs_tx_sink(tx), tx->region.len);
	conn->read_room--;
	conn->loop->count.reads++;
	return 0;
}

static void add_send(const struct rs_conn *conn, struct chain *chain, struct rs_tx *tx, bool gather)
{
	const struct rio_frame_info *frame = &tx->frame;
	struct ibv_send_wr *wr = add_wr(chain, IBV_WR_SEND, tx);

	if (chain->needless) {
		chain->needless->send_flags &= ~IBV_SEND_SIGNALED;
		((struct rs_tx *)(uintptr_t)chain->needless->wr_id)->silent = true;
	}
	chain->needless = conn->dev->iwarp && rio_frame_len(frame) >= RS_PAYLOAD_MIN ? NULL : wr;
	add_sge(wr, tx->own, gather ? rio_frame_payload_offset(frame) : rio_frame_len(frame));
	if (gather)
		add_sge(wr, tx->payload, frame->payload_len);
	if (rio_frame_len(frame) <= conn->inline_max)
		wr->send_flags |= IBV_SEND_INLINE;
	if (frame->flags & RIO_FRAME_F_ENDS && !(conn->features & RIO_FEATURE_LOCAL_INV)) {
		wr->opcode = IBV_WR_SEND_WITH_INV;
		wr->invalidate_rkey = tx->region.rkey;
		wr->wr.rdma.rkey = tx->region.rkey;	/* where libsiw looks for it */
	}
}

static int add_frame(struct rs_conn *conn, struct chain *chain, struct rs_tx *tx)
{
	struct rio_frame_info *frame = &tx->frame;
	bool in_place = tx->payload && frame->payload_len > COPY_MAX;
	int err;

	tx->own = rs_buf_get(&conn->local, RIO_FRAME_MAX - RIO_INLINE_MAX + COPY_MAX);
	if (!tx->own)
		return -ENOMEM;
	err = rs_buf_register(&conn->local, tx->own);
	if (!err && in_place)
		err = rs_buf_register(&conn->local, tx->payload);
	if (err)
		return err;

	frame->credits = rio_credits_spend(&conn->credits);
	conn->pong_due = false;
	conn->sent |= tx->ordinary;
	rio_frame_build(tx->own->base.data, frame);
	memcpy(frame->header, tx->header, frame->header_len);
	if (tx->payload && !frame->payload) {
		struct ibv_send_wr *wr = add_wr(chain, IBV_WR_RDMA_WRITE, NULL);

		if (!conn->dev->iwarp)
			wr->send_flags = 0;
		set_transfer(wr, tx, tx->payload, frame->payload_len);
		conn->loop->count.writes++;
	} else if (tx->payload && !in_place) {
		memcpy(frame->payload, tx->payload->base.data, frame->payload_len);
	}
	add_send(conn, chain, tx, in_place && frame->payload);
	return 0;
}

/*
 * Return: what would go next, given room in the send queue. No reply overtakes a
 * control frame, which may be the READ_ACK that must come before it.
 */
static struct rs_tx *next_tx(const struct rs_conn *conn)
{
	bool control = !list_empty(&conn->control);
	const struct list_head *frames = control ? &conn->control : &conn->ordinary;

	if (!list_empty(frames) && rio_credits_may_send(&conn->credits, control))
		return container_of(frames->next, struct rs_tx, node);
	return conn->read_room ? list_first_entry_or_null(&conn->reads, struct rs_tx, node) : NULL;
}

/* On iWARP the client sends first, and until it has, none of these is due. */
static bool credit_frame_due(const struct rs_conn *conn)
{
	return (conn->ping_due || conn->pong_due || rio_credits_update_due(&conn->credits)) &&
	       list_empty(&conn->control) && rio_credits_may_send(&conn->credits, true);
}

bool rs_tx_waits_for_room(const struct rs_conn *conn)
{
	return next_tx(conn);
}

static int fill_chain(struct rs_conn *conn, struct chain *chain)
{
	for (;;) {
		struct rs_tx *tx = next_tx(conn);
		int err;

		if (!tx && credit_frame_due(conn)) {
			rs_tx_credit(conn);
			tx = next_tx(conn);
		}
		if (!tx || rs_tx_nr_wrs(tx) > conn->sq_room)
			return 0;
		err = rs_tx_is_read(tx) ? add_read(conn, chain, tx) : add_frame(conn, chain, tx);
		if (err)
			return err;
		conn->sq_room -= rs_tx_nr_wrs(tx);
		list_move_tail(&tx->node, &conn->posted);
	}
}

void rs_tx_post(struct rs_conn *conn)
{
	struct ibv_send_wr *bad;
	struct chain chain;
	int err;

	if (!rs_conn_alive(conn))
		return;
	chain.count = 0;
	chain.needless = NULL;
	err = fill_chain(conn, &chain);
	if (err) {
		rs_conn_fail(conn, "cannot register a buffer: %s", rs_strerror(-err));
		return;
	}
	if (!chain.count)
		return;
	chain.wrs[chain.count - 1].next = NULL;
	conn->loop->count.posts++;
	err = ibv_post_send(conn->id->qp, chain.wrs, &bad);
	if (err)
		rs_conn_fail(conn, "cannot send: %s", strerror(err > 0 ? err : errno));
}
