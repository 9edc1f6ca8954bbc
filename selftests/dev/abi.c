// SPDX-License-Identifier: GPL-2.0
/* Sizes, flags, limits and privileges of the ioctls. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "fixture.h"
#include "samples.h"

#define NOBODY 65534

static struct arena arena;

/* The result of an ioctl's sample, after @change to its argument, "arg". */
#define CHANGED(ioctl, change) ({					\
	union argument arg = sample_for(RIO_DEV_##ioctl, &arena);	\
									\
	change;								\
	raw(RIO_DEV_##ioctl, &arg);					\
})

/* Programs that are already built depend on these. */
TEST(the_structures_keep_their_sizes)
{
	EXPECT_EQ(16, sizeof(struct rio_dev_setup));
	EXPECT_EQ(696, offsetof(struct rio_dev_open, ack_timeout));
	EXPECT_EQ(16, sizeof(struct rio_dev_target));
	EXPECT_EQ(16, sizeof(struct rio_dev_away));
	EXPECT_EQ(408, offsetof(struct rio_session_info, tos));
	EXPECT_EQ(24, sizeof(struct rio_dev_register));
	EXPECT_EQ(80, sizeof(struct rio_dev_request));
	EXPECT_EQ(48, sizeof(struct rio_dev_event));
	EXPECT_EQ(64, sizeof(struct rio_dev_enter));
	EXPECT_EQ(136, sizeof(struct rio_dev_call));
	EXPECT_EQ(32, sizeof(struct rio_dev_sized_call));
	EXPECT_EQ(64, sizeof(struct rio_counter));
	EXPECT_EQ(80, sizeof(struct rio_call_info));
	EXPECT_EQ(32, sizeof(struct rio_dev_list));
}

static uint32_t first_size(const struct sample *sample)
{
	switch (sample->request) {
	case RIO_DEV_SESSION_OPEN:
		return RIO_DEV_OPEN_SIZE_VER0;
	case RIO_DEV_SESSION_QUERY:
	case RIO_DEV_ADMIN_NEXT:
		return RIO_SESSION_INFO_SIZE_VER0;
	default:
		return sample->arg.size;
	}
}

static int resized(const struct sample *sample, int more, uint8_t excess, uint32_t flags)
{
	union argument arg = sample->arg;

	arg.bytes[arg.size] = excess;
	arg.size += more;
	arg.flags |= flags;
	return raw(sample->request, &arg);
}

TEST_F(dev, every_ioctl_checks_its_size_and_flags)
{
	struct sample samples[NR_SAMPLES];

	make_samples(samples, &arena);
	for (const struct sample *sample = samples; sample < samples + NR_SAMPLES; sample++) {
		EXPECT_EQ(sample->result, resized(sample, 0, 1, 0));
		EXPECT_EQ(sample->result, resized(sample, 8, 0, 0));
		EXPECT_EQ(-E2BIG, resized(sample, 8, 1, 0));
		EXPECT_EQ(-E2BIG, resized(sample, 1 << 30, 0, 0));
		EXPECT_EQ(-EINVAL, resized(sample, first_size(sample) - sample->arg.size - 1, 0, 0));
		EXPECT_EQ(-EINVAL, resized(sample, 0, 0, 1U << 2));
		EXPECT_EQ(-EINVAL, resized(sample, 0, 0, 1U << 31));
		EXPECT_EQ(-EFAULT, raw(sample->request, NULL));
		ASSERT_EQ(KSFT_PASS, _metadata->exit_code)
			TH_LOG("in RIO_DEV_%s", sample->name);
	}
	EXPECT_EQ(-ENOTTY, raw(_IO(RIO_DEV_IOCTL, 0x3f), &arena));
}

TEST_F(dev, batches_and_calls_check_their_fields)
{
	EXPECT_EQ(-EINVAL, CHANGED(SETUP, arg.setup.reserved = 1));
	EXPECT_EQ(-EINVAL, CHANGED(SETUP, arg.setup.depth = 0));
	EXPECT_EQ(-EINVAL, CHANGED(SETUP, arg.setup.depth = RIO_DEV_DEPTH_MAX + 1));
	EXPECT_EQ(-EINVAL, CHANGED(ENTER, arg.enter.reserved = 1));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_QUERY, arg.info.reserved = 1));
	EXPECT_EQ(-EINVAL, CHANGED(ENTER, arg.enter.min_events = 5));
	EXPECT_EQ(-EINVAL, CHANGED(ENTER, arg.enter.request_size--));
	EXPECT_EQ(-EINVAL, CHANGED(ENTER, arg.enter.event_size--));
	EXPECT_EQ(-EFAULT, CHANGED(ENTER, arg.enter.requests = 0));
	EXPECT_EQ(-EINVAL, CHANGED(ENTER, arena.request.flags = 1U << 30));
	EXPECT_EQ(-EINVAL, CHANGED(CALL, arg.flags = RIO_DEV_CALL_CANCEL));
	EXPECT_EQ(-ENOENT, CHANGED(CALL, arg.flags = RIO_DEV_CALL_RESUME));
	EXPECT_EQ(-EMSGSIZE, CHANGED(CALL, arg.call.request.args_len = RIO_RPC_ARGS_MAX + 1));
	EXPECT_EQ(-EINVAL, CHANGED(CALL, arg.call.request.results_max = RIO_RPC_ARGS_MAX + 1));
	EXPECT_EQ(-EFAULT, CHANGED(CALL, arg.call.request.reply.addr = -4096));
	EXPECT_EQ(-EINVAL, CHANGED(CALL, arg.call.request.flags = RIO_CALL_REPLY_VECTOR));
	EXPECT_EQ(-EBADF, CHANGED(SESSION_CLOSE, arg.target.id = (1ULL << 32) + session));
	EXPECT_EQ(POLLOUT, readiness());
}

static int open_with(const struct rio_dev_gateway *gateways, uint32_t count)
{
	return CHANGED(SESSION_OPEN,
		       (arg.open.gateways = (uintptr_t)gateways, arg.open.nr_gateways = count));
}

TEST_F(dev, an_open_checks_its_gateways)
{
	struct rio_dev_gateway all[RIO_DEV_GATEWAYS_MAX], *last = &all[RIO_DEV_GATEWAYS_MAX - 2];

	for (int i = 0; i < RIO_DEV_GATEWAYS_MAX; i++)
		all[i] = (struct rio_dev_gateway){ .addrs[0].family = AF_INET, .nr_addrs = 1 };
	EXPECT_EQ(0, open_with(all, RIO_DEV_GATEWAYS_MAX - 1));
	EXPECT_EQ(-EINVAL, open_with(all, RIO_DEV_GATEWAYS_MAX));
	EXPECT_EQ(-EFAULT, open_with(NULL, 1));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.reserved1 = 1));
	last->nr_addrs = 2;
	EXPECT_EQ(-EAFNOSUPPORT, open_with(all, RIO_DEV_GATEWAYS_MAX - 1));
	last->nr_addrs = RIO_DEV_ADDRS_MAX + 1;
	EXPECT_EQ(-EINVAL, open_with(last, 1));
	last->nr_addrs = 0;
	EXPECT_EQ(-EINVAL, open_with(last, 1));
	all->reserved = 1;
	EXPECT_EQ(-EINVAL, open_with(all, 1));
}

TEST_F(dev, an_open_checks_its_fields)
{
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.reserved = 1));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.nr_addrs = 0));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.nr_addrs = RIO_DEV_ADDRS_MAX + 1));
	EXPECT_EQ(-EAFNOSUPPORT, CHANGED(SESSION_OPEN, arg.open.nr_addrs = 2));
	EXPECT_EQ(-EAFNOSUPPORT, CHANGED(SESSION_OPEN, arg.open.source.family = 1));
	/* The port is the first field after the family. */
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN,
				   (arg.open.source = (struct rio_dev_addr){ AF_INET, { 0, 22 } })));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.tos = 256));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.ack_timeout = 32));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.ack_timeout = 256));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.proto = RIO_PROTO_TLS + 1));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.proto = RIO_PROTO_TLS));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.tcp_port = 1));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.lanes = RIO_RPC_LANES_MAX + 1));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.slots = RIO_RPC_SLOTS_MAX + 1));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.queue_depth = RIO_CREDITS_MIN - 1));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.keepalive_ms = 1));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, arg.open.key[0] = 1));
	EXPECT_EQ(-EINVAL, CHANGED(SESSION_OPEN, memset(arg.open.label, 'x', RIO_DEV_LABEL_MAX)));
	EXPECT_EQ(1, counter("sessions"));
}

TEST_F(dev, longer_requests_and_events_work)
{
	struct { struct rio_dev_request known; uint64_t more; } requests[2] = { };
	struct { struct rio_dev_event known; uint64_t more; } events[2] = { { .more = 1 } };
	union argument arg = sample_for(RIO_DEV_ENTER, &arena);

	requests[0].known = arena.request;
	requests[1].known = arena.request;
	requests[1].known.cookie = 2;
	arg.enter = (struct rio_dev_enter){
		sizeof(arg.enter), 0, (uintptr_t)requests, (uintptr_t)events, sizeof(*requests),
		sizeof(*events), .nr_requests = 2, .max_events = 2, .min_events = 2, .timeout_ms = -1,
	};
	ASSERT_EQ(0, raw(RIO_DEV_ENTER, &arg));
	EXPECT_EQ(3, events[0].known.cookie + events[1].known.cookie);
	EXPECT_EQ(0, events[0].more);

	requests[0].more = 1;
	EXPECT_EQ(-E2BIG, raw(RIO_DEV_ENTER, &arg));
}

TEST_F(dev, an_event_that_cannot_be_stored_is_kept)
{
	struct test_call call;

	set_depth(1);
	submit(prepare(&call, TESTD_COUNT));
	await_completions();
	EXPECT_EQ(-EFAULT, CHANGED(ENTER, (arg.enter.nr_requests = 0, arg.enter.events = 0)));
	EXPECT_EQ(POLLIN, readiness());
	EXPECT_EQ(&call.call, reap_one().call);

	ASSERT_EQ(0, rio_session_abort(rio, session));
	await_completions();
	EXPECT_EQ(-EFAULT, CHANGED(ENTER, (arg.enter.nr_requests = 0, arg.enter.events = 0)));
	EXPECT_EQ(RIO_SESSION_ENDED, reap_one().state);
}

TEST_F(dev, a_handle_means_nothing_on_another_descriptor)
{
	struct test_call call;
	struct rio *other;

	hold(&call, TESTD_HOLD);
	ASSERT_EQ(0, rio_open(&other, 0, NULL));
	EXPECT_EQ(-ENOENT, rio_cancel(other, &call.call));
	EXPECT_EQ(-EBADF, rio_session_abort(other, session));
	EXPECT_EQ(-EBADF, rio_buffer_unregister(other, rio_buffer_register(rio, &arena, 1)));
	rio_close(other);
}

TEST_F(dev, the_device_and_other_sessions_need_privilege)
{
	struct rio_session_info info;
	struct rio_call_info *calls;
	struct test_call call;
	struct rio_error error;
	struct rio *other;

	ASSERT_EQ(0, rio_session_query(rio, session, &info));
	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_EQ(-EACCES, rio_open(&other, 0, &error));
	EXPECT_NE(NULL, strstr(error.text, "run as root"));
	EXPECT_EQ(-EPERM, rio_admin_abort(rio, info.id));
	EXPECT_EQ(-EPERM, rio_admin_calls(rio, info.id, &calls));
	EXPECT_EQ(-EPERM, rio_admin_next(rio, 0, &info));
	EXPECT_EQ(0, rio_call(rio, prepare(&call, TESTD_COUNT)));
	ASSERT_EQ(0, seteuid(0));
}
