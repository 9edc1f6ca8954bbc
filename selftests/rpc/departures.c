// SPDX-License-Identifier: GPL-2.0
/* The server's process, the device and the module go away, with rio's default settings. */
#include <fcntl.h>
#include <server/spawn.h>
#include <server/testd.h>
#include <sys/syscall.h>

#include "scenario.h"

SCENARIOS(departure) {};

static pid_t server;

static struct link *start(void)
{
	server = testd_start("--no-auth");
	return link_to(getenv("RIO_ADDR"), TEST_PORT, DEFAULTS);
}

/* A call that rio-testd answers when it is told to. */
static struct job *start_stuck(struct link *l, uint32_t flags)
{
	struct job *j = job_new(l, LARGE, LARGE);

	j->call.service = TESTD_SERVICE;
	j->call.procedure = TESTD_STUCK;
	j->call.flags = flags;
	return job_submit(j);
}

static void wait_stuck(unsigned int calls)
{
	PEER_WAIT(testd_counter(server, "waiting") == calls, "%u calls to be stuck", calls);
}

static void finish(void)
{
	link_close_all();
	testd_stop(server, SIGKILL);
}

TEST_F(departure, after_a_restart_idempotent_calls_finish_and_others_may_have_run)
{
	struct link *l = start();
	struct job *once = start_stuck(l, 0), *again = start_stuck(l, RIO_CALL_IDEMPOTENT);
	uint64_t epoch = link_info(l).epoch;
	struct job *unsent;

	wait_stuck(2);
	load_start(l, 8, RIO_CALL_IDEMPOTENT);
	load_wait(20);
	testd_stop(server, SIGKILL);
	link_wait_state(l, RIO_SESSION_RECONNECTING);
	unsent = job_start(l, LARGE, LARGE);

	server = testd_start("--no-auth");
	job_expect_error(once, ECONNRESET, RIO_MAY_HAVE_RUN);
	job_expect_echo(unsent);
	load_stop();
	wait_stuck(1);
	kill(server, SIGUSR1);
	job_expect_error(again, 0, RIO_RAN);
	ASSERT_NE(epoch, link_info(l).epoch);
	finish();
}

TEST_F(departure, planned_restart_under_load_fails_no_call)
{
	struct link *l = start();
	int status;

	load_start(l, 8, 0);
	load_wait(20);
	kill(server, SIGTERM);
	PEER_WAIT(waitpid(server, &status, WNOHANG) == server, "the server to drain");
	ASSERT_EQ(0, status);
	server = testd_start("--no-auth");
	load_wait(20);
	load_stop();
	ASSERT_EQ(1, counter("sessions_lost"));
	finish();
}

TEST_F(departure, frozen_server_is_found_within_15_seconds)
{
	struct link *l = start();
	unsigned int calls;
	int64_t frozen;

	load_start(l, 8, 0);
	load_wait(20);
	kill(server, SIGSTOP);
	frozen = peer_now_ms();
	PEER_WAIT_MS(15000, counter("keepalive_timeouts"), "the keepalive to time out");
	TH_LOG("noticed after %d ms", (int)(peer_now_ms() - frozen));

	kill(server, SIGCONT);
	load_wait(20);
	calls = load_stop();
	ASSERT_EQ(calls, testd_counter(server, "handlers_run"));
	finish();
}

VERBS_TEST_F(departure, device_is_removed_under_load_and_the_session_resumes)
{
	struct link *l = start();
	unsigned int calls;

	load_start(l, 8, 0);
	for (int i = 1; i <= 2; i++) {
		load_wait(20);
		run("rdma link delete $RIO_IBDEV");
		ASSERT_EQ(i, counter("fences"));
		ASSERT_EQ(0, counter("mrs_in_use"));
		run("rdma link add $RIO_IBDEV type $RIO_PROVIDER netdev $RIO_NETDEV");
		wait_counter("reconnects", i);
	}
	load_wait(20);
	calls = load_stop();
	ASSERT_EQ(calls, testd_counter(server, "handlers_run"));
	finish();
}

/* If another thread destroyed the id, the thread that removes the device could crash. */
VERBS_TEST_F(departure, device_is_removed_while_a_route_is_resolved)
{
	const char *trace = "/sys/kernel/tracing";
	struct link *l = start();
	unsigned int calls;

	load_start(l, 8, 0);
	load_wait(20);
	set_hook("miss_routes", 1000);
	set_hook("break_connections", 1);
	PEER_WAIT(read_hook("miss_routes") < 1000, "the client to ask for a route");

	run("cd %s && echo >trace && echo 1 >events/rdma_cma/cm_id_destroy/enable", trace);
	run("rdma link delete $RIO_IBDEV");
	set_hook("miss_routes", 0);
	run("rdma link add $RIO_IBDEV type $RIO_PROVIDER netdev $RIO_NETDEV");
	run("grep -q '^ *rdma-.*cm_id_destroy:.* dst=[^ ]*:%u ' %s/trace", RIO_DEFAULT_PORT, trace);

	load_wait(20);
	calls = load_stop();
	ASSERT_EQ(calls, testd_counter(server, "handlers_run"));
	finish();
}

static int unload(void)
{
	return syscall(SYS_delete_module, "rio", O_NONBLOCK) ? errno : 0;
}

static void close_and_unload(struct link *l)
{
	rio_close(rig);
	PEER_WAIT(!unload(), "the module to unload");
	testd_stop(server, SIGKILL);

	run("modprobe rio");
	rig_start();
	l->session = 0;
}

TEST_F(departure, module_is_kept_while_in_use_and_unloads_after_the_last_close)
{
	struct link *l = start();

	start_stuck(l, 0);
	wait_stuck(1);
	load_start(l, 8, 0);
	load_wait(20);
	ASSERT_EQ(EWOULDBLOCK, unload());

	load_abandon();
	close_and_unload(l);
}

TEST_F(departure, module_unloads_while_a_frozen_server_is_being_told_goodbye)
{
	struct link *l = start();

	link_wait_state(l, RIO_SESSION_CONNECTED);
	testd_freeze(server);
	close_and_unload(l);
}

TEST_HARNESS_MAIN
