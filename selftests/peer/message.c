// SPDX-License-Identifier: GPL-2.0
/* The RPC layer's messages after the handshake, and the steps of serving a call. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "verbs.h"

enum { NOTICE_SIZE = 8, LIST_SIZE = 8, CALL_SIZE = 32, REPLY_SIZE = 24 };

const char *peer_message_name(unsigned int type)
{
	static const char *const names[] = {
		"unknown message", "HELLO", "CHALLENGE", "PROOF", "WELCOME", "REFUSE", "CALL",
		"REPLY", "CANCEL", "FORGET", "WAIT", "RELEASE", "DRAIN", "GOODBYE",
	};

	return names[type <= M_GOODBYE ? type : 0];
}

struct peer_frame peer_message(enum peer_message_type type, size_t header_len)
{
	return (struct peer_frame) {
		.type = FRAME_MESSAGE,
		.header_len = header_len,
		.header = { type },
	};
}

struct peer_frame peer_notice(enum peer_message_type type, unsigned int reason)
{
	struct peer_frame f = peer_message(type, NOTICE_SIZE);

	peer_put(f.header, 2, 2, reason);
	return f;
}

struct peer_frame peer_list(enum peer_message_type type, uint64_t xid)
{
	struct peer_frame f = peer_message(type, LIST_SIZE + 8);

	peer_put(f.header, 2, 2, 1);
	peer_put(f.header, 8, 8, xid);
	return f;
}

struct peer_frame peer_call(struct peer_call call)
{
	struct peer_frame f = peer_message(M_CALL, CALL_SIZE + call.args_len);

	peer_put(f.header, 1, 1, call.flags);
	peer_put(f.header, 2, 2, call.procedure);
	peer_put(f.header, 4, 2, call.version);
	peer_put(f.header, 8, 8, call.xid);
	peer_put(f.header, 16, 4, call.service);
	peer_put(f.header, 20, 4, call.reply_max);
	peer_put(f.header, 24, 4, call.timeout_ms);
	if (call.args_len)
		memcpy(f.header + CALL_SIZE, call.args, call.args_len);
	return f;
}

struct peer_frame peer_bare_reply(uint64_t xid, unsigned int flags, enum peer_error error)
{
	struct peer_frame f = peer_message(M_REPLY, REPLY_SIZE);

	peer_put(f.header, 1, 1, flags);
	peer_put(f.header, 2, 2, error);
	peer_put(f.header, 8, 8, xid);
	return f;
}

struct peer_frame peer_reply(const struct peer_frame *call)
{
	struct peer_frame f = peer_bare_reply(xid_of(call), REPLY_RAN, E_OK);
	size_t args_len = call->header_len - CALL_SIZE;

	memcpy(f.header + REPLY_SIZE, body_of(call), args_len);
	f.header_len += args_len;
	if (call->flags & F_OFFER)
		peer_end_region(&f, call->offer);
	return f;
}

struct peer_frame peer_cancelled(const struct peer_frame *call)
{
	return peer_bare_reply(xid_of(call), 0, E_CANCELLED);
}

struct peer_frame peer_release(const struct peer_frame *call)
{
	struct peer_frame f = peer_list(M_RELEASE, xid_of(call));

	peer_end_region(&f, call->offer);
	return f;
}

static bool has_right_length(const struct peer_frame *f)
{
	switch (f->header[0]) {
	case M_HELLO:
		return f->header_len == 80;
	case M_CHALLENGE:
	case M_PROOF:
		return f->header_len == 40;
	case M_WELCOME:
		return f->header_len == 48;
	case M_CALL:
		return f->header_len >= CALL_SIZE;
	case M_REPLY:
		return f->header_len >= REPLY_SIZE;
	case M_CANCEL:
	case M_FORGET:
	case M_WAIT:
	case M_RELEASE:
		return f->header_len == LIST_SIZE + 8 * peer_get(f->header, 2, 2);
	default:
		return f->header_len == NOTICE_SIZE;
	}
}

static uint32_t reply_max_of(const struct peer_frame *call)
{
	return peer_get(call->header, 20, 4);
}

struct peer_frame peer_expect(struct peer *p, enum peer_message_type type)
{
	struct peer_frame f;

	PEER_WAIT(peer_peek(p) || p->closed, "a %s on #%u", peer_message_name(type),
		  p->verbs->number);
	f = peer_receive(p);
	if (f.type != FRAME_MESSAGE || f.header[0] != type)
		peer_fail("got a %s instead of a %s", peer_frame_name(&f), peer_message_name(type));
	if (!has_right_length(&f))
		peer_fail("a %s of %u bytes", peer_frame_name(&f), f.header_len);
	if (type == M_CALL &&
	    f.offer.len != (reply_max_of(&f) > PEER_INLINE_MAX ? reply_max_of(&f) : 0))
		peer_fail("an offer of %u bytes for a reply of %u", f.offer.len, reply_max_of(&f));
	return f;
}

struct peer_frame peer_expect_xid(struct peer *p, enum peer_message_type type, uint64_t xid)
{
	struct peer_frame f = peer_expect(p, type);

	if (xid_of(&f) != xid)
		peer_fail("a %s for %#" PRIx64 " instead of %#" PRIx64, peer_frame_name(&f),
			  xid_of(&f), xid);
	if (type != M_CALL && type != M_REPLY && f.header_len != LIST_SIZE + 8)
		peer_fail("a %s for more calls than %#" PRIx64, peer_frame_name(&f), xid);
	return f;
}

void peer_fetch(struct peer *p, const struct peer_frame *call)
{
	if (!(call->flags & F_ADVERT)) {
		memcpy(p->data, call->payload, call->payload_len);
		return;
	}
	if (!peer_read(p, call->advert))
		peer_fail("an advertised payload could not be read");
	peer_send(p, peer_ack(call, ACK_OK));
}

void peer_answer(struct peer *p, const struct peer_frame *call, uint32_t len)
{
	struct peer_frame f = peer_reply(call);
	struct peer_region start = call->offer;

	f.payload_len = len;
	if (len <= PEER_INLINE_MAX) {
		memcpy(f.payload, p->data, len);
	} else {
		start.len = len;
		if (!peer_write(p, start))
			peer_fail("an offered buffer could not be written");
		f.flags |= F_WRITTEN;
	}
	peer_send(p, f);
}

void peer_echo(struct peer *p, const struct peer_frame *call)
{
	peer_fetch(p, call);
	peer_answer(p, call, MIN(call->payload_len, reply_max_of(call)));
}
