// SPDX-License-Identifier: GPL-2.0
/* Brings the server's locks in line with the record. holder.h says when. */
#include <stdlib.h>
#include <sys/param.h>

#include "abandoned.h"
#include "agreement.h"
#include "caller.h"
#include "data.h"
#include "holder.h"
#include "waiter.h"

#define RETRY_MS	100

/* The work is still to do. */
#define UNANSWERED	1

static void pause_for(unsigned int ms)
{
	pthread_mutex_unlock(&holders.lock);
	caller_sleep(ms);
	pthread_mutex_lock(&holders.lock);
}

static int call(struct call *c)
{
	int err = lock_call(c);

	if (c->rio_error == -ETIMEDOUT || c->rio_error == -EKEYREJECTED) {
		holders.failures++;
		pthread_cond_broadcast(&holders.changed);
	}
	return c->rio_error || err == -ERESTART || err == -RIO_FS_EGRACE ? UNANSWERED : err;
}

static int send_range(struct holder *h, uint32_t type, uint64_t start, uint64_t end, uint32_t flags)
{
	struct call c;
	int err;

	lock_prepare(&c, &h->grants[type], h->id, h->owner.flock,
		     &(struct range){ .start = start, .end = end, .type = type, .pid = h->pid });
	c.args.lock.flags |= htole32(flags);
	c.sequence = h;
	err = call(&c);
	h->abandoned |= c.abandoned;
	return err;
}

/* Repair */

static int await_calls_and_data(struct holder *h)
{
	bool abandoned = h->abandoned, unsettled = h->unsettled;
	struct call probe = { .proc = RIO_FS_GETATTR };
	bool waits;
	int err = 0;

	h->abandoned = false;
	h->unsettled = false;
	pthread_mutex_unlock(&holders.lock);
	while ((waits = abandoned && abandoned_pending(h) > 0) && mnt.connected)
		abandoned_wait(h);
	if (waits) {
		/* This waits for the server, and shows when a soft mount's time is up. */
		call_on(&probe, node_of(FUSE_ROOT_ID));
	} else if (unsettled) {
		err = mnt.data->settle(&h->fh);
	}
	pthread_mutex_lock(&holders.lock);

	holders.failures += probe.rio_error == -ETIMEDOUT || (err && mnt.soft && !mnt.connected);
	if (!waits && !err)
		return 0;
	h->abandoned |= waits;
	h->unsettled |= unsettled;
	return UNANSWERED;
}

static int withdraw_tickets(struct holder *h)
{
	struct ticket *ticket;

	while ((ticket = SLIST_FIRST(&h->tickets))) {
		struct call c = {
			.proc = RIO_FS_LOCK_WITHDRAW,
			.args.withdraw.ticket = htole64(ticket->id),
		};

		SLIST_REMOVE_HEAD(&h->tickets, link);
		if (h->abandoned || (holders.stamp && call(&c) == UNANSWERED)) {
			SLIST_INSERT_HEAD(&h->tickets, ticket, link);
			return UNANSWERED;
		}
		free(ticket);
	}
	return 0;
}

/* What the server keeps too much of harms no holder, and goes with the holder's last lock. */
static int unlock_gap(struct holder *h, uint64_t start, uint64_t end)
{
	int err = send_range(h, RIO_FS_LOCK_UNLOCK, start, end, 0);

	h->stray |= err < 0 && (start || end != RIO_FS_LOCK_EOF);
	return MAX(err, 0);
}

/* Unlocks the gaps, and takes each range again in case its type was changed. */
static int repair_span(struct holder *h, uint64_t at, uint64_t end)
{
	int err = 0;

	while (!err && at <= end) {
		struct range held = { .start = end + 1 };

		/* The record has changed meanwhile. */
		if (h->abandoned || h->unsettled)
			return UNANSWERED;
		ranges_first(&h->ranges, at, end, &held);
		if (held.start > at) {
			err = unlock_gap(h, at, held.start - 1);
			at = held.start;
		} else {
			err = send_range(h, held.type, held.start, held.end, 0);
			at = held.end + 1;
		}
	}
	return err;
}

static int repair_once(struct holder *h)
{
	struct span doubt;
	int err;

	if (await_calls_and_data(h) || turn_take(h, true))
		return UNANSWERED;
	doubt = h->doubt;
	h->doubt.any = false;
	err = withdraw_tickets(h);
	if (!err && doubt.any)
		err = repair_span(h, doubt.start, doubt.end);
	if (err < 0)
		holder_lose(h, err);
	else if (err && doubt.any)
		span_add(&h->doubt, doubt.start, doubt.end);
	turn_end(h);
	return err;
}

static void repair(struct task *task)
{
	struct holder *h = container_of(task, struct holder, repair);

	pthread_mutex_lock(&holders.lock);
	while (!mnt.ended && (h->doubt.any || !SLIST_EMPTY(&h->tickets)))
		if (repair_once(h) == UNANSWERED)
			pause_for(RETRY_MS);
	if (h->at_risk)
		pthread_cond_broadcast(&holders.changed);
	h->at_risk = false;
	h->unheard = false;
	h->repairing = false;
	pthread_cond_broadcast(&h->turn_ended);
	holder_put(h);
	pthread_mutex_unlock(&holders.lock);
}

static void start_repair(struct holder *h)
{
	if (h->repairing)
		return;
	h->repairing = true;
	h->users++;
	task_submit(&h->repair, repair);
}

void keeper_repair(struct holder *h, uint64_t start, uint64_t end)
{
	span_add(&h->doubt, start, end);
	start_repair(h);
}

void keeper_withdraw(struct holder *h, struct ticket *ticket)
{
	SLIST_INSERT_HEAD(&h->tickets, ticket, link);
	start_repair(h);
}

/* Recovery */

static int reclaim_range(struct holder *h, struct range held)
{
	const uint32_t flag = RIO_FS_LOCK_RECLAIM;
	struct span weak = h->weakened;
	int err;

	if (held.type == RIO_FS_LOCK_READ || !weak.any || weak.start > held.end ||
	    weak.end < held.start)
		return send_range(h, held.type, held.start, held.end, flag);

	err = send_range(h, RIO_FS_LOCK_READ, held.start, held.end, flag);
	if (!err && held.start < weak.start)
		err = send_range(h, held.type, held.start, weak.start - 1, flag);
	if (!err && held.end > weak.end)
		err = send_range(h, held.type, weak.end + 1, held.end, flag);
	return err;
}

/* A server without RECOVER does not say whom it awaits, but shows whether it awaits anyone. */
static int check_grace_period(const struct holder *h)
{
	struct call c;
	int err;

	lock_prepare(&c, &h->grants[RIO_FS_LOCK_UNLOCK], h->id, false, &(struct range){});
	c.proc = RIO_FS_GETLK;
	err = lock_call(&c);
	if (c.rio_error || err == -ERESTART)
		return UNANSWERED;
	return err == -RIO_FS_EGRACE ? 0 : -ENOLCK;
}

/* Unless the server @awaited us, others may have had our locks before we gave them up. */
static int reclaim(struct holder *h, bool awaited)
{
	struct range held;
	int err = 0;

	if (h->unheard && !awaited)
		err = holders.stamp ? -ENOLCK : check_grace_period(h);
	for (uint64_t at = 0; !err && ranges_first(&h->ranges, at, RIO_FS_LOCK_EOF, &held);
	     at = held.end + 1)
		err = reclaim_range(h, held);
	if (err == UNANSWERED)
		return err;
	if (err)
		holder_lose(h, err);
	h->unheard = false;
	return 0;
}

static int reclaim_all(bool awaited)
{
	struct holder *h = TAILQ_FIRST(&holders.all), *next;
	int err = 0;

	for (; h && !err; h = next) {
		h->users++;
		err = reclaim(h, awaited);
		next = TAILQ_NEXT(h, link);
		holder_put(h);
	}
	return err;
}

static int recover(void)
{
	struct call c = { .proc = RIO_FS_RECOVER, .args.recover.client = mnt.client_id };
	uint64_t epoch = holders.epoch;
	bool awaited = false, stamps;

	pthread_mutex_unlock(&holders.lock);
	/* If the server cannot be asked just now, RECOVER fails too, and this starts again. */
	stamps = features_agreed() & RIO_FS_FEATURE_LOCKS || !feature_is_absent(RIO_FS_FEATURE_LOCKS);
	pthread_mutex_lock(&holders.lock);

	holders.stamp = 0;
	holders.stamp_epoch = epoch;
	if (stamps) {
		if (call(&c))
			return UNANSWERED;
		holders.stamp = le32toh(c.res.recover.stamp);
		awaited = le32toh(c.res.recover.flags) & RIO_FS_RECOVER_AWAITED;
		c.args.recover.stamp = c.res.recover.stamp;
	} else {
		c = (struct call){ .proc = RIO_FS_RECLAIM_DONE, .args.reclaim.client = mnt.client_id };
	}
	if (reclaim_all(awaited) || call(&c) == UNANSWERED)
		return UNANSWERED;
	return holders.epoch != epoch;
}

void keeper_check_epoch(void)
{
	struct rio_session_info info;

	if (rio_session_query(mnt.rio, mnt.session, &info) || info.epoch == holders.epoch)
		return;
	holders.epoch = info.epoch;
	holders.recovering = true;
	pthread_cond_signal(&holders.keeper_needed);
}

/* The calls that are under way go into the record first. The features belong to mnt.epoch. */
void *keeper_run(void *unused)
{
	pthread_mutex_lock(&holders.lock);
	while (!mnt.ended) {
		uint64_t epoch = holders.epoch;

		if (!holders.recovering || holders.nr_busy || mnt.epoch != epoch) {
			pthread_cond_wait(&holders.keeper_needed, &holders.lock);
		} else if (!recover()) {
			holders.recovering = false;
			pthread_cond_broadcast(&holders.changed);
			waiters_wake_all();
		} else if (holders.epoch == epoch) {
			pause_for(RETRY_MS);
		}
	}
	pthread_mutex_unlock(&holders.lock);
	return unused;
}

void keeper_reclaim(void)
{
	pthread_mutex_lock(&holders.lock);
	if (holders.epoch)
		keeper_check_epoch();
	pthread_cond_signal(&holders.keeper_needed);
	pthread_mutex_unlock(&holders.lock);
}
