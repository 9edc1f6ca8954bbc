// SPDX-License-Identifier: GPL-2.0
/* What is particular to the module's TCP client, as a scripted server meets it. */
#include <errno.h>

#include "scenario.h"

SCENARIOS(sending) {};

TEST_F(sending, payloads_follow_unasked_only_while_few_are_advertised)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct peer_frame calls[5];
	struct job *jobs[5];

	for (int i = 0; i < 5; i++) {
		jobs[i] = job_start(l, i < 4 ? MIB : LARGE, i < 4 ? 0 : LARGE);
		calls[i] = job_arrives(l, jobs[i]);
	}
	ASSERT_EQ(4, l->peer->unasked);
	peer_echo(l->peer, &calls[4]);
	job_expect_echo(jobs[4]);
	ASSERT_EQ(1, counter("tcp_pulls"));

	for (int i = 0; i < 4; i++) {
		peer_send(l->peer, peer_ack(&calls[i], ACK_OK));
		peer_send(l->peer, peer_reply(&calls[i]));
		job_expect_echo(jobs[i]);
	}
	link_expect_working(l);
	ASSERT_EQ(5, l->peer->unasked);
	ASSERT_EQ(0, counter("bounced_bytes"));
}

TEST_F(sending, a_payload_that_has_followed_can_be_pulled_again)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_start(l, LARGE, LARGE);
	struct peer_frame call = job_arrives(l, j);

	ASSERT_TRUE(peer_read(l->peer, call.advert));
	memset(l->peer->data, 0, LARGE);
	peer_echo(l->peer, &call);
	job_expect_echo(j);
	ASSERT_EQ(1, counter("tcp_pulls"));
}

TEST_F(sending, a_cancel_waits_behind_one_payload_at_most)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *small = job_start(l, SMALL, 0), *large[4];
	struct peer_frame call = job_arrives(l, small), first;

	l->peer->deaf = true;
	for (int i = 0; i < 4; i++)
		large[i] = job_start(l, MIB, 0);
	wait_counter_at_least("adverts", 1);
	job_cancel(small);
	job_expect_error(small, ECANCELED, RIO_MAY_HAVE_RUN);
	l->peer->deaf = false;

	first = job_arrives(l, large[0]);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));
	peer_send(l->peer, peer_cancelled(&call));
	for (int i = 0; i < 4; i++) {
		call = i ? job_arrives(l, large[i]) : first;
		peer_send(l->peer, peer_ack(&call, ACK_OK));
		peer_send(l->peer, peer_reply(&call));
		job_expect_echo(large[i]);
	}
}

TEST_F(sending, the_fence_ends_a_payload_that_has_half_arrived)
{
	struct link *l = link_open(CONFIG(.cancel_grace_ms = 200), TERMS());
	struct job *j = job_start(l, 0, LARGE);
	struct peer_frame call = job_arrives(l, j), reply = peer_reply(&call);
	static const uint8_t half[LARGE / 2];

	reply.flags |= F_WRITTEN;
	reply.payload_len = LARGE;
	reply.withholds = true;
	peer_send(l->peer, reply);
	peer_send_bytes(l->peer, half, sizeof(half));
	PEER_WAIT(!j->reply[sizeof(half) - 1], "the first half to reach the caller's pages");
	ASSERT_FALSE(job_done(j));

	l->peer->mute = true;
	job_cancel(j);
	job_expect_error(j, ECANCELED, RIO_MAY_HAVE_RUN);
	peer_send_bytes(l->peer, half, sizeof(half));
	link_expect_close(l);
	ASSERT_TRUE(is_poison(j->reply + sizeof(half), sizeof(half)));

	link_accept(l);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));
	peer_send(l->peer, peer_bare_reply(xid_of(&call), 0, E_CANCELLED));
}

TEST_F(sending, a_grant_may_wait_behind_a_slow_payload)
{
	struct link *l = link_open(CONFIG(.keepalive_ms = peer_slow(200)), TERMS(.credits = 4));
	struct job *slow = job_start(l, 0, LARGE), *next;
	struct peer_frame call = job_arrives(l, slow), reply = peer_reply(&call);
	static const uint8_t part[LARGE / 32];

	peer_starve(l->peer, 0);
	next = job_start(l, SMALL, SMALL);
	wait_counter("credit_waits", 1);
	l->peer->mute = true;
	reply.flags |= F_WRITTEN;
	reply.payload_len = LARGE;
	reply.withholds = true;
	peer_send(l->peer, reply);
	for (int i = 0; i < 32; i++) {
		peer_idle(peer_slow(40));
		peer_send_bytes(l->peer, part, sizeof(part));
	}
	job_wait(slow);
	ASSERT_EQ(0, slow->call.error);
	l->peer->mute = false;
	l->peer->stingy = false;
	peer_grant(l->peer, l->peer->owed);
	job_serve(l, next);
	ASSERT_EQ(0, counter("fences"));
}

/* The call goes again, and is served. */
static void expect_violation(struct link *l, struct job *j, const char *cause)
{
	link_expect_violation(l, cause);
	link_accept(l);
	job_serve(l, j);
}

TEST_F(sending, a_pull_of_an_offer_reads_nothing)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_start(l, 0, LARGE);

	ASSERT_FALSE(peer_read(l->peer, job_arrives(l, j).offer));
	expect_violation(l, j, "a PULL of an offer");
}

TEST_F(sending, a_pull_after_the_ack_reads_nothing)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_start(l, LARGE, LARGE);
	struct peer_frame call = job_arrives(l, j);

	peer_fetch(l->peer, &call);
	ASSERT_FALSE(peer_read(l->peer, call.advert));
	expect_violation(l, j, "a PULL of a region that is not in use");
}

TEST_F(sending, a_payload_that_is_longer_than_its_offer_writes_nothing)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_start(l, 0, LARGE);
	struct peer_frame call = job_arrives(l, j), reply = peer_reply(&call);

	reply.flags |= F_WRITTEN;
	reply.payload_len = LARGE + 1;
	peer_send(l->peer, reply);
	expect_violation(l, j, "a reply larger than its buffer");
	ASSERT_TRUE(is_poison(j->reply, LARGE));
}

TEST_F(sending, an_advert_cannot_end_while_its_payload_is_being_sent)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_start(l, LARGE, 0);
	struct peer_frame call = job_arrives(l, j);
	uint8_t frames[48] = { [0] = FRAME_PULL, [24] = FRAME_READ_ACK, [25] = F_ENDS };

	peer_put(frames, 16, 8, call.advert.addr);
	peer_put(frames, 24 + 16, 8, call.advert.addr);
	peer_send_bytes(l->peer, frames, sizeof(frames));
	expect_violation(l, j, "whose payload is on its way");
}

TEST_HARNESS_MAIN
