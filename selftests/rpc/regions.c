// SPDX-License-Identifier: GPL-2.0
/* A server that ends regions wrongly, or reaches for memory that is not its to reach. */
#include "scenario.h"

/* Each of these is given two calls with both regions open, and returns a frame out of turn. */
typedef struct peer_frame breach_fn(struct peer *p, const struct peer_frame calls[2]);

static struct peer_frame ack_twice(struct peer *p, const struct peer_frame calls[2])
{
	struct peer_frame ack = peer_ack(&calls[0], ACK_OK);

	peer_send(p, ack);
	ack.invalidates = false;
	return ack;
}

static struct peer_frame ack_of_an_offer(struct peer *p, const struct peer_frame calls[2])
{
	struct peer_frame ack = peer_ack(&calls[0], ACK_OK);

	peer_send(p, ack);
	peer_end_region(&ack, calls[0].offer);
	return ack;
}

static struct peer_frame ack_invalidates_nothing(struct peer *p, const struct peer_frame calls[2])
{
	struct peer_frame ack = peer_ack(&calls[0], ACK_OK);

	(void)p;
	ack.invalidates = false;
	return ack;
}

static struct peer_frame ack_invalidates_another(struct peer *p, const struct peer_frame calls[2])
{
	struct peer_frame ack = peer_ack(&calls[0], ACK_OK);

	(void)p;
	ack.invalidate_rkey = calls[1].advert.rkey;
	return ack;
}

static struct peer_frame reply_before_its_ack(struct peer *p, const struct peer_frame calls[2])
{
	(void)p;
	return peer_reply(&calls[0]);
}

/* Return: the reply that would be right. */
static struct peer_frame ack_both(struct peer *p, const struct peer_frame calls[2])
{
	peer_send(p, peer_ack(&calls[0], ACK_OK));
	peer_send(p, peer_ack(&calls[1], ACK_OK));
	return peer_reply(&calls[0]);
}

static struct peer_frame reply_invalidates_nothing(struct peer *p, const struct peer_frame calls[2])
{
	struct peer_frame reply = ack_both(p, calls);

	reply.invalidates = false;
	return reply;
}

static struct peer_frame reply_invalidates_another(struct peer *p, const struct peer_frame calls[2])
{
	struct peer_frame reply = ack_both(p, calls);

	reply.invalidate_rkey = calls[1].offer.rkey;
	return reply;
}

static struct peer_frame reply_ends_another(struct peer *p, const struct peer_frame calls[2])
{
	struct peer_frame reply = ack_both(p, calls);

	peer_end_region(&reply, calls[1].offer);
	return reply;
}

static struct peer_frame reply_leaves_its_offer(struct peer *p, const struct peer_frame calls[2])
{
	ack_both(p, calls);
	return peer_bare_reply(xid_of(&calls[0]), REPLY_RAN, E_OK);
}

static struct peer_frame reply_claims_too_much(struct peer *p, const struct peer_frame calls[2])
{
	struct peer_frame reply = ack_both(p, calls);

	reply.flags |= F_WRITTEN;
	reply.payload_len = LARGE + 1;
	return reply;
}

SCENARIOS(breach) {
	breach_fn *make;
	const char *cause;
};

#define BREACH(name, cause) FIXTURE_VARIANT_ADD(breach, name) { name, cause }

BREACH(ack_twice, "not in use");
BREACH(ack_of_an_offer, "READ_ACK for an offer");
BREACH(ack_invalidates_nothing, "invalidates nothing");
BREACH(ack_invalidates_another, "another rkey");
BREACH(reply_before_its_ack, "before its READ_ACK");
BREACH(reply_invalidates_nothing, "invalidates nothing");
BREACH(reply_invalidates_another, "another rkey");
BREACH(reply_ends_another, "another call's region");
BREACH(reply_leaves_its_offer, "leaves its offer");
BREACH(reply_claims_too_much, "larger than its buffer");

/* The first caller has given up, and waits only for its pages. The second is to be resent. */
TEST_F(breach, closes_the_connection_and_pages_return_after_the_fence)
{
	struct peer_frame calls[2], frame;
	struct job *leaving, *staying;
	struct link *l;

	if (strstr(variant->cause, "invalidates nothing") || strstr(variant->cause, "rkey"))
		NEEDS_SEND_WITH_INV();
	l = link_open(DEFAULTS, TERMS());
	leaving = job_start(l, LARGE, LARGE);
	staying = job_start(l, LARGE, LARGE);
	calls[0] = job_arrives(l, leaving);
	calls[1] = job_arrives(l, staying);
	job_cancel(leaving);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&calls[0]));

	frame = variant->make(l->peer, calls);
	peer_send(l->peer, frame);
	job_expect_error(leaving, ECANCELED, RIO_MAY_HAVE_RUN);
	ASSERT_EQ(1, counter("fences"));
	link_expect_violation(l, variant->cause);

	link_accept(l);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&calls[0]));
	peer_send(l->peer, peer_cancelled(&calls[0]));
	frame = job_arrives_again(l, staying, &calls[1]);
	peer_echo(l->peer, &frame);
	job_expect_echo(staying);
}

SCENARIOS(regions) {};

TEST_F(regions, inline_reply_larger_than_its_buffer_is_not_copied)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_start(l, 0, SMALL);
	struct peer_frame call = job_arrives(l, j);

	peer_answer(l->peer, &call, SMALL + 1);
	link_expect_violation(l, "larger than its buffer");
	ASSERT_TRUE(is_poison(j->reply, SMALL));
	link_accept(l);
	job_serve(l, j);
}

/* The adapter refuses @region, which ends the connection. Nothing was read. */
static void expect_refused(struct link *l, bool write, struct peer_region region)
{
	static const uint8_t zeros[8];
	struct peer *p = l->peer;

	region.len = sizeof(zeros);
	memset(p->data, 0, sizeof(zeros));
	if (write)
		peer_write(p, region);
	else if (peer_read(p, region) || memcmp(p->data, zeros, sizeof(zeros)) != 0)
		peer_fail("a forbidden READ succeeded");
	link_expect_close(l);
}

SCENARIOS(reach) {
	bool write;
};

FIXTURE_VARIANT_ADD(reach, read) { false };
FIXTURE_VARIANT_ADD(reach, write) { true };

static struct peer_region region_for(bool write, const struct peer_frame *call)
{
	return write ? call->offer : call->advert;
}

VERBS_TEST_F(reach, after_the_call_has_ended_is_refused)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_start(l, LARGE, LARGE);
	struct peer_frame call = job_arrives(l, j);

	peer_echo(l->peer, &call);
	job_expect_echo(j);
	expect_refused(l, variant->write, region_for(variant->write, &call));
	job_expect_echo(j);
}

VERBS_TEST_F(reach, one_byte_past_the_length_is_refused)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_new(l, LARGE, LARGE);
	struct peer_region region;
	struct peer_frame call;

	/* The rest of the last page is the caller's too. */
	j->call.payload_len -= 100;
	j->call.reply_max -= 100;
	call = job_arrives(l, job_submit(j));
	region = region_for(variant->write, &call);
	region.addr += region.len - 7;
	expect_refused(l, variant->write, region);
	ASSERT_TRUE(is_poison(j->reply, LARGE));

	link_accept(l);
	job_serve(l, j);
}

VERBS_TEST_F(reach, without_that_right_is_refused)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_new(l, LARGE, LARGE);
	struct peer_frame call;

	memset(j->payload, POISON, LARGE);
	call = job_arrives(l, job_submit(j));
	expect_refused(l, variant->write, region_for(!variant->write, &call));
	ASSERT_TRUE(is_poison(j->payload, LARGE));

	link_accept(l);
	job_serve(l, j);
}

VERBS_TEST_F(reach, from_another_connection_is_refused)
{
	struct link *l = link_open(DEFAULTS, TERMS()), *other = link_open(DEFAULTS, TERMS());
	struct job *j = job_start(l, LARGE, LARGE);
	struct peer_frame call = job_arrives(l, j);

	expect_refused(other, variant->write, region_for(variant->write, &call));
	ASSERT_TRUE(is_poison(j->reply, LARGE));
	peer_echo(l->peer, &call);
	job_expect_echo(j);
}

VERBS_TEST_F(regions, old_address_is_refused_when_its_rkey_comes_round_again)
{
	struct link *l = link_open(CONFIG(.queue_depth = 4), TERMS());
	struct job *j = job_start(l, 0, PEER_INLINE_MAX + 1);
	struct peer_frame first = job_arrives(l, j), call = first;

	do {
		peer_send(l->peer, peer_reply(&call));
		job_expect_echo(j);
		call = job_arrives(l, job_submit(j));
		ASSERT_NE(first.offer.addr, call.offer.addr);
		ASSERT_LE(counter("offers"), 2 * 256 + 1);
	} while (call.offer.rkey != first.offer.rkey);
	ASSERT_GT(counter("offers"), 256);

	expect_refused(l, true, first.offer);
	ASSERT_TRUE(is_poison(j->reply, j->call.reply_max));
	link_accept(l);
	job_serve(l, j);
}

/* A server that could guess the next address could end a region before it is registered. */
VERBS_TEST_F(regions, next_address_does_not_follow_from_earlier_ones)
{
	struct link *l = link_open(CONFIG(.queue_depth = 4), TERMS());
	struct job *j = job_start(l, 0, PEER_INLINE_MAX + 1);
	struct peer_frame call = job_arrives(l, j);
	uint64_t steps[16];

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		uint64_t before = call.offer.addr;

		peer_send(l->peer, peer_reply(&call));
		job_expect_echo(j);
		call = job_arrives(l, job_submit(j));
		steps[i] = call.offer.addr - before;
		for (size_t earlier = 0; earlier < i; earlier++)
			ASSERT_NE(steps[earlier], steps[i]);
	}
	peer_send(l->peer, peer_reply(&call));
	job_expect_echo(j);
}

TEST_HARNESS_MAIN
