// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues and windows: memory follows the load, not the clients. */
#include <peer/peer.h>
#include <rio/wire.h>

#include "rig.h"

RIG(receives)

#define MIN_WINDOW	4
#define SLAB_BYTES	(32 * 4608)

TEST_F(receives, idle_clients_share_one_queue_and_hold_four_receives_each)
{
	int sessions[16];

	NEEDS_SHARED_QUEUES();
	testd = testd_start("--no-auth");
	for (int i = 0; i < 16; i++)
		sessions[i] = SESSION(.queue_depth = 8);
	EXPECT_EQ(1, COUNTER(shared_queues));
	EXPECT_EQ(16, COUNTER(shared_connections));
	EXPECT_TRUE(REACHES(credits, 16 * MIN_WINDOW));
	EXPECT_TRUE(testd_await(testd, "receive_bytes", 16 * MIN_WINDOW * 4608, 5 * SLAB_BYTES));
	for (int i = 0; i < 16; i++) {
		EXPECT_TRUE(is_served(sessions[i]));
	}
}

TEST_F(receives, a_window_opens_under_load_and_closes_when_idle)
{
	int session;

	testd = testd_start("--no-auth");
	session = SESSION();
	ASSERT_TRUE(open_window(session));
	SUBMIT(0, session, TESTD_COUNT, 256 * KIB, .reply_len = 256 * KIB);
	ASSERT_TRUE(succeed(0, 1));
	ASSERT_REACHES(credits, MIN_WINDOW);
	EXPECT_TRUE(testd_await(testd, "buffer_bytes", 0, 4096));
	EXPECT_TRUE(is_served(session));
}

TEST_F(receives, windows_stop_growing_at_the_limit_on_receive_memory)
{
	int sessions[2];

	testd = testd_start("--no-auth --receive-memory 92160");
	for (int i = 0; i < 2; i++)
		sessions[i] = SESSION();
	testd_freeze(testd);
	for (int i = 0; i < 240; i++)
		SUBMIT(i, sessions[i % 2], TESTD_COUNT, 0, .tag = i);
	kill(testd, SIGCONT);
	ASSERT_TRUE(succeed(0, 240));
	EXPECT_GE(COUNTER(window_grows), 1);
	EXPECT_LE(COUNTER(credits), 20 + 2 * MIN_WINDOW);
}

/* siw never says that a queue pair has taken its last shared receive. */
TEST_F(receives, a_connection_leaves_the_queue_while_others_are_busy)
{
	int busy;

	NEEDS_SHARED_QUEUES();
	testd = testd_start("--no-auth");
	busy = SESSION();
	for (int round = 0; round < 4; round++) {
		int leaving = SESSION();

		for (int i = 0; i < 64; i++)
			SUBMIT(i, i < 32 ? busy : leaving, TESTD_DELAY, 4096, .tag = i,
			       .delay_ms = i % 4, .reply_len = 4096);
		ASSERT_TRUE(succeed(32, 1));
		ASSERT_EQ(0, rio_session_abort(rio, leaving));
		ASSERT_TRUE(succeed(0, 32));
		for (int i = 32; i < 64; i++)
			probe_wait(rio, &probes[i]);
		ASSERT_REACHES(shared_connections, 1);
	}
	EXPECT_EQ(1, COUNTER(shared_queues));
	EXPECT_EQ(0, COUNTER(resumes));
	ASSERT_REACHES(credits, MIN_WINDOW);
}

/* The server is frozen, so it posts nothing while the strangers take what they can. */
TEST_F(receives, peers_without_a_key_cannot_drain_the_shared_queue)
{
	struct peer *strangers[5];
	int session;

	NEEDS_SHARED_QUEUES();
	write_key("key", secrets[0]);
	testd = testd_start("--key key --handshake-ms 600000");
	session = SESSION(.key = secrets[0], .keepalive_ms = 30000);
	for (int i = 0; i < 5; i++)
		strangers[i] = peer_connect(getenv("RIO_ADDR"), RIO_DEFAULT_PORT, NULL, NULL);
	ASSERT_EQ(1 + 4, COUNTER(shared_connections));

	testd_freeze(testd);
	for (int i = 0; i < 4; i++) {
		/* On rxe, a queue pair whose completion queue has overflowed falls silent. */
		strangers[i]->impatient = true;
		for (int n = 0; n < 200; n++)
			peer_force(strangers[i], (struct peer_frame){ .type = FRAME_CREDIT });
	}
	SUBMIT(0, session, TESTD_COUNT, 0, .tag = 1);
	EXPECT_TRUE(frames_have_left());
	kill(testd, SIGCONT);

	EXPECT_TRUE(succeed(0, 1));
	EXPECT_TRUE(REACHES(handshakes, 1));
	EXPECT_EQ(0, COUNTER(resumes));
	peer_close_all();
}

TEST_F(receives, connections_past_the_limit_on_handshakes_are_refused)
{
	unsigned int reason;
	int session;

	testd = testd_start("--no-auth --max-handshakes 1 --handshake-ms 600000");
	session = SESSION();
	peer_connect(getenv("RIO_ADDR"), RIO_DEFAULT_PORT, NULL, NULL);
	ASSERT_EQ(NULL, peer_connect(getenv("RIO_ADDR"), RIO_DEFAULT_PORT, NULL, &reason));
	EXPECT_EQ(REFUSE_LIMIT, reason);
	EXPECT_TRUE(is_served(session));
	peer_close_all();
	ASSERT_REACHES(handshakes, 0);
	EXPECT_TRUE(is_served(SESSION()));
}

TEST_HARNESS_MAIN
