// SPDX-License-Identifier: GPL-2.0
/* What is particular to a server's TCP side, as scripted clients and strangers meet it. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scenario.h"

SCENARIOS(accepting) {};

static struct peer_lane lane;

static struct peer *start(struct rio_server_config config)
{
	host_start(config, NULL);
	return host_open(&lane, TERMS());
}

/* An echo of @len bytes each way, whose payload follows unasked. */
static struct peer_frame eager_call(struct peer *p, uint64_t xid, uint32_t len, uint8_t **reply)
{
	struct peer_frame f = host_call(xid, 0, len);

	f.flags = F_ADVERT | F_OFFER | F_FOLLOWS;
	f.payload_len = len;
	memset(peer_expose(p, len, &f.advert), POISON, len);
	*reply = peer_expose(p, len, &f.offer);
	return f;
}

static void expect_echo(struct peer *p, uint64_t xid, const uint8_t *reply, uint32_t len)
{
	if (peer_receive(p).type != FRAME_READ_ACK)
		peer_fail("no READ_ACK before the reply");
	host_expect_reply(p, xid, E_OK);
	if (!is_poison(reply, len))
		peer_fail("the echo differs");
}

static void expect_violation(struct peer *p, const char *cause)
{
	peer_expect_close(p);
	host_expect_log(cause);
	host_wait_counter("protocol_errors", 1);
}

TEST_F(accepting, a_payload_that_follows_its_call_is_not_pulled)
{
	struct peer *p = start(SERVER());
	uint8_t *reply;

	peer_send(p, eager_call(p, peer_xid(0, 1), LARGE + 3, &reply));
	expect_echo(p, peer_xid(0, 1), reply, LARGE + 3);
	ASSERT_EQ(0, p->pulls);
}

TEST_F(accepting, a_payload_without_memory_holds_up_no_frame_and_is_pulled_later)
{
	struct peer *p = start(SERVER(.session_memory = 2 * MIB));
	uint8_t *first, *second;

	peer_send(p, eager_call(p, peer_xid(0, 1), MIB, &first));
	expect_echo(p, peer_xid(0, 1), first, MIB);
	/* The cached reply keeps half of the memory until the FORGET, which is behind this. */
	peer_send(p, eager_call(p, peer_xid(1, 1), MIB, &second));
	host_expect_working(p, peer_xid(2, 1));
	ASSERT_EQ(1, host_counter("dropped_payloads"));
	ASSERT_EQ(0, p->pulls);

	peer_send(p, peer_list(M_FORGET, peer_xid(0, 1)));
	expect_echo(p, peer_xid(1, 1), second, MIB);
	ASSERT_EQ(1, p->pulls);
}

TEST_F(accepting, an_advert_does_not_end_before_its_unwanted_payload_has_come)
{
	struct peer *p = start(SERVER());
	static const uint8_t payload[LARGE];
	struct peer_frame call;
	uint8_t *reply;

	call = eager_call(p, peer_xid(0, 1), LARGE, &reply);
	peer_put(call.header, 16, 4, HOST_SERVICE + 1);
	call.withholds = true;
	p->mute = true;
	peer_send(p, call);
	peer_send_bytes(p, payload, LARGE - 1);
	host_wait_counter("replies", 1);
	peer_idle(200);
	ASSERT_EQ(NULL, peer_peek(p));

	peer_send_bytes(p, payload, 1);
	ASSERT_EQ(FRAME_READ_ACK, peer_receive(p).type);
	host_expect_reply(p, peer_xid(0, 1), E_SERVICE);
}

TEST_F(accepting, a_small_reply_waits_behind_one_payload_at_most)
{
	struct peer *p = start(SERVER());
	unsigned int before = 0;
	struct peer_frame f;
	uint8_t *reply;

	p->deaf = true;
	for (int i = 0; i < 6; i++)
		peer_send(p, eager_call(p, peer_xid(i, 1), MIB, &reply));
	peer_send(p, host_call(peer_xid(6, 1), CALL_IDEMPOTENT, 0));
	host_wait_counter("replies", 7);
	p->deaf = false;
	do {
		f = peer_receive(p);
		before += !!(f.flags & F_WRITTEN);
	} while (xid_of(&f) != peer_xid(6, 1));
	ASSERT_LE(before, 1);
}

TEST_F(accepting, a_data_that_nobody_pulled_closes_the_connection)
{
	struct peer *p = start(SERVER());
	uint8_t data[24] = { FRAME_DATA };

	peer_put(data, 8, 4, LARGE);
	peer_send_bytes(p, data, sizeof(data));
	expect_violation(p, "a DATA that answers no PULL");
}

TEST_F(accepting, an_oversized_length_is_refused_before_its_bytes_come)
{
	uint8_t start[24] = { FRAME_MESSAGE, F_ADVERT | F_FOLLOWS, [4] = 32 };
	struct peer *p;

	host_start(SERVER(), NULL);
	p = host_connect(TERMS());
	peer_put(start, 8, 4, UINT32_MAX);
	peer_send_bytes(p, start, sizeof(start));
	expect_violation(p, "payload length over the limit");
}

TEST_F(accepting, a_stranger_can_send_no_payload_and_few_frames)
{
	struct peer_frame call;
	uint8_t *reply;
	struct peer *p;

	host_start(SERVER(), NULL);
	p = host_connect(TERMS());
	call = eager_call(p, peer_xid(0, 1), MIB, &reply);
	call.withholds = true;
	peer_send(p, call);
	expect_violation(p, "too much before the end of the handshake");

	p = host_connect(TERMS());
	for (int i = 0; i <= 64; i++)
		peer_send(p, (struct peer_frame) { .type = FRAME_CREDIT });
	peer_expect_close(p);
	host_wait_counter("protocol_errors", 2);
}

TEST_F(accepting, an_unanswered_pull_ends_at_the_stall_time)
{
	struct peer *p = start(SERVER(.stall_ms = 300));
	uint8_t *reply;

	p->ignores_pulls = true;
	peer_send(p, host_large_call(p, peer_xid(0, 1), &reply));
	peer_expect_close(p);
	host_expect_log("no answer to a PULL for 300 ms");
}

TEST_F(accepting, a_frame_that_trickles_for_ever_is_no_sign_of_life)
{
	uint8_t byte[24] = { FRAME_MESSAGE, [4] = 32, [9] = 16 };
	struct peer *p;

	host_start(SERVER(.stall_ms = peer_slow(1500)), NULL);
	p = host_open(&lane, TERMS(.keepalive_ms = peer_slow(400)));
	p->mute = true;
	peer_send_bytes(p, byte, sizeof(byte));
	for (int i = 0; i < 1000 && !p->closed; i++) {
		peer_send_bytes(p, byte, 1);
		peer_idle(20);
	}
	ASSERT_GE(p->pings, 2);
	peer_expect_close(p);
	host_expect_log("no frame completed");
}

static int dial(void)
{
	return peer_tcp_dial(getenv("RIO_ADDR"), host_port);
}

/* Return: what the server sent before it closed the connection. */
static ssize_t read_last(int fd, uint8_t *buf, size_t size)
{
	ssize_t len;

	PEER_WAIT(peer_tcp_is_readable(fd), "the server to close a stranger's connection");
	len = read(fd, buf, size);
	if (len < 0 && errno == ECONNRESET)
		len = 0;
	close(fd);
	return len;
}

TEST_F(accepting, garbage_is_refused_at_its_first_byte)
{
	uint8_t reject[32];
	int fd;

	host_start(SERVER(.handshake_ms = NEVER_MS), NULL);
	fd = dial();
	ASSERT_EQ(1, write(fd, "G", 1));
	ASSERT_EQ(8, read_last(fd, reject, sizeof(reject)));
	ASSERT_EQ(REFUSE_MAGIC, peer_get(reject, 6, 2));
	host_expect_log("one side does not speak rio");
}

TEST_F(accepting, a_request_that_stays_incomplete_ends_at_the_deadline)
{
	uint8_t nothing[32];
	int silent, slow;

	host_start(SERVER(.handshake_ms = 300), NULL);
	silent = dial();
	slow = dial();
	ASSERT_EQ(4, write(slow, "rio!", 4));
	ASSERT_EQ(0, read_last(silent, nothing, sizeof(nothing)));
	ASSERT_EQ(0, read_last(slow, nothing, sizeof(nothing)));
	host_wait_counter("timeouts", 2);
}

TEST_F(accepting, strangers_who_say_nothing_make_way_for_a_client)
{
	struct peer *p, *strangers[8];
	int silent[8];

	p = start(SERVER(.max_handshakes = 4, .handshake_ms = NEVER_MS));
	for (int i = 0; i < 8; i++) {
		strangers[i] = host_connect(TERMS());
		silent[i] = dial();
	}
	job_expect_echo(job_start(host_link(DEFAULTS), LARGE, LARGE));
	host_expect_working(p, peer_xid(0, 1));
	ASSERT_LE(host_counter("handshakes"), 8);
	peer_expect_close(strangers[0]);
	host_expect_log("its handshake is the oldest of too many");
	for (int i = 0; i < 8; i++)
		close(silent[i]);
}

TEST_F(accepting, one_hosts_flood_ends_no_handshake_of_another)
{
	int other, flood[12];

	host_start(SERVER(.max_handshakes = 4, .handshake_ms = NEVER_MS), NULL);
	other = peer_tcp_dial("127.0.0.1", host_port);
	host_wait_counter("handshakes", 1);
	for (int i = 0; i < 12; i++)
		flood[i] = dial();
	PEER_WAIT(peer_tcp_is_readable(flood[8]), "the flood to make way for itself");
	ASSERT_FALSE(peer_tcp_is_readable(other));
	close(other);
	for (int i = 0; i < 12; i++)
		close(flood[i]);
}

TEST_F(accepting, a_request_for_tls_is_refused_where_there_is_none)
{
	unsigned int reason = 0;

	host_start(SERVER(), NULL);
	ASSERT_EQ(NULL, peer_connect(getenv("RIO_ADDR"), host_port, &TERMS(.features = FEATURE_TLS),
				     &reason));
	ASSERT_EQ(REFUSE_TLS_UNUSED, reason);
}

TEST_HARNESS_MAIN
