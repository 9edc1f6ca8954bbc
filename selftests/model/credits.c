// SPDX-License-Identifier: GPL-2.0
/*
 * The rules of <rio/proto/credit.h> alone, under endless traffic: at any time
 * either side may want to send a frame of either kind, or post another receive.
 */
#include <rio/proto/credit.h>

#include "credits.h"

struct side {
	struct rio_credits credits;
	__u8 receives;			/* posted, as the device sees it */
	__u8 wants[2];			/* an ordinary frame, a control frame */
	__u8 nr_coming;
	__u8 coming[RECEIVES_MAX];	/* the grants in the frames on their way here */
};

enum move {
	WANT_ORDINARY,
	WANT_CONTROL,
	SEND_ORDINARY,
	SEND_CONTROL,
	SEND_UPDATE,
	RECEIVE,
	GROW,
	NR_MOVES
};

static const char *const kinds[] = { "an ordinary", "a control" };
static unsigned int most_receives;

static void start(void *state)
{
	struct side *sides = state;

	for (int i = 0; i < 2; i++) {
		sides[i].receives = RIO_CREDITS_MIN;
		rio_credits_init(&sides[i].credits, RIO_CREDITS_MIN, RIO_CREDITS_MIN,
				 most_receives);
	}
}

static enum urge send_frame(struct side *me, struct side *peer, char name, bool control)
{
	unsigned int grant;

	if (!rio_credits_may_send(&me->credits, control))
		return IMPOSSIBLE;
	grant = rio_credits_spend(&me->credits);
	tell("%c sends %s frame that grants %u, and has %u credits left", name, kinds[control],
	     grant, me->credits.avail);
	forbid(peer->nr_coming == peer->receives, "a frame finds no posted receive");
	forbid(!control && !rio_credits_may_send(&me->credits, true),
	       "ordinary traffic leaves no credit for a control frame");
	peer->coming[peer->nr_coming++] = grant;
	me->wants[control] = false;
	return PROMPT;
}

static enum urge receive_frame(struct side *me, char name)
{
	const char *cause;

	if (!me->nr_coming)
		return IMPOSSIBLE;
	tell("%c receives a frame that grants %u", name, me->coming[0]);
	cause = rio_credits_receive(&me->credits, me->coming[0]);
	forbid(cause, cause);
	rio_credits_posted(&me->credits);
	memmove(me->coming, me->coming + 1, --me->nr_coming);
	me->coming[me->nr_coming] = 0;
	return PROMPT;
}

static enum urge move(void *state, unsigned int number)
{
	unsigned int who = number / NR_MOVES, what = number % NR_MOVES;
	struct side *sides = state, *me = &sides[who], *peer = &sides[!who];
	bool control = what == WANT_CONTROL || what == SEND_CONTROL;
	char name = "AB"[who];

	switch (what) {
	case WANT_ORDINARY:
	case WANT_CONTROL:
		if (me->wants[control])
			return IMPOSSIBLE;
		tell("%c queues %s frame", name, kinds[control]);
		me->wants[control] = true;
		return OPTIONAL;
	case SEND_ORDINARY:
	case SEND_CONTROL:
		return me->wants[control] ? send_frame(me, peer, name, control) : IMPOSSIBLE;
	case SEND_UPDATE:
		/* A frame that can go carries the grant instead. */
		if (!rio_credits_update_due(&me->credits) ||
		    (me->wants[false] && rio_credits_may_send(&me->credits, false)))
			return IMPOSSIBLE;
		return send_frame(me, peer, name, true);
	case RECEIVE:
		return receive_frame(me, name);
	default:
		if (me->receives == most_receives)
			return IMPOSSIBLE;
		tell("%c posts one more receive", name);
		me->receives++;
		rio_credits_posted(&me->credits);
		return OPTIONAL;
	}
}

static void check_rest(const void *state, enum urge surest __attribute__((unused)))
{
	const struct side *sides = state;

	for (int i = 0; i < 2; i++) {
		forbid(sides[i].wants[false] || sides[i].wants[true],
		       "a deadlock: a frame waits for a credit that never comes");
		forbid(sides[i].credits.avail + sides[!i].credits.owed != sides[!i].receives,
		       "a credit has leaked");
	}
}

const struct model *credits_model(unsigned int most)
{
	static const struct model model = {
		2 * sizeof(struct side), 2 * NR_MOVES, start, move, check_rest
	};

	most_receives = most;
	return &model;
}
