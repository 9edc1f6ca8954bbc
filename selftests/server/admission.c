// SPDX-License-Identifier: GPL-2.0
/* Who gets in, and how much they get. Past a limit, other clients go on. */
#include "rig.h"

RIG(admission)

static void start_with_two_keys(void)
{
	write_key("first", secrets[0]);
	write_key("second", secrets[1]);
	testd = testd_start("--key first --key second");
}

static bool is_known_as(int session, const char *key)
{
	char seen[RIO_RPC_ARGS_MAX + 1] = "", expected[80];
	struct rio_call call = {
		.session = session,
		.service = TESTD_SERVICE,
		.version = TESTD_VERSION,
		.procedure = TESTD_WHO,
		.results = seen,
		.results_max = RIO_RPC_ARGS_MAX,
	};
	int len = snprintf(expected, sizeof(expected), "%s %s:", key, getenv("RIO_ADDR"));

	return !rio_call(rio, &call) && !strncmp(seen, expected, len);
}

TEST_F(admission, a_handler_sees_the_peer_and_the_name_of_its_key)
{
	start_with_two_keys();
	EXPECT_TRUE(is_known_as(SESSION(.key = secrets[1]), "second"));
	EXPECT_TRUE(is_known_as(SESSION(.key = secrets[0]), "first"));
}

TEST_F(admission, without_the_right_key_no_handler_runs)
{
	start_with_two_keys();
	EXPECT_EQ(-EKEYREJECTED, TRY_SESSION(.key = secrets[2]));
	EXPECT_NE(NULL, strstr(refusal.text, "key mismatch"));
	EXPECT_EQ(-ENOKEY, TRY_SESSION());
	EXPECT_EQ(2, COUNTER(refusals));
	EXPECT_EQ(0, COUNTER(sessions) + COUNTER(handlers_run));
}

TEST_F(admission, a_revoked_key_loses_its_sessions_and_no_other_does)
{
	struct rio_session_info info;
	int kept, revoked;

	start_with_two_keys();
	kept = SESSION(.key = secrets[0]);
	revoked = SESSION(.key = secrets[1]);
	SUBMIT(0, kept, TESTD_HOLD, 0, .tag = 1);
	SUBMIT(1, revoked, TESTD_HOLD, 0, .tag = 2, .reply_len = 8 * KIB);
	ASSERT_REACHES(waiting, 2);

	unlink("second");
	kill(testd, SIGHUP);
	EXPECT_EQ(-ESHUTDOWN, probe_wait(rio, &probes[1]));
	ASSERT_EQ(0, rio_session_query(rio, revoked, &info));
	EXPECT_EQ(-EKEYREVOKED, info.error);
	ASSERT_REACHES(session_ends, 1);
	EXPECT_EQ(-EKEYREJECTED, TRY_SESSION(.key = secrets[1]));
	SUBMIT(1, kept, TESTD_RELEASE, 0, .tag = 1);
	EXPECT_TRUE(succeed(0, 2));
	EXPECT_EQ(0, COUNTER(resumes));
}

TEST_F(admission, a_new_secret_under_an_old_name_revokes_the_old_one)
{
	int session;

	start_with_two_keys();
	session = SESSION(.key = secrets[0]);
	write_key("first", secrets[2]);
	kill(testd, SIGHUP);
	ASSERT_TRUE(rig_await_state(session, RIO_SESSION_ENDED));
	EXPECT_TRUE(is_known_as(SESSION(.key = secrets[2]), "first"));
}

TEST_F(admission, a_reload_that_fails_keeps_the_old_keys)
{
	int session;

	start_with_two_keys();
	session = SESSION(.key = secrets[0]);
	unlink("first");
	ASSERT_EQ(0, truncate("second", 5));
	kill(testd, SIGHUP);
	ASSERT_EQ(1, COUNTER(sessions));
	EXPECT_TRUE(is_known_as(session, "first"));
	EXPECT_TRUE(is_known_as(SESSION(.key = secrets[1]), "second"));
}

TEST_F(admission, a_service_can_deny_a_key)
{
	write_key("denied", secrets[0]);
	testd = testd_start("--key denied");
	SUBMIT(0, SESSION(.key = secrets[0]), TESTD_COUNT, 8 * KIB, .tag = 1);
	EXPECT_EQ(-EACCES, probe_wait(rio, &probes[0]));
	EXPECT_EQ(RIO_DID_NOT_RUN, probes[0].call.outcome);
	EXPECT_EQ(0, COUNTER(handlers_run));
}

TEST_F(admission, a_session_past_the_limit_is_refused_until_one_ends)
{
	int first, second;

	testd = testd_start("--no-auth --max-sessions 2");
	first = SESSION();
	second = SESSION();
	EXPECT_EQ(-ECONNREFUSED, TRY_SESSION());
	EXPECT_NE(NULL, strstr(refusal.text, "limit of connections or sessions"));
	EXPECT_TRUE(is_served(second));
	ASSERT_EQ(0, rio_session_close(rio, first));
	ASSERT_REACHES(sessions, 1);
	EXPECT_TRUE(is_served(SESSION()));
}

TEST_F(admission, calls_past_a_sessions_memory_wait_and_others_go_on)
{
	int hog, other;

	testd = testd_start("--no-auth --max-payload 64k --session-memory 256k");
	hog = SESSION();
	other = SESSION();
	for (int i = 0; i < 6; i++)
		SUBMIT(i, hog, TESTD_HOLD, 64 * KIB, .tag = 1, .reply_len = 64 * KIB);
	ASSERT_REACHES(memory_waits, 4);
	ASSERT_REACHES(waiting, 2);
	EXPECT_TRUE(is_served(hog));
	SUBMIT(6, other, TESTD_COUNT, 64 * KIB, .tag = 2, .reply_len = 64 * KIB);
	EXPECT_TRUE(succeed(6, 1));

	/* Nothing but the loop itself may be needed to give the memory back. */
	for (int left = 6; left; left -= 2) {
		ASSERT_REACHES(waiting, 2);
		SUBMIT(6, other, TESTD_RELEASE, 0, .tag = 1);
		ASSERT_TRUE(succeed(6, 1));
		EXPECT_EQ(2, probes[6].results.released);
	}
	EXPECT_TRUE(succeed(0, 6));
}

TEST_F(admission, the_servers_slots_and_payload_limit_bind_the_client)
{
	struct rio_session_info info;
	int session;

	testd = testd_start("--no-auth --slots 2 --max-payload 8k");
	session = SESSION();
	ASSERT_EQ(0, rio_session_query(rio, session, &info));
	EXPECT_EQ(2, info.slots);
	EXPECT_EQ(8 * KIB, info.max_payload);
	for (int i = 0; i < 20; i++)
		SUBMIT(i, session, TESTD_DELAY, 8 * KIB, .tag = i, .reply_len = 8 * KIB);
	EXPECT_TRUE(succeed(0, 20));
	probe_set(&probes[0], session, TESTD_COUNT, (struct testd_args){}, 8 * KIB + 1);
	EXPECT_EQ(-EMSGSIZE, rio_call(rio, &probes[0].call));
	EXPECT_EQ(20, COUNTER(calls));
}

TEST_HARNESS_MAIN
