/* SPDX-License-Identifier: GPL-2.0 */
/* The sessions that take leases. The handlers of RENEW and RECALLS are in handlers.h. */
#ifndef RIOFSD_HOLDER_H
#define RIOFSD_HOLDER_H

#include "op.h"

/* Call it after terms_open(). Returns 0, or -1 after a message. */
int holders_start(void);
/* Stops granting. Any thread calls @done once all is given back, or a second has passed. */
void holders_drain(void (*done)(void));
/* The sessions that end from now on are ended by the server, unknown to their clients. */
void holders_freeze(void);
void holders_stop(void);

/* On a loop. */
void holder_end(struct client *client);
/* For any call that may be parked here. */
void holder_cancel(struct op *op);

/* Any thread. */
void holders_recall_everything(void);
void holder_recall_everything(struct client *client);
/*
 * Takes all back for good, so that no change has to wait for the client once its session has
 * ended. Another thread calls @done when it has answered, or after a second. Returns false
 * without memory.
 */
bool holder_dismiss(struct client *client, void (*done)(struct client *client));
/* On how many files it has leases. */
unsigned int holder_count(const struct client *client);
void holders_tick(void);
const char *lease_counter(void *arg, unsigned int index, uint64_t *value);

#endif
