/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What a stream's files use of each other. Each calls only those listed before it. */
#ifndef _RIO_TCP_STREAM_INTERNAL_H
#define _RIO_TCP_STREAM_INTERNAL_H

#include "stream.h"

#define rio_stream_of(ptr)	container_of(ptr, struct rio_stream, base)

static inline struct rio_stream_tx *rio_stream_first(struct rio_stream *s,
						     enum rio_stream_queue queue)
{
	return list_first_entry_or_null(&s->out.queues[queue], struct rio_stream_tx, node);
}

/* Whether a payload is arriving that nothing takes. */
static inline bool rio_stream_is_dropping(const struct rio_stream *s)
{
	return s->in.left && !s->in.pull;
}

/* fail.c; all need the lock */
bool rio_stream_mark(struct rio_stream *s);
void rio_stream_violation(struct rio_stream *s, const char *cause);
void rio_stream_time_out(struct rio_stream *s, const char *what, __u32 ms);

/* queue.c; the first three need the lock */
struct rio_stream_tx *rio_stream_queue(struct rio_stream *s, enum rio_stream_queue queue,
				       struct rio_frame_info *f);
void rio_stream_free(struct rio_stream *s, struct rio_stream_tx *tx);
void rio_stream_drop(struct rio_stream *s, enum rio_stream_queue end);
unsigned int rio_stream_map(struct rio_payload *payload, __u32 from, __u32 to, struct kvec *vec,
			    unsigned int room, __u32 *len);
void rio_stream_op_send(struct rio_srv_conn *base, const struct rio_srv_msg *msg);
void rio_stream_op_ack(struct rio_srv_conn *base, struct rio_remote *advert);
void rio_stream_op_pull(struct rio_srv_conn *base, __u64 id, const struct rio_remote *advert,
			struct rio_payload *payload);
bool rio_stream_op_withdraw(struct rio_srv_conn *base, __u64 id);

#endif /* _RIO_TCP_STREAM_INTERNAL_H */
