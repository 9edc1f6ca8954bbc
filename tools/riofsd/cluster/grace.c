// SPDX-License-Identifier: GPL-2.0
/*
 * The grace period of all gateways, which lasts while a client is awaited.
 *
 * A gateway's locks go the moment that it dies or is fenced, before anyone could announce it.
 * So a gateway first takes a lock, and then looks whether it may keep it: whether each run that
 * has holders is alive, and then whether nobody is awaited. Holders only ever move in that
 * direction before their locks go, so none is missed. A reclaim likewise takes the lock first.
 * If its client is still awaited after that, nobody has been granted the lock in between.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "../clock.h"
#include "../creds.h"
#include "../log.h"
#include "private.h"

/* A lock may be in a reclaim's way only until its gateway has looked, or has let the client go. */
#define RECLAIM_TRIES		60
#define RECLAIM_PAUSE_US	50000

/* A look that finds no grace period dispels the doubts from before it began. */
static atomic_uint doubts, dispelled;
static uint64_t started_ns;

bool cluster_grace_suspected(void)
{
	return doubts != dispelled;
}

void grace_suspect(void)
{
	doubts++;
}

int grace_awaits(uint64_t id)
{
	if (!faccessat(cluster_fd, CLUSTER_PATH("awaited/" ID_FORMAT, id), F_OK, 0))
		return 1;
	return errno == ENOENT ? 0 : -errno;
}

/* The rename also sets the ctime, from which the client's grace period counts. */
int grace_await(uint32_t tag, const char *name)
{
	if (renameat(cluster_fd, CLUSTER_PATH("holders/" TAG_FORMAT "/%s", tag, name), cluster_fd,
		     CLUSTER_PATH("awaited/%.16s", name)) && errno != ENOENT)
		return -errno;
	return 0;
}

static int await_holder(const char *name, void *tag)
{
	return grace_await(*(uint32_t *)tag, name);
}

/* Several gateways may do this at once. */
int grace_abandon(uint32_t tag)
{
	const char *folder = CLUSTER_PATH("holders/" TAG_FORMAT, tag);

	return cluster_list(folder, await_holder, &tag) ?: cluster_sync("awaited") ?:
	       cluster_remove(folder, AT_REMOVEDIR);
}

static int look_at_run(const char *name, void *unused)
{
	uint32_t tag = strtoul(name, NULL, 16);
	int alive = tag == own_tag ? 1 : alive_test(tag);

	(void)unused;
	return alive ? MIN(alive, 0) : grace_abandon(tag);
}

/* After all gateways were down, a client gets the whole period from this one's start. */
static bool is_late(const struct stat *st)
{
	struct timespec now;
	int64_t age_ms;

	clock_gettime(CLOCK_REALTIME, &now);
	age_ms = (now.tv_sec - st->st_ctim.tv_sec) * 1000 +
		 (now.tv_nsec - st->st_ctim.tv_nsec) / (long)NS_PER_MS;
	return age_ms >= options.grace_ms && now_ns() - started_ns >= options.grace_ms * NS_PER_MS;
}

static int look_at_awaited(const char *name, void *unused)
{
	const char *path = CLUSTER_PATH("awaited/%s", name);
	struct stat st;

	(void)unused;
	if (fstatat(cluster_fd, path, &st, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : -errno;
	if (!is_late(&st))
		return -RIO_FS_EGRACE;
	say("a client did not come back to any gateway in time, and has lost its locks");
	return cluster_remove(path, 0) ?: cluster_sync("awaited");
}

static int cannot_look(int err)
{
	say_limited("refused a lock: cannot use the cluster folder %s: %s", options.cluster,
		    strerror(-err));
	return -ENOLCK;
}

int grace_check(void)
{
	unsigned int seen = doubts;
	int err = creds_become_server() ?: cluster_list("holders", look_at_run, NULL) ?:
		  cluster_list("awaited", look_at_awaited, NULL);

	if (!err) {
		dispelled = seen;
		return 0;
	}
	grace_suspect();
	return err == -RIO_FS_EGRACE ? err : cannot_look(err);
}

static int take(struct lock_file *file, const struct range *want)
{
	int err;

	orphan_risk_begin();
	err = lock_file_raise(file, want);
	orphan_risk_end();
	return err;
}

static int reclaim(struct lock_file *file, const struct range *want, uint64_t id)
{
	int err, awaited, tries = RECLAIM_TRIES;

	for (;;) {
		err = take(file, want);
		awaited = creds_become_server() ?: grace_awaits(id);
		if (awaited <= 0)
			return awaited ? cannot_look(awaited) : -ENOLCK;
		if (err != -EAGAIN || !tries--)
			return err;
		usleep(RECLAIM_PAUSE_US);
	}
}

int cluster_lock_raise(struct lock_file *file, const struct range *want, uint64_t reclaimer)
{
	int err;

	if (reclaimer)
		return reclaim(file, want, reclaimer);
	err = cluster_grace_suspected() ? grace_check() : 0;
	return err ?: take(file, want) ?: grace_check();
}

/*
 * A test leaves nothing in a reclaim's way, so a holder may come back between it and the look for
 * a grace period. Once that look has found none, the holder has its lock for a second test to find.
 */
int cluster_lock_test(struct lock_file *file, struct range *range)
{
	const struct range want = *range;
	int err = lock_file_test(file, range);

	if (err || range->type != RIO_FS_LOCK_UNLOCK)
		return err;
	*range = want;
	return grace_check() ?: lock_file_test(file, range);
}

/* The clients that had locks when this server last ran alone are now awaited by all. */
int grace_adopt(struct state *state)
{
	int err = 0;

	started_ns = now_ns();
	for (uint32_t i = 0; !err && i < state->nr_records; i++)
		err = cluster_create(CLUSTER_PATH("awaited/" ID_FORMAT, state->records[i]));
	state->nr_records = 0;
	return err ?: cluster_sync("awaited");
}
