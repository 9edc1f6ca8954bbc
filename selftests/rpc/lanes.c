// SPDX-License-Identifier: GPL-2.0
/* One session on several connections, and with several addresses. */
#include "scenario.h"

SCENARIOS(lanes) {};

static unsigned int lane_of(uint64_t xid)
{
	return xid >> 10 & 0x3f;
}

static void wait_lanes(const struct link *l, unsigned int up)
{
	PEER_WAIT(link_info(l).lanes_up == up, "%u lanes to be up", up);
}

TEST_F(lanes, calls_spread_over_every_connection_of_one_session)
{
	unsigned int calls[4] = {};
	struct link *l;

	host_start(SERVER(), NULL);
	l = host_link(CONFIG(.lanes = 4));
	wait_lanes(l, 4);
	for (int i = 0; i < 40; i++) {
		struct job *j = job_start(l, SMALL, SMALL);

		job_expect_echo(j);
		calls[lane_of(j->call.xid) % 4]++;
	}
	for (int i = 0; i < 4; i++)
		ASSERT_GE(calls[i], 5);
	ASSERT_EQ(4, host_counter("connections"));
	ASSERT_EQ(1, host_counter("sessions"));
}

TEST_F(lanes, each_call_runs_once_while_all_connections_break)
{
	unsigned int calls;
	struct link *l;

	host_start(SERVER(), NULL);
	l = host_link(CONFIG(.lanes = 3));
	load_start(l, 12, 0);
	for (int i = 1; i <= 4; i++) {
		wait_counter("connects", 3 * i);
		load_wait(30);
		set_hook("break_connections", 1);
	}
	calls = load_stop();
	ASSERT_EQ(calls, host_counter("runs"));
	ASSERT_GT(counter("resends"), 0);
}

TEST_F(lanes, new_calls_avoid_a_lane_that_is_down)
{
	struct link *l = link_open(CONFIG(.lanes = 2), TERMS());
	struct peer_lane second = { .epoch = l->lane.epoch };
	struct peer *p = peer_accept(l->listener, NULL);

	peer_welcome(p, &second);
	ASSERT_NE(l->lane.lane, second.lane);
	ASSERT_EQ(0, memcmp(l->lane.session, second.session, sizeof(second.session)));
	wait_lanes(l, 2);

	peer_close(p);
	wait_lanes(l, 1);
	ASSERT_EQ(RIO_SESSION_CONNECTED, link_info(l).state);
	for (int i = 0; i < 4; i++)
		link_expect_working(l);
}

TEST_F(lanes, calls_leave_a_lane_that_never_comes_up)
{
	struct link *l = link_new();
	struct job *jobs[8];

	link_listen(l);
	link_dial(l, CONFIG(.lanes = 2));
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		jobs[i] = job_start(l, 0, 0);
	link_accept(l);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		struct peer_frame call = peer_expect(l->peer, M_CALL);

		peer_echo(l->peer, &call);
	}
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		job_expect_echo(jobs[i]);
	ASSERT_EQ(1, link_info(l).lanes_up);
	peer_welcome(peer_accept(l->listener, NULL), &(struct peer_lane){ .epoch = l->lane.epoch });
	wait_lanes(l, 2);
}

TEST_F(lanes, lane_uses_another_address_until_its_own_is_back)
{
	uint16_t home = rig_port();
	struct link *l;
	unsigned int calls;
	char both[128];

	host_start(SERVER(), NULL);
	snprintf(both, sizeof(both), "%s:%u,[%s]", getenv("RIO_ADDR"), home, getenv("RIO_ADDR6"));
	l = host_link(CONFIG(.server = both, .lanes = 1));
	ASSERT_EQ(1, counter("connect_failures"));
	load_start(l, 4, 0);
	load_wait(10);

	host_listen(home);
	wait_counter("reconnects", 1);
	load_wait(10);
	calls = load_stop();
	ASSERT_EQ(calls, host_counter("runs"));
}

TEST_HARNESS_MAIN
