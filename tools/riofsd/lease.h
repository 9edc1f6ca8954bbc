/* SPDX-License-Identifier: GPL-2.0 */
/* The table of leases. A file is known in it by fid_hash(). Any thread. */
#ifndef RIOFSD_LEASE_H
#define RIOFSD_LEASE_H

#include "recall.h"

#define LEASE_TERM_MS	8000

/* What has changed about one file. */
struct lease_change {
	uint64_t key;
	uint32_t kinds;		/* RIO_FS_LEASE_* */
	bool written;		/* through an open file */
	bool removed;		/* it has lost its last name */
};

/* Set before the first call. A term of 0 means that no leases are granted. */
extern struct lease_limits {
	uint32_t term_ms;
	unsigned int per_holder;
	unsigned int total;
} lease_limits;

/* Read this before looking at a file that may get a lease. */
uint64_t lease_clock(void);

/*
 * Adds to @attr's flags those of @kinds that @holder gets, for what it has seen since
 * @clock. Returns the kinds that it had before.
 */
uint32_t lease_grant(struct holder *holder, uint64_t key, uint32_t kinds, uint64_t clock,
		     struct rio_fs_attr *attr);

/*
 * Recalls what @changes affect, from all but their @author, which may be NULL. Returns
 * whether @waiter has been parked; without one, nothing waits.
 */
bool leases_changed(const struct lease_change *changes, unsigned int count, struct holder *author,
		    struct lease_waiter *waiter);

/* These need the lock. */
void leases_distrust_reads(void);
void leases_acked(struct holder *holder, uint64_t done);
void leases_void(struct holder *holder);
void leases_lose_track(struct holder *holder);
void leases_set_earlier(uint64_t end_ns);

#endif
