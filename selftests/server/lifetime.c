// SPDX-License-Identifier: GPL-2.0
/* How sessions and servers end: goodbye, expiry, drain and the loss of a device. */
#include "rig.h"

#define REMOVE_DEVICE	"timeout 60 rdma link delete $RIO_IBDEV"
#define ADD_DEVICE	"rdma link add $RIO_IBDEV type $RIO_PROVIDER netdev $RIO_NETDEV"

RIG(lifetime)

static int reap_testd(int signal)
{
	int status = testd_stop(testd, signal);

	testd = 0;
	return status;
}

TEST_F(lifetime, a_session_ends_only_after_its_handlers)
{
	int session;

	testd = testd_start("--no-auth");
	session = SESSION();
	SUBMIT(0, session, TESTD_STUCK, 0, .reply_len = 8 * KIB);
	ASSERT_REACHES(waiting, 1);
	ASSERT_EQ(0, rio_session_close(rio, session));
	EXPECT_EQ(-ECANCELED, probe_wait(rio, &probes[0]));
	ASSERT_REACHES(interrupts, 1);
	ASSERT_REACHES(connections, 0);
	EXPECT_EQ(1, COUNTER(sessions));
	EXPECT_EQ(0, COUNTER(session_ends));
	kill(testd, SIGUSR1);
	ASSERT_REACHES(session_ends, 1);
}

TEST_F(lifetime, a_drain_answers_running_calls_and_takes_no_client)
{
	testd = testd_start("--no-auth --drain-ms 600000");
	SUBMIT(0, SESSION(), TESTD_HOLD, 0, .reply_len = 8 * KIB);
	ASSERT_REACHES(waiting, 1);
	kill(testd, SIGTERM);
	/* Two answers take two rounds of the loop, the first of which saw the signal. */
	ASSERT_EQ(1, COUNTER(waiting));
	ASSERT_EQ(1, COUNTER(connections));
	EXPECT_EQ(-ECONNREFUSED, TRY_SESSION());
	EXPECT_NE(NULL, strstr(refusal.text, "the server is stopping"));
	EXPECT_EQ(0, reap_testd(SIGUSR1));
	EXPECT_TRUE(succeed(0, 1));
}

TEST_F(lifetime, a_drain_ends_at_its_deadline)
{
	testd = testd_start("--no-auth --drain-ms 200");
	SUBMIT(0, SESSION(), TESTD_STUCK, 0, .reply_len = 8 * KIB);
	ASSERT_REACHES(waiting, 1);
	EXPECT_EQ(0, reap_testd(SIGTERM));
}

TEST_F(lifetime, a_planned_restart_fails_no_call_and_runs_none_twice)
{
	const char *options = "--no-auth --drain-ms 600000 --ledger /tmp/restart-ledger";
	int session;

	testd = testd_start(options);
	session = SESSION(.slots = 8);
	for (int i = 0; i < 40; i++)
		SUBMIT(i, session, i < 8 ? TESTD_HOLD : TESTD_COUNT, 0, .tag = i);
	ASSERT_REACHES(waiting, 8);
	kill(testd, SIGTERM);
	ASSERT_EQ(8, COUNTER(waiting));
	ASSERT_EQ(1, COUNTER(connections));
	ASSERT_EQ(0, reap_testd(SIGUSR1));

	testd = testd_start(options);
	ASSERT_TRUE(succeed(0, 40));
	for (int i = 0; i < 40; i++) {
		EXPECT_EQ(1, probes[i].results.runs);
	}
	EXPECT_EQ(32, COUNTER(handlers_run));
}

static void outlive_device(struct __test_metadata *_metadata, const char *options)
{
	testd = testd_start(options);
	SUBMIT(0, SESSION(), TESTD_HOLD, 8 * KIB, .reply_len = 8 * KIB);
	ASSERT_REACHES(waiting, 1);
	ASSERT_EQ(0, system(REMOVE_DEVICE));
	ASSERT_EQ(0, system(ADD_DEVICE));
	ASSERT_REACHES(joins, 1);
	kill(testd, SIGUSR1);
	EXPECT_TRUE(succeed(0, 1));
	EXPECT_EQ(1, COUNTER(handlers_run));
	EXPECT_EQ(1, COUNTER(device_removals));
}

VERBS_TEST_F(lifetime, a_call_outlives_the_device)
{
	outlive_device(_metadata, "--no-auth");
}

VERBS_TEST_F(lifetime, a_listener_on_one_address_returns_with_its_device)
{
	char options[80];

	snprintf(options, sizeof(options), "--no-auth --listen %s", getenv("RIO_ADDR"));
	outlive_device(_metadata, options);
}

#define KEEP_TCP_OUT \
	"nft 'table inet test { chain input { type filter hook input priority 0;" \
	"  tcp dport 7470 tcp flags syn drop; }; }' &&" \
	"echo 1 >/sys/kernel/debug/rio/break_connections"

TEST_F(lifetime, a_session_expires_a_lease_after_its_connection)
{
	int session;

	testd = testd_start("--no-auth --lease-ms 200");
	session = SESSION();
	SUBMIT(0, session, TESTD_HOLD, 0, .tag = 1);
	ASSERT_REACHES(waiting, 1);
	ASSERT_EQ(0, system(over_tcp() ? KEEP_TCP_OUT : REMOVE_DEVICE));
	EXPECT_TRUE(REACHES(session_ends, 1));
	ASSERT_EQ(0, system(over_tcp() ? "nft delete table inet test" : ADD_DEVICE));
	EXPECT_EQ(1, COUNTER(expiries));
	EXPECT_EQ(1, COUNTER(interrupts));
	EXPECT_NE(0, probe_wait(rio, &probes[0]));
	EXPECT_EQ(RIO_MAY_HAVE_RUN, probes[0].call.outcome);
	EXPECT_TRUE(is_served(session));
}

TEST_HARNESS_MAIN
