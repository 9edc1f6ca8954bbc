/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The client's own record of locks, which is what applications have been told they hold.
 *
 * A lock owner is one process (for fcntl()) or one open file (for flock() and OFD locks)
 * with its locks on one file. It makes one call at a time and records the result before
 * the next, so the server sees its requests in order.
 *
 * The server can come to differ from this record in two ways. If it restarts, it holds no
 * locks, and all owners wait while lock_recovery.c reclaims them. If a call is abandoned,
 * nobody knows whether it ran, and that one owner waits while lock_repair.c sends the
 * range again.
 */
#ifndef RIOFS_LOCK_OWNER_H
#define RIOFS_LOCK_OWNER_H

#include "call.h"
#include "common/ranges.h"
#include "file.h"
#include "task.h"

/* FUSE's name for an owner. The kernel reuses these ids, so the server is never told one. */
struct owner_key {
	uint64_t id;
	bool flock;
};

/* Ties an owner to an open file that it has locked through, which hears if the locks are lost. */
struct lock_context {
	LIST_ENTRY(lock_context) owner_entry, file_entry;
	struct lock_owner *owner;
	struct file *file;
};

/* A place in the server's queue for a lock. */
struct ticket {
	SLIST_ENTRY(ticket) entry;
	struct stored_ticket *stored;
	uint64_t id;
};

/* It is freed when it has neither locks nor users. A running repair counts as a user. */
struct lock_owner {
	TAILQ_ENTRY(lock_owner) entry;
	struct owner_key key;
	struct rio_fs_handle fh;
	struct identity *identity;	/* NULL once @key may mean someone else */
	uint64_t id;			/* the server's name for the owner */
	struct rio_fs_handle grants[RIO_FS_LOCK_UNLOCK + 1];	/* by type of lock */
	struct ranges ranges;		/* their source is an open file's id */
	LIST_HEAD(, lock_context) contexts;
	uint32_t pid;
	unsigned int users;

	struct stored_owner *stored;
	struct {
		struct stored_range *first, *last;
		size_t count;
	} log;				/* see lock_store.c */

	bool busy;			/* one of its calls is in progress */
	pthread_cond_t idle;

	/* What a reclaim has to know about calls that had no answer. */
	bool unconfirmed;		/* a call of its own had no answer while it held locks */
	struct span downgraded;		/* write locks here may have become read locks */
	unsigned int downgraders;

	/* What is to be repaired. */
	struct task repair;
	bool repairing;
	bool inherited;			/* the repair is of what an earlier daemon left */
	struct span suspect;		/* where the server may differ */
	SLIST_HEAD(, ticket) tickets;	/* that nobody waits with any more */
	bool abandoned;			/* a call may be running still */
	bool needs_commit;		/* commit the file's writes before any unlock */
	bool at_risk;			/* the repair may find a lock lost */
	bool unlock_refused;		/* the server has refused to unlock something */
};

/* @lock guards the rest, every lock owner, and the members for locks in nodes and files. */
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
	unsigned int failures;		/* soft timeouts and refused keys in the background */
} locks;

static const struct range no_lock = { .end = RIO_FS_LOCK_EOF, .type = RIO_FS_LOCK_UNLOCK };

/* All of these need locks.lock. Those that wait or make a call drop it meanwhile. */

struct lock_owner *lock_owner_find(const struct node *node, struct owner_key key);
/* Finds or makes the owner, and counts one more user. Returns NULL without memory. */
struct lock_owner *lock_owner_get(struct file *file, struct owner_key key);
/* For a takeover: the same for an owner in the store, which has no ranges yet. */
struct lock_owner *lock_owner_restore(struct stored_owner *stored);
void lock_owner_put(struct lock_owner *lo);
/* Frees its key for a new owner. Returns false if the key has locks on other files too. */
bool lock_owner_retire(struct lock_owner *lo);
bool lock_context_add(struct lock_owner *lo, struct file *file);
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
