/* SPDX-License-Identifier: GPL-2.0 */
/* Moving a lane back to its home address. */
#ifndef _RIO_RPC_CLIENT_FAILBACK_H
#define _RIO_RPC_CLIENT_FAILBACK_H

#include <linux/workqueue.h>

#include "path.h"

struct rio_rpc_lane;

/**
 * struct rio_failback - a lane's attempts to reach its home while it uses another path
 * @work: makes the next probe
 * @probe: a connection on @path, or NULL
 * @path: the one that was tried last
 */
struct rio_failback {
	struct delayed_work work;
	struct rio_conn *probe;
	struct rio_path path;
};

void rio_failback_arm(struct rio_rpc_lane *lane);
void rio_failback_init(struct rio_rpc_lane *lane);
void rio_failback_stop(struct rio_rpc_lane *lane);

#endif /* _RIO_RPC_CLIENT_FAILBACK_H */
