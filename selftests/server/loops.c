// SPDX-License-Identifier: GPL-2.0
/* A server with several loops, and one that polls. */
#include <fcntl.h>
#include <peer/peer.h>
#include <rio/wire.h>
#include <sched.h>

#include "rig.h"

RIG(loops)

#define LANES	8
#define BULK	(128 * KIB)	/* such calls take every lane in turn */

static int wide_session(const uint8_t *key)
{
	int session = SESSION(.key = key, .lanes = LANES);
	struct rio_session_info info;

	PEER_WAIT(!rio_session_query(rio, session, &info) && info.lanes_up == LANES, "all lanes");
	return session;
}

/* Each processor takes its own turns, so stay on one. */
static void call_on_every_lane(int session, enum testd_procedure procedure)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(0, &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int i = 0; i < LANES; i++)
		SUBMIT(i, session, procedure, 0, .tag = i + 1, .reply_len = BULK);
}

static bool wait_on_every_lane(const uint8_t *key, enum testd_procedure procedure)
{
	call_on_every_lane(wide_session(key), procedure);
	return REACHES(waiting, LANES);
}

static bool break_connections(void)
{
	int fd = open("/sys/kernel/debug/rio/break_connections", O_WRONLY);

	return fd >= 0 && write(fd, "1", 1) == 1 && !close(fd);
}

static struct peer *connect_with(uint32_t affinity)
{
	return peer_connect(getenv("RIO_ADDR"), TEST_PORT,
			    &(struct peer_terms){ .affinity = affinity }, NULL);
}

TEST_F(loops, share_the_lanes_of_one_session_which_starts_once)
{
	int session;

	testd = testd_start("--no-auth --loops 4");
	session = wide_session(NULL);
	testd_freeze(testd);
	call_on_every_lane(session, TESTD_COUNT);
	kill(testd, SIGCONT);
	ASSERT_TRUE(succeed(0, LANES));
	EXPECT_EQ(2, COUNTER(handled_on_0));
	EXPECT_EQ(2, COUNTER(handled_on_1));
	EXPECT_EQ(2, COUNTER(handled_on_2));
	EXPECT_EQ(2, COUNTER(handled_on_3));
	EXPECT_EQ(1, COUNTER(sessions));
	EXPECT_EQ(1, COUNTER(session_starts));
	EXPECT_EQ(!over_tcp(), COUNTER(devices));
}

TEST_F(loops, share_lanes_evenly_however_far_their_handshakes_are)
{
	struct peer_lane lanes[6] = {};
	struct peer *peers[6];

	testd = testd_start("--no-auth --loops 2");
	for (int i = 0; i < 6; i++) {
		lanes[i].session[0] = i + 1;
		peers[i] = connect_with(i + 1);
		if (i % 3 == 0)
			ASSERT_EQ(REFUSE_NONE, peer_open(peers[i], &lanes[i]));
	}
	for (int i = 0; i < 6; i++) {
		if (i % 3)
			ASSERT_EQ(REFUSE_NONE, peer_open(peers[i], &lanes[i]));
		peer_send(peers[i], peer_call((struct peer_call){
			.xid = peer_xid(0, 1),
			.service = TESTD_SERVICE,
			.version = TESTD_VERSION,
			.procedure = TESTD_ECHO,
		}));
		peer_expect(peers[i], M_REPLY);
		peer_send(peers[i], peer_notice(M_GOODBYE, 0));
	}
	EXPECT_EQ(3, COUNTER(handled_on_0));
	EXPECT_EQ(3, COUNTER(handled_on_1));
	peer_close_all();
}

TEST_F(loops, a_lane_that_reconnects_finds_its_running_call)
{
	testd = testd_start("--no-auth --loops 3");
	ASSERT_TRUE(wait_on_every_lane(NULL, TESTD_HOLD));
	for (int round = 1; round <= 3; round++) {
		ASSERT_TRUE(break_connections());
		ASSERT_REACHES(joins, round * LANES);
	}
	kill(testd, SIGUSR1);
	ASSERT_TRUE(succeed(0, LANES));
	EXPECT_EQ(LANES, COUNTER(handlers_run));
	EXPECT_EQ(0, COUNTER(protocol_errors));
}

TEST_F(loops, a_session_ends_once_and_only_after_the_calls_on_every_loop)
{
	write_key("key", secrets[0]);
	testd = testd_start("--key key --loops 4");
	ASSERT_TRUE(wait_on_every_lane(secrets[0], TESTD_STUCK));
	unlink("key");
	kill(testd, SIGHUP);
	ASSERT_REACHES(interrupts, LANES);
	ASSERT_REACHES(connections, 0);
	EXPECT_EQ(0, COUNTER(session_ends));
	kill(testd, SIGUSR1);
	ASSERT_REACHES(session_ends, 1);
}

TEST_F(loops, a_session_that_only_another_loop_has_seen_expires)
{
	struct peer_lane lane = { .session = { 1 } };
	struct peer *first, *second;

	testd = testd_start("--no-auth --loops 2 --lease-ms 300");
	first = connect_with(1);
	second = connect_with(2);
	ASSERT_EQ(REFUSE_NONE, peer_open(second, &lane));
	peer_close(first);
	peer_idle(600);
	peer_close(second);
	ASSERT_REACHES(expiries, 1);
}

TEST_F(loops, a_client_without_an_affinity_resumes_and_one_that_changes_it_is_closed)
{
	struct peer_lane lane = { .session = { 1 } };
	struct peer *p;

	testd = testd_start("--no-auth --loops 2 --lease-ms 3000");
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(REFUSE_NONE, peer_open(connect_with(0), &lane));
	p = connect_with(7);
	peer_send(p, peer_hello(&lane));
	peer_expect_close(p);
	EXPECT_EQ(1, COUNTER(protocol_errors));
	peer_close_all();
}

TEST_F(loops, all_of_them_drain)
{
	testd = testd_start("--no-auth --loops 4 --drain-ms 600000");
	ASSERT_TRUE(wait_on_every_lane(NULL, TESTD_HOLD));
	kill(testd, SIGTERM);
	kill(testd, SIGUSR1);
	EXPECT_TRUE(succeed(0, LANES));
	EXPECT_EQ(0, testd_stop(testd, 0));
	testd = 0;
}

static uint64_t polls(void)
{
	return COUNTER(poll_hits) + COUNTER(poll_misses);
}

VERBS_TEST_F(loops, polling_finds_a_busy_clients_calls_and_stops_for_an_idle_one)
{
	uint64_t before;
	int session;

	testd = testd_start("--no-auth --poll-us 10000");
	session = SESSION(.keepalive_ms = 200);
	for (int i = 0; i < 2000 && !COUNTER(poll_hits); i++)
		ASSERT_TRUE(is_served(session) && is_served(session));
	EXPECT_GT(COUNTER(poll_hits), 0);
	peer_idle(2500);
	before = polls();
	peer_idle(600);
	EXPECT_EQ(before, polls());
	EXPECT_GT(COUNTER(poll_misses), 0);
}

VERBS_TEST_F(loops, polling_that_never_helps_becomes_rare)
{
	int session;

	testd = testd_start("--no-auth --poll-us 1");
	session = SESSION();
	for (int i = 0; i < 200; i++) {
		ASSERT_TRUE(is_served(session));
		usleep(2000);
	}
	EXPECT_GT(polls(), 0);
	EXPECT_LT(polls(), 50);
}

TEST_HARNESS_MAIN
