/* SPDX-License-Identifier: GPL-2.0 */
/* The servers of a session, and which of them it uses. */
#ifndef _RIO_RPC_CLIENT_GATEWAY_H
#define _RIO_RPC_CLIENT_GATEWAY_H

#include <linux/spinlock.h>

#include <rio/client.h>

struct rio_rpc_lane;

/**
 * struct rio_gateways - the servers that a session may use; most sessions have one
 * @all: in the order in which they are tried
 * @nr: their number
 * @lock: guards the rest; taken inside a lane's lock
 * @turn: counts the moves, and so says which one is in use; also read without the lock
 * @last: the one that gave the last WELCOME, or NULL; likewise
 * @epoch: from that WELCOME
 * @welcomed: a bit for each lane that is connected
 */
struct rio_gateways {
	struct rio_rpc_gateway *all;
	unsigned int nr;
	spinlock_t lock;
	unsigned int turn;
	const struct rio_rpc_gateway *last;
	u64 epoch;
	unsigned long welcomed;
};

bool rio_gateways_valid(const struct rio_rpc_config *config);
unsigned int rio_gateways_most_addrs(const struct rio_rpc_config *config);
int rio_gateways_init(struct rio_gateways *gateways, const struct rio_rpc_config *config);
void rio_gateways_destroy(struct rio_gateways *gateways);
unsigned int rio_gateways_nr_paths(const struct rio_rpc_session *session);
u64 rio_gateways_epoch(struct rio_gateways *gateways);

bool rio_lane_is_left_behind(const struct rio_rpc_lane *lane);
void rio_lane_go_home(struct rio_rpc_lane *lane);
bool rio_lane_join_gateway(struct rio_rpc_lane *lane);
void rio_lane_leave_gateway(struct rio_rpc_lane *lane, bool give_up);

#endif /* _RIO_RPC_CLIENT_GATEWAY_H */
