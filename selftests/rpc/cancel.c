// SPDX-License-Identifier: GPL-2.0
/* Callers that give up: by choice, at a deadline, or because they are killed. */
#include <signal.h>

#include "scenario.h"

SCENARIOS(cancel) {};

/* Starts a call, and gives it up once the server has it. */
static struct peer_frame abandon(struct link *l, struct job *j)
{
	struct peer_frame call = job_arrives(l, job_submit(j));

	job_cancel(j);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));
	return call;
}

static void expect_cancel_and_no_call(struct link *l, const struct peer_frame *call)
{
	peer_expect_xid(l->peer, M_CANCEL, xid_of(call));
	peer_expect_nothing(l->peer);
	peer_send(l->peer, peer_cancelled(call));
}

TEST_F(cancel, pages_return_when_both_regions_end_and_the_slot_with_the_reply)
{
	struct link *l = link_open(CONFIG(.slots = 1), TERMS());
	struct job *j = job_new(l, LARGE, LARGE), *next;
	struct peer_frame call = abandon(l, j);

	peer_send(l->peer, peer_ack(&call, ACK_OK));
	peer_sync(l->peer);
	ASSERT_FALSE(job_done(j));
	peer_send(l->peer, peer_release(&call));
	job_expect_error(j, ECANCELED, RIO_MAY_HAVE_RUN);

	next = job_start(l, SMALL, SMALL);
	peer_expect_nothing(l->peer);
	peer_send(l->peer, peer_cancelled(&call));
	job_serve(l, next);
	ASSERT_EQ(0, counter("fences"));
}

TEST_F(cancel, call_that_was_never_sent_did_not_run)
{
	struct link *l = link_open(CONFIG(.slots = 1), TERMS());
	struct job *first = job_start(l, SMALL, SMALL), *waiting = job_start(l, LARGE, LARGE);

	job_cancel(waiting);
	job_expect_error(waiting, ECANCELED, RIO_DID_NOT_RUN);
	job_serve(l, first);
	peer_expect_nothing(l->peer);
}

TEST_F(cancel, unanswered_cancel_is_followed_by_a_fence_that_other_calls_survive)
{
	struct link *l = link_open(CONFIG(.cancel_grace_ms = peer_slow(200)), TERMS());
	struct job *j = job_new(l, LARGE, LARGE), *other = job_start(l, LARGE, LARGE);
	struct peer_frame other_call = job_arrives(l, other), call = abandon(l, j);

	job_expect_error(j, ECANCELED, RIO_MAY_HAVE_RUN);
	ASSERT_EQ(1, counter("fences"));
	ASSERT_EQ(1, counter("cancel_fences"));
	peer_write(l->peer, call.offer);
	link_expect_close(l);
	ASSERT_TRUE(is_poison(j->reply, LARGE));

	link_accept(l);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));
	peer_send(l->peer, peer_cancelled(&call));
	other_call = job_arrives_again(l, other, &other_call);
	peer_echo(l->peer, &other_call);
	job_expect_echo(other);
}

TEST_F(cancel, lost_cancel_is_sent_again_and_the_call_is_not)
{
	struct link *l = link_open(CONFIG(.slots = 1), TERMS());
	struct job *j = job_new(l, LARGE, LARGE);
	struct peer_frame call = abandon(l, j);

	link_break(l);
	job_expect_error(j, ECANCELED, RIO_MAY_HAVE_RUN);
	expect_cancel_and_no_call(l, &call);
	link_expect_working(l);
}

TEST_F(cancel, call_given_up_while_the_server_is_away_is_cancelled_and_not_resent)
{
	struct link *l = link_open(CONFIG(.slots = 1), TERMS());
	struct job *j = job_start(l, LARGE, LARGE);
	struct peer_frame call = job_arrives(l, j);

	peer_close(l->peer);
	link_wait_state(l, RIO_SESSION_RECONNECTING);
	job_cancel(j);
	job_expect_error(j, ECANCELED, RIO_MAY_HAVE_RUN);
	link_accept(l);
	expect_cancel_and_no_call(l, &call);
	link_expect_working(l);
}

TEST_F(cancel, slot_comes_back_when_the_server_has_lost_the_session)
{
	struct link *l = link_open(CONFIG(.slots = 1), TERMS());
	struct job *j = job_new(l, SMALL, SMALL);

	j->call.flags = RIO_CALL_IDEMPOTENT;
	abandon(l, j);
	l->lane.epoch = 0;
	link_break(l);
	link_expect_working(l);
	job_expect_error(j, ECANCELED, RIO_MAY_HAVE_RUN);
}

TEST_F(cancel, goes_out_when_calls_have_used_every_credit_that_they_may)
{
	struct link *l = link_open(DEFAULTS, TERMS(.credits = 4));
	struct job *j = job_new(l, 0, 0), *queued;
	struct peer_frame call;

	peer_starve(l->peer, 1);
	call = job_arrives(l, job_submit(j));
	queued = job_start(l, 0, 0);
	wait_counter("credit_waits", 1);
	job_cancel(j);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));

	l->peer->stingy = false;
	peer_send(l->peer, peer_cancelled(&call));
	job_serve(l, queued);
}

TEST_F(cancel, wait_notices_do_not_extend_the_callers_deadline)
{
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_new(l, SMALL, SMALL);
	struct peer_frame call;

	j->call.timeout_ms = peer_slow(400);
	call = job_arrives(l, job_submit(j));
	ASSERT_GT(peer_get(call.header, 24, 4), 0);
	ASSERT_LE(peer_get(call.header, 24, 4), j->call.timeout_ms);
	PEER_WAIT((peer_send(l->peer, peer_list(M_WAIT, xid_of(&call))), job_done(j)),
		  "the deadline");
	job_expect_error(j, ETIMEDOUT, RIO_MAY_HAVE_RUN);
	expect_cancel_and_no_call(l, &call);
}

TEST_F(cancel, real_server_gives_up_the_pages_while_its_handler_is_stuck)
{
	struct link *l;
	struct job *j;

	host_start(SERVER(), NULL);
	l = host_link(CONFIG(.slots = 1));
	host_hold();
	j = job_start(l, LARGE, LARGE);
	host_wait_counter("held", 1);
	job_cancel(j);
	job_expect_error(j, ECANCELED, RIO_MAY_HAVE_RUN);
	host_wait_counter("interrupts", 1);
	ASSERT_EQ(1, counter("slots_in_use"));

	host_answer();
	job_expect_echo(job_start(l, LARGE, LARGE));
	ASSERT_TRUE(is_poison(j->reply, LARGE));
	ASSERT_EQ(0, counter("fences"));
}

/* Another process, with a descriptor of its own, has a call in flight and then goes. */
SCENARIOS(leaving) {
	bool killed;		/* in a blocking call; or else it closes the descriptor */
	bool answered;		/* the server ends the regions; or else the client fences */
};

FIXTURE_VARIANT_ADD(leaving, killed_and_answered) { true, true };
FIXTURE_VARIANT_ADD(leaving, killed_and_fenced) { true, false };
FIXTURE_VARIANT_ADD(leaving, closed_and_answered) { false, true };
FIXTURE_VARIANT_ADD(leaving, closed_and_fenced) { false, false };

static void be_the_caller(struct link *l, struct job *j, const FIXTURE_VARIANT(leaving) *how)
{
	if (rio_open(&rig, 0, NULL))
		peer_fail("a second descriptor could not be opened");
	link_dial(l, CONFIG(.cancel_grace_ms = how->answered ? 0 : peer_slow(200)));
	j->call.session = l->session;
	if (how->killed)
		rio_call(rig, &j->call);
	else
		job_submit(j);
	raise(SIGSTOP);
	rio_close(rig);
	_exit(0);
}

TEST_F(leaving, caller_is_gone_only_when_the_server_cannot_reach_its_pages)
{
	struct link *l = link_new();
	struct job *j = job_new(l, LARGE, LARGE);
	struct peer_frame call;
	pid_t caller;

	link_listen(l);
	caller = fork();
	if (!caller)
		be_the_caller(l, j, variant);
	link_accept(l);
	call = job_arrives(l, j);
	if (!variant->killed)
		ASSERT_EQ(caller, waitpid(caller, NULL, WUNTRACED));
	kill(caller, variant->killed ? SIGKILL : SIGCONT);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));

	if (variant->answered) {
		peer_fetch(l->peer, &call);
		ASSERT_TRUE(peer_write(l->peer, call.offer));
		peer_sync(l->peer);
		ASSERT_EQ(0, waitpid(caller, NULL, WNOHANG));
		peer_send(l->peer, peer_release(&call));
	}
	PEER_WAIT(waitpid(caller, NULL, WNOHANG) == caller, "the caller to end");
	ASSERT_EQ(0, counter("exposed_regions"));

	/* The pages have a new use now, and the server writes late. */
	memset(j->reply, POISON, LARGE);
	peer_write(l->peer, call.offer);
	link_expect_close(l);
	ASSERT_TRUE(is_poison(j->reply, LARGE));
}

TEST_HARNESS_MAIN
