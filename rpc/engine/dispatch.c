// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The messages of an open lane. <rio/proto/slot.h> decides what each means for its slot,
 * and this file does it. A function that returns a string gives NULL, or the rule that
 * the client has broken.
 */
#include "internal.h"

static bool rio_dispatch_owns(const struct rio_engine_lane *lane, __u64 xid)
{
	return rio_xid_lane(xid) == lane->index && rio_xid_slot(xid) < lane->nr_slots;
}

static void rio_dispatch_drop_old_reply(struct rio_engine_slot *slot)
{
	if (slot->req && slot->req->state == RIO_REQUEST_CACHED &&
	    slot->rules.state != RIO_SLOT_CACHED)
		rio_req_free(slot->req);
}

/* A resend of a call that has no answer yet. Of what came with it, only the offer is of use. */
static const char *rio_dispatch_join(struct rio_engine_lane *lane, struct rio_engine_slot *slot,
				     struct rio_engine_transmission *sent)
{
	struct rio_engine_request *req = slot->req;
	bool running = req->state == RIO_REQUEST_RUNNING;
	__le64 xid = __cpu_to_le64(req->xid);

	/* The first offer cannot end before its advert, which is still needed. */
	if (!running && req->newest.offer.len)
		return "a second offer for a call that has not started";
	rio_engine_count(lane->engine, joins, 1);
	lane->conn->ops->ack(lane->conn, &sent->advert);
	if (running)
		rio_reply_release(req);
	req->newest.offer = sent->offer;
	req->newest.reply_max = sent->reply_max;
	if (running && slot->rules.state == RIO_SLOT_CANCELLED)
		rio_reply_release(req);
	rio_reply_wait(lane, &xid, 1);
	rio_req_plan_wait(req);
	return NULL;
}

static const char *rio_dispatch_call(struct rio_engine_lane *lane, const struct rio_frame_info *f)
{
	const struct rio_rpc_call_header *call = f->header;
	struct rio_engine_transmission sent = {
		.advert = f->advert, .offer = f->offer, .reply_max = __le32_to_cpu(call->reply_max),
	};
	__u64 xid = __le64_to_cpu(call->xid);
	enum rio_slot_verdict verdict;
	struct rio_engine_slot *slot;

	if (!rio_dispatch_owns(lane, xid))
		return "an xid outside the lane's slots";
	rio_engine_count(lane->engine, calls, 1);
	slot = rio_engine_slot(lane, xid);
	verdict = rio_slot_call(&slot->rules, rio_xid_seq(xid));
	rio_dispatch_drop_old_reply(slot);

	switch (verdict) {
	case RIO_SLOT_RUN:
		rio_req_begin(lane, f, &sent);
		return NULL;
	case RIO_SLOT_JOIN:
		return rio_dispatch_join(lane, slot, &sent);
	case RIO_SLOT_REPLY:
		rio_engine_count(lane->engine, replays, 1);
		rio_reply_answer(slot->req, &sent);
		return NULL;
	case RIO_SLOT_REPLY_STALE:
		rio_reply_error(lane, xid, &sent, RIO_RPC_E_STALE);
		return NULL;
	default:
		return "a new call in a busy slot";
	}
}

/* A pull that has begun cannot be taken back, so its end finishes the call instead. */
static void rio_dispatch_interrupt(struct rio_engine_lane *lane, struct rio_engine_request *req)
{
	if (req->state == RIO_REQUEST_RUNNING) {
		rio_reply_release(req);
		rio_req_plan_wait(req);
		lane->engine->ops->cancel(req);
	} else if (req->state == RIO_REQUEST_QUEUED ||
		   lane->conn->ops->withdraw(lane->conn, req->xid)) {
		rio_engine_finish(req);
	}
}

static const char *rio_dispatch_cancel(struct rio_engine_lane *lane, struct rio_engine_slot *slot,
				       __u64 xid)
{
	enum rio_slot_verdict verdict = rio_slot_cancel(&slot->rules, rio_xid_seq(xid));
	struct rio_engine_transmission none = {};

	rio_engine_count(lane->engine, cancels, 1);
	if (verdict == RIO_SLOT_VIOLATION)
		return "a new call in a busy slot";
	if (verdict == RIO_SLOT_REPLY_CANCELLED)
		rio_reply_error(lane, xid, &none, RIO_RPC_E_CANCELLED);
	else if (verdict == RIO_SLOT_INTERRUPT)
		rio_dispatch_interrupt(lane, slot->req);
	return NULL;
}

/* CANCEL and FORGET. */
static const char *rio_dispatch_list(struct rio_engine_lane *lane,
				     const union rio_rpc_header *header)
{
	const char *cause = NULL;
	unsigned int i;

	for (i = 0; !cause && i < __le16_to_cpu(header->list.count); i++) {
		__u64 xid = __le64_to_cpu(header->xids[i]);
		struct rio_engine_slot *slot;

		if (!rio_dispatch_owns(lane, xid))
			return "an xid outside the lane's slots";
		slot = rio_engine_slot(lane, xid);
		if (header->type == RIO_RPC_CANCEL)
			cause = rio_dispatch_cancel(lane, slot, xid);
		else
			rio_slot_forget(&slot->rules, rio_xid_seq(xid));
		rio_dispatch_drop_old_reply(slot);
	}
	return cause;
}

/* Take a message from a peer that has its lane. */
const char *rio_engine_dispatch(struct rio_engine_peer *peer, const struct rio_frame_info *frame)
{
	const union rio_rpc_header *header = frame->header;
	struct rio_engine_lane *lane = peer->lane;
	const char *cause = rio_rpc_check(frame);

	if (cause || !rio_engine_is_attached(peer) || READ_ONCE(lane->session->ending))
		return cause;

	switch (header->type) {
	case RIO_RPC_CALL:
		return rio_dispatch_call(lane, frame);
	case RIO_RPC_CANCEL:
	case RIO_RPC_FORGET:
		return rio_dispatch_list(lane, header);
	case RIO_RPC_GOODBYE:
		lane->engine->ops->end_session(lane->session);
		return NULL;
	default:
		return "a message that has no place on an open lane";
	}
}
