// SPDX-License-Identifier: GPL-2.0
/*
 * check [--full] [-t CASE]
 * The explorations, with TAP output. The large ones run only with --full.
 */
#include <getopt.h>

#include "credits.h"
#include "leases.h"
#include "rpc/engine/engine.h"
#include "world.h"

#define INLINE_OR_BOTH	(SHAPE(0) | SHAPE(ADVERT | OFFER))
#define BOTH_REGIONS	(SHAPE(ADVERT | OFFER) | SHAPE(ADVERT | OFFER | IDEMPOTENT))
#define ANY_REGIONS	(INLINE_OR_BOTH | SHAPE(ADVERT) | SHAPE(OFFER))

static const struct exploration {
	const char *name;
	bool large;
	unsigned int receives;	/* for the credit rules alone, in place of a session */
	struct lease_bounds leases;	/* or for those of leases */
	struct bounds bounds;
} explorations[] = {
	{ "credits_never_deadlock", .receives = 5 },
	{ "completions_acks_and_replies_come_in_any_order", .bounds = {
		.lanes = 1, .slots = 2, .calls = 2, .shapes = ANY_SHAPE,
		.late_completions = true, .late_sends = true } },
	{ "the_fence_meets_every_tx_state", .bounds = {
		.lanes = 1, .slots = 2, .calls = 2, .shapes = INLINE_OR_BOTH,
		.faults = { .give_ups = 1, .breaks = 1 }, .late_completions = true } },
	{ "two_slots_survive_a_cancel_and_a_break", .bounds = {
		.lanes = 1, .slots = 2, .calls = 2, .shapes = ANY_SHAPE,
		.faults = { .give_ups = 1, .breaks = 1 } } },
	{ "a_reused_slot_survives_every_fault", .bounds = {
		.lanes = 1, .slots = 1, .calls = 2, .shapes = ANY_SHAPE,
		.faults = { .give_ups = 1, .breaks = 1, .restarts = 1, .refusals = 1,
			    .strays = 1 } } },
	{ "two_live_connections_survive_a_cancel_a_break_and_a_restart", .bounds = {
		.lanes = 2, .slots = 1, .calls = 2, .shapes = BOTH_REGIONS,
		.faults = { .give_ups = 1, .breaks = 1, .restarts = 1 } } },
	{ "calls_that_wait_for_memory_survive_a_cancel_and_a_break", .bounds = {
		.lanes = 1, .slots = 2, .calls = 2, .shapes = ANY_REGIONS, .tight_memory = true,
		.faults = { .give_ups = 1, .breaks = 1 } } },
	{ "a_reply_that_a_break_has_cut_off_starves_no_call", .bounds = {
		.lanes = 1, .slots = 2, .calls = 3, .shapes = BOTH_REGIONS, .tight_memory = true,
		.faults = { .breaks = 1 } } },
	{ "slow_calls_survive_a_cancel_and_a_break", .bounds = {
		.lanes = 1, .slots = 1, .calls = 2, .shapes = ANY_REGIONS,
		.faults = { .give_ups = 1, .breaks = 1, .ticks = 2 } } },
	{ "leases_survive_recalls_and_expiry", .leases = {
		.changes = 2, .reads = 2, .renewals = 2, .ticks = 2 } },
	{ "leases_survive_a_break_and_a_restart", .leases = {
		.changes = 1, .reads = 2, .renewals = 2, .breaks = 1, .restarts = 1, .ticks = 1 } },

	{ "leases_survive_every_fault", true, .leases = {
		.changes = 2, .reads = 1, .renewals = 2, .breaks = 1, .restarts = 1, .ticks = 2 } },
	{ "credits_never_deadlock_with_more_receives", true, .receives = 7 },
	{ "four_calls_run_out_of_txs_mrs_and_credits", true, .bounds = {
		.lanes = 1, .slots = 2, .calls = 4, .shapes = ANY_REGIONS,
		.late_completions = true } },
	{ "two_cancels_and_a_break_in_any_order_of_sends", true, .bounds = {
		.lanes = 1, .slots = 2, .calls = 2, .shapes = ANY_REGIONS,
		.faults = { .give_ups = 2, .breaks = 1 },
		.late_completions = true, .late_sends = true } },
	{ "two_slots_survive_every_fault", true, .bounds = {
		.lanes = 1, .slots = 2, .calls = 2, .shapes = ANY_SHAPE,
		.faults = { .give_ups = 2, .breaks = 1, .restarts = 1, .refusals = 1 } } },
	{ "three_calls_share_two_slots_across_three_connections", true, .bounds = {
		.lanes = 1, .slots = 2, .calls = 3, .shapes = INLINE_OR_BOTH | SHAPE(IDEMPOTENT),
		.faults = { .give_ups = 2, .breaks = 2 } } },
	{ "a_reused_slot_survives_every_fault_twice", true, .bounds = {
		.lanes = 1, .slots = 1, .calls = 3, .shapes = ANY_SHAPE,
		.faults = { .give_ups = 2, .breaks = 2, .restarts = 2, .refusals = 2,
			    .strays = 2 } } },
	{ "three_calls_wait_for_memory", true, .bounds = {
		.lanes = 1, .slots = 2, .calls = 3, .shapes = BOTH_REGIONS, .tight_memory = true,
		.faults = { .give_ups = 1, .breaks = 1, .refusals = 1, .ticks = 1 } } },
	{ "two_live_connections_with_any_calls", true, .bounds = {
		.lanes = 2, .slots = 1, .calls = 2, .shapes = ANY_SHAPE,
		.faults = { .give_ups = 1, .breaks = 1, .restarts = 1 } } },
	{ "two_live_connections_of_two_slots_each", true, .bounds = {
		.lanes = 2, .slots = 2, .calls = 3, .shapes = INLINE_OR_BOTH,
		.faults = { .give_ups = 1, .breaks = 1 } } },
};

static unsigned int nr_cases, nr_failed;

static void report(bool passed, const char *name)
{
	printf("%sok %u %s\n", passed ? "" : "not ", ++nr_cases, name);
	nr_failed += !passed;
}

static bool unused(bool exists, bool used, const char *table, int state, int event)
{
	if (exists && !used)
		printf("# the %s table's state %d never met event %d\n", table, state, event);
	return exists && !used;
}

/* A model that cannot reach a rule proves nothing about it. */
static bool all_rules_used(void)
{
	unsigned int gaps = 0;

	for (int s = 0; s < RIO_TX_NR_STATES; s++)
		for (int e = 0; e < RIO_TX_NR_EVENTS; e++)
			gaps += unused(rio_tx_step(s, e).actions, coverage.tx[s][e], "tx", s, e);
	for (int s = 0; s < RIO_CALL_NR_STATES; s++)
		for (int e = 0; e < RIO_CALL_NR_EVENTS; e++)
			gaps += unused(rio_call_step(s, e).actions, coverage.call[s][e],
				       "call", s, e);
	/* The model's client is never refused, and its session never expires. */
	for (int counter = 0; counter <= RIO_COUNT_acks_in_replies; counter++) {
		if (coverage.counted >> counter & 1 || counter == RIO_COUNT_refusals ||
		    counter == RIO_COUNT_expiries)
			continue;
		printf("# the engine never changed counter %d\n", counter);
		gaps++;
	}
	if (!coverage.withdrawal) {
		printf("# the engine never withdrew a pull\n");
		gaps++;
	}
	return !gaps;
}

static size_t run(const struct exploration *e)
{
	size_t states = explore(e->receives ? credits_model(e->receives) :
				e->leases.changes ? leases_model(&e->leases) :
				world_model(&e->bounds));

	if (states)
		printf("# %zu states\n", states);
	report(states, e->name);
	return states;
}

int main(int argc, char **argv)
{
	static const struct option options[] = { { "full", no_argument, NULL, 'f' }, {} };
	const char *only = NULL;
	size_t states = 0;
	bool full = false;
	int option;

	while ((option = getopt_long(argc, argv, "t:", options, NULL)) == 'f' || option == 't') {
		full |= option == 'f';
		only = option == 't' ? optarg : only;
	}
	if (option != -1 || optind != argc) {
		fprintf(stderr, "usage: %s [--full] [-t CASE]\n", argv[0]);
		return 2;
	}

	setlinebuf(stdout);
	puts("TAP version 13");
	for (size_t i = 0; i < ARRAY_SIZE(explorations); i++)
		if (only ? !strcmp(only, explorations[i].name) : full || !explorations[i].large)
			states += run(&explorations[i]);
	if (!only && !nr_failed)
		report(all_rules_used(), "every_rule_was_used");
	printf("1..%u\n", nr_cases);

	if (full && !nr_cases) {
		fprintf(stderr, "model: no case is named '%s'\n", only);
		return 2;
	}
	if (nr_failed)
		printf("# %u of %u cases failed\n", nr_failed, nr_cases);
	else
		printf("# %zu states, no violation\n", states);
	return nr_failed > 0;
}
