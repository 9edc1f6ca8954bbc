// SPDX-License-Identifier: GPL-2.0
/*
 * Buffers for frames, which clients and servers take from one slab cache. Each
 * stays mapped for its device until it is freed.
 */
#include <linux/slab.h>

#include <rio/wire.h>

#include "rio/hooks.h"
#include "rio/rdma/frame.h"

static struct kmem_cache *rio_frame_cache;

int rio_frame_alloc(struct ib_pd *pd, struct rio_frame_buf *buf, enum dma_data_direction dir)
{
	struct ib_device *device = pd->device;
	void *data = rio_step_alloc(kmem_cache_zalloc(rio_frame_cache, GFP_KERNEL));

	if (!data)
		return -ENOMEM;
	buf->sge.addr = ib_dma_map_single(device, data, RIO_FRAME_MAX, dir);
	if (ib_dma_mapping_error(device, buf->sge.addr)) {
		kmem_cache_free(rio_frame_cache, data);
		return -ENOMEM;
	}
	buf->sge.length = RIO_FRAME_MAX;
	buf->sge.lkey = pd->local_dma_lkey;
	buf->data = data;
	return 0;
}

void rio_frame_free(struct ib_pd *pd, struct rio_frame_buf *buf, enum dma_data_direction dir)
{
	if (!buf->data)
		return;
	ib_dma_unmap_single(pd->device, buf->sge.addr, RIO_FRAME_MAX, dir);
	kmem_cache_free(rio_frame_cache, buf->data);
}

int rio_frame_cache_init(void)
{
	BUILD_BUG_ON(sizeof(struct rio_frame) + 2 * sizeof(struct rio_region) + RIO_HEADER_MAX +
		     RIO_INLINE_MAX > RIO_FRAME_MAX);

	/* No two frames share a cache line, which DMA may not keep coherent. */
	rio_frame_cache = kmem_cache_create("rio_frame", RIO_FRAME_MAX, dma_get_cache_alignment(),
					    SLAB_HWCACHE_ALIGN, NULL);
	return rio_frame_cache ? 0 : -ENOMEM;
}

void rio_frame_cache_exit(void)
{
	kmem_cache_destroy(rio_frame_cache);
}
