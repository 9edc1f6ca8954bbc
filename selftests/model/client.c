// SPDX-License-Identifier: GPL-2.0
/* The client's calls and slots, around <rio/proto/call.h>. */
#include "world.h"

static bool exposed(const struct lane *lane, const struct client_slot *slot)
{
	return lane->client.sent[slot->call].exposed;
}

static void complete(struct world *world, struct lane *lane, unsigned int call)
{
	const struct transmission *sent = &lane->client.sent[call];

	tell("call %u completes", call);
	forbid(world->calls[call].stage != STARTED, "a call completes twice");
	forbid(sent->exposed, "a call completes while the server can reach its pages");
	forbid(sent->unreported, "a call completes while the transport holds its message");
	world->calls[call].stage = COMPLETED;
}

/* The call leaves its slot, for good or to start afresh. */
static void vacate(struct world *world, struct lane *lane, struct client_slot *slot, bool requeue)
{
	struct call *call = &world->calls[slot->call];

	tell("call %u %s", slot->call, requeue ? "will start afresh" : "is settled");
	forbid(call->stage != (requeue ? STARTED : COMPLETED),
	       "a call loses its slot and its caller is not told, or is told too early");
	for (unsigned int i = 0; i < bounds.slots; i++)
		forbid(lane->server_slots[i].job && lane->server_slots[i].call == slot->call,
		       "a call leaves its slot while the server works on it");
	if (requeue)
		call->stage = REQUEUED;
	else
		*call = (struct call) { .stage = SETTLED };
	*slot = (struct client_slot) { .seq = slot->seq, .forget = slot->forget };
}

static void call_event(struct world *world, struct lane *lane, struct client_slot *slot,
		       enum rio_call_event event)
{
	struct rio_call_step step = rio_call_step(slot->state, event);
	bool leaves = step.actions & (RIO_CALL_DO_SETTLE | RIO_CALL_DO_REQUEUE);

	forbid(!step.actions, "a call meets an event that its state rules out");
	coverage.call[slot->state][event] = true;
	slot->state = step.next;

	if (step.actions & RIO_CALL_DO_SEND) {
		forbid(world->calls[slot->call].stage != STARTED, "a completed call is sent");
		transport_queue(lane, slot->call);
	}
	if ((step.actions & RIO_CALL_DO_CANCEL) && lane->client.open)
		slot->cancel = slot->seq;
	if (step.actions & RIO_CALL_DO_COMPLETE)
		complete(world, lane, slot->call);
	forbid(leaves != (step.next == RIO_CALL_FREE), "a slot leaks, or is freed while in use");
	if (leaves)
		vacate(world, lane, slot, step.actions & RIO_CALL_DO_REQUEUE);
}

/* The transport is about to post @call. */
struct frame client_call_frame(struct world *world, struct lane *lane, unsigned int call)
{
	struct client_slot *slot = lane->client_slots;

	while (!slot->state || slot->call != call)
		slot++;
	slot->posted = true;
	slot->forget = 0;
	return (struct frame) {
		.type = CALL, .slot = slot - lane->client_slots, .seq = slot->seq,
		.call = call, .shape = world->calls[call].shape,
	};
}

/*
 * The choice is the shape. To wait for a slot is the same as to be submitted later,
 * so only a call that starts afresh is ever without one. It may change lanes.
 */
enum urge client_start(const struct place *at)
{
	struct client_slot *slot = &at->lane->client_slots[at->slot];
	struct call *call = at->world->calls;
	unsigned int number = 0;
	bool again;

	/* Slots that were never used are alike. */
	if (slot->state || (at->slot && !slot[-1].seq))
		return IMPOSSIBLE;
	while (number < bounds.calls && call[number].stage != UNBORN &&
	       call[number].stage != REQUEUED)
		number++;
	if (number == bounds.calls)
		return IMPOSSIBLE;
	call += number;
	again = call->stage == REQUEUED;
	if (again ? call->shape != at->choice : !(bounds.shapes & SHAPE(at->choice)))
		return IMPOSSIBLE;

	call->stage = STARTED;
	call->shape = at->choice;
	slot->call = number;
	slot->seq++;
	tell("call %u starts in slot %u with sequence %u", number, at->slot, slot->seq);
	call_event(at->world, at->lane, slot, RIO_CALL_START);
	return again ? PROMPT : OPTIONAL;
}

static void give_up(struct world *world, struct lane *lane, struct client_slot *slot)
{
	transport_withdraw(lane, slot->call);
	call_event(world, lane, slot, !slot->posted ? RIO_CALL_GIVE_UP_UNSENT :
		   exposed(lane, slot) ? RIO_CALL_GIVE_UP_EXPOSED : RIO_CALL_GIVE_UP_SENT);
}

enum urge client_give_up(const struct place *at)
{
	struct client_slot *slot = &at->lane->client_slots[at->slot];

	if (slot->state != RIO_CALL_ACTIVE || !spend(&at->world->faults.give_ups))
		return IMPOSSIBLE;
	tell("call %u is cancelled, or reaches its deadline", slot->call);
	give_up(at->world, at->lane, slot);
	return OPTIONAL;
}

static void take_reply(struct world *world, struct lane *lane, struct frame reply)
{
	struct client_slot *slot = &lane->client_slots[rio_xid_slot(frame_xid(reply))];
	const struct call *call = &world->calls[slot->call];

	if (!rio_call_matches(slot->state, rio_xid(0, reply.slot, slot->seq), frame_xid(reply))) {
		forbid(!reply.stray, "a reply matches no call");
		return;
	}
	forbid(reply.stray || reply.call != slot->call, "a call takes another call's reply");
	forbid(reply.error == RIO_RPC_E_STALE ||
	       (reply.error == RIO_RPC_E_CANCELLED && slot->state == RIO_CALL_ACTIVE),
	       "the server has dropped a call, or its reply, that the client still wants");
	forbid(!reply.error && !(reply.ran && call->ran), "a call succeeds and has not run");
	/* An idempotent call may have run in an earlier epoch. */
	forbid(!reply.ran && call->ran && !(call->shape & IDEMPOTENT),
	       "the server denies that a call ran");
	if (reply.cached)
		slot->forget = slot->seq;
	call_event(world, lane, slot, RIO_CALL_REPLY);
}

enum urge client_receive(const struct place *at)
{
	struct lane *lane = at->lane;
	struct client_slot *slot;
	struct frame frame;

	if (!lane->client.coming[0].type)
		return IMPOSSIBLE;
	frame = receive("client", &lane->client.credits, lane->client.coming);
	slot = &lane->client_slots[frame.slot];
	if (frame.shape)
		transport_end_region(lane, frame);

	if (frame.type == REPLY)
		take_reply(at->world, lane, frame);
	else if (frame.type == READ_ACK && frame.error && slot->state == RIO_CALL_ACTIVE)
		give_up(at->world, lane, slot);
	else if (frame.shape && !exposed(lane, slot))
		call_event(at->world, lane, slot, RIO_CALL_UNEXPOSED);
	return PROMPT;
}

void client_fence(const struct place *at)
{
	struct lane *lane = at->lane;

	transport_drain(lane);
	for (unsigned int i = 0; i < bounds.slots; i++) {
		lane->client_slots[i].cancel = 0;
		if (lane->client_slots[i].state)
			call_event(at->world, lane, &lane->client_slots[i], RIO_CALL_UNEXPOSED);
	}
}

/* A WELCOME has arrived. */
void client_resume(const struct place *at)
{
	struct lane *lane = at->lane;

	for (unsigned int i = 0; i < bounds.slots; i++) {
		struct client_slot *slot = &lane->client_slots[i];
		enum rio_call_event event = RIO_CALL_RESUMED;

		if (lane->epoch_changed) {
			slot->forget = 0;
			event = !slot->posted || (at->world->calls[slot->call].shape & IDEMPOTENT) ?
				RIO_CALL_LOST_REPEATABLE : RIO_CALL_LOST;
		}
		/* A FORGET may have gone with the connection, and other calls wait for the memory. */
		if (bounds.tight_memory && !lane->epoch_changed && !slot->posted)
			slot->forget = slot->seq - !!slot->state;
		if (slot->state)
			call_event(at->world, lane, slot, event);
	}
	lane->epoch_changed = false;
}
