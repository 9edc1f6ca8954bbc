/* SPDX-License-Identifier: GPL-2.0 */
/* What clients and servers both have to allow for in a device. */
#ifndef _RIO_DEVICE_H
#define _RIO_DEVICE_H

#include <rdma/rdma_cm.h>

bool rio_device_bounces(struct ib_device *device);
void rio_device_destroy_qp(struct rdma_cm_id *id);

#endif /* _RIO_DEVICE_H */
