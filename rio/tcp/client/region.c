// SPDX-License-Identifier: GPL-2.0
/*
 * Adverts and offers. Over TCP a region's address is only a name: its place in a table, and
 * above that a count of the uses of that place, so that a stale name finds nothing.
 */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "private.h"

#define RIO_REGION_USE		BIT_ULL(16)
/* So that no region wraps round the end of the address space. */
#define RIO_REGION_ADDR_MASK	GENMASK_ULL(62, 0)

int rio_tcp_regions_alloc(struct rio_tcp_conn *conn)
{
	struct rio_tcp_regions *regions = &conn->regions;
	unsigned int i, nr = conn->base.config.slots;

	regions->all = rio_step_alloc(kvcalloc(nr, sizeof(*regions->all), GFP_KERNEL));
	if (!regions->all)
		return -ENOMEM;
	regions->nr = nr;
	for (i = 0; i < nr; i++) {
		regions->all[i].addr = 2 * i;
		list_add_tail(&regions->all[i].node, &regions->free);
	}
	return 0;
}

void rio_tcp_regions_free(struct rio_tcp_conn *conn)
{
	kvfree(conn->regions.all);
}

static struct rio_remote rio_tcp_remote(const struct rio_tcp_region *region, bool offer)
{
	return (struct rio_remote) {
		.addr = region->addr + offer,
		.len = offer ? region->offer->buf.len : region->msg->payload.len,
	};
}

static void rio_tcp_show(struct rio_tcp_conn *conn, const struct rio_tcp_region *region,
			 bool offer, struct rio_remote *remote)
{
	*remote = rio_tcp_remote(region, offer);
	rio_stat_inc(exposed_regions);
	trace_rio_mr_expose(conn->base.info.id, region->id, remote, offer);
}

/* Name the advert and the offer of @msg in @f. It has at least one, and a region is free. */
struct rio_tcp_region *rio_tcp_expose(struct rio_tcp_conn *conn, struct rio_msg *msg,
				      struct rio_frame_info *f)
{
	struct rio_tcp_regions *regions = &conn->regions;
	struct rio_tcp_region *region = list_first_entry(&regions->free, typeof(*region), node);

	list_del_init(&region->node);
	region->id = msg->id;
	region->addr = (region->addr + RIO_REGION_USE) & RIO_REGION_ADDR_MASK;
	if (msg->payload.len > RIO_INLINE_MAX) {
		region->msg = msg;
		region->state = RIO_ADVERT_HELD;
		regions->advertised += msg->payload.len;
		msg->state = RIO_MSG_HELD;
		f->flags |= RIO_FRAME_F_ADVERT;
		rio_tcp_show(conn, region, false, &f->advert);
		rio_stat_inc(adverts);
	}
	if (msg->offer) {
		region->offer = msg->offer;
		region->offer->exposed = true;
		regions->nr_offers++;
		f->flags |= RIO_FRAME_F_OFFER;
		rio_tcp_show(conn, region, true, &f->offer);
		rio_stat_inc(offers);
	}
	return region;
}

/* Return: the region whose exposed advert or offer has @addr, or NULL. */
struct rio_tcp_region *rio_tcp_region_find(struct rio_tcp_conn *conn, u64 addr)
{
	unsigned int index = (addr & (RIO_REGION_USE - 1)) / 2;
	struct rio_tcp_region *region;

	if (index >= conn->regions.nr)
		return NULL;
	region = &conn->regions.all[array_index_nospec(index, conn->regions.nr)];
	if (addr == region->addr)
		return region->msg ? region : NULL;
	return addr == region->addr + 1 && region->offer ? region : NULL;
}

static void rio_tcp_conceal(struct rio_tcp_conn *conn, struct rio_tcp_region *region, bool offer)
{
	struct rio_remote remote = rio_tcp_remote(region, offer);

	trace_rio_mr_conceal(conn->base.info.id, region->id, &remote, offer);
	rio_stat_dec(exposed_regions);
	if (offer)
		region->offer = NULL;
	else
		region->msg = NULL;
	if (!region->msg && !region->offer)
		list_move(&region->node, &conn->regions.free);
}

/* This reports the message. */
void rio_tcp_end_advert(struct rio_tcp_conn *conn, struct rio_tcp_region *region, int error)
{
	struct rio_msg *msg = region->msg;

	conn->regions.advertised -= msg->payload.len;
	rio_tcp_conceal(conn, region, false);
	msg->state = RIO_MSG_IDLE;
	conn->base.config.events->sent(conn->base.config.owner, msg, error);
}

void rio_tcp_end_offer(struct rio_tcp_conn *conn, struct rio_tcp_region *region)
{
	region->offer->exposed = false;
	conn->regions.nr_offers--;
	rio_tcp_conceal(conn, region, true);
}

/* An offer goes first, since the report of its message may complete a call. */
void rio_tcp_regions_fenced(struct rio_tcp_conn *conn)
{
	struct rio_tcp_region *region;

	for (region = conn->regions.all; region < conn->regions.all + conn->regions.nr; region++) {
		if (region->offer)
			rio_tcp_end_offer(conn, region);
		if (region->msg)
			rio_tcp_end_advert(conn, region, -ECONNRESET);
	}
}
