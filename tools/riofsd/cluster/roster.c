// SPDX-License-Identifier: GPL-2.0
/*
 * The runs that may still have calls under way. A run retires when it stops, when it has been
 * fenced, or when the next run with its state file finds it dead.
 *
 * Each gateway keeps a copy of the roster, since reading about a run that has frozen might wait
 * for the very fence that needs the answer.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "private.h"

struct known {
	LIST_ENTRY(known) entry;
	struct run run;
	bool listed;
};

static uint64_t own_home;

/* Only the thread that scans changes the list. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, known) roster;

#define RUN_PATH(tag)	CLUSTER_PATH("running/" TAG_FORMAT, tag)

static struct known *find(uint32_t tag)
{
	struct known *known;

	LIST_FOREACH(known, &roster, entry)
		if (known->run.tag == tag)
			break;
	return known;
}

bool roster_find(uint32_t tag, struct run *run)
{
	const struct known *known;

	pthread_mutex_lock(&lock);
	known = find(tag);
	if (known)
		*run = known->run;
	pthread_mutex_unlock(&lock);
	return known;
}

bool roster_has_retired(uint32_t tag)
{
	return faccessat(cluster_fd, RUN_PATH(tag), F_OK, AT_SYMLINK_NOFOLLOW) && errno == ENOENT;
}

static int remove_request(const char *name, void *folder)
{
	return cluster_remove(CLUSTER_PATH("%s/%s", (char *)folder, name), 0);
}

int roster_retire(uint32_t tag)
{
	char requests[CLUSTER_PATH_MAX];
	int err = grace_abandon(tag) ?: cluster_remove(RUN_PATH(tag), 0) ?: cluster_sync("running");

	cluster_path(requests, "requests/" TAG_FORMAT, tag);
	if (!err && !cluster_list(requests, remove_request, requests))
		cluster_remove(requests, AT_REMOVEDIR);
	return err;
}

/* A link's text is "PID PORT HOME CEPH-CLIENT HOST", with one space after each of the first four. */
static struct known *learn(uint32_t tag)
{
	char text[256] = "", *rest = text;
	struct known *known;
	struct run *run;

	if (readlinkat(cluster_fd, RUN_PATH(tag), text, sizeof(text) - 1) < 0)
		return NULL;
	known = calloc(1, sizeof(*known));
	if (!known)
		return NULL;
	run = &known->run;
	run->tag = tag;
	run->pid = strtoul(strsep(&rest, " "), NULL, 10);
	run->port = strtoul(strsep(&rest, " ") ?: "", NULL, 10);
	run->home = strtoull(strsep(&rest, " ") ?: "", NULL, 16);
	snprintf(run->ceph_client, sizeof(run->ceph_client), "%s", strsep(&rest, " ") ?: "");
	snprintf(run->host, sizeof(run->host), "%s", rest ?: "");

	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&roster, known, entry);
	pthread_mutex_unlock(&lock);
	return known;
}

/*
 * This run has locked the state file, so an earlier one has ended. What that has left in this
 * host's cache needs no fence. But if the host has crashed, that run keeps its locks until one.
 */
static int look_at(const char *name, void *unused)
{
	uint32_t tag = strtoul(name, NULL, 16);
	struct known *known = tag == own_tag ? NULL : find(tag) ?: learn(tag);

	(void)unused;
	if (known)
		known->listed = known->run.home != own_home || alive_test(tag) ||
				roster_retire(tag);
	return 0;
}

void roster_scan(void)
{
	struct known *known, *next;

	LIST_FOREACH(known, &roster, entry)
		known->listed = false;
	if (cluster_list("running", look_at, NULL))
		return;
	pthread_mutex_lock(&lock);
	for (known = LIST_FIRST(&roster); known; known = next) {
		next = LIST_NEXT(known, entry);
		if (known->listed)
			continue;
		LIST_REMOVE(known, entry);
		free(known);
	}
	pthread_mutex_unlock(&lock);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = mix64(hash ^ (unsigned char)*text);
	return hash;
}

int roster_join(void)
{
	char text[256], host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	own_home = hash_text(hash_text(options.port, host), options.state_path);
	snprintf(text, sizeof(text), "%d %u " ID_FORMAT " %s %s", getpid(), options.port, own_home,
		 own_ceph_client, host);
	return sys(symlinkat(text, cluster_fd, RUN_PATH(own_tag))) ?: cluster_sync("running") ?:
	       sys(mkdirat(cluster_fd, CLUSTER_PATH("requests/" TAG_FORMAT, own_tag), 0700));
}
