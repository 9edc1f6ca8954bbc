// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a name may wait for the disk, so a worker of that export does it. The caller waits only
 * so long, and asks no more of the export until that worker is back.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/container.h"
#include "creds.h"
#include "filename.h"

#define PATIENCE_S	1

/* Its caller frees it, or else its worker once it is @overdue. */
struct search {
	struct job job;
	struct export *export;		/* with a reference for the worker */
	struct filename name;
	bool done, overdue;		/* under the lock */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static atomic_bool stopping;

/* The kernel gives "/" for a file that is outside the export, or whose name it has forgotten. */
static void look_in(const struct export *export, struct filename *name)
{
	int fd = creds_become_server() ?: fid_open(export, &name->fid, O_PATH);
	char below[PATH_MAX] = "";
	ssize_t len;
	struct stat st;

	if (fd < 0)
		return;
	if (!fstat(fd, &st)) {
		name->inode = fid_inode_number(&name->fid, st.st_dev, st.st_ino);
		name->removed = !st.st_nlink;
	}
	len = readlink(FD_PATH(fd), below, sizeof(below) - 1);
	close(fd);
	len -= strlen(" (deleted)");
	if (name->removed && len > 0 && !strcmp(below + len, " (deleted)"))
		below[len] = '\0';
	if (below[0] && below[1])
		snprintf(name->path, sizeof(name->path), "%s%s", export->path[1] ? export->path : "",
			 below);
}

static void run_search(struct job *job)
{
	struct search *search = container_of(job, struct search, job);
	struct export *export = search->export;

	look_in(export, &search->name);
	pthread_mutex_lock(&lock);
	search->done = true;
	if (search->overdue) {
		export->overdue_searches--;
		free(search);
	}
	pthread_cond_broadcast(&finished);
	pthread_mutex_unlock(&lock);
	export_put(export);
}

void filename_find(struct export *export, struct filename *name)
{
	struct timespec deadline;
	struct search *search;
	int err = 0;

	if (export->root.dev != name->fid.dev || export->overdue_searches || stopping)
		return;
	search = malloc(sizeof(*search));
	if (!search)
		return;
	*search = (struct search){
		.job = { .run = run_search, .key = fid_hash(&name->fid), .only_reads = true },
		.export = export,
		.name = *name,
	};
	export_get(export);
	export_submit(export, &search->job);

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += PATIENCE_S;
	pthread_mutex_lock(&lock);
	while (!search->done && !err)
		err = pthread_cond_clockwait(&finished, &lock, CLOCK_MONOTONIC, &deadline);
	if (search->done) {
		*name = search->name;
		free(search);
	} else {
		search->overdue = true;
		export->overdue_searches++;
	}
	pthread_mutex_unlock(&lock);
}

void filenames_stop(void)
{
	stopping = true;
}
