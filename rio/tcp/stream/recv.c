// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Receiving. The stream is always read on, whatever the owner waits for: a payload that
 * follows its call goes into the owner's memory if the owner pulls it there and then, and is
 * dropped if not. A later pull asks the client for it again.
 */
#include "internal.h"

/* The frames and the bytes that may be read before others have their turn. */
#define RIO_STREAM_TURN_FRAMES	32
#define RIO_STREAM_TURN_BYTES	RIO_PAYLOAD_MAX
/* A handshake takes two frames. The rest is for pings, and for a small window's updates. */
#define RIO_STREAM_UNPROVEN_MAX	64

/* Return: the pull on @queue for the payload that follows @f, taken off that queue; or NULL. */
static struct rio_stream_tx *rio_stream_claim(struct rio_stream *s, enum rio_stream_queue queue,
					      __u64 addr, __u32 len)
{
	struct rio_stream_tx *tx, *found = NULL;

	s->host->lock(s);
	list_for_each_entry(tx, &s->out.queues[queue], node) {
		if (__le64_to_cpu(tx->start.ends) == addr && tx->len == len) {
			list_del_init(&tx->node);
			found = tx;
			break;
		}
	}
	if (!found)
		s->host->count(s, RIO_STREAM_DROPPED_PAYLOADS);
	s->host->unlock(s);
	return found;
}

static void rio_stream_framed(struct rio_stream *s)
{
	s->in.framed_at = s->in.heard_at;
	s->in.asked_at = 0;
}

static const char *rio_stream_take_message(struct rio_stream *s, const struct rio_frame_info *f)
{
	const char *cause = READ_ONCE(s->parting) ? NULL : s->events->received(s->owner, f);

	if (!cause && f->follows)
		s->in.pull = rio_stream_claim(s, RIO_STREAM_PULLS, f->advert.addr, f->follows);
	return cause;
}

/* Return: NULL, or the rule that the frame breaks. */
static const char *rio_stream_take_frame(struct rio_stream *s, const struct rio_frame_info *f)
{
	const char *cause;

	if (!READ_ONCE(s->proven) && (f->follows || ++s->in.nr_frames > RIO_STREAM_UNPROVEN_MAX))
		return "too much before the end of the handshake";
	if (f->type == RIO_FRAME_PULL || f->flags & RIO_FRAME_F_ENDS)
		return "the end of a region that was never named";
	s->in.left = f->follows;
	s->in.exact = f->follows;
	if (!f->follows)
		rio_stream_framed(s);
	if (f->type == RIO_FRAME_DATA) {
		s->in.pull = rio_stream_claim(s, RIO_STREAM_AWAITED, f->ends, f->follows);
		return s->in.pull ? NULL : "a DATA that answers no PULL";
	}

	cause = rio_credits_receive(&s->credits, f->credits);
	if (cause)
		return cause;
	rio_credits_posted(&s->credits);
	if (f->flags & RIO_FRAME_F_PING)
		s->out.answer_due = true;
	return f->type == RIO_FRAME_MESSAGE ? rio_stream_take_message(s, f) : NULL;
}

static __u32 rio_stream_read(struct rio_stream *s, struct kvec *vec, unsigned int nr, __u32 len)
{
	len = s->host->recv(s, vec, nr, len);
	if (len)
		s->in.heard_at = s->host->now(s);
	return len;
}

static __u32 rio_stream_fill(struct rio_stream *s, bool exact)
{
	struct rio_reader *reader = &s->in.reader;
	__u32 len = rio_reader_room(reader, exact);
	struct kvec vec = { reader->buf + reader->end, len };

	len = rio_stream_read(s, &vec, 1, len);
	reader->end += len;
	return len;
}

/* Move what was read with the frame, or else read on. Return: the bytes of payload taken. */
static __u32 rio_stream_take_payload(struct rio_stream *s)
{
	struct rio_stream_tx *pull = s->in.pull;
	struct rio_reader *reader = &s->in.reader;
	struct kvec vec[RIO_STREAM_VECS];
	__u32 len = s->in.left;
	const void *from;
	unsigned int nr;
	void *to;

	if (!pull) {
		if (reader->start == reader->end)
			rio_stream_fill(s, false);
		rio_reader_take(reader, &len);
	} else if (reader->start != reader->end) {
		to = rio_payload_at(pull->payload, pull->len - s->in.left, &len);
		from = rio_reader_take(reader, &len);
		memcpy(to, from, len);
	} else {
		len = 0;
		nr = rio_stream_map(pull->payload, pull->len - s->in.left, pull->len, vec,
				    RIO_STREAM_VECS, &len);
		len = rio_stream_read(s, vec, nr, len);
	}
	s->in.left -= len;
	return len;
}

static void rio_stream_end_payload(struct rio_stream *s)
{
	struct rio_stream_tx *pull = s->in.pull;
	__u64 id;

	rio_stream_framed(s);
	if (!pull)
		return;
	id = pull->id;
	s->in.pull = NULL;
	s->in.pulled_at = s->in.heard_at;
	s->host->lock(s);
	s->host->count(s, RIO_STREAM_READS);
	s->out.moved_at = s->in.heard_at;
	rio_stream_free(s, pull);
	s->host->unlock(s);
	s->events->pulled(s->owner, id);
}

/* Return: whether a frame was handled. If not, the stream is empty or has failed. */
static bool rio_stream_next_frame(struct rio_stream *s)
{
	struct rio_frame_info f;
	const char *cause;

	do
		cause = rio_reader_next(&s->in.reader, s->limits.max_payload, &f);
	while (!cause && s->in.reader.missing && rio_stream_fill(s, s->in.exact));
	if (!cause && s->in.reader.missing)
		return false;
	cause = cause ?: rio_stream_take_frame(s, &f);
	if (cause) {
		s->host->lock(s);
		rio_stream_violation(s, cause);
		s->host->unlock(s);
	}
	return !cause;
}

/* Return: whether another turn is wanted at once. If not, the host has said that it has no more. */
bool rio_stream_receive(struct rio_stream *s)
{
	__u32 len, frames = 0, bytes = 0;

	while (!rio_stream_has_failed(s)) {
		if (frames == RIO_STREAM_TURN_FRAMES || bytes >= RIO_STREAM_TURN_BYTES)
			return true;
		if (!s->in.left) {
			if (!rio_stream_next_frame(s))
				break;
			frames++;
			continue;
		}
		len = rio_stream_take_payload(s);
		if (!len)
			break;
		bytes += len;
		if (!s->in.left)
			rio_stream_end_payload(s);
	}
	return false;
}
