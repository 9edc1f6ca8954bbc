// SPDX-License-Identifier: GPL-2.0
/*
 * Messages from the server after the handshake. Each function returns NULL, or
 * the rule that the message breaks. Nothing here allocates.
 */
#include "receive.h"

static void rio_take_results(struct rio_rpc_slot *slot, const struct rio_frame_info *f)
{
	const struct rio_rpc_reply_header *reply = f->header;
	struct rio_rpc_call *call = slot->call;

	call->outcome = RIO_RPC_RAN;
	call->status = le32_to_cpu(reply->status);
	call->results_len = f->header_len - sizeof(*reply);
	call->reply_len = reply->error ? le32_to_cpu(reply->needed) : f->payload_len;
	call->error = reply->error ? -EMSGSIZE : 0;

	if (call->results_len > call->results_max)
		call->error = -EMSGSIZE;
	else if (call->results_len)
		memcpy(call->results, reply + 1, call->results_len);
	if (f->payload && f->payload_len)
		rio_buf_write(&slot->offer.buf, f->payload, f->payload_len);
}

static void rio_take_reply(struct rio_rpc_slot *slot, const struct rio_frame_info *f)
{
	const struct rio_rpc_reply_header *reply = f->header;
	unsigned int error = le16_to_cpu(reply->error);
	struct rio_rpc_call *call = slot->call;

	if (error == RIO_RPC_OK || error == RIO_RPC_E_TOO_BIG) {
		rio_take_results(slot, f);
		return;
	}
	/* A caller that gave up keeps its own reason. */
	if (error == RIO_RPC_E_RESOURCES && reply->needed)
		call->error = call->error ?: -EOVERFLOW;
	else
		call->error = call->error ?: rio_rpc_errno(error);
	if (reply->flags & RIO_RPC_REPLY_F_RAN || error == RIO_RPC_E_STALE || call->repeated)
		call->outcome = RIO_RPC_MAY_HAVE_RUN;
	else
		call->outcome = RIO_RPC_DID_NOT_RUN;
}

static const char *rio_check_reply(const struct rio_rpc_slot *slot, const struct rio_frame_info *f)
{
	if (slot->state == RIO_CALL_ACTIVE && !slot->msg.posted)
		return "a reply to a call that was not sent";
	if (slot->msg.state == RIO_MSG_HELD)
		return "a reply before its READ_ACK";
	if (slot->offer.exposed)
		return "a reply that leaves its offer in use";
	if (f->payload_len > slot->offer.buf.len)
		return "a reply larger than its buffer";
	return NULL;
}

static const char *rio_receive_reply(struct rio_rpc_lane *lane, const struct rio_frame_info *f,
				     u64 ended)
{
	const struct rio_rpc_reply_header *reply = f->header;
	u64 xid = le64_to_cpu(reply->xid);
	struct rio_rpc_slot *slot = rio_slot_find(&lane->table, xid);
	const char *cause;

	if (ended && ended != xid)
		return "a reply that ends another call's region";
	if (!slot) {
		rio_stat_inc(unmatched_replies);
		trace_rio_unmatched_reply(lane->id.conn, xid);
		pr_warn_ratelimited("%pISpc: a reply with xid 0x%llx matches no call\n",
				    lane->id.peer, xid);
		return NULL;
	}
	cause = rio_check_reply(slot, f);
	if (cause)
		return cause;

	rio_stat_inc(replies);
	if (slot->state == RIO_CALL_ORPHANED)
		rio_stat_inc(late_replies);
	else
		rio_take_reply(slot, f);
	rio_slot_replied(&lane->table, slot, reply->flags & RIO_RPC_REPLY_F_CACHED);
	lane->answered = true;
	return NULL;
}

static void rio_receive_wait(struct rio_rpc_lane *lane, const union rio_rpc_header *header)
{
	unsigned int i;

	for (i = 0; i < le16_to_cpu(header->list.count); i++) {
		u64 xid = le64_to_cpu(header->xids[i]);
		struct rio_rpc_slot *slot = rio_slot_find(&lane->table, xid);

		if (!slot)
			continue;
		rio_stat_inc(wait_notices);
		trace_rio_call_wait(lane->id.conn, slot->xid);
		rio_slot_heard(&lane->table, slot);
	}
}

static const char *rio_receive_release(struct rio_rpc_lane *lane,
				       const union rio_rpc_header *header, u64 ended)
{
	struct rio_rpc_slot *slot = rio_slot_find(&lane->table, ended);

	if (!slot || ended != le64_to_cpu(header->xids[0]))
		return "a release that ends another call's region";
	rio_slot_event(&lane->table, slot, RIO_CALL_UNEXPOSED);
	return NULL;
}

const char *rio_lane_receive(struct rio_rpc_lane *lane, const struct rio_frame_info *f, u64 ended)
{
	const union rio_rpc_header *header = f->header;

	switch (header->type) {
	case RIO_RPC_REPLY:
		return rio_receive_reply(lane, f, ended);
	case RIO_RPC_WAIT:
		rio_receive_wait(lane, header);
		return NULL;
	case RIO_RPC_RELEASE:
		return rio_receive_release(lane, header, ended);
	case RIO_RPC_DRAIN:
		if (lane->state == RIO_LANE_UP)
			lane->state = RIO_LANE_DRAINING;
		lane->blameless = true;
		return NULL;
	default:
		return "a message out of turn";
	}
}
