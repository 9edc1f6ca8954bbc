// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel does not fault a page in for a thread that is being killed. It would fail the
 * request that the thread has just taken, and not keep it for the next daemon. So a buffer has
 * its pages beforehand, and a crash's fork() does not take them away.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "buffer.h"
#include "store.h"

/* Enough for any request with names. */
#define SMALL_REQUEST	8192

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, buffer) buffers;
static atomic_bool writes;

static void populate(const struct buffer *b, size_t size)
{
	if (!store->watch.obstacle)
		madvise(b->mem, size, MADV_POPULATE_WRITE);
}

int buffer_init(struct buffer *b)
{
	void *mem = mmap(NULL, REQUEST_MAX, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			 -1, 0);

	if (mem == MAP_FAILED)
		return -ENOMEM;
	b->mem = mem;
	madvise(mem, REQUEST_MAX, MADV_DONTFORK);
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&buffers, b, entry);
	pthread_mutex_unlock(&lock);
	populate(b, writes ? REQUEST_MAX : SMALL_REQUEST);
	return 0;
}

void buffer_destroy(struct buffer *b)
{
	pthread_mutex_lock(&lock);
	LIST_REMOVE(b, entry);
	pthread_mutex_unlock(&lock);
	munmap(b->mem, REQUEST_MAX);
}

void buffers_expect_writes(void)
{
	const struct buffer *b;

	if (writes)
		return;
	pthread_mutex_lock(&lock);
	LIST_FOREACH(b, &buffers, entry)
		populate(b, REQUEST_MAX);
	writes = true;
	pthread_mutex_unlock(&lock);
}
