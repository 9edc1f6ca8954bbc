// SPDX-License-Identifier: GPL-2.0
/* Closing a session or a descriptor, or dying, with calls in flight. */
#include "fixture.h"

#define CALLS 12

static struct test_call calls[CALLS];

/* Every other call offers a buffer, which the server fills when it answers. */
static uint8_t *submit_waiting(enum testd_procedure procedure)
{
	uint8_t *replies = pages(CALLS * LARGE);

	for (int i = 0; i < CALLS; i++) {
		prepare(&calls[i], procedure)->reply = replies + i * LARGE;
		calls[i].call.reply_max = i % 2 * LARGE;
		calls[i].args.reply_len = i % 2 * LARGE;
		submit(&calls[i].call);
	}
	return replies;
}

static void close_descriptor(void)
{
	rio_close(rio);
	rio = NULL;
}

TEST_F(dev, closing_a_session_cancels_sent_and_queued_calls)
{
	struct rio_config config = config_for(0);
	int sent = 0;

	config.slots = 4;
	session = open_session(&config);
	submit_waiting(TESTD_HOLD);
	await_held(4);
	ASSERT_EQ(0, rio_session_close(rio, session));
	for (int i = 0; i < CALLS; i++) {
		struct rio_call *call = reap_one().call;

		/* A cancelled handler answers at once, which may beat the cancel's end. */
		EXPECT_TRUE(call->error == -ECANCELED || call->outcome == RIO_RAN);
		sent += call->outcome != RIO_DID_NOT_RUN;
	}
	EXPECT_EQ(4, sent);
	EXPECT_EQ(-EBADF, rio_call(rio, prepare(&calls[0], TESTD_COUNT)));
	EXPECT_EQ(-EBADF, rio_session_close(rio, session));
}

TEST_F(dev, an_abort_fails_calls_present_and_future)
{
	int ended = 0;

	submit_waiting(TESTD_HOLD);
	await_held(CALLS);
	ASSERT_EQ(0, rio_session_abort(rio, session));
	for (int i = 0; i < CALLS + 1; i++) {
		struct rio_event event = reap_one();

		if (event.type == RIO_EVENT_CALL)
			EXPECT_EQ(-ESHUTDOWN, event.error);
		ended += event.type == RIO_EVENT_SESSION && event.state == RIO_SESSION_ENDED;
	}
	EXPECT_EQ(1, ended);
	EXPECT_EQ(-ESHUTDOWN, rio_call(rio, prepare(&calls[0], TESTD_COUNT)));
}

TEST_F(dev, no_server_reaches_memory_after_close_returns)
{
	uint8_t *replies = submit_waiting(TESTD_STUCK);

	await_held(CALLS);
	EXPECT_EQ(CALLS / 2, counter("exposed_regions"));
	close_descriptor();
	EXPECT_EQ(0, counter("exposed_regions"));

	fill(replies, CALLS * LARGE, 0);
	kill(server, SIGUSR1);
	await_held(0);
	await_counter("connections", 0);
	EXPECT_TRUE(is_filled(replies, CALLS * LARGE, 0));
}

TEST_F(dev, close_fences_a_frozen_server)
{
	struct rio_config config = config_for(0);
	uint64_t fences = counter("cancel_fences");

	config.cancel_grace_ms = 200;
	session = open_session(&config);
	submit_waiting(TESTD_STUCK);
	await_held(CALLS);
	freeze_server();
	close_descriptor();
	EXPECT_EQ(0, counter("exposed_regions"));
	EXPECT_LT(fences, counter("cancel_fences"));
	kill(server, SIGCONT);
}

TEST_F(dev, close_frees_what_was_never_reaped)
{
	submit_waiting(TESTD_COUNT);
	await_completions();
	close_descriptor();
	await_counter("sessions", 0);
}

TEST_F(dev, a_killed_process_leaves_nothing_behind)
{
	pid_t child;

	close_descriptor();
	child = fork();
	if (!child) {
		struct test_call blocking;

		rig_open();
		submit_waiting(TESTD_STUCK);
		prepare(&blocking, TESTD_STUCK)->reply = pages(LARGE);
		blocking.call.reply_max = LARGE;
		blocking.call.reply_buffer = rio_buffer_register(rio, blocking.call.reply, LARGE);
		_exit(rio_call(rio, &blocking.call));
	}
	await_held(CALLS + 1);
	kill(child, SIGKILL);
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	EXPECT_EQ(0, counter("exposed_regions"));
	await_counter("sessions", 0);
}

TEST_F(dev, a_descriptor_outlives_the_process_that_submitted)
{
	pid_t child = fork();

	if (!child) {
		submit_waiting(TESTD_STUCK);
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	await_held(CALLS);
	kill(server, SIGUSR1);
	await_completions();
}

TEST_F(dev, a_signal_ends_an_open_that_keeps_trying)
{
	struct rio_config config = config_for(OTHER_PORT);
	pid_t child = fork();

	config.connect_timeout_ms = 10 * PATIENCE_MS;
	if (!child)
		_exit(open_session(&config));
	await_counter("sessions", 2);
	kill(child, SIGTERM);
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	await_counter("sessions", 1);
}
