// SPDX-License-Identifier: GPL-2.0
/*
 * Lock calls, and their effect on the record. An owner's calls wait while the
 * keeper has work for it. A call that the keeper overtook is made again; asking
 * for a lock that is held is harmless.
 */
#include <stdlib.h>
#include <string.h>

#include "caller.h"
#include "data.h"
#include "holder.h"

#define RELEASE_WAIT_MS	200

struct holders holders = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.changed = PTHREAD_COND_INITIALIZER,
	.keeper_needed = PTHREAD_COND_INITIALIZER,
};

void lock_prepare(struct call *c, const struct rio_fs_handle *grant, struct owner owner,
		  const struct range *range)
{
	*c = (struct call){
		.proc = RIO_FS_LOCK,
		.args.lock.file.grant = *grant,
		.args.lock.lock = { htole64(range->start), htole64(range->end),
				    htole32(range->type), htole32(range->pid) },
		.args.lock.client = mnt.client_id,
		.args.lock.owner = htole64(owner.id),
		.args.lock.flags = htole32(owner.flock ? RIO_FS_LOCK_FLOCK : 0),
	};
}

static bool is_owner(const struct holder *h, struct owner owner)
{
	return h->owner.id == owner.id && h->owner.flock == owner.flock;
}

static struct holder *find(struct node *node, struct owner owner)
{
	struct holder *h;

	LIST_FOREACH(h, &node->holders, node_link)
		if (is_owner(h, owner))
			return h;
	return NULL;
}

static void attach(struct holder *h, struct file *file)
{
	if (!h->file)
		LIST_INSERT_HEAD(&file->node->holders, h, node_link);
	h->file = file;
}

static void detach(struct holder *h)
{
	if (h->file)
		LIST_REMOVE(h, node_link);
	h->file = NULL;
}

static struct holder *get(struct file *file, struct owner owner)
{
	struct holder *h = find(file->node, owner);

	if (!h) {
		h = malloc(sizeof(*h));
		if (!h)
			return NULL;
		*h = (struct holder){ .owner = owner, .fh = file->node->fh };
		LIST_INSERT_HEAD(&holders.all, h, all_link);
	}
	attach(h, file);
	h->users++;
	return h;
}

void holder_put(struct holder *h)
{
	pthread_cond_broadcast(&holders.changed);
	if (--h->users || h->ranges.count || h->due)
		return;
	LIST_REMOVE(h, all_link);
	detach(h);
	free(h->ranges.at);
	free(h);
}

void holder_hand_over(struct holder *h, unsigned int work)
{
	h->due |= work;
	holders.work_due = true;
	pthread_cond_signal(&holders.keeper_needed);
}

/* An earlier holder for the same owner may be with the keeper still. */
static bool must_wait(const struct holder *h)
{
	const struct holder *other;

	LIST_FOREACH(other, &holders.all, all_link)
		if ((other->due || other->kept) && is_owner(other, h->owner) &&
		    !memcmp(&other->fh, &h->fh, sizeof(h->fh)))
			return true;
	return false;
}

/*
 * Our writes are settled before others are let in, and theirs are seen once we are.
 * If either fails, the call counts as unanswered, and the keeper repairs what it did.
 */
static int run_with_data(struct file *file, struct call *c, bool lets_in)
{
	int err;

	c->rio_error = lets_in ? mnt.data->settle(&file->node->fh) : 0;
	err = c->rio_error ?: call_run(c);
	if (err || le32toh(c->args.lock.lock.type) == RIO_FS_LOCK_UNLOCK)
		return err;
	c->rio_error = mnt.data->sync(file, RIO_BACKING_SYNC_REVALIDATE);
	return c->rio_error;
}

/* Drops the lock meanwhile. */
static int run_in_turn(struct holder *h, struct file *file, struct call *c)
{
	bool lets_in = h->ranges.count && le32toh(c->args.lock.lock.type) != RIO_FS_LOCK_WRITE;
	unsigned int turns;
	int err = 0;

	do {
		while (!err && holders.work_due && must_wait(h))
			err = mnt.ended || (mnt.soft && !mnt.connected) ? -EIO :
			      caller_wait(&holders.changed, &holders.lock);
		if (err) {
			c->rio_error = err;
			return err;
		}
		turns = h->turns;
		pthread_mutex_unlock(&holders.lock);
		err = run_with_data(file, c, lets_in);
		pthread_mutex_lock(&holders.lock);
	} while (!err && (h->due || h->turns != turns));
	return err;
}

/* An unlock that failed counts as done, and the keeper will see that it is. */
static int record(struct holder *h, const struct range *range, const struct call *c, int err)
{
	bool unlocks = range->type == RIO_FS_LOCK_UNLOCK;
	bool repair = c->rio_error || (err && unlocks);

	if (!err || unlocks) {
		err = ranges_set(&h->ranges, range);
		repair |= err;
	} else if (h->owner.flock && h->ranges.count) {
		/* A conversion that fails gives up the old lock. */
		h->ranges.count = 0;
		repair = true;
	}
	if (repair)
		holder_hand_over(h, DUE_REPAIR);
	return err;
}

int holder_set(struct file *file, struct owner owner, const struct range *range, bool wait)
{
	struct holder *h;
	struct call c;
	int err = -ENOLCK;

	lock_prepare(&c, &file->remote.grant, owner, range);
	if (wait)
		c.args.lock.flags |= htole32(RIO_FS_LOCK_WAIT);

	pthread_mutex_lock(&holders.lock);
	h = get(file, owner);
	if (h) {
		h->grants[RIO_FS_LOCK_UNLOCK] = file->remote.grant;
		h->unlocking = range->type == RIO_FS_LOCK_UNLOCK;
		err = record(h, range, &c, run_in_turn(h, file, &c));
		if (!err)
			h->grants[range->type] = file->remote.grant;
		attach(h, file);
		h->unlocking = false;
		h->closed = false;
		holder_put(h);
	}
	pthread_mutex_unlock(&holders.lock);
	return err;
}

bool holder_has_locks(struct node *node, struct owner owner)
{
	struct holder *h;
	bool has;

	pthread_mutex_lock(&holders.lock);
	h = find(node, owner);
	has = h && h->ranges.count;
	pthread_mutex_unlock(&holders.lock);
	return has;
}

bool holder_find_through(struct file *file, struct owner *owner)
{
	struct holder *h, *next;

	pthread_mutex_lock(&holders.lock);
	for (h = LIST_FIRST(&file->node->holders); h; h = next) {
		next = LIST_NEXT(h, node_link);
		if (h->file != file)
			continue;
		if (h->ranges.count) {
			*owner = h->owner;
			break;
		}
		detach(h);
	}
	pthread_mutex_unlock(&holders.lock);
	return h;
}

void holders_expect_release(struct file *file)
{
	struct holder *h;

	pthread_mutex_lock(&holders.lock);
	LIST_FOREACH(h, &file->node->holders, node_link)
		h->closed |= h->file == file && h->ranges.count;
	pthread_mutex_unlock(&holders.lock);
}

/* With @under_way, only one that has arrived counts, and the others are written off. */
static bool expects_release(struct file *file, bool under_way)
{
	bool expects = false;
	struct holder *h;

	LIST_FOREACH(h, &file->node->holders, node_link) {
		if (under_way && !h->unlocking)
			h->closed = false;
		expects |= h->closed && h->file != file;
	}
	return expects;
}

void holders_await_release(struct file *file)
{
	uint64_t until = now_ns() + RELEASE_WAIT_MS * NS_PER_MS;

	pthread_mutex_lock(&holders.lock);
	while (expects_release(file, now_ns() >= until) &&
	       !caller_wait(&holders.changed, &holders.lock))
		;
	pthread_mutex_unlock(&holders.lock);
}
