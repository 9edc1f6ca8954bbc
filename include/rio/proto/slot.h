/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The server's slot rules, which make a call run at most once.
 *
 * A slot remembers its newest sequence number and how far that call has come.
 * Each function takes one event and returns what the server must do. Whatever
 * the verdict on a CALL, the server ends the regions that came with it.
 */
#ifndef _RIO_PROTO_SLOT_H
#define _RIO_PROTO_SLOT_H

#include <rio/proto/base.h>

enum rio_slot_state {
	RIO_SLOT_RETIRED,	/* @seq will not run, and has no reply to repeat */
	RIO_SLOT_RUNNING,	/* from the call's arrival to the handler's answer */
	RIO_SLOT_CANCELLED,	/* running, and the caller has given up */
	RIO_SLOT_CACHED,	/* done; the server holds the reply */
	RIO_SLOT_OPEN,		/* a resend may run: idempotent, or never started */
};

/* What the lane's present connection has seen of @seq. */
enum rio_slot_demand {
	RIO_SLOT_UNASKED,
	RIO_SLOT_ASKED,		/* a CALL or CANCEL came, and is owed a reply */
	RIO_SLOT_ANSWERED,
};

/* All zeros is a slot that was never used. */
struct rio_slot {
	__u64 seq;
	__u8 state;		/* enum rio_slot_state */
	__u8 demand;		/* enum rio_slot_demand */
	bool ran;		/* a handler was started for @seq */
};

/* A server drops its cached reply whenever the state leaves RIO_SLOT_CACHED. */
enum rio_slot_verdict {
	RIO_SLOT_NOTHING,
	RIO_SLOT_RUN,		/* fetch the payload, then rio_slot_start() */
	RIO_SLOT_JOIN,		/* send WAIT; the reply goes to this transmission */
	RIO_SLOT_REPLY,		/* send the handler's reply, fresh or cached */
	RIO_SLOT_REPLY_STALE,
	RIO_SLOT_REPLY_CANCELLED,
	RIO_SLOT_INTERRUPT,	/* end the call's regions, and tell its handler */
	RIO_SLOT_VIOLATION,	/* a new call in a busy slot: close the connection */
};

static inline bool rio_slot_busy(const struct rio_slot *s)
{
	return s->state == RIO_SLOT_RUNNING || s->state == RIO_SLOT_CANCELLED;
}

static inline enum rio_slot_verdict rio_slot_answer(struct rio_slot *s, enum rio_slot_verdict how)
{
	s->demand = RIO_SLOT_ANSWERED;
	return how;
}

/* Move on to @seq if it is new. Return: false if the slot is not free for it. */
static inline bool rio_slot_advance(struct rio_slot *s, __u64 seq)
{
	if (seq == s->seq)
		return true;
	if (rio_slot_busy(s))
		return false;
	s->seq = seq;
	s->state = RIO_SLOT_OPEN;
	s->demand = RIO_SLOT_UNASKED;
	s->ran = false;
	return true;
}

/* A CALL has arrived. */
static inline enum rio_slot_verdict rio_slot_call(struct rio_slot *s, __u64 seq)
{
	if (seq < s->seq)
		return RIO_SLOT_REPLY_STALE;
	if (!rio_slot_advance(s, seq))
		return RIO_SLOT_VIOLATION;

	switch (s->state) {
	case RIO_SLOT_OPEN:
		s->state = RIO_SLOT_RUNNING;
		s->demand = RIO_SLOT_ASKED;
		return RIO_SLOT_RUN;
	case RIO_SLOT_RUNNING:
	case RIO_SLOT_CANCELLED:
		s->demand = RIO_SLOT_ASKED;
		return RIO_SLOT_JOIN;
	case RIO_SLOT_CACHED:
		return rio_slot_answer(s, RIO_SLOT_REPLY);
	default:
		return rio_slot_answer(s, RIO_SLOT_REPLY_STALE);
	}
}

/* A CANCEL has arrived, perhaps for a call that never did. */
static inline enum rio_slot_verdict rio_slot_cancel(struct rio_slot *s, __u64 seq)
{
	if (seq < s->seq)
		return RIO_SLOT_NOTHING;
	if (!rio_slot_advance(s, seq))
		return RIO_SLOT_VIOLATION;

	if (rio_slot_busy(s)) {
		s->state = RIO_SLOT_CANCELLED;
		s->demand = RIO_SLOT_ASKED;
		return RIO_SLOT_INTERRUPT;
	}
	s->state = RIO_SLOT_RETIRED;
	/* A reply that crossed the CANCEL is the final answer already. */
	if (s->demand == RIO_SLOT_ANSWERED)
		return RIO_SLOT_NOTHING;
	return rio_slot_answer(s, RIO_SLOT_REPLY_CANCELLED);
}

/* The payload is here. Return: true to run the handler, else rio_slot_finish(). */
static inline bool rio_slot_start(struct rio_slot *s)
{
	if (s->state != RIO_SLOT_RUNNING)
		return false;
	s->ran = true;
	return true;
}

/*
 * The call has its answer. @repeatable says that a resend may run: the call is
 * idempotent, or its handler was not started. A call whose payload was cut off
 * with its connection finishes here too, after rio_slot_detach() and before
 * the next connection's first frame.
 */
static inline enum rio_slot_verdict rio_slot_finish(struct rio_slot *s, bool repeatable)
{
	bool cancelled = s->state == RIO_SLOT_CANCELLED;

	if (cancelled)
		s->state = RIO_SLOT_RETIRED;
	else
		s->state = repeatable ? RIO_SLOT_OPEN : RIO_SLOT_CACHED;
	if (s->demand != RIO_SLOT_ASKED)
		return RIO_SLOT_NOTHING;
	return rio_slot_answer(s, cancelled ? RIO_SLOT_REPLY_CANCELLED : RIO_SLOT_REPLY);
}

/* A FORGET has arrived: the client needs no reply up to @seq any more. */
static inline void rio_slot_forget(struct rio_slot *s, __u64 seq)
{
	if (s->state == RIO_SLOT_CACHED && s->seq <= seq)
		s->state = RIO_SLOT_RETIRED;
}

/* The lane's connection is gone, and with it every region that it named. */
static inline void rio_slot_detach(struct rio_slot *s)
{
	s->demand = RIO_SLOT_UNASKED;
}

#endif /* _RIO_PROTO_SLOT_H */
