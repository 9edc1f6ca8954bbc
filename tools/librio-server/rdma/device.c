// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* What a loop's connections on one device share. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "private.h"

#define HUGE_PAGE	(2 << 20)
#define SIW_VENDOR	0x626d74
#define SIW_BAD_OFFSET	0x90000
#define SIW_CQE_SIZE	32

/*
 * librdmacm owns the context, and closes that of a removed device only when it
 * next meets a new one. Until then the removal would wait. Putting another file
 * in its descriptors' place lets the kernel go on, and leaves them valid.
 */
static void release_context(struct ibv_context *verbs)
{
	int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (null < 0)
		return;
	dup3(null, verbs->async_fd, O_CLOEXEC);
	dup3(null, verbs->cmd_fd, O_CLOEXEC);
	close(null);
}

static void device_free(struct rs_device *dev)
{
	rs_source_remove(dev->srv->loop, &dev->completions);
	rs_source_remove(dev->srv->loop, &dev->events);
	if (dev->filler)
		ibv_destroy_cq(dev->filler);
	if (dev->channel)
		ibv_destroy_comp_channel(dev->channel);
	rs_heap_exit(&dev->buffers);
	rs_heap_exit(&dev->receives);
	if (dev->pd)
		ibv_dealloc_pd(dev->pd);
	if (dev->first != dev) {
		dev->first->users--;
	} else {
		if (dev->gone)
			release_context(dev->verbs);
		dev->srv->loop->count.devices--;
	}
	list_del_init(&dev->node);
	free(dev);
}

/*
 * These vendors' libraries lack the opcode, whatever their devices advertise. No query
 * tells, and a trial would break the connection. erdma has it from rdma-core 60 on.
 */
static bool can_invalidate(const struct ibv_device_attr *attr)
{
	switch (attr->vendor_id) {
	case 0x14e4:	/* bnxt_re */
	case 0x1ded:	/* erdma */
	case 0x10df:	/* ocrdma */
	case 0x15ad:	/* vmw_pvrdma */
		return false;
	default:
		return attr->device_cap_flags & IBV_DEVICE_MEM_MGT_EXTENSIONS;
	}
}

/*
 * libsiw takes one offset in the device's file for an error, and refuses a queue that the
 * kernel has put there. Each retry gets that offset again. So an unused queue covers it.
 */
static int cover_bad_offset(struct rs_device *dev)
{
	if (dev->attr.vendor_id != SIW_VENDOR)
		return 0;
	dev->filler = ibv_create_cq(dev->verbs, SIW_BAD_OFFSET / SIW_CQE_SIZE, NULL, NULL, 0);
	return dev->filler ? 0 : -ENOMEM;
}

static int device_open(struct rs_device *dev)
{
	struct rs_rdma *srv = dev->srv;
	int err = -ibv_query_device(dev->verbs, &dev->attr);

	if (err)
		return err;
	dev->invalidates = can_invalidate(&dev->attr);
	dev->pd = ibv_alloc_pd(dev->verbs);
	if (!dev->pd)
		return -errno;
	rs_heap_init(&dev->buffers, srv, dev->pd, 0, HUGE_PAGE);
	rs_heap_init(&dev->receives, srv, dev->pd, 0, 0);
	dev->channel = ibv_create_comp_channel(dev->verbs);
	if (!dev->channel)
		return -errno;
	err = rs_source_add(srv->loop, &dev->completions, dev->channel->fd, rs_completions_ready,
			    dev);
	if (err || dev->first != dev)
		return err;
	return rs_source_add(srv->loop, &dev->events, dev->verbs->async_fd, rs_events_ready, dev) ?:
	       rs_watch_nodes(srv) ?: cover_bad_offset(dev);
}

static struct rs_device *unless_gone(struct rs_device *dev)
{
	if (!dev->gone && !dev->first->gone)
		return dev;
	errno = ENODEV;
	return NULL;
}

/* @first is NULL on the first loop. Return: NULL with errno set if the device cannot be used. */
struct rs_device *rs_device_get(struct rs_rdma *srv, struct ibv_context *verbs,
				struct rs_device *first)
{
	struct rs_device *dev;
	int err;

	list_for_each_entry(dev, &srv->devices, node)
		if (dev->verbs == verbs)
			return unless_gone(dev);
	if (first && !unless_gone(first))
		return NULL;
	dev = calloc(1, sizeof(*dev));
	if (!dev)
		return NULL;
	dev->srv = srv;
	dev->first = first ?: dev;
	dev->verbs = verbs;
	dev->iwarp = verbs->device->transport_type == IBV_TRANSPORT_IWARP;
	INIT_LIST_HEAD(&dev->shared_queues);
	INIT_LIST_HEAD(&dev->waiting);
	INIT_LIST_HEAD(&dev->node);
	list_move_tail(&dev->node, &srv->devices);
	if (first)
		first->users++;
	else
		srv->loop->count.devices++;
	err = device_open(dev);
	if (err) {
		device_free(dev);
		errno = -err;
		return NULL;
	}
	return dev;
}

void rs_devices_tick(struct rs_rdma *srv)
{
	struct rs_device *dev;
	struct rs_recvq *q;

	list_for_each_entry(dev, &srv->devices, node) {
		if (dev->first->gone)
			rs_device_lost(dev);
		list_for_each_entry(q, &dev->shared_queues, node)
			rs_recvq_trim(q);
		if (dev->gone && (dev->nr_conns || dev->users))
			rs_tick_at(srv->loop, srv->loop->now + 1);
		else if (dev->gone)
			device_free(dev);
	}
}

void rs_devices_exit(struct rs_rdma *srv)
{
	struct rs_device *dev;

	list_for_each_entry(dev, &srv->devices, node)
		device_free(dev);
	if (srv->nodes.ready)
		close(srv->nodes.fd);
}

/* librdmacm would keep each device open, and so hold up its removal. */
unsigned int rs_rdma_vectors(void)
{
	struct ibv_device **all = ibv_get_device_list(NULL);
	int most = 0;

	for (struct ibv_device **device = all; all && *device; device++) {
		struct ibv_context *verbs = ibv_open_device(*device);

		if (!verbs)
			continue;
		most = MAX(most, verbs->num_comp_vectors);
		ibv_close_device(verbs);
	}
	if (all)
		ibv_free_device_list(all);
	return most;
}
