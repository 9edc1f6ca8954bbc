/* SPDX-License-Identifier: GPL-2.0 */
/* Recalls on their way to a holder, and whoever waits for them. */
#ifndef RIOFSD_RECALL_H
#define RIOFSD_RECALL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include <rio/fs.h>

struct wait {
	LIST_ENTRY(wait) recall_entry, waiter_entry;
	struct recall *recall;
	struct lease_waiter *waiter;
};

/* A change that waits for recalls, or a RECALLS that waits for one. Zero it, and set @done. */
struct lease_waiter {
	void (*done)(struct lease_waiter *waiter);	/* runs on any thread, without the lock */
	TAILQ_ENTRY(lease_waiter) entry;
	LIST_HEAD(, wait) waits;
	struct wait for_unknown;
	bool parked;
	atomic_bool cancelled;
};

struct recall {
	TAILQ_ENTRY(recall) entry;
	struct holder *holder;
	struct lease *lease;		/* NULL if it takes back everything */
	uint64_t number;
	uint64_t ino;
	uint32_t kinds;
	bool logged;
	uint64_t since_ns;
	uint64_t deadline_ns;		/* the end of the holder's term when it was recalled */
	LIST_HEAD(, wait) waits;
	LIST_ENTRY(recall) awaited_entry;
};

/* A RECALLS call. */
struct listener {
	struct lease_waiter *waiter;
	void *out;
	size_t room, *out_len;
	uint64_t until_ns;
};

/* A session that takes leases. It outlives a session that was ended in mid-term. */
struct holder {
	LIST_ENTRY(holder) entry;
	char name[160];
	uint64_t stamp;
	uint64_t term_end_ns;
	unsigned int slot;		/* in the file of terms */
	bool closed;			/* it gets no more leases */
	uint64_t farewell;		/* the recall after which it has nothing, or 0 */
	bool ended;			/* its session has */
	TAILQ_HEAD(, lease) leases;	/* that it holds, the oldest first */
	unsigned int nr_held, nr_leases;
	TAILQ_HEAD(, recall) recalls;
	uint64_t last, last_at_renewal;	/* numbers of recalls */
	struct listener listener;
};

#define LEASE_COUNTERS(X)	X(leases) X(lease_recalls) X(lease_waits) X(lease_timeouts) \
				X(lease_evictions)
#define LEASE_COUNTER_FIELD(name)	uint64_t name;

extern struct lease_counters {
	LEASE_COUNTERS(LEASE_COUNTER_FIELD)
} lease_counters;

/* Returns a timerfd, or -1. When it is readable, call holders_tick(). */
int recalls_start(void);

/* One lock guards all leases. Unlocking finishes the waiters that have become ready. */
void leases_lock(void);
void leases_unlock(void);

/* The rest needs that lock. This returns NULL without memory. */
struct recall *recall_queue(struct holder *holder, struct lease *lease, uint64_t ino,
			    uint32_t kinds);
void recall_free(struct recall *recall);
/* Has @waiter wait for @recall, unless its deadline has passed. Returns false without memory. */
bool recall_await(struct recall *recall, struct lease_waiter *waiter);
/* Until @end_ns, clients may trust leases that are not in the table. */
void recalls_set_unknown(uint64_t end_ns);
bool recalls_have_unknown(void);
void recalls_await_unknown(struct lease_waiter *waiter);
/* Ends all of a waiter's waits. If it is parked, it becomes ready. */
void waiter_release(struct lease_waiter *waiter);

/* Answers the holder's RECALLS, if one waits, with what is queued. */
void listener_answer(struct holder *holder);

void recalls_tick_at(uint64_t ns);
void recalls_tick(uint64_t now);

#endif
