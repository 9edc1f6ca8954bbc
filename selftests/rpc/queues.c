// SPDX-License-Identifier: GPL-2.0
/* A real server's receive queues, its send queue, and the device's events about them. */
#include "scenario.h"
#include "spy.h"

enum { WINDOW = 64, FIRST_WINDOW = 4 };

static const struct peer_frame credit = { .type = FRAME_CREDIT };

static void finish(void)
{
	link_close_all();
	host_finish();
	spy_expect_nothing_held();
}

/* A message that changes nothing, but counts as load. */
static struct peer_frame busywork(void)
{
	return peer_list(M_FORGET, peer_xid(0, 1));
}

/*
 * The server posts nothing while it is paused, and no send is tried again for want of a
 * receive. So a credit that has none breaks its connection.
 */
static void spend_every_credit(struct peer **peers, int count, struct peer_frame frame)
{
	host_pause(true);
	for (int i = 0; i < count; i++)
		while (peers[i]->credits)
			peer_force(peers[i], frame);
	host_pause(false);
	for (int i = 0; i < count; i++) {
		PEER_WAIT(peers[i]->credits > 1 || peers[i]->closed, "spent credits to come back");
		peer_sync(peers[i]);
	}
}

static void open_windows(struct peer **peers, int count, unsigned int credits)
{
	for (int round = 0; host_counter("credits") < credits; round++) {
		if (round == 20)
			peer_fail("the windows did not open");
		spend_every_credit(peers, count, busywork());
	}
}

SCENARIOS(grants) {
	bool private_queues;
};

FIXTURE_VARIANT_ADD(grants, shared_queue) {};
FIXTURE_VARIANT_ADD(grants, private_queues) { .private_queues = true };

TEST_F(grants, have_posted_receives_while_windows_open_and_close)
{
	enum { PEERS = 3 };
	struct peer_lane lanes[PEERS] = {};
	struct peer *peers[PEERS];

	if (!variant->private_queues)
		NEEDS_SHARED_QUEUES();
	host_start(SERVER(.depth = WINDOW, .no_shared_receives = variant->private_queues), NULL);
	for (int i = 0; i < PEERS; i++)
		peers[i] = host_connect(TERMS());
	ASSERT_EQ(!variant->private_queues, host_counter("shared_queues"));
	spend_every_credit(peers, PEERS, credit);
	for (int i = 0; i < PEERS; i++)
		ASSERT_EQ(REFUSE_NONE, peer_open(peers[i], &lanes[i]));

	open_windows(peers, PEERS, PEERS * WINDOW);
	spend_every_credit(peers, PEERS, busywork());
	peer_close(peers[PEERS - 1]);
	host_wait_counter("connections", PEERS - 1);
	spend_every_credit(peers, PEERS - 1, busywork());

	host_wait_counter("credits", (PEERS - 1) * FIRST_WINDOW);
	spend_every_credit(peers, PEERS - 1, credit);
	open_windows(peers, PEERS - 1, WINDOW);
	spend_every_credit(peers, PEERS - 1, busywork());
	ASSERT_EQ(0, host_counter("protocol_errors"));
	finish();
}

TEST_F(grants, go_back_although_a_message_answers_the_first_ping)
{
	struct peer_lane lane = {};
	struct peer *p;

	host_start(SERVER(.depth = WINDOW, .no_shared_receives = variant->private_queues), NULL);
	p = host_open(&lane, TERMS());
	open_windows(&p, 1, WINDOW);
	p->mute = true;
	p->pings = 0;
	PEER_WAIT(p->pings, "the ping that an idle peer gets");
	peer_send(p, busywork());
	p->mute = false;
	host_wait_counter("credits", FIRST_WINDOW);
	finish();
}

SCENARIOS(queues) {};

/* More than either server's send queue holds. The last few have both regions. */
enum { CALLS = 160, LARGE_CALLS = 4 };

static void send_calls(struct peer *p)
{
	uint8_t *reply;

	for (int i = 0; i < CALLS - LARGE_CALLS; i++)
		peer_send(p, host_call(peer_xid(i, 1), 0, 0));
	for (int i = CALLS - LARGE_CALLS; i < CALLS; i++)
		peer_send(p, host_large_call(p, peer_xid(i, 1), &reply));
}

/* Return: a client that has credit for every reply, and has got only some. */
static struct peer *fill_send_queue(struct peer_lane *lane)
{
	struct peer *p;
	int replies;

	lane->slots = CALLS;
	host_start(SERVER(), NULL);
	p = host_open(lane, TERMS(.credits = 2 * CALLS));
	host_hold();
	send_calls(p);
	host_wait_counter("held", CALLS);
	for (int i = 0; i < LARGE_CALLS; i++)
		peer_receive(p);
	peer_sync(p);

	/* The kernel's poller stops at a frame, and leaves the completions behind that. */
	if (host_is_in_kernel()) {
		host_pause(true);
		peer_send(p, credit);
		peer_idle(peer_slow(100));
	}
	spy_hides_sends = true;
	host_answer();
	host_wait_counter("cached_replies", CALLS);
	peer_expect(p, M_REPLY);
	peer_idle(peer_slow(100));
	for (replies = 1; peer_peek(p); replies++)
		peer_expect(p, M_REPLY);
	if (replies == CALLS || p->granted < CALLS)
		peer_fail("%d replies came, and %u credits are left", replies, p->granted);
	return p;
}

static void expect_cached_replies(struct peer *p)
{
	bool seen[CALLS + 1] = {};

	send_calls(p);
	for (int replies = 0; replies < CALLS;) {
		struct peer_frame f = peer_receive(p);
		uint32_t run = peer_get(f.header, 4, 4);

		if (f.type == FRAME_READ_ACK)
			continue;
		if (f.header[0] != M_REPLY || error_of(&f) || run > CALLS || seen[run] ||
		    f.payload_len != (slot_of(&f) < CALLS - LARGE_CALLS ? 0 : LARGE))
			peer_fail("slot %u did not get its first reply", slot_of(&f));
		seen[run] = true;
		replies++;
	}
}

#define NEEDS_SMALL_SEND_QUEUE() do {							\
	if (host_is_in_kernel())							\
		NOT_ON("cxgb4", "gets a send queue that a client cannot fill");		\
} while (0)

static void empty_send_queue(void)
{
	if (host_is_in_kernel()) {
		peer_idle(peer_slow(200));
		host_pause(false);
	}
	host_wait_counter("connections", 0);
	spy_hides_sends = false;
}

TEST_F(queues, replies_to_calls_that_came_together_are_posted_together)
{
	struct peer_lane lane = { .slots = CALLS };
	uint64_t posts;
	struct peer *p;

	host_start(SERVER(), NULL);
	p = host_open(&lane, TERMS(.credits = 2 * CALLS));
	host_hold();
	for (int i = 0; i < 64; i++)
		peer_send(p, host_call(peer_xid(i, 1), 0, 0));
	host_wait_counter("held", 64);
	host_answer();
	for (int i = 0; i < 64; i++)
		peer_expect(p, M_REPLY);
	peer_sync(p);
	ASSERT_GE(p->credits, 18);

	posts = host_counter("posts");
	host_pause(true);
	for (int i = 0; i < 16; i++)
		peer_send(p, host_call(peer_xid(i, 2), 0, 0));
	peer_idle(peer_slow(100));
	host_pause(false);
	for (int i = 0; i < 16; i++)
		peer_expect(p, M_REPLY);
	ASSERT_LE(host_counter("posts") - posts, 4);
	finish();
}

TEST_F(queues, disconnect_while_replies_wait_for_room_loses_none)
{
	struct peer_lane lane = {};

	NEEDS_SMALL_SEND_QUEUE();
	peer_close(fill_send_queue(&lane));
	empty_send_queue();
	expect_cached_replies(host_open(&lane, TERMS(.credits = 2 * CALLS)));
	ASSERT_EQ(CALLS, host_counter("runs"));
	finish();
}

TEST_F(queues, goodbye_while_replies_wait_for_room_frees_them)
{
	struct peer_lane lane = {};

	NEEDS_SMALL_SEND_QUEUE();
	peer_send(fill_send_queue(&lane), peer_notice(M_GOODBYE, 0));
	empty_send_queue();
	host_wait_counter("sessions", 0);
	ASSERT_EQ(0, host_counter(host_is_in_kernel() ? "pages" : "buffers"));
	finish();
}

TEST_F(queues, shared_queue_that_runs_low_is_noticed)
{
	/* Two windows and 32 spare receives, of which this leaves fewer than 8. */
	enum { FRAMES = 34 };
	struct peer_lane lane = {};
	struct peer *other, *p;

	NEEDS_SHARED_QUEUES();
	host_start(SERVER(), NULL);
	other = host_connect(TERMS());
	p = host_connect(TERMS());
	host_pause(true);
	for (int i = 0; i < FRAMES; i++)
		peer_force(p, credit);
	host_pause(false);
	host_wait_counter("shared_low_water", 1);
	ASSERT_EQ(REFUSE_NONE, peer_open(other, &lane));
	finish();
}

/* More calls than the module reads at once arrive together. The last cannot be read. */
TEST_F(queues, cancel_takes_back_a_read_that_is_not_posted)
{
	enum { PULLS = 10 };
	struct peer_lane lane = {};
	struct peer *p;

	host_start(SERVER(.depth = WINDOW), NULL);
	p = host_open(&lane, TERMS());
	open_windows(&p, 1, WINDOW);
	host_hold();
	host_pause(true);
	for (int i = 0; i < PULLS; i++) {
		struct peer_frame call = host_call(peer_xid(i, 2), 0, 0);

		call.flags = F_ADVERT;
		peer_expose(p, LARGE, &call.advert);
		call.advert.len += i == PULLS - 1;
		call.payload_len = call.advert.len;
		peer_send(p, call);
	}
	peer_send(p, peer_list(M_CANCEL, peer_xid(PULLS - 1, 2)));
	peer_idle(peer_slow(100));
	host_pause(false);
	host_expect_reply(p, peer_xid(PULLS - 1, 2), E_CANCELLED);
	host_wait_counter("held", PULLS - 1);
	host_answer();
	finish();
}

static uint64_t posted_receives(void)
{
	return host_is_in_kernel() ? host_counter("receives") :
				     host_counter("receive_bytes") / PEER_FRAME_MAX;
}

TEST_F(queues, shared_queue_shrinks_when_departed_users_took_no_receive)
{
	/* One window and 32 spare receives, which the library rounds up. */
	enum { VISITORS = 40, NEEDED = 64 };
	int64_t deadline;
	struct peer *p;

	NEEDS_SHARED_QUEUES();
	host_start(SERVER(.handshake_ms = NEVER_MS, .keepalive_ms = 200), NULL);
	p = host_connect(TERMS());
	for (int i = 0; i < VISITORS; i++) {
		peer_close(host_connect(TERMS()));
		host_wait_counter("connections", 1);
	}
	ASSERT_GT(posted_receives(), NEEDED);
	ASSERT_EQ(REFUSE_NONE, peer_open(p, &(struct peer_lane){}));
	deadline = peer_now_ms() + peer_slow(PEER_PATIENCE_MS);
	while (posted_receives() > NEEDED) {
		peer_sync(p);
		peer_step(deadline, "the shared queue to shrink");
	}
	finish();
}

/* The advert's last packet has one byte, and that byte is @last. */
static void echo_ending_in(struct peer *p, uint64_t xid, uint8_t last)
{
	struct peer_frame call = host_call(xid, CALL_IDEMPOTENT, LARGE + 1);
	uint8_t *payload = peer_expose(p, LARGE + 1, &call.advert);
	uint8_t *reply = peer_expose(p, LARGE + 1, &call.offer);

	call.flags = F_ADVERT | F_OFFER;
	call.payload_len = LARGE + 1;
	memset(payload, last, LARGE + 1);
	peer_send(p, call);
	peer_receive(p);
	host_expect_reply(p, xid, E_OK);
	if (memcmp(payload, reply, LARGE + 1) != 0)
		peer_fail("the handler saw the wrong payload");
}

static void shorten_reads(unsigned int count)
{
	if (host_is_in_kernel())
		set_hook("short_reads", count);
	else
		spy_short_reads = count;
}

TEST_F(queues, read_that_succeeds_too_early_reaches_no_handler)
{
	struct peer_lane lane = {};
	struct peer_frame call;
	struct peer *p;

	host_start(SERVER(), NULL);
	p = host_open(&lane, TERMS());
	shorten_reads(1);
	echo_ending_in(p, peer_xid(0, 1), POISON);
	/* A payload may end in either of the marks that the server looks for. */
	echo_ending_in(p, peer_xid(0, 2), 0x97);
	echo_ending_in(p, peer_xid(0, 3), 0x68);

	shorten_reads(2);
	call = host_call(peer_xid(0, 4), 0, 0);
	call.flags = F_ADVERT;
	call.payload_len = LARGE + 1;
	peer_expose(p, LARGE + 1, &call.advert);
	peer_send(p, call);
	peer_expect_close(p);
	host_expect_log("READs that have not ended");
	ASSERT_EQ(3, host_counter("runs"));
	finish();
}

SCENARIOS(library) {};

TEST_F(library, replaces_the_shared_receives_that_a_dead_completion_queue_has_taken)
{
	struct peer_lane lanes[2] = {};
	struct peer *peers[2];

	host_start(SERVER(.depth = WINDOW), NULL);
	for (int i = 0; i < 2; i++)
		peers[i] = host_open(&lanes[i], TERMS());
	open_windows(peers, 2, 2 * WINDOW);

	host_pause(true);
	while (peers[1]->credits)
		peer_force(peers[1], credit);
	spy_break_receive_cq();
	host_pause(false);
	peer_expect_close(peers[1]);
	host_wait_counter("connections", 1);
	for (int i = 0; i < 3; i++)
		spend_every_credit(peers, 1, busywork());
	finish();
}

/* A process has one context for each device, so the server reads the scripted peer's events. */
TEST_F(library, leaves_alone_the_events_of_its_host_programs_queues)
{
	struct peer_lane lanes[2] = {};
	struct peer *other, *p;

	NEEDS_SHARED_QUEUES();
	host_start(SERVER(), NULL);
	other = host_open(&lanes[0], TERMS());
	p = peer_connect_sharing(getenv("RIO_ADDR"), host_port);
	ASSERT_EQ(REFUSE_NONE, peer_open(p, &lanes[1]));
	PEER_WAIT(spy_events(IBV_EVENT_SRQ_LIMIT_REACHED), "the server to read the event");
	ASSERT_EQ(0, host_counter("shared_low_water"));
	host_expect_working(p, peer_xid(0, 1));

	/* Except on iWARP, each end's queue pair then reports its last receive. */
	peer_send(p, peer_notice(M_GOODBYE, 0));
	PEER_WAIT(p->closed, "the server to close the connection");
	if (strcmp(getenv("RIO_PROVIDER") ?: "", "siw") != 0)
		PEER_WAIT(spy_events(IBV_EVENT_QP_LAST_WQE_REACHED) >= 2, "both ends' events");
	host_expect_working(other, peer_xid(0, 1));
	finish();
}

/* Behind four strangers a connection waits for half a second, with no receive queue yet. */
TEST_F(library, closes_no_connection_for_an_error_of_its_host_programs_shared_queue)
{
	static const uint8_t key[PEER_KEY_SIZE] = "a key that only these tests use";
	struct peer_lane lane = { .key = key };
	struct link *l;

	NEEDS_SHARED_QUEUES();
	spy_holds_events = true;
	spy_turns_limit_to_error = true;
	host_start(SERVER(.depth = 8, .handshake_ms = NEVER_MS), key);
	ASSERT_EQ(REFUSE_NONE, peer_open(peer_connect_sharing(getenv("RIO_ADDR"), host_port), &lane));
	for (int i = 0; i < 4; i++)
		host_connect(TERMS());
	l = host_dial(CONFIG(.key = key));
	host_wait_counter("connections", 6);

	spy_holds_events = false;
	PEER_WAIT(spy_events(IBV_EVENT_SRQ_ERR), "the server to read the event");
	ASSERT_FALSE(host_has_logged("closed "));
	job_expect_echo(job_start(l, SMALL, SMALL));
	finish();
}

TEST_HARNESS_MAIN
