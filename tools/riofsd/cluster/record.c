// SPDX-License-Identifier: GPL-2.0
/*
 * The records of this gateway's clients, among the holders.
 *
 * A client is a holder from before its first lock until its session ends. But one that is
 * awaited becomes a holder only when it has finished reclaiming. If its grace period ends
 * first, it may not know yet which locks it has lost, and must not reclaim them a second time.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "../access.h"
#include "../clock.h"
#include "../creds.h"
#include "../log.h"
#include "../records.h"
#include "private.h"

#define LINGER_NS	NS_PER_S

/* Guards each client's @filed and @left, and the files. It is held across system calls. */
static pthread_mutex_t files_lock = PTHREAD_MUTEX_INITIALIZER;
static struct pool *clerk;
static atomic_bool any_lingers;

/* The loops take this one. */
static pthread_mutex_t leaving_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, client) leaving;

#define OWN_HOLDERS		CLUSTER_PATH("holders/" TAG_FORMAT, own_tag)
/* A client's last session may still be leaving, so each session has a file of its own. */
#define NAME_OF(client, record)	CLUSTER_PATH(ID_FORMAT "-%" PRIu64, (uint64_t)(record), (client)->id)

static int complain(const struct client *client, int err)
{
	if (err)
		say_limited("cannot keep the record of %s in %s: %s", client->name, options.cluster,
			    strerror(-err));
	return err ? -ENOLCK : 0;
}

static int file_locked(struct client *client, uint64_t id)
{
	const char *folder = OWN_HOLDERS;
	int err = 0;

	if (!mkdirat(cluster_fd, folder, 0700))
		err = cluster_sync("holders");
	err = err ?: cluster_create(CLUSTER_PATH("%s/%s", folder, NAME_OF(client, id))) ?:
	      cluster_sync(folder);
	client->record.filed = !err;
	return err;
}

static int add_locked(struct client *client, uint64_t id, bool reclaims)
{
	int awaited;

	if (client->record_id)
		return client->record_id == id ? 0 : -EINVAL;
	awaited = creds_become_server() ?: grace_awaits(id);
	if (awaited < 0)
		return complain(client, awaited);
	if (!awaited && (reclaims || complain(client, file_locked(client, id))))
		return -ENOLCK;
	client->record_id = id;
	return 0;
}

static int add(struct client *client, uint64_t id, bool reclaims)
{
	int err;

	/* A RECLAIM_DONE that came before was meant for an earlier epoch. */
	if (reclaims)
		client->record.done_id = 0;
	if (client->record_id == id)
		return 0;
	if (!on_worker())
		return NEED_WORKER;
	pthread_mutex_lock(&files_lock);
	err = add_locked(client, id, reclaims);
	pthread_mutex_unlock(&files_lock);
	return err;
}

/* cluster_lock_raise() decides, since that takes the file system. */
static bool may_reclaim(uint64_t id)
{
	(void)id;
	return true;
}

static int finish_locked(struct client *client, uint64_t id)
{
	int err = client->record_id == id && !client->record.filed ? file_locked(client, id) : 0;

	if (err)
		return err;
	if (!unlinkat(cluster_fd, CLUSTER_PATH("awaited/" ID_FORMAT, id), 0))
		return cluster_sync("awaited");
	return errno == ENOENT ? 0 : -errno;
}

static int finish_reclaiming(struct client *client, uint64_t id)
{
	int err;

	pthread_mutex_lock(&files_lock);
	err = client->record.left ? 0 : finish_locked(client, id);
	pthread_mutex_unlock(&files_lock);
	return complain(client, err);
}

static void recover(struct job *job)
{
	struct op *op = container_of(job, struct op, job);
	int awaited = grace_awaits(job->key), err = complain(op->client, MIN(awaited, 0));

	op->res.recover.flags = htole32(awaited > 0 ? RIO_FS_RECOVER_AWAITED : 0);
	if (!err && op->req.args.recover.stamp)
		err = finish_reclaiming(op->client, job->key);
	op_finish(op, err);
}

static int start_recover(struct op *op, uint64_t id)
{
	op->job = (struct job){ .run = recover, .key = id };
	pool_submit(clerk, &op->job);
	return OP_WAITS;
}

static void perhaps_reclaimed(struct client *client, uint64_t id)
{
	client->record.done_ns = now_ns();
	client->record.done_id = id;
	any_lingers = true;
}

void records_tick(void)
{
	struct client **all;

	if (!atomic_exchange(&any_lingers, false))
		return;
	all = access_clients();
	if (!all)
		any_lingers = true;
	for (struct client **each = all; each && *each; each++) {
		struct cluster_record *record = &(*each)->record;
		uint64_t id = record->done_id;

		if (id && record->done_ns + LINGER_NS > now_ns())
			any_lingers = true;
		else if (id && atomic_compare_exchange_strong(&record->done_id, &id, 0))
			finish_reclaiming(*each, id);
		client_put(*each);
	}
	free(all);
}

static int unfile_locked(const struct client *client)
{
	const char *name = NAME_OF(client, client->record_id), *folder = OWN_HOLDERS;

	if (client->moves && !grace_await(own_tag, name))
		return cluster_sync("awaited");
	return cluster_remove(CLUSTER_PATH("%s/%s", folder, name), 0) ?: cluster_sync(folder);
}

/* Before its locks are released, a client is either awaited or unable to reclaim them. */
static void depart(struct job *job)
{
	struct client *client = container_of(job, struct client, departure);
	int err;

	pthread_mutex_lock(&files_lock);
	client->record.left = true;
	err = client->record.filed ? unfile_locked(client) : 0;
	pthread_mutex_unlock(&files_lock);
	cluster_vouch_for(complain(client, err));
	/* The file system is not asked for a lock that this gateway still has there. */
	grace_suspect();

	client->refs++;
	client->departed(client);
	pthread_mutex_lock(&leaving_lock);
	LIST_REMOVE(client, record.entry);
	pthread_mutex_unlock(&leaving_lock);
	client_put(client);
}

/* A client that @moves may reclaim, wherever it arrives. */
static void leave(struct client *client, void (*done)(struct client *client))
{
	client->record.done_id = 0;
	if (!client->record_id) {
		done(client);
		return;
	}
	pthread_mutex_lock(&leaving_lock);
	LIST_INSERT_HEAD(&leaving, client, record.entry);
	pthread_mutex_unlock(&leaving_lock);
	client->departed = done;
	client->departure.run = depart;
	pool_submit(clerk, &client->departure);
}

bool record_is_leaving(uint64_t epoch)
{
	const struct client *client;

	pthread_mutex_lock(&leaving_lock);
	LIST_FOREACH(client, &leaving, record.entry)
		if (client->epoch == epoch)
			break;
	pthread_mutex_unlock(&leaving_lock);
	return client;
}

int records_start(void)
{
	static const struct record_ops ops = {
		.add = add,
		.may_reclaim = may_reclaim,
		.recover = start_recover,
		.perhaps_reclaimed = perhaps_reclaimed,
		.leave = leave,
	};

	record_ops = &ops;
	clerk = pool_create(1);
	return clerk ? 0 : -errno;
}

void records_stop(void)
{
	pool_destroy(clerk);
}
