// SPDX-License-Identifier: GPL-2.0
/*
 * Talking to the RDMA connection manager: address, route, connect, disconnect.
 */
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <rdma/ib_cm.h>

#include "private.h"

#define RIO_RESOLVE_TIMEOUT_MS	2000
/*
 * Short, since neither the connection manager nor TCP retries a lost request
 * often enough to notice a server's return promptly. The owner tries again.
 */
#define RIO_CONNECT_TIMEOUT_MS	3000
#define RIO_DIAL_GRACE		(HZ / 2)
/* READs that the peer may have in flight. */
#define RIO_READ_DEPTH		32
#define RIO_RETRY_COUNT		7

/* Fail a connect attempt with @err, in the words that help most. */
static void rio_cm_fail(struct rio_rdma_conn *conn, int err)
{
	if (err == -ENODEV)
		rio_conn_fail(&conn->base, err,
			      "no RDMA device reaches this address (see \"rdma link\")");
	else if (err == -EADDRNOTAVAIL)
		rio_conn_fail(&conn->base, err, "the source address is not on an RDMA device");
	else
		rio_conn_unreachable(&conn->base, err);
}

static void rio_cm_check(struct rio_rdma_conn *conn, int err)
{
	if (!err)
		return;
	rio_conn_lock(&conn->base);
	rio_cm_fail(conn, err);
	rio_conn_unlock(&conn->base);
}

static void rio_cm_proposal(const struct rio_rdma_conn *conn, struct rio_terms *terms)
{
	*terms = (struct rio_terms) {
		.features = RIO_FEATURE_LOCAL_INV |
			    (conn->nr_larges ? RIO_FEATURE_LARGE_INLINE : 0),
		.max_payload = min_t(u32, RIO_PAYLOAD_MAX, conn->base.info.max_pages << PAGE_SHIFT),
		.keepalive_ms = conn->base.config.keepalive_ms,
		.affinity = conn->base.config.affinity,
		.credits = conn->depth,
		.max_credits = conn->depth,
	};
}

static void rio_cm_established(struct rio_rdma_conn *conn, const struct rdma_conn_param *param)
{
	struct rio_terms accept;

	if (!rio_conn_agree(&conn->base, param->private_data, param->private_data_len, &accept))
		return;
	conn->invalidates = accept.features & RIO_FEATURE_LOCAL_INV;
	if (accept.features & RIO_FEATURE_LARGE_INLINE)
		rio_larges_enable(conn);
	conn->base.info.vectors = conn->id->device->num_comp_vectors;
	conn->base.info.has_tos = rdma_protocol_roce(conn->id->device, conn->id->port_num);
	if (conn->base.info.has_tos)
		conn->base.info.tos = conn->id->route.path_rec->traffic_class;
	rio_credits_init(&conn->credits, conn->depth, accept.credits, accept.max_credits);
	conn->next_stall = jiffies;
	conn->base.was_open = true;
	rio_rdma_enter(conn, RIO_CONN_OPEN);
	mod_timer(&conn->timer,
		  jiffies + min3(conn->base.keepalive.interval, rio_stall_time(), RIO_NUDGE_TIME));
	conn->base.config.events->opened(conn->base.config.owner);
}

static void rio_cm_rejected(struct rio_rdma_conn *conn, struct rdma_cm_event *event)
{
	/* rdma_consumer_reject_data() does not take siw's status for a consumer's. */
	unsigned int reason = rio_reject_parse(event->param.conn.private_data,
					       event->param.conn.private_data_len);

	if (reason)
		rio_conn_refused(&conn->base, reason);
	else if (event->status == IB_CM_REJ_INVALID_SERVICE_ID)
		rio_cm_fail(conn, -ECONNREFUSED);
	else
		rio_conn_fail(&conn->base, -ECONNREFUSED,
			      "rejected by a listener that is closing, or is not rio's: %s",
			      rdma_reject_msg(conn->id, event->status));
}

static void rio_cm_event(struct rio_rdma_conn *conn, struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		if (rio_hook_misses_route())
			break;
		conn->routing = false;
		rio_rdma_enter(conn, RIO_CONN_ROUTED);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		if (conn->state == RIO_CONN_CONNECTING && !rio_hook_misses_established())
			rio_cm_established(conn, &event->param.conn);
		break;
	case RDMA_CM_EVENT_REJECTED:
		rio_cm_rejected(conn, event);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		/* Resolution times out when nobody answers for the address. */
		if (event->status == -ETIMEDOUT) {
			rio_cm_fail(conn, -EHOSTUNREACH);
			break;
		}
		fallthrough;
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
		rio_cm_fail(conn, event->status < 0 ? event->status : -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		rio_conn_fail(&conn->base, -ECONNRESET, "the peer disconnected");
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		rio_conn_fail(&conn->base, -ENODEV, "the RDMA device is being removed");
		break;
	default:
		rio_conn_fail(&conn->base, -ECONNRESET, "%s", rdma_event_msg(event->event));
	}
}

/*
 * The teardown destroys the id, except when its device goes during the route's resolution.
 * The connection manager then cancels the query after this handler has returned, and needs
 * the id's device for that. No queue pair exists yet, so it is left to destroy the id itself.
 */
static int rio_cm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rio_rdma_conn *conn = id->context;
	bool disown = false;

	trace_rio_cm_event(conn->base.info.id, event->event, event->status);
	if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED) {
		conn->routing = true;
		rio_cm_check(conn, rio_step(rdma_resolve_route(id, RIO_RESOLVE_TIMEOUT_MS)));
		return 0;
	}
	rio_conn_lock(&conn->base);
	if (conn->state < RIO_CONN_FENCING) {
		disown = conn->routing && event->event == RDMA_CM_EVENT_DEVICE_REMOVAL;
		if (disown)
			conn->id = NULL;
		rio_cm_event(conn, event);
	}
	rio_conn_unlock(&conn->base);
	return disown;
}

/* Have the watchdog end set-up after @ms. The teardown stops it. */
static void rio_cm_deadline(struct rio_rdma_conn *conn, unsigned int ms)
{
	mod_timer(&conn->timer, jiffies + msecs_to_jiffies(ms));
}

void rio_cm_resolve(struct rio_rdma_conn *conn)
{
	struct rio_conn_config *config = &conn->base.config;
	struct sockaddr *source = NULL;
	struct rdma_cm_id *id;
	int err;

	id = rio_step_ptr(rdma_create_id(config->net, rio_cm_handler, conn, RDMA_PS_TCP,
					 IB_QPT_RC));
	if (IS_ERR(id)) {
		rio_cm_check(conn, PTR_ERR(id));
		return;
	}
	conn->id = id;
	if (config->tos)
		rdma_set_service_type(id, config->tos);
	if (config->ack_timeout)
		rdma_set_ack_timeout(id, config->ack_timeout);
	if (config->source.ss_family != AF_UNSPEC)
		source = (struct sockaddr *)&config->source;

	/* The address, the route, and as much again for the events to arrive. */
	rio_cm_deadline(conn, 3 * RIO_RESOLVE_TIMEOUT_MS);
	err = rio_step(rdma_resolve_addr(id, source, (struct sockaddr *)&config->peer,
					 RIO_RESOLVE_TIMEOUT_MS));
	/* So far only the source has been looked up. */
	rio_cm_check(conn, source && err == -ENODEV ? -EADDRNOTAVAIL : err);
}

/*
 * A software iWARP device makes its TCP connection inside rdma_connect(), which
 * then blocks for minutes on a dead link. In a thread of its own,
 * kthread_stop() interrupts it.
 */
static int rio_cm_dial(void *data)
{
	struct rio_rdma_conn *conn = data;
	struct rdma_conn_param param = {
		.private_data = &conn->base.info.request,
		.private_data_len = sizeof(conn->base.info.request),
		.responder_resources = min(conn->id->device->attrs.max_qp_rd_atom, RIO_READ_DEPTH),
		.retry_count = RIO_RETRY_COUNT,
	};
	unsigned int flags = memalloc_noio_save();

	rio_cm_check(conn, rio_step(rdma_connect(conn->id, &param)));
	memalloc_noio_restore(flags);
	complete(&conn->dialed);
	return 0;
}

int rio_cm_connect(struct rio_rdma_conn *conn)
{
	struct task_struct *dialer;
	struct rio_terms terms;

	rio_cm_proposal(conn, &terms);
	rio_connect_build(&conn->base.info.request, &terms);
	dialer = rio_step_ptr(kthread_create(rio_cm_dial, conn, "rio-dial/%u", conn->base.info.id));
	if (IS_ERR(dialer))
		return PTR_ERR(dialer);
	conn->dialer = get_task_struct(dialer);
	init_completion(&conn->dialed);

	rio_conn_lock(&conn->base);
	if (conn->state == RIO_CONN_ROUTED) {
		rio_rdma_enter(conn, RIO_CONN_CONNECTING);
		rio_cm_deadline(conn, RIO_CONNECT_TIMEOUT_MS);
		wake_up_process(dialer);
	} else {
		complete(&conn->dialed);
	}
	rio_conn_unlock(&conn->base);
	return 0;
}

void rio_cm_disconnect(struct rio_rdma_conn *conn)
{
	if (!conn->dialer)
		return;
	/*
	 * A host that is there answers within this time. Interrupted, the dialer
	 * would close a TCP connection that the server has yet to accept, and siw
	 * takes that for the end of its listener.
	 */
	wait_for_completion_timeout(&conn->dialed, RIO_DIAL_GRACE);
	kthread_stop(conn->dialer);
	put_task_struct(conn->dialer);
	rdma_disconnect(conn->id);
}
