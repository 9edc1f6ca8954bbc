// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * From a connect request to its accept.
 *
 * Protection domains. The server names no memory to its peers. On InfiniBand and
 * RoCE nothing is registered for remote access, and connections share a domain,
 * as rxe requires of those that share a receive queue. On iWARP the sink of a READ
 * must be open to remote writes, so each connection has a domain of its own, and in it
 * one heap for sinks and one for all else.
 *
 * Headroom. A queue pair joins a shared receive queue for good, before its peer has
 * proven a key, and nothing but good manners holds a peer to its credits. What does
 * stop it is its own completion queue, whose overflow breaks the connection. So for
 * each unproven peer the shared queue holds, beyond all promises, as many receives
 * as that peer could take before then. Few connections get that headroom at a time.
 * Another waits briefly for it, and otherwise gets a private queue.
 */
#include <stdlib.h>

#include "private.h"

#define HEADROOMS_MAX		4
#define HEADROOM_STUCK_MS		500	/* the holders are in no hurry: do not wait */

/*
 * The send queue holds READs, one work request each, and frames, with a WRITE
 * before some. Whatever does not fit waits for a completion.
 */
#define READS_MAX		16
#define FRAME_WRS		47
#define SEND_WRS		(READS_MAX + FRAME_WRS)

void rs_reject(struct rs_rdma *srv, struct rdma_cm_id *id, enum rio_refusal reason,
	       int error)
{
	struct rio_reject wire;

	rs_refusal(srv->loop, rdma_get_peer_addr(id), reason, error, &wire);
	rdma_reject(id, &wire, sizeof(wire));
}

static int create_cq(struct rs_conn *conn, struct rs_cq *cq, unsigned int size)
{
	const struct rs_loop *loop = conn->loop;
	uint64_t vector = loop->nr_loops > 1 ? loop->index : loop->count.accepts;
	struct rs_device *dev = conn->dev;

	cq->cq = ibv_create_cq(dev->verbs, size, conn, dev->channel,
			       vector % MAX(dev->verbs->num_comp_vectors, 1));
	return cq->cq ? 0 : -errno;
}

/* A shared queue's receives are too small for large inline payloads. */
static bool may_share(const struct rs_conn *conn)
{
	return !conn->srv->config->no_shared_receives &&
	       !(conn->features & RIO_FEATURE_LARGE_INLINE);
}

static bool wants_headroom(const struct rs_conn *conn)
{
	return !conn->srv->config->no_auth && may_share(conn) && conn->dev->attr.max_srq;
}

static int join_recvq(struct rs_conn *conn)
{
	/* The peer can refill its completion queue while one batch is handled. */
	unsigned int headroom = wants_headroom(conn) ? conn->recv.cq->cqe + 1 + RS_BATCH : 0;
	struct rs_device *dev = conn->dev;
	int err;

	if (may_share(conn) && (!headroom || dev->headrooms < HEADROOMS_MAX))
		conn->recvq = rs_recvq_shared(dev, headroom + RIO_CREDITS_MIN);
	if (!conn->recvq) {
		conn->recvq = rs_recvq_private(dev, dev->iwarp ? &conn->local_heap : &dev->receives,
					       conn->window_max,
					       conn->features & RIO_FEATURE_LARGE_INLINE ?
					       RIO_LARGE_FRAME_MAX : RIO_FRAME_MAX);
		return conn->recvq ? 0 : -ENOMEM;
	}
	conn->loop->count.shared_connections++;
	err = rs_recvq_promise(conn->recvq, headroom);
	if (headroom && !err) {
		conn->headroom = headroom;
		dev->headrooms++;
		dev->headroom_taken_at = conn->loop->now;
	}
	return err;
}

void rs_conn_end_headroom(struct rs_conn *conn)
{
	struct rs_conn *next;

	if (!conn->headroom)
		return;
	conn->recvq->promised -= conn->headroom;
	conn->headroom = 0;
	conn->dev->headrooms--;
	next = list_first_entry_or_null(&conn->dev->waiting, struct rs_conn, wait_node);
	if (next) {
		list_del_init(&next->wait_node);
		rs_conn_wake(next);
	}
}

static int create_qp(struct rs_conn *conn)
{
	struct ibv_qp_init_attr attr = {
		.qp_context = conn,
		.qp_type = IBV_QPT_RC,
		.send_cq = conn->send.cq,
		.recv_cq = conn->recv.cq,
		.srq = conn->recvq->srq,
		.cap = {
			.max_send_wr = conn->sq_room,
			.max_send_sge = 2,
			.max_recv_wr = conn->recvq->srq ? 0 : conn->window_max,
			.max_recv_sge = 1,
		},
	};

	if (rdma_create_qp(conn->id, conn->pd, &attr))
		return -errno;
	conn->born = conn->dev->first->nr_events;
	/* No query tells how much may be asked for, so take what the queue has anyway. */
	conn->inline_max = attr.cap.max_inline_data;
	if (!attr.srq)
		conn->recvq->qp = conn->id->qp;
	return 0;
}

static int choose_domain(struct rs_conn *conn)
{
	struct rs_device *dev = conn->dev;

	if (!dev->iwarp) {
		conn->pd = dev->pd;
		conn->local.heap = &dev->buffers;
		conn->sinks.heap = &dev->buffers;
		return 0;
	}
	conn->pd = ibv_alloc_pd(dev->verbs);
	if (!conn->pd)
		return -errno;
	rs_heap_init(&conn->local_heap, conn->srv, conn->pd, 0, 0);
	rs_heap_init(&conn->sink_heap, conn->srv, conn->pd, IBV_ACCESS_REMOTE_WRITE, 0);
	conn->local.heap = &conn->local_heap;
	conn->sinks.heap = &conn->sink_heap;
	return 0;
}

/* Whatever this leaves half done, the connection's teardown undoes. */
static int create_queues(struct rs_conn *conn)
{
	struct rs_device *dev = conn->dev;
	int err;

	conn->sq_room = MIN(SEND_WRS, dev->attr.max_qp_wr);
	conn->window_max = MIN(conn->srv->config->depth, (unsigned int)dev->attr.max_qp_wr);

	err = choose_domain(conn) ?:
	      create_cq(conn, &conn->send, conn->sq_room) ?:
	      create_cq(conn, &conn->recv, conn->window_max + 1) ?:
	      join_recvq(conn) ?:
	      create_qp(conn) ?:
	      rs_recvq_promise(conn->recvq, RIO_CREDITS_MIN);
	if (err)
		return err;
	rs_window_resize(conn, RIO_CREDITS_MIN);
	conn->window_goal = conn->window;
	rio_credits_init(&conn->credits, conn->window, conn->asked.credits,
			 conn->asked.max_credits);
	return 0;
}

static int send_accept(struct rs_conn *conn)
{
	const struct rio_terms terms = {
		.features = conn->features,
		.max_payload = conn->max_payload,
		.keepalive_ms = conn->keepalive_ms,
		.credits = conn->window,
		.max_credits = conn->window_max,
	};
	struct rdma_conn_param param = {
		.private_data = &conn->base.accept,
		.private_data_len = sizeof(conn->base.accept),
		.initiator_depth = conn->read_depth,
		.responder_resources = conn->responder_depth,
	};

	rio_connect_build(&conn->base.accept, &terms);
	return rdma_accept(conn->id, &param) ? -errno : 0;
}

/* Accepts a connection in RS_CONN_WAITING, or leaves it to wait for headroom. */
void rs_conn_accept(struct rs_conn *conn)
{
	struct rs_rdma *srv = conn->srv;
	struct rs_device *dev = conn->dev;
	int err;

	if (!srv->draining && wants_headroom(conn) && dev->headrooms == HEADROOMS_MAX &&
	    !rs_due(srv->loop, MIN(conn->deadline, dev->headroom_taken_at + HEADROOM_STUCK_MS))) {
		if (list_empty(&conn->wait_node))
			list_move_tail(&conn->wait_node, &dev->waiting);
		return;
	}
	list_del_init(&conn->wait_node);
	err = srv->draining ? 0 : create_queues(conn);
	/* An adapter's queues are locked memory too. The client tries again. */
	if (err)
		rs_arenas_shed(srv);
	if (err || srv->draining) {
		rs_reject(srv, conn->id, err ? RIO_REFUSE_RESOURCES : RIO_REFUSE_STOPPING, -err);
		conn->receives_over = true;
		rs_conn_close(conn);
		return;
	}
	err = send_accept(conn);
	if (err) {
		conn->receives_over = true;
		rs_conn_fail(conn, "cannot accept; the client may have given up: %s",
			     rs_strerror(-err));
		return;
	}
	srv->loop->count.accepts++;
	conn->state = RS_CONN_HANDSHAKE;
	conn->deadline = srv->loop->now + srv->config->handshake_ms;
	rs_tick_at(srv->loop, conn->deadline);
}

/* Where neither side can invalidate a region, none may be used. */
static void agree_invalidation(struct rs_conn *conn)
{
	if (conn->dev->invalidates)
		return;
	conn->features = conn->asked.features & RIO_FEATURE_LOCAL_INV;
	if (conn->features || conn->max_payload == RIO_INLINE_MAX)
		return;
	conn->max_payload = RIO_INLINE_MAX;
	rs_log(conn->loop, LOG_WARNING,
	       "%s gets payloads of 4 KiB at most, since %s cannot invalidate its memory; upgrade its rio.ko",
	       conn->base.name, ibv_get_device_name(conn->dev->verbs->device));
}

static void agree_inline(struct rs_conn *conn)
{
	atomic_uint *taken = &conn->srv->all->large_inline;

	conn->max_inline = RIO_INLINE_MAX;
	if (!(conn->asked.features & RIO_FEATURE_LARGE_INLINE) ||
	    conn->max_payload < RIO_LARGE_INLINE_MAX)
		return;
	if (++*taken > conn->srv->config->large_inline) {
		--*taken;
		return;
	}
	conn->features |= RIO_FEATURE_LARGE_INLINE;
	conn->max_inline = RIO_LARGE_INLINE_MAX;
}

void rs_conn_agree(struct rs_conn *conn, const struct rs_connect *req)
{
	const struct rio_server_config *config = conn->srv->config;

	conn->base.request = req->wire;
	conn->asked = req->asked;
	conn->max_payload = MIN(req->asked.max_payload, config->max_payload);
	agree_invalidation(conn);
	agree_inline(conn);
	conn->keepalive_ms = MIN(req->asked.keepalive_ms, config->keepalive_ms);
	conn->read_depth = MIN(req->initiator_depth,
			       MIN(conn->dev->attr.max_qp_init_rd_atom, READS_MAX));
	conn->read_room = conn->read_depth;
	/* Clients read nothing, but iWARP may open with a READ of no bytes. */
	conn->responder_depth = MIN(req->responder_resources, 1);
}
