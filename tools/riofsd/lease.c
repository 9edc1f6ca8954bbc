// SPDX-License-Identifier: GPL-2.0
/*
 * Who holds which lease. <rio/proto/lease.h> has the rules.
 *
 * A call may have looked at a file just before a change, and ask for its lease
 * just after that change has found nobody to recall. So each bucket remembers when
 * one of its files last changed, and a call that began earlier gets no lease.
 *
 * A bucket also has a heat, which rises with each recall of CONTENT and falls with
 * time. While it is high that lease is not worth a recall, and is not granted.
 *
 * Most changes recall nothing, and find that out under their bucket's own lock. That lock
 * comes after the lock of leases, and a bucket's list changes only under both.
 */
#include <endian.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#include <rio/proto/lease.h>

#include "clock.h"
#include "lease.h"

#define BUCKETS		65536
#define STRIPES		256
#define NR_KINDS	3
#define KIND(i)		(RIO_FS_LEASE_NAMES << (i))
#define EVICT_BATCH	64

/* Eight recalls at once make a file hot, and four a second keep it so. */
#define HEAT_NS		(250 * NS_PER_MS)
#define HOT_NS		(8 * HEAT_NS)

/* All the kinds that one holder has on one file. It lasts while one is held or recalled. */
struct lease {
	LIST_ENTRY(lease) hash_entry;
	TAILQ_ENTRY(lease) holder_entry, age_entry;	/* while a kind is held */
	struct holder *holder;
	struct recall *recall;		/* the latest that is not acknowledged */
	uint64_t key, ino;
	uint8_t states[NR_KINDS];	/* enum rio_lease_state */
	bool listed;
	/* These two are read under the bucket's lock. */
	atomic_bool writing;		/* the holder was told RIO_FS_ATTR_WRITING */
	atomic_uint live;		/* the kinds that are held or recalled, if not more */
};

static struct bucket {
	LIST_HEAD(, lease) leases;
	uint64_t changed[NR_KINDS];	/* by the clock below, under the bucket's lock */
	uint64_t cool_ns;
} buckets[BUCKETS];

static pthread_mutex_t stripes[STRIPES] = { [0 ... STRIPES - 1] = PTHREAD_MUTEX_INITIALIZER };

struct lease_limits lease_limits = { .per_holder = 131072, .total = 1 << 20 };

static _Atomic uint64_t ticks;
static uint64_t all_changed;
static TAILQ_HEAD(, lease) by_age = TAILQ_HEAD_INITIALIZER(by_age);
static unsigned int nr_held;
static uint64_t earlier_end_ns, lost_end_ns;

static pthread_mutex_t *bucket_lock(uint64_t key)
{
	return &stripes[key % STRIPES];
}

uint64_t lease_clock(void)
{
	return ticks;
}

/* Something may have changed, and nobody knows what. */
void leases_distrust_reads(void)
{
	all_changed = ++ticks;
}

/* An earlier run of the server has left terms that last until @end_ns. */
void leases_set_earlier(uint64_t end_ns)
{
	earlier_end_ns = end_ns;
	recalls_set_unknown(MAX(earlier_end_ns, lost_end_ns));
}

static uint32_t kinds_in(const struct lease *lease, enum rio_lease_state state)
{
	uint32_t kinds = 0;

	for (int i = 0; i < NR_KINDS; i++)
		kinds |= lease->states[i] == state ? KIND(i) : 0;
	return kinds;
}

/* Gives @event to each of @kinds. Returns those of them for which the table has @action. */
static uint32_t step(struct lease *lease, uint32_t kinds, enum rio_lease_event event,
		     unsigned int action)
{
	uint32_t acted = 0;

	for (int i = 0; i < NR_KINDS; i++) {
		struct rio_lease_step s = rio_lease_step(lease->states[i], event);

		if (!(kinds & KIND(i)))
			continue;
		lease->states[i] = s.next;
		acted |= s.actions & action ? KIND(i) : 0;
	}
	return acted;
}

static void set_listed(struct lease *lease, bool listed)
{
	struct holder *holder = lease->holder;

	if (lease->listed) {
		TAILQ_REMOVE(&holder->leases, lease, holder_entry);
		TAILQ_REMOVE(&by_age, lease, age_entry);
	}
	if (listed) {
		TAILQ_INSERT_TAIL(&holder->leases, lease, holder_entry);
		TAILQ_INSERT_TAIL(&by_age, lease, age_entry);
	}
	holder->nr_held += listed - lease->listed;
	nr_held += listed - lease->listed;
	lease->listed = listed;
}

/* Call it after a change of state. It frees a lease of which nothing is left. */
static void tidy(struct lease *lease)
{
	lease->live = RIO_FS_LEASE_ALL & ~kinds_in(lease, RIO_LEASE_NONE);
	if (kinds_in(lease, RIO_LEASE_HELD))
		return;
	set_listed(lease, false);
	if (lease->recall)
		return;
	pthread_mutex_lock(bucket_lock(lease->key));
	LIST_REMOVE(lease, hash_entry);
	pthread_mutex_unlock(bucket_lock(lease->key));
	lease->holder->nr_leases--;
	lease_counters.leases--;
	free(lease);
}

static void drop_held(struct lease *lease)
{
	for (int i = 0; i < NR_KINDS; i++)
		if (lease->states[i] == RIO_LEASE_HELD)
			lease->states[i] = RIO_LEASE_NONE;
	tidy(lease);
}

void leases_acked(struct holder *holder, uint64_t done)
{
	struct recall *recall = TAILQ_FIRST(&holder->recalls), *next;

	for (; recall && recall->number <= done; recall = next) {
		struct lease *lease = recall->lease;

		next = TAILQ_NEXT(recall, entry);
		if (lease) {
			step(lease, recall->kinds, RIO_LEASE_ACKED, 0);
			if (lease->recall == recall)
				lease->recall = NULL;
			tidy(lease);
		}
		recall_free(recall);
	}
}

static void change_stamp(struct holder *holder)
{
	holder->stamp += 2;
	listener_answer(holder);
}

/* Forgets all about a holder that trusts nothing now. If it comes back, it has to start again. */
void leases_void(struct holder *holder)
{
	leases_acked(holder, UINT64_MAX);
	for (struct lease *lease = TAILQ_FIRST(&holder->leases), *next; lease; lease = next) {
		next = TAILQ_NEXT(lease, holder_entry);
		drop_held(lease);
	}
	change_stamp(holder);
}

/* Without the memory to recall, the holder is denied another term, and all wait for this one. */
void leases_lose_track(struct holder *holder)
{
	change_stamp(holder);
	lost_end_ns = MAX(lost_end_ns, holder->term_end_ns);
	leases_set_earlier(earlier_end_ns);
}

/* Returns the kinds that it has recalled. It may free @lease. */
static uint32_t take_back(struct lease *lease, uint32_t kinds, struct lease_waiter *waiter)
{
	struct holder *holder = lease->holder;
	struct lease before = *lease;
	uint32_t recalled = step(lease, kinds, RIO_LEASE_CHANGED, RIO_LEASE_DO_RECALL);
	uint32_t awaited = step(&before, kinds, RIO_LEASE_CHANGED, RIO_LEASE_DO_WAIT);
	struct recall *recall = lease->recall;

	if (recalled) {
		recall = recall_queue(holder, lease, lease->ino, recalled);
		if (recall)
			lease->recall = recall;
		else
			step(lease, recalled, RIO_LEASE_ACKED, 0);
	}
	if (awaited && (!recall || (waiter && !recall_await(recall, waiter))))
		leases_lose_track(holder);
	tidy(lease);
	return recalled;
}

static void evict(struct lease *lease)
{
	struct holder *holder = lease->holder;

	/* One that is idle would not acknowledge, and so would free nothing. */
	if (!holder->listener.waiter && !rio_term_runs(holder->term_end_ns, now_ns())) {
		lease_counters.lease_evictions += holder->nr_held;
		leases_void(holder);
		return;
	}
	lease = TAILQ_FIRST(&holder->leases);
	for (int i = 0; i < EVICT_BATCH && lease; i++) {
		struct lease *next = TAILQ_NEXT(lease, holder_entry);

		lease_counters.lease_evictions++;
		take_back(lease, RIO_FS_LEASE_ALL, NULL);
		lease = next;
	}
	listener_answer(holder);
}

/* Evicted leases take memory until they are acknowledged, so a quarter more are allowed. */
static struct lease *insert(struct bucket *bucket, struct holder *holder, uint64_t key)
{
	struct lease *lease;

	if (holder->nr_held >= lease_limits.per_holder)
		evict(TAILQ_FIRST(&holder->leases));
	else if (nr_held >= lease_limits.total)
		evict(TAILQ_FIRST(&by_age));
	if (holder->nr_leases > lease_limits.per_holder + lease_limits.per_holder / 4 ||
	    lease_counters.leases > lease_limits.total + lease_limits.total / 4)
		return NULL;

	lease = malloc(sizeof(*lease));
	if (!lease)
		return NULL;
	*lease = (struct lease){ .holder = holder, .key = key };
	pthread_mutex_lock(bucket_lock(key));
	LIST_INSERT_HEAD(&bucket->leases, lease, hash_entry);
	pthread_mutex_unlock(bucket_lock(key));
	holder->nr_leases++;
	lease_counters.leases++;
	return lease;
}

static uint32_t changed_since(const struct bucket *bucket, uint64_t clock)
{
	uint32_t kinds = 0;

	for (int i = 0; i < NR_KINDS; i++)
		kinds |= MAX(bucket->changed[i], all_changed) > clock ? KIND(i) : 0;
	return kinds;
}

uint32_t lease_grant(struct holder *holder, uint64_t key, uint32_t kinds, uint64_t clock,
		     struct rio_fs_attr *attr)
{
	struct bucket *bucket = &buckets[key % BUCKETS];
	uint32_t had = 0, granted = 0, raced;
	struct lease *lease;

	leases_lock();
	if (bucket->cool_ns && bucket->cool_ns > now_ns() + HOT_NS - HEAT_NS)
		kinds &= ~RIO_FS_LEASE_CONTENT;
	LIST_FOREACH(lease, &bucket->leases, hash_entry)
		if (lease->key == key && lease->holder == holder)
			break;
	lease = holder->closed ? NULL : lease ?: insert(bucket, holder, key);
	if (lease) {
		/* A change either comes before this look, or finds the lease and takes the lock. */
		pthread_mutex_lock(bucket_lock(key));
		raced = changed_since(bucket, clock);
		lease->live |= kinds;
		lease->writing = le32toh(attr->flags) & RIO_FS_ATTR_WRITING;
		pthread_mutex_unlock(bucket_lock(key));

		had = kinds_in(lease, RIO_LEASE_HELD);
		granted = step(lease, kinds & ~raced, RIO_LEASE_READ, RIO_LEASE_DO_GRANT) |
			  step(lease, kinds & raced, RIO_LEASE_READ_RACED, RIO_LEASE_DO_GRANT);
		lease->ino = le64toh(attr->ino);
		set_listed(lease, true);
		tidy(lease);
	}
	leases_unlock();
	attr->flags |= htole32(granted);
	return had;
}

/* The author is spared, unless it wrote to a file that its daemon thinks closed. */
static bool is_spared(const struct lease *lease, const struct lease_change *change,
		      const struct holder *author)
{
	return lease->holder == author && (!change->written || lease->writing);
}

/* Refuses leases to calls that began before @change. Returns whether any lease is affected. */
static bool note_change(const struct lease_change *change, const struct holder *author)
{
	struct bucket *bucket = &buckets[change->key % BUCKETS];
	const struct lease *lease;
	bool affects = false;

	pthread_mutex_lock(bucket_lock(change->key));
	for (int i = 0; i < NR_KINDS; i++)
		if (change->kinds & KIND(i))
			bucket->changed[i] = ++ticks;
	LIST_FOREACH(lease, &bucket->leases, hash_entry)
		if (lease->key == change->key)
			affects |= change->removed || (lease->live & change->kinds &&
						       !is_spared(lease, change, author));
	pthread_mutex_unlock(bucket_lock(change->key));
	return affects;
}

static void recall_file(const struct lease_change *change, struct holder *author,
			struct lease_waiter *waiter)
{
	struct bucket *bucket = &buckets[change->key % BUCKETS];
	uint32_t recalled = 0;
	uint64_t now;

	for (struct lease *lease = LIST_FIRST(&bucket->leases), *next; lease; lease = next) {
		struct holder *holder = lease->holder;

		next = LIST_NEXT(lease, hash_entry);
		if (lease->key != change->key)
			continue;
		if (!is_spared(lease, change, author)) {
			uint32_t kinds = take_back(lease, change->kinds, waiter);

			if (kinds)
				listener_answer(holder);
			recalled |= kinds;
		} else if (change->removed) {
			drop_held(lease);
		}
	}
	if (!(recalled & RIO_FS_LEASE_CONTENT))
		return;
	now = now_ns();
	bucket->cool_ns = MIN(MAX(bucket->cool_ns, now), now + HOT_NS) + HEAT_NS;
}

bool leases_changed(const struct lease_change *changes, unsigned int count, struct holder *author,
		    struct lease_waiter *waiter)
{
	bool parked = false, affects = false;

	for (unsigned int i = 0; i < count; i++)
		affects |= note_change(&changes[i], author);
	if (!affects && !(waiter && (waiter->cancelled || recalls_have_unknown())))
		return false;

	leases_lock();
	/* A caller that has given up will not read the reply, and has to be told like any other. */
	if (waiter && waiter->cancelled) {
		author = NULL;
		waiter = NULL;
	}
	for (unsigned int i = 0; i < count; i++)
		recall_file(&changes[i], author, waiter);
	if (waiter) {
		recalls_await_unknown(waiter);
		parked = !LIST_EMPTY(&waiter->waits);
		waiter->parked = parked;
		lease_counters.lease_waits += parked;
	}
	leases_unlock();
	return parked;
}
