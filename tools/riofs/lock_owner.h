/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The record of locks: what applications have been told that they hold.
 *
 * A holder is one owner's locks on one file. Its calls take turns, and each is
 * in the record before the next is sent, so the server sees them in that order.
 *
 * The server's view can differ from the record in two ways. It has restarted and
 * holds nothing: then all turns stop until the locks are reclaimed. Or a call
 * was abandoned and may have run: then that holder's turns stop until it is
 * repaired. lock_recovery.c does both, so no application has to stay for that.
 */
#ifndef RIOFS_LOCK_OWNER_H
#define RIOFS_LOCK_OWNER_H

#include "call.h"
#include "common/ranges.h"
#include "file.h"
#include "task.h"

/* Whose locks, in the kernel's terms. The kernel reuses these ids, and the server sees none. */
struct owner_key {
	uint64_t id;
	bool flock;
};

/* The bytes from @start to @end, if @any. */
struct span {
	uint64_t start, end;
	bool any;
};

/* A holder has used an open file, which is told if the locks are lost. */
struct lock_context {
	LIST_ENTRY(lock_context) owner_entry, file_entry;
	struct lock_owner *owner;
	struct file *file;
};

/* A place in the server's queue for a lock. */
struct ticket {
	SLIST_ENTRY(ticket) entry;
	uint64_t id;
};

/* It goes when it has neither locks nor users. A repair is a user. */
struct lock_owner {
	TAILQ_ENTRY(lock_owner) entry;
	struct owner_key key;
	struct rio_fs_handle fh;
	struct identity *identity;	/* NULL once @owner may mean someone else */
	uint64_t id;			/* the server's name for the owner */
	struct rio_fs_handle grants[RIO_FS_LOCK_UNLOCK + 1];	/* by type of lock */
	struct ranges ranges;		/* their source is an open file's id */
	LIST_HEAD(, lock_context) contexts;
	uint32_t pid;
	unsigned int users;

	bool busy;			/* someone has the turn */
	pthread_cond_t idle;

	/* What a call without an answer leaves for a reclaim. */
	bool unconfirmed;			/* it had locks then, which may have been lost */
	struct span downgraded;		/* write locks here may have become read locks */
	unsigned int downgraders;

	/* What is to be repaired. */
	struct task repair;
	bool repairing;
	struct span suspect;		/* where the server may differ */
	SLIST_HEAD(, ticket) tickets;	/* that nobody waits with any more */
	bool abandoned;			/* a call may be running still */
	bool needs_commit;			/* data has to be settled before anything is unlocked */
	bool at_risk;			/* the repair may find a lock lost */
	bool unlock_refused;			/* the server has refused to unlock something */
};

/* @lock guards the rest, every holder, and the members for locks in nodes and files. */
extern struct lock_state {
	pthread_mutex_t lock;
	pthread_cond_t changed;		/* a recovery, a release or a risky repair has ended */
	pthread_cond_t recovery_needed;
	TAILQ_HEAD(, lock_owner) all;
	unsigned int nr_busy;

	uint64_t epoch;			/* the latest seen; 0 before the first lock */
	bool recovering;
	uint64_t stamp_epoch;		/* that of the last recovery to have started */
	uint32_t stamp;			/* the server's, or 0 if it lacks RIO_FS_FEATURE_LOCKS */
	unsigned int failures;		/* of the keeper: a soft timeout, or a refused key */
} locks;

static const struct range no_lock = { .end = RIO_FS_LOCK_EOF, .type = RIO_FS_LOCK_UNLOCK };

static inline void span_add(struct span *span, uint64_t start, uint64_t end)
{
	span->start = span->any && span->start < start ? span->start : start;
	span->end = span->any && span->end > end ? span->end : end;
	span->any = true;
}

/* All of these need locks.lock. Those that wait or make a call drop it meanwhile. */

struct lock_owner *lock_owner_find(const struct node *node, struct owner_key key);
/* Finds or makes the owner, and counts one more user. Returns NULL without memory. */
struct lock_owner *lock_owner_get(struct file *file, struct owner_key key);
void lock_owner_put(struct lock_owner *lo);
/* Frees its key for a new owner. Returns false if the key has locks on other files too. */
bool lock_owner_retire(struct lock_owner *lo);
void lock_context_drop(struct lock_context *ctx);
/* Whether @range would turn one of its write locks into a read lock. */
bool lock_owner_downgrades(const struct lock_owner *lo, const struct range *range);
/* Drops all its locks, and marks its open files so that the application is told. */
void lock_owner_lose(struct lock_owner *lo, int err);

/* Waits until the owner may make a call. With @repairs, the caller is its repair. */
int lock_owner_begin_call(struct lock_owner *lo, bool repairs);
void lock_owner_end_call(struct lock_owner *lo);
void lock_prepare(struct call *c, const struct rio_fs_handle *grant, uint64_t owner, bool flock,
		  const struct range *range);
/* Makes one call. -ERESTART: the server has lost the session, perhaps after it ran the call. */
int lock_call(struct call *c);

/*
 * Waits for @cond, and returns 0, perhaps early. Gives -EINTR if the caller gave up, and
 * -EIO if the session has ended or locks.failures is no longer @failures.
 */
int locks_wait(pthread_cond_t *cond, unsigned int failures);
/* Starts a recovery if the session has a new epoch. */
void locks_check_epoch(void);

#endif
