// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The messages of an open lane. <rio/proto/slot.h> decides; this file obeys. */
#include "rpc.h"

static struct rs_slot *find_slot(struct rs_conn *conn, uint64_t xid)
{
	struct rs_lane *lane = conn->lane;

	if (rio_xid_lane(xid) == lane->index && rio_xid_slot(xid) < lane->nr_slots)
		return rs_slot_of(lane, xid);
	rs_conn_violation(conn, "an xid outside the lane's slots");
	return NULL;
}

static void drop_old_reply(struct rs_slot *slot)
{
	if (slot->req && slot->req->state == RS_REQUEST_CACHED &&
	    slot->rules.state != RIO_SLOT_CACHED)
		rs_request_free(slot->req);
}

static void plan_notice(struct rs_request *req)
{
	struct rs_lane *lane = req->lane;
	struct rio_server *srv = lane->session->srv;

	req->notice_at = lane->wait_ms ? srv->now + lane->wait_ms : RS_NEVER;
	rs_tick_at(srv, req->notice_at);
}

static enum rio_rpc_error find_service(const struct rio_server *srv,
				       const struct rio_rpc_call_header *call,
				       const struct rio_service **found)
{
	enum rio_rpc_error error = RIO_RPC_E_SERVICE;

	for (unsigned int i = 0; error && i < srv->nr_services; i++) {
		const struct rio_service *service = &srv->services[i];

		error = rio_rpc_match(call, service->id, service->version, service->nr_procedures,
				      error);
		*found = service;
	}
	return error;
}

static void run_call(struct rs_conn *conn, struct rs_slot *slot, const struct rio_frame_info *frame,
		     struct rs_regions *regions)
{
	const struct rio_rpc_call_header *call = frame->header;
	const struct rio_service *service = NULL;
	enum rio_rpc_error error = find_service(conn->srv, call, &service);
	struct rs_request *req = error ? NULL : rs_request_new(conn->lane, frame);

	if (!req) {
		rio_slot_finish(&slot->rules, true);
		rs_send_error(conn->lane, __le64_to_cpu(call->xid), regions,
			      error ?: RIO_RPC_E_RESOURCES, slot->rules.ran);
		return;
	}
	slot->req = req;
	req->service = service;
	req->regions = *regions;
	plan_notice(req);
	rs_request_submit(req, frame->payload);
}

/* The payload is here or on its way, so only the new offer is of use. */
static void join_call(struct rs_conn *conn, struct rs_slot *slot, struct rs_regions *regions)
{
	struct rs_request *req = slot->req;

	conn->srv->count.joins++;
	rs_tx_ack(conn, &regions->advert);
	if (req->state == RS_REQUEST_RUNNING) {
		rs_send_release(conn, req->pub.xid, &req->regions);
	} else if (req->regions.offer.len) {
		/* The first offer cannot end before its advert, which is still needed. */
		rs_conn_violation(conn, "a second offer for a call that has not started");
		return;
	}
	req->regions.offer = regions->offer;
	req->regions.reply_max = regions->reply_max;
	if (slot->rules.state == RIO_SLOT_CANCELLED && req->state == RS_REQUEST_RUNNING)
		rs_send_release(conn, req->pub.xid, &req->regions);
	rs_send_wait(conn, NULL, req->pub.xid);
	plan_notice(req);
}

static void take_call(struct rs_conn *conn, const struct rio_frame_info *frame)
{
	const struct rio_rpc_call_header *call = frame->header;
	struct rs_regions regions = { frame->advert, frame->offer, __le32_to_cpu(call->reply_max) };
	uint64_t xid = __le64_to_cpu(call->xid);
	struct rs_slot *slot = find_slot(conn, xid);
	enum rio_slot_verdict verdict;

	if (!slot)
		return;
	if (regions.advert.len && !conn->read_depth) {
		rs_conn_violation(conn, "an advert on a connection that allows no READ");
		return;
	}
	conn->srv->count.calls++;
	verdict = rio_slot_call(&slot->rules, rio_xid_seq(xid));
	drop_old_reply(slot);
	switch (verdict) {
	case RIO_SLOT_RUN:
		run_call(conn, slot, frame, &regions);
		break;
	case RIO_SLOT_JOIN:
		join_call(conn, slot, &regions);
		break;
	case RIO_SLOT_REPLY:
		conn->srv->count.replays++;
		rs_send_answer(slot->req, &regions, true);
		break;
	case RIO_SLOT_REPLY_STALE:
		rs_send_error(conn->lane, xid, &regions, RIO_RPC_E_STALE,
			      slot->rules.seq == rio_xid_seq(xid) && slot->rules.ran);
		break;
	default:
		rs_conn_violation(conn, "a new call in a busy slot");
	}
}

static void take_cancel(struct rs_conn *conn, struct rs_slot *slot, uint64_t xid)
{
	enum rio_slot_verdict verdict = rio_slot_cancel(&slot->rules, rio_xid_seq(xid));
	struct rs_regions none = {};
	struct rs_request *req;

	conn->srv->count.cancels++;
	drop_old_reply(slot);
	req = slot->req;
	if (verdict == RIO_SLOT_VIOLATION) {
		rs_conn_violation(conn, "a new call in a busy slot");
	} else if (verdict == RIO_SLOT_REPLY_CANCELLED) {
		rs_send_error(conn->lane, xid, &none, RIO_RPC_E_CANCELLED, slot->rules.ran);
	} else if (verdict != RIO_SLOT_INTERRUPT) {
		return;
	} else if (req->state == RS_REQUEST_RUNNING) {
		rs_send_release(conn, xid, &req->regions);
		plan_notice(req);
		rs_request_interrupt(req);
	} else if (!req->read || !req->read->posted) {
		/* A READ that the device has cannot be recalled. Its end finishes the call. */
		rs_request_abort(req);
	}
}

static void take_list(struct rs_conn *conn, const union rio_rpc_header *msg)
{
	for (unsigned int i = 0; i < __le16_to_cpu(msg->list.count); i++) {
		uint64_t xid = __le64_to_cpu(msg->xids[i]);
		struct rs_slot *slot = conn->state == RS_CONN_OPEN ? find_slot(conn, xid) : NULL;

		if (!slot)
			return;
		if (msg->type == RIO_RPC_CANCEL) {
			take_cancel(conn, slot, xid);
		} else {
			rio_slot_forget(&slot->rules, rio_xid_seq(xid));
			drop_old_reply(slot);
		}
	}
}

void rs_call_receive(struct rs_conn *conn, const struct rio_frame_info *frame)
{
	const union rio_rpc_header *msg = frame->header;

	switch (msg->type) {
	case RIO_RPC_CALL:
		take_call(conn, frame);
		break;
	case RIO_RPC_CANCEL:
	case RIO_RPC_FORGET:
		take_list(conn, msg);
		break;
	case RIO_RPC_GOODBYE:
		rs_session_end(conn->lane->session, RIO_REFUSE_NONE);
		break;
	default:
		rs_conn_violation(conn, "a message that has no place on an open lane");
	}
}

/* Tells the client which of its calls are slow, and ends their adverts. */
void rs_lane_tick(struct rs_lane *lane)
{
	struct rs_conn *conn = lane->conn;
	struct rio_server *srv = conn->srv;
	/* While notices cannot leave, more of them would tell nothing new. */
	bool blocked = !list_empty(&conn->control);
	struct rs_tx *notice = NULL;
	struct rs_request *req;

	list_for_each_entry(req, &lane->active, node) {
		if (rs_slot_of(lane, req->pub.xid)->rules.demand != RIO_SLOT_ASKED)
			continue;
		if (req->state == RS_REQUEST_RUNNING && req->regions.advert.len &&
		    rs_due(srv, MIN(req->notice_at, req->started_at + RIO_SERVER_ACK_DELAY_MS)))
			rs_tx_ack(conn, &req->regions.advert);
		if (!rs_due(srv, req->notice_at))
			continue;
		if (!blocked)
			notice = rs_send_wait(conn, notice, req->pub.xid);
		plan_notice(req);
	}
}
