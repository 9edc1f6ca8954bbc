/* SPDX-License-Identifier: GPL-2.0 */
/* A request for a lock, from FUSE to its reply. */
#ifndef RIOFS_LOCK_WAIT_H
#define RIOFS_LOCK_WAIT_H

#include "lock_owner.h"

struct lock_request {
	fuse_req_t req;
	struct file *file;
	struct lock_owner *owner;	/* the request is one of its users */
	struct range range;
	bool fresh;			/* the owner had none of those bytes */
	/* Replies, and puts the owner. It is called without locks.lock. */
	void (*finish)(const struct lock_request *request, int err);
};

/* Finishes a copy of @request when it has its lock, perhaps later. Call it without the lock. */
void waiter_start(const struct lock_request *request);
/* Has all who wait with a ticket ask again. It needs the lock. */
void waiters_wake_all(void);

#endif
