// SPDX-License-Identifier: GPL-2.0
/*
 * One call waits at the server for recalls, while there is a term or a cached open. A recall
 * is acknowledged with the next call, once neither the daemon nor the kernel trusts what it
 * covered.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "absent.h"
#include "alias.h"
#include "cache.h"
#include "caller.h"
#include "clock.h"
#include "folder.h"
#include "lease.h"
#include "mount.h"
#include "recall.h"
#include "reopen.h"
#include "server_features.h"
#include "session.h"
#include "task.h"

#define RECALLS_MAX	128
#define RETRY_MS	200
/* By then the server has heard that a call was given up, and will recall what it changes. */
#define ABANDONED_NS	(5 * NS_PER_S)

struct recall {
	uint32_t kinds;
	uint64_t delay_ns;
	struct stale_names *stale;
	fuse_ino_t *ids;		/* of the nodes whose attributes the kernel has to drop */
	size_t count, room;
};

/* A recall that finds nothing left to tell the kernel must not overtake the one that will. */
static pthread_mutex_t telling_lock = PTHREAD_MUTEX_INITIALIZER;

static void note_id(struct recall *r, fuse_ino_t id)
{
	if (r->count == r->room) {
		fuse_ino_t *ids = reallocarray(r->ids, r->room * 2 + 4, sizeof(*ids));

		r->stale->incomplete |= !ids;
		if (!ids)
			return;
		r->ids = ids;
		r->room = r->room * 2 + 4;
	}
	r->ids[r->count++] = id;
}

/*
 * Whoever has found something in the cache vouches for it as of that moment. So the time of
 * the recall is set again under each lock, after the last of those.
 */
static void give_back(struct node *node, void *arg)
{
	struct recall *r = arg;
	bool tells;

	pthread_mutex_lock(&node->lock);
	lease_refuse(node->ino, r->delay_ns);
	node_revoke_locked(node, r->kinds);
	tells = trust_revoke(&node->trust, r->kinds);
	if (r->kinds & RIO_FS_LEASE_CONTENT) {
		folder_drop(node);
		absents_drop(node, r->stale);
	}
	pthread_mutex_unlock(&node->lock);
	reopen_drop(node);
	if (r->kinds & RIO_FS_LEASE_NAMES)
		aliases_revoke(node, r->stale);
	if (tells)
		note_id(r, node->id);
}

static void gather_names(struct node *node, void *stale)
{
	aliases_gather(node, stale);
}

/* The kernel may not have made the inode yet. Expiring its names waits for that. */
static void tell_kernel(struct recall *r)
{
	for (size_t i = 0; i < r->count; i++)
		if (fuse_lowlevel_notify_inval_inode(mnt.fuse, r->ids[i], -1, 0) == -ENOENT)
			node_visit_id(r->ids[i], gather_names, r->stale);
	free(r->ids);
}

static void recall_file(uint64_t ino, uint32_t kinds, uint64_t delay_ns, struct stale_names *stale)
{
	struct recall r = { .kinds = kinds, .delay_ns = delay_ns, .stale = stale };

	lease_refuse(ino, delay_ns);
	pthread_mutex_lock(&telling_lock);
	nodes_visit_ino(ino, give_back, &r);
	tell_kernel(&r);
	pthread_mutex_unlock(&telling_lock);
}

static void recall_everything(struct stale_names *stale)
{
	struct recall r = { .kinds = RIO_FS_LEASE_ALL, .stale = stale };

	leases_refuse_all();
	pthread_mutex_lock(&telling_lock);
	nodes_visit_all(give_back, &r);
	tell_kernel(&r);
	pthread_mutex_unlock(&telling_lock);
	lease_report(RIO_DEV_LEASE_DROPPED_ALL, 0, 0);
}

void recall_in_doubt(struct node *node, uint32_t kinds, bool abandoned)
{
	struct stale_names stale = {};

	if (!node || !leases_on())
		return;
	recall_file(node->ino, kinds, abandoned ? ABANDONED_NS : 0, &stale);
	names_expire(&stale);
}

static void obey(const struct rio_fs_recall *recalls, size_t count)
{
	struct stale_names stale = {};

	for (size_t i = 0; i < count; i++) {
		uint32_t kinds = le32toh(recalls[i].leases);
		uint64_t ino = le64toh(recalls[i].ino);

		if (le32toh(recalls[i].flags) & RIO_FS_RECALL_EVERYTHING) {
			recall_everything(&stale);
		} else {
			recall_file(ino, kinds, 0, &stale);
			lease_report(RIO_DEV_LEASE_RECALLED, ino, kinds);
		}
	}
	names_expire_and_wait(&stale);
	lease_recalls_done(le64toh(recalls[count - 1].number));
}

/* A server that has restarted waits to hear of this. */
static void start_again(bool report)
{
	struct stale_names stale = {};

	lease_end();
	recall_everything(&stale);
	names_expire_and_wait(&stale);
	lease_restart();
	if (report)
		lease_renew_soon();
}

static void listen_once(const struct lease_watch *watch, uint64_t until_ns)
{
	struct rio_fs_recall recalls[RECALLS_MAX];
	uint64_t now = now_ns(), wait_ms = until_ns > now ? (until_ns - now) / NS_PER_MS + 1 : 0;
	struct call c = {
		.proc = RIO_FS_RECALLS,
		.quiet = true,
		.reply = recalls,
		.reply_max = sizeof(recalls),
		.args.recalls.stamp = htole64(watch->stamp),
		.args.recalls.done = htole64(watch->done),
		.args.recalls.wait_ms = htole32(wait_ms),
	};
	int err = call_run(&c);

	if (err == -ESTALE || c.rio_error == -EOPNOTSUPP)
		start_again(!c.rio_error && c.epoch != watch->epoch);
	else if (err)
		caller_sleep(RETRY_MS);
	else if (c.reply_len >= sizeof(*recalls))
		obey(recalls, c.reply_len / sizeof(*recalls));
	else
		return;
	/* An acknowledgment is due, even if the term is over. */
	if (!err)
		lease_wake();
}

static struct stale_names inherited;

int recalls_restore(void)
{
	lease_restore();
	return stale_names_restore(&inherited);
}

void *recalls_run(void *unused)
{
	pthread_setname_np(pthread_self(), "riofs-recalls");
	/* The server may have restarted while there was no daemon. */
	if (store->watch.restarts)
		recalls_new_epoch();
	names_expire_and_wait(&inherited);
	while (!session.ended) {
		uint64_t due_ns = reopens_expire();
		struct lease_watch watch = lease_watch(!due_ns);

		if (watch.stamp)
			listen_once(&watch, MAX(watch.end_ns, due_ns));
	}
	start_again(false);
	return unused;
}

void recalls_prepare(void)
{
	leases_agree(mnt.wants_leases && mnt.can_expire &&
		     features_agreed() & RIO_FS_FEATURE_LEASES);
}

static void agree_again(struct task *task)
{
	struct stale_names stale = {};
	bool agreed;

	free(task);
	agreed = features_agreed() & RIO_FS_FEATURE_LEASES;
	if (!agreed && !feature_is_absent(RIO_FS_FEATURE_LEASES))
		return;
	if (leases_agree(agreed && mnt.wants_leases && mnt.can_expire)) {
		recall_everything(&stale);
		names_expire(&stale);
	}
}

/* The new server may be of another release. */
void recalls_new_epoch(void)
{
	struct task *task = calloc(1, sizeof(*task));

	if (task)
		task_submit(task, agree_again);
}
