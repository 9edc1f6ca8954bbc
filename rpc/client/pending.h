/* SPDX-License-Identifier: GPL-2.0 */
/* The calls of a lane that have not completed. */
#ifndef _RIO_RPC_CLIENT_PENDING_H
#define _RIO_RPC_CLIENT_PENDING_H

#include "common.h"
#include "delivery.h"

/* Where a call is: its @stage. */
enum rio_call_stage {
	RIO_STAGE_COMPLETED,
	RIO_STAGE_WAITING,	/* for a slot */
	RIO_STAGE_STARTED,
};

enum rio_waiting {
	RIO_WAITING_ORDINARY,
	RIO_WAITING_LONG,
	RIO_NR_WAITING
};

/**
 * struct rio_pending - calls that have not completed
 * @id: the lane's
 * @timer: the lane's
 * @delivery: takes the calls that complete
 * @waiting: the calls without a slot, oldest first
 * @nr_calls: with or without a slot
 * @deadlines: of those that have one, in jiffies
 */
struct rio_pending {
	const struct rio_lane_id *id;
	struct timer_list *timer;
	struct rio_delivery *delivery;
	struct list_head waiting[RIO_NR_WAITING];
	unsigned int nr_calls;
	struct timerqueue_head deadlines;
};

/* Return: the oldest call that waits in @queue, or NULL. */
static inline struct rio_rpc_call *rio_pending_first(struct rio_pending *pending,
						     enum rio_waiting queue)
{
	return list_first_entry_or_null(&pending->waiting[queue], struct rio_rpc_call, node);
}

void rio_pending_init(struct rio_pending *pending, const struct rio_lane_id *id,
		      struct timer_list *timer, struct rio_delivery *delivery);
void rio_pending_add(struct rio_pending *pending, struct rio_rpc_call *call);
void rio_pending_remove(struct rio_pending *pending, struct rio_rpc_call *call);
void rio_pending_start(struct rio_pending *pending, struct rio_rpc_call *call,
		       struct rio_rpc_slot *slot);
void rio_pending_requeue(struct rio_pending *pending, struct rio_rpc_call *call);
void rio_pending_complete(struct rio_pending *pending, struct rio_rpc_call *call);
void rio_pending_settle(struct rio_pending *pending, struct rio_rpc_call *call);
void rio_pending_fail(struct rio_pending *pending, struct rio_rpc_call *call, int error);
void rio_pending_fail_waiting(struct rio_pending *pending, int error);
struct rio_rpc_call *rio_pending_overdue(struct rio_pending *pending);

#endif /* _RIO_RPC_CLIENT_PENDING_H */
