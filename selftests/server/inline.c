// SPDX-License-Identifier: GPL-2.0
/* Payloads of up to 16 KiB that travel inside their frames. */
#include "rig.h"

RIG(inline_payloads)

/* Return: how many READs the server needs for a payload of @len. */
static int64_t reads_for(int session, size_t len)
{
	uint64_t before = COUNTER(reads);

	SUBMIT(0, session, TESTD_COUNT, len, .tag = len, .reply_len = 8 * KIB);
	return succeed(0, 1) ? (int64_t)(COUNTER(reads) - before) : -1;
}

TEST_F(inline_payloads, need_no_read_up_to_16_kib)
{
	int session;

	testd = testd_start("--no-auth --large-inline 1");
	session = SESSION();
	EXPECT_EQ(0, reads_for(session, 4 * KIB + 1));
	EXPECT_EQ(0, reads_for(session, 12 * KIB));
	EXPECT_EQ(0, reads_for(session, 16 * KIB));
	EXPECT_EQ(1, reads_for(session, 16 * KIB + 1));
}

TEST_F(inline_payloads, are_for_so_many_connections_at_a_time)
{
	int first, second;

	testd = testd_start("--no-auth --large-inline 1");
	first = SESSION();
	second = SESSION();
	EXPECT_EQ(1, reads_for(second, 8 * KIB));
	ASSERT_EQ(0, rio_session_abort(rio, first));
	ASSERT_REACHES(connections, 1);
	EXPECT_EQ(0, reads_for(SESSION(), 8 * KIB));
}

/* On siw the queues of the seventeenth would start at an offset that its library refuses. */
TEST_F(inline_payloads, serve_many_connections_with_queues_of_their_own)
{
	testd = testd_start("--no-auth --large-inline 20");
	for (int i = 0; i < 20; i++) {
		ASSERT_GE(TRY_SESSION(.queue_depth = 8), 0);
	}
	EXPECT_EQ(0, COUNTER(shared_connections));
}

/* More than the client has buffers for, and with replies that must wait for memory. */
TEST_F(inline_payloads, mix_with_adverts_and_do_not_hold_up_a_lane_that_is_short_of_memory)
{
	int session;

	testd = testd_start("--no-auth --large-inline 1 --max-payload 16k --session-memory 32k");
	session = SESSION(.queue_depth = 16);
	for (int i = 0; i < 40; i++)
		SUBMIT(i, session, TESTD_DELAY, 4 * KIB + 307 * i, .tag = i, .delay_ms = 1,
		       .reply_len = i % 8 == 1 ? 16 * KIB : 0);
	EXPECT_TRUE(succeed(0, 40));
	EXPECT_GT(COUNTER(memory_waits), 0);
}

TEST_HARNESS_MAIN
