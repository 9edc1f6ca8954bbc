// SPDX-License-Identifier: GPL-2.0
/* What a service and its host's loop are promised, with the module as the client. */
#include "rig.h"

RIG(calls)

/* A loop that spins on a descriptor with nothing behind it is never seen asleep. */
static bool falls_asleep(void)
{
	char path[32], state = 0;

	snprintf(path, sizeof(path), "/proc/%d/stat", testd);
	for (int i = 0; i < 1000 && state != 'S'; i++) {
		FILE *stat = fopen(path, "r");

		if (!stat)
			return false;
		if (fscanf(stat, "%*d %*s %c", &state) != 1)
			state = 0;
		fclose(stat);
		usleep(10000);
	}
	return state == 'S';
}

/*
 * With keepalives far apart, a lost wake-up is not mended by the next frame. Half of the
 * answers come from another thread, and the burst outlasts one rio_server_process().
 */
static void serve_in_loop(struct __test_metadata *_metadata, const char *options)
{
	int session;

	testd = testd_start(options);
	session = SESSION(.keepalive_ms = 600000, .response_timeout_ms = 600000);
	for (int i = 0; i < 200; i++)
		SUBMIT(i, session, i % 2 ? TESTD_DELAY : TESTD_COUNT, i % 20 ? 64 : 8 * KIB,
		       .tag = i, .delay_ms = i % 7, .reply_len = i % 30 ? 64 : 8 * KIB);
	ASSERT_TRUE(succeed(0, 200));
	ASSERT_TRUE(falls_asleep());
	SUBMIT(0, session, TESTD_DELAY, 0, .delay_ms = 50);
	ASSERT_TRUE(succeed(0, 1));
	ASSERT_EQ(201, COUNTER(handlers_run));
}

#define LOOP_CASE(name, loop)								\
	TEST_F(calls, name)								\
	{										\
		serve_in_loop(_metadata, "--no-auth --keepalive-ms 600000 --loop " loop);	\
	}

LOOP_CASE(the_librarys_own_loop_misses_nothing, "run")
LOOP_CASE(the_descriptor_works_under_poll, "poll")
LOOP_CASE(the_descriptor_works_under_level_triggered_epoll, "level")
LOOP_CASE(the_descriptor_works_under_edge_triggered_epoll, "edge")
LOOP_CASE(the_descriptor_works_under_io_uring, "uring")

static void carry_every_size(struct __test_metadata *_metadata, int session)
{
	const uint32_t largest = adapter_is("cxgb4") ? MIB / 2 : MIB;
	const uint32_t sizes[] = { 0, 1, 256, 257, 4096, 4097, 65537, largest };
	const int count = ARRAY_SIZE(sizes);

	for (int i = 0; i < count; i++) {
		SUBMIT(i, session, TESTD_COUNT, sizes[i], .tag = i, .status = -i);
		SUBMIT(count + i, session, TESTD_DELAY, sizes[count - 1 - i], .tag = i,
		       .reply_len = sizes[i]);
	}
	ASSERT_TRUE(succeed(0, 2 * count));
	EXPECT_EQ(6, COUNTER(reads));
	EXPECT_EQ(3, COUNTER(writes));
}

TEST_F(calls, payloads_of_every_size_arrive_whole)
{
	testd = testd_start("--no-auth");
	carry_every_size(_metadata, SESSION());
	EXPECT_EQ(!over_tcp() && !adapter_is("irdma"), COUNTER(shared_connections));
}

TEST_F(calls, the_smallest_private_queue_carries_them_too_over_ipv6)
{
	testd = testd_start("--no-auth --no-shared-receives --depth 4");
	carry_every_size(_metadata, SESSION(.server = getenv("RIO_ADDR6")));
	EXPECT_EQ(0, COUNTER(shared_queues));
}

/* On siw, deregistering a sink as soon as its READ is reported can sleep in a softirq. */
TEST_F(calls, a_sink_stays_registered_for_the_next_payload)
{
	const int count = 40;
	int session;

	testd = testd_start("--no-auth");
	session = SESSION();
	for (int i = 0; i < count; i++) {
		SUBMIT(0, session, TESTD_COUNT, 8 * KIB, .tag = i);
		ASSERT_TRUE(succeed(0, 1));
	}
	EXPECT_EQ(count, COUNTER(reads));
	EXPECT_GT(count / 2, COUNTER(registrations));
}

static bool burst(int session, int count, size_t len)
{
	uint64_t running = COUNTER(running);

	for (int i = 0; i < count; i++)
		SUBMIT(i, session, TESTD_HOLD, len, .reply_len = len);
	return REACHES(running, running + count) && !kill(testd, SIGUSR1) && succeed(0, count);
}

static bool falls_idle(void)
{
	return REACHES(credits, 4) && testd_await(testd, "buffer_bytes", 0, 4 * KIB);
}

VERBS_TEST_F(calls, a_load_that_resumes_after_a_pause_registers_no_memory)
{
	uint64_t registrations;
	int session;

	testd = testd_start("--no-auth");
	session = SESSION();
	ASSERT_TRUE(open_window(session));
	ASSERT_TRUE(burst(session, 24, 64 * KIB));
	ASSERT_TRUE(falls_idle());
	registrations = COUNTER(registrations);
	ASSERT_TRUE(burst(session, 16, 64 * KIB));
	EXPECT_EQ(registrations, COUNTER(registrations));
}

VERBS_TEST_F(calls, empty_arenas_beyond_the_limit_are_freed)
{
	int sessions[8];

	testd = testd_start("--no-auth --max-payload 262144 --session-memory 524288");
	for (int i = 0; i < 8; i++) {
		sessions[i] = SESSION(.queue_depth = 4);
		SUBMIT(i, sessions[i], TESTD_HOLD, 256 * KIB, .reply_len = 256 * KIB);
	}
	ASSERT_REACHES(running, 8);
	ASSERT_GT(COUNTER(arena_bytes), 4 * MIB);
	kill(testd, SIGUSR1);
	ASSERT_TRUE(succeed(0, 8));
	/* Besides the limit: the arena that has a frame's buffer, and the receives. */
	EXPECT_TRUE(testd_await(testd, "arena_bytes", 0, 2 * MIB + 2 * MIB + 256 * KIB));
}

TEST_F(calls, a_waiting_call_holds_up_no_other)
{
	int session;

	testd = testd_start("--no-auth");
	session = SESSION();
	SUBMIT(0, session, TESTD_HOLD, 8 * KIB, .tag = 1, .reply_len = 8 * KIB);
	ASSERT_REACHES(waiting, 1);
	ASSERT_TRUE(is_served(session));
	ASSERT_FALSE(probes[0].done);
	SUBMIT(1, session, TESTD_RELEASE, 0, .tag = 1);
	ASSERT_TRUE(succeed(0, 2));
}

TEST_F(calls, a_handler_sees_the_deadline_and_the_cancel)
{
	struct probe *p = &probes[0];
	int session;

	testd = testd_start("--no-auth");
	session = SESSION();
	probe_set(p, session, TESTD_COUNT, (struct testd_args){}, 0);
	p->call.timeout_ms = 100000;
	ASSERT_EQ(0, rio_call(rio, &p->call));
	EXPECT_LE(p->results.time_left_ms, 100000);
	EXPECT_GE(p->results.time_left_ms, 50000);

	SUBMIT(0, session, TESTD_HOLD, 0, .reply_len = 8 * KIB);
	ASSERT_REACHES(waiting, 1);
	ASSERT_EQ(0, rio_cancel(rio, &p->call));
	EXPECT_EQ(-ECANCELED, probe_wait(rio, p));
	ASSERT_REACHES(running, 0);
	EXPECT_EQ(1, COUNTER(interrupts));
}

/* The timer thread and the loop's cancel callback reach for the same calls. */
TEST_F(calls, answers_race_with_cancels)
{
	int session;

	testd = testd_start("--no-auth");
	session = SESSION();
	for (int i = 0; i < 100; i++) {
		SUBMIT(i, session, TESTD_DELAY, 0, .tag = i, .delay_ms = i % 10, .reply_len = 300);
		if (i >= 4)
			rio_cancel(rio, &probes[i - 4].call);
	}
	for (int i = 0; i < 100; i++) {
		ASSERT_TRUE(probe_wait(rio, &probes[i]) == -ECANCELED || succeed(i, 1));
	}
	ASSERT_REACHES(running, 0);
	EXPECT_TRUE(is_served(session));
	EXPECT_EQ(1, COUNTER(accepts));
}

TEST_F(calls, a_services_refusal_fails_that_call_alone)
{
	struct probe *p = &probes[0];
	int session;

	testd = testd_start("--no-auth");
	session = SESSION();
	SUBMIT(0, session, TESTD_FAIL, 8 * KIB, .status = RIO_RPC_E_ARGS, .reply_len = 8 * KIB);
	EXPECT_EQ(-EBADMSG, probe_wait(rio, p));

	probe_set(p, session, TESTD_COUNT, (struct testd_args){ .reply_len = 9000 }, 0);
	p->call.reply_max = 5000;
	EXPECT_EQ(-EMSGSIZE, rio_call(rio, &p->call));
	EXPECT_EQ(9000, p->call.reply_len);
	EXPECT_TRUE(is_served(session));
	EXPECT_EQ(1, COUNTER(accepts));
}

/* Calls with one tag learn the order in which they ran. */
TEST_F(calls, a_greedy_client_cannot_starve_another)
{
	int greedy, meek, sent = 0;

	testd = testd_start("--no-auth");
	greedy = SESSION();
	meek = SESSION();
	/* On a stalled host the window may have shrunk again. */
	for (int tag = 1; tag < 10 && sent < 100; tag++) {
		uint64_t before;

		ASSERT_TRUE(open_window(greedy));
		testd_freeze(testd);
		before = client_counter(rio, "inline_sends");
		for (int i = 1; i <= 120; i++)
			SUBMIT(i, greedy, TESTD_COUNT, 0, .tag = tag);
		SUBMIT(0, meek, TESTD_COUNT, 0, .tag = tag);
		sent = frames_have_left() ? client_counter(rio, "inline_sends") - before : 0;
		kill(testd, SIGCONT);
		ASSERT_TRUE(succeed(0, 121));
	}
	ASSERT_GE(sent, 100);
	EXPECT_LE(probes[0].results.runs, 2 * 32 + 1);
}

/*
 * Two cached replies take the memory, four calls that wait for it take the regions, and
 * the next calls of those two slots, which would acknowledge the replies, wait for a region.
 */
TEST_F(calls, replies_are_acknowledged_while_their_slots_next_calls_cannot_be_sent)
{
	int session;

	testd = testd_start("--no-auth --max-payload 16k --session-memory 32k");
	session = SESSION(.queue_depth = 8, .slots = 6);
	for (int i = 0; i < 8; i++)
		SUBMIT(i, session, TESTD_COUNT, 0, .tag = i, .reply_len = 16 * KIB);
	EXPECT_TRUE(succeed(0, 8));
}

TEST_HARNESS_MAIN
