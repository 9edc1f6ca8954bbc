// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Sending, in batches: control frames, pulls, small replies, and at most one large reply. The
 * next batch is chosen when the socket has all of this one, so no frame waits behind two
 * large payloads.
 */
#include "internal.h"

/* Each takes two entries of a vector, and one is left for the large reply. */
#define RIO_STREAM_BATCH_MAX	(RIO_STREAM_VECS / 2 - 2)
/* The bytes that may be sent before receiving has its turn. */
#define RIO_STREAM_TURN_BYTES	RIO_PAYLOAD_MAX

static __u32 rio_stream_tx_len(const struct rio_stream_tx *tx)
{
	return tx->wire_len + (tx->start.type == RIO_FRAME_PULL ? 0 : tx->len);
}

/* Move up to @max frames from @queue to the batch. Return: how many there were credits for. */
static unsigned int rio_stream_take(struct rio_stream *s, enum rio_stream_queue queue,
				    unsigned int max)
{
	struct rio_stream_tx *tx;
	unsigned int nr;

	for (nr = 0; nr < max && (tx = rio_stream_first(s, queue)); nr++) {
		if (queue != RIO_STREAM_PULLS) {
			if (!rio_credits_may_send(&s->credits, queue == RIO_STREAM_CONTROL))
				break;
			tx->start.credits = __cpu_to_le16(rio_credits_spend(&s->credits));
			s->out.answer_due = false;
		}
		list_move_tail(&tx->node, &s->out.queues[RIO_STREAM_BATCH]);
	}
	return nr;
}

/* A ping, a ping's answer, or a grant that no other frame has carried. */
static void rio_stream_take_credit(struct rio_stream *s)
{
	struct rio_frame_info f = { .type = RIO_FRAME_CREDIT };
	struct rio_stream_out *out = &s->out;

	if (!(out->ping_due || out->answer_due || rio_credits_update_due(&s->credits)) ||
	    !rio_credits_may_send(&s->credits, true))
		return;
	if (out->ping_due) {
		f.flags = RIO_FRAME_F_PING;
		s->host->count(s, RIO_STREAM_PINGS);
	}
	f.credits = rio_credits_spend(&s->credits);
	out->ping_due = false;
	out->answer_due = false;
	rio_stream_queue(s, RIO_STREAM_BATCH, &f);
}

/*
 * No reply passes a control frame, which may be its READ_ACK. And while a payload is being
 * dropped the client is still sending it, so nothing goes that could end its advert or pull it.
 */
static void rio_stream_choose(struct rio_stream *s)
{
	unsigned int room = RIO_STREAM_BATCH_MAX;

	if (s->out.ping_due)
		rio_stream_take_credit(s);
	if (!rio_stream_is_dropping(s)) {
		room -= rio_stream_take(s, RIO_STREAM_CONTROL, room);
		room -= rio_stream_take(s, RIO_STREAM_PULLS, room);
		if (!rio_stream_first(s, RIO_STREAM_CONTROL)) {
			rio_stream_take(s, RIO_STREAM_SMALL, room);
			rio_stream_take(s, RIO_STREAM_LARGE, 1);
		}
	}
	rio_stream_take_credit(s);
}

/* The socket has all of @tx. */
static void rio_stream_retire(struct rio_stream *s, struct rio_stream_tx *tx)
{
	if (tx->start.type != RIO_FRAME_CREDIT)
		s->out.moved_at = s->host->now(s);
	if (tx->start.type != RIO_FRAME_PULL) {
		rio_stream_free(s, tx);
		return;
	}
	if (!rio_stream_first(s, RIO_STREAM_AWAITED))
		s->in.pulled_at = s->out.moved_at;
	list_move_tail(&tx->node, &s->out.queues[RIO_STREAM_AWAITED]);
}

/* The socket has taken @len more bytes. Return: whether there is anything to send next. */
static bool rio_stream_advance(struct rio_stream *s, __u32 len)
{
	struct rio_stream_tx *tx;

	s->out.sent += len;
	s->host->lock(s);
	while ((tx = rio_stream_first(s, RIO_STREAM_BATCH)) &&
	       s->out.sent >= rio_stream_tx_len(tx)) {
		s->out.sent -= rio_stream_tx_len(tx);
		rio_stream_retire(s, tx);
	}
	if (!tx)
		rio_stream_choose(s);
	s->host->unlock(s);
	return rio_stream_is_blocked(s) && !rio_stream_has_failed(s);
}

/* Offer the socket as much of the batch as a vector holds. Return: the bytes that it took. */
static __u32 rio_stream_write(struct rio_stream *s)
{
	__u32 skip = s->out.sent, len = 0, total = 0;
	struct kvec vec[RIO_STREAM_VECS];
	struct rio_stream_tx *tx;
	unsigned int nr = 0;

	list_for_each_entry(tx, &s->out.queues[RIO_STREAM_BATCH], node) {
		total += rio_stream_tx_len(tx) - skip;
		if (skip < tx->wire_len && nr < RIO_STREAM_VECS) {
			vec[nr].iov_base = (char *)tx + offsetof(typeof(*tx), start) + skip;
			vec[nr].iov_len = tx->wire_len - skip;
			len += vec[nr++].iov_len;
		}
		nr += rio_stream_map(tx->payload, skip - min(skip, tx->wire_len),
				     rio_stream_tx_len(tx) - tx->wire_len, vec + nr,
				     RIO_STREAM_VECS - nr, &len);
		skip = 0;
	}
	return s->host->send(s, vec, nr, len, len < total);
}

/* Return: whether another turn is wanted at once. If not, see rio_stream_is_blocked(). */
bool rio_stream_send(struct rio_stream *s)
{
	__u32 len = 0, bytes = 0;

	while (rio_stream_advance(s, len)) {
		if (bytes >= RIO_STREAM_TURN_BYTES)
			return true;
		len = rio_stream_write(s);
		if (!len)
			break;
		bytes += len;
	}
	return false;
}
