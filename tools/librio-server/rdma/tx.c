// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Transmissions: queueing them, and their completions.
 *
 * Control frames, ordinary frames and READs wait in three queues, as each needs
 * something else. A silent frame is complete once a later frame is. A READ tells nothing
 * of the kind, and is told nothing: siw completes a SEND before an earlier READ.
 */
#include <stdlib.h>

#include "private.h"

/* Return: NULL if the connection has failed, which leaves the caller nothing to do. */
static struct rs_tx *tx_new(struct rs_conn *conn, struct list_head *queue, uint8_t frame_type)
{
	struct rs_rdma *srv = conn->srv;
	struct rs_tx *tx;

	if (conn->nr_txs >= conn->max_txs)
		rs_conn_violation(conn, "it goes on sending and takes no answers");
	if (!rs_conn_alive(conn))
		return NULL;
	if (list_empty(&srv->spare_txs)) {
		tx = malloc(sizeof(*tx));
		if (!tx) {
			rs_conn_fail(conn, "out of memory");
			return NULL;
		}
	} else {
		tx = container_of(srv->spare_txs.prev, struct rs_tx, node);
		list_del_init(&tx->node);
	}
	memset(tx, 0, offsetof(struct rs_tx, header));
	tx->frame.type = frame_type;
	INIT_LIST_HEAD(&tx->node);
	list_move_tail(&tx->node, queue);
	if (!conn->nr_txs++) {
		conn->moved_at = srv->loop->now;
		rs_tick_at(srv->loop, srv->loop->now + MIN(srv->config->stall_ms, RS_IDLE_MS));
	}
	rs_conn_wake(conn);
	return tx;
}

void rs_tx_free(struct rs_conn *conn, struct rs_tx *tx)
{
	rs_buf_put(tx->own);
	rs_buf_put(tx->payload);
	list_move_tail(&tx->node, &conn->srv->spare_txs);
	conn->nr_txs--;
}

void rs_tx_drop_queued(struct rs_conn *conn)
{
	struct rs_tx *tx;

	list_for_each_entry(tx, &conn->control, node)
		rs_tx_free(conn, tx);
	list_for_each_entry(tx, &conn->ordinary, node)
		rs_tx_free(conn, tx);
	list_for_each_entry(tx, &conn->reads, node)
		rs_tx_free(conn, tx);
}

/* A frame for the grant, a ping or a ping's answer, if no other is about to go. */
void rs_tx_credit(struct rs_conn *conn)
{
	struct rs_tx *tx = tx_new(conn, &conn->control, RIO_FRAME_CREDIT);

	if (tx && conn->ping_due) {
		tx->frame.flags = RIO_FRAME_F_PING;
		conn->ping_due = false;
		conn->loop->count.pings++;
	}
}

/* Makes @tx the frame that ends @region. */
static void end_region(struct rs_tx *tx, struct rio_remote *region)
{
	tx->frame.flags |= RIO_FRAME_F_ENDS;
	tx->frame.ends = region->addr;
	tx->region = *region;
	region->len = 0;
}

static void hold(struct rs_conn *conn, struct rs_tx *tx, struct rio_payload *payload, uint32_t len)
{
	tx->payload = rs_buf_hold(&conn->local, payload, len);
	if (!tx->payload)
		rs_conn_fail(conn, "out of memory");
}

void rs_tx_send(struct rio_srv_conn *base, const struct rio_srv_msg *msg)
{
	struct rs_conn *conn = rs_conn_of(base);
	struct rs_tx *tx;

	tx = tx_new(conn, msg->control ? &conn->control : &conn->ordinary, RIO_FRAME_MESSAGE);
	if (!tx)
		return;
	tx->ordinary = !msg->control;
	memcpy(tx->header, msg->header, msg->header_len);
	if (msg->body_len)
		memcpy(tx->header + msg->header_len, msg->body, msg->body_len);
	tx->frame.header_len = msg->header_len + msg->body_len;
	tx->frame.payload_len = msg->len;
	if (msg->len)
		hold(conn, tx, msg->payload, msg->len);
	if (msg->len > RIO_INLINE_MAX)
		tx->frame.flags |= RIO_FRAME_F_WRITTEN;
	if (msg->ends && msg->ends->len)
		end_region(tx, msg->ends);
}

void rs_tx_ack(struct rio_srv_conn *base, struct rio_remote *advert)
{
	struct rs_conn *conn = rs_conn_of(base);
	struct rs_tx *tx = advert->len ? tx_new(conn, &conn->control, RIO_FRAME_READ_ACK) : NULL;

	if (tx) {
		end_region(tx, advert);
		conn->loop->count.read_acks++;
	}
}

void rs_tx_pull(struct rio_srv_conn *base, __u64 id, const struct rio_remote *advert,
		struct rio_payload *payload)
{
	struct rs_conn *conn = rs_conn_of(base);
	struct rs_tx *tx = tx_new(conn, &conn->reads, 0);

	if (tx) {
		tx->id = id;
		tx->region = *advert;
		hold(conn, tx, payload, advert->len);
	}
}

bool rs_tx_withdraw(struct rio_srv_conn *base, __u64 id)
{
	struct rs_conn *conn = rs_conn_of(base);
	struct rs_tx *tx;

	list_for_each_entry(tx, &conn->reads, node)
		if (tx->id == id) {
			rs_tx_free(conn, tx);
			return true;
		}
	return false;
}

static void read_again(struct rs_conn *conn, struct rs_tx *tx)
{
	if (tx->second) {
		rs_conn_fail(conn, "its device completes READs that have not ended");
		return;
	}
	tx->second = true;
	list_move_tail(&tx->node, &conn->reads);
}

static void complete(struct rs_conn *conn, struct rs_tx *tx)
{
	bool read = rs_tx_is_read(tx);
	uint64_t id = tx->id;

	conn->sq_room += rs_tx_nr_wrs(tx);
	conn->read_room += read;
	conn->arrived |= read;
	/* Control frames flow even to a peer that starves everything else. */
	if (list_empty(&conn->ordinary) || tx->ordinary)
		conn->moved_at = conn->loop->now;
	if (read && rio_tail_is_marked(rs_tx_sink_end(tx), tx->region.len, tx->second)) {
		read_again(conn, tx);
		return;
	}
	if (read && tx->own)
		rio_payload_write(&tx->payload->base, tx->own->base.data, tx->region.len);
	rs_tx_free(conn, tx);
	if (read)
		conn->srv->events->pulled(conn->owner, id);
}

static void complete_through(struct rs_conn *conn, struct rs_tx *last)
{
	struct rs_tx *tx;

	list_for_each_entry(tx, &conn->posted, node) {
		if (tx == last || rs_tx_is_read(last))
			break;
		if (tx->silent)
			complete(conn, tx);
	}
	complete(conn, last);
}

/* A WRITE has no transmission of its own: the SEND behind it accounts for both. */
void rs_tx_reap(struct rs_conn *conn)
{
	struct ibv_wc wcs[RS_BATCH];
	int count = RS_BATCH;

	while (count == RS_BATCH && !list_empty(&conn->posted)) {
		count = ibv_poll_cq(conn->send.cq, RS_BATCH, wcs);
		if (count < 0)
			rs_conn_fail(conn, "cannot poll for sends");
		for (int i = 0; i < count && rs_conn_alive(conn); i++) {
			if (wcs[i].status != IBV_WC_SUCCESS)
				rs_conn_bad_completion(conn, &wcs[i]);
			else if (wcs[i].wr_id)
				complete_through(conn, (struct rs_tx *)(uintptr_t)wcs[i].wr_id);
		}
	}
}
