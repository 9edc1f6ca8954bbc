// SPDX-License-Identifier: GPL-2.0
/*
 * Each holder has a queue of recalls, which it fetches and acknowledges in order.
 * A change waits for all the recalls that it causes or finds, each until it is
 * acknowledged or its deadline has come.
 */
#include <endian.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <rio/proto/lease.h>

#include "clock.h"
#include "log.h"
#include "recall.h"

#define STALL_NS	NS_PER_S
/* Deadlines are rounded up to this, so that many holders make few ticks. */
#define TICK_NS		(50 * NS_PER_MS)

struct lease_counters lease_counters;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(waiters, lease_waiter) ready = TAILQ_HEAD_INITIALIZER(ready);
static LIST_HEAD(, recall) awaited;
/* Stands for the leases of an earlier run, and for those that there was no memory to recall. */
static struct recall unknown;
static atomic_bool has_unknown;
static int timer = -1;
static uint64_t tick_ns;

int recalls_start(void)
{
	timer = timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	return timer;
}

void leases_lock(void)
{
	pthread_mutex_lock(&lock);
}

void leases_unlock(void)
{
	struct waiters mine = TAILQ_HEAD_INITIALIZER(mine);
	struct lease_waiter *waiter, *next;

	TAILQ_CONCAT(&mine, &ready, entry);
	pthread_mutex_unlock(&lock);
	for (waiter = TAILQ_FIRST(&mine); waiter; waiter = next) {
		next = TAILQ_NEXT(waiter, entry);
		waiter->done(waiter);
	}
}

void recalls_tick_at(uint64_t ns)
{
	struct itimerspec at = {};

	ns += TICK_NS - ns % TICK_NS;
	if (tick_ns && tick_ns <= ns)
		return;
	tick_ns = ns;
	at.it_value = (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
	timerfd_settime(timer, TFD_TIMER_ABSTIME, &at, NULL);
}

static void wait_end(struct wait *wait)
{
	struct recall *recall = wait->recall;

	LIST_REMOVE(wait, recall_entry);
	LIST_REMOVE(wait, waiter_entry);
	if (LIST_EMPTY(&recall->waits))
		LIST_REMOVE(recall, awaited_entry);
	if (recall != &unknown)
		free(wait);
}

void waiter_release(struct lease_waiter *waiter)
{
	for (struct wait *wait = LIST_FIRST(&waiter->waits), *next; wait; wait = next) {
		next = LIST_NEXT(wait, waiter_entry);
		wait_end(wait);
	}
	if (waiter->parked)
		TAILQ_INSERT_TAIL(&ready, waiter, entry);
	waiter->parked = false;
}

static void end_waits_for(struct recall *recall)
{
	for (struct wait *wait = LIST_FIRST(&recall->waits), *next; wait; wait = next) {
		struct lease_waiter *waiter = wait->waiter;

		next = LIST_NEXT(wait, recall_entry);
		wait_end(wait);
		if (LIST_EMPTY(&waiter->waits))
			waiter_release(waiter);
	}
}

static void wait_start(struct wait *wait, struct recall *recall, struct lease_waiter *waiter)
{
	if (LIST_EMPTY(&recall->waits))
		LIST_INSERT_HEAD(&awaited, recall, awaited_entry);
	wait->recall = recall;
	wait->waiter = waiter;
	LIST_INSERT_HEAD(&recall->waits, wait, recall_entry);
	LIST_INSERT_HEAD(&waiter->waits, wait, waiter_entry);
	recalls_tick_at(recall->deadline_ns);
	if (recall->lease && !recall->logged)
		recalls_tick_at(recall->since_ns + STALL_NS);
}

bool recall_await(struct recall *recall, struct lease_waiter *waiter)
{
	struct wait *wait;

	if (!rio_term_runs(recall->deadline_ns, now_ns()))
		return true;
	wait = malloc(sizeof(*wait));
	if (wait)
		wait_start(wait, recall, waiter);
	return wait;
}

void recalls_set_unknown(uint64_t end_ns)
{
	unknown.deadline_ns = rio_term_runs(end_ns, now_ns()) ? end_ns : 0;
	has_unknown = unknown.deadline_ns;
	if (unknown.deadline_ns)
		recalls_tick_at(end_ns);
	else
		end_waits_for(&unknown);
}

/* Needs no lock. */
bool recalls_have_unknown(void)
{
	return has_unknown;
}

void recalls_await_unknown(struct lease_waiter *waiter)
{
	if (unknown.deadline_ns)
		wait_start(&waiter->for_unknown, &unknown, waiter);
}

void listener_answer(struct holder *holder)
{
	struct listener *l = &holder->listener;
	const struct recall *recall;

	if (!l->waiter)
		return;
	TAILQ_FOREACH(recall, &holder->recalls, entry) {
		struct rio_fs_recall wire = {
			.number = htole64(recall->number),
			.ino = htole64(recall->ino),
			.leases = htole32(recall->kinds),
			.flags = htole32(recall->lease ? 0 : RIO_FS_RECALL_EVERYTHING),
		};

		if (*l->out_len + sizeof(wire) > l->room)
			break;
		memcpy((char *)l->out + *l->out_len, &wire, sizeof(wire));
		*l->out_len += sizeof(wire);
	}
	waiter_release(l->waiter);
	l->waiter = NULL;
}

/* The caller answers the listener when it has queued all that it has. */
struct recall *recall_queue(struct holder *holder, struct lease *lease, uint64_t ino,
			    uint32_t kinds)
{
	struct recall *recall = malloc(sizeof(*recall));

	if (!recall)
		return NULL;
	*recall = (struct recall){
		.holder = holder,
		.lease = lease,
		.number = ++holder->last,
		.ino = ino,
		.kinds = kinds,
		.since_ns = now_ns(),
		.deadline_ns = holder->term_end_ns,
	};
	TAILQ_INSERT_TAIL(&holder->recalls, recall, entry);
	lease_counters.lease_recalls++;
	return recall;
}

void recall_free(struct recall *recall)
{
	end_waits_for(recall);
	TAILQ_REMOVE(&recall->holder->recalls, recall, entry);
	free(recall);
}

static void check_stall(struct recall *recall, uint64_t now)
{
	if (!recall->lease || recall->logged)
		return;
	if (now < recall->since_ns + STALL_NS) {
		recalls_tick_at(recall->since_ns + STALL_NS);
		return;
	}
	recall->logged = true;
	say_limited("a change has waited %llu ms for %s to give back its lease on inode %llu; it goes ahead in %llu ms",
		    (now - recall->since_ns) / NS_PER_MS, recall->holder->name,
		    (unsigned long long)recall->ino, (recall->deadline_ns - now) / NS_PER_MS);
}

void recalls_tick(uint64_t now)
{
	uint64_t ticks;

	if (read(timer, &ticks, sizeof(ticks)) > 0)
		tick_ns = 0;
	recalls_set_unknown(unknown.deadline_ns);
	for (struct recall *recall = LIST_FIRST(&awaited), *next; recall; recall = next) {
		next = LIST_NEXT(recall, awaited_entry);
		if (rio_term_runs(recall->deadline_ns, now)) {
			check_stall(recall, now);
			recalls_tick_at(recall->deadline_ns);
		} else {
			lease_counters.lease_timeouts++;
			end_waits_for(recall);
		}
	}
}
