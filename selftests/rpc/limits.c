// SPDX-License-Identifier: GPL-2.0
/* Running out of credits, slots, memory and room, between the module and a real server. */
#include "scenario.h"

SCENARIOS(limits) {};

static struct link *start(struct rio_server_config server, struct rio_config client)
{
	host_start(server, client.key);
	return host_link(client);
}

TEST_F(limits, smallest_queues_carry_large_messages_both_ways_at_once)
{
	struct link *l = start(SERVER(.depth = 4), CONFIG(.queue_depth = 4));
	struct job *largest = job_start(l, link_info(l).max_payload, link_info(l).max_payload);

	load_start(l, 32, 0);
	load_wait(200);
	load_stop();
	job_expect_echo(largest);
	ASSERT_GT(counter("credit_waits"), 0);
	ASSERT_EQ(0, counter("fences"));
}

TEST_F(limits, ten_times_more_calls_than_slots_run_in_their_order)
{
	enum { SLOTS = 8, CALLS = 10 * SLOTS };
	struct link *l = start(SERVER(), CONFIG(.slots = SLOTS));
	struct job *jobs[CALLS];

	host_hold();
	for (int i = 0; i < CALLS; i++)
		jobs[i] = job_start(l, SMALL, SMALL);
	ASSERT_EQ(CALLS - SLOTS, counter("slot_waits"));
	host_answer();
	/* The status is the number of the run. Only calls in flight together may swap. */
	for (int i = 0; i < CALLS; i++) {
		job_expect_echo(jobs[i]);
		ASSERT_GT((int)jobs[i]->call.status, i + 1 - SLOTS);
	}
}

TEST_F(limits, large_call_is_not_starved_by_a_stream_of_others)
{
	struct link *l = start(SERVER(.slots = 2), CONFIG(.queue_depth = 4));

	load_start(l, 20, 0);
	load_wait(20);
	job_expect_echo(job_start(l, 16 * LARGE, 16 * LARGE));
	load_stop();
}

TEST_F(limits, long_calls_leave_slots_for_the_others)
{
	enum { SLOTS = 4 };
	struct link *l = start(SERVER(), CONFIG(.slots = SLOTS));
	struct job *jobs[2 * SLOTS];

	host_hold();
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		jobs[i] = job_new(l, 0, 0);
		jobs[i]->call.flags = RIO_CALL_LONG;
		job_submit(jobs[i]);
	}
	host_wait_counter("held", SLOTS / 2);
	l->service = RIO_SERVICE_DIAG;
	job_expect_echo(job_start(l, LARGE, LARGE));
	ASSERT_EQ(SLOTS / 2, host_counter("held"));

	host_answer();
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		job_expect_echo(jobs[i]);
}

TEST_F(limits, reply_larger_than_its_buffer_fails_alone_with_the_length_needed)
{
	const size_t rooms[] = { 0, SMALL, LARGE - 1 };
	struct link *l = start(SERVER(), DEFAULTS);

	l->service = RIO_SERVICE_DIAG;
	load_start(l, 2, 0);
	for (size_t i = 0; i < ARRAY_SIZE(rooms); i++) {
		struct job *j = job_start(l, LARGE, rooms[i]);

		job_wait(j);
		ASSERT_EQ(-EMSGSIZE, j->call.error);
		ASSERT_NE(RIO_DID_NOT_RUN, j->call.outcome);
		ASSERT_EQ(LARGE, j->call.reply_len);
		ASSERT_TRUE(is_poison(j->reply, rooms[i]));
	}
	load_stop();
	ASSERT_EQ(0, counter("fences"));
}

static struct job *start_results(struct link *l, size_t len)
{
	static uint8_t room[RIO_RPC_ARGS_MAX];
	struct job *j = job_new(l, 0, len);

	j->call.procedure = HOST_RESULTS;
	j->call.results = room;
	j->call.results_max = sizeof(room);
	return job_submit(j);
}

TEST_F(limits, results_that_are_too_long_fail_alone_and_both_sides_say_why)
{
	struct link *l = start(SERVER(), DEFAULTS);
	struct job *longest = start_results(l, 384), *too_long = start_results(l, 385);

	job_expect_error(longest, 0, RIO_RAN);
	ASSERT_EQ(384, longest->call.results_len);
	job_expect_error(too_long, EOVERFLOW, RIO_MAY_HAVE_RUN);
	ASSERT_NE(NULL, strstr(rio_strerror(too_long->call.error), "results are longer than"));
	host_expect_log("service 256 version 1 procedure 0 gave 385 bytes of results");
	job_expect_echo(job_start(l, LARGE, LARGE));
	ASSERT_EQ(0, counter("fences"));
}

/* A client that does not read the length still sees an error that it knows. */
TEST_F(limits, results_that_are_too_long_give_their_length_in_the_cached_reply_too)
{
	struct peer_frame call = host_call(peer_xid(0, 1), 0, SMALL), reply;
	struct peer_lane lane = {};

	host_start(SERVER(), NULL);
	peer_put(call.header, 2, 2, HOST_RESULTS);
	for (int i = 0; i < 2; i++) {
		struct peer *p = host_open(&lane, TERMS());

		peer_send(p, call);
		reply = peer_expect(p, M_REPLY);
		ASSERT_EQ(E_RESOURCES, error_of(&reply));
		ASSERT_EQ(REPLY_RAN | REPLY_CACHED, reply.header[1]);
		ASSERT_EQ(SMALL, peer_get(reply.header, 16, 4));
		ASSERT_EQ(24, reply.header_len);
		peer_close(p);
	}
	ASSERT_EQ(1, host_counter("runs"));
}

TEST_F(limits, unknown_service_version_and_procedure_each_have_their_error)
{
	struct link *l = start(SERVER(), DEFAULTS);
	struct job *service = job_new(l, LARGE, LARGE), *version = job_new(l, LARGE, 0);
	struct job *procedure = job_new(l, 0, LARGE);

	service->call.service++;
	version->call.version++;
	procedure->call.procedure++;
	job_expect_error(job_submit(service), EPFNOSUPPORT, RIO_DID_NOT_RUN);
	job_expect_error(job_submit(version), EPROTONOSUPPORT, RIO_DID_NOT_RUN);
	job_expect_error(job_submit(procedure), EOPNOTSUPP, RIO_DID_NOT_RUN);
	ASSERT_EQ(0, counter("fences"));
}

/* siw never says that a queue pair has taken its last shared receive. */
TEST_F(limits, connection_leaves_a_shared_queue_while_another_is_busy)
{
	NEEDS_SHARED_QUEUES();
	load_start(start(SERVER(), DEFAULTS), 16, 0);
	for (int round = 0; round < 4; round++) {
		struct link *leaving = host_link(DEFAULTS);
		struct job *jobs[16];

		for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
			jobs[i] = job_start(leaving, SMALL, SMALL);
		job_expect_echo(jobs[0]);
		ASSERT_EQ(1, host_counter("shared_queues"));
		ASSERT_EQ(0, rio_session_abort(rig, leaving->session));
		for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
			job_wait(jobs[i]);
		host_wait_counter("connections", 1);
		load_wait(20);
	}
	load_stop();
	ASSERT_EQ(0, counter("reconnects"));
	host_wait_counter("credits", 4);
}

TEST_F(limits, idle_peers_fall_silent)
{
	struct link *l = link_open(CONFIG(.queue_depth = 4), TERMS(.credits = 4));
	unsigned int frames;

	for (int i = 0; i < 10; i++)
		link_expect_working(l);
	frames = l->peer->frames;
	peer_idle(300);
	ASSERT_LE(l->peer->frames, frames + 2);
}

static const uint8_t key[PEER_KEY_SIZE] = "a key that only these tests use";

/* A server in the kernel is short of memory too, and then refuses the call. */
static bool call_once(struct link *l)
{
	struct job *j = job_start(l, LARGE, LARGE);

	job_wait(j);
	if (host_is_in_kernel() && j->call.error) {
		job_expect_error(j, ENOBUFS, RIO_DID_NOT_RUN);
		return false;
	}
	job_expect_echo(j);
	return true;
}

/* Return: whether a call worked. A session that ended says why. */
static bool open_and_call(const uint8_t *secret)
{
	struct link *l = link_new();
	bool worked = false;

	l->port = host_port;
	l->service = HOST_SERVICE;
	if (link_try_dial(l, CONFIG(.key = secret, .queue_depth = 4, .slots = 2))) {
		PEER_WAIT(link_info(l).state != RIO_SESSION_CONNECTING, "the first attempt to end");
		if (link_info(l).state != RIO_SESSION_ENDED)
			worked = call_once(l);
		else
			link_expect_reason(l, "");
	}
	link_close(l);
	wait_all_closed();
	host_wait_counter("connections", 0);
	return worked;
}

/* This comes first, since the failures that follow use up the log's rate limit. */
static void expect_refusal_in_the_log(void)
{
	struct peer_lane lane = {};
	struct peer *p = host_open(&lane, TERMS());

	/* Afterwards the server has no step left to take for the handshake. */
	peer_sync(p);
	set_hook("fail_step", 1);
	peer_send(p, host_call(peer_xid(0, 1), 0, 0));
	host_expect_reply(p, peer_xid(0, 1), E_RESOURCES);
	host_expect_log("refused a call of");
	peer_close(p);
}

TEST_F(limits, each_allocation_and_verb_fails_in_turn)
{
	/* A key would add the same steps again, for each receive of the server's headroom. */
	const uint8_t *secret = host_is_in_kernel() ? NULL : key;
	unsigned int step = 0, worked = 0;

	host_start(SERVER(), secret);
	if (host_is_in_kernel())
		expect_refusal_in_the_log();
	do {
		set_hook("fail_step", ++step);
		worked += open_and_call(secret);
		ASSERT_EQ(worked, host_counter("runs"));
	} while (!read_hook("fail_step"));
	TH_LOG("%u steps failed in turn; the call survived %u of them", step - 1, worked - 1);
	ASSERT_GT(step - worked, over_tcp() ? 6 : 20);
	/* Once a client on TCP has connected, it takes no step that could fail. */
	ASSERT_GT(worked, over_tcp() && !host_is_in_kernel() ? 0 : 1);
}

TEST_HARNESS_MAIN
