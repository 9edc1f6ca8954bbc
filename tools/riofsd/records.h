/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records of clients that may reclaim locks. A single server has them in its state file
 * (grace.c), and a gateway in the cluster folder (cluster/record.c).
 */
#ifndef RIOFSD_RECORDS_H
#define RIOFSD_RECORDS_H

#include "op.h"

/* None of these waits on a loop. An @id is from grace_record_id(). */
struct record_ops {
	/* Before each request for a lock. Returns 0, an error or NEED_WORKER. */
	int (*add)(struct client *client, uint64_t id, bool reclaims);
	/* Whether a client with a record may ask the table, and the mirror, for its old lock. */
	bool (*may_reclaim)(uint64_t id);
	/* Finishes a RECOVER. Returns what a handler does. */
	int (*recover)(struct op *op, uint64_t id);
	/*
	 * RECLAIM_DONE names no epoch, so it may have been sent for a server that has crashed
	 * since. Its client then starts to reclaim at once, so this waits a little for that.
	 */
	void (*perhaps_reclaimed)(struct client *client, uint64_t id);
	/* The session has ended. @done is called, on any thread, once its locks may be released. */
	void (*leave)(struct client *client, void (*done)(struct client *client));
};

/* It is set before the first session. */
extern const struct record_ops *record_ops;

#endif
