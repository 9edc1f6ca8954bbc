// SPDX-License-Identifier: GPL-2.0
/*
 * What clients and servers both have to allow for in a device.
 */
#include <linux/delay.h>

#include "rio/rdma/device.h"

#define RIO_DESTROY_RETRY_MS	500

/* Whether mappings go through the kernel's bounce pool. Nothing else limits their size. */
bool rio_device_bounces(struct ib_device *device)
{
	return !ib_uses_virt_dma(device) && dma_max_mapping_size(device->dma_device) != SIZE_MAX;
}

/*
 * Destroy the queue pair of @id, which has a completion queue to itself. If the firmware
 * does not answer, the queue pair may still reach memory, and nothing can be given back.
 * So this waits until it does, or until the driver has reset the device.
 */
void rio_device_destroy_qp(struct rdma_cm_id *id)
{
	struct ib_qp *qp = id->qp;
	struct ib_cq *cq = qp->send_cq;

	/* It keeps a failure to itself. */
	rdma_destroy_qp(id);
	if (!atomic_read(&cq->usecnt))
		return;
	pr_err_ratelimited("%pISpc: %s cannot destroy the queue pair; waiting until it can\n",
			   &id->route.addr.dst_addr, dev_name(&id->device->dev));
	do {
		msleep(RIO_DESTROY_RETRY_MS);
	} while (ib_destroy_qp(qp));
}
