// SPDX-License-Identifier: GPL-2.0
/* The ioctls of backing files, on made-up files: their sizes, and what riofs does not use. */
#include <linux/falloc.h>
#include <pthread.h>
#include <sys/ioctl.h>

#include <rio/backing.h>

#include "fixture.h"

union request {
	struct {
		uint32_t size;
		uint32_t flags;
	};
	struct rio_backing_mount mount;
	struct rio_backing_open open;
	struct rio_backing_sync sync;
	struct rio_backing_call call;
	uint8_t bytes[1024];
};

static int mount_fd;

static int ask(unsigned long number, union request *req)
{
	int ret;

	if (_IOC_NR(number) != _IOC_NR(RIO_BACKING_MOUNT))
		return ioctl(mount_fd, number, req) < 0 ? -errno : 0;
	ret = ioctl(rio_fd(rio), number, req);
	return ret < 0 ? -errno : close(ret);
}

/* A request for the file whose handle is zero, of the first release's size. */
static union request request_for(unsigned long number)
{
	union request req = { .bytes = { 0 } };

	req.size = _IOC_SIZE(number);
	if (number == RIO_BACKING_MOUNT)
		req.mount.session = session;
	else if (number == RIO_BACKING_OPEN)
		req.open.open_id = 1;
	else if (number == RIO_BACKING_CALL)
		req.call.procedure = RIO_FS_FALLOCATE;
	return req;
}

static int open_file(void)
{
	union request req = request_for(RIO_BACKING_MOUNT);

	mount_fd = ioctl(rio_fd(rio), RIO_BACKING_MOUNT, &req);
	if (mount_fd < 0)
		return -errno;
	req = request_for(RIO_BACKING_OPEN);
	req.flags = RIO_BACKING_OPEN_WRITE;
	return ask(RIO_BACKING_OPEN, &req);
}

#define OPEN_FILE() do {							\
	int opened = open_file();						\
										\
	if (opened == -EOPNOTSUPP)						\
		SKIP(return, "this kernel has no FUSE passthrough");		\
	ASSERT_EQ(0, opened);							\
} while (0)

/* @excess is the byte behind the first release's structure. */
static int resized(unsigned long number, int more, uint8_t excess, bool in_number)
{
	union request req = request_for(number);
	size_t first = req.size;
	int ret;

	/* The module refuses this mode itself, so the server is not asked. */
	if (number == RIO_BACKING_CALL)
		req.call.args.fallocate.mode = htole32(FALLOC_FL_COLLAPSE_RANGE);
	req.bytes[first] = excess;
	req.size += more;
	ret = ask(in_number ? number + (more << _IOC_SIZESHIFT) : number, &req);
	return req.bytes[first] == excess ? ret : -EOVERFLOW;
}

TEST_F(dev, every_request_may_be_longer_if_the_excess_is_zero)
{
	static const unsigned long numbers[] = {
		RIO_BACKING_MOUNT, RIO_BACKING_OPEN, RIO_BACKING_ATTR, RIO_BACKING_SYNC,
		RIO_BACKING_CALL, RIO_BACKING_RELEASE,
	};

	OPEN_FILE();
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		int result = numbers[i] == RIO_BACKING_CALL ? -EOPNOTSUPP : 0;

		EXPECT_EQ(result, resized(numbers[i], 0, 1, false));
		EXPECT_EQ(result, resized(numbers[i], 8, 0, false));
		EXPECT_EQ(result, resized(numbers[i], 8, 0, true));
		EXPECT_EQ(-E2BIG, resized(numbers[i], 8, 1, false));
		EXPECT_EQ(-E2BIG, resized(numbers[i], 1 << 30, 0, false));
		EXPECT_EQ(-EINVAL, resized(numbers[i], -1, 0, false));
		ASSERT_EQ(KSFT_PASS, _metadata->exit_code)
			TH_LOG("in ioctl %#lx", numbers[i]);
	}
	close(mount_fd);
}

TEST_F(dev, a_timeout_ends_the_wait_for_a_silent_server)
{
	union request sync = request_for(RIO_BACKING_SYNC), call = request_for(RIO_BACKING_CALL);

	OPEN_FILE();
	freeze_server();
	sync.flags = RIO_BACKING_SYNC_FSYNC;
	sync.sync.timeout_ms = 50;
	EXPECT_EQ(-ETIME, ask(RIO_BACKING_SYNC, &sync));
	call.call.timeout_ms = 50;
	EXPECT_EQ(-ETIME, ask(RIO_BACKING_CALL, &call));
	EXPECT_EQ(0, ask(RIO_BACKING_ABORT, NULL));
	close(mount_fd);
}

static void *call_in_thread(void *result)
{
	union request call = request_for(RIO_BACKING_CALL);

	*(int *)result = ask(RIO_BACKING_CALL, &call);
	return NULL;
}

TEST_F(dev, an_abort_wakes_those_that_wait_and_ends_the_session)
{
	struct rio_session_info info;
	pthread_t thread;
	int result = 0;

	OPEN_FILE();
	freeze_server();
	ASSERT_EQ(0, pthread_create(&thread, NULL, call_in_thread, &result));
	while (!rio_session_query(rio, session, &info) && !info.calls)
		usleep(1000);
	ASSERT_EQ(0, ask(RIO_BACKING_ABORT, NULL));
	pthread_join(thread, NULL);
	EXPECT_EQ(-EIO, result);
	ASSERT_EQ(0, rio_session_query(rio, session, &info));
	EXPECT_EQ(RIO_SESSION_ENDED, info.state);
	close(mount_fd);
}
