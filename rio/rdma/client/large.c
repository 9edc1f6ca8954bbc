// SPDX-License-Identifier: GPL-2.0
/*
 * Large inline payloads. Copying up to 16 KiB costs less than a registration, a READ and an
 * invalidation. The copy is the second element of the SEND, and is free again at the send
 * completion, so a few buffers are enough. A message that finds none is advertised, and so
 * a connection can do without them when memory is short.
 */
#include <linux/slab.h>

#include "private.h"

static bool rio_large_alloc(struct ib_device *device, struct rio_large *large)
{
	large->data = kzalloc(RIO_LARGE_INLINE_MAX, GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (!large->data)
		return false;
	large->dma = ib_dma_map_single(device, large->data, RIO_LARGE_INLINE_MAX, DMA_TO_DEVICE);
	if (!ib_dma_mapping_error(device, large->dma))
		return true;
	kfree(large->data);
	return false;
}

void rio_larges_create(struct rio_rdma_conn *conn)
{
	unsigned int wanted = conn->depth / RIO_TXS_PER_LARGE;

	conn->larges = kcalloc(wanted, sizeof(*conn->larges), GFP_KERNEL | __GFP_NOWARN);
	while (conn->larges && conn->nr_larges < wanted &&
	       rio_large_alloc(conn->pd->device, &conn->larges[conn->nr_larges]))
		conn->nr_larges++;
}

void rio_larges_destroy(struct rio_rdma_conn *conn)
{
	unsigned int i;

	for (i = 0; i < conn->nr_larges; i++) {
		ib_dma_unmap_single(conn->pd->device, conn->larges[i].dma, RIO_LARGE_INLINE_MAX,
				    DMA_TO_DEVICE);
		kfree(conn->larges[i].data);
	}
	kfree(conn->larges);
}

/* The server has agreed to the feature. */
void rio_larges_enable(struct rio_rdma_conn *conn)
{
	unsigned int i;

	for (i = 0; i < conn->nr_larges; i++)
		list_add(&conn->larges[i].node, &conn->free_larges);
}

/* Copy @payload to a free buffer, and add that to the SEND of @tx. */
void rio_large_attach(struct rio_rdma_conn *conn, struct rio_tx *tx, const struct rio_buf *payload)
{
	struct rio_large *large = list_first_entry(&conn->free_larges, struct rio_large, node);
	struct ib_device *device = conn->pd->device;

	list_del(&large->node);
	ib_dma_sync_single_for_cpu(device, large->dma, payload->len, DMA_TO_DEVICE);
	rio_buf_read(payload, large->data, payload->len);
	ib_dma_sync_single_for_device(device, large->dma, payload->len, DMA_TO_DEVICE);
	tx->large = large;
	tx->sges[tx->wr.num_sge++] = (struct ib_sge) {
		.addr = large->dma, .length = payload->len, .lkey = conn->pd->local_dma_lkey,
	};
	rio_stat_inc(large_inline_sends);
}

void rio_large_detach(struct rio_rdma_conn *conn, struct rio_tx *tx)
{
	if (tx->large)
		list_add(&tx->large->node, &conn->free_larges);
	tx->large = NULL;
}
