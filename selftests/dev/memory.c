// SPDX-License-Identifier: GPL-2.0
/* A program's memory: copied, pinned, gathered or registered, and what it is charged. */
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "fixture.h"

#define PAGE ((size_t)getpagesize())

static size_t pinned(void)
{
	return strtoul(status_of(getpid(), "VmPin:"), NULL, 10) << 10;
}

static int limit_locking(rlim_t bytes)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { };

	return setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes }) ||
	       syscall(SYS_capset, &header, none);
}

static struct rio_call *prepare_transfer(struct test_call *call, enum testd_procedure procedure,
					 uint8_t *payload, uint8_t *reply, size_t len)
{
	prepare(call, procedure);
	if (payload)
		fill(payload, len, call->args.tag);
	call->call.payload = payload;
	call->call.payload_len = payload ? len : 0;
	call->call.reply = reply;
	call->call.reply_max = reply ? len : 0;
	call->args.reply_len = call->call.reply_max;
	return &call->call;
}

/* Whether @len bytes arrive intact each way, and those around the reply stay zero. */
static bool transfers(uint8_t *payload, uint8_t *reply, size_t len, int buffer)
{
	struct test_call call;

	memset(reply - 1, 0, len + 2);
	prepare_transfer(&call, TESTD_COUNT, payload, reply, len)->payload_buffer = buffer;
	call.call.reply_buffer = buffer;
	return !rio_call(rio, &call.call) && call.results.payload_len == len &&
	       !call.results.payload_errors && call.call.reply_len == len &&
	       is_filled(reply, len, call.args.tag) && !reply[-1] && !reply[len];
}

TEST_F(dev, every_size_and_alignment_arrives_intact)
{
	static const size_t sizes[] = { 1, RIO_INLINE_MAX, RIO_INLINE_MAX + 1, LARGE + 3 };
	const size_t offsets[] = { 0, 1, PAGE - 1 }, half = 2 * RIO_PAYLOAD_MAX;
	uint8_t *out = pages(2 * half), *back = out + half;
	int buffer = rio_buffer_register(rio, out, 2 * half);

	ASSERT_LT(0, buffer);
	for (size_t s = 0; s < ARRAY_SIZE(sizes); s++) {
		for (const size_t *at = offsets; at < offsets + ARRAY_SIZE(offsets); at++) {
			EXPECT_TRUE(transfers(out + *at, back + *at, sizes[s], 0))
				TH_LOG("%zu bytes at %zu", sizes[s], *at);
			EXPECT_TRUE(transfers(out + *at, back + *at, sizes[s], buffer))
				TH_LOG("%zu bytes at %zu", sizes[s], *at);
		}
	}
	EXPECT_TRUE(transfers(out, back, RIO_PAYLOAD_MAX, 0));
	EXPECT_TRUE(transfers(out + 1, back + 1, RIO_PAYLOAD_MAX, buffer));
}

TEST_F(dev, only_vectors_with_gaps_are_bounced)
{
	uint8_t *out = pages(8 * PAGE), *back = pages(8 * PAGE);
	struct rio_dev_range gather[] = {
		{ (uintptr_t)out, 100, 0 }, { }, { (uintptr_t)out + 100, 3 * PAGE - 100, 0 },
	};
	struct rio_dev_range scatter[] = {
		{ (uintptr_t)back + 4 * PAGE, PAGE, 0 }, { (uintptr_t)back, 2 * PAGE, 0 },
	};
	uint64_t bounced = counter("bounced_bytes");
	struct test_call call;

	prepare_transfer(&call, TESTD_COUNT, out, back, 3 * PAGE)->flags = RIO_CALL_REPLY_VECTOR;
	call.call.reply = scatter;
	call.call.reply_max = ARRAY_SIZE(scatter);
	ASSERT_EQ(0, rio_call(rio, &call.call));
	EXPECT_EQ(0, memcmp(back + 4 * PAGE, out, PAGE));
	EXPECT_EQ(0, memcmp(back, out + PAGE, 2 * PAGE));
	EXPECT_EQ(bounced, counter("bounced_bytes"));

	call.call.flags |= RIO_CALL_PAYLOAD_VECTOR;
	call.call.payload = gather;
	call.call.payload_len = ARRAY_SIZE(gather);
	ASSERT_EQ(0, rio_call(rio, &call.call));
	EXPECT_EQ(3 * PAGE, call.results.payload_len);
	EXPECT_EQ(0, call.results.payload_errors);
	EXPECT_EQ(bounced + 3 * PAGE, counter("bounced_bytes"));
}

TEST_F(dev, pins_are_charged_until_the_call_is_reaped)
{
	uint8_t *memory = pages(3 * LARGE);
	struct test_call small, large;

	submit(prepare_transfer(&small, TESTD_HOLD, memory, memory + LARGE, RIO_INLINE_MAX));
	EXPECT_EQ(0, pinned());
	submit(prepare_transfer(&large, TESTD_COUNT, memory, memory + LARGE + 1, LARGE));
	EXPECT_EQ(2 * LARGE + PAGE, pinned());
	EXPECT_EQ(&large.call, reap_one().call);
	EXPECT_EQ(0, pinned());
	await_held(1);
}

TEST_F(dev, the_locked_memory_limit_holds_without_privilege)
{
	uint8_t *memory = pages(2 * LARGE);
	struct test_call held, call;

	ASSERT_EQ(0, limit_locking(LARGE + PAGE));
	EXPECT_EQ(-ENOMEM, rio_buffer_register(rio, memory, LARGE + PAGE + 1));
	EXPECT_EQ(-ENOMEM, rio_call(rio, prepare_transfer(&call, TESTD_COUNT, memory, memory, LARGE)));
	EXPECT_EQ(0, pinned());

	submit(prepare_transfer(&held, TESTD_HOLD, NULL, memory, LARGE));
	prepare_transfer(&call, TESTD_COUNT, NULL, memory + LARGE, 2 * PAGE);
	EXPECT_EQ(-ENOMEM, rio_call(rio, &call.call));
	EXPECT_EQ(RIO_DID_NOT_RUN, call.call.outcome);
	await_held(1);
	release(&held);
	reap_one();
	EXPECT_EQ(0, rio_call(rio, &call.call));
}

TEST_F(dev, a_registered_buffer_is_charged_once_and_until_its_last_use)
{
	uint8_t *memory = pages(2 * LARGE);
	int buffer = rio_buffer_register(rio, memory, 2 * LARGE);
	struct test_call call, late;

	EXPECT_EQ(2 * LARGE, pinned());
	prepare_transfer(&call, TESTD_HOLD, NULL, memory + 5, LARGE)->reply_buffer = buffer;
	submit(&call.call);
	await_held(1);
	ASSERT_EQ(0, rio_buffer_unregister(rio, buffer));
	EXPECT_EQ(2 * LARGE, pinned());
	EXPECT_EQ(-EBADF, rio_buffer_unregister(rio, buffer));
	prepare_transfer(&late, TESTD_COUNT, NULL, memory, 1)->reply_buffer = buffer;
	EXPECT_EQ(-EBADF, rio_call(rio, &late.call));

	release(&call);
	EXPECT_EQ(0, reap_one().error);
	EXPECT_TRUE(is_filled(memory + 5, LARGE, call.args.tag));
	EXPECT_EQ(0, pinned());
}

TEST_F(dev, a_range_must_lie_inside_its_buffer)
{
	uint8_t *start = pages(4 * PAGE) + PAGE + 8;
	int buffer = rio_buffer_register(rio, start, PAGE);
	const struct { long offset; size_t len; int error; } ranges[] = {
		{ 0, PAGE, 0 }, { PAGE - 1, 1, 0 }, { -1, 2, -EFAULT }, { 1, PAGE, -EFAULT },
		{ 0, PAGE + 1, -EFAULT }, { PAGE, 1, -EFAULT }, { 1L << 30, 1, -EFAULT },
	};
	struct test_call call;

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		prepare_transfer(&call, TESTD_COUNT, NULL, start + ranges[i].offset, ranges[i].len);
		call.call.reply_buffer = buffer;
		EXPECT_EQ(ranges[i].error, rio_call(rio, &call.call))
			TH_LOG("range %zu", i);
	}
}

TEST_F(dev, bad_memory_is_refused_and_leaves_no_charge)
{
	uint8_t *memory = pages(2 * LARGE);
	struct test_call call;

	prepare_transfer(&call, TESTD_COUNT, memory, memory + LARGE, LARGE);
	ASSERT_EQ(0, mprotect(memory + 2 * LARGE - PAGE, PAGE, PROT_READ));
	EXPECT_EQ(-EFAULT, rio_call(rio, &call.call));
	EXPECT_EQ(-EFAULT, rio_buffer_register(rio, memory, 2 * LARGE));
	EXPECT_EQ(-EINVAL, rio_buffer_register(rio, memory, 0));
	call.call.reply_max = RIO_PAYLOAD_MAX + 1;
	EXPECT_EQ(-EMSGSIZE, rio_call(rio, &call.call));
	EXPECT_EQ(0, pinned());

	/* A payload needs no write access, and a small reply faults only when it is copied. */
	ASSERT_EQ(0, mprotect(memory, LARGE, PROT_READ));
	call.call.reply = memory;
	call.call.reply_max = 1;
	call.args.reply_len = 1;
	EXPECT_EQ(-EFAULT, rio_call(rio, &call.call));
	EXPECT_EQ(RIO_RAN, call.call.outcome);
	EXPECT_EQ(0, call.results.payload_errors);
}

TEST_F(dev, a_late_reply_misses_memory_that_was_mapped_in_its_place)
{
	uint8_t *memory = pages(LARGE);
	struct test_call call;

	submit(prepare_transfer(&call, TESTD_HOLD, NULL, memory, LARGE));
	await_held(1);
	ASSERT_EQ(memory, mmap(memory, LARGE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	fill(memory, LARGE, 0);
	release(&call);
	EXPECT_EQ(0, reap_one().error);
	EXPECT_TRUE(is_filled(memory, LARGE, 0));
}

TEST_F(dev, buffers_have_a_limit_and_go_with_the_descriptor)
{
	uint8_t *memory = pages(PAGE);
	int buffer = 0;

	for (int i = 0; i < RIO_DEV_BUFFERS_MAX; i++) {
		buffer = rio_buffer_register(rio, memory, 1);
		ASSERT_LT(0, buffer);
	}
	EXPECT_EQ(-EMFILE, rio_buffer_register(rio, memory, 1));
	ASSERT_EQ(0, rio_buffer_unregister(rio, buffer));
	EXPECT_LT(buffer, rio_buffer_register(rio, memory, 1));
	EXPECT_EQ(RIO_DEV_BUFFERS_MAX * PAGE, pinned());
	rio_close(rio);
	rio = NULL;
	EXPECT_EQ(0, pinned());
}
