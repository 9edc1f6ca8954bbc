/* SPDX-License-Identifier: GPL-2.0 */
/* The memory into which each worker reads FUSE's requests. */
#ifndef RIOFS_BUFFER_H
#define RIOFS_BUFFER_H

#include <sys/queue.h>

#include "session.h"

#define REQUEST_MAX	(MAX_IO + 4096)

struct buffer {
	LIST_ENTRY(buffer) entry;
	void *mem;			/* REQUEST_MAX bytes */
};

/* Returns 0 or -ENOMEM. */
int buffer_init(struct buffer *b);
void buffer_destroy(struct buffer *b);
/* Call it before FUSE can send a WRITE. */
void buffers_expect_writes(void);

#endif
