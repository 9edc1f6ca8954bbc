// SPDX-License-Identifier: GPL-2.0
/*
 * A file has one cached open, that of its last reader. It serves while the file's attributes
 * are under lease, because the server then holds a kernel lease too.
 *
 * Those that are dropped are closed together, by a task.
 */
#include <stdlib.h>

#include "cache.h"
#include "clock.h"
#include "data.h"
#include "lease.h"
#include "orphans.h"
#include "reopen.h"
#include "server_features.h"
#include "session.h"
#include "task.h"

#define UNUSED_NS	(30 * NS_PER_S)
#define CACHED_MAX	16384

TAILQ_HEAD(cached_opens, cached_open);

/* Guards what follows, and each node's pointer. Only the tasks' lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cached_opens by_age = TAILQ_HEAD_INITIALIZER(by_age);
static struct cached_opens to_close = TAILQ_HEAD_INITIALIZER(to_close);
static unsigned int count;
static bool closing;

static void close_some(struct cached_opens *list)
{
	struct call c = { .proc = RIO_FS_CLOSE_MANY, .quiet = true };
	__le64 *ids = c.args.close_many.open_ids;
	struct stored_cached_open *records[RIO_FS_CLOSE_MAX];
	struct cached_open *co, *next;
	int n = 0;

	for (co = TAILQ_FIRST(list); co && n < RIO_FS_CLOSE_MAX; co = next) {
		next = TAILQ_NEXT(co, entry);
		TAILQ_REMOVE(list, co, entry);
		if (backing_close(&co->fh, co->remote.open_id)) {
			store_free(co->stored);
		} else {
			records[n] = co->stored;
			ids[n++] = co->remote.open_id;
		}
		free(co);
	}
	if (n && (feature_is_absent(RIO_FS_FEATURE_CLOSE_MANY) || call_run(&c)))
		for (int i = 0; i < n; i++)
			close_remote(ids[i]);
	while (n--)
		store_free(records[n]);
}

static void close_all(struct task *task)
{
	struct cached_opens list = TAILQ_HEAD_INITIALIZER(list);

	(void)task;
	/* The module would not wait for an earlier daemon's OPEN. */
	orphans_wait();
	pthread_mutex_lock(&lock);
	while (!TAILQ_EMPTY(&to_close)) {
		TAILQ_CONCAT(&list, &to_close, entry);
		pthread_mutex_unlock(&lock);
		while (!TAILQ_EMPTY(&list))
			close_some(&list);
		pthread_mutex_lock(&lock);
	}
	closing = false;
	pthread_mutex_unlock(&lock);
}

static void put_locked(struct cached_open *co)
{
	static struct task task;

	if (--co->refs)
		return;
	TAILQ_INSERT_TAIL(&to_close, co, entry);
	if (!closing)
		task_submit(&task, close_all);
	closing = true;
}

void reopen_put(struct cached_open *co)
{
	if (!co)
		return;
	pthread_mutex_lock(&lock);
	put_locked(co);
	pthread_mutex_unlock(&lock);
}

static void drop_locked(struct cached_open *co)
{
	if (!co)
		return;
	co->node->cached_open = NULL;
	TAILQ_REMOVE(&by_age, co, entry);
	count--;
	put_locked(co);
}

void reopen_drop(struct node *node)
{
	if (!node->cached_open)
		return;
	pthread_mutex_lock(&lock);
	drop_locked(node->cached_open);
	pthread_mutex_unlock(&lock);
}

static void insert(struct node *node, struct cached_open *co)
{
	bool first;

	pthread_mutex_lock(&lock);
	first = !count;
	drop_locked(node->cached_open);
	if (count == CACHED_MAX)
		drop_locked(TAILQ_FIRST(&by_age));
	node->cached_open = co;
	TAILQ_INSERT_TAIL(&by_age, co, entry);
	count++;
	pthread_mutex_unlock(&lock);
	/* The thread that expires them sleeps if the term has ended during the open. */
	if (first)
		lease_wake();
}

struct stored_cached_open *reopen_record(const struct rio_fs_handle *fh, __le64 open_id)
{
	struct stored_cached_open *s = store_alloc(sizeof(*s));

	if (!s)
		return NULL;
	s->fh = *fh;
	s->open_id = open_id;
	store_publish(s, STORED_CACHED_OPEN);
	return s;
}

struct cached_open *reopen_keep(struct node *node, const struct call *c, uint64_t user)
{
	const struct rio_fs_open_res *res = &c->res.open;
	struct stored_cached_open *stored = NULL;
	struct cached_open *co;

	if (!user || !(le32toh(res->attr.flags) & RIO_FS_ATTR_REOPEN) || !backing_can_lend())
		return NULL;
	pthread_mutex_lock(&node->lock);
	if ((lease_kinds(&res->attr, c->asked_ns) & LEASE_ATTRS) == LEASE_ATTRS &&
	    lease_untouched_since(node->ino, c->asked_ns) && !node->changing && !node->writers)
		stored = reopen_record(&node->fh, c->args.open.open_id);
	co = stored ? malloc(sizeof(*co)) : NULL;
	if (!co) {
		store_free(stored);
	} else {
		*co = (struct cached_open){
			.refs = 2,
			.stored = stored,
			.fh = node->fh,
			.remote = { res->grant, c->args.open.open_id },
			.user = user,
			.flags = c->args.open.flags,
			.change = res->attr.change,
			.node = node,
			.used_ns = c->asked_ns,
		};
		insert(node, co);
	}
	pthread_mutex_unlock(&node->lock);
	return co;
}

/* A server that is away may have lost its kernel leases. */
struct cached_open *reopen_find(struct node *node, uint64_t user, __le32 flags,
				struct rio_backing_seen *seen)
{
	struct cached_open *co;

	if (!node->cached_open || !session.connected || !node_cached_attr(node, seen) ||
	    !attr_is_leased(&seen->attr))
		return NULL;

	pthread_mutex_lock(&lock);
	co = node->cached_open;
	if (co && co->user == user && co->flags == flags && co->change == seen->attr.change) {
		co->refs++;
		co->used_ns = seen->asked_ns;
		TAILQ_REMOVE(&by_age, co, entry);
		TAILQ_INSERT_TAIL(&by_age, co, entry);
	} else {
		co = NULL;
	}
	pthread_mutex_unlock(&lock);
	return co;
}

uint64_t reopens_expire(void)
{
	uint64_t now = now_ns(), due;

	pthread_mutex_lock(&lock);
	while (count && TAILQ_FIRST(&by_age)->used_ns + UNUSED_NS <= now)
		drop_locked(TAILQ_FIRST(&by_age));
	due = count ? TAILQ_LAST(&by_age, cached_opens)->used_ns + UNUSED_NS : 0;
	pthread_mutex_unlock(&lock);
	return due;
}
