/* SPDX-License-Identifier: GPL-2.0 */
/* Memory for one frame of any size, mapped for a device. */
#ifndef _RIO_FRAME_H
#define _RIO_FRAME_H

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

#endif /* _RIO_FRAME_H */
