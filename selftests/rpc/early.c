// SPDX-License-Identifier: GPL-2.0
/* Frames that arrive before the connection manager's ESTABLISHED. */
#include "scenario.h"

#define XID	peer_xid(0, 1)
#define NEXT	peer_xid(0, 2)

/* On InfiniBand and RoCE a client's frames can overtake its last word to the manager. */
SCENARIOS(early_client) {};

#define NEEDS_A_LAST_WORD() do {					\
	if (!strcmp(getenv("RIO_PROVIDER") ?: "", "siw"))		\
		SKIP(return, "on iWARP the accept is the last step");	\
} while (0)

static struct peer_lane lane;

static struct peer *start(void)
{
	struct peer *p;

	host_start(SERVER(), NULL);
	p = peer_connect_halfway(getenv("RIO_ADDR"), host_port);
	if (peer_open(p, &lane))
		peer_fail("the server refused us");
	return p;
}

TEST_F(early_client, is_served_before_and_after)
{
	struct peer *p;
	uint8_t *reply;

	NEEDS_A_LAST_WORD();
	p = start();
	peer_send(p, host_large_call(p, XID, &reply));
	ASSERT_EQ(FRAME_READ_ACK, peer_receive(p).type);
	host_expect_reply(p, XID, E_OK);
	ASSERT_TRUE(is_poison(reply, LARGE));

	peer_establish(p);
	host_expect_working(p, NEXT);
	peer_send(p, peer_notice(M_GOODBYE, 0));
	peer_expect_close(p);
}

TEST_F(early_client, is_closed_for_a_bad_frame)
{
	struct peer *p;

	NEEDS_A_LAST_WORD();
	p = start();
	peer_send(p, host_call(peer_xid(lane.slots, 1), 0, 0));
	peer_expect_close(p);
	host_expect_log("outside the lane's slots");
	host_wait_counter("connections", 0);
	host_expect_working(host_open(&lane, TERMS()), XID);
}

TEST_F(early_client, that_leaves_finds_its_reply_on_the_next_connection)
{
	struct peer *p;

	NEEDS_A_LAST_WORD();
	p = start();
	host_hold();
	peer_send(p, host_call(XID, 0, 0));
	host_wait_counter("held", 1);
	peer_close(p);
	host_wait_counter("connections", 0);
	host_answer();
	host_wait_counter("cached_replies", 1);

	p = host_open(&lane, TERMS());
	peer_send(p, host_call(XID, 0, 0));
	host_expect_reply(p, XID, E_OK);
	ASSERT_EQ(1, host_counter("runs"));
}

/* A server never sends first, and until ESTABLISHED the module has no terms to judge by. */
SCENARIOS(early_server) {};

TEST_F(early_server, is_dropped_and_the_call_waits_for_the_next_connection)
{
	struct link *l = link_new();
	struct job *j;

	set_hook("miss_established", 1);
	link_listen(l);
	link_dial(l, CONFIG(.connect_timeout_ms = peer_slow(PEER_PATIENCE_MS)));
	j = job_start(l, LARGE, LARGE);
	l->peer = peer_accept(l->listener, NULL);
	PEER_WAIT(!read_hook("miss_established"), "the module to miss the event");
	peer_force(l->peer, (struct peer_frame) { .type = FRAME_CREDIT });
	link_expect_violation(l, "a frame before the connection was established");

	link_accept(l);
	job_serve(l, j);
}

TEST_HARNESS_MAIN
