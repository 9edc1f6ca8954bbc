/* SPDX-License-Identifier: GPL-2.0 */
/* Blocking calls to the file service. */
#ifndef RIOFS_CALL_H
#define RIOFS_CALL_H

#include "node.h"

/* An error beside the errnos: the server or the daemon restarted, and the call may have run. */
#define EUNSURE		1001

/* Zero it, and set what the procedure needs. It may be run again as it is. */
struct call {
	enum rio_fs_proc proc;
	fuse_req_t req;			/* whose call it is; NULL for root's */
	const char *name;
	const void *data;
	size_t data_len;
	void *reply;
	size_t reply_max;
	uint32_t timeout_ms;
	uint64_t sequence;		/* see abandoned.h; may be 0 */
	bool quiet;			/* do not log a failure of rio's */
	bool once;			/* return -RIO_FS_EGRACE, and do not ask again */
	union {
		char zeroed[sizeof(union rio_fs_args)];	/* an initializer clears only this */
		union rio_fs_args args;
	};

	/* Set by running it. */
	union {
		union rio_fs_res res;
		char res_bytes[sizeof(union rio_fs_res) + sizeof(struct rio_fs_unstable)];
	};
	bool stable;			/* a change of names has worked, and is on the disk */
	struct rio_fs_unstable unstable;	/* if it has worked and is not; otherwise zero */
	size_t reply_len;
	uint64_t asked_ns;		/* the results are no older than this */
	uint64_t epoch;
	uint32_t status;		/* the server's, if it has answered */
	int rio_error;			/* why there was no answer */
	bool abandoned;			/* it was given up, and the server may yet run it */
};

/*
 * These return 0 or a negative errno; -EINTR if the caller gave up. If the payload
 * limit has fallen since the mount, they lower the count or the size in the args.
 */
int call_run(struct call *c);
/* A user's call about @node, or about a name in it. */
int call_on(struct call *c, struct node *node);
/* Fills in the user. Returns the length of *@payload, which the caller frees. */
ssize_t call_pack(struct call *c, char **payload);
/* Logs that nobody can tell whether @c ran, and returns -EIO. */
int call_undecided(const struct call *c, const char *what);

/* Replies with 0 or a negative errno. */
void reply_status(fuse_req_t req, int err);

#endif
