// SPDX-License-Identifier: GPL-2.0
/*
 * The spy's stand-ins for the verbs of queues. They count the receives that the server
 * really has posted, and read its grants from the bytes that it sends.
 */
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <sys/param.h>

#include "spy.h"

enum { QUEUES_MAX = 32 };

struct receives {
	const void *queue;		/* an SRQ or a queue pair; NULL if this is free */
	int posted;			/* and not yet polled */
};

/* It lasts from its queue pair's creation until its completion queue has gone. */
struct connection {
	struct ibv_cq *recv_cq;		/* NULL if this is free */
	struct ibv_qp *qp;		/* NULL once no frame can arrive */
	struct receives *receives;	/* NULL once they have gone */
	int granted;			/* and not yet polled */
	bool broken;
};

bool spy_hides_sends, spy_holds_events, spy_turns_limit_to_error;
unsigned int spy_short_reads;

static struct receives queues[QUEUES_MAX];
static struct connection connections[QUEUES_MAX], *newest;
static struct ibv_context_ops real;
static unsigned int events[IBV_EVENT_WQ_FATAL + 1];

/* Each in turn is "c". */
#define for_each_connection() \
	for (struct connection *c = connections; c < connections + QUEUES_MAX; c++)

static struct receives *find_receives(const void *queue)
{
	for (int i = 0; i < QUEUES_MAX; i++)
		if (queues[i].queue == queue)
			return &queues[i];
	return NULL;
}

static struct receives *add_receives(const void *queue)
{
	struct receives *r = find_receives(NULL);

	if (!r)
		peer_fail("the spy follows at most %d receive queues", QUEUES_MAX);
	*r = (struct receives) { .queue = queue };
	return r;
}

static void remove_receives(const void *queue)
{
	struct receives *r = find_receives(queue);

	if (!r)
		return;
	r->queue = NULL;
	for_each_connection()
		if (c->receives == r)
			c->receives = NULL;
}

static struct connection *connection_of_cq(const struct ibv_cq *cq)
{
	for_each_connection()
		if (c->recv_cq == cq)
			return c;
	return NULL;
}

static struct connection *connection_of_qp(const struct ibv_qp *qp)
{
	for_each_connection()
		if (qp && c->qp == qp)
			return c;
	return NULL;
}

static void end_grants(const struct ibv_qp *qp)
{
	struct connection *c = connection_of_qp(qp);

	if (c)
		c->qp = NULL;
}

static void grant(const struct ibv_qp *qp, int credits)
{
	struct connection *to = connection_of_qp(qp);
	int granted = 0;

	if (!to || !credits)
		return;
	to->granted += credits;
	for_each_connection()
		if (c->qp && c->receives == to->receives)
			granted += c->granted;
	if (granted > to->receives->posted)
		peer_fail("the server has granted %d credits, and posted %d receives", granted,
			  to->receives->posted);
}

static void count_posted(const void *queue, const struct ibv_recv_wr *wr,
			 const struct ibv_recv_wr *end)
{
	struct receives *r = find_receives(queue);

	for (; r && wr != end; wr = wr->next)
		r->posted++;
}

static void count_polled(struct connection *c, int count)
{
	if (!c || count <= 0)
		return;
	c->granted = MAX(c->granted - count, 0);
	if (c->receives)
		c->receives->posted -= count;
}

/* A post that fails has taken the first half of its chain. Return: the rest, cut off. */
static struct ibv_recv_wr *cut_in_half(struct ibv_recv_wr *first)
{
	struct ibv_recv_wr *last = NULL, *rest = first;

	for (const struct ibv_recv_wr *wr = first; wr && wr->next; wr = wr->next->next) {
		last = rest;
		rest = rest->next;
	}
	if (last)
		last->next = NULL;
	return rest;
}

static int post_receives(struct ibv_qp *qp, struct ibv_srq *srq, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **bad, bool fails)
{
	struct ibv_recv_wr *rest = fails ? cut_in_half(wr) : NULL;
	int err = 0;

	if (rest != wr) {
		err = srq ? real.post_srq_recv(srq, wr, bad) : real.post_recv(qp, wr, bad);
		count_posted(srq ?: (void *)qp, wr, err ? *bad : NULL);
	}
	if (err || !fails)
		return err;
	*bad = rest;
	return ENOMEM;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return post_receives(qp, NULL, wr, bad, FAILS(ibv_post_recv));
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return post_receives(NULL, srq, wr, bad, FAILS(ibv_post_srq_recv));
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *first, struct ibv_send_wr **bad)
{
	if (FAILS(ibv_post_send)) {
		*bad = first;
		return ENOMEM;
	}
	for (const struct ibv_send_wr *wr = first; wr; wr = wr->next) {
		if (wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_INV)
			grant(qp, peer_get((uint8_t *)(uintptr_t)wr->sg_list->addr, 2, 2));
		if (wr->opcode == IBV_WR_RDMA_READ && host_is_running && spy_short_reads) {
			spy_short_reads--;
			wr->sg_list->length--;
		}
	}
	return real.post_send(qp, first, bad);
}

static int poll_cq(struct ibv_cq *cq, int max, struct ibv_wc *wcs)
{
	struct connection *c = connection_of_cq(cq);
	int count;

	if (FAILS(ibv_poll_cq) || (c && c->broken))
		return -1;
	if (host_is_running && !c && spy_hides_sends)
		return 0;
	count = real.poll_cq(cq, max, wcs);
	count_polled(c, count);
	return count;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	return FAILS(ibv_req_notify_cq) ? ENOMEM : real.req_notify_cq(cq, solicited_only);
}

void spy_break_receive_cq(void)
{
	newest->broken = true;
}

/* The verbs of the data path are inline, and call through the device's table. */
WRAP(int, ibv_query_device, struct ibv_context *verbs, struct ibv_device_attr *attr)
{
	if (verbs->ops.poll_cq != poll_cq) {
		real = verbs->ops;
		verbs->ops.post_recv = post_recv;
		verbs->ops.post_srq_recv = post_srq_recv;
		verbs->ops.post_send = post_send;
		verbs->ops.poll_cq = poll_cq;
		verbs->ops.req_notify_cq = req_notify_cq;
	}
	return FAILS(ibv_query_device) ? ENOMEM : __real_ibv_query_device(verbs, attr);
}

WRAP(struct ibv_cq *, ibv_create_cq, struct ibv_context *verbs, int size, void *context,
     struct ibv_comp_channel *channel, int vector)
{
	return FAILS(ibv_create_cq) ? NULL :
	       spy_hold("a completion queue",
			__real_ibv_create_cq(verbs, size, context, channel, vector));
}

/* Completions that were never polled have used up their receives all the same. */
WRAP(int, ibv_destroy_cq, struct ibv_cq *cq)
{
	struct connection *c = connection_of_cq(cq);
	struct ibv_wc wc;

	if (c) {
		while (real.poll_cq(cq, 1, &wc) > 0)
			count_polled(c, 1);
		*c = (struct connection) {};
	}
	return spy_release((uintptr_t)cq, __real_ibv_destroy_cq(cq));
}

WRAP(struct ibv_srq *, ibv_create_srq, struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	struct ibv_srq *srq = FAILS(ibv_create_srq) ? NULL : __real_ibv_create_srq(pd, init);

	if (srq && host_is_running)
		add_receives(srq);
	return spy_hold("a shared receive queue", srq);
}

WRAP(int, ibv_modify_srq, struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	return FAILS(ibv_modify_srq) ? ENOMEM : __real_ibv_modify_srq(srq, attr, mask);
}

WRAP(int, ibv_destroy_srq, struct ibv_srq *srq)
{
	remove_receives(srq);
	return spy_release((uintptr_t)srq, __real_ibv_destroy_srq(srq));
}

WRAP(int, rdma_create_qp, struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	int err = FAILS(rdma_create_qp) ? -1 : __real_rdma_create_qp(id, pd, init);

	if (err || !host_is_running)
		return err;
	if (init->recv_cq == init->send_cq)
		peer_fail("the spy tells receives from sends by their completion queue");
	newest = connection_of_cq(NULL);
	if (!newest)
		peer_fail("the spy follows at most %d connections", QUEUES_MAX);
	newest->recv_cq = init->recv_cq;
	newest->qp = spy_hold("a queue pair", id->qp);
	newest->receives = init->srq ? find_receives(init->srq) : add_receives(id->qp);
	return 0;
}

WRAP(int, rdma_accept, struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	if (FAILS(rdma_accept))
		return -1;
	grant(id->qp, peer_get(param->private_data, 16, 2));
	return __real_rdma_accept(id, param);
}

WRAP(int, rdma_disconnect, struct rdma_cm_id *id)
{
	end_grants(id->qp);
	return FAILS(rdma_disconnect) ? -1 : __real_rdma_disconnect(id);
}

WRAP(int, ibv_modify_qp, struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	return FAILS(ibv_modify_qp) ? ENOMEM : __real_ibv_modify_qp(qp, attr, mask);
}

WRAP(void, rdma_destroy_qp, struct rdma_cm_id *id)
{
	end_grants(id->qp);
	remove_receives(id->qp);
	spy_release((uintptr_t)id->qp, 0);
	__real_rdma_destroy_qp(id);
}

WRAP(int, ibv_get_async_event, struct ibv_context *verbs, struct ibv_async_event *event)
{
	if (spy_holds_events) {
		errno = EAGAIN;
		return -1;
	}
	if (FAILS(ibv_get_async_event) || __real_ibv_get_async_event(verbs, event))
		return -1;
	if (spy_turns_limit_to_error && event->event_type == IBV_EVENT_SRQ_LIMIT_REACHED)
		event->event_type = IBV_EVENT_SRQ_ERR;
	if (event->event_type <= IBV_EVENT_WQ_FATAL)
		events[event->event_type]++;
	return 0;
}

unsigned int spy_events(enum ibv_event_type type)
{
	return events[type];
}
