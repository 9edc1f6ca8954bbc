// SPDX-License-Identifier: GPL-2.0
/* Traffic that goes on while a case does something else. */
#include <string.h>

#include "rig.h"

enum { DEPTH_MAX = 32 };

static struct job *jobs[DEPTH_MAX];
static unsigned int nr_jobs, completed;
static bool stopping;

static void refill(void)
{
	job_reap_all();
	for (unsigned int i = 0; i < nr_jobs; i++) {
		struct job *j = jobs[i];

		if (!j || !j->done)
			continue;
		job_expect_echo(j);
		completed++;
		if (stopping) {
			jobs[i] = NULL;
			continue;
		}
		memset(j->reply, POISON, j->call.reply_max);
		j->payload[0]++;
		job_submit(j);
	}
}

void load_start(const struct link *l, unsigned int depth, uint32_t flags)
{
	if (depth > DEPTH_MAX)
		peer_fail("a load has at most %d calls", DEPTH_MAX);
	for (nr_jobs = 0; nr_jobs < depth; nr_jobs++) {
		size_t len = nr_jobs & 1 ? LARGE : SMALL;

		jobs[nr_jobs] = job_new(l, len, len);
		jobs[nr_jobs]->call.flags = flags;
		job_submit(jobs[nr_jobs]);
	}
	completed = 0;
	stopping = false;
	peer_watch(rio_fd(rig), refill);
}

unsigned int load_wait(unsigned int more)
{
	unsigned int goal = completed + more;

	PEER_WAIT((refill(), completed >= goal), "%u more calls to complete", goal - completed);
	return completed;
}

void load_abandon(void)
{
	peer_watch(-1, refill);
}

unsigned int load_stop(void)
{
	stopping = true;
	load_wait(nr_jobs);
	load_abandon();
	return completed;
}
