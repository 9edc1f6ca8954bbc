/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The rules of leases, for riofsd, riofs and the exhaustive check.
 *
 * A change is made first and recalled afterwards, and only its reply waits. It
 * waits until each holder has acknowledged the recall, or until the term that the
 * holder had when it was recalled is over. A later term does not matter, because
 * a client starts to use one only when it has dealt with all earlier recalls.
 *
 * Each side compares only readings of its own clock.
 */
#ifndef _RIO_PROTO_LEASE_H
#define _RIO_PROTO_LEASE_H

#include <rio/proto/base.h>

/* The server's view of one kind of lease, on one file, for one session. */
enum rio_lease_state {
	RIO_LEASE_NONE,
	RIO_LEASE_HELD,
	RIO_LEASE_RECALLED,
	RIO_LEASE_NR_STATES
};

enum rio_lease_event {
	RIO_LEASE_READ,		/* a reply describes the file */
	RIO_LEASE_READ_RACED,	/* the same, but the file has changed since that call began */
	RIO_LEASE_CHANGED,	/* by someone else */
	RIO_LEASE_ACKED,
	RIO_LEASE_NR_EVENTS
};

#define RIO_LEASE_DO_GRANT	0x01
#define RIO_LEASE_DO_RECALL	0x02
#define RIO_LEASE_DO_WAIT	0x04	/* hold the change's reply back */

struct rio_lease_step {
	__u8 next;		/* enum rio_lease_state */
	__u8 actions;
};

static inline struct rio_lease_step rio_lease_step(enum rio_lease_state state,
						   enum rio_lease_event event)
{
#define TO(next, actions) { RIO_LEASE_##next, actions }
	static const struct rio_lease_step table[RIO_LEASE_NR_STATES][RIO_LEASE_NR_EVENTS] = {
		[RIO_LEASE_NONE] = {
			[RIO_LEASE_READ] = TO(HELD, RIO_LEASE_DO_GRANT),
			[RIO_LEASE_READ_RACED] = TO(NONE, 0),
			[RIO_LEASE_CHANGED] = TO(NONE, 0),
			[RIO_LEASE_ACKED] = TO(NONE, 0),
		},
		[RIO_LEASE_HELD] = {
			[RIO_LEASE_READ] = TO(HELD, RIO_LEASE_DO_GRANT),
			[RIO_LEASE_READ_RACED] = TO(HELD, 0),
			[RIO_LEASE_CHANGED] = TO(RECALLED, RIO_LEASE_DO_RECALL | RIO_LEASE_DO_WAIT),
			[RIO_LEASE_ACKED] = TO(HELD, 0),
		},
		[RIO_LEASE_RECALLED] = {
			[RIO_LEASE_READ] = TO(RECALLED, 0),
			[RIO_LEASE_READ_RACED] = TO(RECALLED, 0),
			[RIO_LEASE_CHANGED] = TO(RECALLED, RIO_LEASE_DO_WAIT),
			[RIO_LEASE_ACKED] = TO(NONE, 0),
		},
	};
#undef TO

	return table[state][event];
}

/*
 * How much of a term a client trusts, and for how much a server waits. The gap is for clocks that
 * run apart and for the kernel's rounding of timeouts. The rest keeps a timer that is a little
 * late within the term.
 */
static inline __u64 rio_term_trusted(__u64 length)
{
	return length - length / 16;
}

static inline __u64 rio_term_waited(__u64 length)
{
	return length - length / 64;
}

/* Whether a term that lasts until @end is running. Both sides ask this. */
static inline bool rio_term_runs(__u64 end, __u64 now)
{
	return now < end;
}

/**
 * struct rio_term - the client's term
 * @end: until then it trusts its leases
 * @done: it has dealt with the recalls up to this one
 * @next_end: the end of a renewed term, which it may not use yet
 * @next_after: the recall that it has to deal with first
 */
struct rio_term {
	__u64 end;
	__u64 done;
	__u64 next_end;
	__u64 next_after;
};

static inline void rio_term_recalls_done(struct rio_term *term, __u64 done)
{
	term->done = done;
	if (done >= term->next_after && term->next_end > term->end)
		term->end = term->next_end;
}

/* A RENEW that was sent at @asked has been answered with @length and @last. */
static inline void rio_term_renewed(struct rio_term *term, __u64 asked, __u64 length, __u64 last)
{
	term->next_end = asked + length;
	term->next_after = last;
	rio_term_recalls_done(term, term->done);
}

/* Whether the client takes a lease from a call, given when the file was last recalled. */
static inline bool rio_lease_may_take(__u64 asked, __u64 recalled)
{
	return asked > recalled;
}

#endif /* _RIO_PROTO_LEASE_H */
