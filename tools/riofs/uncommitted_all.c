// SPDX-License-Identifier: GPL-2.0
/* A task commits each file, since a commit cannot be given a time limit. */
#include <stdlib.h>

#include "data.h"
#include "task.h"
#include "uncommitted_all.h"

struct commit {
	struct task task;
	struct rio_fs_handle fh;
};

/* Guards what follows. It comes after the lock of the table of nodes. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;
static unsigned int running;
static bool failed;

static void run(struct task *task)
{
	struct commit *c = container_of(task, struct commit, task);
	int err = data_path->commit_writes(&c->fh);

	free(c);
	pthread_mutex_lock(&lock);
	failed |= !!err;
	if (!--running)
		pthread_cond_signal(&ended);
	pthread_mutex_unlock(&lock);
}

static void start(struct node *node, void *unused)
{
	struct commit *c;

	(void)unused;
	if (node->stored->writes == STORE_WRITES_NONE)
		return;
	c = calloc(1, sizeof(*c));
	pthread_mutex_lock(&lock);
	failed |= !c;
	running += !!c;
	pthread_mutex_unlock(&lock);
	if (c) {
		c->fh = node->fh;
		task_submit(&c->task, run);
	}
}

bool uncommitted_drain_all(const struct timespec *until)
{
	bool done;

	if (data_path != &daemon_path)
		return true;
	nodes_visit_all(start, NULL);
	pthread_mutex_lock(&lock);
	while (running && !pthread_cond_clockwait(&ended, &lock, CLOCK_MONOTONIC, until))
		continue;
	done = !running && !failed;
	failed = false;
	pthread_mutex_unlock(&lock);
	return done;
}
