/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Taking a TCP stream apart: the terms at its start, and then frames.
 *
 * A reader buffers what has arrived. Each length is checked as soon as the 24 bytes at the
 * start of a frame are there, so nothing is awaited on the word of a frame that is wrong.
 * A large payload follows its frame, and is no part of it: whoever takes the frame puts
 * those bytes where they belong, before asking for the next one.
 */
#ifndef _RIO_PROTO_STREAM_H
#define _RIO_PROTO_STREAM_H

#include <rio/proto/connect.h>
#include <rio/proto/frame.h>

/* A socket takes no more while it has this many bytes unsent, or frames would wait behind them. */
#define RIO_STREAM_UNSENT_MAX	(128 << 10)

/* The first bytes from the other side: a request, an accept or a reject. Starts out zeroed. */
struct rio_greeting {
	struct rio_connect wire;
	__u32 len;
};

/* Whether to read more: the terms are not whole, and what there is could be their start. */
static inline bool rio_greeting_is_partial(const struct rio_greeting *g)
{
	const __le32 magic = __cpu_to_le32(RIO_MAGIC);

	return g->len < sizeof(g->wire) &&
	       !memcmp(&g->wire, &magic, g->len < sizeof(magic) ? g->len : sizeof(magic));
}

/* @buf is aligned to 8 bytes, and @size is at least twice RIO_FRAME_MAX. */
struct rio_reader {
	char *buf;
	__u32 size;
	__u32 start;		/* of the bytes that have not been taken */
	__u32 end;
	__u32 missing;		/* of the next frame, or of its start */
	bool ends_in_frame;	/* @missing reaches a frame's end, which no payload follows */
};

/* The length of a frame in the stream, without a payload that follows it. */
static inline __u32 rio_stream_frame_len(const struct rio_frame_info *f)
{
	return f->type == RIO_FRAME_DATA ? sizeof(struct rio_frame) : rio_frame_len(f);
}

static inline bool rio_stream_frame_takes_credit(const struct rio_frame_info *f)
{
	return f->type != RIO_FRAME_PULL && f->type != RIO_FRAME_DATA;
}

static inline const char *rio_stream_check_start(struct rio_frame_info *f, __u32 max_payload)
{
	const __u8 unasked = RIO_FRAME_F_ADVERT | RIO_FRAME_F_FOLLOWS;

	if (rio_stream_frame_takes_credit(f)) {
		bool follows = (f->flags & unasked) == unasked;

		if (follows)
			f->flags &= ~RIO_FRAME_F_FOLLOWS;
		if (follows || f->flags & RIO_FRAME_F_WRITTEN)
			f->follows = f->payload_len;
		return rio_frame_check_type(f, max_payload, RIO_INLINE_MAX);
	}
	if (f->flags || f->credits || f->header_len)
		return "a PULL or a DATA with flags, a grant or a header";
	f->follows = f->payload_len;
	if (f->type == RIO_FRAME_PULL)
		return f->payload_len ? "a control frame with a body" : NULL;
	return f->payload_len > max_payload ? "payload length over the limit" : NULL;
}

/*
 * Take the next frame, if all of it is there. If not, @r->missing is left above 0.
 * The frame stays in the buffer until the next rio_reader_room().
 * Return: NULL, or what is wrong with the frame.
 */
static inline const char *rio_reader_next(struct rio_reader *r, __u32 max_payload,
					  struct rio_frame_info *f)
{
	__u32 have = r->end - r->start, len = sizeof(struct rio_frame);
	char *at = r->buf + r->start, *aligned = at - r->start % 8;
	struct rio_frame wire;
	const char *cause;

	r->ends_in_frame = false;
	if (have >= len) {
		memcpy(&wire, at, sizeof(wire));
		rio_frame_read_start(&wire, f);
		cause = rio_stream_check_start(f, max_payload);
		if (cause)
			return cause;
		len = rio_stream_frame_len(f);
		r->ends_in_frame = !f->follows;
	}
	r->missing = len > have ? len - have : 0;
	if (r->missing)
		return NULL;
	r->start += len;
	if (aligned != at)
		memmove(aligned, at, len);
	return rio_frame_read_rest(aligned, max_payload, f);
}

/*
 * Return: how many bytes to ask the socket for, to go to @r->buf + @r->end. With @exact, none of
 * them can belong to a payload that follows a frame.
 */
static inline __u32 rio_reader_room(struct rio_reader *r, bool exact)
{
	if (r->start == r->end || r->size - r->end < RIO_FRAME_MAX) {
		memmove(r->buf, r->buf + r->start, r->end - r->start);
		r->end -= r->start;
		r->start = 0;
	}
	if (!exact)
		return r->size - r->end;
	return r->missing + (r->ends_in_frame ? sizeof(struct rio_frame) : 0);
}

/* Take up to *@len bytes of a payload that were read with its frame, and say how many. */
static inline const void *rio_reader_take(struct rio_reader *r, __u32 *len)
{
	const void *at = r->buf + r->start;

	if (*len > r->end - r->start)
		*len = r->end - r->start;
	r->start += *len;
	return at;
}

#endif /* _RIO_PROTO_STREAM_H */
