// SPDX-License-Identifier: GPL-2.0
/* Send completions, acks, replies, deadlines and cancels, in each order that they can come. */
#include <inttypes.h>

#include "scenario.h"

SCENARIOS(ordering) {};

/* Starts a call, and returns once its send completion has come and been held back. */
static struct peer_frame send_held(struct link *l, struct job *j)
{
	struct peer_frame call;

	set_hook("hold_completions", 1);
	call = job_arrives(l, job_submit(j));
	wait_held(1);
	return call;
}

/* A client that looks for a call only once both events have come loses this reply. */
VERBS_TEST_F(ordering, reply_is_not_lost_while_the_send_completion_is_held)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_new(l, LARGE, LARGE);
	struct peer_frame call = send_held(l, j);

	peer_echo(l->peer, &call);
	job_expect_echo(j);

	ASSERT_EQ(1, read_hook("held_completions"));
	ASSERT_EQ(1, counter("acks_before_completion"));
	ASSERT_EQ(0, counter("unmatched_replies"));
	ASSERT_EQ(0, counter("resends"));
}

VERBS_TEST_F(ordering, tx_and_mr_stay_out_of_the_pool_until_the_send_completion)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_new(l, LARGE, 0);
	struct peer_frame call = send_held(l, j);

	peer_echo(l->peer, &call);
	job_expect_echo(j);
	peer_sync(l->peer);

	wait_counter("txs_in_use", 1);
	ASSERT_EQ(1, counter("mrs_in_use"));
	ASSERT_EQ(0, counter("exposed_regions"));
	ASSERT_EQ(0, counter("slots_in_use"));

	/* That one might be the tx of the ping's answer. The next call must need its own. */
	j = job_new(l, SMALL, SMALL);
	job_serve(l, job_submit(j));
	wait_held(2);

	set_hook("hold_completions", 0);
	wait_idle();
	link_expect_working(l);
}

VERBS_TEST_F(ordering, reply_stands_in_for_the_ack_before_the_send_completion)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_new(l, LARGE, 0);
	struct peer_frame call = send_held(l, j);
	struct peer_frame reply = peer_reply(&call);

	ASSERT_TRUE(peer_read(l->peer, call.advert));
	ASSERT_EQ(0, memcmp(l->peer->data, j->payload, LARGE));
	peer_end_region(&reply, call.advert);
	peer_send(l->peer, reply);
	job_expect_echo(j);

	ASSERT_EQ(1, read_hook("held_completions"));
	ASSERT_EQ(1, counter("acks_by_reply"));
	ASSERT_EQ(1, counter("acks_before_completion"));
}

VERBS_TEST_F(ordering, small_reply_beats_its_send_completion)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_new(l, SMALL, SMALL);
	struct peer_frame call = send_held(l, j);

	peer_echo(l->peer, &call);
	job_expect_echo(j);

	ASSERT_EQ(1, read_hook("held_completions"));
	ASSERT_EQ(0, counter("adverts"));
	ASSERT_EQ(0, counter("unmatched_replies"));
}

/* The debug kernel adds the other half: the late completion touches no freed call. */
VERBS_TEST_F(ordering, caller_reuses_its_buffers_before_the_send_completion)
{
	struct link *l = link_open(CONFIG(.slots = 1), TERMS());
	struct job *first = job_new(l, LARGE, LARGE), *second = job_new(l, LARGE, LARGE);
	struct peer_frame call = send_held(l, first);

	peer_echo(l->peer, &call);
	job_expect_echo(first);
	ASSERT_EQ(0, madvise(first->payload, LARGE, MADV_REMOVE));
	memset(first->payload, POISON, LARGE);
	memset(first->reply, POISON, LARGE);

	/* The slot now holds another call, which the old completion must not disturb. */
	call = job_arrives(l, job_submit(second));
	wait_held(2);
	set_hook("hold_completions", 0);
	wait_held(0);
	peer_expect_nothing(l->peer);
	ASSERT_FALSE(job_done(second));
	ASSERT_EQ(2, counter("exposed_regions"));

	peer_echo(l->peer, &call);
	job_expect_echo(second);
	ASSERT_TRUE(is_poison(first->payload, LARGE));
	ASSERT_TRUE(is_poison(first->reply, LARGE));
}

VERBS_TEST_F(ordering, send_completion_alone_does_not_end_an_advert)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_new(l, LARGE, LARGE);
	struct peer_frame call = send_held(l, j);

	set_hook("hold_completions", 0);
	wait_held(0);
	peer_expect_nothing(l->peer);
	wait_counter("txs_in_use", 1);
	ASSERT_EQ(2, counter("exposed_regions"));

	peer_fetch(l->peer, &call);
	wait_counter("txs_in_use", 0);
	wait_counter("exposed_regions", 1);
	ASSERT_FALSE(job_done(j));

	peer_answer(l->peer, &call, LARGE);
	job_expect_echo(j);
	ASSERT_EQ(1, counter("adverts"));
	ASSERT_EQ(1, counter("read_acks"));
	ASSERT_EQ(0, counter("acks_before_completion"));
}

TEST_F(ordering, refused_payload_fails_the_call_once)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_start(l, LARGE, LARGE);
	struct peer_frame call = job_arrives(l, j), reply = peer_cancelled(&call);

	peer_send(l->peer, peer_ack(&call, ACK_REFUSED));
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));
	peer_expect_nothing(l->peer);
	ASSERT_FALSE(job_done(j)) TH_LOG("it completed with its offer open");

	peer_end_region(&reply, call.offer);
	peer_send(l->peer, reply);
	job_wait(j);
	ASSERT_EQ(-ENOBUFS, j->call.error);
	ASSERT_NE(RIO_RAN, j->call.outcome);

	link_expect_working(l);
	ASSERT_EQ(1, counter("acks_refused"));
	ASSERT_EQ(1, counter("failed_calls"));
}

TEST_F(ordering, replies_in_any_order_find_their_calls)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct peer_frame calls[4];
	struct job *jobs[4];

	for (int i = 0; i < 4; i++) {
		jobs[i] = job_start(l, i & 1 ? LARGE : SMALL, i & 2 ? LARGE : SMALL);
		calls[i] = job_arrives(l, jobs[i]);
	}
	for (int i = 3; i >= 0; i--) {
		ASSERT_EQ(3 - i, counter("replies"));
		peer_echo(l->peer, &calls[i]);
		job_expect_echo(jobs[i]);
	}
}

TEST_F(ordering, stale_reply_does_not_match_the_next_call_in_its_slot)
{
	struct link *l = link_open(CONFIG(.slots = 1), TERMS());
	struct job *old = job_new(l, 0, 0), *next = job_new(l, SMALL, SMALL);
	struct peer_frame old_call, call;

	old->call.timeout_ms = peer_slow(200);
	old_call = job_arrives(l, job_submit(old));
	job_expect_error(old, ETIMEDOUT, RIO_MAY_HAVE_RUN);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&old_call));
	peer_send(l->peer, peer_cancelled(&old_call));
	wait_counter("late_replies", 1);

	call = job_arrives(l, job_submit(next));
	ASSERT_EQ(slot_of(&old_call), slot_of(&call));
	ASSERT_GT(xid_of(&call), xid_of(&old_call));
	peer_send(l->peer, peer_reply(&old_call));
	peer_sync(l->peer);
	ASSERT_FALSE(job_done(next));
	ASSERT_EQ(1, counter("unmatched_replies"));
	ASSERT_TRUE(kernel_logged("rio: .*:%u: .*%" PRIx64, l->port, xid_of(&old_call)));

	peer_echo(l->peer, &call);
	job_expect_echo(next);
}

TEST_F(ordering, reply_for_no_call_is_counted_and_harmless)
{
	const uint64_t xids[] = { 0, peer_xid(1, 1), peer_xid(1023, 1), UINT64_MAX };
	struct link *l = link_open(CONFIG(.slots = 2), TERMS());

	for (size_t i = 0; i < ARRAY_SIZE(xids); i++)
		peer_send(l->peer, peer_bare_reply(xids[i], REPLY_RAN, E_OK));
	link_expect_working(l);
	ASSERT_EQ(ARRAY_SIZE(xids), counter("unmatched_replies"));
}

TEST_F(ordering, reply_deadline_and_cancel_race_to_one_outcome)
{
	enum { ROUNDS = 100 };
	struct link *l = link_open(CONFIG(.slots = 1), TERMS());
	unsigned int seed = 1, failures = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct job *j = job_new(l, SMALL, round & 1 ? LARGE : SMALL);
		struct peer_frame call;

		j->call.timeout_ms = 8;
		job_submit(j);
		PEER_WAIT(job_done(j) || peer_peek(l->peer), "the call to arrive or to time out");
		if (job_done(j) && j->call.outcome == RIO_DID_NOT_RUN) {
			failures++;
			continue;
		}
		call = job_arrives(l, j);
		usleep(rand_r(&seed) % 10000);
		if (rand_r(&seed) % 4 == 0)
			job_cancel(j);
		peer_echo(l->peer, &call);
		job_cancel(j);

		job_wait(j);
		if (j->call.error == -ETIMEDOUT || j->call.error == -ECANCELED)
			failures++;
		else
			job_expect_echo(j);
		peer_sync(l->peer);
		if (peer_peek(l->peer))
			peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));
	}
	ASSERT_EQ(failures, counter("failed_calls"));
	ASSERT_EQ(0, counter("unmatched_replies"));
	ASSERT_EQ(0, counter("fences"));
}

/* More calls than a connection has of something, all of it waiting for held completions. */
SCENARIOS(held) {
	size_t payload_len;
	const char *waits;
};

FIXTURE_VARIANT_ADD(held, txs) { SMALL, "tx_waits" };
FIXTURE_VARIANT_ADD(held, mrs) { LARGE, "mr_waits" };

VERBS_TEST_F(held, queued_calls_go_when_the_completions_come)
{
	enum { DEPTH = 8, CALLS = 3 * DEPTH };
	struct link *l = link_open(CONFIG(.queue_depth = DEPTH), TERMS(.credits = 4 * CALLS));
	struct job *jobs[CALLS];
	int served = 0;
	int64_t sent;

	set_hook("hold_completions", 1);
	for (int i = 0; i < CALLS; i++)
		jobs[i] = job_start(l, variant->payload_len, 0);
	wait_counter_at_least(variant->waits, 1);
	for (peer_sync(l->peer); peer_peek(l->peer); peer_sync(l->peer))
		job_serve(l, jobs[served++]);
	ASSERT_GT(served, 0);
	ASSERT_LE(served, DEPTH);
	wait_held(served);

	/* The completions themselves wake the queue: no frame or timer has to. */
	l->peer->mute = true;
	sent = counter("sent_bytes");
	set_hook("hold_completions", 0);
	ASSERT_GT(counter("sent_bytes"), sent);
	while (served < CALLS)
		job_serve(l, jobs[served++]);
}

/* The same three events, one after another: r is the reply, d the deadline, c a cancel. */
SCENARIOS(first) {
	const char *order;
	int error;
};

FIXTURE_VARIANT_ADD(first, reply_cancel_deadline) { "rcd", 0 };
FIXTURE_VARIANT_ADD(first, reply_deadline_cancel) { "rdc", 0 };
FIXTURE_VARIANT_ADD(first, cancel_reply_deadline) { "crd", ECANCELED };
FIXTURE_VARIANT_ADD(first, cancel_deadline_reply) { "cdr", ECANCELED };
FIXTURE_VARIANT_ADD(first, deadline_reply_cancel) { "drc", ETIMEDOUT };
FIXTURE_VARIANT_ADD(first, deadline_cancel_reply) { "dcr", ETIMEDOUT };

TEST_F(first, event_decides_the_outcome)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_new(l, SMALL, SMALL);
	struct peer_frame call;

	j->call.timeout_ms = variant->order[0] == 'd' ? 20 : peer_slow(800);
	call = job_arrives(l, job_submit(j));
	for (const char *event = variant->order; *event; event++) {
		if (*event == 'r')
			peer_echo(l->peer, &call);
		else if (*event == 'c')
			job_cancel(j);
		else
			peer_idle(j->call.timeout_ms + 50);
		job_wait(j);
	}

	if (variant->error) {
		job_expect_error(j, variant->error, RIO_MAY_HAVE_RUN);
		peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));
		ASSERT_TRUE(is_poison(j->reply, SMALL));
	} else {
		job_expect_echo(j);
	}
	peer_expect_nothing(l->peer);
	ASSERT_EQ(!!variant->error, counter("late_replies"));
	ASSERT_EQ(!!variant->error, counter("failed_calls"));
	ASSERT_EQ(variant->error == ETIMEDOUT, counter("timeouts"));
}

TEST_HARNESS_MAIN
