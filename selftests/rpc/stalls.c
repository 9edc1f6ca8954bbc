// SPDX-License-Identifier: GPL-2.0
/*
 * What the kernel log says with no tracing on. Its lines are rate-limited, so
 * these cases are few and have a program of their own.
 */
#include <inttypes.h>

#include "scenario.h"

SCENARIOS(logged) {};

static void expect_stall(const struct link *l, uint64_t xid, const char *awaited)
{
	PEER_WAIT(kernel_logged("rio: %s:%u: xid 0x%" PRIx64 " .*%s", getenv("RIO_ADDR"), l->port,
				xid, awaited), "the log to say that a call waits for %s", awaited);
}

static struct link *start(struct rio_config config, struct peer_terms terms)
{
	set_stall_ms(100);
	return link_open(config, terms);
}

TEST_F(logged, call_that_waits_for_its_reply)
{
	struct link *l = start(DEFAULTS, TERMS());
	struct job *j = job_start(l, SMALL, SMALL);
	struct peer_frame call = job_arrives(l, j);

	expect_stall(l, xid_of(&call), "reply");
	peer_echo(l->peer, &call);
	job_expect_echo(j);
}

TEST_F(logged, call_that_waits_for_its_ack)
{
	struct link *l = start(DEFAULTS, TERMS());
	struct job *j = job_start(l, LARGE, LARGE);
	struct peer_frame call = job_arrives(l, j);

	expect_stall(l, xid_of(&call), "READ_ACK");
	peer_echo(l->peer, &call);
	job_expect_echo(j);
}

TEST_F(logged, call_that_waits_for_a_credit)
{
	struct link *l = start(CONFIG(.slots = 1), TERMS(.credits = 4));
	struct job *j;

	peer_starve(l->peer, 0);
	j = job_start(l, SMALL, SMALL);
	expect_stall(l, peer_xid(0, 1), "credit");
	peer_grant(l->peer, l->peer->owed);
	job_serve(l, j);
}

VERBS_TEST_F(logged, tx_that_waits_for_its_send_completion)
{
	struct link *l = start(DEFAULTS, TERMS());
	struct job *j = job_new(l, SMALL, SMALL);

	set_hook("hold_completions", 1);
	job_serve(l, job_submit(j));
	expect_stall(l, j->call.xid, "send completion");
}

TEST_F(logged, protocol_error_has_its_cause)
{
	struct link *l = link_open(DEFAULTS, TERMS());

	peer_force(l->peer, (struct peer_frame) { .type = 6 });
	PEER_WAIT(kernel_logged("rio: %s:%u: closing the connection: unknown frame type",
				getenv("RIO_ADDR"), l->port), "the log to name the cause");
}

TEST_HARNESS_MAIN
