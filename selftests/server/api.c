// SPDX-License-Identifier: GPL-2.0
/* What librio-server promises before any client comes, which needs no RDMA device. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/time.h>

#include <rio-server.h>

#include "kselftest_harness.h"

static struct rio_server *server;
static char last_line[512];

static void keep_line(void *arg, int priority, const char *line)
{
	(void)arg;
	(void)priority;
	snprintf(last_line, sizeof(last_line), "%s", line);
}

#define CREATE(...) rio_server_create(&(struct rio_server_config){			\
	.size = sizeof(struct rio_server_config), .log = keep_line, __VA_ARGS__ }, &server)

static bool is_readable(void)
{
	return poll(&(struct pollfd){ .fd = rio_server_fd(server), .events = POLLIN }, 1, 0) > 0;
}

static void handle(void *arg, struct rio_request *req)
{
	(void)arg;
	rio_request_fail(req, RIO_RPC_E_ARGS);
}

TEST(a_setting_out_of_range_is_named)
{
	EXPECT_EQ(-EINVAL, rio_server_create(&(struct rio_server_config){ .size = 8 }, &server));
	EXPECT_EQ(-EINVAL, CREATE(.depth = 3));
	EXPECT_STREQ("depth is 3, and must be from 4 to 4096", last_line);
	EXPECT_EQ(-EINVAL, CREATE(.max_payload = RIO_PAYLOAD_MAX + 1));
	EXPECT_NE(NULL, strstr(last_line, "max_payload"));
	EXPECT_EQ(-EINVAL, CREATE(.alignment = 512));
	EXPECT_NE(NULL, strstr(last_line, "alignment"));
	EXPECT_EQ(-EINVAL, CREATE(.session_memory = RIO_PAYLOAD_MAX));
	EXPECT_NE(NULL, strstr(last_line, "session_memory"));
}

TEST(services_are_checked_and_bounded)
{
	struct rio_service service = { .id = RIO_SERVICE_FIRST - 1, .handle = handle };

	ASSERT_EQ(0, CREATE());
	EXPECT_EQ(-EINVAL, rio_server_add_service(server, &service));
	EXPECT_EQ(-EINVAL, rio_server_add_service(server, &(struct rio_service){ .id = 256 }));
	service.id = 256;
	for (service.version = 1; service.version <= RIO_SERVER_SERVICES_MAX; service.version++) {
		EXPECT_EQ(0, rio_server_add_service(server, &service));
		EXPECT_NE(0, rio_server_add_service(server, &service));
	}
	EXPECT_EQ(-ENOSPC, rio_server_add_service(server, &service));
	rio_server_destroy(server);
}

TEST(keys_are_checked)
{
	char name[RIO_SERVER_KEY_NAME_MAX + 2] = "";
	struct rio_server_key key = {};

	ASSERT_EQ(0, CREATE());
	EXPECT_EQ(-EINVAL, rio_server_set_keys(server, &key, 1));
	key.name = memset(name, 'k', sizeof(name) - 1);
	EXPECT_EQ(-ENAMETOOLONG, rio_server_set_keys(server, &key, 1));
	key.name++;
	EXPECT_EQ(0, rio_server_set_keys(server, &key, 1));
	rio_server_destroy(server);

	ASSERT_EQ(0, CREATE(.no_auth = true));
	EXPECT_EQ(-EINVAL, rio_server_set_keys(server, &key, 1));
	rio_server_destroy(server);
}

static void take_one(void *arg)
{
	eventfd_t value;

	eventfd_read(*(int *)arg, &value);
}

/* More events than one call handles: it must return, and leave the descriptor readable. */
TEST(the_descriptor_is_readable_exactly_while_there_is_work)
{
	int fd = eventfd(0, EFD_SEMAPHORE | EFD_NONBLOCK), calls = 0;
	eventfd_t left;

	ASSERT_EQ(0, CREATE());
	ASSERT_EQ(0, rio_server_watch(server, fd, take_one, &fd));
	EXPECT_FALSE(is_readable());
	EXPECT_EQ(0, rio_server_process(server));
	ASSERT_EQ(0, eventfd_write(fd, 100));
	while (is_readable() && calls++ < 100)
		EXPECT_EQ(0, rio_server_process(server));
	EXPECT_FALSE(is_readable());
	EXPECT_GT(calls, 1);
	EXPECT_EQ(-1, eventfd_read(fd, &left));
	rio_server_destroy(server);
}

static int watched[2], nr_callbacks;

static void remove_both(void *arg)
{
	(void)arg;
	nr_callbacks++;
	rio_server_unwatch(server, watched[0]);
	rio_server_unwatch(server, watched[1]);
}

/* Both are ready in one round, so epoll has reported the second before it is removed. */
TEST(a_watch_that_is_removed_does_not_run_again)
{
	ASSERT_EQ(0, CREATE());
	for (int i = 0; i < 2; i++) {
		watched[i] = eventfd(1, EFD_NONBLOCK);
		ASSERT_EQ(0, rio_server_watch(server, watched[i], remove_both, NULL));
	}
	EXPECT_EQ(0, rio_server_process(server));
	EXPECT_EQ(1, nr_callbacks);
	EXPECT_FALSE(is_readable());
	EXPECT_EQ(-ENOENT, rio_server_unwatch(server, watched[0]));

	ASSERT_EQ(0, rio_server_watch(server, watched[0], remove_both, NULL));
	EXPECT_EQ(0, rio_server_process(server));
	EXPECT_EQ(2, nr_callbacks);
	rio_server_destroy(server);
}

static void *drain_from_thread(void *arg)
{
	rio_server_drain(server, 600000);
	return arg;
}

TEST(another_thread_can_drain)
{
	pthread_t thread;

	ASSERT_EQ(0, CREATE());
	ASSERT_EQ(0, pthread_create(&thread, NULL, drain_from_thread, NULL));
	EXPECT_EQ(0, rio_server_run(server));
	rio_server_destroy(server);
	pthread_join(thread, NULL);
}

static void drain_from_handler(int signal)
{
	rio_server_drain(server, signal); /* NOLINT(bugprone-signal-handler): the promise */
}

TEST(a_signal_handler_can_drain)
{
	ASSERT_EQ(0, CREATE());
	signal(SIGUSR1, drain_from_handler);
	raise(SIGUSR1);
	EXPECT_TRUE(is_readable());
	EXPECT_EQ(1, rio_server_process(server));
	rio_server_destroy(server);
}

TEST_HARNESS_MAIN
