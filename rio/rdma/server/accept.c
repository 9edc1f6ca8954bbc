// SPDX-License-Identifier: GPL-2.0
/*
 * From a connect request to its accept.
 */
#include <linux/slab.h>
#include <rdma/ib_cm.h>

#include "private.h"

#define RIO_READS_MAX		8
#define RIO_SGES_MAX		16
#define RIO_PAYLOAD_PAGES	((unsigned int)(RIO_PAYLOAD_MAX / PAGE_SIZE))

static int rio_rdma_srv_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rio_rdma_srv *conn = id->context;

	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		WRITE_ONCE(conn->established, true);
	else
		rio_rdma_srv_close(conn);
	return 0;
}

static void rio_rdma_srv_qp_event(struct ib_event *event, void *context)
{
	struct rio_rdma_srv *conn = context;

	/* On a shared queue no flushed receive tells of a broken queue pair. */
	if (event->event == IB_EVENT_QP_LAST_WQE_REACHED) {
		complete_all(&conn->last_wqe);
		rio_rdma_srv_close(conn);
	}
}

static unsigned int rio_rdma_srv_nr_sges(const struct ib_device *device)
{
	return min(device->attrs.max_send_sge, RIO_SGES_MAX);
}

/* What does not fit waits for a completion, so only the largest transfer must. */
static unsigned int rio_rdma_srv_sq_size(const struct rio_rdma_srv *conn)
{
	const struct ib_device *device = conn->id->device;
	unsigned int sges = rio_rdma_srv_nr_sges(device);
	unsigned int transfer;

	if (!rio_rdma_srv_is_iwarp(conn))
		sges = min_t(unsigned int, sges, device->attrs.max_sge_rd);
	transfer = DIV_ROUND_UP(RIO_PAYLOAD_PAGES, sges);	/* its WRITEs or READs */
	transfer += 2;		/* a sink's LOCAL_INV and REG_MR, or the SEND */
	return 2 * transfer + 32;	/* two of them, and small frames between */
}

static int rio_rdma_srv_create_qp(struct rio_rdma_srv *conn)
{
	struct rdma_cm_id *id = conn->id;
	struct ib_qp_init_attr attr = {
		.event_handler = rio_rdma_srv_qp_event,
		.qp_context = conn,
		.send_cq = conn->cq,
		.recv_cq = conn->cq,
		.srq = conn->rxq->srq,
		.cap.max_send_wr = conn->sq_room + 1,	/* the drain's marker */
		.cap.max_send_sge = rio_rdma_srv_nr_sges(id->device),
		.cap.max_rdma_ctxs = conn->read_depth * (conn->bounces ? 2 : 1) *
				     rdma_rw_mr_factor(id->device, id->port_num, RIO_PAYLOAD_PAGES),
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = id->port_num,
	};
	int err;

	if (!attr.srq) {
		attr.cap.max_recv_wr = conn->window_max + 1;	/* ib_drain_rq() */
		attr.cap.max_recv_sge = 1;
	} else if (rio_rdma_srv_is_iwarp(conn)) {
		struct ib_pd *pd = rio_step_ptr(ib_alloc_pd(id->device, 0));

		if (IS_ERR(pd))
			return PTR_ERR(pd);
		conn->pd = pd;
	}
	err = rio_step(rdma_create_qp(id, conn->pd ?: conn->rxq->pd, &attr));
	if (!err && !attr.srq)
		conn->rxq->qp = id->qp;
	return err;
}

/* On failure the part that exists is left for the teardown. */
static int rio_rdma_srv_create_queues(struct rio_rdma_srv *conn)
{
	u32 max_payload = le32_to_cpu(conn->base.accept.max_payload);
	int err;

	/* A flush completes every work request, and each drain adds one. */
	err = rio_rdma_srv_create_cq(conn, conn->sq_room + 1 + conn->window_max + 1) ?:
	      rio_rdma_srv_join_rxq(conn) ?: rio_rdma_srv_create_qp(conn) ?:
	      rio_rxq_promise(conn->rxq, RIO_CREDITS_MIN);
	if (err)
		return err;
	conn->base.accept.max_payload = cpu_to_le32(min(max_payload, rio_rw_max_payload(conn)));
	conn->window = RIO_CREDITS_MIN;
	rio_stat_add(server_credits, RIO_CREDITS_MIN);
	return 0;
}

/* @param gives the READ depths from this side's point of view. */
static void rio_rdma_srv_agree(struct rio_rdma_srv *conn, const struct rio_terms *asked,
			       const struct rdma_conn_param *param)
{
	const struct rio_srv_transport_config *config = &conn->server->config;
	const struct ib_device_attr *attr = &conn->id->device->attrs;
	struct rio_terms terms = {
		.max_payload = min(asked->max_payload, config->max_payload),
		.keepalive_ms = min(asked->keepalive_ms, config->keepalive_ms),
		.credits = RIO_CREDITS_MIN,
		.max_credits = min_t(u32, config->depth, attr->max_qp_wr - 1),
	};

	snprintf(conn->base.name, sizeof(conn->base.name), "%pISpc",
		 &conn->id->route.addr.dst_addr);
	memcpy(&conn->base.request, param->private_data, sizeof(conn->base.request));
	rio_connect_build(&conn->base.accept, &terms);
	rio_credits_init(&conn->credits, terms.credits, asked->credits, asked->max_credits);
	conn->window_goal = terms.credits;
	conn->window_max = terms.max_credits;
	conn->sq_room = rio_rdma_srv_sq_size(conn);
	conn->read_depth = min3((int)param->initiator_depth, attr->max_qp_init_rd_atom,
				RIO_READS_MAX);
}

static int rio_rdma_srv_accept(struct rio_rdma_srv *conn, const struct rdma_conn_param *asked)
{
	const struct rio_srv_transport_config *config = &conn->server->config;
	struct rdma_conn_param param = {
		.private_data = &conn->base.accept,
		.private_data_len = sizeof(conn->base.accept),
		.initiator_depth = conn->read_depth,
		/* Clients read nothing, but iWARP may open with a READ of no bytes. */
		.responder_resources = !!asked->responder_resources,
	};

	conn->owner = config->events->accepting(config->arg, &conn->base,
						&conn->id->route.addr.dst_addr);
	if (!conn->owner)
		return -ENOMEM;
	return rio_rdma_srv_create_queues(conn) ?: rio_step(rdma_accept(conn->id, &param));
}

static void rio_rdma_server_reject(struct rio_rdma_server *server, struct rdma_cm_id *id,
				   enum rio_refusal reason)
{
	struct rio_reject wire;

	rio_stat_inc(server_refusals);
	if (reason != RIO_REFUSE_STOPPING)
		rio_rdma_server_warn(server, "refused %pISpc: %s", &id->route.addr.dst_addr,
				     rio_refusal_text(reason));
	rio_reject_build(&wire, reason);
	rdma_reject(id, &wire, sizeof(wire), IB_CM_REJ_CONSUMER_DEFINED);
}

static struct rio_rdma_srv *rio_rdma_srv_alloc(struct rio_rdma_server *server,
					       struct rdma_cm_id *id)
{
	struct rio_rdma_srv *conn = rio_step_alloc(kzalloc(sizeof(*conn), GFP_KERNEL));
	unsigned int i;

	if (!conn)
		return NULL;
	conn->base.ops = &rio_rdma_srv_ops;
	conn->server = server;
	conn->max_transfers = rio_srv_backlog_max(0);
	conn->id = id;
	conn->bounces = rio_device_bounces(id->device);
	INIT_DELAYED_WORK(&conn->work, rio_rdma_srv_work);
	INIT_WORK(&conn->turn, rio_rdma_srv_turn);
	init_completion(&conn->last_wqe);
	init_completion(&conn->marked);
	mutex_init(&conn->lock);
	conn->deadline = jiffies + msecs_to_jiffies(server->config.handshake_ms);
	conn->heard = jiffies;
	conn->called = jiffies;
	for (i = 0; i < RIO_NR_XFER_QUEUES; i++)
		INIT_LIST_HEAD(&conn->queues[i]);
	return conn;
}

static enum rio_refusal rio_rdma_srv_enter(struct rio_rdma_srv *conn)
{
	enum rio_refusal reason = RIO_REFUSE_NONE;
	struct rio_rdma_server *server = conn->server;

	mutex_lock(&server->lock);
	if (server->stopping) {
		reason = RIO_REFUSE_STOPPING;
	} else if (server->nr_unproven >= server->config.max_handshakes) {
		reason = RIO_REFUSE_LIMIT;
	} else {
		server->nr_unproven++;
		list_add_tail(&conn->node, &server->conns);
		rio_stat_inc(server_connections);
		rio_stat_inc(server_handshakes);
	}
	mutex_unlock(&server->lock);
	return reason;
}

/* Return: 0 if a connection has taken @id, which otherwise the connection manager destroys. */
int rio_rdma_srv_request(struct rio_rdma_server *server, struct rdma_cm_id *id,
			 const struct rdma_conn_param *param)
{
	struct rio_rdma_srv *conn = NULL;
	enum rio_refusal reason;
	struct rio_terms asked;

	reason = rio_connect_parse(param->private_data, param->private_data_len, &asked);
	if (reason)
		goto reject;
	reason = RIO_REFUSE_RESOURCES;
	conn = rio_rdma_srv_alloc(server, id);
	if (!conn)
		goto reject;
	rio_rdma_srv_agree(conn, &asked, param);

	mutex_lock(&conn->lock);
	reason = rio_rdma_srv_enter(conn);
	if (reason)
		goto unlock;
	id->context = conn;
	id->event_handler = rio_rdma_srv_event;
	if (rio_rdma_srv_accept(conn, param)) {
		rio_rdma_server_reject(server, id, RIO_REFUSE_RESOURCES);
		rio_rdma_srv_close(conn);
	}
	queue_delayed_work(server->wq, &conn->work, RIO_SRV_TICK);
	mutex_unlock(&conn->lock);
	return 0;

unlock:
	mutex_unlock(&conn->lock);
reject:
	rio_rdma_server_reject(server, id, reason);
	kfree(conn);
	return -ECONNREFUSED;
}
