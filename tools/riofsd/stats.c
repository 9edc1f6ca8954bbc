// SPDX-License-Identifier: GPL-2.0
/*
 * A call is timed from when its payload has arrived until it is answered. Procedures and exports
 * have a tally for each loop, so that loops share no cache line for them, and none takes a lock.
 */
#include <sys/param.h>

#include "clock.h"
#include "stats.h"

static struct tally procedures[RIO_SERVER_LOOPS_MAX][RIO_FS_NR_PROCS] __attribute__((aligned(64)));

struct sample {
	unsigned int bucket;
	uint64_t ns;
	unsigned int extra;	/* TALLY_ERRORS, TALLY_READ or TALLY_WRITTEN */
	uint64_t amount;	/* of that */
};

static void add(struct tally *tally, const struct sample *s)
{
	atomic_fetch_add_explicit(&tally->values[s->bucket], 1, memory_order_relaxed);
	atomic_fetch_add_explicit(&tally->values[TALLY_NS], s->ns, memory_order_relaxed);
	if (s->amount)
		atomic_fetch_add_explicit(&tally->values[s->extra], s->amount,
					  memory_order_relaxed);
}

void stats_count(const struct op *op, int status)
{
	unsigned int proc = op->call->procedure, loop = op->call->loop;
	struct sample s = { .ns = now_ns() - op->start_ns };

	while (s.bucket < TALLY_BUCKETS - 1 && s.ns > TALLY_BOUND_US(s.bucket) * 1000)
		s.bucket++;
	if (status) {
		s.extra = TALLY_ERRORS;
		s.amount = 1;
	} else if (proc == RIO_FS_READ || proc == RIO_FS_OPEN) {
		s.extra = TALLY_READ;
		s.amount = op->out_len;
	} else if (proc == RIO_FS_WRITE || proc == RIO_FS_APPEND) {
		s.extra = TALLY_WRITTEN;
		s.amount = le64toh(op->res.change.count);
	}

	add(&procedures[loop][proc], &s);
	if (op->export)
		add(&op->export->tallies[loop], &s);
	/* These two are meant to wait, and would drown a client's other times. */
	if (proc != RIO_FS_RECALLS && proc != RIO_FS_LOCK_WAKEUPS)
		add(&op->client->tally, &s);
}

static void read_into(const struct tally *tally, uint64_t sum[TALLY_SIZE])
{
	for (int i = 0; i < TALLY_SIZE; i++)
		sum[i] += atomic_load_explicit(&tally->values[i], memory_order_relaxed);
}

void stats_of_procedure(unsigned int proc, uint64_t sum[TALLY_SIZE])
{
	for (int loop = 0; loop < RIO_SERVER_LOOPS_MAX; loop++)
		read_into(&procedures[loop][proc], sum);
}

void stats_of_export(const struct export *export, uint64_t sum[TALLY_SIZE])
{
	for (int loop = 0; loop < RIO_SERVER_LOOPS_MAX; loop++)
		read_into(&export->tallies[loop], sum);
}

void stats_of_client(const struct client *client, uint64_t sum[TALLY_SIZE])
{
	read_into(&client->tally, sum);
}
