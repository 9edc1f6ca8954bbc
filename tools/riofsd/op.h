/* SPDX-License-Identifier: GPL-2.0 */
/* A call that is being served. */
#ifndef RIOFSD_OP_H
#define RIOFSD_OP_H

#include <errno.h>

#include "client.h"
#include "common/container.h"
#include "lease.h"
#include "node.h"
#include "request.h"

/* Not an errno. The handler has parked the call, and its caller must not touch it again. */
#define OP_WAITS	(-2001)

/* One call, from its arrival to op_finish(). One thread has it at a time. */
struct op {
	struct job job;
	struct client *client;
	struct rights rights;
	struct rio_request *call;
	struct origin origin;
	uint64_t start_ns;
	bool held;			/* these two belong to held.c */
	TAILQ_ENTRY(op) held_entry;

	/* Where the handle in the arguments leads. */
	struct export *export;
	unsigned int below_export;	/* MOUNT: where that part of its path starts */
	struct handle handle;
	struct fid fid;
	uid_t uid;		/* after squashing */
	gid_t gid;

	/* For a call by a user, an O_PATH descriptor. For a call on an open file, that of @desc. */
	int fd;
	struct stat st;		/* calls by a user only */
	struct node *node;
	struct desc *desc;
	struct desc *source;	/* COPY */
	struct parked_call parked;
	bool expects_miss;	/* that the next name is not in describe.c's cache */

	uint64_t lease_clock;	/* from before it looked at its rights or any file */
	unsigned int nr_changes;
	struct lease_waiter waiter;
	int result;		/* while it waits for recalls */

	void *out;		/* the reply's payload */
	size_t out_len, out_max;
	uint64_t verifier;	/* the export's, from before the call changed anything */
	size_t trailer_len;
	union {
		union rio_fs_res res;
		char res_bytes[sizeof(union rio_fs_res) + sizeof(struct rio_fs_unstable)];
	};

	/* These are not cleared: request_parse() and op_changed() fill them. */
	struct request req;
	struct lease_change changes[4];	/* a rename has two folders and two files */
};

/* Turns a system call's result into -errno. */
static inline int sys(long ret)
{
	return ret < 0 ? -errno : (int)ret;
}

/* Whether a file on tmpfs is small enough for the event loop to free its pages. */
static inline bool is_small(const struct stat *st)
{
	return st->st_blocks <= 2048;
}

/* Whether the caller offered room for a payload of @size. */
static inline int op_room(const struct op *op, size_t size)
{
	return size <= op->out_max ? 0 : -EINVAL;
}

static inline bool op_takes_leases(const struct op *op)
{
	return op->client->holder && op->export->watched;
}

/* Whether @grant was opened as a user or group that the call's rights would squash. */
static inline bool op_outranked_by(const struct op *op, const struct handle *grant)
{
	uid_t uid = le32toh(grant->uid);
	gid_t gid = le32toh(grant->gid);

	return grant->rights &&
	       (squash_uid(&op->rights, uid) != uid || squash_gid(&op->rights, gid) != gid);
}

void op_identify(struct op *op);
void op_reply(struct op *op, int status, size_t res_len);
void op_finish(struct op *op, int err);
int op_become(struct op *op);
int op_open_handle(struct op *op, const struct handle *h, struct stat *st);
int op_open_other(struct op *op, const struct rio_fs_handle *wire, struct stat *st);
int op_attr(struct op *op, struct rio_fs_attr *attr);
struct lease_change *op_changed(struct op *op, const struct fid *fid, uint32_t kinds);

#endif
