// SPDX-License-Identifier: GPL-2.0
/* One session on several connections, and with several addresses. */
#include <sched.h>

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

static void run_on(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		peer_fail("cannot move to CPU %d", cpu);
}

/* Return: a bit for each lane that @count calls of @len bytes take, one after the other. */
static unsigned int lanes_taken(struct link *l, int count, size_t len)
{
	unsigned int lanes = 0;

	while (count--) {
		struct job *j = job_start(l, len, len);

		job_expect_echo(j);
		lanes |= 1U << lane_of(j->call.xid);
	}
	return lanes;
}

TEST_F(lanes, a_cpu_keeps_to_its_lane_but_for_bulk_data)
{
	struct link *l;

	host_start(SERVER(), NULL);
	l = host_link(CONFIG(.lanes = 4));
	wait_lanes(l, 4);
	for (int cpu = 0; cpu < 2 && cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		run_on(cpu);
		ASSERT_EQ(1U << cpu, lanes_taken(l, 8, SMALL));
		ASSERT_EQ(0xf, lanes_taken(l, 4, 128 << 10));
	}
	ASSERT_EQ(4, host_counter("connections"));
	ASSERT_EQ(1, host_counter("sessions"));
}

TEST_F(lanes, calls_that_hang_do_not_fill_the_lane_of_their_cpu)
{
	struct link *l = link_open(CONFIG(.lanes = 2, .slots = 8), TERMS());
	struct peer_lane second = { .epoch = l->lane.epoch };
	struct peer *peers[2] = { l->peer, peer_accept(l->listener, NULL) };
	struct peer_frame calls[12];
	struct job *jobs[12];
	int to[12];

	peer_welcome(peers[1], &second);
	wait_lanes(l, 2);
	run_on(0);
	for (int i = 0; i < 12; i++) {
		jobs[i] = job_start(l, 0, 0);
		PEER_WAIT(peer_peek(peers[0]) || peer_peek(peers[1]), "call %d", i);
		to[i] = !peer_peek(peers[0]);
		calls[i] = peer_expect(peers[to[i]], M_CALL);
	}
	for (int i = 0; i < 12; i++) {
		peer_echo(peers[to[i]], &calls[i]);
		job_expect_echo(jobs[i]);
	}
}

TEST_F(lanes, each_call_runs_once_while_all_connections_break)
{
	unsigned int calls;
	struct link *l;

	host_start(SERVER(), NULL);
	l = host_link(CONFIG(.lanes = 3));
	load_start(l, 12, 0);
	/* A break may find every call answered. */
	for (int i = 1; i <= 4 || (i <= 100 && !counter("resends")); i++) {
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
