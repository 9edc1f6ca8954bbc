// SPDX-License-Identifier: GPL-2.0
/*
 * Receiving frames, and the window: how many receives a link is given. It starts
 * at the protocol's minimum, doubles whenever calls use up half of it, and shrinks
 * by not replacing the credits that the peer spends.
 */
#include "private.h"

static void rio_link_grow(struct rio_link *link)
{
	struct rio_links *links = link->links;
	s64 left = div_u64(links->config.receive_memory, RIO_FRAME_MAX) -
		   atomic_read(&links->extra_credits);
	unsigned int more = min(link->window, link->window_max - link->window);

	/* A step takes at most half of what is left, which leaves some for others. */
	more = clamp_t(s64, left / 2, 0, more);
	if (more && !rio_rxq_promise(link->rxq, more)) {
		atomic_add(more, &links->extra_credits);
		link->window += more;
		rio_stat_add(server_credits, more);
		while (more--)
			rio_credits_posted(&link->credits);
	}
	link->window_goal = link->window;
}

void rio_link_shrink(struct rio_link *link, unsigned int count)
{
	rio_rxq_withdraw(link->rxq, count);
	atomic_sub(count, &link->links->extra_credits);
	link->window -= count;
	rio_stat_sub(server_credits, count);
}

/* Return: NULL, or the rule that the frame breaks. */
static const char *rio_link_account(struct rio_link *link, const struct rio_frame_info *f)
{
	const char *cause = rio_credits_receive(&link->credits, f->credits);

	if (cause)
		return cause;
	if (f->advert.len && !link->read_depth)
		return "an advert on a connection that allows no READ";
	link->heard = jiffies;
	link->pinged = false;
	link->answer_due |= f->flags & RIO_FRAME_F_PING;
	if (f->type == RIO_FRAME_MESSAGE) {
		link->called = jiffies;
		if (link->dozing)
			rio_link_wake(link);
		link->dozing = false;
	}
	return NULL;
}

static const char *rio_link_handle(struct rio_link *link, const struct ib_wc *wc, void *data,
				   struct rio_frame_info *f)
{
	const char *cause;
	bool parting;

	if (wc->opcode != IB_WC_RECV)
		return "a WRITE with immediate data";
	cause = rio_frame_parse(data, wc->byte_len, le32_to_cpu(link->info.accept.max_payload), f);
	if (cause)
		return cause;
	if (f->flags & RIO_FRAME_F_ENDS || wc->wc_flags & IB_WC_WITH_INVALIDATE)
		return "the end of a region that was never named";

	mutex_lock(&link->lock);
	cause = rio_link_account(link, f);
	parting = link->parting;
	mutex_unlock(&link->lock);
	if (cause || parting || f->type != RIO_FRAME_MESSAGE)
		return cause;
	return link->links->config.ops->received(link->owner, f);
}

/* A receive is posted again before any frame can grant it. */
static void rio_link_replace(struct rio_link *link, struct rio_link_rx *rx, bool message)
{
	bool shrinks = link->window > link->window_goal;
	int err;

	if (shrinks) {
		rio_link_shrink(link, 1);
		link->ping_due |= !message && link->window > link->window_goal;
	}
	err = rio_rxq_recycle(link->rxq, rx, true);
	if (err)
		rio_link_fail(link, "cannot post a receive: %pe", ERR_PTR(err));
	else if (!shrinks)
		rio_credits_posted(&link->credits);
	if (message && link->proven && link->credits.granted <= link->window / 2)
		rio_link_grow(link);
}

void rio_link_rx_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rio_link_rx *rx = container_of(wc->wr_cqe, struct rio_link_rx, cqe);
	struct rio_link *link = cq->cq_context;
	struct rio_frame_info f = {};
	const char *cause;

	rio_hook_pause_server();
	if (wc->status != IB_WC_SUCCESS) {
		rio_link_wc_error(link, wc);
	} else if (!rio_link_has_failed(link)) {
		ib_dma_sync_single_for_cpu(cq->device, rx->buf.sge.addr, wc->byte_len,
					   DMA_FROM_DEVICE);
		cause = rio_link_handle(link, wc, rx->buf.data, &f);
		if (cause)
			rio_link_violation(link, cause);
		ib_dma_sync_single_for_device(cq->device, rx->buf.sge.addr, wc->byte_len,
					      DMA_FROM_DEVICE);
	}

	mutex_lock(&link->lock);
	if (rio_link_has_failed(link)) {
		/* A shared queue goes on, and nothing may follow the marker of a drain. */
		rio_rxq_recycle(link->rxq, rx, link->rxq->srq);
	} else {
		rio_link_replace(link, rx, f.type == RIO_FRAME_MESSAGE);
		rio_link_post(link);
	}
	mutex_unlock(&link->lock);
}
