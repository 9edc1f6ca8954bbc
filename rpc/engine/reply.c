// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * What the server says to a client, and how that ends a call's advert and offer.
 */
#include "internal.h"

void rio_reply_control(struct rio_srv_conn *conn, const void *header, size_t len)
{
	struct rio_srv_msg msg = { .header = header, .header_len = len, .control = true };

	conn->ops->send(conn, &msg);
}

/* Tell a peer why it is not served, and disconnect once it knows. */
void rio_reply_refuse(struct rio_engine *engine, struct rio_srv_conn *conn, enum rio_refusal reason)
{
	struct rio_rpc_notice notice = { .type = RIO_RPC_REFUSE, .reason = __cpu_to_le16(reason) };

	rio_engine_count(engine, refusals, 1);
	if (reason != RIO_REFUSE_MOVING)
		rio_engine_warn(engine, "refused %s: %s", conn->name, rio_refusal_text(reason));
	conn->ops->part(conn);
	rio_reply_control(conn, &notice, sizeof(notice));
	conn->ops->push(conn);
}

/* A frame ends one thing, so a reply stands in for the ack only if there is no offer. */
static void rio_reply_send(struct rio_engine_lane *lane, __u64 xid,
			   struct rio_engine_transmission *to, struct rio_rpc_reply_header *reply,
			   struct rio_srv_msg *msg)
{
	const struct rio_slot *rules = &rio_engine_slot(lane, xid)->rules;
	struct rio_srv_conn *conn = lane->conn;

	reply->type = RIO_RPC_REPLY;
	reply->xid = __cpu_to_le64(xid);
	if (rules->seq == rio_xid_seq(xid))
		reply->flags = (rules->ran ? RIO_RPC_REPLY_F_RAN : 0) |
			       (rules->state == RIO_SLOT_CACHED ? RIO_RPC_REPLY_F_CACHED : 0);
	if (__le16_to_cpu(reply->error) == RIO_RPC_E_RESOURCES && !rules->ran)
		rio_engine_warn(lane->engine,
				"refused a call of %s: out of memory, or its service cannot start the session",
				conn->name);
	msg->header = reply;
	msg->header_len = sizeof(*reply);
	if (to->offer.len) {
		conn->ops->ack(conn, &to->advert);
		msg->ends = &to->offer;
	} else if (to->advert.len) {
		rio_engine_count(lane->engine, acks_in_replies, 1);
		msg->ends = &to->advert;
	}
	rio_engine_count(lane->engine, replies, 1);
	conn->ops->send(conn, msg);
}

void rio_reply_error(struct rio_engine_lane *lane, __u64 xid, struct rio_engine_transmission *to,
		     enum rio_rpc_error error)
{
	struct rio_rpc_reply_header reply = { .error = __cpu_to_le16(error) };
	struct rio_srv_msg msg = {};

	rio_reply_send(lane, xid, to, &reply, &msg);
}

/* @to is the call's newest transmission, which may have less room than the first. */
void rio_reply_answer(struct rio_engine_request *req, struct rio_engine_transmission *to)
{
	const struct rio_engine_answer *answer = &req->answer;
	struct rio_rpc_reply_header reply = {
		.error = __cpu_to_le16(answer->error),
		.status = __cpu_to_le32(answer->status),
		.needed = __cpu_to_le32(answer->overlong),
	};
	struct rio_srv_msg msg = { .body = answer->results, .body_len = answer->results_len };

	if (answer->reply_len > min(to->reply_max, req->reply_max)) {
		reply.error = __cpu_to_le16(RIO_RPC_E_TOO_BIG);
		reply.needed = __cpu_to_le32(answer->reply_len);
	} else {
		msg.payload = req->reply;
		msg.len = answer->reply_len;
	}
	rio_reply_send(req->lane, req->xid, to, &reply, &msg);
}

static void rio_reply_list(struct rio_srv_conn *conn, __u8 type, const __le64 *xids,
			   unsigned int count, struct rio_remote *ends)
{
	struct rio_rpc_list list = { .type = type, .count = __cpu_to_le16(count) };
	struct rio_srv_msg msg = {
		.header = &list,
		.header_len = sizeof(list),
		.body = xids,
		.body_len = count * sizeof(*xids),
		.control = true,
		.ends = ends,
	};

	conn->ops->send(conn, &msg);
}

/* End the advert and the offer without an answer. */
void rio_reply_release(struct rio_engine_request *req)
{
	struct rio_srv_conn *conn = req->lane->conn;
	__le64 xid = __cpu_to_le64(req->xid);

	conn->ops->ack(conn, &req->newest.advert);
	if (req->newest.offer.len)
		rio_reply_list(conn, RIO_RPC_RELEASE, &xid, 1, &req->newest.offer);
}

void rio_reply_wait(struct rio_engine_lane *lane, const __le64 *xids, unsigned int count)
{
	if (!count)
		return;
	rio_engine_count(lane->engine, waits, count);
	rio_reply_list(lane->conn, RIO_RPC_WAIT, xids, count, NULL);
}
