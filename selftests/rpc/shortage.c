// SPDX-License-Identifier: GPL-2.0
/*
 * Each allocation and verb of librio-server fails in turn, in a server's whole life with the
 * module as its client. Each place in the code fails once; with EVERY_STEP in the environment,
 * each time that it is reached.
 */
#include <limits.h>

#include "scenario.h"
#include "spy.h"

SCENARIOS(shortage) {
	bool private_queues;
	unsigned int in_a_row;
};

FIXTURE_VARIANT_ADD(shortage, shared_queue) { .in_a_row = 1 };
FIXTURE_VARIANT_ADD(shortage, private_queues) { .private_queues = true, .in_a_row = 1 };
FIXTURE_VARIANT_ADD(shortage, eight_in_a_row) { .in_a_row = 8 };

static const uint8_t key[PEER_KEY_SIZE] = "a key that only these tests use";

/* A call may be refused, but then it has not run, and the log says so. */
static void see_through(struct job *j)
{
	for (job_wait(j); j->call.error; job_wait(j)) {
		job_expect_error(j, ENOBUFS, RIO_DID_NOT_RUN);
		host_expect_log("refused a call of");
		job_submit(j);
	}
	job_expect_echo(j);
}

static void serve_a_session(void)
{
	static const size_t sizes[] = { LARGE, SMALL, 0, 0 };
	int64_t losses = counter("connect_failures") + counter("reconnects");
	struct link *l = host_link(CONFIG(.key = key, .queue_depth = 8, .slots = 4,
					  .connect_timeout_ms = peer_slow(PEER_PATIENCE_MS)));
	struct job *jobs[ARRAY_SIZE(sizes)];

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		jobs[i] = job_start(l, sizes[i], sizes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		see_through(jobs[i]);
	if (host_counter("runs") != ARRAY_SIZE(sizes))
		peer_fail("%zu calls made %d runs", ARRAY_SIZE(sizes), (int)host_counter("runs"));
	if (counter("connect_failures") + counter("reconnects") > losses &&
	    !host_has_logged("refused ") && !host_has_logged("closed "))
		peer_fail("the client lost a connection, and the server's log does not say why");
	link_close(l);
	wait_all_closed();
	job_free_all();
}

/* Return: whether a step failed. */
static bool live(struct rio_server_config config)
{
	int err = host_try_start(config, key);

	if (!err) {
		serve_a_session();
		host_finish();
	} else if (!spy_stop_failing() || (err != -ENOMEM && err != -EADDRNOTAVAIL)) {
		peer_fail("the server does not start: %s", strerror(-err));
	}
	spy_expect_nothing_held();
	return spy_stop_failing();
}

TEST_F(shortage, no_call_is_lost_or_run_twice_and_nothing_leaks)
{
	static const char *const functions[] = {
		"malloc", "calloc", "mmap", "tsearch", "epoll_ctl", "inotify_init1", "RAND_bytes",
		"HMAC", "rdma_listen", "rdma_create_qp", "rdma_accept", "rdma_disconnect",
		"ibv_alloc_pd", "ibv_create_cq", "ibv_reg_mr", "ibv_post_send", "ibv_poll_cq",
		"ibv_req_notify_cq", "ibv_modify_qp",
	};
	bool every_step = getenv("EVERY_STEP");
	/* A queue pair that cannot be moved to error takes a second to leave a shared queue. */
	bool private_queues = variant->private_queues || (variant->in_a_row > 1 && !every_step);
	unsigned int lives = 0;

	if (!private_queues)
		NEEDS_SHARED_QUEUES();
	do {
		lives++;
		spy_fail_next(every_step ? UINT_MAX : 1, variant->in_a_row);
	} while (live(SERVER(.depth = 8, .no_shared_receives = private_queues)));
	TH_LOG("%u steps failed in turn", lives - 1);

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (!spy_has_failed(functions[i]))
			peer_fail("%s never failed", functions[i]);
	ASSERT_TRUE(spy_has_failed(private_queues ? "ibv_post_recv" : "ibv_post_srq_recv"));
}

static void ignore(void *arg)
{
	(void)arg;
}

static int set_up_without_listening(const char *key_file, int fd)
{
	const struct rio_server_config config = { .size = sizeof(config) };
	struct rio_server *server = NULL;
	int err;

	host_is_running = true;
	err = rio_server_create(&config, &server);
	err = err ?: rio_server_load_keys(server, &key_file, 1);
	err = err ?: rio_server_watch(server, fd, ignore, NULL);
	rio_server_destroy(server);
	host_is_running = false;
	return err;
}

SCENARIOS(set_up) {};

TEST_F(set_up, loading_keys_and_watching_report_a_shortage_and_leak_nothing)
{
	unsigned int step = 0;
	int fds[2], err;

	ASSERT_EQ(0, pipe(fds));
	run("rm -f /tmp/shortage.key && rioctl keygen /tmp/shortage.key >/dev/null");
	do {
		step++;
		spy_fail_next(UINT_MAX, 1);
		err = set_up_without_listening("/tmp/shortage.key", fds[0]);
		ASSERT_EQ(spy_stop_failing() ? -ENOMEM : 0, err);
		spy_expect_nothing_held();
	} while (err);
	ASSERT_GT(step, 10);
}

TEST_HARNESS_MAIN
