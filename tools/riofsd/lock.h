/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the server tells the lock service. Its handlers are in handlers.h. */
#ifndef RIOFSD_LOCK_H
#define RIOFSD_LOCK_H

#include "op.h"

void lock_cancel(struct op *op);
void locks_release(struct client *client);
void locks_retry(void);
void locks_tick(void *unused);
void locks_drain(void);

#endif
