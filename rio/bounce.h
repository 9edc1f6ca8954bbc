/* SPDX-License-Identifier: GPL-2.0 */
/* Bounce buffers, which stand in for pages that a transport cannot use as they are. */
#ifndef _RIO_BOUNCE_H
#define _RIO_BOUNCE_H

#include <rio/buf.h>

bool rio_buf_mappable(const struct rio_buf *buf, unsigned int max_pages);
int rio_bounce_alloc(struct rio_buf *bounce, u32 len, gfp_t gfp);
void rio_bounce_free(struct rio_buf *bounce);
void rio_bounce_fill(const struct rio_buf *bounce, const struct rio_buf *from);
void rio_bounce_drain(const struct rio_buf *bounce, const struct rio_buf *to, u32 len);

#endif /* _RIO_BOUNCE_H */
