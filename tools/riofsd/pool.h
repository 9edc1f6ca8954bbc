/* SPDX-License-Identifier: GPL-2.0 */
/* Pools of worker threads. */
#ifndef RIOFSD_POOL_H
#define RIOFSD_POOL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* The pool owns a job from pool_submit() until it calls @run, which may free it. */
struct job {
	TAILQ_ENTRY(job) entry;
	void (*run)(struct job *job);
	uint64_t key;		/* a hash of the file that the job may hang on */
	const void *owner;	/* the session that asked for it, or NULL; only compared */
	bool only_reads;	/* so a frozen file system does not hold it up */
	bool waiting;		/* these two are private to the pool */
	unsigned int loop;
};

/* Not an errno. Nothing has been done yet, and the work must move off the event loop. */
#define NEED_WORKER	(-2000)

struct pool;

/* The loop that this thread is, or that gave it its job. Other threads count as the first. */
extern __thread unsigned int home_loop;

struct pool *pool_create(unsigned int max_threads);
void pool_grow(struct pool *pool);
void pool_stop(struct pool *pool);
void pool_destroy(struct pool *pool);
void pool_submit(struct pool *pool, struct job *job);
bool pool_withdraw(struct pool *pool, struct job *job);
bool on_worker(void);
bool on_worker_of(const struct pool *pool);

#endif
