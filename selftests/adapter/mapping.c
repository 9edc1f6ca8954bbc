// SPDX-License-Identifier: GPL-2.0
/* Payloads of every shape, on a device that maps them and has limits of its own. */
#include "rpc/scenario.h"

enum { MIB = 1 << 20, MARGIN = 1 << 16, NEIGHBOUR = 0x3c };

/* Moves the job's buffers to @offset in their pages, and shortens them to @len. */
static struct job *job_inside(const struct link *l, size_t offset, size_t len)
{
	struct job *j = job_new(l, offset + len + MARGIN, offset + len + MARGIN);

	j->call.payload = j->payload + offset;
	j->call.reply = j->reply + offset;
	j->call.payload_len = len;
	j->call.reply_max = len;
	return j;
}

static void expect_echo_inside(struct job *j, size_t offset)
{
	job_expect_error(j, 0, RIO_RAN);
	if (j->call.reply_len != j->call.payload_len ||
	    memcmp(j->reply + offset, j->payload + offset, j->call.reply_len) != 0)
		peer_fail("%u bytes at offset %zu came back changed", j->call.reply_len, offset);
}

SCENARIOS(server) {
	bool in_kernel;
};

FIXTURE_VARIANT_ADD(server, library) { false };
FIXTURE_VARIANT_ADD(server, kernel) { true };

static void start_server(bool in_kernel)
{
	if (in_kernel)
		setenv("RIO_KERNEL_SERVER", "1", 1);
	host_start(SERVER(), NULL);
}

TEST_F(server, payloads_start_and_end_anywhere_in_a_page)
{
	static const size_t offsets[] = { 0, 1, 2048, 4095 };
	static const size_t lengths[] = { 100, 4097, 8192, 10000, 300001 };
	struct link *l;

	start_server(variant->in_kernel);
	l = host_link(DEFAULTS);
	for (size_t i = 0; i < ARRAY_SIZE(offsets) * ARRAY_SIZE(lengths); i++) {
		size_t offset = offsets[i % ARRAY_SIZE(offsets)];
		size_t len = lengths[i / ARRAY_SIZE(offsets)];
		struct job *j = job_submit(job_inside(l, offset, len));

		expect_echo_inside(j, offset);
		ASSERT_TRUE(is_poison(j->reply, offset));
		ASSERT_TRUE(is_poison(j->reply + offset + len, MARGIN));
	}
	ASSERT_EQ(0, counter("fences"));
}

/* The scripted client has no limit of its own, like one with a better adapter. */
TEST_F(server, moves_the_largest_payload_that_it_agrees_to)
{
	struct peer_frame call;
	uint8_t *payload, *reply;
	struct peer *p;

	start_server(variant->in_kernel);
	p = host_open(&(struct peer_lane) {}, TERMS());
	call = host_call(peer_xid(0, 1), 0, p->theirs.max_payload);
	call.flags = F_ADVERT | F_OFFER;
	call.payload_len = p->theirs.max_payload;
	ASSERT_GE(call.payload_len, MIB / 2);
	payload = peer_expose(p, call.payload_len, &call.advert);
	reply = peer_expose(p, call.payload_len, &call.offer);
	for (size_t i = 0; i < call.payload_len; i++)
		payload[i] = i / 251;

	peer_send(p, call);
	ASSERT_EQ(FRAME_READ_ACK, peer_receive(p).type);
	host_expect_reply(p, peer_xid(0, 1), E_OK);
	ASSERT_EQ(0, memcmp(payload, reply, call.payload_len));
}

TEST_F(server, agrees_to_no_region_that_neither_side_could_invalidate)
{
	bool unable = !variant->in_kernel && adapter_is("bnxt_re");
	struct peer *old, *new;

	start_server(variant->in_kernel);
	old = host_open(&(struct peer_lane) {}, TERMS(.featureless = true));
	ASSERT_EQ(unable, old->theirs.max_payload == PEER_INLINE_MAX);
	ASSERT_EQ(unable, host_has_logged("upgrade its rio.ko"));
	host_expect_working(old, peer_xid(0, 1));

	new = host_connect(TERMS(.features = FEATURE_LOCAL_INV));
	ASSERT_EQ(unable ? FEATURE_LOCAL_INV : 0, new->theirs.features);
	ASSERT_GT(new->theirs.max_payload, PEER_INLINE_MAX);
}

/* Offers more memory to a server that does not answer than the 64 MiB of the bounce pool. */
static struct link *fill_the_pool(struct job *jobs[], size_t count)
{
	struct link *l = link_open(CONFIG(.queue_depth = 2 * count, .slots = count),
				   TERMS(.credits = 2 * count));

	for (size_t i = 0; i < count; i++)
		jobs[i] = job_start(l, 0, MIB / 2);
	if (!strcmp(getenv("RIO_DMA") ?: "", "swiotlb"))
		wait_counter_at_least("pool_waits", 1);
	return l;
}

static void answer_all(struct link *l, struct job *jobs[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		job_serve(l, jobs[i]);
}

TEST_F(server, calls_wait_for_a_bounce_pool_that_another_session_has_filled)
{
	struct link *l, *greedy;
	struct job *jobs[136], *j;

	start_server(variant->in_kernel);
	l = host_link(DEFAULTS);
	host_hold();
	j = job_start(l, MIB / 2, MIB / 2);
	host_wait_counter("held", 1);

	/* The server's reply needs the pool now. */
	greedy = fill_the_pool(jobs, ARRAY_SIZE(jobs));
	host_answer();
	peer_idle(peer_slow(200));
	answer_all(greedy, jobs, ARRAY_SIZE(jobs));
	job_expect_echo(j);
	ASSERT_EQ(0, counter("fences"));
}

SCENARIOS(client) {};

/* A bounced page is copied back whole, which would undo the change. */
TEST_F(client, bytes_beside_an_offer_may_change_while_it_is_exposed)
{
	enum { OFFSET = 1000, LEN = 10000 };
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_submit(job_inside(l, OFFSET, LEN));
	struct peer_frame call = job_arrives(l, j);

	j->reply[OFFSET - 1] = NEIGHBOUR;
	j->reply[OFFSET + LEN] = NEIGHBOUR;
	peer_echo(l->peer, &call);
	expect_echo_inside(j, OFFSET);
	ASSERT_EQ(NEIGHBOUR, j->reply[OFFSET - 1]);
	ASSERT_EQ(NEIGHBOUR, j->reply[OFFSET + LEN]);
}

TEST_F(client, bytes_of_an_offer_that_are_not_written_stay)
{
	enum { OFFSET = 1000, LEN = 10000, WRITTEN = 5000 };
	struct link *l = link_open(DEFAULTS, TERMS());
	struct job *j = job_inside(l, OFFSET, LEN);
	struct peer_frame call;

	j->call.payload_len = WRITTEN;
	call = job_arrives(l, job_submit(j));
	peer_echo(l->peer, &call);
	expect_echo_inside(j, OFFSET);
	ASSERT_TRUE(is_poison(j->reply + OFFSET + WRITTEN, LEN - WRITTEN));
}

TEST_HARNESS_MAIN
