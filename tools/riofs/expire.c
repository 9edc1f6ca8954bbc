// SPDX-License-Identifier: GPL-2.0
/*
 * FUSE expires a name under its directory's lock. A change on this mount holds that lock
 * while the server recalls from another mount, whose change may be waiting for us in turn.
 * So each directory's names are expired by a task, and a recall is acknowledged without
 * waiting for a directory that is being changed here.
 *
 * Its task then runs as soon as the change has ended. The next walk through that directory
 * needs its attributes, and is held there for a moment, so that the task is first.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clock.h"
#include "expire.h"
#include "lease.h"
#include "mount.h"
#include "node.h"
#include "task.h"

/* For whoever else holds the lock, such as a lookup on a disk that hangs. */
#define PATIENCE_NS	NS_PER_S
#define HOLD_NS		(20 * NS_PER_MS)

struct stale_name {
	SLIST_ENTRY(stale_name) entry;
	struct stored_name *stored;
	uint64_t racy_ns;
};

/* It lasts while its task has names to expire. */
struct expiry {
	fuse_ino_t dir;			/* first, for tsearch() */
	struct stale_names names;
	struct task task;
	LIST_ENTRY(expiry) entry;	/* if @awaited */
	bool awaited;
	bool more_awaited;		/* some of @names are, which the task has yet to take */
	bool excused;			/* a recall was acknowledged without it */
	_Atomic uint64_t entered_ns;	/* since when the task is in the kernel, or 0 */
};

/* Guards what follows, and the expiries. It comes before the lock of the table of nodes. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static void *by_dir;
static LIST_HEAD(, expiry) awaited;
static _Atomic unsigned int count;

static int compare(const void *a, const void *b)
{
	const fuse_ino_t *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static struct expiry *find(fuse_ino_t dir)
{
	struct expiry **found = tfind(&dir, &by_dir, compare);

	return found ? *found : NULL;
}

/* Takes @s over. */
static void add(struct stale_names *names, struct stored_name *s, uint64_t racy_ns)
{
	struct stale_name *n = s ? malloc(sizeof(*n)) : NULL;

	names->incomplete |= !n;
	if (!n)
		return store_free(s);
	*n = (struct stale_name){ .stored = s, .racy_ns = racy_ns };
	SLIST_INSERT_HEAD(&names->list, n, entry);
}

static void discard(struct stale_name *n)
{
	store_free(n->stored);
	free(n);
}

void stale_name_add(struct stale_names *names, fuse_ino_t dir, const char *name, fuse_ino_t node,
		    uint64_t racy_ns)
{
	add(names, store_name(STORED_UNTRUSTED, dir, name, node), racy_ns);
}

static struct stale_names inherited;

static int restore(void *record)
{
	if (now_ns() < store->lease_end_ns + KERNEL_SLACK_NS)
		add(&inherited, record, 0);
	else
		store_free(record);
	return 0;
}

int stale_names_restore(struct stale_names *names)
{
	int err = store_each(STORED_UNTRUSTED, NULL, restore);

	*names = inherited;
	return err;
}

static void sleep_until(uint64_t ns)
{
	struct timespec until = to_timespec(ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		continue;
}

/* The lock has also waited for a lookup that was still making the node's inode. */
static void expire(struct expiry *e, const struct stored_name *n)
{
	e->entered_ns = now_ns();
#ifdef FUSE_CAP_EXPIRE_ONLY
	fuse_lowlevel_notify_expire_entry(mnt.fuse, n->dir, n->name, strlen(n->name));
#endif
	e->entered_ns = 0;
	if (n->node)
		fuse_lowlevel_notify_inval_inode(mnt.fuse, n->node, -1, 0);
}

/*
 * When the kernel checks a name that it has, it holds no lock, and sets the new timeout
 * after our reply. A name that was confirmed a moment ago is therefore expired twice.
 */
static void expire_all(struct expiry *e, struct stale_name *first)
{
	uint64_t started = now_ns();
	struct stale_name *n, *next;

	for (n = first; n; n = SLIST_NEXT(n, entry))
		expire(e, n->stored);
	for (n = first; n; n = next) {
		next = SLIST_NEXT(n, entry);
		if (n->racy_ns > started) {
			sleep_until(n->racy_ns);
			expire(e, n->stored);
		}
		discard(n);
	}
}

static void stop_awaiting(struct expiry *e)
{
	if (e->awaited)
		LIST_REMOVE(e, entry);
	e->awaited = false;
}

static void run(struct task *task)
{
	struct expiry *e = container_of(task, struct expiry, task);
	struct stale_name *first;

	pthread_mutex_lock(&lock);
	while ((first = SLIST_FIRST(&e->names.list))) {
		SLIST_INIT(&e->names.list);
		e->more_awaited = false;
		pthread_mutex_unlock(&lock);
		expire_all(e, first);
		pthread_mutex_lock(&lock);
		if (!e->more_awaited)
			stop_awaiting(e);
		pthread_cond_broadcast(&changed);
	}
	tdelete(e, &by_dir, compare);
	count--;
	pthread_mutex_unlock(&lock);
	free(e);
}

static struct expiry *start(fuse_ino_t dir)
{
	struct expiry *e = calloc(1, sizeof(*e));

	if (!e)
		return NULL;
	e->dir = dir;
	if (!tsearch(e, &by_dir, compare)) {
		free(e);
		return NULL;
	}
	count++;
	task_submit(&e->task, run);
	return e;
}

static void submit(struct stale_names *names, bool awaits)
{
	for (struct stale_name *n = SLIST_FIRST(&names->list), *next; n; n = next) {
		struct expiry *e = find(n->stored->dir) ?: start(n->stored->dir);

		next = SLIST_NEXT(n, entry);
		if (!e) {
			names->incomplete = true;
			discard(n);
			continue;
		}
		SLIST_INSERT_HEAD(&e->names.list, n, entry);
		e->excused |= !awaits;
		if (awaits && !e->awaited)
			LIST_INSERT_HEAD(&awaited, e, entry);
		e->awaited |= awaits;
		e->more_awaited |= awaits;
	}
	SLIST_INIT(&names->list);
}

void names_expire(struct stale_names *names)
{
	if (SLIST_EMPTY(&names->list))
		return;
	pthread_mutex_lock(&lock);
	submit(names, false);
	pthread_mutex_unlock(&lock);
}

/*
 * Only a task that is in the kernel can be waiting for a lock. One that is late for any other
 * reason is waited for, and the server with it. Returns when to look again.
 */
static uint64_t excuse_the_blocked(void)
{
	uint64_t now = now_ns(), next_ns = now + PATIENCE_NS;

	for (struct expiry *e = LIST_FIRST(&awaited), *next; e; e = next) {
		uint64_t due_ns = (e->entered_ns ?: now) + PATIENCE_NS;

		next = LIST_NEXT(e, entry);
		if (due_ns <= now || node_is_changing(e->dir)) {
			e->excused = true;
			stop_awaiting(e);
		} else {
			next_ns = MIN(next_ns, due_ns);
		}
	}
	return next_ns;
}

void names_expire_and_wait(struct stale_names *names)
{
	pthread_mutex_lock(&lock);
	submit(names, true);
	for (;;) {
		struct timespec until = to_timespec(excuse_the_blocked());

		if (LIST_EMPTY(&awaited))
			break;
		pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until);
	}
	pthread_mutex_unlock(&lock);

	/* No timeout outlasts the term, which is not extended while a recall is open. */
	if (names->incomplete)
		sleep_until(lease_latest_end_ns() + KERNEL_SLACK_NS);
}

void expiry_notice_change(void)
{
	if (!count)
		return;
	pthread_mutex_lock(&lock);
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}

void expiry_hold_walk(fuse_ino_t dir)
{
	struct timespec until;
	const struct expiry *e;

	if (!count)
		return;
	until = to_timespec(now_ns() + HOLD_NS);
	pthread_mutex_lock(&lock);
	while ((e = find(dir)) && e->excused &&
	       !pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until))
		continue;
	pthread_mutex_unlock(&lock);
}
