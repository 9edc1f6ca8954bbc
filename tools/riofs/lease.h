/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The term, and which leases may be believed. No function here waits for the server, and
 * but for lease_use() they may be called under any lock.
 */
#ifndef RIOFS_LEASE_H
#define RIOFS_LEASE_H

#include <stdbool.h>
#include <stdint.h>

#include <rio/backing.h>

#define LEASE_ATTRS	(RIO_FS_LEASE_META | RIO_FS_LEASE_CONTENT)

/* Whether the mount goes by leases. It then caches next to nothing that it has no lease for. */
bool leases_on(void);
/* A request is about to ask the cache. Has the term renewed, and waits a moment if it is over. */
void lease_use(void);
/* What is left of the term; 0 if there is none. */
uint64_t lease_left_ns(void);
/* How long the last term was, or else the usual one. */
uint64_t lease_term_ns(void);
/* No timeout that the kernel has been given lasts longer than this. */
uint64_t lease_latest_end_ns(void);

/* Those of the leases in a reply that still hold. */
uint32_t lease_kinds(const struct rio_fs_attr *attr, uint64_t asked_ns);
/* Whether @attr has all leases, and this mount has neither lost them nor changed the file. */
bool lease_is_intact(const struct rio_fs_attr *attr, uint64_t asked_ns);
bool lease_untouched_since(uint64_t ino, uint64_t asked_ns);

/* For a recall: leases from calls that were sent until @delay_ns from now are void. */
void lease_refuse(uint64_t ino, uint64_t delay_ns);
void leases_refuse_all(void);
/* For a change by this mount: what earlier calls said of the file is out of date. */
void lease_touch(uint64_t ino);

/* Makes lease_watch() return. */
void lease_wake(void);

/* The rest is for recall.c. */

/* Goes by leases from now on, if the server has them. Returns whether that is a change. */
bool leases_agree(bool agreed);
void lease_restore(void);
void lease_renew_soon(void);

struct lease_watch {
	uint64_t stamp;		/* 0 while there are no leases */
	uint64_t epoch;		/* of the server that gave it */
	uint64_t done;		/* the last recall that was dealt with */
	uint64_t end_ns;	/* of the latest term, even if it cannot be used yet */
};

/* With @idle, it first waits until there is a term, or lease_wake() was called. */
struct lease_watch lease_watch(bool idle);
void lease_recalls_done(uint64_t done);
/* The server has forgotten the stamp. Drop all that was cached, and then call lease_restart(). */
void lease_end(void);
void lease_restart(void);

void lease_report(uint32_t event, uint64_t ino, uint32_t kinds);

#endif
