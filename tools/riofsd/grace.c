// SPDX-License-Identifier: GPL-2.0
/*
 * Client records, and the grace period in which clients reclaim their locks.
 *
 * A client has a record in the state file from before its first lock until its session ends.
 * After a restart only clients with a record may reclaim. The grace period ends as soon as the
 * last of them has finished, and without records there is none.
 *
 * A thread of this file's own writes the state file for the event loop.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/container.h"
#include "creds.h"
#include "export.h"
#include "grace.h"
#include "log.h"
#include "records.h"
#include "ticker.h"

#define LINGER_TICKS	(1000 / TICK_MS)

struct client_record {
	uint64_t id;
	unsigned int sessions;
	bool awaited;
	bool late;			/* it missed the grace period, and may not know yet */
	unsigned int linger;		/* ticks until its RECLAIM_DONE counts, or 0 */
};

/* Guards the table. Never held across a system call, since the loop takes it. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct client_record table[RECORDS_MAX];
static unsigned int nr_records, nr_awaited;

/* Guards @state and the file. Workers only; it comes before table_lock. */
static pthread_mutex_t save_lock = PTHREAD_MUTEX_INITIALIZER;
static struct state *state;

static atomic_bool active, save_queued, frozen;
static struct pool *saver;
static void (*on_grace_over)(void);

/* The key's name is mixed in, so that a client cannot reclaim the locks of one with another key. */
uint64_t grace_record_id(const struct client *client, uint64_t chosen)
{
	for (const char *c = client->key_name; *c; c++)
		chosen = mix64(chosen) ^ (unsigned char)*c;
	return chosen ?: 1;
}

bool grace_active(void)
{
	return active;
}

static struct client_record *find(uint64_t id)
{
	for (unsigned int i = 0; i < nr_records; i++)
		if (table[i].id == id)
			return &table[i];
	return NULL;
}

/*
 * Whether the client may reclaim. A client that asks is still reclaiming, so a RECLAIM_DONE that
 * came before was meant for an earlier run of the server, and is forgotten.
 */
static bool may_reclaim(uint64_t id)
{
	struct client_record *record;
	bool awaited;

	pthread_mutex_lock(&table_lock);
	record = find(id);
	awaited = record && record->awaited;
	if (awaited)
		record->linger = 0;
	pthread_mutex_unlock(&table_lock);
	return awaited;
}

static int save_locked(void)
{
	unsigned int kept = 0;

	pthread_mutex_lock(&table_lock);
	for (unsigned int i = 0; i < nr_records; i++)
		if (table[i].sessions || table[i].awaited)
			table[kept++] = table[i];
	nr_records = kept;
	state->nr_records = 0;
	for (unsigned int i = 0; i < nr_records; i++)
		if (!table[i].late)
			state->records[state->nr_records++] = table[i].id;
	pthread_mutex_unlock(&table_lock);
	return state_save(state);
}

/* Clients that missed the grace period leave the file before anyone can take their locks. */
static void save_job(struct job *job)
{
	bool over;

	(void)job;
	save_queued = false;
	pthread_mutex_lock(&table_lock);
	over = !nr_awaited;
	pthread_mutex_unlock(&table_lock);

	pthread_mutex_lock(&save_lock);
	save_locked();
	pthread_mutex_unlock(&save_lock);

	if (over && atomic_exchange(&active, false)) {
		say("the grace period is over");
		on_grace_over();
	}
}

static void save_soon(void)
{
	static struct job job = { .run = save_job };

	if (!atomic_exchange(&save_queued, true))
		pool_submit(saver, &job);
}

static bool count_session(uint64_t id, int delta)
{
	struct client_record *record;

	pthread_mutex_lock(&table_lock);
	record = find(id);
	if (!record && nr_records < RECORDS_MAX) {
		record = &table[nr_records++];
		*record = (struct client_record){ .id = id };
	}
	if (record)
		record->sessions += delta;
	pthread_mutex_unlock(&table_lock);
	return record;
}

static int add_record_locked(struct client *client, uint64_t id)
{
	if (client->record_id)
		return client->record_id == id ? 0 : -EINVAL;
	if (!count_session(id, 1))
		return -ENOLCK;
	if (creds_become_server() || save_locked()) {
		count_session(id, -1);
		return -ENOLCK;
	}
	client->record_id = id;
	return 0;
}

static int add_record(struct client *client, uint64_t id, bool reclaims)
{
	int err;

	if (client->record_id == id)
		return 0;
	/* With a new record, it could reclaim from the next server the locks that it has lost. */
	if (reclaims && !may_reclaim(id))
		return -ENOLCK;
	if (!on_worker())
		return NEED_WORKER;
	pthread_mutex_lock(&save_lock);
	err = add_record_locked(client, id);
	pthread_mutex_unlock(&save_lock);
	return err;
}

/*
 * The record must leave the file before the locks are released. Otherwise the client could
 * reclaim, after a crash, a lock that another client has held in the meantime.
 */
static void depart(struct job *job)
{
	struct client *client = container_of(job, struct client, departure);

	pthread_mutex_lock(&save_lock);
	save_locked();
	pthread_mutex_unlock(&save_lock);
	client->departed(client);
}

static void leave(struct client *client, void (*done)(struct client *client))
{
	if (!client->record_id || frozen) {
		done(client);
		return;
	}
	count_session(client->record_id, -1);
	client->departed = done;
	client->departure.run = depart;
	pool_submit(saver, &client->departure);
}

/* Returns whether the file has to be saved. */
static bool finish_locked(struct client_record *record)
{
	bool changed = record->awaited ? !--nr_awaited : record->late;

	*record = (struct client_record){ .id = record->id, .sessions = record->sessions };
	return changed;
}

static void reclaimed(uint64_t id)
{
	struct client_record *record;
	bool changed;

	pthread_mutex_lock(&table_lock);
	record = find(id);
	changed = record && finish_locked(record);
	pthread_mutex_unlock(&table_lock);
	if (changed)
		save_soon();
}

static int recover(struct op *op, uint64_t id)
{
	op->res.recover.flags = htole32(may_reclaim(id) ? RIO_FS_RECOVER_AWAITED : 0);
	if (op->req.args.recover.stamp)
		reclaimed(id);
	return 0;
}

static void perhaps_reclaimed(struct client *client, uint64_t id)
{
	struct client_record *record;
	bool awaited;

	(void)client;
	pthread_mutex_lock(&table_lock);
	record = find(id);
	awaited = record && record->awaited;
	if (awaited)
		record->linger = LINGER_TICKS;
	pthread_mutex_unlock(&table_lock);
	if (awaited)
		ticker_arm();
	else
		reclaimed(id);
}

static const struct record_ops state_file_ops = {
	.add = add_record,
	.may_reclaim = may_reclaim,
	.recover = recover,
	.perhaps_reclaimed = perhaps_reclaimed,
	.leave = leave,
};

const struct record_ops *record_ops = &state_file_ops;

void grace_tick(void)
{
	bool changed = false, lingers = false;

	pthread_mutex_lock(&table_lock);
	for (unsigned int i = 0; i < nr_records; i++) {
		if (table[i].linger == 1)
			changed |= finish_locked(&table[i]);
		else if (table[i].linger)
			table[i].linger--;
		lingers |= table[i].linger;
	}
	pthread_mutex_unlock(&table_lock);
	if (lingers)
		ticker_arm();
	if (changed)
		save_soon();
}

/*
 * Ends the grace period. A client that has not finished reclaiming is late. It stays out of the
 * state file until it says that it has finished, and so knows which locks it has lost.
 */
void grace_expire(void)
{
	unsigned int missing = 0;
	bool changed;

	pthread_mutex_lock(&table_lock);
	changed = nr_awaited;
	nr_awaited = 0;
	for (unsigned int i = 0; i < nr_records; i++) {
		table[i].late = table[i].awaited && !table[i].linger;
		table[i].awaited = false;
		table[i].linger = 0;
		missing += table[i].late;
	}
	pthread_mutex_unlock(&table_lock);
	if (missing)
		say("%u client(s) did not come back in time, and have lost their locks", missing);
	if (changed)
		save_soon();
}

/*
 * Takes over @loaded, and saves it without a verifier, so that a crash counts as a loss of
 * unstable writes. If there is a grace period, another thread calls @over at its end.
 */
int grace_start(struct state *loaded, uint32_t period_ms, void (*over)(void))
{
	on_grace_over = over;
	state = loaded;
	state->verifier = 0;
	nr_records = period_ms ? state->nr_records : 0;
	nr_awaited = nr_records;
	for (unsigned int i = 0; i < nr_records; i++)
		table[i] = (struct client_record){ .id = state->records[i], .awaited = true };
	active = nr_awaited;
	if (save_locked())
		return -1;
	if (active)
		say("waiting up to %g s for %u client(s) to reclaim their locks",
		    period_ms / 1000.0, nr_awaited);
	saver = pool_create(1);
	return saver ? 0 : fail("cannot start a thread: %m");
}

/* The server is stopping. Sessions that end from now on keep their records, to reclaim later. */
void grace_freeze(void)
{
	frozen = true;
}

/* Call it when no call is left. @verifier is what the next run may go on using, or 0. */
int grace_stop(uint64_t verifier)
{
	pool_destroy(saver);
	state->verifier = verifier;
	return save_locked();
}
