/* SPDX-License-Identifier: GPL-2.0 */
/* The finished calls of a lane, until their callbacks have run. */
#ifndef _RIO_RPC_CLIENT_DELIVERY_H
#define _RIO_RPC_CLIENT_DELIVERY_H

#include <linux/spinlock.h>

#include <rio/client.h>

#define RIO_DUE_DONE		BIT(0)
#define RIO_DUE_SETTLED		BIT(1)

/**
 * struct rio_delivery - callbacks that are due
 * @calls: those that have one, in order
 * @running: some context is running them
 */
struct rio_delivery {
	struct list_head calls;
	bool running;
};

static inline void rio_delivery_init(struct rio_delivery *delivery)
{
	INIT_LIST_HEAD(&delivery->calls);
}

/* Whether callbacks are due and nobody is running them. */
static inline bool rio_delivery_is_due(const struct rio_delivery *delivery)
{
	return !list_empty(&delivery->calls) && !delivery->running;
}

static inline bool rio_delivery_is_idle(const struct rio_delivery *delivery)
{
	return list_empty(&delivery->calls) && !delivery->running;
}

void rio_delivery_add(struct rio_delivery *delivery, struct rio_rpc_call *call, u8 callback);
void rio_delivery_run(struct rio_delivery *delivery, spinlock_t *lock);

#endif /* _RIO_RPC_CLIENT_DELIVERY_H */
