// SPDX-License-Identifier: GPL-2.0
/* The server's slots and handlers, around <rio/proto/slot.h>. */
#include "world.h"

/* One slot, unpacked for the rules. */
struct view {
	struct world *world;
	struct lane *lane;
	unsigned int index;
	struct server_slot *slot;
	struct rio_slot rules;
};

static struct view unpack(const struct place *at, unsigned int index)
{
	struct server_slot *slot = &at->lane->server_slots[index];

	return (struct view) {
		at->world, at->lane, index, slot, { slot->seq, slot->state, slot->link, slot->ran }
	};
}

static void pack(const struct view *v)
{
	struct server_slot *slot = v->slot;

	slot->seq = v->rules.seq;
	slot->state = v->rules.state;
	slot->link = v->rules.demand;
	slot->ran = v->rules.ran;
	forbid(rio_slot_busy(&v->rules) != !!slot->job, "a slot's state belies its handler");
}

static struct frame frame_for(const struct view *v, enum frame_type type, struct frame about)
{
	return (struct frame) {
		.type = type, .slot = v->index, .seq = about.seq, .call = about.call
	};
}

/* Stands for the frames that began the slot's present call. */
static struct frame present(const struct view *v)
{
	return (struct frame) { .seq = v->rules.seq, .call = v->slot->call };
}

static void end_region(struct view *v, unsigned int region, struct frame about)
{
	struct frame frame = frame_for(v, region == ADVERT ? READ_ACK : RELEASE, about);

	if (!(v->slot->regions & region))
		return;
	v->slot->regions &= ~region;
	frame.shape = region;
	frame.error = about.error;
	enqueue(v->lane->server.control, frame);
}

static void reply(struct view *v, struct frame about, enum rio_rpc_error error)
{
	struct frame frame = frame_for(v, REPLY, about);

	forbid(!v->lane->server.open, "a reply goes to a connection that is gone");
	if (v->slot->regions & OFFER)
		end_region(v, ADVERT, about);
	frame.shape = v->slot->regions;
	frame.error = error;
	frame.ran = v->rules.ran;
	frame.cached = v->rules.state == RIO_SLOT_CACHED;
	v->slot->regions = 0;
	enqueue(v->lane->server.replies, frame);
}

/* @result is what a fresh or cached reply says. */
static void obey(struct view *v, enum rio_slot_verdict verdict, struct frame about,
		 enum rio_rpc_error result)
{
	forbid(verdict == RIO_SLOT_VIOLATION, "a new call arrives in a busy slot");
	coverage.verdict[verdict] = true;

	switch (verdict) {
	case RIO_SLOT_RUN:
		forbid(v->slot->job, "a call runs beside another in its slot");
		v->slot->job = FETCHING;
		v->slot->call = about.call;
		v->slot->idempotent = about.shape & IDEMPOTENT;
		break;
	case RIO_SLOT_JOIN:
		end_region(v, ADVERT, about);
		enqueue(v->lane->server.control, frame_for(v, WAIT, about));
		break;
	case RIO_SLOT_REPLY:
		reply(v, present(v), result);
		break;
	case RIO_SLOT_REPLY_STALE:
		reply(v, about, RIO_RPC_E_STALE);
		break;
	case RIO_SLOT_REPLY_CANCELLED:
		reply(v, about, RIO_RPC_E_CANCELLED);
		break;
	case RIO_SLOT_INTERRUPT:
		/* A READ under way has to end first. */
		if (v->slot->job == HANDLING) {
			end_region(v, ADVERT, about);
			end_region(v, OFFER, about);
		}
		break;
	default:
		break;
	}
}

static void finish(struct view *v, bool repeatable, enum rio_rpc_error result)
{
	v->slot->job = IDLE;
	v->slot->idempotent = false;
	obey(v, rio_slot_finish(&v->rules, repeatable), present(v), result);
}

static void start_handler(struct view *v)
{
	struct call *call = &v->world->calls[v->slot->call];

	if (!rio_slot_start(&v->rules)) {
		finish(v, true, RIO_RPC_E_CANCELLED);
		return;
	}
	tell("the handler of call %u starts", v->slot->call);
	forbid(call->stage == SETTLED || call->stage == REQUEUED,
	       "a call runs after it has left its slot");
	forbid(call->ran && !(call->shape & IDEMPOTENT), "a call runs twice");
	call->ran = true;
	v->slot->job = HANDLING;
}

enum refusal { ACCEPT, REFUSE_CALL, REFUSE_PAYLOAD };

static void take_call(struct view *v, struct frame call, enum refusal refusal)
{
	enum rio_slot_verdict verdict;

	forbid(v->slot->regions, "the server holds regions of a slot's earlier call");
	v->slot->regions = call.shape & (ADVERT | OFFER);
	if (refusal == REFUSE_PAYLOAD) {
		call.error = RIO_RPC_E_RESOURCES;
		end_region(v, ADVERT, call);
		return;
	}
	verdict = rio_slot_call(&v->rules, rio_xid_seq(frame_xid(call)));
	obey(v, verdict, call, RIO_RPC_OK);
	if (verdict == RIO_SLOT_RUN && refusal)
		finish(v, true, RIO_RPC_E_RESOURCES);
	else if (verdict == RIO_SLOT_RUN && !(call.shape & ADVERT))
		start_handler(v);
}

/* The choice is an enum refusal. */
enum urge server_receive(const struct place *at)
{
	struct server_conn *conn = &at->lane->server;
	struct frame frame = conn->coming[0];
	struct view v;

	if (!frame.type)
		return IMPOSSIBLE;
	if (at->choice &&
	    (frame.type != CALL || (at->choice == REFUSE_PAYLOAD && !(frame.shape & ADVERT)) ||
	     !spend(&at->world->faults.refusals)))
		return IMPOSSIBLE;

	receive("server", &conn->credits, conn->coming);
	v = unpack(at, frame.slot);
	if (frame.type == CALL)
		take_call(&v, frame, at->choice);
	else if (frame.type == CANCEL)
		obey(&v, rio_slot_cancel(&v.rules, frame.seq), frame, RIO_RPC_OK);
	else if (frame.type == FORGET)
		rio_slot_forget(&v.rules, frame.seq);
	pack(&v);
	return at->choice ? OPTIONAL : PROMPT;
}

/* The READ completes. Choice 1 leaves its ack to the reply. */
enum urge server_fetched(const struct place *at)
{
	const struct server_slot *slot = &at->lane->server_slots[at->slot];
	const struct client_conn *client = &at->lane->client;
	struct view v;

	if (slot->job != FETCHING || (at->choice && (slot->regions & OFFER)))
		return IMPOSSIBLE;
	tell("the server has read the payload of call %u", slot->call);
	forbid(client->open && !(client->sent[slot->call].exposed & ADVERT),
	       "the server reads a region that has ended");
	v = unpack(at, at->slot);
	if (!at->choice)
		end_region(&v, ADVERT, present(&v));
	start_handler(&v);
	pack(&v);
	return PROMPT;
}

enum urge server_answer(const struct place *at)
{
	struct view v;

	if (at->lane->server_slots[at->slot].job != HANDLING)
		return IMPOSSIBLE;
	v = unpack(at, at->slot);
	tell("the handler of call %u ends", v.slot->call);
	finish(&v, v.slot->idempotent, RIO_RPC_OK);
	pack(&v);
	return SLOW;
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
	memset(&at->lane->server, 0, sizeof(at->lane->server));
	for (unsigned int i = 0; i < bounds.slots; i++) {
		struct view v = unpack(at, i);

		rio_slot_detach(&v.rules);
		v.slot->regions = 0;
		if (v.slot->job == FETCHING)
			finish(&v, true, RIO_RPC_E_RESOURCES);
		pack(&v);
	}
}
