/* SPDX-License-Identifier: GPL-2.0 */
/* Requests that have become too long for the connection. */
#ifndef _RIO_FUSE_SPLIT_H
#define _RIO_FUSE_SPLIT_H

#include <linux/bvec.h>
#include <rio/client.h>

struct rio_ioreq;

/**
 * struct rio_split - a read or write that goes in parts
 * @whole: its pages; empty while it goes in one piece
 * @pos: where in the file they start
 * @done: bytes that earlier parts have moved
 * @verifier: of the first part
 * @part: the one in flight
 */
struct rio_split {
	struct rio_buf whole;
	loff_t pos;
	u32 done;
	__le64 verifier;
	struct bio_vec part;
};

bool rio_split_shorten(struct rio_ioreq *req);
bool rio_split_advance(struct rio_ioreq *req);

#endif /* _RIO_FUSE_SPLIT_H */
