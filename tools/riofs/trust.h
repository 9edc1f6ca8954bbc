/* SPDX-License-Identifier: GPL-2.0 */
/* Which of a file's attributes the kernel trusts. */
#ifndef RIOFS_TRUST_H
#define RIOFS_TRUST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <rio/backing.h>
#include <rio/fs.h>

/* A node has one, under its lock. */
struct trust {
	uint64_t acl_ns;	/* when the kernel last asked for an ACL that it may have, or 0 */
	uint64_t changed_ns;	/* when it was first told of these rights, or 0 once it has them */
	__le32 mode, uid, gid;	/* the rights that it was last told of */
	pid_t asker;		/* whose GETATTR was last answered with them */
	bool leased;		/* they were under a lease, and still are */
	bool granted;		/* it has been given a timeout since the last recall */
	bool inherited;		/* or may have been, by an earlier daemon */
};

/* The kernel is about to take @attr, whatever crosses the reply. */
void trust_impose(struct trust *t, const struct rio_fs_attr *attr);
/* An earlier daemon has answered for the node. */
void trust_inherit(struct trust *t);
/* Returns @lifetime_ns or 0, as the timeout for @seen. @asker is that of a GETATTR, or -1. */
uint64_t trust_grant(struct trust *t, const struct rio_backing_seen *seen, uint64_t lifetime_ns,
		     pid_t asker);
/* This thread has answered its request. */
void trust_replied(void);
void trust_note_acl(struct trust *t);
void trust_note_getattr(struct trust *t);
/* The leases @kinds are recalled. Returns whether the kernel has to be told. */
bool trust_revoke(struct trust *t, uint32_t kinds);

#endif
