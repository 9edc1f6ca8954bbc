// SPDX-License-Identifier: GPL-2.0
/*
 * Programs of other releases have other sizes for the structures. Here a later
 * release is played with a member "more"; ../compat plays an earlier one.
 */
#include <sys/time.h>

#include <rio-server.h>

#include "fixture.h"
#include "samples.h"

#define LONGER(type) struct { struct type known; uint64_t more; }

static struct arena arena;

TEST_F(dev, the_sized_ioctl_takes_longer_requests_and_events)
{
	LONGER(rio_dev_request) request = { sample_for(RIO_DEV_CALL, &arena).call.request, 0 };
	LONGER(rio_dev_event) event = { .more = 1 };
	struct rio_dev_sized_call arg = {
		.size = sizeof(arg),
		.request = (uintptr_t)&request,
		.event = (uintptr_t)&event,
		.request_size = sizeof(request),
		.event_size = sizeof(event.known),
	};

	ASSERT_EQ(0, raw(RIO_DEV_SIZED_CALL, &arg));
	EXPECT_EQ(request.known.cookie, event.known.cookie);
	EXPECT_EQ(request.known.payload.len, event.known.reply_len);
	EXPECT_EQ(1, event.more);
	arg.event_size = sizeof(event);
	ASSERT_EQ(0, raw(RIO_DEV_SIZED_CALL, &arg));
	EXPECT_EQ(0, event.more);

	request.more = 1;
	EXPECT_EQ(-E2BIG, raw(RIO_DEV_SIZED_CALL, &arg));
	arg.request_size = RIO_DEV_REQUEST_SIZE_VER0 - 1;
	EXPECT_EQ(-EINVAL, raw(RIO_DEV_SIZED_CALL, &arg));
	arg.request_size = RIO_DEV_REQUEST_SIZE_VER0;
	arg.event_size = RIO_DEV_EVENT_SIZE_VER0 - 1;
	EXPECT_EQ(-EINVAL, raw(RIO_DEV_SIZED_CALL, &arg));
}

static void do_nothing(int signal __attribute__((unused)))
{
}

TEST_F(dev, the_sized_ioctl_is_resumed_after_a_signal)
{
	struct rio_dev_event event;
	union argument arg = sample_for(RIO_DEV_SIZED_CALL, &arena);

	arg.sized_call.event = (uintptr_t)&event;
	freeze_server();
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	ualarm(10000, 10000);
	EXPECT_EQ(-EINTR, raw(RIO_DEV_SIZED_CALL, &arg));
	ualarm(0, 0);
	ASSERT_EQ(RIO_DEV_CALL_RESUME, arg.flags);
	kill(server, SIGCONT);
	ASSERT_EQ(0, raw(RIO_DEV_SIZED_CALL, &arg));
	EXPECT_EQ(RIO_RAN, event.state);
	EXPECT_EQ(-ENOENT, raw(RIO_DEV_SIZED_CALL, &arg));
}

TEST_F(dev, a_description_fills_the_size_that_it_is_given)
{
	LONGER(rio_session_info) info = { .more = 1 };
	const size_t first = RIO_SESSION_INFO_SIZE_VER0;

	EXPECT_EQ(-EINVAL, rio_session_query_sized(rio, session, &info.known, first - 1));
	EXPECT_EQ(-EINVAL, rio_admin_next_sized(rio, 0, &info.known, first - 1));
	EXPECT_EQ(-E2BIG, rio_session_query_sized(rio, session, &info.known, 1 << 30));
	EXPECT_EQ(0, info.known.size);

	ASSERT_EQ(0, rio_session_query_sized(rio, session, &info.known, first));
	EXPECT_EQ(RIO_SESSION_CONNECTED, info.known.state);
	EXPECT_EQ(1, info.more);
	ASSERT_EQ(0, rio_admin_next_sized(rio, info.known.id, &info.known, sizeof(info)));
	EXPECT_EQ(RIO_SESSION_CONNECTED, info.known.state);
	EXPECT_EQ(sizeof(info), info.known.size);
	EXPECT_EQ(0, info.more);
}

TEST_F(dev, a_sized_call_may_be_longer_if_the_excess_is_zero)
{
	struct test_call test;
	LONGER(rio_sized_call) call = { { sizeof(call), *prepare(&test, TESTD_COUNT) }, 1 };

	EXPECT_EQ(-E2BIG, rio_call_sized(rio, &call.known));
	call.known.size = sizeof(call.known) - 1;
	EXPECT_EQ(-EINVAL, rio_call_sized(rio, &call.known));

	call.known.size = sizeof(call.known);
	ASSERT_EQ(0, rio_call_sized(rio, &call.known));
	EXPECT_EQ(RIO_RAN, call.known.call.outcome);
	EXPECT_EQ(1, test.results.runs);
	call.known.size = sizeof(call);
	call.more = 0;
	ASSERT_EQ(0, rio_call_sized(rio, &call.known));
	EXPECT_EQ(2, test.results.runs);
}

TEST_F(dev, a_sized_batch_may_be_longer_and_hold_longer_calls_and_events)
{
	struct test_call tests[2];
	struct rio_sized_call first = { sizeof(first), *prepare(&tests[0], TESTD_COUNT) };
	LONGER(rio_sized_call) second = { { sizeof(second), *prepare(&tests[1], TESTD_COUNT) }, 1 };
	LONGER(rio_sized_event) events[3] = { { .more = 1 }, { .more = 1 }, { .more = 1 } };
	LONGER(rio_sized_batch) batch = { {
		.size = sizeof(batch),
		.calls = (struct rio_sized_call *[]){ &first, &second.known },
		.events = &events->known,
		.event_size = sizeof(*events),
		.nr_calls = 2, .max_events = 2, .min_events = 2, .timeout_ms = PATIENCE_MS,
	}, 0 };

	EXPECT_EQ(-E2BIG, rio_enter_sized(rio, &batch.known));
	second.more = 0;
	batch.more = 1;
	EXPECT_EQ(-E2BIG, rio_enter_sized(rio, &batch.known));
	batch.more = 0;
	batch.known.size = sizeof(batch.known) - 1;
	EXPECT_EQ(-EINVAL, rio_enter_sized(rio, &batch.known));
	batch.known.size = sizeof(batch);
	batch.known.event_size = sizeof(events->known) - 1;
	EXPECT_EQ(-EINVAL, rio_enter_sized(rio, &batch.known));
	batch.known.event_size = sizeof(*events);
	batch.known.reserved = 1;
	EXPECT_EQ(-EINVAL, rio_enter_sized(rio, &batch.known));
	batch.known.reserved = 0;

	ASSERT_EQ(0, rio_enter_sized(rio, &batch.known));
	EXPECT_EQ(2, batch.known.submitted);
	ASSERT_EQ(2, batch.known.reaped);
	for (int i = 0; i < 2; i++) {
		struct rio_call *call = events[i].known.event.call;

		ASSERT_TRUE(call == &first.call || call == &second.known.call);
		EXPECT_EQ(RIO_RAN, call->outcome);
		EXPECT_EQ(sizeof(events->known), events[i].known.size);
		EXPECT_EQ(0, events[i].more);
		/* The batches that were refused submitted nothing. */
		EXPECT_EQ(1, tests[i].results.runs);
	}
	EXPECT_NE(events[0].known.event.call, events[1].known.event.call);
	EXPECT_EQ(1, events[2].more);
}

static void handle(void *arg __attribute__((unused)), struct rio_request *req)
{
	rio_request_fail(req, RIO_RPC_E_ARGS);
}

TEST(a_server_takes_longer_structures_if_the_excess_is_zero)
{
	LONGER(rio_server_config) config = { { .size = sizeof(config) }, 1 };
	LONGER(rio_sized_service) service = {
		{ sizeof(service), .service = { 1000, .handle = handle } }, 1
	};
	struct rio_server *made;

	EXPECT_EQ(-E2BIG, rio_server_create(&config.known, &made));
	config.known.size = offsetof(struct rio_server_config, receive_memory);
	EXPECT_EQ(-EINVAL, rio_server_create(&config.known, &made));
	config.known.size = sizeof(config);
	config.more = 0;
	ASSERT_EQ(0, rio_server_create(&config.known, &made));

	EXPECT_EQ(-E2BIG, rio_server_add_service_sized(made, &service.known));
	service.more = 0;
	EXPECT_EQ(0, rio_server_add_service_sized(made, &service.known));
	EXPECT_EQ(-EEXIST, rio_server_add_service(made, &service.known.service));
	service.known.size = sizeof(service.known.service);
	EXPECT_EQ(-EINVAL, rio_server_add_service_sized(made, &service.known));
	rio_server_destroy(made);
}
