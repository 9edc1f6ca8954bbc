// SPDX-License-Identifier: GPL-2.0
/* A peer's queue pair and its completions. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "verbs.h"

#define SEND_ID UINT64_MAX

static void post_receive(struct peer_verbs *v, uint64_t index)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)(v->receives + index * PEER_FRAME_MAX),
		.length = PEER_FRAME_MAX,
		.lkey = v->mr->lkey,
	};
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	/* This fails only once the connection has, which the test finds out itself. */
	if (v->srq)
		ibv_post_srq_recv(v->srq, &wr, &bad);
	else
		ibv_post_recv(v->id->qp, &wr, &bad);
}

static void create_buffers(struct peer *p, unsigned int receives)
{
	size_t size = PEER_DATA_MAX + PEER_SEND_MAX + (size_t)receives * PEER_FRAME_MAX;
	struct peer_verbs *v = p->verbs;

	p->data = mmap(NULL, size, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	peer_must(p->data != MAP_FAILED, "mmap");
	v->send_buffer = p->data + PEER_DATA_MAX;
	v->receives = v->send_buffer + PEER_SEND_MAX;

	/* On iWARP the sink of a READ needs the right to be written remotely. */
	v->mr = ibv_reg_mr(v->pd, p->data, size, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	peer_must(v->mr, "ibv_reg_mr");
}

static struct ibv_srq *create_srq(struct peer_verbs *v, unsigned int receives)
{
	struct ibv_srq_init_attr init = {
		.attr = { .max_wr = 2 * receives, .max_sge = 1 },
	};
	struct ibv_srq *srq = ibv_create_srq(v->pd, &init);

	peer_must(srq, "ibv_create_srq");
	init.attr.srq_limit = receives;
	peer_must(!ibv_modify_srq(srq, &init.attr, IBV_SRQ_LIMIT), "ibv_modify_srq");
	return srq;
}

void peer_create_queues(struct peer *p, unsigned int receives)
{
	struct peer_verbs *v = p->verbs;
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
		.cap = { .max_send_wr = 4, .max_recv_wr = receives,
			 .max_send_sge = 1, .max_recv_sge = 1 },
	};

	v->pd = ibv_alloc_pd(v->id->verbs);
	peer_must(v->pd, "ibv_alloc_pd");
	v->channel = ibv_create_comp_channel(v->id->verbs);
	peer_must(v->channel, "ibv_create_comp_channel");
	peer_must(!fcntl(v->channel->fd, F_SETFL, O_NONBLOCK), "fcntl");
	v->cq = ibv_create_cq(v->id->verbs, (int)receives + 4, NULL, v->channel, 0);
	peer_must(v->cq, "ibv_create_cq");
	ibv_req_notify_cq(v->cq, 0);

	v->srq = v->wants_srq ? create_srq(v, receives) : NULL;
	attr.srq = v->srq;
	attr.send_cq = v->cq;
	attr.recv_cq = v->cq;
	peer_must(!rdma_create_qp(v->id, v->pd, &attr), "rdma_create_qp");
	create_buffers(p, receives);
	for (unsigned int i = 0; i < receives; i++)
		post_receive(v, i);
}

void peer_destroy_queues(struct peer *p)
{
	struct peer_verbs *v = p->verbs;
	size_t size = v->mr->length;

	for (unsigned int i = 0; i < v->nr_exposed; i++) {
		void *memory = v->exposed[i].mr->addr;

		if (v->exposed[i].window)
			ibv_dealloc_mw(v->exposed[i].window);
		ibv_dereg_mr(v->exposed[i].mr);
		free(memory);
	}
	rdma_destroy_qp(v->id);
	if (v->srq)
		ibv_destroy_srq(v->srq);
	ibv_dereg_mr(v->mr);
	munmap(p->data, size);
	ibv_destroy_cq(v->cq);
	ibv_destroy_comp_channel(v->channel);
	ibv_dealloc_pd(v->pd);
}

void peer_poll_completions(struct peer *p)
{
	struct peer_verbs *v = p->verbs;
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *context;

	if (!ibv_get_cq_event(v->channel, &cq, &context)) {
		ibv_ack_cq_events(cq, 1);
		ibv_req_notify_cq(cq, 0);
	}
	while (ibv_poll_cq(v->cq, 1, &wc) > 0) {
		if (wc.wr_id == SEND_ID) {
			v->sending = false;
			v->send_status = wc.status;
		} else if (wc.status == IBV_WC_SUCCESS) {
			peer_take_frame(p, v->receives + wc.wr_id * PEER_FRAME_MAX, wc.byte_len);
			post_receive(v, wc.wr_id);
		} else if (wc.status != IBV_WC_WR_FLUSH_ERR) {
			peer_fail("#%u: a receive failed: %s", v->number,
				  ibv_wc_status_str(wc.status));
		}
	}
}

/* Post @wr and wait for it. Return: whether it completed well. */
bool peer_post(struct peer *p, struct ibv_send_wr *wr)
{
	struct peer_verbs *v = p->verbs;
	struct ibv_send_wr *bad;

	wr->wr_id = SEND_ID;
	wr->send_flags = IBV_SEND_SIGNALED;
	v->send_status = IBV_WC_WR_FLUSH_ERR;
	if (!p->closed && !ibv_post_send(v->id->qp, wr, &bad)) {
		int64_t give_up = p->impatient ? peer_now_ms() + peer_slow(500) : INT64_MAX;

		v->sending = true;
		PEER_WAIT(!v->sending || p->closed || peer_now_ms() > give_up,
			  "a send completion on #%u", v->number);
		p->closed |= v->sending;
		v->sending = false;
	}
	if (v->send_status != IBV_WC_SUCCESS)
		peer_note("#%u    %s", v->number, ibv_wc_status_str(v->send_status));
	return v->send_status == IBV_WC_SUCCESS;
}

bool peer_post_send(struct peer *p, size_t len, const uint32_t *invalidate_rkey)
{
	struct peer_verbs *v = p->verbs;
	struct ibv_sge sge = {
		.addr = (uintptr_t)v->send_buffer,
		.length = len,
		.lkey = v->mr->lkey,
	};
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1 };

	if (invalidate_rkey) {
		wr.opcode = IBV_WR_SEND_WITH_INV;
		wr.invalidate_rkey = *invalidate_rkey;
		/* That is where libsiw looks for it. */
		wr.wr.rdma.rkey = *invalidate_rkey;
	}
	return peer_post(p, &wr);
}
