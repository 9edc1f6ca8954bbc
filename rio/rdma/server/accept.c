// SPDX-License-Identifier: GPL-2.0
/*
 * From a connect request to its accept.
 *
 * A queue pair joins a shared receive queue for good, before its peer has proven
 * anything, and only the overflow of its own completion queue stops a peer that
 * ignores its credits. So for each unproven peer the shared queue holds a
 * surety: as many receives as that peer could take. Sureties are few, and a
 * link that gets none has a receive queue of its own.
 */
#include <linux/slab.h>
#include <rdma/ib_cm.h>
#include <rdma/rw.h>

#include "private.h"

#define RIO_SURETIES_MAX	4
/* Completions that ib_core has taken off the queue and not yet handled. */
#define RIO_POLL_BATCH		16
#define RIO_READS_MAX		8
#define RIO_SGES_MAX		16
#define RIO_PAYLOAD_PAGES	((unsigned int)(RIO_PAYLOAD_MAX / PAGE_SIZE))

static int rio_link_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rio_link *link = id->context;

	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		WRITE_ONCE(link->established, true);
	else
		rio_link_close(link);
	return 0;
}

static void rio_link_qp_event(struct ib_event *event, void *context)
{
	struct rio_link *link = context;

	/* On a shared queue no flushed receive tells of a broken queue pair. */
	if (event->event == IB_EVENT_QP_LAST_WQE_REACHED) {
		complete_all(&link->last_wqe);
		rio_link_close(link);
	}
}

static unsigned int rio_link_nr_sges(const struct ib_device *device)
{
	return min(device->attrs.max_send_sge, RIO_SGES_MAX);
}

/* What does not fit waits for a completion, so only the largest transfer must. */
static unsigned int rio_link_sq_size(const struct rio_link *link)
{
	const struct ib_device *device = link->id->device;
	unsigned int sges = rio_link_nr_sges(device);
	unsigned int transfer;

	if (!rio_link_is_iwarp(link))
		sges = min_t(unsigned int, sges, device->attrs.max_sge_rd);
	transfer = DIV_ROUND_UP(RIO_PAYLOAD_PAGES, sges);	/* its WRITEs or READs */
	transfer += 2;		/* a sink's LOCAL_INV and REG_MR, or the SEND */
	return 2 * transfer + 32;	/* two of them, and small frames between */
}

static int rio_link_join_rxq(struct rio_link *link)
{
	const struct rio_links_config *config = &link->links->config;
	unsigned int surety = config->trusting ? 0 : link->cq->cqe + 1 + RIO_POLL_BATCH;
	struct ib_device *device = link->id->device;
	struct rio_links *links = link->links;
	int err;

	mutex_lock(&links->lock);
	if (!config->no_shared_receives && links->nr_sureties < RIO_SURETIES_MAX)
		link->rxq = rio_rxq_shared(links, device, surety + RIO_CREDITS_MIN);
	err = link->rxq ? rio_rxq_promise(link->rxq, surety) : 0;
	if (link->rxq && surety && !err) {
		link->surety = surety;
		links->nr_sureties++;
	}
	mutex_unlock(&links->lock);

	if (!link->rxq)
		link->rxq = rio_rxq_private(links, device, link->window_max);
	return link->rxq ? err : -ENOMEM;
}

/* The link is proven, or gone. */
void rio_link_end_surety(struct rio_link *link)
{
	struct rio_links *links = link->links;

	mutex_lock(&links->lock);
	links->nr_unproven--;
	rio_stat_dec(server_handshakes);
	if (link->surety) {
		rio_rxq_withdraw(link->rxq, link->surety);
		links->nr_sureties--;
	}
	mutex_unlock(&links->lock);
}

static int rio_link_create_qp(struct rio_link *link)
{
	struct rdma_cm_id *id = link->id;
	struct ib_qp_init_attr attr = {
		.event_handler = rio_link_qp_event,
		.qp_context = link,
		.send_cq = link->cq,
		.recv_cq = link->cq,
		.srq = link->rxq->srq,
		.cap.max_send_wr = link->sq_room + 1,	/* the drain's marker */
		.cap.max_send_sge = rio_link_nr_sges(id->device),
		.cap.max_rdma_ctxs = link->read_depth *
				     rdma_rw_mr_factor(id->device, id->port_num, RIO_PAYLOAD_PAGES),
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = id->port_num,
	};
	int err;

	if (!attr.srq) {
		attr.cap.max_recv_wr = link->window_max + 1;	/* ib_drain_rq() */
		attr.cap.max_recv_sge = 1;
	} else if (rio_link_is_iwarp(link)) {
		struct ib_pd *pd = rio_step_ptr(ib_alloc_pd(id->device, 0));

		if (IS_ERR(pd))
			return PTR_ERR(pd);
		link->pd = pd;
	}
	err = rio_step(rdma_create_qp(id, link->pd ?: link->rxq->pd, &attr));
	if (!err && !attr.srq)
		link->rxq->qp = id->qp;
	return err;
}

/* On failure the part that exists is left for the teardown. */
static int rio_link_create_queues(struct rio_link *link)
{
	struct ib_cq *cq;
	int err;

	/* A flush completes every work request, and each drain adds one. */
	cq = rio_step_ptr(ib_alloc_cq_any(link->id->device, link,
					  link->sq_room + 1 + link->window_max + 1,
					  IB_POLL_WORKQUEUE));
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	link->cq = cq;
	err = rio_link_join_rxq(link) ?: rio_link_create_qp(link) ?:
	      rio_rxq_promise(link->rxq, RIO_CREDITS_MIN);
	if (err)
		return err;
	link->window = RIO_CREDITS_MIN;
	rio_stat_add(server_credits, RIO_CREDITS_MIN);
	return 0;
}

/* @param gives the READ depths from this side's point of view. */
static void rio_link_agree(struct rio_link *link, const struct rio_terms *asked,
			   const struct rdma_conn_param *param)
{
	const struct rio_links_config *config = &link->links->config;
	const struct ib_device_attr *attr = &link->id->device->attrs;
	struct rio_terms terms = {
		.max_payload = min(asked->max_payload, config->max_payload),
		.keepalive_ms = min(asked->keepalive_ms, config->keepalive_ms),
		.credits = RIO_CREDITS_MIN,
		.max_credits = min_t(u32, config->depth, attr->max_qp_wr - 1),
	};

	link->info.peer = link->id->route.addr.dst_addr;
	memcpy(&link->info.request, param->private_data, sizeof(link->info.request));
	rio_connect_build(&link->info.accept, &terms);
	rio_credits_init(&link->credits, terms.credits, asked->credits, asked->max_credits);
	link->window_goal = terms.credits;
	link->window_max = terms.max_credits;
	link->sq_room = rio_link_sq_size(link);
	link->read_depth = min3((int)param->initiator_depth, attr->max_qp_init_rd_atom,
				RIO_READS_MAX);
}

static int rio_link_accept(struct rio_link *link, const struct rdma_conn_param *asked)
{
	const struct rio_links_config *config = &link->links->config;
	struct rdma_conn_param param = {
		.private_data = &link->info.accept,
		.private_data_len = sizeof(link->info.accept),
		.initiator_depth = link->read_depth,
		/* Clients read nothing, but iWARP may open with a READ of no bytes. */
		.responder_resources = !!asked->responder_resources,
	};

	link->owner = config->ops->accepting(config->arg, link);
	if (!link->owner)
		return -ENOMEM;
	return rio_link_create_queues(link) ?: rio_step(rdma_accept(link->id, &param));
}

static void rio_reject(struct rio_links *links, struct rdma_cm_id *id, enum rio_refusal reason)
{
	struct rio_reject wire;

	rio_stat_inc(server_refusals);
	if (reason != RIO_REFUSE_STOPPING)
		rio_links_warn(links, "refused %pISpc: %s", &id->route.addr.dst_addr,
			       rio_refusal_text(reason));
	rio_reject_build(&wire, reason);
	rdma_reject(id, &wire, sizeof(wire), IB_CM_REJ_CONSUMER_DEFINED);
}

static struct rio_link *rio_link_alloc(struct rio_links *links, struct rdma_cm_id *id)
{
	struct rio_link *link = rio_step_alloc(kzalloc(sizeof(*link), GFP_KERNEL));
	unsigned int i;

	if (!link)
		return NULL;
	link->links = links;
	link->id = id;
	INIT_DELAYED_WORK(&link->work, rio_link_work);
	init_completion(&link->last_wqe);
	init_completion(&link->marked);
	mutex_init(&link->lock);
	link->deadline = jiffies + msecs_to_jiffies(links->config.handshake_ms);
	link->heard = jiffies;
	link->called = jiffies;
	for (i = 0; i < RIO_NR_OP_QUEUES; i++)
		INIT_LIST_HEAD(&link->ops[i]);
	return link;
}

static enum rio_refusal rio_link_enter(struct rio_link *link)
{
	enum rio_refusal reason = RIO_REFUSE_NONE;
	struct rio_links *links = link->links;

	mutex_lock(&links->lock);
	if (links->stopping) {
		reason = RIO_REFUSE_STOPPING;
	} else if (links->nr_unproven >= links->config.max_handshakes) {
		reason = RIO_REFUSE_LIMIT;
	} else {
		links->nr_unproven++;
		list_add_tail(&link->node, &links->links);
		rio_stat_inc(server_connections);
		rio_stat_inc(server_handshakes);
	}
	mutex_unlock(&links->lock);
	return reason;
}

/* Return: 0 if a link has taken @id, which otherwise the connection manager destroys. */
int rio_link_request(struct rio_links *links, struct rdma_cm_id *id,
		     const struct rdma_conn_param *param)
{
	struct rio_link *link = NULL;
	enum rio_refusal reason;
	struct rio_terms asked;

	reason = rio_connect_parse(param->private_data, param->private_data_len, &asked);
	if (reason)
		goto reject;
	reason = RIO_REFUSE_RESOURCES;
	link = rio_link_alloc(links, id);
	if (!link)
		goto reject;
	rio_link_agree(link, &asked, param);

	mutex_lock(&link->lock);
	reason = rio_link_enter(link);
	if (reason)
		goto unlock;
	id->context = link;
	id->event_handler = rio_link_event;
	if (rio_link_accept(link, param)) {
		rio_reject(links, id, RIO_REFUSE_RESOURCES);
		rio_link_close(link);
	}
	queue_delayed_work(links->wq, &link->work, RIO_LINK_TICK);
	mutex_unlock(&link->lock);
	return 0;

unlock:
	mutex_unlock(&link->lock);
reject:
	rio_reject(links, id, reason);
	kfree(link);
	return -ECONNREFUSED;
}
