/* SPDX-License-Identifier: GPL-2.0 */
/* How a client waits for a lock: in a call, or with a ticket. It needs the locks' mutex. */
#ifndef RIOFSD_BLOCKED_LOCK_H
#define RIOFSD_BLOCKED_LOCK_H

#include "lock_queue.h"
#include "op.h"

TAILQ_HEAD(parked_calls, parked_call);

/* Returns OP_WAITS, -EINPROGRESS if there is a @ticket, or why it cannot wait. */
int blocked_lock_start(struct op *op, struct lock_owner *owner, const struct range *want,
		       uint64_t ticket, enum waiter_state state);
/* Serves LOCK_WAKEUPS. */
int wakeups_listen(struct op *op);
void parked_call_cancel(struct op *op);

struct waiter *ticket_find(struct client *client, uint64_t ticket);
/* Lets the ticket's number be used again. Its reservation stays until ticket_free(). */
void ticket_remove(struct waiter *waiter);
void ticket_free(struct waiter *waiter);
void tickets_clear(struct client *client);

/* Gives the calls that were woken their locks, and moves all that have an answer to @answers. */
void parked_calls_collect(struct parked_calls *answers);
void parked_calls_thin_out(void);
void parked_calls_drain(void);

#endif
