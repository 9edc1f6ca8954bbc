/* SPDX-License-Identifier: GPL-2.0 */
/* How a client waits for a lock: in a call, or with a ticket. It needs the mutex in lock.c. */
#ifndef RIOFSD_WAIT_H
#define RIOFSD_WAIT_H

#include "holder.h"

TAILQ_HEAD(parked_calls, parked_call);

/* Returns OP_WAITS, -EINPROGRESS if there is a @ticket, or why it cannot wait. */
int wait_start(struct op *op, struct holder *holder, const struct range *want, uint64_t ticket,
	       bool stall);
/* Serves LOCK_WAKEUPS. */
int wait_listen(struct op *op);
void wait_cancel(struct op *op);

struct waiter *ticket_find(struct client *client, uint64_t ticket);
/* The ticket is free for another wait, but its reservation stays until ticket_free(). */
void ticket_unlink(struct waiter *waiter);
void ticket_free(struct waiter *waiter);
void tickets_clear(struct client *client);

/* Gives the calls that were woken their locks, and moves all that have an answer to @answers. */
void waits_settle(struct parked_calls *answers);
void waits_make_way(void);
void waits_drain(void);

#endif
