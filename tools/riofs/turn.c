// SPDX-License-Identifier: GPL-2.0
/* A holder's calls, one at a time, and what each outcome does to the record. */
#include "caller.h"
#include "data.h"
#include "holder.h"

#define GRACE_RETRY_MS	100

/* One application's request, through however many calls it takes. */
struct request {
	struct holder *holder;
	const struct rio_fs_handle *grant;
	const struct range *range;
	uint64_t ticket;
	bool settled;
	bool weakened;			/* it counts among the holder's @weakeners */
};

void lock_prepare(struct call *c, const struct rio_fs_handle *grant, uint64_t owner, bool flock,
		  const struct range *range)
{
	*c = (struct call){
		.proc = RIO_FS_LOCK,
		.args.lock.file.grant = *grant,
		.args.lock.lock = { htole64(range->start), htole64(range->end),
				    htole32(range->type), htole32(range->pid) },
		.args.lock.client = mnt.client_id,
		.args.lock.owner = htole64(owner),
		.args.lock.flags = htole32(flock ? RIO_FS_LOCK_FLOCK : 0),
	};
}

int holders_wait(pthread_cond_t *cond, unsigned int failures)
{
	if (mnt.ended || holders.failures != failures)
		return -EIO;
	return caller_wait(cond, &holders.lock);
}

int turn_take(struct holder *h, bool repairs)
{
	unsigned int failures = holders.failures;
	int err = 0;

	if (!holders.epoch)
		keeper_check_epoch();
	while (!err && (holders.recovering || h->busy || (h->repairing && !repairs)))
		err = holders_wait(holders.recovering ? &holders.changed : &h->turn_ended, failures);
	if (err)
		return err;
	h->busy = true;
	holders.nr_busy++;
	return 0;
}

void turn_end(struct holder *h)
{
	h->busy = false;
	if (h->repairing)
		pthread_cond_broadcast(&h->turn_ended);
	else
		pthread_cond_signal(&h->turn_ended);
	if (!--holders.nr_busy && holders.recovering)
		pthread_cond_signal(&holders.keeper_needed);
}

int lock_call(struct call *c)
{
	uint64_t epoch = holders.stamp_epoch;
	int err;

	if (c->proc == RIO_FS_LOCK)
		c->args.lock.stamp = htole32(holders.stamp);
	c->once = true;
	pthread_mutex_unlock(&holders.lock);
	err = call_run(c);
	pthread_mutex_lock(&holders.lock);
	if (c->rio_error || c->epoch == epoch)
		return err;
	keeper_check_epoch();
	return -ERESTART;
}

int holder_drop(struct holder *h, const struct range *range)
{
	if (ranges_set(&h->ranges, range, SIZE_MAX)) {
		keeper_repair(h, range->start, range->end);
		return -ENOLCK;
	}
	h->unheard = true;
	h->unsettled = true;
	keeper_repair(h, range->start, range->end);
	return 0;
}

/* A flock() that cannot have the other type of lock gives up the one that it had. */
static bool converts_flock(const struct holder *h, const struct range *range)
{
	struct range held;

	return h->owner.flock && ranges_first(&h->ranges, 0, 0, &held) && held.type != range->type;
}

static bool lets_others_in(const struct holder *h, const struct range *range)
{
	struct range held;

	if (range->type == RIO_FS_LOCK_UNLOCK)
		return ranges_first(&h->ranges, range->start, range->end, &held);
	return holder_weakens(h, range) || converts_flock(h, range);
}

/* Our writes are settled before others are let in. That can be slow, so it takes no turn. */
static int settle_and_take_turn(struct request *r)
{
	struct holder *h = r->holder;
	int err;

	for (;;) {
		if (!r->settled && lets_others_in(h, r->range)) {
			pthread_mutex_unlock(&holders.lock);
			err = mnt.data->settle(&h->fh);
			pthread_mutex_lock(&holders.lock);
			if (err)
				return err;
			r->settled = true;
		}
		err = turn_take(h, false);
		if (err || r->settled || !lets_others_in(h, r->range))
			return err;
		turn_end(h);
	}
}

/* An unlock counts as done unless the server has no room to split a range. */
static int record_unlock(struct request *r, const struct call *c, int err)
{
	bool whole = !r->range->start && r->range->end == RIO_FS_LOCK_EOF;

	if (err == -ENOLCK && !c->rio_error && !whole)
		return err;
	if (!err && !ranges_set(&r->holder->ranges, r->range, SIZE_MAX))
		return 0;
	return holder_drop(r->holder, r->range);
}

/*
 * The last server may have run this downgrade, and given the bytes to another
 * reader. So they are reclaimed for reading, until the request has its answer.
 */
static void assume_weakened(struct request *r)
{
	struct holder *h = r->holder;

	h->grants[RIO_FS_LOCK_READ] = *r->grant;
	span_add(&h->weakened, r->range->start, r->range->end);
	h->weakeners += !r->weakened;
	r->weakened = true;
}

static void end_weakening(struct holder *h)
{
	h->at_risk = true;
	keeper_repair(h, h->weakened.start, h->weakened.end);
	if (!--h->weakeners)
		h->weakened.any = false;
}

static int record_lock(struct request *r, const struct call *c, int err)
{
	const struct range *range = r->range;
	struct holder *h = r->holder;
	bool weakens;

	if (!err && !ranges_set(&h->ranges, range, SIZE_MAX)) {
		h->grants[range->type] = *r->grant;
		h->pid = range->pid;
		return 0;
	}

	weakens = holder_weakens(h, range);
	if (err == -ERESTART && h->ranges.count)
		h->unheard = true;
	if (err == -ERESTART && weakens)
		assume_weakened(r);
	if (converts_flock(h, range) && !weakens)
		holder_drop(h, &no_lock);

	/* A server without stamps may have run it after the restart. */
	if (!err || c->abandoned || (err == -ERESTART && !c->args.lock.stamp && !weakens)) {
		h->at_risk |= weakens;
		keeper_repair(h, range->start, range->end);
	}
	return err ?: -ENOLCK;
}

static int ask(struct request *r)
{
	bool unlocks = r->range->type == RIO_FS_LOCK_UNLOCK;
	struct holder *h = r->holder;
	struct call c;
	int err;

	err = settle_and_take_turn(r);
	if (err)
		return unlocks ? holder_drop(h, r->range) : err;

	lock_prepare(&c, r->grant, h->id, h->owner.flock, r->range);
	if (r->ticket && holders.stamp && !r->weakened) {
		c.args.lock.flags |= htole32(RIO_FS_LOCK_QUEUE);
		c.args.lock.file.open_id = htole64(r->ticket);
	}
	c.sequence = h;
	err = lock_call(&c);
	h->abandoned |= c.abandoned;
	err = unlocks ? record_unlock(r, &c, err) : record_lock(r, &c, err);
	turn_end(h);
	return err;
}

int holder_set(struct holder *h, const struct file *file, const struct range *range, bool waits,
	       uint64_t ticket)
{
	struct request r = { h, &file->remote.grant, range, ticket, false, false };
	int err;

	while ((err = ask(&r)) == -ERESTART || err == -RIO_FS_EGRACE) {
		if (err == -ERESTART)
			continue;
		if (waits && !ticket && !holder_weakens(h, range)) {
			err = -EAGAIN;
			break;
		}
		pthread_mutex_unlock(&holders.lock);
		caller_sleep(GRACE_RETRY_MS);
		pthread_mutex_lock(&holders.lock);
	}
	if (r.weakened)
		end_weakening(h);
	return err;
}
