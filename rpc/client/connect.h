/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping a lane connected. */
#ifndef _RIO_RPC_CLIENT_CONNECT_H
#define _RIO_RPC_CLIENT_CONNECT_H

#include <linux/workqueue.h>

struct rio_rpc_lane;

/**
 * struct rio_connector - a lane's attempts to connect
 * @work: makes the next connection
 * @failures: attempts that have failed since the last handshake
 * @misses: paths to its gateway that have failed since that last answered
 * @delay_ms: before the next attempt
 * @complained: a failure has been logged since the last handshake
 * @fell_back: the last handshake was on TCP, for want of RDMA
 * @away_since: when the server was last known to be there
 * @refused_since: when it first refused the lane since the last handshake, or 0
 */
struct rio_connector {
	struct delayed_work work;
	unsigned int failures;
	unsigned int misses;
	unsigned int delay_ms;
	bool complained;
	bool fell_back;
	unsigned long away_since;
	unsigned long refused_since;
};

void rio_lane_end(struct rio_rpc_lane *lane);
void rio_connector_init(struct rio_connector *connector);

#endif /* _RIO_RPC_CLIENT_CONNECT_H */
