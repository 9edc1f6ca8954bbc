/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RIOFSD_OP_H
#define RIOFSD_OP_H

#include <errno.h>

#include "client.h"
#include "common/container.h"
#include "node.h"
#include "request.h"

/* Not an errno. The handler has handed the op on, and must not touch it again. */
#define OP_WAITS	(-2001)

/* One call, from its arrival to op_finish(). One thread has it at a time. */
struct op {
	struct job job;
	struct client *client;
	struct rights rights;
	void *call;

	/* Where the handle in the arguments leads. */
	const struct export *export;
	struct handle handle;
	struct fid fid;
	uid_t uid;		/* after squashing */
	gid_t gid;

	/* Calls by a user: an O_PATH descriptor. Others: that of @desc. */
	int fd;
	struct stat st;		/* calls by a user only */
	struct node *node;
	struct desc *desc;
	struct desc *source;	/* COPY */
	struct parked_call parked;

	void *out;		/* the reply's payload */
	size_t out_len, out_max;
	uint64_t verifier;	/* the export's, from before the call changed anything */
	size_t trailer_len;
	union {
		union rio_fs_res res;
		char res_bytes[sizeof(union rio_fs_res) + sizeof(struct rio_fs_unstable)];
	};

	struct request req;	/* last: request_parse() fills it, so it is not cleared */
};

/* Turns a system call's result into -errno. */
static inline int sys(long ret)
{
	return ret < 0 ? -errno : (int)ret;
}

/* Whether freeing its memory is quick enough for the event loop. */
static inline bool is_small(const struct stat *st)
{
	return st->st_blocks <= 2048;
}

/* Whether the caller offered room for a payload of @size. */
static inline int op_room(const struct op *op, size_t size)
{
	return size <= op->out_max ? 0 : -EINVAL;
}

/* service.c. Any thread. */
void op_reply(struct op *op, int status, size_t res_len);

/* op.c */
void op_start(struct op *op);
void op_cancel(struct op *op);
uint64_t op_file_key(const void *args, size_t args_len);
void op_finish(struct op *op, int err);
int op_become(struct op *op);
int op_open_other(struct op *op, const struct rio_fs_handle *wire, struct stat *st);
int op_entry(struct op *op, int fd, struct rio_fs_entry *entry);
int op_attr(struct op *op, struct rio_fs_attr *attr);
void flag_xattrs(int fd, struct rio_fs_attr *attr);

/* Handlers return 0, -errno, NEED_WORKER or OP_WAITS. */

/* features.c */
int do_features(struct op *op);

/* stable.c */
int do_sync(struct op *op);

/* names.c */
int do_mount(struct op *op);
int do_lookup(struct op *op);
int do_make(struct op *op);
int do_link(struct op *op);
int do_remove(struct op *op);
int do_rename(struct op *op);

/* attrs.c */
int do_getattr(struct op *op);
int do_setattr(struct op *op);
int do_access(struct op *op);
int do_readlink(struct op *op);
int do_statfs(struct op *op);
int do_getxattr(struct op *op);
int do_setxattr(struct op *op);
int set_times(int fd, const struct rio_fs_set *set);

/* dir.c */
int do_readdir(struct op *op);
int do_fsyncdir(struct op *op);

/* create.c */
int do_open(struct op *op);
int do_create(struct op *op);

/* data.c */
int do_read(struct op *op);
int do_write(struct op *op);
int do_commit(struct op *op);
int do_fsetattr(struct op *op);
int do_fallocate(struct op *op);
int do_copy(struct op *op);
int do_seek(struct op *op);
int do_close(struct op *op);

/* lock.c */
int do_lock(struct op *op);
int do_getlk(struct op *op);
int do_lock_wakeups(struct op *op);
int do_lock_withdraw(struct op *op);
int do_reclaim_done(struct op *op);
int do_recover(struct op *op);
void lock_cancel(struct op *op);
void locks_release(struct client *client);
void locks_retry(void);
void locks_tick(void *unused);
void locks_drain(void);

#endif
