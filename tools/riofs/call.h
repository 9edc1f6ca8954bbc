/* SPDX-License-Identifier: GPL-2.0 */
/* Blocking calls to the file service. */
#ifndef RIOFS_CALL_H
#define RIOFS_CALL_H

#include "node.h"

/* An error beside the errnos: the server restarted, and the call may have run. */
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
	union {
		char bytes[RIO_RPC_ARGS_MAX];
		struct rio_fs_user user;
		struct rio_fs_setattr_args setattr;
		struct rio_fs_readdir_args readdir;
		struct rio_fs_open_args open;
		struct rio_fs_make_args make;
		struct rio_fs_link_args link;
		struct rio_fs_rename_args rename;
		struct rio_fs_xattr_args xattr;
		struct rio_fs_file file;
		struct rio_fs_io_args io;
		struct rio_fs_fsetattr_args fsetattr;
		struct rio_fs_fallocate_args fallocate;
		struct rio_fs_copy_args copy;
		struct rio_fs_seek_args seek;
		struct rio_fs_close_args close;
		struct rio_fs_lock_args lock;
		struct rio_fs_reclaim_args reclaim;
	} args;

	/* Set by running it. */
	union {
		struct rio_fs_mount_res mount;
		struct rio_fs_entry entry;
		struct rio_fs_attr attr;
		struct rio_fs_change_res change;
		struct rio_fs_statfs_res statfs;
		struct rio_fs_readdir_res readdir;
		struct rio_fs_open_res open;
		struct rio_fs_create_res create;
		struct rio_fs_make_res make;
		struct rio_fs_remove_res remove;
		struct rio_fs_rename_res rename;
		struct rio_fs_xattr_res xattr;
		struct rio_fs_read_res read;
		struct rio_fs_seek_res seek;
		struct rio_fs_lock lock;
	} res;
	size_t reply_len;
	uint64_t asked_ns;		/* the results are no older than this */
	uint64_t epoch;
	int rio_error;			/* why there was no answer */
	uint64_t abandoned_xid;		/* not 0 if the server may yet run it */
};

/* These return 0 or a negative errno; -EINTR if the caller gave up. */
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
