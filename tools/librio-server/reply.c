// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* What the server says about a call, and how that ends the call's regions. */
#include "rpc.h"

/* A SEND invalidates one rkey, so a reply stands in for the ack only without an offer. */
static struct rs_tx *send_reply(struct rs_conn *conn, uint64_t xid, struct rs_regions *regions,
				enum rio_rpc_error error, uint8_t flags)
{
	struct rs_tx *tx;

	if (error == RIO_RPC_E_RESOURCES && !(flags & RIO_RPC_REPLY_F_RAN))
		rs_log(conn->srv, LOG_WARNING,
		       "refused a call of %s: out of memory, or its service cannot start the session",
		       conn->peer);
	if (regions->offer.len)
		rs_tx_ack(conn, &regions->advert);
	tx = rs_tx_message(conn, RIO_RPC_REPLY, sizeof(struct rio_rpc_reply_header));
	if (!tx)
		return NULL;
	if (regions->offer.len) {
		rs_tx_ends(tx, &regions->offer);
	} else if (regions->advert.len) {
		rs_tx_ends(tx, &regions->advert);
		conn->srv->count.acks_in_replies++;
	}
	tx->header.reply.flags = flags;
	tx->header.reply.error = __cpu_to_le16(error);
	tx->header.reply.xid = __cpu_to_le64(xid);
	conn->srv->count.replies++;
	return tx;
}

void rs_send_error(struct rs_lane *lane, uint64_t xid, struct rs_regions *regions,
		   enum rio_rpc_error error, bool ran)
{
	send_reply(lane->conn, xid, regions, error, ran ? RIO_RPC_REPLY_F_RAN : 0);
}

void rs_log_overlong(const struct rs_request *req)
{
	const struct rio_server_session *session = req->pub.session;

	rs_log(session->srv, LOG_WARNING,
	       "failed a call of %s: service %u version %u procedure %u gave %u bytes of results, and the most is %u",
	       session->peer, req->service->id, req->service->version, req->pub.procedure,
	       req->answer.overlong, RIO_RPC_ARGS_MAX);
}

/* @regions are those of the newest transmission, which may have less room than the first. */
void rs_send_answer(struct rs_request *req, struct rs_regions *regions, bool cached)
{
	const struct rs_answer *answer = &req->answer;
	bool ran = rs_slot_of(req->lane, req->pub.xid)->rules.ran;
	bool too_big = answer->reply_len > MIN(regions->reply_max, req->pub.reply_max);
	struct rs_tx *tx;

	tx = send_reply(req->lane->conn, req->pub.xid, regions,
			too_big ? RIO_RPC_E_TOO_BIG : answer->error,
			(ran ? RIO_RPC_REPLY_F_RAN : 0) | (cached ? RIO_RPC_REPLY_F_CACHED : 0));
	if (!tx)
		return;
	tx->header.reply.status = __cpu_to_le32(answer->status);
	memcpy(tx->header_bytes + tx->frame.header_len, answer->results, answer->results_len);
	tx->frame.header_len += answer->results_len;
	tx->header.reply.needed = __cpu_to_le32(too_big ? answer->reply_len : answer->overlong);
	if (!too_big && answer->reply_len) {
		tx->frame.payload_len = answer->reply_len;
		if (answer->reply_len > RIO_INLINE_MAX)
			tx->frame.flags |= RIO_FRAME_F_WRITTEN;
		tx->payload = req->reply;
		tx->payload->refs++;
	}
}

static void add_xid(struct rs_tx *tx, uint64_t xid)
{
	unsigned int count = __le16_to_cpu(tx->header.list.count);

	tx->header.xids[count] = __cpu_to_le64(xid);
	tx->header.list.count = __cpu_to_le16(count + 1);
	tx->frame.header_len += sizeof(xid);
}

/* Ends both regions without an answer. */
void rs_send_release(struct rs_conn *conn, uint64_t xid, struct rs_regions *regions)
{
	struct rs_tx *tx;

	rs_tx_ack(conn, &regions->advert);
	if (!regions->offer.len)
		return;
	tx = rs_tx_message(conn, RIO_RPC_RELEASE, sizeof(struct rio_rpc_list));
	if (tx) {
		add_xid(tx, xid);
		rs_tx_ends(tx, &regions->offer);
	}
}

/* Adds @xid to the unposted WAIT @tx, or to a new one. Return: the one that has it. */
struct rs_tx *rs_send_wait(struct rs_conn *conn, struct rs_tx *tx, uint64_t xid)
{
	if (!tx || __le16_to_cpu(tx->header.list.count) == RIO_RPC_XIDS_MAX)
		tx = rs_tx_message(conn, RIO_RPC_WAIT, sizeof(struct rio_rpc_list));
	if (tx) {
		add_xid(tx, xid);
		conn->srv->count.waits++;
	}
	return tx;
}
