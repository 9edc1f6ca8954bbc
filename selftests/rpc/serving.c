// SPDX-License-Identifier: GPL-2.0
/* The server's slot rules, as a scripted client meets them across connections. */
#include "scenario.h"

#define XID	peer_xid(3, 7)
#define NEXT	peer_xid(3, 8)

SCENARIOS(serving) {};

static struct peer_lane lane;

static struct peer *start(struct rio_server_config config)
{
	host_start(config, NULL);
	return host_open(&lane, TERMS());
}

static struct peer *reconnect(struct peer *p)
{
	uint64_t epoch = lane.epoch;

	peer_close(p);
	p = host_open(&lane, TERMS());
	if (lane.epoch != epoch)
		peer_fail("the server lost the session");
	return p;
}

static void run_and_hold(struct peer *p, struct peer_frame call)
{
	host_hold();
	peer_send(p, call);
	host_wait_counter("held", 1);
}

static void expect_end_of(struct peer_frame f, struct peer_region region)
{
	if (!(f.flags & F_ENDS) || f.ends != region.addr)
		peer_fail("a frame of type %u does not end its region", f.type);
}

TEST_F(serving, resend_gets_the_cached_reply_in_its_new_offer)
{
	struct peer *p = start(SERVER());

	for (int i = 0; i < 2; i++) {
		uint8_t *reply;
		struct peer_frame call = host_large_call(p, XID, &reply), answer;

		peer_send(p, call);
		expect_end_of(peer_receive(p), call.advert);
		answer = peer_expect_xid(p, M_REPLY, XID);
		expect_end_of(answer, call.offer);
		ASSERT_EQ(REPLY_RAN | REPLY_CACHED, answer.header[1]);
		ASSERT_EQ(LARGE, answer.payload_len);
		ASSERT_TRUE(is_poison(reply, LARGE));
		p = reconnect(p);
	}
	ASSERT_EQ(1, host_counter("runs"));
}

TEST_F(serving, resend_of_a_running_call_waits_for_that_run)
{
	struct peer *p = start(SERVER());
	struct peer_frame call;
	uint8_t *reply;

	run_and_hold(p, host_large_call(p, XID, &reply));
	p = reconnect(p);
	call = host_large_call(p, XID, &reply);
	peer_send(p, call);
	expect_end_of(peer_receive(p), call.advert);
	peer_expect_xid(p, M_WAIT, XID);

	host_answer();
	expect_end_of(peer_expect_xid(p, M_REPLY, XID), call.offer);
	ASSERT_TRUE(is_poison(reply, LARGE));
	ASSERT_EQ(1, host_counter("runs"));
}

TEST_F(serving, idempotent_call_runs_again_but_never_after_the_next)
{
	struct peer *p = start(SERVER());

	host_expect_working(p, XID);
	ASSERT_EQ(0, host_counter("cached_replies"));
	p = reconnect(p);
	host_expect_working(p, XID);
	host_expect_working(p, NEXT);
	peer_send(p, host_call(XID, CALL_IDEMPOTENT, 0));
	host_expect_reply(p, XID, E_STALE);
	ASSERT_EQ(3, host_counter("runs"));
}

TEST_F(serving, forgotten_call_does_not_run_again)
{
	struct peer *p = start(SERVER());

	peer_send(p, host_call(XID, 0, 0));
	host_expect_reply(p, XID, E_OK);
	host_wait_counter("cached_replies", 1);
	peer_send(p, peer_list(M_FORGET, XID));
	host_wait_counter("cached_replies", 0);
	peer_send(p, host_call(XID, 0, 0));
	host_expect_reply(p, XID, E_STALE);
	ASSERT_EQ(1, host_counter("runs"));
}

TEST_F(serving, new_call_in_a_busy_slot_closes_the_connection)
{
	struct peer *p = start(SERVER());

	run_and_hold(p, host_call(XID, CALL_IDEMPOTENT, 0));
	peer_send(p, host_call(NEXT, 0, 0));
	peer_expect_close(p);
	host_expect_log("busy slot");
	ASSERT_EQ(1, host_counter("runs"));
}

TEST_F(serving, slot_that_was_not_granted_closes_the_connection)
{
	struct peer *p = start(SERVER(.slots = 3));

	ASSERT_EQ(3, lane.slots);
	peer_send(p, host_call(XID, 0, 0));
	peer_expect_close(p);
	host_expect_log("outside the lane's slots");
	ASSERT_EQ(0, host_counter("runs"));
}

/* Neither rxe nor siw tells a program of an invalidation, so look at its effect. */
TEST_F(serving, advert_that_has_ended_cannot_be_read_and_runs_no_handler)
{
	struct peer_frame call;
	uint8_t *reply;
	struct peer *p;

	NEEDS_SEND_WITH_INV();
	p = start(SERVER());
	call = host_large_call(p, XID, &reply);
	peer_send(p, call);
	expect_end_of(peer_receive(p), call.advert);
	host_expect_reply(p, XID, E_OK);

	peer_put(call.header, 8, 8, NEXT);
	peer_send(p, call);
	peer_expect_close(p);
	ASSERT_EQ(1, host_counter("runs"));
	host_expect_working(host_open(&lane, TERMS()), NEXT);
}

TEST_F(serving, cancel_ends_the_regions_at_once_and_the_slot_with_the_handler)
{
	struct peer *p = start(SERVER());
	uint8_t *reply;
	struct peer_frame call = host_large_call(p, XID, &reply), answer;

	run_and_hold(p, call);
	peer_send(p, peer_list(M_CANCEL, XID));
	expect_end_of(peer_receive(p), call.advert);
	expect_end_of(peer_expect_xid(p, M_RELEASE, XID), call.offer);
	peer_expect_nothing(p);
	host_wait_counter("interrupts", 1);

	host_answer();
	answer = peer_expect_xid(p, M_REPLY, XID);
	ASSERT_EQ(E_CANCELLED, error_of(&answer));
	ASSERT_EQ(REPLY_RAN, answer.header[1]);
	ASSERT_EQ(0, reply[0]);
}

TEST_F(serving, cancel_retires_a_call_that_never_arrived)
{
	struct peer *p = start(SERVER());

	peer_send(p, peer_list(M_CANCEL, XID));
	host_expect_reply(p, XID, E_CANCELLED);
	peer_send(p, host_call(XID, 0, 0));
	host_expect_reply(p, XID, E_STALE);
	ASSERT_EQ(0, host_counter("runs"));
	host_expect_working(p, NEXT);
}

TEST_F(serving, cancel_that_crosses_the_reply_gets_no_second)
{
	struct peer *p = start(SERVER());

	host_expect_working(p, XID);
	peer_send(p, peer_list(M_CANCEL, XID));
	peer_expect_nothing(p);

	/* On a new connection the client cannot have had that reply. */
	p = reconnect(p);
	peer_send(p, peer_list(M_CANCEL, XID));
	host_expect_reply(p, XID, E_CANCELLED);
}

TEST_F(serving, newer_connection_supersedes_the_older_and_not_the_reverse)
{
	struct peer *old = start(SERVER()), *new = host_open(&lane, TERMS());

	peer_expect_close(old);
	lane.generation--;
	ASSERT_EQ(REFUSE_SUPERSEDED, peer_open(host_connect(TERMS()), &lane));
	host_expect_working(new, XID);
}

TEST_F(serving, refused_connections_keep_no_session_alive)
{
	int64_t deadline = peer_now_ms() + peer_slow(PEER_PATIENCE_MS);
	enum peer_refusal refusal;
	struct peer *p;

	/* The first generation is 0, and each later HELLO repeats it. */
	lane.generation = -1;
	start(SERVER(.lease_ms = peer_slow(2000)));
	lane.generation = -1;
	ASSERT_EQ(REFUSE_SUPERSEDED, peer_open(host_connect(TERMS()), &lane));
	peer_close_all();
	do {
		peer_step(deadline, "the session to expire");
		peer_idle(100);
		lane.generation = -1;
		p = host_connect(TERMS());
		refusal = peer_open(p, &lane);
		peer_close(p);
	} while (refusal == REFUSE_SUPERSEDED);
	ASSERT_EQ(1, host_counter("expiries"));
}

TEST_F(serving, session_expires_only_after_its_handlers)
{
	struct peer *p = start(SERVER(.lease_ms = peer_slow(300)));
	uint64_t epoch = lane.epoch;

	run_and_hold(p, host_call(XID, 0, 0));
	peer_close(p);
	host_wait_counter("expiries", 1);
	host_wait_counter("interrupts", 1);
	ASSERT_EQ(REFUSE_SESSION_BUSY, peer_open(host_connect(TERMS()), &lane));

	host_answer();
	host_wait_counter("sessions", 0);
	host_open(&lane, TERMS());
	ASSERT_NE(epoch, lane.epoch);
}

TEST_F(serving, slow_call_gets_wait_notices)
{
	struct peer *p;

	lane.wait_ms = 100;
	p = start(SERVER());
	run_and_hold(p, host_call(XID, 0, 0));
	for (int i = 0; i < 3; i++)
		peer_expect_xid(p, M_WAIT, XID);
}

TEST_F(serving, wait_notices_do_not_pile_up_for_want_of_credit)
{
	enum { CREDITS = 4 };
	unsigned int waits = 0;
	struct peer *p;

	lane.wait_ms = 50;
	host_start(SERVER(), NULL);
	p = host_open(&lane, TERMS(.credits = CREDITS));
	p->stingy = true;
	run_and_hold(p, host_call(XID, 0, 0));
	peer_idle(peer_slow(1500));
	host_answer();
	host_wait_counter("cached_replies", 1);
	p->stingy = false;
	while (peer_receive(p).header[0] == M_WAIT)
		waits++;
	ASSERT_GE(waits, 1);
	ASSERT_LE(waits, CREDITS + 1);
}

/* The module's setting is for each lane, and the library divides its own among them. */
TEST_F(serving, lane_that_is_out_of_memory_holds_up_no_other)
{
	struct peer *p = start(SERVER(.max_payload = LARGE,
				      .session_memory = (host_is_in_kernel() ? 4UL : 8UL) * LARGE));
	struct peer_lane second = { .lane = 1 };
	struct peer *other;
	uint8_t *reply;

	memcpy(second.session, lane.session, sizeof(second.session));
	other = host_open(&second, TERMS());
	ASSERT_EQ(1, host_counter("sessions"));
	host_hold();
	for (int i = 0; i < 4; i++)
		peer_send(p, host_large_call(p, peer_xid(i, 1), &reply));
	host_wait_counter("memory_waits", 2);
	peer_send(other, host_large_call(other, peer_xid(1 << 10, 1), &reply));
	host_wait_counter("held", 3);
	host_answer();
	/* The cached replies leave room for only one more. */
	host_wait_counter("cached_replies", 4);
}

TEST_F(serving, frozen_client_is_found_by_keepalive)
{
	struct peer *p = start(SERVER(.keepalive_ms = peer_slow(300)));

	PEER_WAIT(p->pings >= 4, "four pings");
	p->mute = true;
	peer_expect_close(p);
	host_expect_log("no sign of life");
}

TEST_F(serving, drain_answers_running_calls_and_those_that_cross_it)
{
	struct peer *p = start(SERVER());
	unsigned int reason;

	run_and_hold(p, host_call(XID, 0, 0));
	host_drain();
	peer_expect(p, M_DRAIN);
	ASSERT_EQ(NULL, peer_connect(getenv("RIO_ADDR"), host_port, NULL, &reason));
	ASSERT_EQ(REFUSE_STOPPING, reason);

	host_answer();
	host_expect_reply(p, XID, E_OK);
	host_expect_working(p, NEXT);
	ASSERT_FALSE(host_is_drained());
	peer_close(p);
	PEER_WAIT(host_is_drained(), "the drain to finish");
}

TEST_F(serving, goodbye_frees_the_session_at_once)
{
	struct peer *p = start(SERVER());

	peer_send(p, host_call(XID, 0, 0));
	host_expect_reply(p, XID, E_OK);
	peer_send(p, peer_notice(M_GOODBYE, 0));
	peer_expect_close(p);
	host_wait_counter("sessions", 0);
	ASSERT_EQ(0, host_counter("cached_replies"));
}

/* Headroom for two puts more receives in the shared queue than one stranger has room for. */
VERBS_TEST_F(serving, stranger_that_overruns_its_completion_queue_is_torn_down)
{
	static const uint8_t key[PEER_KEY_SIZE] = "a key that only these tests use";
	struct peer *p;

	host_start(SERVER(.handshake_ms = NEVER_MS), key);
	lane.key = key;
	p = host_connect(TERMS());
	host_connect(TERMS());

	host_pause(true);
	p->impatient = true;
	for (int i = 0; i < 400; i++)
		peer_force(p, (struct peer_frame){ .type = FRAME_CREDIT });
	peer_close(p);
	peer_idle(300);
	host_pause(false);
	host_wait_counter("connections", 1);
	host_expect_working(host_open(&lane, TERMS()), NEXT);
}

TEST_HARNESS_MAIN
