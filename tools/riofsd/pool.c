// SPDX-License-Identifier: GPL-2.0
/*
 * Worker threads for whatever may wait for a disk.
 *
 * Threads start on demand and stay. Jobs with the same key may hold only a
 * quarter of them, so a file that hangs leaves the rest to the other files.
 * Keys are compared exactly: a hash would make innocent files share that fate.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "pool.h"

STAILQ_HEAD(job_queue, job);

struct worker {
	struct pool *pool;
	pthread_t thread;
	pthread_cond_t wake;
	SLIST_ENTRY(worker) idle_link;
	struct job *job;	/* handed over and not yet started */
	uint64_t key;
	bool busy;
};

/* @lock guards everything here and in the workers. */
struct pool {
	pthread_mutex_t lock;
	struct job_queue waiting;
	SLIST_HEAD(, worker) idle;	/* a stack, so that one warm thread does the work */
	bool stopping;
	unsigned int nr, max;
	struct worker workers[];
};

static __thread const struct pool *own_pool;

bool on_worker(void)
{
	return own_pool;
}

bool on_worker_of(const struct pool *pool)
{
	return own_pool == pool;
}

static bool key_has_room(const struct pool *pool, uint64_t key)
{
	unsigned int share = pool->max / 4 ?: 1;

	for (unsigned int i = 0; i < pool->nr && share; i++)
		share -= pool->workers[i].busy && pool->workers[i].key == key;
	return share;
}

static void assign(struct worker *w, struct job *job)
{
	w->job = job;
	w->key = job->key;
	w->busy = true;
}

static void find_work(struct worker *w)
{
	struct pool *pool = w->pool;
	struct job *job, *passed = NULL;

	w->busy = false;
	STAILQ_FOREACH(job, &pool->waiting, link) {
		if ((!passed || passed->key != job->key) && key_has_room(pool, job->key)) {
			STAILQ_REMOVE(&pool->waiting, job, job, link);
			assign(w, job);
			return;
		}
		passed = job;
	}
	SLIST_INSERT_HEAD(&pool->idle, w, idle_link);
}

static void *work(void *arg)
{
	struct worker *w = arg;
	struct pool *pool = w->pool;

	own_pool = pool;
	pthread_mutex_lock(&pool->lock);
	while (w->job || !pool->stopping) {
		struct job *job = w->job;

		if (!job) {
			pthread_cond_wait(&w->wake, &pool->lock);
			continue;
		}
		w->job = NULL;
		pthread_mutex_unlock(&pool->lock);
		job->run(job);
		pthread_mutex_lock(&pool->lock);
		find_work(w);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static void add_worker(struct pool *pool)
{
	struct worker *w = &pool->workers[pool->nr];

	w->pool = pool;
	pthread_cond_init(&w->wake, NULL);
	if (pthread_create(&w->thread, NULL, work, w))
		return;
	pool->nr++;
	SLIST_INSERT_HEAD(&pool->idle, w, idle_link);
}

/* A worker starts no thread, which would inherit the user that it acts as. */
void pool_submit(struct pool *pool, struct job *job)
{
	struct worker *w = NULL;

	pthread_mutex_lock(&pool->lock);
	if (key_has_room(pool, job->key)) {
		if (SLIST_EMPTY(&pool->idle) && pool->nr < pool->max && !on_worker())
			add_worker(pool);
		w = SLIST_FIRST(&pool->idle);
	}
	if (w) {
		SLIST_REMOVE_HEAD(&pool->idle, idle_link);
		assign(w, job);
	} else {
		STAILQ_INSERT_TAIL(&pool->waiting, job, link);
	}
	pthread_mutex_unlock(&pool->lock);
	if (w)
		pthread_cond_signal(&w->wake);
}

/* The first thread starts at once, so a job is never left without any. */
struct pool *pool_create(unsigned int max_threads)
{
	struct pool *pool = calloc(1, sizeof(*pool) + max_threads * sizeof(pool->workers[0]));

	if (!pool)
		return NULL;
	pthread_mutex_init(&pool->lock, NULL);
	STAILQ_INIT(&pool->waiting);
	pool->max = max_threads;
	add_worker(pool);
	if (!pool->nr) {
		free(pool);
		errno = EAGAIN;
		return NULL;
	}
	return pool;
}

/* Runs what is still queued first. */
void pool_destroy(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_mutex_unlock(&pool->lock);
	for (unsigned int i = 0; i < pool->nr; i++) {
		pthread_cond_signal(&pool->workers[i].wake);
		pthread_join(pool->workers[i].thread, NULL);
	}
	free(pool);
}
