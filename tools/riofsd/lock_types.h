/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a file, a session and a call that serve locks. All are under the locks' mutex. */
#ifndef RIOFSD_LOCK_TYPES_H
#define RIOFSD_LOCK_TYPES_H

#include <sys/queue.h>

#include "common/ranges.h"

/* A file has one for record locks and one for flock(). Zero it to start. */
struct lock_table {
	struct lock_index held;
	struct intervals waiting[2];	/* by type, each at the byte that it watches */
	unsigned int nr_owners;
	struct lock_backend *backend;	/* or NULL, if this table alone decides */
};

/* Zero it to start. */
struct client_locks {
	void *owners;			/* for tsearch() */
	void *tickets;			/* the same */
	struct intervals waiting;	/* by owner */
	size_t nr_ranges;
	unsigned int nr_tickets;
	unsigned int nr_blocked_calls;		/* its calls that wait for a lock */
	bool crowded;			/* so many wait that it may be unable to send more */
	struct intervals woken;		/* tickets that it has not been told of, by age */
	struct op *listener;		/* its LOCK_WAKEUPS */
};

/* A LOCK or a LOCK_WAKEUPS that waits. */
struct parked_call {
	TAILQ_ENTRY(parked_call) entry;
	int (*serve)(struct op *op);	/* while it is queued for a mirror's job */
	struct waiter *waiter;
	bool parked;
	bool cancelled;
	int result;
};

#endif
