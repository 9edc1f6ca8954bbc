// SPDX-License-Identifier: GPL-2.0
/*
 * The messages of an open lane: <rio/proto/slot.h> decides, and this file obeys.
 * A function that returns a string gives NULL, or the rule that was broken.
 */
#include "private.h"

static bool rio_srv_owns(const struct rio_srv_lane *lane, u64 xid)
{
	return rio_xid_lane(xid) == lane->index && rio_xid_slot(xid) < lane->nr_slots;
}

static void rio_srv_drop_old_reply(struct rio_srv_slot *slot)
{
	if (slot->req && slot->req->state == RIO_REQUEST_CACHED &&
	    slot->rules.state != RIO_SLOT_CACHED)
		rio_srv_request_free(slot->req);
}

static void rio_srv_run(struct rio_srv_lane *lane, const struct rio_frame_info *f,
			struct rio_srv_regions *regions)
{
	const struct rio_rpc_server *server = lane->session->server;
	const struct rio_rpc_call_header *call = f->header;
	enum rio_rpc_error error = RIO_RPC_E_SERVICE;
	const struct rio_rpc_service *service;
	u64 xid = le64_to_cpu(call->xid);
	struct rio_srv_request *req;

	for (service = server->services; service < server->services + server->nr_services;
	     service++) {
		error = rio_rpc_match(call, service->id, service->version, service->nr_procedures,
				      error);
		if (!error)
			break;
	}
	req = error ? NULL : rio_srv_request_alloc(lane, service, f);
	if (!req) {
		rio_slot_finish(&rio_srv_slot(lane, xid)->rules, true);
		rio_srv_send_error(lane, xid, regions, error ?: RIO_RPC_E_RESOURCES);
		return;
	}
	req->regions = *regions;
	rio_srv_request_submit(req, f->payload);
}

/* The payload is here or on its way, so only the new offer is of use. */
static const char *rio_srv_join(struct rio_srv_slot *slot, struct rio_srv_regions *regions)
{
	struct rio_srv_request *req = slot->req;
	bool running = req->state == RIO_REQUEST_RUNNING;

	/* The first offer cannot end before its advert, which is still needed. */
	if (!running && req->regions.offer.len)
		return "a second offer for a call that has not started";
	rio_stat_inc(server_joins);
	rio_rdma_srv_ack(req->lane->link, &regions->advert);
	if (running)
		rio_srv_send_release(req);
	req->regions.offer = regions->offer;
	req->regions.reply_max = regions->reply_max;
	if (running && slot->rules.state == RIO_SLOT_CANCELLED)
		rio_srv_send_release(req);
	rio_srv_send_wait(req);
	return NULL;
}

static const char *rio_srv_call(struct rio_srv_lane *lane, const struct rio_frame_info *f)
{
	const struct rio_rpc_call_header *call = f->header;
	struct rio_srv_regions regions = { f->advert, f->offer, le32_to_cpu(call->reply_max) };
	u64 xid = le64_to_cpu(call->xid);
	enum rio_slot_verdict verdict;
	struct rio_srv_slot *slot;

	if (!rio_srv_owns(lane, xid))
		return "an xid outside the lane's slots";
	rio_stat_inc(server_calls);
	slot = rio_srv_slot(lane, xid);
	verdict = rio_slot_call(&slot->rules, rio_xid_seq(xid));
	rio_srv_drop_old_reply(slot);

	switch (verdict) {
	case RIO_SLOT_RUN:
		rio_srv_run(lane, f, &regions);
		return NULL;
	case RIO_SLOT_JOIN:
		return rio_srv_join(slot, &regions);
	case RIO_SLOT_REPLY:
		rio_stat_inc(server_replays);
		rio_srv_send_answer(slot->req, &regions);
		return NULL;
	case RIO_SLOT_REPLY_STALE:
		rio_srv_send_error(lane, xid, &regions, RIO_RPC_E_STALE);
		return NULL;
	default:
		return "a new call in a busy slot";
	}
}

static const char *rio_srv_cancel(struct rio_srv_lane *lane, struct rio_srv_slot *slot, u64 xid)
{
	enum rio_slot_verdict verdict = rio_slot_cancel(&slot->rules, rio_xid_seq(xid));
	struct rio_srv_regions none = {};

	rio_stat_inc(server_cancels);
	if (verdict == RIO_SLOT_VIOLATION)
		return "a new call in a busy slot";
	if (verdict == RIO_SLOT_REPLY_CANCELLED)
		rio_srv_send_error(lane, xid, &none, RIO_RPC_E_CANCELLED);
	if (verdict != RIO_SLOT_INTERRUPT)
		return NULL;

	/* A READ cannot be recalled, so a call that is being pulled finishes after it. */
	if (slot->req->state == RIO_REQUEST_QUEUED) {
		rio_srv_request_finish(slot->req);
	} else if (slot->req->state == RIO_REQUEST_RUNNING) {
		rio_srv_send_release(slot->req);
		rio_srv_request_interrupt(slot->req);
	}
	return NULL;
}

static const char *rio_srv_list(struct rio_srv_lane *lane, const union rio_rpc_header *header)
{
	const char *cause = NULL;
	unsigned int i;

	for (i = 0; !cause && i < le16_to_cpu(header->list.count); i++) {
		u64 xid = le64_to_cpu(header->xids[i]);
		struct rio_srv_slot *slot;

		if (!rio_srv_owns(lane, xid))
			return "an xid outside the lane's slots";
		slot = rio_srv_slot(lane, xid);
		if (header->type == RIO_RPC_CANCEL)
			cause = rio_srv_cancel(lane, slot, xid);
		else
			rio_slot_forget(&slot->rules, rio_xid_seq(xid));
		rio_srv_drop_old_reply(slot);
	}
	return cause;
}

const char *rio_srv_dispatch(struct rio_srv_lane *lane, const struct rio_frame_info *f)
{
	struct rio_rpc_server *server = lane->session->server;
	const union rio_rpc_header *header = f->header;

	/* The session's work is about to take the connection away. */
	if (READ_ONCE(lane->session->ending))
		return NULL;

	switch (header->type) {
	case RIO_RPC_CALL:
		return rio_srv_call(lane, f);
	case RIO_RPC_CANCEL:
	case RIO_RPC_FORGET:
		return rio_srv_list(lane, header);
	case RIO_RPC_GOODBYE:
		mutex_lock(&server->lock);
		rio_srv_session_end(lane->session, RIO_REFUSE_NONE);
		mutex_unlock(&server->lock);
		return NULL;
	default:
		return "a message that has no place on an open lane";
	}
}
