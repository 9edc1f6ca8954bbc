/* SPDX-License-Identifier: GPL-2.0 */
/* What all parts of a lane share: its identity, and how they ask for its timer. */
#ifndef _RIO_RPC_CLIENT_COMMON_H
#define _RIO_RPC_CLIENT_COMMON_H

#include <linux/timer.h>

#include <rio/proto/call.h>
#include <rio/proto/message.h>
#include <rio/trace_call.h>

#include "rio/conn.h"
#include "rio/stats.h"

/**
 * struct rio_lane_id - names a lane and its server in xids, results, traces and logs
 * @session: the session's id
 * @index: the lane's, within the session
 * @conn: the id of its latest connection
 * @epoch: from its latest WELCOME
 * @peer: the address of its path
 */
struct rio_lane_id {
	u64 session;
	unsigned int index;
	u32 conn;
	u64 epoch;
	const struct sockaddr_storage *peer;
};

#define RIO_TICK	(HZ / 4UL)

/* Have a lane's timer run within one tick. */
static inline void rio_tick_next(struct timer_list *timer)
{
	timer_reduce(timer, jiffies + min(RIO_TICK, rio_stall_time()));
}

/* Have a lane's timer tick, if it has stopped. */
static inline void rio_tick_start(struct timer_list *timer)
{
	if (!timer_pending(timer))
		rio_tick_next(timer);
}

/* Have a lane's timer run at once. This needs no lock. */
static inline void rio_tick_now(struct timer_list *timer)
{
	timer_reduce(timer, jiffies);
}

#endif /* _RIO_RPC_CLIENT_COMMON_H */
