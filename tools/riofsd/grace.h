/* SPDX-License-Identifier: GPL-2.0 */
/* Client records and the grace period. */
#ifndef RIOFSD_GRACE_H
#define RIOFSD_GRACE_H

#include "client.h"
#include "state.h"

/* On a loop. */
int grace_start(struct state *loaded, uint32_t period_ms, void (*over)(void));
void grace_tick(void);
void grace_expire(void);
void grace_freeze(void);
int grace_stop(uint64_t verifier);

/* Any thread. */
uint64_t grace_record_id(const struct client *client, uint64_t chosen);
bool grace_active(void);

#endif
