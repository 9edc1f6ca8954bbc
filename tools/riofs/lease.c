// SPDX-License-Identifier: GPL-2.0
/*
 * <rio/proto/lease.h> has the rules. The term is renewed only when the cache is used, so an
 * idle mount makes no calls.
 *
 * A reply may be overtaken by the recall of its lease, and a listing is kept for files that
 * have no node. So the time of the last recall is kept apart from the nodes, in a table by
 * inode number. Files that share a slot only cost each other a call.
 */
#include <stdatomic.h>
#include <sys/ioctl.h>

#include <rio/proto/lease.h>

#include "call.h"
#include "clock.h"
#include "hash.h"
#include "lease.h"
#include "session.h"
#include "task.h"

#define SLOTS		32768
/* How long a request waits for a term, before it goes on without the cache. */
#define PATIENCE_NS	(100 * NS_PER_MS)
#define RETRY_NS	NS_PER_S

static struct slot {
	_Atomic uint64_t recalled_ns, touched_ns;
} slots[SLOTS];

static atomic_bool on;
static _Atomic uint64_t all_recalled_ns = UINT64_MAX, epoch, end_ns, latest_end_ns, renew_ns;
static _Atomic uint64_t term_ns = 8 * NS_PER_S;

/* Guards what follows. No other lock is taken under it but that of the tasks. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct rio_term term;
static uint64_t stamp, asked_for_ns;
static unsigned int generation;
static bool renewing, wanted, ending, woken;

bool leases_on(void)
{
	return on;
}

bool leases_agree(bool agreed)
{
	store->leases_on = agreed;
	return atomic_exchange(&on, agreed) != agreed;
}

/* The kernel may trust the earlier daemon's leases, so their recalls are listened for. */
void lease_restore(void)
{
	on = store->leases_on;
	latest_end_ns = store->lease_end_ns;
	stamp = store->lease_stamp;
	if (!stamp)
		return;
	epoch = store->lease_epoch;
	all_recalled_ns = now_ns();
	term = (struct rio_term){
		.done = store->lease_done,
		.next_end = latest_end_ns,
		.next_after = UINT64_MAX,
	};
}

/* A server that is away, or has just started, cannot tell us what its own programs change. */
uint64_t lease_left_ns(void)
{
	uint64_t end = end_ns, now = now_ns();

	if (!session.connected || session.epoch != epoch)
		return 0;
	return rio_term_runs(end, now) ? end - now : 0;
}

uint64_t lease_term_ns(void)
{
	return term_ns;
}

uint64_t lease_latest_end_ns(void)
{
	return latest_end_ns;
}

static void publish_term(void)
{
	STORE_SET(store->lease_done, term.done);
	if (term.end > latest_end_ns) {
		STORE_SET(store->lease_end_ns, term.end);
		latest_end_ns = term.end;
	}
	end_ns = term.end;
}

static struct slot *slot_of(uint64_t ino)
{
	return &slots[(ino + hash_below(hash_word(ino / SLOTS), SLOTS)) % SLOTS];
}

void lease_refuse(uint64_t ino, uint64_t delay_ns)
{
	raise_to(&slot_of(ino)->recalled_ns, now_ns() + delay_ns);
}

void leases_refuse_all(void)
{
	raise_to(&all_recalled_ns, now_ns());
}

void lease_touch(uint64_t ino)
{
	if (on)
		raise_to(&slot_of(ino)->touched_ns, now_ns());
}

static bool is_recalled(uint64_t ino, uint64_t asked_ns)
{
	return !rio_lease_may_take(asked_ns, all_recalled_ns) ||
	       !rio_lease_may_take(asked_ns, slot_of(ino)->recalled_ns);
}

uint32_t lease_kinds(const struct rio_fs_attr *attr, uint64_t asked_ns)
{
	uint32_t kinds = le32toh(attr->flags) & RIO_FS_LEASE_ALL;

	return kinds && !is_recalled(le64toh(attr->ino), asked_ns) ? kinds : 0;
}

bool lease_untouched_since(uint64_t ino, uint64_t asked_ns)
{
	return !is_recalled(ino, asked_ns) && asked_ns > slot_of(ino)->touched_ns;
}

bool lease_is_intact(const struct rio_fs_attr *attr, uint64_t asked_ns)
{
	uint32_t flags = le32toh(attr->flags) & (RIO_FS_LEASE_ALL | RIO_FS_ATTR_WRITING);

	return flags == RIO_FS_LEASE_ALL && lease_untouched_since(le64toh(attr->ino), asked_ns);
}

void lease_report(uint32_t event, uint64_t ino, uint32_t kinds)
{
	struct rio_dev_lease arg = { sizeof(arg), 0, event, kinds, ino };

	ioctl(rio_fd(session.rio), RIO_DEV_ADMIN_LEASE, &arg);
}

static void take_term(const struct call *c)
{
	const struct rio_fs_renew_res *res = &c->res.renew;
	uint64_t length = rio_term_trusted(le32toh(res->term_ms) * NS_PER_MS);

	if (!stamp) {
		stamp = le64toh(res->stamp);
		epoch = c->epoch;
		term.done = le64toh(res->last);
		all_recalled_ns = now_ns();
		store->lease_epoch = epoch;
		store->lease_done = term.done;
		STORE_SET(store->lease_stamp, stamp);
	}
	rio_term_renewed(&term, c->asked_ns, length, le64toh(res->last));
	publish_term();
	renew_ns = c->asked_ns + length / 2;
	term_ns = le32toh(res->term_ms) * NS_PER_MS;
}

static void renew_locked(void);

static void renew(struct task *task)
{
	struct call c = { .proc = RIO_FS_RENEW, .once = true, .quiet = true };
	unsigned int asked_in;
	int err;

	(void)task;
	pthread_mutex_lock(&lock);
	c.args.renew = (struct rio_fs_renew_args){ htole64(session.client_id), htole64(stamp) };
	asked_in = generation;
	err = ending ? -EAGAIN : 0;
	pthread_mutex_unlock(&lock);
	err = err ?: call_run(&c);

	pthread_mutex_lock(&lock);
	if (asked_in != generation)
		renew_ns = 0;
	else if (!err)
		take_term(&c);
	else
		renew_ns = now_ns() + RETRY_NS;
	/* Both are for the thread that listens for recalls to mend. */
	woken |= err == -ESTALE || err == -EAGAIN;
	renewing = false;
	if (wanted)
		renew_locked();
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	if (!err)
		lease_report(RIO_DEV_LEASE_RENEWED, 0, 0);
}

static void renew_locked(void)
{
	static struct task task;

	if (renewing || ending)
		return;
	renewing = true;
	wanted = false;
	asked_for_ns = now_ns();
	task_submit(&task, renew);
}

void lease_renew_soon(void)
{
	pthread_mutex_lock(&lock);
	wanted = true;
	renew_locked();
	pthread_mutex_unlock(&lock);
}

void lease_use(void)
{
	struct timespec until;
	uint64_t now;

	if (!on)
		return;
	now = now_ns();
	if ((now < renew_ns && rio_term_runs(end_ns, now)) || !session.connected)
		return;

	pthread_mutex_lock(&lock);
	if (now >= renew_ns)
		renew_locked();
	until = to_timespec(asked_for_ns + PATIENCE_NS);
	while (!lease_left_ns() &&
	       !pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until))
		if (now_ns() >= renew_ns)
			renew_locked();
	pthread_mutex_unlock(&lock);
}

struct lease_watch lease_watch(bool idle)
{
	struct lease_watch watch;

	pthread_mutex_lock(&lock);
	while (idle && !woken && !rio_term_runs(term.next_end, now_ns()))
		pthread_cond_wait(&changed, &lock);
	woken = false;
	watch = (struct lease_watch){ stamp, epoch, term.done, term.next_end };
	pthread_mutex_unlock(&lock);
	return watch;
}

void lease_wake(void)
{
	pthread_mutex_lock(&lock);
	woken = true;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}

void lease_recalls_done(uint64_t done)
{
	pthread_mutex_lock(&lock);
	rio_term_recalls_done(&term, done);
	publish_term();
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}

void lease_end(void)
{
	pthread_mutex_lock(&lock);
	all_recalled_ns = UINT64_MAX;
	end_ns = 0;
	term = (struct rio_term){};
	stamp = 0;
	generation++;
	ending = true;
	pthread_mutex_unlock(&lock);
}

void lease_restart(void)
{
	pthread_mutex_lock(&lock);
	STORE_SET(store->lease_stamp, 0);
	ending = false;
	renew_ns = 0;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}
