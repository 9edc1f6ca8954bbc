// SPDX-License-Identifier: GPL-2.0
/*
 * FUSE's requests for fcntl() and flock() locks.
 *
 * The locks of an open file go at its RELEASE, for which close() does not wait.
 * By then the kernel may have given its id as an owner to another open file.
 */
#include <fcntl.h>
#include <sys/file.h>

#include "cache.h"
#include "caller.h"
#include "clock.h"
#include "data.h"
#include "file.h"
#include "lock.h"
#include "lock_set.h"
#include "lock_wait.h"
#include "notify.h"
#include "ops.h"

#define RELEASE_WAIT_MS	200

static struct range range_of(const struct flock *lock)
{
	struct range range = range_from_flock(lock);

	range.pid = lock->l_pid;
	return range;
}

static void set_closing(struct file *file, bool closing)
{
	if (closing && !file->closing)
		LIST_INSERT_HEAD(&file->node->closing, file, closing_entry);
	else if (!closing && file->closing)
		LIST_REMOVE(file, closing_entry);
	file->closing = closing;
}

/*
 * Whether another open of the file was closed and may yet release its locks. With
 * @under_way only a RELEASE that has arrived counts, and the others are no longer
 * expected.
 */
static bool expects_release(const struct file *file, bool under_way)
{
	struct file *other, *next;

	for (other = LIST_FIRST(&file->node->closing); other; other = next) {
		next = LIST_NEXT(other, closing_entry);
		if (other != file && (!under_way || other->releasing))
			return true;
		if (other != file)
			set_closing(other, false);
	}
	return false;
}

/* Waits a little for other opens that were closed. Returns whether any has gone since @releases. */
static bool await_releases(const struct file *file, unsigned int releases)
{
	uint64_t until = now_ns() + RELEASE_WAIT_MS * NS_PER_MS;

	while (expects_release(file, now_ns() >= until) &&
	       !caller_wait(&locks.changed, &locks.lock))
		;
	return file->node->releases != releases;
}

static int unlock(struct file *file, struct owner_key key, const struct range *range)
{
	struct lock_owner *lo;
	struct range held;
	int err = 0;

	pthread_mutex_lock(&locks.lock);
	lo = lock_owner_find(file->node, key);
	if (lo) {
		unsigned int failures = locks.failures;

		lo->users++;
		/* An earlier daemon may have begun this unlock, and then the repair finishes it. */
		while (lo->inherited && !locks_wait(&lo->idle, failures))
			;
		if (ranges_first(&lo->ranges, range->start, range->end, &held))
			err = lock_owner_set(lo, file, range, false, 0);
		lock_owner_put(lo);
	}
	pthread_mutex_unlock(&locks.lock);
	return err;
}

/*
 * A new lock must show other clients' writes, so the cache is revalidated. If that fails,
 * the lock is given up again.
 */
static void finish(const struct lock_request *r, int err)
{
	struct file *file = r->file;
	struct range range = r->range;
	bool stale = false;

	if (!err) {
		/* The lock is held, so a signal that came too late must not make this fail. */
		caller_forgive();
		err = data_path->sync(file, RIO_BACKING_SYNC_REVALIDATE);
		stale = err;
	}

	pthread_mutex_lock(&locks.lock);
	range.type = RIO_FS_LOCK_UNLOCK;
	if (stale && (!r->fresh || lock_owner_drop(r->owner, &range)))
		lock_owner_lose(r->owner, err);
	lock_owner_put(r->owner);
	pthread_mutex_unlock(&locks.lock);

	if (!err) {
		node_expire(file->node);
		node_refresh_in_kernel(file->node, false);
	}
	reply_status(r->req, err);
}

static int try(const struct lock_request *r)
{
	unsigned int releases = r->file->node->releases;
	int err = lock_owner_set(r->owner, r->file, &r->range, false, 0);

	if (err == -EAGAIN && await_releases(r->file, releases))
		err = lock_owner_set(r->owner, r->file, &r->range, false, 0);
	return err;
}

static void set(fuse_req_t req, struct file *file, struct owner_key key, struct range range,
		bool wait)
{
	struct lock_request r = { .req = req, .file = file, .range = range, .finish = finish };
	struct range held;
	int err = 0;

	if (range.type == RIO_FS_LOCK_UNLOCK)
		return reply_status(req, unlock(file, key, &range));

	r.range.source = file->id;
	pthread_mutex_lock(&locks.lock);
	r.owner = lock_owner_get(file, key);
	r.fresh = r.owner && !ranges_first(&r.owner->ranges, range.start, range.end, &held);
	if (r.owner && !wait)
		err = try(&r);
	pthread_mutex_unlock(&locks.lock);

	if (!r.owner)
		reply_status(req, -ENOLCK);
	else if (wait)
		waiter_start(&r);
	else
		finish(&r, err);
}

void op_setlk(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi, struct flock *lock,
	      int wait)
{
	(void)id;
	set(req, file_of(fi), (struct owner_key){ .id = fi->lock_owner }, range_of(lock), wait);
}

void op_flock(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi, int operation)
{
	struct file *file = file_of(fi);
	struct range range = no_lock;

	(void)id;
	if (!(operation & LOCK_UN))
		range.type = operation & LOCK_EX ? RIO_FS_LOCK_WRITE : RIO_FS_LOCK_READ;
	range.pid = fuse_req_ctx(req)->pid;
	set(req, file, (struct owner_key){ file->id, true }, range, !(operation & LOCK_NB));
}

static int test(const struct file *file, uint64_t owner, const struct range *range, struct call *c)
{
	const struct lock_owner *lo = lock_owner_find(file->node,
						      (struct owner_key){ .id = owner });
	int err;

	lock_prepare(c, &file->remote.grant, lo ? lo->id : 0, false, range);
	c->proc = RIO_FS_GETLK;
	pthread_mutex_unlock(&locks.lock);
	err = call_run(c);
	pthread_mutex_lock(&locks.lock);
	return err;
}

void op_getlk(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi, struct flock *lock)
{
	struct range range = range_of(lock);
	struct file *file = file_of(fi);
	unsigned int releases;
	struct call c;
	int err;

	(void)id;
	pthread_mutex_lock(&locks.lock);
	releases = file->node->releases;
	err = test(file, fi->lock_owner, &range, &c);
	if (!err && c.res.lock.type != htole32(RIO_FS_LOCK_UNLOCK) &&
	    await_releases(file, releases))
		err = test(file, fi->lock_owner, &range, &c);
	pthread_mutex_unlock(&locks.lock);
	if (err)
		return reply_status(req, err);

	*lock = range_to_flock(&(struct range){
		.start = le64toh(c.res.lock.start),
		.end = le64toh(c.res.lock.end),
		.type = le32toh(c.res.lock.type),
	});
	lock->l_pid = (pid_t)le32toh(c.res.lock.pid);
	fuse_reply_lock(req, lock);
}

void locks_flush(struct file *file, uint64_t owner)
{
	struct lock_context *ctx;

	unlock(file, (struct owner_key){ .id = owner }, &no_lock);
	pthread_mutex_lock(&locks.lock);
	LIST_FOREACH(ctx, &file->contexts, file_entry)
		if (ctx->owner->ranges.count)
			break;
	if (ctx)
		set_closing(file, true);
	pthread_mutex_unlock(&locks.lock);
}

static bool may_lose_locks(const struct file *file)
{
	const struct lock_context *ctx;

	LIST_FOREACH(ctx, &file->contexts, file_entry) {
		const struct lock_owner *lo = ctx->owner;

		if (lo->at_risk || (locks.recovering && (lo->ranges.count || lo->unconfirmed)))
			return true;
	}
	return false;
}

int locks_check(struct file *file)
{
	unsigned int failures;
	int err = 0;

	pthread_mutex_lock(&locks.lock);
	failures = locks.failures;
	if (locks.epoch && !LIST_EMPTY(&file->contexts))
		locks_check_epoch();
	while (!err && may_lose_locks(file))
		err = locks_wait(&locks.changed, failures);
	if (file->lost_lock)
		err = -EIO;
	file->lost_lock = false;
	pthread_mutex_unlock(&locks.lock);
	return err;
}

/* The owner stays in use, so only the ranges that were locked through @file are dropped. */
static void release_part(struct lock_owner *lo, const struct file *file)
{
	struct range held;

	for (uint64_t at = 0; ranges_first(&lo->ranges, at, RIO_FS_LOCK_EOF,
					   &held); at = held.end + 1) {
		held.type = RIO_FS_LOCK_UNLOCK;
		if (held.source == file->id)
			lock_owner_drop(lo, &held);
	}
	while (lo->repairing && !locks_wait(&lo->idle, locks.failures))
		;
}

void locks_release(struct file *file)
{
	struct lock_context *ctx;

	pthread_mutex_lock(&locks.lock);
	file->releasing = true;
	while ((ctx = LIST_FIRST(&file->contexts))) {
		struct lock_owner *lo = ctx->owner;

		set_closing(file, true);
		lo->users++;
		lock_context_drop(ctx);
		if (!LIST_EMPTY(&lo->contexts) || !lock_owner_retire(lo))
			release_part(lo, file);
		else if (lo->ranges.count)
			lock_owner_set(lo, file, &no_lock, false, 0);
		lock_owner_put(lo);
	}
	if (file->closing) {
		set_closing(file, false);
		file->node->releases++;
		pthread_cond_broadcast(&locks.changed);
	}
	pthread_mutex_unlock(&locks.lock);
}
