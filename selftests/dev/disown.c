// SPDX-License-Identifier: GPL-2.0
/* Taking a descriptor over from a process that died with calls in flight. */
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

static void die_in_call(struct rio_call *call)
{
	unsigned int held = testd_counter(server, "waiting");
	pid_t child = fork();

	if (!child)
		_exit(rio_call(rio, call));
	await_held(held + 1);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

TEST_F(dev, the_calls_of_a_dead_process_go_on_until_they_are_disowned)
{
	struct test_call call, own;

	prepare(&call, TESTD_HOLD)->reply_max = LARGE;
	call.call.reply = pages(LARGE);
	die_in_call(&call.call);
	hold(&own, TESTD_HOLD);
	EXPECT_EQ(2, counter("calls_in_flight"));

	ASSERT_EQ(0, rio_disown(rio));
	EXPECT_EQ(1, counter("calls_in_flight"));
	release(&own);
	EXPECT_EQ(&own.call, reap_one().call);
	EXPECT_EQ(0, own.call.error);
}

TEST_F(dev, a_disowned_call_has_no_settled_event)
{
	struct test_call call;

	prepare(&call, TESTD_STUCK)->flags = RIO_CALL_REPORT_SETTLED;
	die_in_call(&call.call);
	ASSERT_EQ(0, rio_disown(rio));
	EXPECT_EQ(1, counter("slots_in_use"));
	release(&call);
	await_counter("slots_in_use", 0);
	EXPECT_EQ(POLLOUT, readiness());
}

TEST_F(dev, a_settled_event_that_waits_is_dropped)
{
	struct pollfd fd = { rio_fd(rio), POLLIN, 0 };
	struct test_call call;

	prepare(&call, TESTD_STUCK)->flags = RIO_CALL_REPORT_SETTLED;
	call.call.timeout_ms = 500;
	ASSERT_EQ(-ETIMEDOUT, rio_call(rio, &call.call));
	release(&call);
	ASSERT_EQ(1, poll(&fd, 1, PATIENCE_MS));
	ASSERT_EQ(0, rio_disown(rio));
	EXPECT_EQ(POLLOUT, readiness());
	EXPECT_EQ(-EINVAL, raw(RIO_DEV_DISOWN, &call));
}
