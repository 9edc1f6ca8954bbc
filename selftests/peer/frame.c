// SPDX-License-Identifier: GPL-2.0
/* Frames as bytes, and the credits that they spend. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "verbs.h"

enum { FRAME_SIZE = 24, REGION_SIZE = 16, RESERVE = 2 };

static bool is_inline(const struct peer_frame *f)
{
	return !(f->flags & (F_ADVERT | F_WRITTEN));
}

static bool is_ordinary(const struct peer_frame *f)
{
	return f->type == FRAME_MESSAGE && (f->header[0] == M_CALL || f->header[0] == M_REPLY);
}

const char *peer_frame_name(const struct peer_frame *f)
{
	switch (f->type) {
	case FRAME_MESSAGE:
		return peer_message_name(f->header[0]);
	case FRAME_READ_ACK:
		return "READ_ACK";
	case FRAME_CREDIT:
		return f->flags & F_PING ? "ping" : "CREDIT";
	default:
		return "unknown frame";
	}
}

static void note_frame(const struct peer *p, const char *way, const struct peer_frame *f)
{
	peer_note("#%u %s %s: flags %#x, grant %u, payload %u, ends %#" PRIx64 ", xid %#" PRIx64,
		  p->verbs->number, way, peer_frame_name(f), f->flags, f->credits, f->payload_len,
		  f->ends, f->header[0] >= M_CALL ? xid_of(f) : 0);
}

static size_t put_region(uint8_t *buf, struct peer_region region)
{
	peer_put(buf, 0, 8, region.addr);
	peer_put(buf, 8, 4, region.rkey);
	peer_put(buf, 12, 4, region.len);
	return REGION_SIZE;
}

static size_t get_region(const uint8_t *buf, struct peer_region *region)
{
	region->addr = peer_get(buf, 0, 8);
	region->rkey = peer_get(buf, 8, 4);
	region->len = peer_get(buf, 12, 4);
	if (region->len <= PEER_INLINE_MAX)
		peer_fail("a region of only %u bytes", region->len);
	return REGION_SIZE;
}

/* Lengths past the limits go out as they are, with as many bytes as fit. */
static size_t encode(uint8_t *buf, const struct peer_frame *f)
{
	size_t header_len = MIN(f->header_len, PEER_HEADER_MAX);
	size_t at = FRAME_SIZE;

	memset(buf, 0, PEER_SEND_MAX);
	peer_put(buf, 0, 1, f->type);
	peer_put(buf, 1, 1, f->flags);
	peer_put(buf, 2, 2, f->credits);
	peer_put(buf, 4, 2, f->header_len);
	peer_put(buf, 6, 2, f->status);
	peer_put(buf, 8, 4, f->payload_len);
	peer_put(buf, 16, 8, f->ends);
	if (f->flags & F_ADVERT)
		at += put_region(buf + at, f->advert);
	if (f->flags & F_OFFER)
		at += put_region(buf + at, f->offer);
	memcpy(buf + at, f->header, header_len);
	at += roundup(header_len, 8);
	if (is_inline(f)) {
		memcpy(buf + at, f->payload, MIN(f->payload_len, PEER_INLINE_MAX));
		at += MIN(f->payload_len, PEER_INLINE_MAX);
	}
	return f->send_len ?: at;
}

static void decode(struct peer_frame *f, const uint8_t *buf, size_t len)
{
	size_t at = FRAME_SIZE, inline_len;

	f->type = peer_get(buf, 0, 1);
	f->flags = peer_get(buf, 1, 1) & ~(over_tcp() ? F_FOLLOWS : 0);
	f->credits = peer_get(buf, 2, 2);
	f->header_len = peer_get(buf, 4, 2);
	f->status = peer_get(buf, 6, 2);
	f->payload_len = peer_get(buf, 8, 4);
	f->ends = peer_get(buf, 16, 8);
	if (f->flags & F_ADVERT)
		at += get_region(buf + at, &f->advert);
	if (f->flags & F_OFFER)
		at += get_region(buf + at, &f->offer);

	inline_len = is_inline(f) ? f->payload_len : 0;
	if (f->type < FRAME_MESSAGE || f->type > FRAME_CREDIT || peer_get(buf, 12, 4) ||
	    f->header_len > PEER_HEADER_MAX || inline_len > PEER_INLINE_MAX ||
	    len != at + roundup(f->header_len, 8) + inline_len)
		peer_fail("a malformed frame of type %u and %zu bytes", f->type, len);
	if ((f->flags & F_ADVERT) && f->advert.len != f->payload_len)
		peer_fail("an advert of %u bytes for %u", f->advert.len, f->payload_len);

	memcpy(f->header, buf + at, f->header_len);
	for (at += f->header_len; at % 8; at++)
		if (buf[at])
			peer_fail("a header's padding is not zero");
	memcpy(f->payload, buf + at, inline_len);
}

/* The sender never has more credits than we have granted, so these are its faults. */
static void take_credit(struct peer *p, const struct peer_frame *f)
{
	if (!p->granted)
		peer_fail("a frame came without a credit");
	if (p->granted <= RESERVE && is_ordinary(f))
		peer_fail("a %s spent the credit reserve", peer_frame_name(f));
	if (p->granted == 1 && !f->credits)
		peer_fail("the last credit went to a frame that grants none");
	p->granted--;
	p->owed++;

	p->credits += f->credits;
	p->verbs->returned += f->credits;
	if (p->credits > p->theirs.max_credits)
		peer_fail("%u credits, of at most %u", p->credits, p->theirs.max_credits);
}

void peer_take_frame(struct peer *p, const uint8_t *buf, size_t len)
{
	struct peer_mail *mail = calloc(1, sizeof(*mail));
	struct peer_frame *f;

	if (!mail)
		peer_fail("out of memory");
	f = &mail->frame;
	decode(f, buf, len);
	note_frame(p, "<-", f);
	take_credit(p, f);

	p->frames++;
	if (f->flags & F_PING) {
		p->pings++;
		p->verbs->ping_unanswered = true;
	}
	if (f->type == FRAME_CREDIT || (f->header[0] == M_FORGET && !p->wants_forget))
		free(mail);
	else
		STAILQ_INSERT_TAIL(&p->verbs->inbox, mail, node);
}

static void transmit(struct peer *p, struct peer_frame *f, unsigned int grant)
{
	struct peer_verbs *v = p->verbs;

	f->credits += grant;
	p->owed -= grant;
	p->granted += grant;
	if (p->credits)
		p->credits--;
	v->sent++;
	v->ping_unanswered = false;
	note_frame(p, "->", f);

	/* A frame that breaks a rule may close the connection before it completes. */
	if (v->stream)
		peer_stream_send(p, f, encode(v->send_buffer, f));
	else
		peer_post_send(p, encode(v->send_buffer, f),
			       f->invalidates && !p->plain_sends ? &f->invalidate_rkey : NULL);
}

void peer_force(struct peer *p, struct peer_frame f)
{
	transmit(p, &f, p->stingy ? 0 : p->owed);
}

static bool may_send(const struct peer *p, const struct peer_frame *f)
{
	if (is_ordinary(f))
		return p->credits > RESERVE;
	return p->credits > 1 || (p->credits && p->owed && !p->stingy);
}

void peer_send(struct peer *p, struct peer_frame f)
{
	PEER_WAIT(p->closed || may_send(p, &f), "a credit on #%u", p->verbs->number);
	if (p->closed)
		peer_fail("#%u was closed before our %s", p->verbs->number, peer_frame_name(&f));
	peer_force(p, f);
}

void peer_grant(struct peer *p, unsigned int credits)
{
	struct peer_frame f = { .type = FRAME_CREDIT };

	if (credits > p->owed)
		peer_fail("a grant of %u credits, with %u owed", credits, p->owed);
	transmit(p, &f, credits);
}

void peer_keep_alive(struct peer *p)
{
	bool update_due = !p->stingy && p->owed >= 2 && p->owed >= p->granted;
	struct peer_frame f = { .type = FRAME_CREDIT };

	if (!p->mute && !p->closed && (update_due || p->verbs->ping_unanswered) && may_send(p, &f))
		peer_force(p, f);
}

const struct peer_frame *peer_peek(const struct peer *p)
{
	const struct peer_mail *mail = STAILQ_FIRST(&p->verbs->inbox);

	return mail ? &mail->frame : NULL;
}

struct peer_frame peer_receive(struct peer *p)
{
	struct peer_mail *mail;
	struct peer_frame f;

	PEER_WAIT(peer_peek(p) || p->closed, "a frame on #%u", p->verbs->number);
	mail = STAILQ_FIRST(&p->verbs->inbox);
	if (!mail)
		peer_fail("#%u was closed while we waited for a frame", p->verbs->number);
	STAILQ_REMOVE_HEAD(&p->verbs->inbox, node);
	f = mail->frame;
	free(mail);
	return f;
}

/* A frame's credit comes back only when the frame has been handled. */
void peer_sync(struct peer *p)
{
	unsigned int sent = p->verbs->sent, frames = p->frames;

	peer_send(p, (struct peer_frame) { .type = FRAME_CREDIT, .flags = F_PING });
	PEER_WAIT(p->closed || (p->frames > frames && p->verbs->returned >= sent),
		  "the answer to a ping on #%u", p->verbs->number);
	if (p->closed)
		peer_fail("#%u was closed", p->verbs->number);
}

void peer_expect_nothing(struct peer *p)
{
	const struct peer_frame *f;

	peer_sync(p);
	f = peer_peek(p);
	if (f)
		peer_fail("#%u got an unexpected %s", p->verbs->number, peer_frame_name(f));
}

void peer_starve(struct peer *p, unsigned int calls)
{
	p->stingy = true;
	while (p->granted > RESERVE + calls)
		peer_sync(p);
}

void peer_end_region(struct peer_frame *f, struct peer_region region)
{
	f->flags |= F_ENDS;
	f->ends = region.addr;
	f->invalidates = true;
	f->invalidate_rkey = region.rkey;
}

struct peer_frame peer_ack(const struct peer_frame *call, unsigned int status)
{
	struct peer_frame f = { .type = FRAME_READ_ACK, .status = status };

	peer_end_region(&f, call->advert);
	return f;
}
