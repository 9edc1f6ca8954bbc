// SPDX-License-Identifier: GPL-2.0
/* A peer's TCP socket: frames in a stream, and the payloads that follow them. */
#include <errno.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "verbs.h"

enum { START_SIZE = 24, REGION_SIZE = 16, READ_SIZE = 1 << 16 };

struct bytes {
	uint8_t *at;
	size_t len;
};

/* Ours, or one of the other side's whose payload has come. */
struct region {
	LIST_ENTRY(region) node;
	uint64_t addr;
	struct bytes bytes;
};

LIST_HEAD(regions, region);

struct peer_stream {
	int fd;
	struct bytes in, out;
	struct bytes written;		/* for the next frame with WRITTEN */
	struct regions exposed, arrived;
};

/* Without @from, zeros. */
static void append(struct bytes *to, const void *from, size_t len)
{
	void *longer = realloc(to->at, to->len + len + 1);

	peer_must(longer, "realloc");
	to->at = longer;
	memset(to->at + to->len, 0, len);
	if (from)
		memcpy(to->at + to->len, from, len);
	to->len += len;
}

static void consume(struct bytes *from, size_t len)
{
	from->len -= len;
	memmove(from->at, from->at + len, from->len);
}

static struct region *add_region(struct regions *list, uint64_t addr, const void *from, size_t len)
{
	struct region *region = calloc(1, sizeof(*region));

	peer_must(region, "calloc");
	append(&region->bytes, from, len);
	region->addr = addr;
	LIST_INSERT_HEAD(list, region, node);
	return region;
}

static struct region *find_region(struct regions *list, uint64_t addr)
{
	struct region *region;

	LIST_FOREACH(region, list, node)
		if (region->addr == addr)
			break;
	return region;
}

static struct region *need_exposed(struct peer_stream *s, uint64_t addr, size_t len)
{
	struct region *region = find_region(&s->exposed, addr);

	if (!region || len > region->bytes.len)
		peer_fail("we have no region of %zu bytes at %#" PRIx64, len, addr);
	return region;
}

static void free_region(struct region *region)
{
	LIST_REMOVE(region, node);
	free(region->bytes.at);
	free(region);
}

void peer_stream_open(struct peer *p, int fd)
{
	struct peer_stream *s = calloc(1, sizeof(*s));

	p->data = calloc(1, PEER_DATA_MAX);
	p->verbs->send_buffer = malloc(PEER_SEND_MAX);
	peer_must(s && p->data && p->verbs->send_buffer, "calloc");
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	s->fd = fd;
	p->verbs->stream = s;
}

void peer_stream_close(struct peer *p)
{
	struct peer_stream *s = p->verbs->stream;
	struct regions *lists[] = { &s->exposed, &s->arrived };

	for (int i = 0; i < 2; i++)
		for (struct region *r = LIST_FIRST(lists[i]), *next; r; r = next) {
			next = LIST_NEXT(r, node);
			free_region(r);
		}
	close(s->fd);
	free(s->in.at);
	free(s->out.at);
	free(s->written.at);
	free(s);
	free(p->data);
	free(p->verbs->send_buffer);
}

int peer_stream_fd(const struct peer *p)
{
	return p->verbs->stream->fd;
}

static void put_transfer(struct peer *p, enum peer_frame_type type, uint64_t addr, uint32_t len)
{
	uint8_t start[START_SIZE] = { type };

	peer_note("#%u -> %s of %#" PRIx64, p->verbs->number, type == FRAME_PULL ? "PULL" : "DATA",
		  addr);
	peer_put(start, 8, 4, len);
	peer_put(start, 16, 8, addr);
	append(&p->verbs->stream->out, start, sizeof(start));
}

static void answer_pull(struct peer *p, uint64_t addr)
{
	struct peer_stream *s = p->verbs->stream;
	const struct region *region = need_exposed(s, addr, 0);

	p->pulls++;
	if (p->ignores_pulls)
		return;
	put_transfer(p, FRAME_DATA, addr, region->bytes.len);
	append(&s->out, region->bytes.at, region->bytes.len);
}

/* Return: the bytes that the next frame and its payload took, or 0 if some are missing. */
static size_t take_frame(struct peer *p, const uint8_t *at, size_t have)
{
	struct peer_stream *s = p->verbs->stream;
	uint8_t type = at[0], flags = at[1];
	size_t payload_len = peer_get(at, 8, 4);
	uint64_t ends = peer_get(at, 16, 8);
	bool follows = type == FRAME_DATA || flags & (F_FOLLOWS | F_WRITTEN);
	size_t len = START_SIZE + REGION_SIZE * (!!(flags & F_ADVERT) + !!(flags & F_OFFER)) +
		     roundup(peer_get(at, 4, 2), 8) + (follows || flags & F_ADVERT ? 0 : payload_len);
	size_t total = len + (follows ? payload_len : 0);

	if (have < total)
		return 0;
	if (flags & F_WRITTEN)
		memcpy(need_exposed(s, ends, payload_len)->bytes.at, at + len, payload_len);
	else if (follows)
		add_region(&s->arrived, flags ? peer_get(at, START_SIZE, 8) : ends, at + len,
			   payload_len);
	p->unasked += !!(flags & F_FOLLOWS);
	if (type == FRAME_PULL)
		answer_pull(p, ends);
	else if (type != FRAME_DATA)
		peer_take_frame(p, at, len);
	return total;
}

static void note_end(struct peer *p, ssize_t ret)
{
	if (p->closed || ret > 0 || (ret && errno == EAGAIN))
		return;
	peer_note("#%u    %s", p->verbs->number, ret ? strerror(errno) : "the stream has ended");
	p->closed = true;
}

void peer_stream_poll(struct peer *p)
{
	struct peer_stream *s = p->verbs->stream;
	uint8_t buf[READ_SIZE];
	size_t len;
	ssize_t ret;

	while (!p->deaf) {
		ret = recv(s->fd, buf, sizeof(buf), MSG_DONTWAIT);
		note_end(p, ret);
		if (ret <= 0)
			break;
		append(&s->in, buf, ret);
	}
	while (s->in.len >= START_SIZE && (len = take_frame(p, s->in.at, s->in.len)))
		consume(&s->in, len);
	if (!s->out.len)
		return;
	ret = send(s->fd, s->out.at, s->out.len, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (ret > 0)
		consume(&s->out, ret);
}

/* Return: whether the socket has taken all that was to be sent. */
static bool flush(struct peer *p)
{
	struct peer_stream *s = p->verbs->stream;
	ssize_t ret = send(s->fd, s->out.at, s->out.len, MSG_DONTWAIT | MSG_NOSIGNAL);

	consume(&s->out, MAX(ret, 0));
	p->verbs->sending = true;
	PEER_WAIT(!s->out.len || p->closed, "room to send on #%u", p->verbs->number);
	p->verbs->sending = false;
	return !s->out.len;
}

void peer_send_bytes(struct peer *p, const void *bytes, size_t len)
{
	append(&p->verbs->stream->out, bytes, len);
	flush(p);
}

bool peer_stream_send(struct peer *p, const struct peer_frame *f, size_t len)
{
	struct peer_stream *s = p->verbs->stream;
	size_t follows = f->withholds ? 0 : MIN(f->payload_len, PEER_PAYLOAD_MAX);

	append(&s->out, p->verbs->send_buffer, len);
	if (f->flags & F_WRITTEN) {
		append(&s->written, NULL, follows - MIN(follows, s->written.len));
		append(&s->out, s->written.at, follows);
		s->written.len = 0;
	} else if (f->flags & F_FOLLOWS && f->flags & F_ADVERT) {
		append(&s->out, need_exposed(s, f->advert.addr, follows)->bytes.at, follows);
	}
	return flush(p);
}

bool peer_stream_read(struct peer *p, struct peer_region region)
{
	struct peer_stream *s = p->verbs->stream;
	struct region *found = find_region(&s->arrived, region.addr);

	if (!found) {
		put_transfer(p, FRAME_PULL, region.addr, 0);
		flush(p);
		PEER_WAIT((found = find_region(&s->arrived, region.addr)) || p->closed,
			  "a DATA on #%u", p->verbs->number);
	}
	if (!found)
		return false;
	memcpy(p->data, found->bytes.at, MIN(region.len, found->bytes.len));
	free_region(found);
	return true;
}

void peer_stream_write(struct peer *p, struct peer_region region)
{
	p->verbs->stream->written.len = 0;
	append(&p->verbs->stream->written, p->data, region.len);
}

uint8_t *peer_stream_expose(struct peer *p, uint32_t len, struct peer_region *region)
{
	struct region *added = add_region(&p->verbs->stream->exposed, 0, NULL, len);

	added->addr = (uintptr_t)added->bytes.at;
	*region = (struct peer_region) { .addr = added->addr, .len = len };
	return added->bytes.at;
}
