// SPDX-License-Identifier: GPL-2.0
/*
 * The module and a real server, with a relay between them. An exchange is all that one session
 * says for one call: the terms, the handshake with a key, and a large payload each way.
 */
#include <pthread.h>

#include "relay.h"
#include "scenario.h"

enum {
	PAYLOAD = PEER_INLINE_MAX + 1,
	/* Unless EVERY_BYTE is set, the inside of a payload is cut only now and then. */
	FRAMES_END = 360,
	STRIDE = 251,
};

SCENARIOS(cutting) {};

static const uint8_t key[PEER_KEY_SIZE] = { 1 };
static struct relay relay;
static uint16_t relay_port;

static void start(void)
{
	pthread_t thread;

	host_start(SERVER(), key);
	relay_port = rig_port();
	relay_open(&relay, relay_port, host_port);
	if (pthread_create(&thread, NULL, relay_run, &relay))
		peer_fail("no thread for the relay");
}

/* Sets @bytes to what its last connection carried each way. */
static void exchange(size_t bytes[2])
{
	uint64_t runs = host_counter("runs");
	struct link *l = link_new();

	l->port = relay_port;
	l->service = HOST_SERVICE;
	link_dial(l, CONFIG(.server = "127.0.0.1", .key = key, .connect_timeout_ms = NEVER_MS));
	job_expect_echo(job_start(l, PAYLOAD, PAYLOAD));
	bytes[RELAY_UP] = relay.passed[RELAY_UP];
	bytes[RELAY_DOWN] = relay.passed[RELAY_DOWN];
	if (host_counter("runs") != runs + 1)
		peer_fail("the call did not run exactly once");
	link_close(l);
	job_free_all();
}

static void cut_each_byte(enum relay_way way)
{
	size_t whole[2], ignored[2];
	unsigned int cuts = 0;

	start();
	exchange(whole);
	for (size_t at = 0; at < whole[way]; at++) {
		if (!getenv("EVERY_BYTE") && at > FRAMES_END && at + 8 < whole[way] && at % STRIDE)
			continue;
		peer_note("      cut at byte %zu", at);
		relay.way = way;
		relay.at = at;
		relay.harm = RELAY_CUT;
		exchange(ignored);
		if (relay.harmed != ++cuts)
			peer_fail("the stream was not cut at byte %zu", at);
	}
	printf("# %u cuts in %zu bytes\n", cuts, whole[way]);
}

TEST_F(cutting, a_call_runs_once_wherever_the_clients_stream_is_cut)
{
	cut_each_byte(RELAY_UP);
	ASSERT_EQ(0, host_counter("protocol_errors"));
}

TEST_F(cutting, a_call_runs_once_wherever_the_servers_stream_is_cut)
{
	cut_each_byte(RELAY_DOWN);
	ASSERT_EQ(0, counter("protocol_errors"));
}

TEST_F(cutting, both_streams_may_arrive_a_byte_at_a_time)
{
	struct link *l;
	struct job *j;

	start();
	relay.harm = RELAY_TRICKLE;
	l = link_new();
	l->port = relay_port;
	l->service = HOST_SERVICE;
	link_dial(l, CONFIG(.server = "127.0.0.1", .key = key));
	job_expect_echo(job_start(l, 13, 13));
	j = job_start(l, PAYLOAD, PAYLOAD);
	PEER_WAIT_MS(peer_slow(120000), job_done(j), "the large call");
	job_expect_echo(j);
	ASSERT_EQ(1, counter("connects"));
	ASSERT_TRUE(relay.passed[RELAY_DOWN] > PAYLOAD);
}

TEST_HARNESS_MAIN
