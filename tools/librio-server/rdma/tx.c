// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Transmissions: queueing them, and their completions.
 *
 * Control frames, ordinary frames and READs wait in three queues, as each needs
 * something else. Every work request is signalled: siw sends an unsignalled page by
 * reference, and completes a SEND before an earlier READ.
 */
#include <stdlib.h>

#include "private.h"

/*
 * A slot has at most a READ, a READ_ACK, a RELEASE, a WAIT and a reply on their way.
 * Only a peer that asks again and again without listening gets past this.
 */
static unsigned int backlog_max(const struct rs_conn *conn)
{
	return 256 + (conn->lane ? 5 * rs_lane_slots(conn->lane) : 0);
}

/* Return: NULL if the connection has failed, which leaves the caller nothing to do. */
static struct rs_tx *tx_new(struct rs_conn *conn, struct list_head *queue, uint8_t frame_type)
{
	struct rio_server *srv = conn->srv;
	struct rs_tx *tx;

	if (conn->nr_txs >= backlog_max(conn))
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
	tx->header.type = 0;
	tx->frame.type = frame_type;
	INIT_LIST_HEAD(&tx->node);
	list_move_tail(&tx->node, queue);
	if (!conn->nr_txs++) {
		conn->moved_at = srv->now;
		rs_tick_at(srv, srv->now + MIN(srv->config.stall_ms, RS_IDLE_MS));
	}
	rs_conn_wake(conn);
	return tx;
}

void rs_tx_free(struct rs_conn *conn, struct rs_tx *tx)
{
	rs_buf_put(conn->srv, &tx->head);
	rs_buf_put(conn->srv, &tx->payload);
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

/* Queues a message with a zeroed header, which the caller may fill in before it returns. */
struct rs_tx *rs_tx_message(struct rs_conn *conn, uint8_t type, size_t header_len)
{
	struct rs_tx *tx = tx_new(conn, type == RIO_RPC_REPLY ? &conn->ordinary : &conn->control,
				  RIO_FRAME_MESSAGE);

	if (tx) {
		memset(tx->header_bytes, 0, header_len);
		tx->header.type = type;
		tx->frame.header_len = header_len;
	}
	return tx;
}

/* A frame for the grant, a ping or a ping's answer, if no other is about to go. */
void rs_tx_credit(struct rs_conn *conn)
{
	struct rs_tx *tx = tx_new(conn, &conn->control, RIO_FRAME_CREDIT);

	if (tx && conn->ping_due) {
		tx->frame.flags = RIO_FRAME_F_PING;
		conn->ping_due = false;
		conn->srv->count.pings++;
	}
}

/* Makes @tx the frame that ends @region. */
void rs_tx_ends(struct rs_tx *tx, struct rio_remote *region)
{
	tx->frame.flags |= RIO_FRAME_F_ENDS;
	tx->frame.ends = region->addr;
	tx->region = *region;
	region->len = 0;
}

/* Ends @advert, unless it has ended. No READ of it may be under way. */
void rs_tx_ack(struct rs_conn *conn, struct rio_remote *advert)
{
	struct rs_tx *tx = advert->len ? tx_new(conn, &conn->control, RIO_FRAME_READ_ACK) : NULL;

	if (tx) {
		rs_tx_ends(tx, advert);
		conn->srv->count.read_acks++;
	}
}

struct rs_tx *rs_tx_read(struct rs_conn *conn, const struct rio_remote *advert,
			 struct rs_buf *sink)
{
	struct rs_tx *tx = tx_new(conn, &conn->reads, 0);

	if (tx) {
		tx->region = *advert;
		tx->payload = sink;
		sink->refs++;
	}
	return tx;
}

static void read_again(struct rs_conn *conn, struct rs_tx *tx)
{
	if (tx->second) {
		rs_conn_fail(conn, "its device completes READs that have not ended");
		return;
	}
	tx->second = true;
	tx->posted = false;
	list_move_tail(&tx->node, &conn->reads);
}

static void complete(struct rs_conn *conn, struct rs_tx *tx)
{
	struct rs_request *reader = tx->reader;

	conn->sq_room += rs_tx_nr_wrs(tx);
	if (rs_tx_is_read(tx))
		conn->read_room++;
	/* Control frames flow even to a peer that starves everything else. */
	if (list_empty(&conn->ordinary) || tx->header.type == RIO_RPC_REPLY)
		conn->moved_at = conn->srv->now;
	if (reader && rio_tail_is_marked(rs_tx_sink_end(tx), tx->region.len, tx->second)) {
		read_again(conn, tx);
		return;
	}
	rs_tx_free(conn, tx);
	if (reader)
		rs_request_pulled(reader);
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
				complete(conn, (struct rs_tx *)(uintptr_t)wcs[i].wr_id);
		}
	}
}
