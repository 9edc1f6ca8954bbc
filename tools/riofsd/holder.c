// SPDX-License-Identifier: GPL-2.0
/*
 * A session's side of leases: its term, and the call in which it hears of recalls.
 *
 * When the server stops it first takes everything back, while clients can still answer.
 * Then no change is left waiting during the drain, and the next run waits for nobody.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <rio/proto/lease.h>

#include "clock.h"
#include "grace.h"
#include "handlers.h"
#include "holder.h"
#include "log.h"
#include "terms.h"

#define DRAIN_NS	NS_PER_S

/* Under the lock of leases. */
static LIST_HEAD(, holder) holders;
static bool draining;

static struct pool *saver;
static atomic_bool save_queued;
static void (*on_drained)(void);

int holders_start(void)
{
	uint64_t end = terms_earlier_end(0), now = now_ns();

	if (rio_term_runs(end, now))
		say("changes wait up to %llu ms for clients that may still trust leases",
		    (end - now) / NS_PER_MS);
	leases_lock();
	leases_set_earlier(end);
	leases_unlock();
	saver = pool_create(1);
	return saver ? 0 : fail("cannot start a thread: %m");
}

void holders_freeze(void)
{
	leases_lock();
	draining = true;
	leases_unlock();
}

void holders_stop(void)
{
	pool_destroy(saver);
	terms_close();
}

static void save_job(struct job *job)
{
	(void)job;
	save_queued = false;
	terms_save();
}

static void save_soon(void)
{
	static struct job job = { .run = save_job };

	if (!atomic_exchange(&save_queued, true))
		pool_submit(saver, &job);
}

static int holder_create(struct client *client, uint64_t id)
{
	struct holder *holder = calloc(1, sizeof(*holder));
	int slot = holder ? term_add(id) : -ENOMEM;

	if (slot < 0) {
		free(holder);
		return slot;
	}
	memcpy(holder->name, client->name, sizeof(holder->name));
	arc4random_buf(&holder->stamp, sizeof(holder->stamp));
	holder->stamp |= 1;
	holder->slot = slot;
	TAILQ_INIT(&holder->leases);
	TAILQ_INIT(&holder->recalls);
	LIST_INSERT_HEAD(&holders, holder, entry);
	client->holder = holder;
	return 0;
}

static void holder_free(struct holder *holder)
{
	leases_void(holder);
	term_remove(holder->slot);
	LIST_REMOVE(holder, entry);
	free(holder);
}

/*
 * A session ends with a goodbye or after its term, unless the server stops or dismisses it. Then
 * its client may not know.
 */
static bool may_trust_leases(const struct client *client)
{
	return draining || client->dismissed;
}

void holder_end(struct client *client)
{
	struct holder *holder = client->holder;

	if (!holder)
		return;
	leases_lock();
	client->holder = NULL;
	holder->ended = true;
	if (!may_trust_leases(client)) {
		holder_free(holder);
		save_soon();
	} else {
		recalls_tick_at(holder->term_end_ns);
	}
	leases_unlock();
}

static int renew(struct op *op)
{
	const struct rio_fs_renew_args *args = &op->req.args.renew;
	uint64_t id = grace_record_id(op->client, le64toh(args->client));
	struct holder *holder = op->client->holder;
	int err;

	if (args->stamp && (!holder || le64toh(args->stamp) != holder->stamp))
		return -ESTALE;
	if (draining || op->client->dismissed)
		return -RIO_FS_EGRACE;
	if (!holder) {
		leases_set_earlier(terms_earlier_end(id));
		save_soon();
		err = lease_limits.term_ms ? holder_create(op->client, id) : -EOPNOTSUPP;
		if (err)
			return err;
		holder = op->client->holder;
	}
	/* A client without a stamp trusts nothing, and cannot fetch the recalls made for it. */
	if (!args->stamp)
		leases_acked(holder, holder->last);
	/* A client that ignores a recall gets only one more term in which to stall others. */
	if (!TAILQ_EMPTY(&holder->recalls) &&
	    TAILQ_FIRST(&holder->recalls)->number <= holder->last_at_renewal)
		return -EAGAIN;
	holder->last_at_renewal = holder->last;
	holder->term_end_ns = now_ns() + rio_term_waited(lease_limits.term_ms * NS_PER_MS);
	term_set(holder->slot, holder->term_end_ns);
	op->res.renew = (struct rio_fs_renew_res){
		.stamp = htole64(holder->stamp),
		.last = htole64(holder->last),
		.term_ms = htole32(lease_limits.term_ms),
	};
	return 0;
}

static void save_and_answer(struct job *job)
{
	struct op *op = container_of(job, struct op, job);

	op_finish(op, term_save(op->client->holder->slot));
}

int do_renew(struct op *op)
{
	int err;

	leases_lock();
	err = renew(op);
	leases_unlock();
	if (err)
		return err;
	op->job.run = save_and_answer;
	pool_submit(saver, &op->job);
	return OP_WAITS;
}

static void answer_recalls(struct lease_waiter *waiter)
{
	op_finish(container_of(waiter, struct op, waiter), 0);
}

static int listen_for_recalls(struct op *op, struct holder *holder)
{
	const struct rio_fs_recalls_args *args = &op->req.args.recalls;

	if (!holder || le64toh(args->stamp) != holder->stamp)
		return -ESTALE;
	listener_answer(holder);
	leases_acked(holder, le64toh(args->done));
	if ((draining && TAILQ_EMPTY(&holder->recalls)) ||
	    (holder->farewell && le64toh(args->done) >= holder->farewell)) {
		holder->term_end_ns = 0;
		term_set(holder->slot, 0);
		leases_void(holder);
		return -ESTALE;
	}

	op->waiter.done = answer_recalls;
	op->waiter.parked = true;
	holder->listener = (struct listener){
		.waiter = &op->waiter,
		.out = op->out,
		.room = op->out_max,
		.out_len = &op->out_len,
		.until_ns = now_ns() + le32toh(args->wait_ms) * NS_PER_MS,
	};
	if (TAILQ_EMPTY(&holder->recalls) && args->wait_ms)
		recalls_tick_at(holder->listener.until_ns);
	else
		listener_answer(holder);
	return OP_WAITS;
}

int do_recalls(struct op *op)
{
	int err = op_room(op, sizeof(struct rio_fs_recall));

	if (err)
		return err;
	leases_lock();
	err = listen_for_recalls(op, op->client->holder);
	leases_unlock();
	return err;
}

void holder_cancel(struct op *op)
{
	struct holder *holder = op->client->holder;

	leases_lock();
	op->waiter.cancelled = true;
	if (holder && holder->listener.waiter == &op->waiter)
		listener_answer(holder);
	else
		waiter_release(&op->waiter);
	leases_unlock();
}

static void recall_all_of(struct holder *holder, struct lease_waiter *waiter)
{
	struct recall *recall;

	if (!holder->listener.waiter && !rio_term_runs(holder->term_end_ns, now_ns())) {
		leases_void(holder);
		return;
	}
	recall = recall_queue(holder, NULL, 0, RIO_FS_LEASE_ALL);
	if (!recall) {
		leases_lose_track(holder);
	} else if (waiter) {
		recall->deadline_ns = MIN(recall->deadline_ns, now_ns() + DRAIN_NS);
		recall_await(recall, waiter);
	}
	listener_answer(holder);
}

static void recall_everything(struct lease_waiter *waiter)
{
	struct holder *holder;

	leases_distrust_reads();
	LIST_FOREACH(holder, &holders, entry)
		recall_all_of(holder, waiter);
}

void holder_recall_everything(struct client *client)
{
	leases_lock();
	leases_distrust_reads();
	if (client->holder)
		recall_all_of(client->holder, NULL);
	leases_unlock();
}

struct parting {
	struct lease_waiter waiter;
	struct job job;
	struct client *client;
	void (*done)(struct client *client);
};

static void part(struct job *job)
{
	struct parting *parting = container_of(job, struct parting, job);

	parting->done(parting->client);
	client_put(parting->client);
	free(parting);
}

static void given_back(struct lease_waiter *waiter)
{
	pool_submit(saver, &container_of(waiter, struct parting, waiter)->job);
}

bool holder_dismiss(struct client *client, void (*done)(struct client *client))
{
	struct parting *parting = malloc(sizeof(*parting));
	struct holder *holder;

	if (!parting)
		return false;
	*parting = (struct parting){
		.waiter = { .done = given_back, .parked = true },
		.job.run = part,
		.client = client,
		.done = done,
	};
	client->refs++;
	leases_lock();
	holder = client->holder;
	if (holder) {
		holder->closed = true;
		holder->farewell = holder->last + 1;
		recall_all_of(holder, &parting->waiter);
	}
	if (LIST_EMPTY(&parting->waiter.waits))
		waiter_release(&parting->waiter);
	leases_unlock();
	return true;
}

unsigned int holder_count(const struct client *client)
{
	unsigned int count;

	leases_lock();
	count = client->holder ? client->holder->nr_held : 0;
	leases_unlock();
	return count;
}

void holders_recall_everything(void)
{
	leases_lock();
	recall_everything(NULL);
	leases_unlock();
}

static void drained(struct lease_waiter *waiter)
{
	(void)waiter;
	on_drained();
}

void holders_drain(void (*done)(void))
{
	static struct lease_waiter waiter = { .done = drained, .parked = true };
	struct holder *holder;

	on_drained = done;
	leases_lock();
	draining = true;
	LIST_FOREACH(holder, &holders, entry)
		holder->closed = true;
	recall_everything(&waiter);
	if (LIST_EMPTY(&waiter.waits))
		waiter_release(&waiter);
	leases_unlock();
}

void holders_tick(void)
{
	uint64_t now;

	leases_lock();
	now = now_ns();
	recalls_tick(now);
	for (struct holder *holder = LIST_FIRST(&holders), *next; holder; holder = next) {
		uint64_t due = holder->ended ? holder->term_end_ns : holder->listener.until_ns;

		next = LIST_NEXT(holder, entry);
		if (!holder->ended && !holder->listener.waiter)
			continue;
		if (now < due)
			recalls_tick_at(due);
		else if (holder->ended)
			holder_free(holder);
		else
			listener_answer(holder);
	}
	leases_unlock();
}

const char *lease_counter(void *arg, unsigned int index, uint64_t *value)
{
#define NAME_AND_VALUE(name)	{ #name, &lease_counters.name },
	static const struct {
		const char *name;
		const uint64_t *value;
	} counters[] = { LEASE_COUNTERS(NAME_AND_VALUE) };

	(void)arg;
	if (index >= sizeof(counters) / sizeof(*counters))
		return NULL;
	leases_lock();
	*value = *counters[index].value;
	leases_unlock();
	return counters[index].name;
}
