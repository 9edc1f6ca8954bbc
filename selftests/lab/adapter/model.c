// SPDX-License-Identifier: GPL-2.0
/*
 * The limits and the refusals of four adapters, as their drivers in Linux 6.12 and
 * rdma-core 56 have them. Where a driver asks the firmware, the value is a usual one.
 * The link stays RoCE, even for an adapter that speaks iWARP.
 */
#include "rxe.h"
#include "rxe_queue.h"

#include <linux/module.h>
#include <linux/pci_ids.h>
#include <linux/sizes.h>

#include "adapter.h"

/**
 * struct model - one adapter
 * @name: its driver's
 * @vendor: its PCI vendor
 * @send_sges: in a SEND or a WRITE
 * @read_sges: in a READ
 * @receive_sges: in a receive
 * @max_sgl_rd: above this many, a READ is to have a region as its sink
 * @read_depth: in each direction
 * @region_pages: in a fast registration
 * @page_sizes: of a region. Any other is taken for 4 KiB.
 * @inline_max: bytes
 * @no_srq: it has no shared receive queues. None of them can resize one.
 * @no_user_invalidate: its library cannot post a SEND_WITH_INV
 */
struct model {
	const char *name;
	u32 vendor;
	int send_sges;
	int read_sges;
	int receive_sges;
	u32 max_sgl_rd;
	int read_depth;
	unsigned int region_pages;
	u64 page_sizes;
	int inline_max;
	bool no_srq;
	bool no_user_invalidate;
};

static const struct model models[] = {
	{
		.name = "mlx5", .vendor = PCI_VENDOR_ID_MELLANOX,
		.send_sges = 30, .read_sges = 30, .receive_sges = 32, .max_sgl_rd = 3,
		.read_depth = 16, .region_pages = 65536, .page_sizes = ~(u64)(SZ_4K - 1),
		.inline_max = 256,
	}, {
		.name = "bnxt_re", .vendor = PCI_VENDOR_ID_BROADCOM,
		.send_sges = 6, .read_sges = 6, .receive_sges = 6,
		.read_depth = 126, .region_pages = 512, .page_sizes = SZ_2G - SZ_4K,
		.inline_max = 96, .no_user_invalidate = true,
	}, {
		.name = "irdma", .vendor = PCI_VENDOR_ID_INTEL,
		.send_sges = 13, .read_sges = 13, .receive_sges = 13,
		.read_depth = 127, .region_pages = 262144, .page_sizes = SZ_4K | SZ_2M | SZ_1G,
		.inline_max = 101, .no_srq = true,
	}, {
		.name = "cxgb4", .vendor = PCI_VENDOR_ID_CHELSIO,
		.send_sges = 17, .read_sges = 1, .receive_sges = 4,
		.read_depth = 32, .region_pages = 128, .page_sizes = SZ_256M - SZ_4K,
		.inline_max = 256,
	},
};

static char *adapter = "";
module_param(adapter, charp, 0444);
MODULE_PARM_DESC(adapter, "Whose limits to keep; rxe's own by default");

static bool stuck;
module_param(stuck, bool, 0644);
MODULE_PARM_DESC(stuck, "The firmware neither stops nor destroys the kernel's queue pairs");

static const struct model *model;
static struct ib_device_ops rxe_ops;

static bool is_stuck(const struct ib_qp *qp)
{
	return READ_ONCE(stuck) && qp->qp_type == IB_QPT_RC && !qp->uobject;
}

static int model_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			   struct ib_udata *udata)
{
	if (is_stuck(qp) && mask & IB_QP_STATE && attr->qp_state == IB_QPS_ERR)
		return -ETIMEDOUT;
	return rxe_ops.modify_qp(qp, attr, mask, udata);
}

static int model_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	return is_stuck(qp) ? -ETIMEDOUT : rxe_ops.destroy_qp(qp, udata);
}

/* A program writes to its send queue itself, and then rings. */
static bool user_invalidates(struct rxe_queue *sq)
{
	u32 end = queue_get_producer(sq, QUEUE_TYPE_FROM_CLIENT) & sq->index_mask;
	u32 i = queue_get_consumer(sq, QUEUE_TYPE_FROM_CLIENT) & sq->index_mask;

	for (; i != end; i = queue_next_index(sq, i)) {
		const struct rxe_send_wqe *wqe = queue_addr_from_index(sq, i);

		if (wqe->wr.opcode == IB_WR_SEND_WITH_INV)
			return true;
	}
	return false;
}

static int model_post_send(struct ib_qp *ibqp, const struct ib_send_wr *first,
			   const struct ib_send_wr **bad)
{
	struct rxe_qp *qp = to_rqp(ibqp);
	const struct ib_send_wr *wr;

	*bad = first;
	if (qp->is_user && model->no_user_invalidate && user_invalidates(qp->sq.queue)) {
		rxe_qp_error(qp);
		return -EOPNOTSUPP;
	}
	for (wr = first; wr; wr = wr->next)
		if (WARN_ONCE(wr->opcode == IB_WR_RDMA_READ && wr->num_sge > model->read_sges,
			      "adapter: a READ with %d SGEs\n", wr->num_sge))
			return -EINVAL;
	return rxe_ops.post_send(ibqp, first, bad);
}

static struct ib_mr *model_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	struct ib_mr *mr;

	if (pages > model->region_pages)
		return ERR_PTR(-EINVAL);
	/* With the wrong page size, an access looks past the end of the list. */
	mr = rxe_ops.alloc_mr(pd, type, pages * (PAGE_SIZE / SZ_4K));
	if (!IS_ERR(mr))
		to_rmr(mr)->max_allowed_buf = pages;
	return mr;
}

static int model_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int nents,
			   unsigned int *offset)
{
	int ret = rxe_ops.map_mr_sg(mr, sg, nents, offset);

	if (!(mr->page_size & model->page_sizes)) {
		mr->page_size = SZ_4K;
		to_rmr(mr)->page_shift = ilog2(SZ_4K);
	}
	return ret;
}

static int model_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *init,
			    struct ib_udata *udata)
{
	return model->no_srq ? -EOPNOTSUPP : rxe_ops.create_srq(srq, init, udata);
}

static int model_modify_srq(struct ib_srq *srq, struct ib_srq_attr *attr,
			    enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	return mask & IB_SRQ_MAX_WR ? -EINVAL : rxe_ops.modify_srq(srq, attr, mask, udata);
}

static void model_apply(struct rxe_dev *rxe)
{
	struct ib_device_ops *ops = &rxe->ib_dev.ops;
	struct ib_device_attr *attr = &rxe->attr;

	attr->vendor_id = model->vendor;
	attr->max_send_sge = model->send_sges;
	attr->max_sge_rd = model->read_sges;
	attr->max_recv_sge = model->receive_sges;
	attr->max_sgl_rd = model->max_sgl_rd;
	attr->max_qp_rd_atom = model->read_depth;
	attr->max_qp_init_rd_atom = model->read_depth;
	attr->max_fast_reg_page_list_len = model->region_pages;
	attr->page_size_cap = model->page_sizes;
	attr->device_cap_flags &= ~(u64)IB_DEVICE_SRQ_RESIZE;
	if (model->no_srq)
		attr->max_srq = 0;
	rxe->max_inline_data = model->inline_max;

	ops->post_send = model_post_send;
	ops->alloc_mr = model_alloc_mr;
	ops->map_mr_sg = model_map_mr_sg;
	ops->create_srq = model_create_srq;
	ops->modify_srq = model_modify_srq;
}

/* Takes the place of ib_register_device(), once rxe has filled in @device. */
int adapter_register(struct ib_device *device, const char *name, struct device *dma_device)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(models); i++)
		if (!strcmp(adapter, models[i].name))
			model = &models[i];
	dma_device = adapter_dma_device();
	if (!dma_device || (*adapter && !model)) {
		pr_err("there is no %s\n", dma_device ? "such adapter" : "pci-testdev");
		return -ENODEV;
	}

	rxe_ops = device->ops;
	device->ops.modify_qp = model_modify_qp;
	device->ops.destroy_qp = model_destroy_qp;
	if (model)
		model_apply(to_rdev(device));
	adapter_count_queues(&device->ops);
	return ib_register_device(device, name, dma_device);
}
