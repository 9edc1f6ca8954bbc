// SPDX-License-Identifier: GPL-2.0
/*
 * Taking over another gateway's clients.
 *
 * A new epoch tells a client that no call of its last one still runs, so the handshake is where
 * it waits. Its last epoch names the run that had it, its source. The client is let in once that
 * run has released the session or has retired, and until then it is told to ask again.
 *
 * Each source has two threads. One asks it, and may be held up by a host that has frozen. The
 * other only counts how long the source has been silent, and then fences it. Time does not count
 * while the file system does not answer this gateway either.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "../clock.h"
#include "private.h"

#define TICK_MS		100
#define SILENCE_MS	5000	/* before a run is fenced */
#define RELEASE_MS	(CLUSTER_DRAIN_MAX_MS + 25000)	/* before one that has heard counts as silent */
#define IN_TOUCH_MS	1000
#define CUT_OFF_MS	10000	/* after which clients are told to try elsewhere */
#define FORGET_NS	(60 * NS_PER_S)
#define SOURCES_MAX	256
#define WANTED_MAX	8192

/* A session that a client has asked for. Only the thread that asks its source frees it. */
struct wanted {
	LIST_ENTRY(wanted) entry;
	uint8_t session_id[RIO_RPC_SESSION_ID_SIZE];
	uint64_t epoch;
	uint64_t last_ns;		/* when the client last asked */
	unsigned int heard_ms;		/* since its source has heard */
	enum answer answer;
};

/* It is listed until no client has asked for a while. Its last thread frees it. */
struct source {
	LIST_ENTRY(source) entry;
	uint32_t tag;
	LIST_HEAD(, wanted) wanted;
	uint64_t last_ns;
	unsigned int silent_ms;		/* for which it has owed an answer, and given none */
	bool retired;
	bool unfenced;			/* it is silent, and a fence has failed */
	bool forgotten;
	unsigned int threads;
	struct carried carried;
};

/* Guards all of those. The loops take it, so it is never held across a call to the file system. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, source) sources;
static unsigned int nr_sources, nr_wanted;

static uint64_t own_verifier, migrated_verifier;
static uint32_t serial;

/* A thread of the source ends. It has the lock, and releases it. */
static void *source_put(struct source *source)
{
	bool last = !--source->threads;

	pthread_mutex_unlock(&lock);
	if (last) {
		free(source->carried.entries);
		free(source);
	}
	return NULL;
}

static void pause_unlocked(void)
{
	pthread_mutex_unlock(&lock);
	usleep(TICK_MS * 1000);
	pthread_mutex_lock(&lock);
}

static void notice_retirement(struct source *source)
{
	struct carried carried = {};
	bool retired;

	pthread_mutex_unlock(&lock);
	retired = roster_has_retired(source->tag);
	if (retired)
		carried_load(source->tag, &carried);
	pthread_mutex_lock(&lock);
	source->carried = carried;
	source->retired = retired;
}

static void ask_for(struct source *source, struct wanted *wanted)
{
	enum answer answer = wanted->answer;

	pthread_mutex_unlock(&lock);
	answer = request_poll(source->tag, wanted->session_id, wanted->epoch, answer);
	pthread_mutex_lock(&lock);
	if (answer != wanted->answer && answer >= ANSWER_HEARD) {
		source->unfenced = false;
		source->silent_ms = 0;
	}
	/* Requests also go when their run retires, which may have left the client a verifier. */
	wanted->answer = MIN(answer, ANSWER_HEARD);
	if (answer == ANSWER_RELEASED || answer == ANSWER_UNASKABLE)
		notice_retirement(source);
	wanted->answer = answer;
}

static void *keep_asking(void *arg)
{
	struct source *source = arg;
	struct wanted *wanted, *next;

	pthread_mutex_lock(&lock);
	while (source->last_ns + FORGET_NS > now_ns() || !LIST_EMPTY(&source->wanted)) {
		/* A look at the roster itself might wait for a third gateway. */
		if (!source->retired && !roster_find(source->tag, &(struct run){}))
			notice_retirement(source);
		for (wanted = LIST_FIRST(&source->wanted); wanted; wanted = next) {
			next = LIST_NEXT(wanted, entry);
			if (wanted->last_ns + FORGET_NS <= now_ns()) {
				LIST_REMOVE(wanted, entry);
				nr_wanted--;
				free(wanted);
			} else if (!source->retired && wanted->answer != ANSWER_RELEASED) {
				ask_for(source, wanted);
			}
		}
		pause_unlocked();
	}
	LIST_REMOVE(source, entry);
	nr_sources--;
	source->forgotten = true;
	return source_put(source);
}

/* Counts a tick. Returns whether the source has now kept a client waiting for too long. */
static bool is_overdue(struct source *source)
{
	bool unheard = false, unreleased = false;
	struct wanted *wanted;

	if (!alive_within(IN_TOUCH_MS))
		return false;
	LIST_FOREACH(wanted, &source->wanted, entry) {
		if (wanted->last_ns + FORGET_NS <= now_ns())
			continue;
		if (wanted->answer == ANSWER_HEARD)
			wanted->heard_ms += TICK_MS;
		unreleased |= wanted->answer == ANSWER_HEARD && wanted->heard_ms >= RELEASE_MS;
		unheard |= wanted->answer == ANSWER_UNASKED || wanted->answer == ANSWER_NONE;
	}
	source->silent_ms = unheard || unreleased ? source->silent_ms + TICK_MS : 0;
	if (source->silent_ms < SILENCE_MS)
		return false;
	source->silent_ms = 0;
	return true;
}

static void *keep_watching(void *arg)
{
	struct source *source = arg;
	bool fenced = false;

	pthread_mutex_lock(&lock);
	for (; !fenced && !source->retired && !source->forgotten; pause_unlocked()) {
		if (!is_overdue(source))
			continue;
		pthread_mutex_unlock(&lock);
		fenced = fence_run(source->tag);
		pthread_mutex_lock(&lock);
		source->unfenced = !fenced;
	}
	return source_put(source);
}

static struct source *source_get(uint32_t tag)
{
	struct source *source;

	LIST_FOREACH(source, &sources, entry)
		if (source->tag == tag)
			return source;
	source = nr_sources < SOURCES_MAX ? calloc(1, sizeof(*source)) : NULL;
	if (!source)
		return NULL;
	*source = (struct source){ .tag = tag, .threads = 1 };
	if (cluster_thread("rio-fence", keep_watching, source)) {
		free(source);
		return NULL;
	}
	if (cluster_thread("rio-failover", keep_asking, source)) {
		source->forgotten = true;
		return NULL;
	}
	source->threads++;
	LIST_INSERT_HEAD(&sources, source, entry);
	nr_sources++;
	return source;
}

static struct wanted *wanted_get(struct source *source, const struct rio_arrival *arrival)
{
	struct wanted *wanted;

	LIST_FOREACH(wanted, &source->wanted, entry)
		if (wanted->epoch == arrival->last_epoch &&
		    !memcmp(wanted->session_id, arrival->session_id, sizeof(wanted->session_id)))
			return wanted;
	wanted = nr_wanted < WANTED_MAX ? calloc(1, sizeof(*wanted)) : NULL;
	if (!wanted)
		return NULL;
	memcpy(wanted->session_id, arrival->session_id, sizeof(wanted->session_id));
	wanted->epoch = arrival->last_epoch;
	LIST_INSERT_HEAD(&source->wanted, wanted, entry);
	nr_wanted++;
	return wanted;
}

static enum rio_refusal take_from(uint32_t tag, struct rio_arrival *arrival)
{
	struct source *source = source_get(tag);
	struct wanted *wanted;

	if (!source)
		return RIO_REFUSE_RESOURCES;
	source->last_ns = now_ns();
	if (source->retired) {
		carried_find(&source->carried, arrival->last_epoch, &arrival->note);
		return RIO_REFUSE_NONE;
	}
	wanted = wanted_get(source, arrival);
	if (!wanted)
		return RIO_REFUSE_RESOURCES;
	wanted->last_ns = source->last_ns;
	if (wanted->answer == ANSWER_RELEASED)
		return RIO_REFUSE_NONE;
	return source->unfenced || !alive_within(CUT_OFF_MS) ? RIO_REFUSE_UNFENCED : RIO_REFUSE_MOVING;
}

static enum rio_refusal gate(void *unused, struct rio_arrival *arrival)
{
	uint64_t last = arrival->last_epoch;
	uint32_t tag = last >> SERIAL_BITS & ((1U << TAG_BITS) - 1);
	enum rio_refusal refusal;

	(void)unused;
	serial = (serial + 1) & ((1U << SERIAL_BITS) - 1);
	arrival->epoch = (uint64_t)cluster_id << RIO_RPC_EPOCH_CLUSTER_SHIFT |
			 (uint64_t)own_tag << SERIAL_BITS | serial;
	arrival->note = own_verifier;
	if (!last)
		return RIO_REFUSE_NONE;
	/* Only a client that has had a single server at this very address takes this answer. */
	if (last >> RIO_RPC_EPOCH_CLUSTER_SHIFT != cluster_id) {
		arrival->note = migrated_verifier ?: own_verifier;
		return RIO_REFUSE_NONE;
	}
	if (tag == own_tag)
		return record_is_leaving(last) ? RIO_REFUSE_MOVING : RIO_REFUSE_NONE;

	pthread_mutex_lock(&lock);
	refusal = take_from(tag, arrival);
	pthread_mutex_unlock(&lock);
	return refusal;
}

void failover_start(struct rio_server *server, uint64_t migrated)
{
	migrated_verifier = migrated;
	arc4random_buf(&own_verifier, sizeof(own_verifier));
	serial = arc4random();
	rio_server_set_gate(server, gate, NULL);
}
