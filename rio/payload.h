/* SPDX-License-Identifier: GPL-2.0 */
/* The pages of a server's payloads. srv_conn.h declares the rest of their functions. */
#ifndef _RIO_PAYLOAD_H
#define _RIO_PAYLOAD_H

#include <linux/kref.h>
#include <rio/buf.h>

#include "srv_conn.h"

/**
 * struct rio_payload - a payload, shared by its request and by transfers of it
 * @ref: theirs
 * @freed: if set, told of the last put, with the payload's rio_payload_size()
 * @payer: passed to @freed
 * @buf: the pages, zeroed at first
 * @vec: private
 */
struct rio_payload {
	struct kref ref;
	void (*freed)(void *payer, u32 size);
	void *payer;
	struct rio_buf buf;
	struct bio_vec vec[];
};

struct rio_payload *rio_payload_alloc(u32 len);

#endif /* _RIO_PAYLOAD_H */
