/* SPDX-License-Identifier: GPL-2.0 */
/* What makes rxe map memory as an adapter does, and keep an adapter's limits. */
#ifndef _ADAPTER_H
#define _ADAPTER_H

#include <rdma/ib_verbs.h>

/* dma.c */
struct device *adapter_dma_device(void);
struct ib_umem *adapter_umem_get(struct ib_device *device, unsigned long addr, size_t size,
				 int access);
struct page *adapter_dma_to_page(u64 addr);
void *adapter_reach_page(struct page *page);
void *adapter_inline_data(u64 addr);

/* queues.c */
void adapter_count_queues(struct ib_device_ops *ops);

/* model.c */
int adapter_register(struct ib_device *device, const char *name, struct device *dma_device);

#endif /* _ADAPTER_H */
