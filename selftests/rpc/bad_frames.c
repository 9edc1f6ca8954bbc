// SPDX-License-Identifier: GPL-2.0
/* Frames that neither side may send. Each goes to the module and to the server. */
#include "scenario.h"

SCENARIOS(malformed) {
	const char *cause;
	struct peer_frame frame;
};

#define MALFORMED(name, cause, ...) FIXTURE_VARIANT_ADD(malformed, name) { cause, { __VA_ARGS__ } }
#define MESSAGE(len) .type = FRAME_MESSAGE, .header_len = (len)

MALFORMED(short_start, "short frame", .type = FRAME_CREDIT, .send_len = 23);
MALFORMED(short_payload, "short frame", MESSAGE(24), .payload_len = 100, .send_len = 147);
MALFORMED(trailing_byte, "oversized frame", .type = FRAME_CREDIT, .send_len = 25);
MALFORMED(unknown_type, "unknown frame type", .type = 6);
MALFORMED(unknown_flag, "unknown frame flags", MESSAGE(24), .flags = 0x80);
MALFORMED(header_length_overflows, "header length", MESSAGE(UINT16_MAX));
MALFORMED(payload_length_overflows, "payload length", MESSAGE(24), .payload_len = -24U,
	  .send_len = 24);
MALFORMED(region_wraps, "offer length", MESSAGE(32), .flags = F_OFFER,
	  .offer = { .addr = UINT64_MAX - 100, .len = LARGE });
MALFORMED(grant_overflows, "grant overflows", .type = FRAME_CREDIT, .credits = 60000);
MALFORMED(ack_for_nothing, "region", .type = FRAME_READ_ACK, .flags = F_ENDS, .ends = UINT64_MAX);
MALFORMED(unknown_message, "unknown message", MESSAGE(8), .header = { 14 });
MALFORMED(list_longer_than_its_header, "wrong length", MESSAGE(16), .header = { M_WAIT, 0, 48 });

/* In a stream a frame is as long as its fields say. */
static bool is_about_a_sends_length(const char *cause)
{
	return !strcmp(cause, "short frame") || !strcmp(cause, "oversized frame");
}

TEST_F(malformed, frame_closes_one_connection_of_the_module)
{
	struct link *other, *l;
	struct job *j;

	if (is_about_a_sends_length(variant->cause))
		NEEDS_RDMA();
	other = link_open(DEFAULTS, TERMS());
	l = link_open(DEFAULTS, TERMS());
	j = job_start(other, LARGE, LARGE);
	peer_force(l->peer, variant->frame);
	link_expect_violation(l, variant->cause);
	job_serve(other, j);
	ASSERT_EQ(1, counter("fences"));
}

TEST_F(malformed, frame_closes_one_connection_of_the_server)
{
	struct peer_lane lanes[2] = {};
	struct peer *other, *p;

	if (is_about_a_sends_length(variant->cause))
		NEEDS_RDMA();
	host_start(SERVER(), NULL);
	other = host_open(&lanes[0], TERMS());
	p = host_open(&lanes[1], TERMS());

	peer_force(p, variant->frame);
	peer_expect_close(p);
	host_expect_log(variant->cause);
	ASSERT_EQ(1, host_counter("protocol_errors"));
	host_expect_working(other, peer_xid(0, 1));
}

/* The adapter refuses such a frame, and the cause is in its words. */
SCENARIOS(longer_than_a_receive) {};

static const struct peer_frame too_long = { MESSAGE(24), .send_len = PEER_FRAME_MAX + 1 };

TEST_F(longer_than_a_receive, frame_closes_the_connection_of_the_module)
{
	struct link *l = link_open(DEFAULTS, TERMS());

	peer_force(l->peer, too_long);
	link_expect_reason(l, "closing the connection");
	link_expect_close(l);
	link_accept(l);
	link_expect_working(l);
}

TEST_F(longer_than_a_receive, frame_closes_the_connection_of_the_server)
{
	struct peer_lane lane = {};
	struct peer *p;

	host_start(SERVER(), NULL);
	p = host_open(&lane, TERMS());
	peer_force(p, too_long);
	peer_expect_close(p);
	host_expect_log("closed ");
	host_expect_working(host_open(&lane, TERMS()), peer_xid(0, 1));
}

SCENARIOS(credits) {};

/* Grants nothing until the other side cannot grant either, then sends one frame more. */
static void overspend(struct peer *p)
{
	const struct peer_frame frame = { .type = FRAME_CREDIT };

	p->stingy = true;
	p->mute = true;
	while (p->credits || p->granted) {
		PEER_WAIT(p->credits || !p->granted, "a credit update");
		if (p->credits)
			peer_force(p, frame);
	}
	peer_force(p, frame);
}

TEST_F(credits, frame_without_one_closes_the_connection_of_the_module)
{
	struct link *l = link_open(CONFIG(.queue_depth = 4), TERMS(.credits = 4));

	overspend(l->peer);
	link_expect_violation(l, "more frames than credits");
}

TEST_F(credits, frame_without_one_closes_the_connection_of_the_server)
{
	struct peer_lane lane = {};
	struct peer *p;

	host_start(SERVER(), NULL);
	p = host_open(&lane, TERMS(.credits = 4));
	overspend(p);
	peer_expect_close(p);
	host_expect_log("more frames than credits");
}

TEST_F(credits, server_that_returns_none_is_dropped_at_a_deadline)
{
	const struct rio_config config = { .keepalive_ms = peer_slow(400), .queue_depth = 128 };
	struct link *l = link_open(config, TERMS(.credits = 4));
	struct job *j;

	peer_starve(l->peer, 0);
	j = job_start(l, 0, 0);

	/* It goes on talking, so it is not taken for dead. */
	while (!l->peer->closed && l->peer->credits) {
		peer_force(l->peer, (struct peer_frame) { .type = FRAME_CREDIT });
		peer_idle(peer_slow(50));
	}
	link_expect_reason(l, "no credit");
	link_expect_close(l);
	link_accept(l);
	job_serve(l, j);
}

TEST_F(credits, client_that_returns_none_is_dropped_at_a_deadline)
{
	struct peer_lane lanes[2] = {};
	struct peer *other, *p;

	host_start(SERVER(.stall_ms = peer_slow(500)), NULL);
	other = host_open(&lanes[0], TERMS());
	p = host_open(&lanes[1], TERMS(.credits = 4));

	p->stingy = true;
	host_hold();
	peer_send(p, host_call(peer_xid(0, 1), 0, 0));
	peer_send(p, host_call(peer_xid(1, 1), 0, 0));
	host_wait_counter("held", 2);
	host_answer();
	host_expect_working(other, peer_xid(0, 1));

	peer_expect_close(p);
	host_expect_log("no credit returned");
	host_expect_working(other, peer_xid(0, 2));
}

TEST_HARNESS_MAIN
