/* SPDX-License-Identifier: GPL-2.0 */
/* A lane: a table of slots, at most one connection, and the lock that guards both. */
#ifndef _RIO_RPC_CLIENT_LANE_H
#define _RIO_RPC_CLIENT_LANE_H

#include "connect.h"
#include "control.h"
#include "failback.h"
#include "handshake.h"
#include "inspect.h"
#include "path.h"

enum rio_lane_state {
	RIO_LANE_DOWN,
	RIO_LANE_CONNECTING,
	RIO_LANE_HANDSHAKE,
	RIO_LANE_UP,
	RIO_LANE_DRAINING,	/* the server has asked for no new calls */
	RIO_LANE_PARTING,	/* the session has ended, and the server is being told */
};

/**
 * struct rio_rpc_lane - a part of a session that has its own connection and lock
 * @lock: guards all but @session; lent to the lane's connections
 * @session: owns the lane
 * @id: names it
 * @path: of its present or its next connection
 * @affinity: lets the server give all its connections to one thread
 * @state: where the connection stands
 * @since: when it entered the handshake, came up or began to part
 * @ended: the lane takes no more calls, and makes no more connections
 * @blameless: no call is to blame for the end of this connection
 * @answered: a reply has come on this connection
 * @conn: unless the lane is down
 * @nr_conns: the connections that still need @lock, probes included
 * @timer: see timer.c
 * @pending: calls that have not completed
 * @delivery: calls whose callbacks are due
 * @table: the slots
 * @control: the message that is not a call
 * @handshake: on the present connection
 * @connector: makes the next connection
 * @failback: takes the lane back to its home address
 * @stall: the last long wait that was logged
 *
 * A call that has a slot stays on its lane, so the call path takes no other
 * lock. The functions of the lane and of its parts need @lock, unless they say
 * otherwise or set the lane up.
 */
struct rio_rpc_lane {
	spinlock_t lock;
	struct rio_rpc_session *session;
	struct rio_lane_id id;
	struct rio_path path;
	u32 affinity;
	enum rio_lane_state state;
	unsigned long since;
	bool ended;
	bool blameless;
	bool answered;
	struct rio_conn *conn;
	unsigned int nr_conns;
	struct timer_list timer;

	struct rio_pending pending;
	struct rio_delivery delivery;
	struct rio_slot_table table;
	struct rio_control control;
	struct rio_handshake handshake;
	struct rio_connector connector;
	struct rio_failback failback;
	struct rio_stall_log stall;
} ____cacheline_aligned_in_smp;

/* Whether the lane's connection has been through the handshake. */
static inline bool rio_lane_is_welcome(const struct rio_rpc_lane *lane)
{
	return lane->state == RIO_LANE_UP || lane->state == RIO_LANE_DRAINING ||
	       lane->state == RIO_LANE_PARTING;
}

struct rio_rpc_lane *rio_pick_lane(struct rio_rpc_session *session, u32 len);
void rio_lane_drop(struct rio_rpc_lane *lane, const char *cause);
void rio_lane_conn_config(struct rio_rpc_lane *lane, const struct rio_conn_events *events,
			  struct rio_conn_config *config);
void rio_lane_start_conn(struct rio_rpc_lane *lane, struct rio_conn *conn);
void rio_lane_released(void *owner);
void rio_lane_advance(struct rio_rpc_lane *lane);
void rio_lane_sent(void *owner, struct rio_msg *msg, int error);
void rio_lane_flush(void *owner);
void rio_lane_start_calls(struct rio_rpc_lane *lane);
void rio_lane_give_up(struct rio_rpc_lane *lane, struct rio_rpc_call *call, int error);
void rio_lane_hand_over(struct rio_rpc_lane *lane);
void rio_lane_unlock(struct rio_rpc_lane *lane) __releases(&lane->lock);

/* The function of @timer, in timer.c. */
void rio_lane_timer(struct timer_list *timer);

#endif /* _RIO_RPC_CLIENT_LANE_H */
