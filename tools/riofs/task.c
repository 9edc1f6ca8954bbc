// SPDX-License-Identifier: GPL-2.0
/* While tasks are queued, one thread is always on its way to take the next. */
#include <pthread.h>
#include <string.h>

#include "log.h"
#include "task.h"

/* These stay, so that tasks still run when no more threads can be started. */
#define RESIDENT_THREADS	2

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t submitted = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, task) queue = TAILQ_HEAD_INITIALIZER(queue);
static unsigned int idle_threads;

static void *work(void *unused);

static void find_thread(void)
{
	pthread_t thread;
	int err;

	if (idle_threads) {
		pthread_cond_signal(&submitted);
		return;
	}
	err = pthread_create(&thread, NULL, work, NULL);
	if (err) {
		say_limited("cannot start a thread: %s", strerror(err));
		return;
	}
	pthread_detach(thread);
	idle_threads++;
}

static void dequeue(struct task *task)
{
	TAILQ_REMOVE(&queue, task, entry);
	task->queued = false;
}

static void *work(void *unused)
{
	pthread_mutex_lock(&lock);
	while (!TAILQ_EMPTY(&queue) || idle_threads <= RESIDENT_THREADS) {
		struct task *task = TAILQ_FIRST(&queue);

		if (!task) {
			pthread_cond_wait(&submitted, &lock);
			continue;
		}
		dequeue(task);
		idle_threads--;
		if (!TAILQ_EMPTY(&queue))
			find_thread();
		pthread_mutex_unlock(&lock);
		task->run(task);
		pthread_mutex_lock(&lock);
		idle_threads++;
	}
	idle_threads--;
	pthread_mutex_unlock(&lock);
	return unused;
}

void task_submit(struct task *task, void (*run)(struct task *task))
{
	pthread_mutex_lock(&lock);
	task->run = run;
	task->queued = true;
	TAILQ_INSERT_TAIL(&queue, task, entry);
	find_thread();
	pthread_mutex_unlock(&lock);
}

bool task_cancel(struct task *task)
{
	bool queued;

	pthread_mutex_lock(&lock);
	queued = task->queued;
	if (queued)
		dequeue(task);
	pthread_mutex_unlock(&lock);
	return queued;
}
