// SPDX-License-Identifier: GPL-2.0
/*
 * Worker threads for whatever may wait for a disk.
 *
 * Threads start on demand and stay. Jobs that may hang together hold only a share
 * of them, which leaves the rest to the others:
 *
 *	the changes to one file, or its reads	1/4
 *	the changes of one session		3/8
 *	all jobs of one session			1/2
 *	all changes				3/4
 *
 * Keys are compared exactly: a hash would make innocent files share a fate.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "pool.h"

TAILQ_HEAD(job_queue, job);

struct worker {
	struct pool *pool;
	pthread_t thread;
	pthread_cond_t wake;
	SLIST_ENTRY(worker) idle_entry;
	struct job *job;	/* handed over and not yet started */
	struct job running;	/* a copy, as a job may free itself */
	bool busy;
};

/* @lock guards everything here and in the workers. */
struct pool {
	pthread_mutex_t lock;
	struct job_queue waiting;
	SLIST_HEAD(, worker) idle;	/* a stack, so that one warm thread does the work */
	bool stopping;
	unsigned int nr, max;
	unsigned int nr_jobs;		/* waiting or running */
	unsigned int nr_changing;	/* workers whose job does more than read */
	struct worker workers[];
};

__thread unsigned int home_loop;
static __thread const struct pool *own_pool;

bool on_worker(void)
{
	return own_pool;
}

bool on_worker_of(const struct pool *pool)
{
	return own_pool == pool;
}

static unsigned int eighths(const struct pool *pool, unsigned int count)
{
	return pool->max * count / 8 ?: 1;
}

static bool same_file(const struct job *a, const struct job *b)
{
	return a->key == b->key && a->only_reads == b->only_reads;
}

static bool same_owner(const struct job *a, const struct job *b)
{
	return a->owner == b->owner && a->only_reads == b->only_reads;
}

/*
 * The last jobs whose file, or session, was found to have its full share of the workers. Other
 * jobs of that file or session are passed over without counting again.
 */
struct full {
	const struct job *file, *owner;
};

static bool has_room(const struct pool *pool, const struct job *job, struct full *full)
{
	unsigned int of_file = 0, of_owner = 0, owners_changes = 0;

	if ((!job->only_reads && pool->nr_changing >= eighths(pool, 6)) ||
	    (full->file && same_file(full->file, job)) ||
	    (full->owner && same_owner(full->owner, job)))
		return false;

	for (const struct worker *w = pool->workers; w < pool->workers + pool->nr; w++) {
		if (!w->busy)
			continue;
		of_file += same_file(&w->running, job);
		of_owner += w->running.owner == job->owner;
		owners_changes += !job->only_reads && same_owner(&w->running, job);
	}
	if (of_file >= eighths(pool, 2))
		full->file = job;
	else if (of_owner >= eighths(pool, 4) || owners_changes >= eighths(pool, 3))
		full->owner = job;
	else
		return true;
	return false;
}

static struct worker *assign(struct pool *pool, struct job *job)
{
	struct worker *w = SLIST_FIRST(&pool->idle);

	SLIST_REMOVE_HEAD(&pool->idle, idle_entry);
	w->job = job;
	w->running = *job;
	w->busy = true;
	pool->nr_changing += !job->only_reads;
	return w;
}

static void dequeue(struct pool *pool, struct job *job)
{
	TAILQ_REMOVE(&pool->waiting, job, entry);
	job->waiting = false;
}

/* The job that @w has finished counted towards several shares, so several jobs may now start. */
static void find_work(struct worker *w)
{
	struct pool *pool = w->pool;
	struct full full = {};
	struct job *job, *next;

	w->busy = false;
	pool->nr_jobs--;
	pool->nr_changing -= !w->running.only_reads;
	SLIST_INSERT_HEAD(&pool->idle, w, idle_entry);

	for (job = TAILQ_FIRST(&pool->waiting); job && !SLIST_EMPTY(&pool->idle); job = next) {
		next = TAILQ_NEXT(job, entry);
		if (!has_room(pool, job, &full))
			continue;
		dequeue(pool, job);
		pthread_cond_signal(&assign(pool, job)->wake);
		/* @w got that job. Assign no more, as the other idle workers may have exited. */
		if (pool->stopping)
			break;
	}
}

static void *work(void *arg)
{
	struct worker *w = arg;
	struct pool *pool = w->pool;

	own_pool = pool;
	pthread_setname_np(pthread_self(), "rio-worker");
	pthread_mutex_lock(&pool->lock);
	while (w->job || !pool->stopping) {
		struct job *job = w->job;

		if (!job) {
			pthread_cond_wait(&w->wake, &pool->lock);
			continue;
		}
		w->job = NULL;
		pthread_mutex_unlock(&pool->lock);
		home_loop = job->loop;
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
	SLIST_INSERT_HEAD(&pool->idle, w, idle_entry);
}

/*
 * A worker starts no thread, which would inherit the user that it acts as. So a job
 * that has to wait for its share gets a thread now, to be there when its turn comes.
 */
void pool_submit(struct pool *pool, struct job *job)
{
	struct worker *w = NULL;

	job->loop = home_loop;
	pthread_mutex_lock(&pool->lock);
	if (++pool->nr_jobs > pool->nr && pool->nr < pool->max && !on_worker())
		add_worker(pool);
	job->waiting = SLIST_EMPTY(&pool->idle) || !has_room(pool, job, &(struct full){});
	if (job->waiting)
		TAILQ_INSERT_TAIL(&pool->waiting, job, entry);
	else
		w = assign(pool, job);
	pthread_mutex_unlock(&pool->lock);
	if (w)
		pthread_cond_signal(&w->wake);
}

/* Returns true if @job was still waiting. It is then the caller's again. */
bool pool_withdraw(struct pool *pool, struct job *job)
{
	bool waiting;

	pthread_mutex_lock(&pool->lock);
	waiting = job->waiting;
	if (waiting) {
		dequeue(pool, job);
		pool->nr_jobs--;
	}
	pthread_mutex_unlock(&pool->lock);
	return waiting;
}

/* The first thread starts at once, so a job is never left without any. */
struct pool *pool_create(unsigned int max_threads)
{
	struct pool *pool = calloc(1, sizeof(*pool) + max_threads * sizeof(pool->workers[0]));

	if (!pool)
		return NULL;
	pthread_mutex_init(&pool->lock, NULL);
	TAILQ_INIT(&pool->waiting);
	pool->max = max_threads;
	add_worker(pool);
	if (!pool->nr) {
		free(pool);
		errno = EAGAIN;
		return NULL;
	}
	return pool;
}

/* Adds a thread, for jobs that workers submit. The caller must be acting as the server. */
void pool_grow(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	if (pool->nr < pool->max)
		add_worker(pool);
	pthread_mutex_unlock(&pool->lock);
}

/* Runs what is still queued first. Later jobs are never run. */
void pool_stop(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_mutex_unlock(&pool->lock);
	for (unsigned int i = 0; i < pool->nr; i++) {
		pthread_cond_signal(&pool->workers[i].wake);
		pthread_join(pool->workers[i].thread, NULL);
	}
}

void pool_destroy(struct pool *pool)
{
	pool_stop(pool);
	free(pool);
}
