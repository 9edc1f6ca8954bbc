/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Proof that an RDMA READ has reached its end.
 *
 * When a response arrives out of sequence after a retry, rxe completes the READ with
 * success and only then breaks the queue pair. The sink has part of the payload. So a
 * server marks the sink's last bytes before the READ. If the mark is still there
 * afterwards, either the READ fell short or the payload ends in those very bytes. A
 * second READ, over the opposite mark, tells which.
 */
#ifndef _RIO_PROTO_TAIL_H
#define _RIO_PROTO_TAIL_H

#include <rio/proto/base.h>

#define RIO_TAIL_MAX	8
#define RIO_MTU_MIN	256

/* The mark lies wholly in the last packet, whatever the MTU, and so in one page. */
static inline __u32 rio_tail_len(__u32 len)
{
	__u32 last = (len - 1) % RIO_MTU_MIN + 1;

	return last < RIO_TAIL_MAX ? last : RIO_TAIL_MAX;
}

static inline const char *rio_tail_text(bool second)
{
	return second ? "\x68\x2c\x71\x1e\x45\x3b\x57\x62" : "\x97\xd3\x8e\xe1\xba\xc4\xa8\x9d";
}

/* @end points just past the sink's @len bytes. */
static inline void rio_tail_mark(char *end, __u32 len, bool second)
{
	memcpy(end - rio_tail_len(len), rio_tail_text(second), rio_tail_len(len));
}

static inline bool rio_tail_is_marked(const char *end, __u32 len, bool second)
{
	return !memcmp(end - rio_tail_len(len), rio_tail_text(second), rio_tail_len(len));
}

#endif /* _RIO_PROTO_TAIL_H */
