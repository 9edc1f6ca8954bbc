// SPDX-License-Identifier: GPL-2.0
/* Connections and sessions that are lost, and servers that are slow or frozen. */
#include "scenario.h"

/* The state of a call's tx as the server dies. */
SCENARIOS(dying) {
	bool held;		/* its send completion */
	bool acked;
	bool queued;		/* behind others, for a credit */
};

FIXTURE_VARIANT_ADD(dying, tx_waits_for_both) { .held = true };
FIXTURE_VARIANT_ADD(dying, tx_waits_for_the_ack) {};
FIXTURE_VARIANT_ADD(dying, tx_waits_for_the_completion) { .held = true, .acked = true };
FIXTURE_VARIANT_ADD(dying, tx_is_released) { .acked = true };
FIXTURE_VARIANT_ADD(dying, message_is_queued) { .queued = true };

static struct job *bring_to_state(struct link *l, const FIXTURE_VARIANT(dying) *state)
{
	struct peer_frame call;
	struct job *j;

	if (state->queued) {
		peer_starve(l->peer, 0);
		j = job_start(l, LARGE, LARGE);
		wait_counter("credit_waits", 1);
		return j;
	}
	set_hook("hold_completions", state->held);
	j = job_start(l, LARGE, LARGE);
	call = job_arrives(l, j);
	wait_held(state->held);
	if (state->acked)
		peer_fetch(l->peer, &call);
	wait_counter("read_acks", state->acked);
	wait_counter("txs_in_use", !over_tcp() && (state->held || !state->acked));
	return j;
}

static struct job *kill_server(struct link **link, const FIXTURE_VARIANT(dying) *state)
{
	struct link *l = link_open(DEFAULTS, TERMS(.credits = 4));
	struct job *j = bring_to_state(l, state);

	peer_close(l->peer);
	wait_counter("fences", 1);
	wait_counter("txs_in_use", 0);
	wait_counter("mrs_in_use", 0);
	set_hook("hold_completions", 0);
	*link = l;
	return j;
}

TEST_F(dying, call_is_resent_if_the_session_survives)
{
	struct link *l;
	struct job *j;

	if (variant->held)
		NEEDS_RDMA();
	j = kill_server(&l, variant);
	link_accept(l);
	ASSERT_EQ(l->lane.epoch, l->lane.hello_epoch);
	job_serve(l, j);
	ASSERT_EQ(!variant->queued, counter("resends"));
}

TEST_F(dying, call_may_have_run_if_it_was_sent_and_the_session_is_lost)
{
	struct link *l;
	struct job *j;

	if (variant->held)
		NEEDS_RDMA();
	j = kill_server(&l, variant);
	l->lane.epoch = 0;
	link_accept(l);
	if (variant->queued)
		job_serve(l, j);
	else
		job_expect_error(j, ECONNRESET, RIO_MAY_HAVE_RUN);
	link_expect_working(l);
	ASSERT_EQ(1, counter("sessions_lost"));
}

SCENARIOS(recovery) {};

TEST_F(recovery, call_that_ran_before_the_break_runs_once_and_gives_its_first_reply)
{
	struct link *l;
	struct job *j;

	host_start(SERVER(), NULL);
	l = host_link(DEFAULTS);
	host_hold();
	j = job_start(l, LARGE, LARGE);
	host_wait_counter("held", 1);

	/* The server has its answer before it can have a new connection. */
	set_hook("break_connections", 1);
	host_pause(true);
	wait_counter("fences", 1);
	host_answer();
	host_pause(false);

	job_expect_echo(j);
	ASSERT_EQ(1, j->call.status);
	ASSERT_EQ(1, host_counter("runs"));
	ASSERT_EQ(1, host_counter("replays"));
}

/* So a caller's next write cannot be overtaken by this one. */
TEST_F(recovery, call_that_still_runs_after_the_break_is_awaited)
{
	struct link *l;
	struct job *j;

	host_start(SERVER(), NULL);
	l = host_link(DEFAULTS);
	host_hold();
	j = job_new(l, LARGE, LARGE);
	j->call.flags = RIO_CALL_IDEMPOTENT;
	job_submit(j);
	host_wait_counter("held", 1);

	set_hook("break_connections", 1);
	host_wait_counter("joins", 1);
	wait_counter_at_least("wait_notices", 1);
	ASSERT_FALSE(job_done(j));
	host_answer();
	job_expect_echo(j);
	ASSERT_EQ(1, host_counter("runs"));
}

TEST_F(recovery, each_call_runs_once_while_connections_break_under_load)
{
	unsigned int calls;

	host_start(SERVER(), NULL);
	load_start(host_link(DEFAULTS), 8, 0);
	for (int i = 1; i <= 10; i++) {
		load_wait(16 + i);
		set_hook("break_connections", 1);
		wait_counter("reconnects", i);
	}
	calls = load_stop();
	ASSERT_EQ(calls, host_counter("runs"));
	ASSERT_GT(counter("resends"), 0);
}

/* The module warns if a queue is freed under its poller, and a warning fails the test. */
VERBS_TEST_F(recovery, completion_queue_outlasts_a_slow_poll)
{
	struct link *l;

	host_start(SERVER(), NULL);
	l = host_link(CONFIG(.lanes = 1));
	for (int i = 1; i <= 12; i++) {
		job_expect_echo(job_start(l, SMALL, SMALL));
		set_hook("slow_polls", 1);
		set_hook("break_connections", 1);
		wait_counter("reconnects", i);
	}
}

TEST_F(recovery, cached_reply_is_forgotten_once_it_has_arrived)
{
	host_start(SERVER(), NULL);
	job_expect_echo(job_start(host_link(DEFAULTS), LARGE, LARGE));
	host_wait_counter("cached_replies", 0);
	ASSERT_EQ(1, host_counter("sessions"));
}

TEST_F(recovery, forget_that_went_with_its_connection_is_sent_again)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_start(l, 0, 0);
	struct peer_frame call = job_arrives(l, j), reply = peer_reply(&call);

	l->peer->wants_forget = true;
	reply.header[1] |= REPLY_CACHED;
	peer_send(l->peer, reply);
	job_expect_echo(j);
	peer_expect_xid(l->peer, M_FORGET, xid_of(&call));
	peer_close(l->peer);
	l->peer = peer_accept(l->listener, &l->terms);
	l->peer->wants_forget = true;
	peer_welcome(l->peer, &l->lane);
	peer_expect_xid(l->peer, M_FORGET, xid_of(&call));
}

TEST_F(recovery, call_that_keeps_breaking_connections_fails_and_others_go_on)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *poison = job_start(l, SMALL, 0), *innocent = job_start(l, 0, 0);
	struct peer_frame call;
	int breaks = 0;

	while (breaks < 8) {
		call = peer_expect(l->peer, M_CALL);
		if (!call.payload_len) {
			peer_echo(l->peer, &call);
			continue;
		}
		breaks++;
		link_break(l);
	}
	job_expect_error(poison, ECONNABORTED, RIO_MAY_HAVE_RUN);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));
	peer_send(l->peer, peer_cancelled(&call));
	if (!job_done(innocent))
		job_serve(l, innocent);
	job_expect_echo(innocent);
	link_expect_working(l);
}

VERBS_TEST_F(recovery, call_that_cannot_be_mapped_fails_and_others_go_on)
{
	enum { FAILURES = 1000 };
	struct job *unmappable, *innocent;
	struct link *l;

	host_start(SERVER(), NULL);
	l = host_link(DEFAULTS);
	set_hook("fail_mappings", FAILURES);
	unmappable = job_start(l, LARGE, 0);
	innocent = job_start(l, SMALL, SMALL);
	job_expect_error(unmappable, ECONNABORTED, RIO_MAY_HAVE_RUN);
	job_expect_echo(innocent);
	ASSERT_EQ(FAILURES - 8, read_hook("fail_mappings"));
	ASSERT_TRUE(kernel_logged("cannot map a payload"));
	ASSERT_EQ(1, host_counter("runs"));

	set_hook("fail_mappings", 0);
	job_expect_echo(job_start(l, LARGE, LARGE));
}

TEST_F(recovery, drain_holds_new_calls_back_and_loses_none)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *running = job_start(l, LARGE, LARGE), *later;
	struct peer_frame call = job_arrives(l, running);

	peer_send(l->peer, peer_notice(M_DRAIN, 0));
	peer_sync(l->peer);
	later = job_start(l, SMALL, SMALL);
	peer_expect_nothing(l->peer);
	peer_echo(l->peer, &call);
	job_expect_echo(running);
	link_expect_close(l);

	peer_reject(l->listener, REFUSE_STOPPING);
	l->lane.epoch = 0;
	link_accept(l);
	job_serve(l, later);
}

TEST_F(recovery, calls_fail_while_the_server_is_away_too_long_and_work_when_it_is_back)
{
	struct link *l = link_open(CONFIG(.away_timeout_ms = peer_slow(300)), TERMS());
	struct job *sent = job_start(l, LARGE, LARGE);
	struct peer_frame call = job_arrives(l, sent);

	peer_unlisten(l->listener);
	l->listener = NULL;
	peer_close(l->peer);
	job_expect_error(sent, ETIMEDOUT, RIO_MAY_HAVE_RUN);
	job_expect_error(job_start(l, SMALL, SMALL), ETIMEDOUT, RIO_DID_NOT_RUN);

	link_accept(l);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));
	peer_send(l->peer, peer_cancelled(&call));
	link_expect_working(l);
}

TEST_F(recovery, a_failed_calls_distant_deadline_delays_no_later_timeout)
{
	struct link *l = link_open(CONFIG(.away_timeout_ms = peer_slow(300)), TERMS());
	struct job *distant = job_new(l, SMALL, SMALL);

	peer_unlisten(l->listener);
	l->listener = NULL;
	peer_close(l->peer);
	link_wait_state(l, RIO_SESSION_RECONNECTING);
	distant->call.timeout_ms = NEVER_MS;
	job_expect_error(job_submit(distant), ETIMEDOUT, RIO_DID_NOT_RUN);
	job_expect_error(job_start(l, SMALL, SMALL), ETIMEDOUT, RIO_DID_NOT_RUN);
}

TEST_F(recovery, abort_fails_all_waiters_of_a_server_that_is_gone_for_good)
{
	struct link *l = link_open(CONFIG(.slots = 1), TERMS());
	struct job *sent = job_start(l, LARGE, LARGE), *waiting = job_start(l, LARGE, LARGE);

	job_arrives(l, sent);
	peer_close(l->peer);
	link_wait_state(l, RIO_SESSION_RECONNECTING);
	ASSERT_EQ(0, rio_session_abort(rig, l->session));
	job_expect_error(sent, ESHUTDOWN, RIO_MAY_HAVE_RUN);
	job_expect_error(waiting, ESHUTDOWN, RIO_DID_NOT_RUN);
}

TEST_F(recovery, wait_notices_extend_the_response_timeout_until_they_stop)
{
	const unsigned int timeout = peer_slow(800);
	struct link *l = link_open(CONFIG(.response_timeout_ms = timeout), TERMS());
	struct job *j = job_start(l, SMALL, SMALL);
	struct peer_frame call = job_arrives(l, j);

	ASSERT_GT(l->lane.wait_ms, 0);
	ASSERT_LE(l->lane.wait_ms, timeout / 2);
	for (int i = 0; i < 15; i++) {
		peer_send(l->peer, peer_list(M_WAIT, xid_of(&call)));
		peer_idle(timeout / 10);
	}
	ASSERT_EQ(0, counter("timeouts"));

	link_expect_close(l);
	ASSERT_EQ(1, counter("timeouts"));
	link_accept(l);
	call = job_arrives_again(l, j, &call);
	peer_echo(l->peer, &call);
	job_expect_echo(j);
}

TEST_F(recovery, keepalives_tell_a_slow_server_from_a_frozen_one)
{
	struct link *l = link_open(CONFIG(.keepalive_ms = peer_slow(250)), TERMS());
	struct job *j = job_start(l, LARGE, LARGE);

	job_arrives(l, j);
	PEER_WAIT(l->peer->pings >= 4, "four pings");
	ASSERT_EQ(0, counter("fences"));

	l->peer->mute = true;
	link_expect_reason(l, "nothing heard");
	link_expect_close(l);
	ASSERT_EQ(1, counter("keepalive_timeouts"));
	link_accept(l);
	job_serve(l, j);
}

TEST_HARNESS_MAIN
