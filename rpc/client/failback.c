// SPDX-License-Identifier: GPL-2.0
/*
 * Moving a lane back to its home address. Each lane has a home among the server's
 * addresses, and moves to another when that one fails. While it is away it tries
 * its home every two seconds with a probe, which is a connection that carries no
 * message. When a probe opens, the lane reconnects to its home. A lane that has fallen
 * back to TCP tries each of the addresses in turn, and takes the first that RDMA reaches.
 */
#include "session.h"

#define RIO_FAILBACK_MS		2000

static bool rio_lane_is_displaced(const struct rio_rpc_lane *lane)
{
	return lane->state == RIO_LANE_UP && lane->path.rank;
}

void rio_failback_arm(struct rio_rpc_lane *lane)
{
	if (rio_lane_is_displaced(lane) && !lane->failback.probe)
		queue_delayed_work(rio_connect_wq, &lane->failback.work,
				   msecs_to_jiffies(RIO_FAILBACK_MS));
}

static void rio_probe_opened(void *owner)
{
	struct rio_rpc_lane *lane = owner;

	rio_conn_fail(lane->failback.probe, -ESHUTDOWN, "the probe is done");
	if (!rio_lane_is_displaced(lane) || lane->failback.path.turn != lane->path.turn)
		return;
	rio_lane_drop(lane, "the path that it stood in for is back");
	lane->path = lane->failback.path;
}

static const char *rio_probe_received(void *owner, const struct rio_frame_info *f, u64 ended)
{
	return NULL;
}

static void rio_probe_closed(void *owner, int error, const char *reason)
{
	struct rio_rpc_lane *lane = owner;

	lane->failback.probe = NULL;
	rio_failback_arm(lane);
}

/* A probe queues no message, so none is reported. */
static const struct rio_conn_events rio_probe_events = {
	.opened = rio_probe_opened,
	.received = rio_probe_received,
	.closed = rio_probe_closed,
	.released = rio_lane_released,
	.flush = rio_lane_flush,
};

static void rio_failback_choose(struct rio_rpc_lane *lane)
{
	unsigned int choices = rio_path_is_fallback(&lane->path) ? lane->path.gateway->nr_addrs : 1;
	struct rio_path *path = &lane->failback.path;

	path->gateway = lane->path.gateway;
	path->turn = lane->path.turn;
	rio_path_set(path, &lane->session->config, lane->id.index, (path->rank + 1) % choices);
}

static void rio_failback_work(struct work_struct *work)
{
	struct rio_rpc_lane *lane = container_of(work, struct rio_rpc_lane, failback.work.work);
	struct rio_conn_config config;
	struct rio_conn *probe;
	bool wanted;

	/* Only this work sets the probe, so none can appear while the lock is dropped. */
	spin_lock_bh(&lane->lock);
	wanted = rio_lane_is_displaced(lane) && !lane->failback.probe;
	if (wanted)
		rio_failback_choose(lane);
	spin_unlock_bh(&lane->lock);
	if (!wanted)
		return;

	rio_lane_conn_config(lane, &rio_probe_events, &config);
	config.kind = lane->failback.path.kind;
	config.peer = lane->failback.path.peer;
	config.depth = RIO_CREDITS_MIN;
	config.slots = 1;
	probe = rio_conn_create(&config);

	spin_lock_bh(&lane->lock);
	lane->failback.probe = probe;
	if (probe)
		rio_lane_start_conn(lane, probe);
	else
		rio_failback_arm(lane);
	spin_unlock_bh(&lane->lock);
}

void rio_failback_init(struct rio_rpc_lane *lane)
{
	INIT_DELAYED_WORK(&lane->failback.work, rio_failback_work);
}

void rio_failback_stop(struct rio_rpc_lane *lane)
{
	if (lane->failback.probe)
		rio_conn_fail(lane->failback.probe, -ESHUTDOWN, "the session has ended");
}
