/* SPDX-License-Identifier: GPL-2.0 */
/* Making the kernel look a name up again, without unhooking it. */
#ifndef RIOFS_EXPIRE_H
#define RIOFS_EXPIRE_H

#include <fuse_lowlevel.h>
#include <stdbool.h>
#include <sys/queue.h>

/* Names that the kernel may still trust, as they are gathered under other locks. */
struct stale_names {
	SLIST_HEAD(, stale_name) list;
	bool incomplete;	/* there was no memory for one */
};

/* @node is what the name leads to, or 0. The kernel may be taking in a reply until @racy_ns. */
void stale_name_add(struct stale_names *names, fuse_ino_t dir, const char *name, fuse_ino_t node,
		    uint64_t racy_ns);
/* Those that an earlier daemon had yet to expire, and the absent names that it knew. */
int stale_names_restore(struct stale_names *names);

/* Call these without any lock. The first takes the names over, and returns at once. */
void names_expire(struct stale_names *names);
/* Also waits until that is done, except where an operation holds the directory's lock. */
void names_expire_and_wait(struct stale_names *names);
/* This mount has begun a change. */
void expiry_notice_change(void);
/* Before a GETATTR of @dir is answered. */
void expiry_hold_walk(fuse_ino_t dir);

#endif
