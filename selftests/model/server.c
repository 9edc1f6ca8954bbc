// SPDX-License-Identifier: GPL-2.0
/* The server's moves. Each is an event for rpc/engine/, which decides what follows. */
#include "host.h"

static void dispatch(const struct frame *frame)
{
	union rio_rpc_header header = {};
	struct rio_frame_info info = { .type = RIO_FRAME_MESSAGE, .header = &header };
	__le64 xid = __cpu_to_le64(frame_xid(*frame));
	const char *cause;

	if (frame->type == CALL) {
		header.call = (struct rio_rpc_call_header) {
			.type = RIO_RPC_CALL,
			.flags = frame->shape & IDEMPOTENT ? RIO_RPC_CALL_F_IDEMPOTENT : 0,
			.xid = xid,
			.reply_max = __cpu_to_le32(frame->shape & OFFER ? LARGE : 0),
		};
		info.header_len = sizeof(header.call);
		if (frame->shape & ADVERT)
			info.advert = remote_of(frame->call, ADVERT);
		if (frame->shape & OFFER)
			info.offer = remote_of(frame->call, OFFER);
		info.payload_len = info.advert.len;
	} else {
		header.list.type = frame->type == CANCEL ? RIO_RPC_CANCEL : RIO_RPC_FORGET;
		header.list.count = __cpu_to_le16(1);
		header.xids[0] = xid;
		info.header_len = sizeof(header.list) + sizeof(xid);
	}
	host.about = frame;
	cause = rio_engine_dispatch(host.peer, &info);
	forbid(cause, cause);
}

/* The protocol allows this, and the client must cope, but the engine never does it. */
static void refuse_advert(struct server_conn *conn, struct frame call)
{
	struct frame end = { .slot = call.slot, .seq = call.seq, .call = call.call };

	end.type = READ_ACK;
	end.shape = ADVERT;
	end.error = RIO_RPC_E_RESOURCES;
	enqueue(conn->control, end);
	end.type = RELEASE;
	end.shape = OFFER;
	end.error = RIO_RPC_OK;
	if (call.shape & OFFER)
		enqueue(conn->control, end);
}

static bool may_meet(const struct place *at, struct frame frame)
{
	switch (at->choice) {
	case PLAINLY:
		return frame.type;
	case BEFORE_ITS_PULL:
		return frame.type == CANCEL && at->lane->server_slots[frame.slot].pulling;
	case WITH_NO_REQUEST:
		return frame.type == CALL && spend(&at->world->faults.refusals);
	case WITH_NO_PAYLOAD:
		return frame.type == CALL && frame.shape & (ADVERT | OFFER) &&
		       spend(&at->world->faults.refusals);
	default:
		return frame.type == CALL && frame.shape & ADVERT &&
		       spend(&at->world->faults.refusals);
	}
}

/* The choice is an enum arrival. */
enum urge server_receive(const struct place *at)
{
	struct server_conn *conn = &at->lane->server;
	struct frame frame = conn->coming[0];

	if (!may_meet(at, frame))
		return IMPOSSIBLE;
	receive("server", &conn->credits, conn->coming);
	if (at->choice == ADVERT_REFUSED) {
		refuse_advert(conn, frame);
	} else if (frame.type != CREDIT) {
		host_enter(at);
		host.pull_has_begun = at->choice != BEFORE_ITS_PULL;
		host.lacks_request = at->choice == WITH_NO_REQUEST;
		host.lacks_payload = at->choice == WITH_NO_PAYLOAD;
		dispatch(&frame);
		host_leave();
	}
	return at->choice > BEFORE_ITS_PULL ? OPTIONAL : PROMPT;
}

enum urge server_pulled(const struct place *at)
{
	struct server_slot *slot = &at->lane->server_slots[at->slot];
	const struct client_conn *client = &at->lane->client;

	if (!slot->pulling)
		return IMPOSSIBLE;
	tell("the server has read the payload of call %u", slot->call);
	forbid(client->open && !(client->sent[slot->call].exposed & ADVERT),
	       "the server reads a region that has ended");
	slot->pulling = false;
	host_enter(at);
	rio_engine_pulled(host.peer, rio_xid(0, at->slot, slot->seq));
	host_leave();
	return PROMPT;
}

enum urge server_answer(const struct place *at)
{
	struct server_slot *slot = &at->lane->server_slots[at->slot];
	struct rio_engine_request *req;

	if (!slot->handler)
		return IMPOSSIBLE;
	tell("the handler of call %u ends", slot->call);
	slot->handler = false;
	host_enter(at);
	req = host.engine_lane->slots[at->slot].req;
	rio_engine_set_answer(req, slot->call, NULL, 0, req->reply_max);
	rio_engine_finish(req);
	host_leave();
	return SLOW;
}

enum urge server_tick(const struct place *at)
{
	const struct server_slot *slots = at->lane->server_slots;

	if (!at->lane->server.open || !(slots[0].job || slots[SLOTS_MAX - 1].job) ||
	    !spend(&at->world->faults.ticks))
		return IMPOSSIBLE;
	tell("the server's timers run out");
	host_enter(at);
	host.engine_lane->now = 1;
	rio_engine_tick(host.peer);
	host_leave();
	return OPTIONAL;
}

/* No correct server does this, but the client must not be fooled. */
enum urge server_stray(const struct place *at)
{
	struct server_conn *conn = &at->lane->server;
	unsigned int seq = at->lane->server_slots[at->slot].seq;

	if (!conn->open || seq < 2 || !spend(&at->world->faults.strays))
		return IMPOSSIBLE;
	tell("the server repeats an old reply");
	enqueue(conn->replies, ((struct frame) {
		.type = REPLY, .slot = at->slot, .seq = seq - 1, .stray = true
	}));
	return OPTIONAL;
}

enum urge server_send(const struct place *at)
{
	struct server_conn *conn = &at->lane->server;

	if (!conn->open || !rio_credits_may_send(&conn->credits, true))
		return IMPOSSIBLE;
	if (conn->control[0].type)
		send_to_client(at->lane, dequeue(conn->control));
	else if (conn->replies[0].type && rio_credits_may_send(&conn->credits, false))
		send_to_client(at->lane, dequeue(conn->replies));
	else if (rio_credits_update_due(&conn->credits))
		send_to_client(at->lane, (struct frame) { .type = CREDIT });
	else
		return IMPOSSIBLE;
	return PROMPT;
}

void server_detach(const struct place *at)
{
	host_enter(at);
	conn_ops.close(host.conn);
	rio_engine_closed(host.peer);
	host_leave();
}

/* A HELLO arrives on a new connection. The server may still have the old one. */
void server_greet(const struct place *at)
{
	struct rio_rpc_hello hello = {
		.type = RIO_RPC_HELLO,
		.slots = __cpu_to_le16(bounds.slots),
		.generation = __cpu_to_le64(2),
	};
	struct rio_frame_info info = { .header = &hello, .header_len = sizeof(hello) };
	const char *cause;

	host_enter(at);
	host_accept();
	cause = rio_engine_handshake(host.peer, &info, 0);
	forbid(cause || !host.peer->lane, "a handshake fails");
	rio_engine_attach(host.peer);
	forbid(!host.welcomed_to || (host.welcomed_to != OLD_EPOCH) != at->lane->epoch_changed,
	       "a client is welcomed to the wrong epoch");
	host_leave();
}
