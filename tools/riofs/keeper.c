// SPDX-License-Identifier: GPL-2.0
/* Brings the server's locks in line with the record. holder.h says when. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "data.h"
#include "holder.h"

/* The server did not answer, so the work is still to do. */
#define UNANSWERED	1

static int send_range(const struct holder *h, const struct range *range, uint32_t flags)
{
	struct call c;
	int err;

	lock_prepare(&c, &h->grants[range->type], h->owner, range);
	c.args.lock.flags |= htole32(flags);
	err = call_run(&c);
	return c.rio_error ? UNANSWERED : err;
}

static int reclaim(const struct holder *h)
{
	int err = 0;

	for (size_t i = 0; !err && i < h->ranges.count; i++)
		err = send_range(h, &h->ranges.at[i], RIO_FS_LOCK_RECLAIM);
	return err;
}

/* Unlocks the gaps, and takes each range again in case its type was changed. */
static int repair(const struct holder *h)
{
	struct range gap = { .type = RIO_FS_LOCK_UNLOCK };
	int err = 0;

	if (mnt.data->settle(&h->fh))
		return UNANSWERED;
	for (size_t i = 0; !err && i < h->ranges.count; i++) {
		const struct range *range = &h->ranges.at[i];

		gap.end = range->start - 1;
		if (range->start > gap.start)
			err = send_range(h, &gap, 0);
		err = err ?: send_range(h, range, 0);
		gap.start = range->end + 1;
	}
	gap.end = RIO_FS_LOCK_EOF;
	return err || gap.start > gap.end ? err : send_range(h, &gap, 0);
}

static void lose(struct holder *h, int err)
{
	if (!h->ranges.count)
		return;
	say_limited("process %u has lost its locks on a file: %s", h->ranges.at[0].pid,
		    err == -ENOLCK ? "the server gave them up while we were away" : strerror(-err));
	if (h->file)
		h->file->lost_lock = true;
	h->ranges.count = 0;
	h->due = DUE_REPAIR;
}

/* Drops the lock meanwhile, and so works on a copy. */
static int keep(struct holder *h, unsigned int work)
{
	size_t size = h->ranges.count * sizeof(struct range);
	struct holder copy = *h;
	int err;

	copy.ranges.at = calloc(h->ranges.count + 1, sizeof(struct range));
	if (!copy.ranges.at)
		return UNANSWERED;
	if (size)
		memcpy(copy.ranges.at, h->ranges.at, size);
	h->due &= ~work;
	h->kept = true;
	h->turns++;
	h->users++;
	pthread_mutex_unlock(&holders.lock);

	err = work == DUE_RECLAIM ? reclaim(&copy) : repair(&copy);
	free(copy.ranges.at);

	pthread_mutex_lock(&holders.lock);
	if (err == UNANSWERED)
		h->due |= work;
	else if (err)
		lose(h, err);
	h->kept = false;
	holder_put(h);
	return err;
}

/* The same. */
static int end_reclaim(void)
{
	struct call c = { .proc = RIO_FS_RECLAIM_DONE, .args.reclaim.client = mnt.client_id };

	holders.reclaiming = false;
	pthread_mutex_unlock(&holders.lock);
	call_run(&c);
	pthread_mutex_lock(&holders.lock);
	holders.reclaiming |= c.rio_error;
	return c.rio_error ? UNANSWERED : 0;
}

static struct holder *find_due(unsigned int work)
{
	struct holder *h;

	LIST_FOREACH(h, &holders.all, all_link)
		if (h->due & work)
			return h;
	return NULL;
}

void *keeper_run(void *unused)
{
	pthread_mutex_lock(&holders.lock);
	while (!mnt.ended) {
		unsigned int work = holders.reclaiming ? DUE_RECLAIM : DUE_REPAIR;
		struct holder *h = find_due(work);

		if (!h && !holders.reclaiming) {
			holders.work_due = false;
			pthread_cond_wait(&holders.keeper_needed, &holders.lock);
		} else if ((h ? keep(h, work) : end_reclaim()) == UNANSWERED) {
			pthread_mutex_unlock(&holders.lock);
			sleep(1);
			pthread_mutex_lock(&holders.lock);
		}
	}
	pthread_mutex_unlock(&holders.lock);
	return unused;
}

void keeper_reclaim(void)
{
	struct holder *h;

	pthread_mutex_lock(&holders.lock);
	LIST_FOREACH(h, &holders.all, all_link)
		holder_hand_over(h, DUE_RECLAIM);
	holders.reclaiming = true;
	pthread_cond_signal(&holders.keeper_needed);
	pthread_mutex_unlock(&holders.lock);
}
