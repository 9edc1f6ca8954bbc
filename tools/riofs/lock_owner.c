// SPDX-License-Identifier: GPL-2.0
/* The table of lock owners, and the rule that each makes one call at a time. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "caller.h"
#include "lock_owner.h"
#include "lock_repair.h"
#include "lock_store.h"
#include "log.h"
#include "session.h"

/* A key has one id on the server for all files, so that the server can find deadlocks. */
struct identity {
	struct owner_key key;
	uint64_t id;
	unsigned int users;
};

struct lock_state locks = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.changed = PTHREAD_COND_INITIALIZER,
	.recovery_needed = PTHREAD_COND_INITIALIZER,
	.all = TAILQ_HEAD_INITIALIZER(locks.all),
};

static void *identities, *current_owners;

static int compare_keys(const void *left, const void *right)
{
	const struct owner_key *a = left, *b = right;

	return a->id != b->id ? (a->id < b->id ? -1 : 1) : a->flock - b->flock;
}

static int compare_lock_owners(const void *left, const void *right)
{
	const struct lock_owner *a = left, *b = right;

	return compare_keys(&a->key, &b->key) ?: memcmp(&a->fh, &b->fh, sizeof(a->fh));
}

static void identity_put(struct identity *identity)
{
	if (--identity->users)
		return;
	tdelete(identity, &identities, compare_keys);
	free(identity);
}

/* If the key is new it gets @id, or with 0 one that the mount has never used. */
static struct identity *identity_get(struct owner_key key, uint64_t id)
{
	struct identity **found = tfind(&key, &identities, compare_keys), *identity;

	if (found) {
		(*found)->users++;
		return *found;
	}
	identity = malloc(sizeof(*identity));
	if (!identity)
		return NULL;
	*identity = (struct identity){ key, id ?: ++store->last_serial, 1 };
	if (tsearch(identity, &identities, compare_keys))
		return identity;
	identity_put(identity);
	return NULL;
}

struct lock_owner *lock_owner_find(const struct node *node, struct owner_key key)
{
	struct lock_owner wanted, **found;

	wanted.key = key;
	wanted.fh = node->fh;
	found = tfind(&wanted, &current_owners, compare_lock_owners);
	return found ? *found : NULL;
}

static void retire(struct lock_owner *lo)
{
	if (!lo->identity)
		return;
	if (lo->stored)
		STORE_SET(lo->stored->retired, true);
	tdelete(lo, &current_owners, compare_lock_owners);
	identity_put(lo->identity);
	lo->identity = NULL;
}

static void destroy(struct lock_owner *lo)
{
	retire(lo);
	lock_store_remove(lo);
	TAILQ_REMOVE(&locks.all, lo, entry);
	pthread_cond_destroy(&lo->idle);
	free(lo);
}

static struct lock_owner *create(const struct rio_fs_handle *fh, struct owner_key key, uint64_t id,
				 bool retired)
{
	struct lock_owner *lo = malloc(sizeof(*lo));

	if (!lo)
		return NULL;
	*lo = (struct lock_owner){ .key = key, .fh = *fh, .id = id, .idle = PTHREAD_COND_INITIALIZER };
	TAILQ_INSERT_TAIL(&locks.all, lo, entry);
	if (retired)
		return lo;
	lo->identity = identity_get(key, id);
	if (!lo->identity || !tsearch(lo, &current_owners, compare_lock_owners)) {
		destroy(lo);
		return NULL;
	}
	lo->id = lo->identity->id;
	return lo;
}

struct lock_owner *lock_owner_restore(struct stored_owner *s)
{
	struct lock_owner *lo = create(&s->fh, (struct owner_key){ s->key, s->flock }, s->id, s->retired);

	if (!lo)
		return NULL;
	lo->stored = s;
	lo->users = 1;
	for (int type = 0; type <= RIO_FS_LOCK_UNLOCK; type++)
		lo->grants[type] = s->grant;
	return lo;
}

bool lock_context_add(struct lock_owner *lo, struct file *file)
{
	struct lock_context *ctx;

	LIST_FOREACH(ctx, &lo->contexts, owner_entry)
		if (ctx->file == file)
			return true;
	ctx = malloc(sizeof(*ctx));
	if (!ctx)
		return false;
	*ctx = (struct lock_context){ .owner = lo, .file = file };
	LIST_INSERT_HEAD(&lo->contexts, ctx, owner_entry);
	LIST_INSERT_HEAD(&file->contexts, ctx, file_entry);
	return true;
}

void lock_context_drop(struct lock_context *ctx)
{
	LIST_REMOVE(ctx, owner_entry);
	LIST_REMOVE(ctx, file_entry);
	free(ctx);
}

struct lock_owner *lock_owner_get(struct file *file, struct owner_key key)
{
	struct lock_owner *lo = lock_owner_find(file->node, key) ?: create(&file->node->fh, key, 0, false);

	if (!lo)
		return NULL;
	if (!lo->stored && lock_store_add(lo, &file->remote.grant)) {
		destroy(lo);
		return NULL;
	}
	lo->users++;
	lo->stored->file = file->id;
	lo->grants[RIO_FS_LOCK_UNLOCK] = file->remote.grant;
	if (lock_context_add(lo, file))
		return lo;
	lock_owner_put(lo);
	return NULL;
}

/*
 * While the key has other files, a new owner for this file would get the same id on the
 * server, and its calls could overtake this one's.
 */
bool lock_owner_retire(struct lock_owner *lo)
{
	if (lo->identity && lo->identity->users > 1)
		return false;
	retire(lo);
	return true;
}

void lock_owner_put(struct lock_owner *lo)
{
	struct lock_context *ctx, *next;

	if (--lo->users)
		return;
	lock_store_at_rest(lo);
	if (lo->ranges.count)
		return;
	if (lo->unlock_refused) {
		lo->unlock_refused = false;
		lock_repair_range(lo, 0, RIO_FS_LOCK_EOF);
		return;
	}
	for (ctx = LIST_FIRST(&lo->contexts); ctx; ctx = next) {
		next = LIST_NEXT(ctx, owner_entry);
		lock_context_drop(ctx);
	}
	destroy(lo);
}

bool lock_owner_downgrades(const struct lock_owner *lo, const struct range *range)
{
	struct range held;

	if (range->type != RIO_FS_LOCK_READ)
		return false;
	for (uint64_t at = range->start; ranges_first(&lo->ranges, at, range->end, &held);
	     at = held.end + 1)
		if (held.type == RIO_FS_LOCK_WRITE)
			return true;
	return false;
}

void lock_owner_lose(struct lock_owner *lo, int err)
{
	struct lock_context *ctx;

	say_limited("process %u has lost its locks on a file: %s", lo->pid,
		    err == -ENOLCK ? "the server gave them up while we were away" : strerror(-err));
	LIST_FOREACH(ctx, &lo->contexts, owner_entry) {
		ctx->file->lost_lock = true;
		STORE_SET(ctx->file->stored->lost_lock, true);
	}
	lock_store_set(lo, &no_lock);
	lo->unconfirmed = false;
	lo->needs_commit = true;
	lock_repair_range(lo, 0, RIO_FS_LOCK_EOF);
}

void locks_check_epoch(void)
{
	struct rio_session_info info;

	if (rio_session_query(session.rio, session.handle, &info) || info.epoch == locks.epoch)
		return;
	locks.epoch = info.epoch;
	locks.recovering = true;
	pthread_cond_signal(&locks.recovery_needed);
}

void lock_prepare(struct call *c, const struct rio_fs_handle *grant, uint64_t owner, bool flock,
		  const struct range *range)
{
	*c = (struct call){
		.proc = RIO_FS_LOCK,
		.args.lock.file.grant = *grant,
		.args.lock.lock = { htole64(range->start), htole64(range->end),
				    htole32(range->type), htole32(range->pid) },
		.args.lock.client = session.client_id,
		.args.lock.owner = htole64(owner),
		.args.lock.flags = htole32(flock ? RIO_FS_LOCK_FLOCK : 0),
	};
}

int locks_wait(pthread_cond_t *cond, unsigned int failures)
{
	if (session.ended || locks.failures != failures)
		return -EIO;
	return caller_wait(cond, &locks.lock);
}

int lock_owner_begin_call(struct lock_owner *lo, bool repairs)
{
	unsigned int failures = locks.failures;
	int err = 0;

	if (!locks.epoch)
		locks_check_epoch();
	while (!err && (locks.recovering || lo->busy || (lo->repairing && !repairs)))
		err = locks_wait(locks.recovering ? &locks.changed : &lo->idle, failures);
	if (err)
		return err;
	lo->busy = true;
	locks.nr_busy++;
	return 0;
}

void lock_owner_end_call(struct lock_owner *lo)
{
	lo->busy = false;
	if (lo->repairing)
		pthread_cond_broadcast(&lo->idle);
	else
		pthread_cond_signal(&lo->idle);
	if (!--locks.nr_busy && locks.recovering)
		pthread_cond_signal(&locks.recovery_needed);
}

int lock_call(struct call *c)
{
	uint64_t epoch = locks.stamp_epoch;
	int err;

	if (c->proc == RIO_FS_LOCK)
		c->args.lock.stamp = htole32(locks.stamp);
	c->once = true;
	pthread_mutex_unlock(&locks.lock);
	err = call_run(c);
	pthread_mutex_lock(&locks.lock);
	if (c->rio_error || c->epoch == epoch)
		return err;
	locks_check_epoch();
	return -ERESTART;
}
