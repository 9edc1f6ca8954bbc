// SPDX-License-Identifier: GPL-2.0
/* A real link between two guests, and packet filters on it. No hook is involved. */
#include "remote.h"
#include "scenario.h"

SCENARIOS(wire) {};

static struct link *start(void)
{
	remote_start();
	return link_to(getenv("RIO_SERVER"), TEST_PORT, DEFAULTS);
}

/*
 * The READ, the READ_ACK and the reply are requests of the server's, and get through.
 * The client's adapter sends again, and has its acknowledgment before it gives up.
 */
TEST_F(wire, reply_is_not_lost_while_the_adapters_acknowledgments_are_dropped)
{
	struct link *l;
	struct job *j;

	if (strcmp(getenv("RIO_PROVIDER") ?: "", "rxe") != 0)
		SKIP(return, "on iWARP a send completes without an acknowledgment");
	NEEDS_SEND_WITH_INV();
	l = start();
	j = job_new(l, LARGE, LARGE);
	j->call.flags = RIO_CALL_IDEMPOTENT;
	wait_idle();
	run(FILTER("udp dport 4791 @th,64,8 0x11 numgen inc mod 1000000 lt 5 drop"));

	job_expect_echo(job_submit(j));
	ASSERT_EQ(1, counter("acks_before_completion"));
	ASSERT_EQ(2, counter("mrs_in_use"));
	ASSERT_EQ(0, counter("exposed_regions"));
	memset(j->payload, POISON, LARGE);
	memset(j->reply, POISON, LARGE);

	run(NO_FILTER);
	wait_idle();
	ASSERT_TRUE(is_poison(j->reply, LARGE));
	job_expect_echo(job_start(l, LARGE, LARGE));
	ASSERT_EQ(0, counter("fences"));
	remote_finish(2);
}

TEST_F(wire, silently_dead_link_is_found_within_15_seconds_and_calls_resume)
{
	struct link *l = start();
	int64_t since;

	load_start(l, 8, 0);
	load_wait(20);
	remote_cut(getenv("RIO_NETDEV"));
	since = peer_now_ms();
	PEER_WAIT_MS(15000, link_info(l).state == RIO_SESSION_RECONNECTING, "the loss to be found");
	TH_LOG("after %d ms: %s", (int)(peer_now_ms() - since), link_info(l).reason);
	wait_counter_at_least("connect_failures", 1);

	remote_mend();
	since = peer_now_ms();
	load_wait(1);
	TH_LOG("calls resumed after %d ms", (int)(peer_now_ms() - since));
	load_wait(20);
	remote_finish(load_stop());
}

TEST_HARNESS_MAIN
