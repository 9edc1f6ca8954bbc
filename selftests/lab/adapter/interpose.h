/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Comes before each of rxe's files, and diverts the few calls in which rxe takes
 * a DMA address for a virtual one. No patch is needed, so point releases can move.
 */
#ifndef _ADAPTER_INTERPOSE_H
#define _ADAPTER_INTERPOSE_H

/* The declarations have to come before the names change. */
#include "rxe.h"
#include <linux/highmem.h>

#include "adapter.h"

#define ib_register_device	adapter_register
#define ib_umem_get		adapter_umem_get
#define ib_virt_dma_to_page	adapter_dma_to_page
#define ib_virt_dma_to_ptr	adapter_inline_data
#define kmap_local_page		adapter_reach_page

#endif /* _ADAPTER_INTERPOSE_H */
