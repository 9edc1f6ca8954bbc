/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The client's slot rules, which make a call complete exactly once, and never
 * while the server can still reach its pages.
 *
 * A caller can leave before the server has answered. The slot then stays busy
 * without it, so that the slot's next call cannot overtake the abandoned one.
 */
#ifndef _RIO_PROTO_CALL_H
#define _RIO_PROTO_CALL_H

#include <rio/proto/base.h>

enum rio_call_state {
	RIO_CALL_FREE,
	RIO_CALL_ACTIVE,
	RIO_CALL_LEAVING,	/* the caller gave up, but its pages are exposed */
	RIO_CALL_ORPHANED,	/* the caller is gone; the server owes an answer */
	RIO_CALL_NR_STATES
};

enum rio_call_event {
	RIO_CALL_START,
	RIO_CALL_REPLY,			/* it has ended all of the call's regions */
	RIO_CALL_GIVE_UP_UNSENT,	/* no transmission was ever posted */
	RIO_CALL_GIVE_UP_SENT,
	RIO_CALL_GIVE_UP_EXPOSED,
	RIO_CALL_UNEXPOSED,		/* by the peer or by the fence */
	RIO_CALL_RESUMED,		/* a new connection in the same epoch */
	RIO_CALL_LOST_REPEATABLE,	/* a new epoch; idempotent or never sent */
	RIO_CALL_LOST,			/* a new epoch otherwise, or the session's end */
	RIO_CALL_NR_EVENTS
};

/* What the client does. An event with no action cannot happen in that state. */
#define RIO_CALL_DO_VALID	0x01
#define RIO_CALL_DO_SEND	0x02
#define RIO_CALL_DO_CANCEL	0x04	/* send CANCEL, if there is a connection */
#define RIO_CALL_DO_COMPLETE	0x08	/* give the caller its result and pages */
#define RIO_CALL_DO_SETTLE	0x10	/* the server is done with it; free the slot */
#define RIO_CALL_DO_REQUEUE	0x20	/* free the slot; the call starts afresh */

struct rio_call_step {
	__u8 next;		/* enum rio_call_state */
	__u8 actions;
};

static inline struct rio_call_step rio_call_step(enum rio_call_state state,
						 enum rio_call_event event)
{
#define TO(next, actions) { RIO_CALL_##next, RIO_CALL_DO_VALID | (actions) }
#define FINISH TO(FREE, RIO_CALL_DO_COMPLETE | RIO_CALL_DO_SETTLE)
	static const struct rio_call_step table[RIO_CALL_NR_STATES][RIO_CALL_NR_EVENTS] = {
		[RIO_CALL_FREE] = {
			[RIO_CALL_START] = TO(ACTIVE, RIO_CALL_DO_SEND),
		},
		[RIO_CALL_ACTIVE] = {
			[RIO_CALL_REPLY] = FINISH,
			[RIO_CALL_GIVE_UP_UNSENT] = FINISH,
			[RIO_CALL_GIVE_UP_SENT] =
				TO(ORPHANED, RIO_CALL_DO_CANCEL | RIO_CALL_DO_COMPLETE),
			[RIO_CALL_GIVE_UP_EXPOSED] = TO(LEAVING, RIO_CALL_DO_CANCEL),
			[RIO_CALL_UNEXPOSED] = TO(ACTIVE, 0),
			[RIO_CALL_RESUMED] = TO(ACTIVE, RIO_CALL_DO_SEND),
			[RIO_CALL_LOST_REPEATABLE] = TO(FREE, RIO_CALL_DO_REQUEUE),
			[RIO_CALL_LOST] = FINISH,
		},
		[RIO_CALL_LEAVING] = {
			[RIO_CALL_REPLY] = FINISH,
			[RIO_CALL_UNEXPOSED] = TO(ORPHANED, RIO_CALL_DO_COMPLETE),
		},
		[RIO_CALL_ORPHANED] = {
			[RIO_CALL_REPLY] = TO(FREE, RIO_CALL_DO_SETTLE),
			[RIO_CALL_UNEXPOSED] = TO(ORPHANED, 0),
			[RIO_CALL_RESUMED] = TO(ORPHANED, RIO_CALL_DO_CANCEL),
			[RIO_CALL_LOST_REPEATABLE] = TO(FREE, RIO_CALL_DO_SETTLE),
			[RIO_CALL_LOST] = TO(FREE, RIO_CALL_DO_SETTLE),
		},
	};
#undef FINISH
#undef TO

	return table[state][event];
}

/* Whether a reply with @xid answers the call that holds a slot under @held. */
static inline bool rio_call_matches(enum rio_call_state state, __u64 held, __u64 xid)
{
	return state != RIO_CALL_FREE && held == xid;
}

#endif /* _RIO_PROTO_CALL_H */
