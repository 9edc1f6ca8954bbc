// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Transmissions, and the owner's operations that queue them. A frame is built when it is
 * queued, and gets its grant when it leaves.
 */
#include "internal.h"

/* Return: NULL if the stream has failed, which leaves the caller nothing to do. */
struct rio_stream_tx *rio_stream_queue(struct rio_stream *s, enum rio_stream_queue queue,
				       struct rio_frame_info *f)
{
	struct rio_stream_tx *tx;

	if (s->out.nr_txs >= s->out.max_txs)
		rio_stream_violation(s, "it goes on sending and takes no answers");
	if (s->failed)
		return NULL;
	tx = s->host->alloc(s);
	if (!tx) {
		if (rio_stream_mark(s))
			s->host->log(s, "closed %s: out of memory", s->base.name);
		return NULL;
	}
	tx->payload = NULL;
	tx->len = 0;
	tx->wire_len = rio_frame_payload_offset(f);
	rio_frame_build((char *)tx + offsetof(struct rio_stream_tx, start), f);
	list_add_tail(&tx->node, &s->out.queues[queue]);
	if (!s->out.nr_txs++)
		s->out.moved_at = s->host->now(s);
	s->host->wake(s);
	return tx;
}

void rio_stream_free(struct rio_stream *s, struct rio_stream_tx *tx)
{
	list_del_init(&tx->node);
	rio_payload_put(tx->payload);
	s->out.nr_txs--;
	s->host->free(s, tx);
}

/* Empty the queues before @end. */
void rio_stream_drop(struct rio_stream *s, enum rio_stream_queue end)
{
	enum rio_stream_queue queue;
	struct rio_stream_tx *tx;

	for (queue = 0; queue < end; queue++)
		while ((tx = rio_stream_first(s, queue)))
			rio_stream_free(s, tx);
}

/*
 * Describe the bytes of @payload between two offsets in up to @room entries, and add as many as
 * fit to *@len. Return: how many entries that took.
 */
unsigned int rio_stream_map(struct rio_payload *payload, __u32 from, __u32 to, struct kvec *vec,
			    unsigned int room, __u32 *len)
{
	unsigned int nr;

	for (nr = 0; nr < room && from < to; nr++) {
		__u32 part = to - from;

		vec[nr].iov_base = rio_payload_at(payload, from, &part);
		vec[nr].iov_len = part;
		from += part;
		*len += part;
	}
	return nr;
}

static void rio_stream_hold(struct rio_stream_tx *tx, struct rio_payload *payload, __u32 len)
{
	rio_payload_get(payload);
	tx->payload = payload;
	tx->len = len;
}

static void rio_stream_end_region(struct rio_frame_info *f, struct rio_remote *region)
{
	f->flags |= RIO_FRAME_F_ENDS;
	f->ends = region->addr;
	region->len = 0;
}

void rio_stream_op_send(struct rio_srv_conn *base, const struct rio_srv_msg *msg)
{
	enum rio_stream_queue queue = msg->control ? RIO_STREAM_CONTROL : RIO_STREAM_SMALL;
	struct rio_stream *s = rio_stream_of(base);
	struct rio_frame_info f = {
		.type = RIO_FRAME_MESSAGE,
		.header_len = msg->header_len + msg->body_len,
		.payload_len = msg->len,
	};
	struct rio_stream_tx *tx;

	if (msg->ends && msg->ends->len)
		rio_stream_end_region(&f, msg->ends);
	s->host->lock(s);
	if (msg->len > RIO_INLINE_MAX) {
		f.flags |= RIO_FRAME_F_WRITTEN;
		queue = RIO_STREAM_LARGE;
		s->host->count(s, RIO_STREAM_WRITES);
	}
	tx = rio_stream_queue(s, queue, &f);
	if (tx) {
		memcpy(tx->header, msg->header, msg->header_len);
		if (msg->body_len)
			memcpy(tx->header + msg->header_len, msg->body, msg->body_len);
		if (msg->len)
			rio_stream_hold(tx, msg->payload, msg->len);
	}
	s->host->unlock(s);
}

void rio_stream_op_ack(struct rio_srv_conn *base, struct rio_remote *advert)
{
	struct rio_frame_info f = { .type = RIO_FRAME_READ_ACK };
	struct rio_stream *s = rio_stream_of(base);

	if (!advert->len)
		return;
	rio_stream_end_region(&f, advert);
	s->host->lock(s);
	if (rio_stream_queue(s, RIO_STREAM_CONTROL, &f))
		s->host->count(s, RIO_STREAM_READ_ACKS);
	s->host->unlock(s);
}

/* If the payload turns out to be next in the stream, the PULL is never sent. */
void rio_stream_op_pull(struct rio_srv_conn *base, __u64 id, const struct rio_remote *advert,
			struct rio_payload *payload)
{
	struct rio_frame_info f = { .type = RIO_FRAME_PULL, .ends = advert->addr };
	struct rio_stream *s = rio_stream_of(base);
	struct rio_stream_tx *tx;

	s->host->lock(s);
	tx = rio_stream_queue(s, RIO_STREAM_PULLS, &f);
	if (tx) {
		tx->id = id;
		rio_stream_hold(tx, payload, advert->len);
	}
	s->host->unlock(s);
}

bool rio_stream_op_withdraw(struct rio_srv_conn *base, __u64 id)
{
	struct rio_stream *s = rio_stream_of(base);
	struct rio_stream_tx *tx;
	bool found = false;

	s->host->lock(s);
	list_for_each_entry(tx, &s->out.queues[RIO_STREAM_PULLS], node) {
		found = tx->id == id;
		if (found) {
			rio_stream_free(s, tx);
			break;
		}
	}
	s->host->unlock(s);
	return found;
}
