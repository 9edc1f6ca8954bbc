// SPDX-License-Identifier: GPL-2.0
/* The event that says when the server can no longer run a call that was given up. */
#include <err.h>

#include "fixture.h"

/* Has the server start a call that ignores a cancel, and then gives it up. */
static void abandon(struct test_call *call, uint32_t flags)
{
	unsigned int held = testd_counter(server, "waiting");

	prepare(call, TESTD_STUCK)->flags = flags;
	submit(&call->call);
	await_held(held + 1);
	if (rio_cancel(rio, &call->call) || reap_one().type != RIO_EVENT_CALL ||
	    call->call.outcome != RIO_MAY_HAVE_RUN)
		errx(1, "cannot abandon a call");
}

static bool settles(const struct test_call *call)
{
	struct rio_event event = reap_one();

	return event.type == RIO_EVENT_SETTLED && event.call == &call->call &&
	       event.session == session;
}

TEST_F(dev, an_abandoned_call_keeps_its_room_until_its_settled_event_is_reaped)
{
	struct test_call call, other;
	struct rio_call *next = prepare(&other, TESTD_COUNT);
	struct pollfd fd = { rio_fd(rio), POLLIN, 0 };

	set_depth(1);
	abandon(&call, RIO_CALL_REPORT_SETTLED);
	EXPECT_EQ(0, readiness());
	EXPECT_EQ(-EAGAIN, rio_submit(rio, &next, 1));

	release(&call);
	ASSERT_EQ(1, poll(&fd, 1, PATIENCE_MS));
	EXPECT_EQ(POLLIN, readiness());
	EXPECT_TRUE(settles(&call));
	EXPECT_EQ(-ECANCELED, call.call.error);
	EXPECT_EQ(POLLOUT, readiness());
}

TEST_F(dev, the_result_comes_before_the_settled_event)
{
	struct test_call call;

	prepare(&call, TESTD_STUCK)->flags = RIO_CALL_REPORT_SETTLED;
	submit(&call.call);
	await_held(1);
	ASSERT_EQ(0, rio_cancel(rio, &call.call));
	release(&call);
	await_counter("slots_in_use", 0);
	EXPECT_EQ(RIO_EVENT_CALL, reap_one().type);
	EXPECT_TRUE(settles(&call));
}

TEST_F(dev, a_blocking_call_has_a_settled_event_and_takes_no_room)
{
	struct test_call call;

	set_depth(1);
	prepare(&call, TESTD_STUCK)->flags = RIO_CALL_REPORT_SETTLED;
	call.call.timeout_ms = 500;
	ASSERT_EQ(-ETIMEDOUT, rio_call(rio, &call.call));
	await_held(1);
	EXPECT_EQ(POLLOUT, readiness());
	release(&call);
	EXPECT_TRUE(settles(&call));
	EXPECT_EQ(POLLOUT, readiness());
}

TEST_F(dev, no_event_follows_an_answer_or_a_call_that_did_not_ask)
{
	struct test_call call;

	set_depth(1);
	abandon(&call, 0);
	release(&call);
	prepare(&call, TESTD_COUNT)->flags = RIO_CALL_REPORT_SETTLED;
	EXPECT_EQ(0, rio_call(rio, &call.call));
	submit(&call.call);
	EXPECT_EQ(RIO_EVENT_CALL, reap_one().type);
	await_counter("slots_in_use", 0);
	EXPECT_EQ(POLLOUT, readiness());
}

TEST_F(dev, a_call_that_is_refused_has_no_event)
{
	struct test_call call;

	prepare(&call, TESTD_COUNT)->flags = RIO_CALL_REPORT_SETTLED;
	call.call.session = 0;
	EXPECT_EQ(-EBADF, rio_call(rio, &call.call));
	EXPECT_EQ(POLLOUT, readiness());
}

TEST_F(dev, a_settled_event_that_cannot_be_stored_is_kept)
{
	struct rio_dev_enter nowhere = {
		.size = sizeof(nowhere),
		.event_size = sizeof(struct rio_dev_event),
		.max_events = 1,
		.min_events = 1,
		.timeout_ms = PATIENCE_MS,
	};
	struct test_call call;

	set_depth(1);
	abandon(&call, RIO_CALL_REPORT_SETTLED);
	release(&call);
	EXPECT_EQ(-EFAULT, raw(RIO_DEV_ENTER, &nowhere));
	EXPECT_EQ(POLLIN, readiness());
	EXPECT_TRUE(settles(&call));
	EXPECT_EQ(POLLOUT, readiness());
}

/* So that the stuck calls of one case are not counted by the next. */
static void release_all(void)
{
	struct rio_config config = config_for(0);
	struct test_call call;

	session = open_session(&config);
	prepare(&call, TESTD_RELEASE);
	call.args.tag = 0;
	rio_call(rio, &call.call);
	await_held(0);
}

TEST_F(dev, the_end_of_its_session_settles_a_call)
{
	struct test_call call;

	abandon(&call, RIO_CALL_REPORT_SETTLED);
	ASSERT_EQ(0, rio_session_close(rio, session));
	EXPECT_TRUE(settles(&call));
	release_all();
}

/* One call's event waits to be reaped, one has yet to settle, and one is still running. */
TEST_F(dev, closing_does_not_wait_for_calls_to_settle)
{
	struct test_call settled, unsettled, running;

	abandon(&settled, RIO_CALL_REPORT_SETTLED);
	abandon(&unsettled, RIO_CALL_REPORT_SETTLED);
	prepare(&running, TESTD_STUCK)->flags = RIO_CALL_REPORT_SETTLED;
	submit(&running.call);
	await_held(3);
	release(&settled);
	await_counter("slots_in_use", 2);
	rio_close(rio);
	await_counter("slots_in_use", 0);
	ASSERT_EQ(0, rio_open(&rio, 0, NULL));
	release_all();
}
