// SPDX-License-Identifier: GPL-2.0
/* Readable exactly when there is an event, and writable exactly when a call fits. */
#include <fcntl.h>
#include <liburing.h>
#include <sys/epoll.h>

#include "fixture.h"

enum mechanism { POLL, LEVEL, EDGE, URING };

/* One wait for @events, set up before anything happens, as an event loop's is. */
struct watch {
	enum mechanism mechanism;
	short events;
	int epoll;
	struct io_uring ring;
};

static int watch_start(struct watch *watch, enum mechanism mechanism, short events)
{
	struct epoll_event event = { .events = events | (mechanism == EDGE ? EPOLLET : 0) };

	*watch = (struct watch){ .mechanism = mechanism, .events = events };
	if (mechanism == POLL)
		return 0;
	if (mechanism != URING) {
		watch->epoll = epoll_create1(0);
		return epoll_ctl(watch->epoll, EPOLL_CTL_ADD, rio_fd(rio), &event);
	}
	if (io_uring_queue_init(8, &watch->ring, 0))
		return -1;
	io_uring_prep_poll_multishot(io_uring_get_sqe(&watch->ring), rio_fd(rio), events);
	return io_uring_submit(&watch->ring) - 1;
}

static bool ring_fires(struct watch *watch, int timeout_ms)
{
	struct __kernel_timespec timeout = { .tv_sec = timeout_ms / 1000 };
	struct io_uring_cqe *cqe;
	bool fired = false;

	if (timeout_ms)
		io_uring_wait_cqe_timeout(&watch->ring, &cqe, &timeout);
	while (!io_uring_peek_cqe(&watch->ring, &cqe)) {
		fired |= cqe->res > 0 && cqe->res & watch->events && cqe->flags & IORING_CQE_F_MORE;
		io_uring_cqe_seen(&watch->ring, cqe);
	}
	return fired;
}

static bool fires(struct watch *watch, int timeout_ms)
{
	struct pollfd fd = { rio_fd(rio), watch->events, 0 };
	struct epoll_event event;

	if (watch->mechanism == URING)
		return ring_fires(watch, timeout_ms);
	if (watch->mechanism == POLL)
		return poll(&fd, 1, timeout_ms) == 1 && fd.revents == watch->events;
	return epoll_wait(watch->epoll, &event, 1, timeout_ms) == 1 &&
	       event.events == (uint32_t)watch->events;
}

FIXTURE(loop) {
	struct watch watch;
};

FIXTURE_VARIANT(loop) {
	enum mechanism mechanism;
	bool level;
};

FIXTURE_VARIANT_ADD(loop, poll) { POLL, true };
FIXTURE_VARIANT_ADD(loop, level_epoll) { LEVEL, true };
FIXTURE_VARIANT_ADD(loop, edge_epoll) { EDGE, false };
FIXTURE_VARIANT_ADD(loop, io_uring) { URING, false };

FIXTURE_SETUP(loop)
{
	rig_open();
}

FIXTURE_TEARDOWN(loop)
{
	if (self->watch.mechanism == URING)
		io_uring_queue_exit(&self->watch.ring);
	rig_close();
}

TEST_F(loop, each_completion_wakes_the_loop_and_nothing_else_does)
{
	struct test_call first, second;

	ASSERT_EQ(0, watch_start(&self->watch, variant->mechanism, POLLIN));
	hold(&first, TESTD_HOLD);
	hold(&second, TESTD_HOLD);
	EXPECT_FALSE(fires(&self->watch, 0));

	release(&first);
	ASSERT_TRUE(fires(&self->watch, PATIENCE_MS));
	EXPECT_EQ(variant->level, fires(&self->watch, 0));

	/* An edge is due even though the first event has not been reaped. */
	release(&second);
	ASSERT_TRUE(fires(&self->watch, PATIENCE_MS));
	EXPECT_EQ(&first.call, reap_one().call);
	EXPECT_EQ(POLLIN | POLLOUT, readiness());
	EXPECT_EQ(&second.call, reap_one().call);
	EXPECT_FALSE(fires(&self->watch, 0));
}

TEST_F(loop, room_comes_with_reaping_and_wakes_the_loop)
{
	struct test_call first, second, third;
	struct rio_call *extra = prepare(&third, TESTD_COUNT);

	set_depth(2);
	submit(prepare(&first, TESTD_COUNT));
	EXPECT_TRUE(readiness() & POLLOUT);
	submit(prepare(&second, TESTD_COUNT));
	ASSERT_EQ(0, watch_start(&self->watch, variant->mechanism, POLLOUT));

	await_completions();
	EXPECT_FALSE(fires(&self->watch, 0));
	EXPECT_EQ(-EAGAIN, rio_submit(rio, &extra, 1));
	reap_one();
	ASSERT_TRUE(fires(&self->watch, PATIENCE_MS));
	EXPECT_EQ(1, rio_submit(rio, &extra, 1));
	EXPECT_FALSE(fires(&self->watch, 0));

	set_depth(3);
	EXPECT_TRUE(fires(&self->watch, PATIENCE_MS));
}

TEST_F(loop, a_servers_death_is_an_event)
{
	struct rio_config config = config_for(OTHER_PORT);
	pid_t other = start_other_server();
	int doomed = open_session(&config);
	struct rio_event event;

	ASSERT_EQ(0, watch_start(&self->watch, variant->mechanism, POLLIN));
	EXPECT_FALSE(fires(&self->watch, 0));
	testd_stop(other, SIGKILL);
	ASSERT_TRUE(fires(&self->watch, PATIENCE_MS));

	ASSERT_EQ(1, rio_reap(rio, &event, 1, 0));
	EXPECT_EQ(RIO_EVENT_SESSION, event.type);
	EXPECT_EQ(doomed, event.session);
	EXPECT_EQ(RIO_SESSION_RECONNECTING, event.state);
	EXPECT_GT(0, event.error);
	EXPECT_FALSE(fires(&self->watch, 0));
}

TEST_F(dev, an_idle_descriptor_has_nothing_to_reap)
{
	struct rio_event event;

	EXPECT_EQ(POLLOUT, readiness());
	EXPECT_EQ(-EAGAIN, rio_reap(rio, &event, 1, 0));
	EXPECT_EQ(-EAGAIN, rio_reap(rio, &event, 1, 20));
	ASSERT_EQ(0, fcntl(rio_fd(rio), F_SETFL, O_NONBLOCK));
	EXPECT_EQ(-EAGAIN, rio_reap(rio, &event, 1, -1));
}

TEST_F(dev, a_blocking_call_needs_no_room_and_makes_no_event)
{
	struct test_call held, blocking;

	set_depth(1);
	hold(&held, TESTD_HOLD);
	EXPECT_EQ(0, rio_call(rio, prepare(&blocking, TESTD_COUNT)));
	EXPECT_EQ(0, readiness());
}

TEST_F(dev, a_smaller_depth_holds_until_enough_is_reaped)
{
	struct test_call calls[3];

	for (int i = 0; i < 3; i++)
		submit(prepare(&calls[i], TESTD_COUNT));
	set_depth(1);
	for (int i = 0; i < 3; i++) {
		EXPECT_FALSE(readiness() & POLLOUT);
		reap_one();
	}
	EXPECT_EQ(POLLOUT, readiness());
}

TEST_F(dev, closing_a_session_withdraws_its_event)
{
	ASSERT_EQ(0, rio_session_abort(rio, session));
	await_completions();
	ASSERT_EQ(0, rio_session_close(rio, session));
	EXPECT_EQ(POLLOUT, readiness());
}

TEST_F(dev, opening_without_a_wait_ends_in_one_event)
{
	struct rio_config good = config_for(0), bad = config_for(OTHER_PORT);
	struct rio_event event;
	int opened;

	good.no_wait = true;
	opened = open_session(&good);
	event = reap_one();
	EXPECT_EQ(opened, event.session);
	EXPECT_EQ(RIO_SESSION_CONNECTED, event.state);
	EXPECT_NE(0, event.epoch);

	bad.no_wait = true;
	opened = open_session(&bad);
	event = reap_one();
	EXPECT_EQ(opened, event.session);
	EXPECT_EQ(RIO_SESSION_ENDED, event.state);
	EXPECT_EQ(-ECONNREFUSED, event.error);
	EXPECT_EQ(POLLOUT, readiness());
}

/* One lost wake-up hangs this, and one false one gives EAGAIN. */
TEST_F(dev, an_edge_triggered_loop_under_load_never_stalls_or_spins)
{
	enum { DEPTH = 8, CALLS = 600 };
	struct test_call calls[DEPTH];
	struct rio_event events[3];
	int sent = 0, done = 0, count;
	struct watch watch;

	ASSERT_EQ(0, watch_start(&watch, EDGE, POLLIN));
	for (; sent < DEPTH; sent++)
		submit(prepare(&calls[sent], TESTD_COUNT));
	while (done < CALLS) {
		ASSERT_TRUE(fires(&watch, PATIENCE_MS));
		count = rio_reap(rio, events, ARRAY_SIZE(events), 0);
		ASSERT_LT(0, count);
		for (; count > 0; count = rio_reap(rio, events, ARRAY_SIZE(events), 0)) {
			done += count;
			for (int i = 0; i < count && sent < CALLS; i++, sent++)
				submit(events[i].call);
		}
	}
	EXPECT_EQ(POLLOUT, readiness());
}
