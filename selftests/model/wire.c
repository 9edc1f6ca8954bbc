// SPDX-License-Identifier: GPL-2.0
/*
 * Frames on their way. They arrive in order. A side that closes loses those that
 * it has not handled, while the other side may still handle the ones it has.
 */
#include "world.h"

void enqueue_frame(struct frame *queue, size_t room, struct frame frame)
{
	size_t at = 0;

	while (at < room && queue[at].type)
		at++;
	forbid(at == room, "a frame finds no posted receive, or overflows a queue");
	queue[at] = frame;
}

struct frame dequeue_frame(struct frame *queue, size_t room)
{
	struct frame first = queue[0];

	memmove(queue, queue + 1, (room - 1) * sizeof(*queue));
	queue[room - 1] = (struct frame) {};
	return first;
}

__u64 frame_xid(struct frame frame)
{
	return rio_xid(0, frame.slot, frame.seq);
}

static void tell_frame(const char *who, const char *verb, struct frame f)
{
	static const char *const types[] = {
		[READ_ACK] = "READ_ACK", [CALL] = "CALL", [CANCEL] = "CANCEL", [FORGET] = "FORGET",
		[REPLY] = "REPLY", [RELEASE] = "RELEASE", [WAIT] = "WAIT",
	};
	static const char *const errors[] = {
		[RIO_RPC_OK] = "", [RIO_RPC_E_CANCELLED] = ", CANCELLED",
		[RIO_RPC_E_STALE] = ", STALE", [RIO_RPC_E_RESOURCES] = ", refused",
	};

	if (!replaying)
		return;
	if (f.type == CREDIT)
		narrate("the %s %s CREDIT, grant %u", who, verb, f.grant);
	else if (f.type == READ_ACK)
		narrate("the %s %s READ_ACK for slot %u%s, grant %u", who, verb, f.slot,
			errors[f.error], f.grant);
	else
		narrate("the %s %s %s for slot %u sequence %u%s%s%s%s%s, grant %u", who, verb,
			types[f.type], f.slot, f.seq, f.shape & IDEMPOTENT ? ", idempotent" : "",
			f.type != CALL && f.shape ? ", which ends" : "",
			f.shape & ADVERT ? " [advert]" : "", f.shape & OFFER ? " [offer]" : "",
			errors[f.error], f.grant);
}

void send_to_server(struct lane *lane, struct frame frame)
{
	frame.grant = rio_credits_spend(&lane->client.credits);
	tell_frame("client", "sends", frame);
	if (lane->server.open)
		enqueue(lane->server.coming, frame);
}

void send_to_client(struct lane *lane, struct frame frame)
{
	frame.grant = rio_credits_spend(&lane->server.credits);
	tell_frame("server", "sends", frame);
	if (lane->client.open)
		enqueue(lane->client.coming, frame);
}

struct frame receive(const char *who, struct rio_credits *credits, struct frame coming[DEPTH])
{
	struct frame frame = dequeue_frame(coming, DEPTH);
	const char *cause;

	tell_frame(who, "receives", frame);
	cause = rio_credits_receive(credits, frame.grant);
	forbid(cause, cause);
	rio_credits_posted(credits);
	return frame;
}
