// SPDX-License-Identifier: GPL-2.0
/* Terms, keys and the order of the handshake, on both sides. */
#include "scenario.h"

static const uint8_t key[PEER_KEY_SIZE] = "a key that only these tests use";
static const uint8_t other_key[PEER_KEY_SIZE] = "another key for the same tests.";

/* A session whose first connection the case has yet to accept. */
static struct link *dial(struct rio_config config)
{
	struct link *l = link_new();

	link_listen(l);
	link_dial(l, config);
	return l;
}

static struct link *dial_and_accept(struct rio_config config)
{
	struct link *l = dial(config);

	l->peer = peer_accept(l->listener, NULL);
	return l;
}

static void expect_never_connected(struct link *l, const char *reason)
{
	link_wait_state(l, RIO_SESSION_ENDED);
	link_expect_reason(l, reason);
	wait_counter("connects", 0);
}

static void expect_refusal(struct peer *p, enum peer_refusal reason, const char *logged)
{
	struct peer_frame refuse = peer_expect(p, M_REFUSE);

	if (error_of(&refuse) != reason)
		peer_fail("refused with reason %u instead of %u", error_of(&refuse), reason);
	peer_expect_close(p);
	host_expect_log(logged);
	host_wait_counter("handlers_run", 0);
}

SCENARIOS(terms) {
	struct peer_terms terms;
	enum peer_refusal reason;
	const char *text;
};

FIXTURE_VARIANT_ADD(terms, wrong_magic) { { .magic = 1 }, REFUSE_MAGIC, "wrong magic" };
FIXTURE_VARIANT_ADD(terms, wrong_version) { { .version = 2 }, REFUSE_VERSION, "version mismatch" };
FIXTURE_VARIANT_ADD(terms, few_credits) { { .credits = 3 }, REFUSE_PARAMETERS, "parameters" };

TEST_F(terms, are_rejected_by_the_server_with_the_reason)
{
	unsigned int reason;

	host_start(SERVER(), NULL);
	ASSERT_EQ(NULL, peer_connect(getenv("RIO_ADDR"), host_port, &variant->terms, &reason));
	ASSERT_EQ(variant->reason, reason);
	host_expect_log(variant->text);
}

TEST_F(terms, in_an_accept_end_the_session)
{
	struct link *l = dial(DEFAULTS);

	peer_try_accept(l->listener, &variant->terms);
	expect_never_connected(l, variant->text);
}

TEST_F(terms, rejected_by_the_server_give_the_caller_its_reason)
{
	struct link *l = dial(DEFAULTS);

	peer_reject(l->listener, variant->reason);
	expect_never_connected(l, variant->text);
}

SCENARIOS(client) {};

TEST_F(client, refuses_a_longer_keepalive_than_it_asked_for)
{
	struct link *l = dial(CONFIG(.keepalive_ms = 60000));

	peer_try_accept(l->listener, &TERMS(.keepalive_ms = 60001));
	expect_never_connected(l, "parameters");
}

TEST_F(client, proves_its_key_and_sends_no_call_before_the_welcome)
{
	struct link *l = dial_and_accept(CONFIG(.key = key));
	struct job *j = job_start(l, SMALL, SMALL);
	struct peer_frame welcome = peer_prepare_welcome(l->peer, &l->lane);

	peer_expect_nothing(l->peer);
	peer_send(l->peer, welcome);
	job_serve(l, j);
}

TEST_F(client, refuses_a_server_with_a_wrong_proof)
{
	struct link *l = dial_and_accept(CONFIG(.key = key));
	struct job *j = job_start(l, SMALL, SMALL);
	struct peer_frame welcome = peer_prepare_welcome(l->peer, &l->lane);

	welcome.header[47] ^= 1;
	peer_send(l->peer, welcome);
	expect_never_connected(l, "did not prove the key");
	job_expect_error(j, ESHUTDOWN, RIO_DID_NOT_RUN);
}

TEST_F(client, refuses_a_server_that_skips_the_challenge)
{
	struct link *l = dial_and_accept(CONFIG(.key = key));

	l->lane.key = NULL;
	peer_welcome(l->peer, &l->lane);
	expect_never_connected(l, "did not prove the key");
}

TEST_F(client, refuses_a_replayed_handshake)
{
	struct link *l = dial_and_accept(CONFIG(.key = key));
	struct peer_frame welcome = peer_prepare_welcome(l->peer, &l->lane);

	peer_send(l->peer, welcome);
	link_expect_working(l);
	peer_close(l->peer);

	l->peer = peer_accept(l->listener, NULL);
	peer_expect(l->peer, M_HELLO);
	peer_send(l->peer, l->lane.challenge);
	peer_expect(l->peer, M_PROOF);
	peer_send(l->peer, welcome);
	link_expect_reason(l, "did not prove the key");
	link_expect_close(l);
	ASSERT_EQ(1, counter("connects"));
}

TEST_F(client, refuses_a_reply_before_the_welcome)
{
	struct link *l = dial_and_accept(DEFAULTS);

	peer_expect(l->peer, M_HELLO);
	peer_send(l->peer, peer_bare_reply(peer_xid(0, 1), REPLY_RAN, E_OK));
	link_expect_violation(l, "handshake");
	ASSERT_EQ(0, counter("connects"));
}

TEST_F(client, refuses_more_slots_than_it_asked_for)
{
	struct link *l = dial_and_accept(CONFIG(.slots = 2));
	struct peer_frame welcome = peer_prepare_welcome(l->peer, &l->lane);

	peer_put(welcome.header, 2, 2, 3);
	peer_send(l->peer, welcome);
	link_expect_violation(l, "slots");
	ASSERT_EQ(0, counter("connects"));
}

/* siw may overlook the first frame until a second comes. */
VERBS_TEST_F(client, sends_a_second_frame_to_a_server_that_has_said_nothing)
{
	struct link *l = dial_and_accept(DEFAULTS);

	PEER_WAIT_MS(peer_slow(5000), l->peer->frames == 2, "a second frame");
	peer_welcome(l->peer, &l->lane);
	link_expect_working(l);
}

TEST_F(client, drops_a_silent_server_at_a_deadline)
{
	struct link *l = dial_and_accept(CONFIG(.keepalive_ms = peer_slow(300)));

	expect_never_connected(l, "no handshake");
}

SCENARIOS(keys) {
	const uint8_t *client;
	const uint8_t *server;
	int error;
	const char *text;
};

FIXTURE_VARIANT_ADD(keys, differ) { other_key, key, EKEYREJECTED, "key mismatch" };
FIXTURE_VARIANT_ADD(keys, only_at_the_server) { NULL, key, ENOKEY, "the server needs a key" };
FIXTURE_VARIANT_ADD(keys, only_at_the_client) { key, NULL, EKEYREJECTED, "runs without one" };

TEST_F(keys, give_the_reason_on_both_sides)
{
	struct link *l;
	struct job *j;
	int ret;

	host_start(SERVER(), variant->server);
	l = host_dial(CONFIG(.key = variant->client));
	j = job_new(l, SMALL, SMALL);
	/* The kernel's server may have refused the key already. */
	ret = rio_submit(rig, (struct rio_call *[]){ &j->call }, 1);
	if (ret == 1)
		job_expect_error(j, ESHUTDOWN, RIO_DID_NOT_RUN);
	else
		ASSERT_EQ(-ESHUTDOWN, ret);
	expect_never_connected(l, variant->text);
	ASSERT_EQ(-variant->error, link_info(l).error);
	host_expect_log(variant->text);
	ASSERT_EQ(0, host_counter("runs"));
}

SCENARIOS(server) {};

TEST_F(server, runs_no_call_before_the_hello)
{
	struct peer *p;

	host_start(SERVER(), NULL);
	p = host_connect(TERMS());
	peer_send(p, host_call(peer_xid(0, 1), 0, 0));
	expect_refusal(p, REFUSE_HANDSHAKE, "out of turn");
}

TEST_F(server, runs_no_call_before_the_proof)
{
	struct peer_lane lane = { .key = key };
	struct peer *p;

	host_start(SERVER(), key);
	p = host_connect(TERMS());
	peer_send(p, peer_hello(&lane));
	peer_expect(p, M_CHALLENGE);
	peer_send(p, host_call(peer_xid(0, 1), 0, 0));
	expect_refusal(p, REFUSE_HANDSHAKE, "out of turn");
}

TEST_F(server, refuses_a_replayed_handshake)
{
	struct peer_lane lane = { .key = key };
	struct peer *first, *p;

	host_start(SERVER(), key);
	first = host_open(&lane, TERMS());
	p = host_connect(TERMS());
	peer_send(p, lane.hello);
	peer_expect(p, M_CHALLENGE);
	peer_send(p, lane.proof);
	expect_refusal(p, REFUSE_KEY_MISMATCH, "key mismatch");
	host_expect_working(first, peer_xid(0, 1));
}

TEST_F(server, refuses_a_proof_of_other_terms)
{
	struct peer_lane lane = { .key = key };
	struct peer *p;

	host_start(SERVER(), key);
	p = host_connect(TERMS());
	p->request[20] ^= 1;
	ASSERT_EQ(REFUSE_KEY_MISMATCH, peer_open(p, &lane));
}

TEST_F(server, keeps_a_session_to_the_key_that_opened_it)
{
	struct peer_lane lane = { .key = key };
	struct peer *owner;

	host_start(SERVER(), key);
	host_set_keys(key, other_key);
	owner = host_open(&lane, TERMS());
	lane.key = other_key;
	ASSERT_EQ(REFUSE_KEY_MISMATCH, peer_open(host_connect(TERMS()), &lane));
	host_expect_working(owner, peer_xid(0, 1));
}

TEST_F(server, ends_only_the_sessions_of_a_revoked_key)
{
	struct link *kept, *revoked;
	struct job *j;

	host_start(SERVER(), key);
	host_set_keys(key, other_key);
	kept = host_link(CONFIG(.key = key));
	revoked = host_link(CONFIG(.key = other_key));
	host_hold();
	j = job_start(revoked, LARGE, LARGE);
	host_wait_counter("held", 1);

	host_set_keys(key, NULL);
	job_expect_error(j, ESHUTDOWN, RIO_MAY_HAVE_RUN);
	link_expect_reason(revoked, "revoked");
	host_wait_counter("interrupts", 1);
	host_answer();
	job_expect_echo(job_start(kept, LARGE, LARGE));
	ASSERT_EQ(0, counter("reconnects"));
}

TEST_F(server, drops_a_silent_client_at_a_deadline)
{
	host_start(SERVER(.handshake_ms = peer_slow(500)), key);
	peer_expect_close(host_connect(TERMS()));
	host_expect_log("no handshake");
}

VERBS_TEST_F(server, limits_its_silent_clients_and_serves_the_others)
{
	struct peer_lane lane = { .key = key };
	struct peer *proven, *silent;
	unsigned int reason;

	host_start(SERVER(.max_handshakes = 2, .handshake_ms = NEVER_MS), key);
	proven = host_open(&lane, TERMS());
	silent = host_connect(TERMS());
	host_connect(TERMS());
	ASSERT_EQ(NULL, peer_connect(getenv("RIO_ADDR"), host_port, NULL, &reason));
	ASSERT_EQ(REFUSE_LIMIT, reason);
	ASSERT_EQ(3 * 4, host_counter("credits"));
	host_expect_working(proven, peer_xid(0, 1));

	peer_close(silent);
	host_wait_counter("handshakes", 1);
	host_open(&lane, TERMS());
}

TEST_HARNESS_MAIN
