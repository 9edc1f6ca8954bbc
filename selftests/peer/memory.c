// SPDX-License-Identifier: GPL-2.0
/* Reaching into the other side's regions, and giving it some of ours. */
#include <inttypes.h>
#include <stdlib.h>

#include "verbs.h"

static bool transfer(struct peer *p, enum ibv_wr_opcode opcode, struct peer_region region)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)p->data,
		.length = region.len,
		.lkey = p->verbs->mr->lkey,
	};
	struct ibv_send_wr wr = {
		.opcode = opcode,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.rdma = { .remote_addr = region.addr, .rkey = region.rkey },
	};

	if (region.len > PEER_DATA_MAX)
		peer_fail("a peer moves at most %d bytes at a time", PEER_DATA_MAX);
	peer_note("#%u -> %s %u bytes at %#" PRIx64 ", rkey %#x", p->verbs->number,
		  opcode == IBV_WR_RDMA_READ ? "READ" : "WRITE", region.len, region.addr,
		  region.rkey);
	return peer_post(p, &wr);
}

bool peer_read(struct peer *p, struct peer_region region)
{
	return p->verbs->stream ? peer_stream_read(p, region) :
				  transfer(p, IBV_WR_RDMA_READ, region);
}

/* iWARP completes a WRITE before the other side has looked at it. */
bool peer_write(struct peer *p, struct peer_region region)
{
	if (!p->verbs->stream)
		return transfer(p, IBV_WR_RDMA_WRITE, region);
	peer_stream_write(p, region);
	return true;
}

static uint32_t bind_window(struct peer *p, const struct peer_exposed *e)
{
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_BIND_MW,
		.bind_mw = {
			.mw = e->window,
			.rkey = ibv_inc_rkey(e->window->rkey),
			.bind_info = {
				.mr = e->mr,
				.addr = (uintptr_t)e->mr->addr,
				.length = e->mr->length,
				.mw_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
			},
		},
	};

	if (!peer_post(p, &wr))
		peer_fail("a memory window could not be bound");
	return wr.bind_mw.rkey;
}

/*
 * A program has no fast registration. rxe lets a peer invalidate only its memory
 * windows; siw has no windows, and lets a peer invalidate any region.
 */
static uint8_t *register_new(struct peer *p, uint32_t len, struct peer_region *region)
{
	unsigned int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
			      IBV_ACCESS_REMOTE_WRITE;
	struct peer_verbs *v = p->verbs;
	uint8_t *memory = calloc(1, len);
	struct peer_exposed *e;

	peer_must(memory, "calloc");
	if (v->nr_exposed == PEER_EXPOSED_MAX)
		peer_fail("a peer exposes at most %d regions", PEER_EXPOSED_MAX);
	e = &v->exposed[v->nr_exposed++];
	e->window = ibv_alloc_mw(v->pd, IBV_MW_TYPE_2);
	e->mr = ibv_reg_mr(v->pd, memory, len, access | (e->window ? IBV_ACCESS_MW_BIND : 0));
	peer_must(e->mr, "ibv_reg_mr");

	region->addr = (uintptr_t)memory;
	region->len = len;
	region->rkey = e->window ? bind_window(p, e) : e->mr->rkey;
	return memory;
}

uint8_t *peer_expose(struct peer *p, uint32_t len, struct peer_region *region)
{
	return p->verbs->stream ? peer_stream_expose(p, len, region) : register_new(p, len, region);
}
