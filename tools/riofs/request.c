// SPDX-License-Identifier: GPL-2.0
/*
 * After a takeover FUSE sends all unanswered requests again. Most can simply be served once
 * more. For the others each worker keeps the number of its request in the store.
 */
#include <errno.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <stdlib.h>

#include "request.h"
#include "store.h"

/* FUSE_UNIQUE_RESEND of Linux 6.9, which the host that compiles this may predate. */
#define RESENT	(1ULL << 63)

/* Each request that cannot be repeated holds this for reading. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/* What earlier daemons had begun. One that was answered at the last moment stays here. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stored_request **begun;
static size_t nr_begun;

static __thread struct stored_request *own;
static __thread bool repeated;

static int restore(void *record)
{
	struct stored_request *s = record, **more;

	if (!s->unique) {
		store_free(s);
		return 0;
	}
	more = reallocarray(begun, nr_begun + 1, sizeof(void *));
	if (!more)
		return -ENOMEM;
	begun = more;
	begun[nr_begun++] = s;
	return 0;
}

int requests_restore(void)
{
	return store_each(STORED_REQUEST, NULL, restore);
}

int request_thread_begin(void)
{
	own = store_alloc(sizeof(*own));
	if (!own)
		return -ENOMEM;
	store_publish(own, STORED_REQUEST);
	return 0;
}

void request_thread_end(void)
{
	store_free(own);
}

static bool is_unrepeatable(uint32_t opcode)
{
	switch (opcode) {
	case FUSE_CREATE:
	case FUSE_LINK:
	case FUSE_MKDIR:
	case FUSE_MKNOD:
	case FUSE_REMOVEXATTR:
	case FUSE_RENAME:
	case FUSE_RENAME2:
	case FUSE_RMDIR:
	case FUSE_SETLK:
	case FUSE_SETXATTR:
	case FUSE_SYMLINK:
	case FUSE_UNLINK:
	case FUSE_WRITE:
		return true;
	default:
		return false;
	}
}

/* The worker goes on with the earlier daemon's record, in the place of its own. */
static bool take_over(uint64_t unique)
{
	bool found = false;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; !found && i < nr_begun; i++) {
		found = begun[i]->unique == unique;
		if (found) {
			store_free(own);
			own = begun[i];
			begun[i] = begun[--nr_begun];
		}
	}
	pthread_mutex_unlock(&lock);
	return found;
}

void request_begin(const struct fuse_in_header *in)
{
	uint64_t number = in->unique & ~RESENT;

	if (is_unrepeatable(in->opcode))
		pthread_rwlock_rdlock(&gate);
	else if (in->opcode != FUSE_OPEN && in->opcode != FUSE_OPENDIR)
		return;
	repeated = in->unique & RESENT && take_over(number);
	STORE_SET(own->unique, number);
}

void request_end(const struct fuse_in_header *in)
{
	STORE_SET(own->unique, 0);
	own->made = 0;
	repeated = false;
	if (is_unrepeatable(in->opcode))
		pthread_rwlock_unlock(&gate);
	if (!(in->unique & RESENT) && !store->watch.served)
		store->watch.served = true;
}

bool request_may_have_run(void)
{
	return repeated;
}

uint64_t request_made_before(void)
{
	return own->made;
}

void request_made(uint64_t id)
{
	STORE_SET(own->made, id);
}

bool requests_pause(const struct timespec *until)
{
	return !pthread_rwlock_clockwrlock(&gate, CLOCK_MONOTONIC, until);
}

void requests_continue(void)
{
	pthread_rwlock_unlock(&gate);
}
