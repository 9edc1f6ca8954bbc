// SPDX-License-Identifier: GPL-2.0
/*
 * A TCP stream from a client, through a server's own code for it. However the bytes are cut
 * up, the same messages and payloads must come out, and nothing may be left at the end.
 *
 * So that a short input can have large payloads, each FILLER in it stands for many bytes.
 */
#include "rio/tcp/stream/stream.h"
#include "target.h"

#define FILLER		"\xfe\xed"
#define FILLED		(RIO_INLINE_MAX + 5)
#define STREAM_MAX	(1 << 16)

struct rio_payload {
	unsigned int refs;
	uint32_t len;
	char data[];
};

struct run {
	struct rio_stream stream;
	const uint8_t *at, *end;
	uint32_t chunk;			/* the most that one read gives */
	uint64_t digest;		/* of what was delivered */
	struct rio_payload *pulling;
	unsigned int allocated;
	bool violated, closed;
};

#define run_of(ptr)	container_of(ptr, struct run, stream)

static unsigned int nr_payloads;

/* In pieces, as in the kernel. */
void *rio_payload_at(struct rio_payload *payload, uint32_t offset, uint32_t *len)
{
	promise(*len && offset + *len <= payload->len);
	*len = MIN(*len, 1024 - offset % 1024);
	return payload->data + offset;
}

void rio_payload_get(struct rio_payload *payload)
{
	payload->refs++;
}

void rio_payload_put(struct rio_payload *payload)
{
	if (!payload || --payload->refs)
		return;
	nr_payloads--;
	free(payload);
}

static struct rio_payload *host_payload(struct rio_stream *s, uint32_t len)
{
	struct rio_payload *payload = exact_copy(NULL, 0, sizeof(*payload) + len);

	promise(len <= s->limits.max_payload);
	payload->refs = 1;
	payload->len = len;
	nr_payloads++;
	return payload;
}

static uint32_t host_recv(struct rio_stream *s, struct iovec *vec, unsigned int nr, uint32_t len)
{
	struct run *run = run_of(s);
	uint32_t left = MIN(MIN(len, run->chunk), (uint32_t)(run->end - run->at)), done = left;

	promise(len);
	for (; left; vec++) {
		uint32_t part = MIN(left, vec->iov_len);

		promise(nr--);
		memcpy(vec->iov_base, run->at, part);
		run->at += part;
		left -= part;
	}
	return done;
}

static uint32_t host_send(struct rio_stream *s, struct iovec *vec, unsigned int nr, uint32_t len,
			  bool more)
{
	(void)more;
	promise(nr && vec->iov_len && vec->iov_len <= len);
	return MIN(len, run_of(s)->chunk);
}

static struct rio_stream_tx *host_alloc(struct rio_stream *s)
{
	run_of(s)->allocated++;
	return exact_copy(NULL, 0, sizeof(struct rio_stream_tx));
}

static void host_free(struct rio_stream *s, struct rio_stream_tx *tx)
{
	run_of(s)->allocated--;
	free(tx);
}

static void host_nothing(struct rio_stream *s)
{
	(void)s;
}

static __u64 host_now(struct rio_stream *s)
{
	(void)s;
	return 1;
}

static void host_count(struct rio_stream *s, enum rio_stream_counter counter)
{
	run_of(s)->violated |= counter == RIO_STREAM_PROTOCOL_ERRORS;
}

static __printf(2, 3) void host_log(struct rio_stream *s, const char *format, ...)
{
	promise(rio_stream_has_failed(s) && *format);
}

static const struct rio_stream_host host = {
	host_recv, host_send, host_nothing, host_payload, host_alloc, host_free,
	host_nothing, host_nothing, host_nothing, host_now, host_count, host_log,
};

static void digest(struct run *run, const void *data, size_t len)
{
	for (const uint8_t *byte = data; len--; byte++)
		run->digest = (run->digest ^ *byte) * 0x100000001b3;
}

/* The first message proves the peer. A payload is taken if its address is even. */
static const char *received(void *owner, const struct rio_frame_info *f)
{
	struct run *run = owner;
	struct rio_srv_conn *conn = &run->stream.base;
	struct rio_remote advert = f->advert;

	promise(!((uintptr_t)f->header % 8) && f->header_len && f->header_len <= RIO_HEADER_MAX);
	promise(!f->follows || f->follows == f->advert.len);
	conn->ops->proven(conn, RIO_CREDITS_MAX);
	digest(run, f->header, f->header_len);
	if (f->payload)
		digest(run, f->payload, f->payload_len);
	if (advert.len && !(advert.addr % 2) && !run->pulling) {
		run->pulling = conn->ops->alloc(conn, advert.len, RIO_PAYLOAD_PULLED);
		conn->ops->pull(conn, 1, &advert, run->pulling);
	} else {
		conn->ops->ack(conn, &advert);
	}
	/* A DATA counts only once its PULL has gone, whatever else has been read by then. */
	if (!f->follows)
		rio_stream_send(&run->stream);
	return NULL;
}

static void pulled(void *owner, __u64 id)
{
	struct run *run = owner;

	promise(id == 1 && run->pulling);
	digest(run, run->pulling->data, run->pulling->len);
	rio_payload_put(run->pulling);
	run->pulling = NULL;
}

static void closed(void *owner)
{
	((struct run *)owner)->closed = true;
}

static const struct rio_srv_conn_events events = {
	.received = received, .pulled = pulled, .closed = closed,
};

static void run_stream(struct run *run, const uint8_t *bytes, size_t len, uint32_t chunk)
{
	static uint64_t buffer[RIO_STREAM_BUFFER_SIZE / 8];
	struct rio_stream *s = &run->stream;
	struct rio_connect request;

	*run = (struct run){ .at = bytes, .end = bytes + len, .chunk = chunk };
	rio_connect_build(&request, &(struct rio_terms){
		.max_payload = AGREED_PAYLOAD, .keepalive_ms = 1000,
		.credits = RIO_CREDITS_MAX / 2, .max_credits = RIO_CREDITS_MAX,
	});
	rio_stream_init(s, &host, &events, &(struct rio_stream_limits){
		RIO_PAYLOAD_MAX, RIO_CREDITS_MAX, 1000, 1000, 1000,
	});
	rio_stream_agree(s, &request, buffer);
	s->owner = run;
	while (rio_stream_receive(s))
		;
	promise(run->violated == rio_stream_has_failed(s));
	promise(run->violated || run->at == run->end);
	rio_stream_close(s);
	rio_stream_end(s);
	rio_payload_put(run->pulling);
	promise(run->closed && !run->allocated && !nr_payloads);
}

static size_t expand(uint8_t *to, const uint8_t *data, size_t len)
{
	size_t out = 0;

	for (size_t i = 0; i < len && out + FILLED <= STREAM_MAX; i++) {
		if (i + 1 == len || memcmp(data + i, FILLER, 2) != 0) {
			to[out++] = data[i];
			continue;
		}
		memset(to + out, (int)i++, FILLED);
		out += FILLED;
	}
	return out;
}

bool target_check(const uint8_t *data, size_t len)
{
	static uint8_t bytes[STREAM_MAX];
	size_t expanded = expand(bytes, data, len);
	struct run whole, cut;

	run_stream(&whole, bytes, expanded, UINT32_MAX);
	run_stream(&cut, bytes, expanded, len % 7 ? 1 + len % 97 : 1);
	promise(whole.digest == cut.digest && whole.violated == cut.violated);
	return !whole.violated;
}

/* No byte of it can be the start of a FILLER. */
static size_t put_frame(uint8_t *to, struct rio_frame_info f)
{
	uint64_t wire[RIO_FRAME_MAX / 8] = {};

	rio_frame_build(wire, &f);
	memcpy(to, wire, rio_stream_frame_len(&f));
	return rio_stream_frame_len(&f);
}

size_t target_sample(uint8_t data[SAMPLE_MAX])
{
	struct rio_frame_info f = { .type = RIO_FRAME_MESSAGE, .header_len = 8 };
	size_t len;

	f.payload_len = pick(0, 9);
	len = put_frame(data, f);
	for (int frames = pick(1, 3); frames; frames--) {
		bool follows = pick(0, 1);

		f.flags = RIO_FRAME_F_ADVERT | (follows ? RIO_FRAME_F_FOLLOWS : 0);
		f.header_len = pick(1, 24);
		f.payload_len = FILLED;
		f.advert = (struct rio_remote){ .addr = pick(0, 99), .len = FILLED };
		len += put_frame(data + len, f);
		if (!follows && f.advert.addr % 2)
			continue;
		if (!follows)
			len += put_frame(data + len, (struct rio_frame_info){
				.type = RIO_FRAME_DATA, .payload_len = FILLED, .ends = f.advert.addr,
			});
		data[len++] = FILLER[0];
		data[len++] = FILLER[1];
	}
	return len;
}
