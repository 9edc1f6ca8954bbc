/* SPDX-License-Identifier: GPL-2.0 */
/* Giving leases back. */
#ifndef RIOFS_RECALL_H
#define RIOFS_RECALL_H

#include "node.h"

/* Call it once FUSE's features are known, before the first request. */
void recalls_prepare(void);
int recalls_restore(void);
/* The thread that listens for recalls. It runs until the session ends. */
void *recalls_run(void *unused);
/* session.epoch has changed, or the settings have. */
void recalls_new_epoch(void);

/*
 * A change of @node by this mount has left its leases @kinds in doubt. If it was @abandoned
 * the server may yet make it. Call it without any lock.
 */
void recall_in_doubt(struct node *node, uint32_t kinds, bool abandoned);

#endif
