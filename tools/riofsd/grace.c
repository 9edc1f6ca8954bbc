// SPDX-License-Identifier: GPL-2.0
/*
 * Who may hold locks, and the grace period in which they take them back.
 *
 * A client is in the state file from before its first lock until its session
 * ends. After a restart only those clients may reclaim, and the grace period
 * ends as soon as the last has finished; with none, there is no grace period.
 */
#include <stdlib.h>

#include "creds.h"
#include "grace.h"
#include "log.h"
#include "op.h"

struct locker {
	uint64_t id;
	unsigned int sessions;
	bool awaited;
};

/* Guards the table. Never held across a system call, since the loop takes it. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct locker table[LOCKERS_MAX];
static unsigned int nr_lockers, nr_awaited;

/* Guards @state and the file. Workers only; it comes before table_lock. */
static pthread_mutex_t save_lock = PTHREAD_MUTEX_INITIALIZER;
static struct state *state;

static atomic_bool active, save_queued;
static struct pool *saver;
static bool frozen;

/* Mixing in the key's name keeps one key's holder from reclaiming as another's. */
uint64_t grace_id(const struct client *client, uint64_t chosen)
{
	for (const char *c = client->key_name; *c; c++)
		chosen = mix64(chosen) ^ (unsigned char)*c;
	return chosen ?: 1;
}

bool grace_active(void)
{
	return active;
}

static struct locker *find(uint64_t id)
{
	for (unsigned int i = 0; i < nr_lockers; i++)
		if (table[i].id == id)
			return &table[i];
	return NULL;
}

bool grace_awaits(uint64_t id)
{
	struct locker *locker;
	bool awaited;

	pthread_mutex_lock(&table_lock);
	locker = find(id);
	awaited = locker && locker->awaited;
	pthread_mutex_unlock(&table_lock);
	return awaited;
}

static int save_locked(void)
{
	pthread_mutex_lock(&table_lock);
	state->nr_lockers = 0;
	for (unsigned int i = 0; i < nr_lockers; i++)
		if (table[i].sessions || table[i].awaited)
			table[state->nr_lockers++] = table[i];
	nr_lockers = state->nr_lockers;
	for (unsigned int i = 0; i < nr_lockers; i++)
		state->lockers[i] = table[i].id;
	pthread_mutex_unlock(&table_lock);
	return state_save(state);
}

/* Those who missed the grace period leave the file before anyone can take their locks. */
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
		locks_retry();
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
	struct locker *locker;

	pthread_mutex_lock(&table_lock);
	locker = find(id);
	if (!locker && nr_lockers < LOCKERS_MAX) {
		locker = &table[nr_lockers++];
		*locker = (struct locker){ .id = id };
	}
	if (locker)
		locker->sessions += delta;
	pthread_mutex_unlock(&table_lock);
	return locker;
}

static int enrol_locked(struct client *client, uint64_t id)
{
	if (client->locker)
		return client->locker == id ? 0 : -EINVAL;
	if (!count_session(id, 1))
		return -ENOLCK;
	if (creds_become_server() || save_locked()) {
		count_session(id, -1);
		return -ENOLCK;
	}
	client->locker = id;
	return 0;
}

int grace_enrol(struct client *client, uint64_t id)
{
	int err;

	if (!on_worker())
		return NEED_WORKER;
	pthread_mutex_lock(&save_lock);
	err = enrol_locked(client, id);
	pthread_mutex_unlock(&save_lock);
	return err;
}

static void release(struct client *client)
{
	locks_release(client);
	free(client);
}

/* While the file names it, it could reclaim after a crash what another has held since. */
static void depart(struct job *job)
{
	pthread_mutex_lock(&save_lock);
	save_locked();
	pthread_mutex_unlock(&save_lock);
	release(container_of(job, struct client, departure));
}

/* Releases the locks of a session that has ended, and frees @client. */
void grace_leave(struct client *client)
{
	if (!client->locker || frozen) {
		release(client);
		return;
	}
	count_session(client->locker, -1);
	client->departure.run = depart;
	pool_submit(saver, &client->departure);
}

void grace_reclaimed(uint64_t id)
{
	struct locker *locker;
	bool last = false;

	pthread_mutex_lock(&table_lock);
	locker = find(id);
	if (locker && locker->awaited) {
		locker->awaited = false;
		last = !--nr_awaited;
	}
	pthread_mutex_unlock(&table_lock);
	if (last)
		save_soon();
}

void grace_expire(void)
{
	unsigned int missing;

	pthread_mutex_lock(&table_lock);
	missing = nr_awaited;
	nr_awaited = 0;
	for (unsigned int i = 0; i < nr_lockers; i++)
		table[i].awaited = false;
	pthread_mutex_unlock(&table_lock);
	if (missing) {
		say("%u client(s) did not come back in time, and have lost their locks", missing);
		save_soon();
	}
}

/* Keeps @loaded. From here on the file says that this run may have lost writes. */
int grace_start(struct state *loaded, uint32_t period_ms)
{
	state = loaded;
	state->verifier = 0;
	nr_lockers = period_ms ? state->nr_lockers : 0;
	nr_awaited = nr_lockers;
	for (unsigned int i = 0; i < nr_lockers; i++)
		table[i] = (struct locker){ .id = state->lockers[i], .awaited = true };
	active = nr_awaited;
	if (save_locked())
		return -1;
	if (active)
		say("waiting up to %g s for %u client(s) to reclaim their locks",
		    period_ms / 1000.0, nr_awaited);
	saver = pool_create(1);
	return saver ? 0 : fail("cannot start a thread: %m");
}

/* The sessions that end from now on end with the server, and may reclaim from the next. */
void grace_freeze(void)
{
	frozen = true;
}

/* When no call is left. @verifier is what the next run may go on using, or 0. */
int grace_stop(uint64_t verifier)
{
	pool_destroy(saver);
	state->verifier = verifier;
	return save_locked();
}
