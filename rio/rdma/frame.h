/* SPDX-License-Identifier: GPL-2.0 */
/* Memory for one frame of any size, mapped for a device. */
#ifndef _RIO_FRAME_H
#define _RIO_FRAME_H

#include <linux/uio.h>
#include <rdma/ib_verbs.h>

struct rio_frame_buf {
	void *data;
	struct ib_sge sge;
};

int rio_frame_alloc(struct ib_pd *pd, struct rio_frame_buf *buf, enum dma_data_direction dir);
/* @buf may be empty. */
void rio_frame_free(struct ib_pd *pd, struct rio_frame_buf *buf, enum dma_data_direction dir);

int rio_frame_cache_init(void);
void rio_frame_cache_exit(void);

static inline void rio_header_gather(void *to, const struct kvec header[2])
{
	memcpy(to, header[0].iov_base, header[0].iov_len);
	if (header[1].iov_len)
		memcpy(to + header[0].iov_len, header[1].iov_base, header[1].iov_len);
}

#endif /* _RIO_FRAME_H */
