// SPDX-License-Identifier: GPL-2.0
/* A server that ends regions with plain SENDs, which leaves the client to invalidate them. */
#include "scenario.h"

static struct link *open_link(struct rio_config config)
{
	struct link *l = link_open(config, TERMS(.features = FEATURE_LOCAL_INV));

	link_expect_working(l);
	return l;
}

SCENARIOS(ended) {
	bool write;
};

FIXTURE_VARIANT_ADD(ended, advert) { false };
FIXTURE_VARIANT_ADD(ended, offer) { true };

TEST_F(ended, region_is_out_of_reach_once_the_call_has_completed)
{
	struct link *l = open_link(DEFAULTS);
	struct job *j = job_start(l, LARGE, LARGE);
	struct peer_frame call = job_arrives(l, j);

	peer_echo(l->peer, &call);
	job_expect_echo(j);
	ASSERT_EQ(4, counter("local_invalidations"));

	memset(l->peer->data, 0, LARGE);
	if (variant->write)
		peer_write(l->peer, call.offer);
	else
		ASSERT_FALSE(peer_read(l->peer, call.advert));
	link_expect_close(l);
	job_expect_echo(j);
}

SCENARIOS(plain) {};

TEST_F(plain, regions_are_reused_by_more_calls_than_there_are)
{
	struct link *l = open_link(CONFIG(.queue_depth = 8));
	struct job *jobs[20];

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		jobs[i] = job_start(l, LARGE, i % 2 ? LARGE : 0);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		job_serve(l, jobs[i]);
	ASSERT_EQ(0, counter("fences"));
}

TEST_F(plain, replies_wait_for_the_invalidation_and_the_fence_delivers_them)
{
	struct link *l = open_link(DEFAULTS);
	struct job *large = job_start(l, 0, LARGE), *small = job_start(l, SMALL, SMALL);
	struct peer_frame first = job_arrives(l, large), second = job_arrives(l, small);

	set_hook("miss_invalidations", 1);
	peer_echo(l->peer, &first);
	peer_echo(l->peer, &second);
	wait_counter("local_invalidations", 3);
	peer_idle(peer_slow(200));
	ASSERT_FALSE(job_done(large));
	ASSERT_FALSE(job_done(small));

	peer_close(l->peer);
	job_expect_echo(large);
	job_expect_echo(small);
	ASSERT_EQ(0, counter("resends"));
}

TEST_F(plain, second_end_of_a_region_closes_the_connection)
{
	struct link *l = open_link(DEFAULTS);
	struct job *j = job_start(l, LARGE, LARGE);
	struct peer_frame call = job_arrives(l, j);

	peer_send(l->peer, peer_ack(&call, ACK_OK));
	peer_send(l->peer, peer_ack(&call, ACK_OK));
	link_expect_violation(l, "not in use");
	link_accept(l);
	job_serve(l, j);
}

TEST_F(plain, frame_that_invalidates_closes_the_connection)
{
	struct peer_frame call;
	struct link *l;
	struct job *j;

	NEEDS_SEND_WITH_INV();
	l = open_link(DEFAULTS);
	j = job_start(l, LARGE, LARGE);
	call = job_arrives(l, j);
	l->peer->plain_sends = false;
	peer_send(l->peer, peer_ack(&call, ACK_OK));
	link_expect_violation(l, "which the client was to do");
	link_accept(l);
	job_serve(l, j);
}

TEST_HARNESS_MAIN
