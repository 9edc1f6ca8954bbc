// SPDX-License-Identifier: GPL-2.0
/* The client's connection: txs, regions and the send queue, around <rio/proto/tx.h>. */
#include "world.h"

static void list_append(__u8 *list, unsigned int entry)
{
	list[strlen((char *)list)] = entry;
}

static __u8 *list_find(__u8 *list, unsigned int entry)
{
	return (__u8 *)strchr((char *)list, entry);
}

static void list_remove(__u8 *entry)
{
	memmove(entry, entry + 1, strlen((char *)entry));
}

static void tx_event(struct client_conn *conn, unsigned int call, enum rio_tx_event event)
{
	struct transmission *sent = &conn->sent[call];
	struct rio_tx_step step = rio_tx_step(sent->tx, event);

	forbid(!step.actions, "a tx meets an event that its state rules out");
	coverage.tx[sent->tx][event] = true;
	sent->tx = step.next;

	if (step.actions & (RIO_TX_DO_REPORT_SENT | RIO_TX_DO_REPORT_FAILED)) {
		forbid(!sent->unreported, "a message is reported twice");
		forbid(sent->exposed & ADVERT,
		       "a message is reported while its payload is exposed");
		forbid(!(step.actions & RIO_TX_DO_REPORT_FAILED) != (event != RIO_TX_DRAINED),
		       "a message gets the wrong report");
		sent->unreported = false;
	}
	forbid(!(step.actions & RIO_TX_DO_RELEASE) != (step.next != RIO_TX_FREE),
	       "a tx leaks, or is released while in use");
	if (step.actions & RIO_TX_DO_RELEASE) {
		forbid(list_find(conn->uncompleted, call + 1),
		       "a tx is released before its send completion");
		forbid(sent->unreported, "a message is never reported");
	}
}

void transport_queue(struct lane *lane, unsigned int call)
{
	forbid(list_find(lane->client.queued, call + 1), "a message is queued twice");
	if (lane->client.open)
		list_append(lane->client.queued, call + 1);
}

void transport_withdraw(struct lane *lane, unsigned int call)
{
	__u8 *entry = list_find(lane->client.queued, call + 1);

	if (entry)
		list_remove(entry);
}

static unsigned int nr_regions(unsigned int shape)
{
	return !!(shape & ADVERT) + !!(shape & OFFER);
}

static bool can_send(const struct client_conn *conn, bool control, unsigned int mrs)
{
	unsigned int txs = 0;

	if (!rio_credits_may_send(&conn->credits, control))
		return false;
	for (const __u8 *entry = conn->uncompleted; *entry; entry++)
		txs += *entry == CONTROL_TX;
	for (unsigned int call = 0; call < bounds.calls; call++) {
		txs += conn->sent[call].tx != RIO_TX_FREE;
		mrs += nr_regions(conn->sent[call].exposed | conn->sent[call].pinned);
	}
	return txs < (control ? NR_TXS : NR_TXS - TX_RESERVE) && mrs <= NR_MRS;
}

static void complete_oldest(struct client_conn *conn)
{
	unsigned int entry = conn->uncompleted[0];

	list_remove(conn->uncompleted);
	if (entry == CONTROL_TX)
		return;
	conn->sent[entry - 1].pinned = 0;
	tx_event(conn, entry - 1, RIO_TX_COMPLETION);
}

/* Sends complete in order, at any time: before the peer has the frame, or long after. */
enum urge transport_complete(const struct place *at)
{
	struct client_conn *conn = &at->lane->client;

	if (!conn->uncompleted[0])
		return IMPOSSIBLE;
	if (conn->uncompleted[0] == CONTROL_TX)
		tell("the send of a control frame completes");
	else
		tell("the send of call %u completes", conn->uncompleted[0] - 1);
	complete_oldest(conn);
	return PROMPT;
}

static enum urge post(struct lane *lane, struct frame frame)
{
	struct client_conn *conn = &lane->client;

	send_to_server(lane, frame);
	list_append(conn->uncompleted, frame.type == CALL ? frame.call + 1 : CONTROL_TX);
	if (frame.type == CALL) {
		struct transmission *sent = &conn->sent[frame.call];

		forbid(sent->tx || sent->exposed, "a call is sent twice on one connection");
		sent->exposed = frame.shape & (ADVERT | OFFER);
		sent->pinned = sent->exposed;
		sent->unreported = true;
		tx_event(conn, frame.call,
			 frame.shape & ADVERT ? RIO_TX_POST_ADVERT : RIO_TX_POST_INLINE);
	}
	if (!bounds.late_completions)
		complete_oldest(conn);
	return PROMPT;
}

static enum urge post_notice(struct lane *lane, enum frame_type type, unsigned int slot, __u8 *seq)
{
	struct frame frame = { .type = type, .slot = slot, .seq = *seq };

	frame.call = type == CANCEL ? lane->client_slots[slot].call : 0;
	*seq = 0;
	return post(lane, frame);
}

/* Control frames go first. A call without regions may overtake those that wait for one. */
static enum urge send_next(struct world *world, struct lane *lane)
{
	struct client_conn *conn = &lane->client;
	bool mr_awaited = false;

	for (unsigned int slot = 0; slot < bounds.slots; slot++)
		if (lane->client_slots[slot].cancel)
			return post_notice(lane, CANCEL, slot, &lane->client_slots[slot].cancel);
	for (__u8 *entry = conn->queued; *entry; entry++) {
		unsigned int call = *entry - 1, mrs = nr_regions(world->calls[call].shape);

		if (!(mrs && mr_awaited) && can_send(conn, false, mrs)) {
			list_remove(entry);
			return post(lane, client_call_frame(world, lane, call));
		}
		mr_awaited = true;
	}
	if (rio_credits_update_due(&conn->credits))
		return post(lane, (struct frame) { .type = CREDIT });
	return IMPOSSIBLE;
}

/* Choice 0 sends what is next in line. The others are the timer of a slot's FORGET. */
enum urge transport_send(const struct place *at)
{
	struct lane *lane = at->lane;
	__u8 *forget = at->choice ? &lane->client_slots[at->choice - 1].forget : NULL;

	if (!lane->client.open || (forget && !*forget) || !can_send(&lane->client, true, 0))
		return IMPOSSIBLE;
	if (forget)
		return post_notice(lane, FORGET, at->choice - 1, forget);
	return send_next(at->world, lane);
}

void transport_end_region(struct lane *lane, struct frame frame)
{
	struct transmission *sent = &lane->client.sent[frame.call];

	forbid(!(sent->exposed & frame.shape), "a frame ends a region that is not in use");
	forbid(frame.shape == OFFER && (sent->exposed & ADVERT), "an offer ends before its advert");
	forbid(frame.type == REPLY && sent->exposed != frame.shape,
	       "a reply leaves a region in use");
	sent->exposed &= ~frame.shape;
	if (frame.shape == ADVERT) {
		tx_event(&lane->client, frame.call, RIO_TX_ACK);
		forbid(sent->unreported, "an acked message is not reported before the next frame");
	}
}

void transport_drain(struct lane *lane)
{
	struct client_conn *conn = &lane->client;

	memset(conn->uncompleted, 0, sizeof(conn->uncompleted));
	for (unsigned int call = 0; call < bounds.calls; call++) {
		conn->sent[call].exposed = 0;
		if (conn->sent[call].tx)
			tx_event(conn, call, RIO_TX_DRAINED);
		forbid(conn->sent[call].tx, "a tx outlives the fence");
	}
	memset(conn, 0, sizeof(*conn));
}
