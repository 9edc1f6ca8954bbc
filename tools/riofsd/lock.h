/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the server tells the lock service. Its handlers are in handlers.h. */
#ifndef RIOFSD_LOCK_H
#define RIOFSD_LOCK_H

#include "op.h"

/* A lock that a client holds, or waits for. */
struct lock_info {
	struct fid fid;
	struct range range;
	bool flock, waiting;
	uint64_t blocker;	/* the id of a client that keeps it waiting, or 0 */
	uint32_t blocker_pid;
};

/* Any thread. Returns the length of an array, or -ENOMEM. The caller frees @list. */
int locks_list(struct client *client, struct lock_info **list);
void locks_count(const struct client *client, size_t *held, size_t *waits);

void lock_cancel(struct op *op);
void locks_release(struct client *client);
void locks_retry(void);
void locks_tick(void *unused);
void locks_drain(void);

#endif
