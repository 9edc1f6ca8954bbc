/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two ways for file data: FUSE passthrough into rio.ko (backing.c), and
 * through this process (daemon_io.c). A mount uses one of them throughout.
 */
#ifndef RIOFS_DATA_H
#define RIOFS_DATA_H

#include "call.h"
#include "file.h"

struct data_path {
	/* Takes over the server's open state, if it succeeds and that is not cached. */
	int (*open)(fuse_req_t req, struct file *file, const struct rio_backing_seen *seen,
		    struct fuse_file_info *fi);
	void (*release)(struct file *file);
	/*
	 * For a takeover; either may be NULL. The first gets each open file. The second is told
	 * how many a node has, where the earlier daemon was making or releasing one.
	 */
	int (*resume)(struct file *file);
	void (*recount)(struct node *node, unsigned int opens);
	void (*forget)(fuse_req_t req, struct node *node);
	/* Corrects the server's attributes for writes that it does not have yet. */
	void (*correct)(struct node *node, struct rio_backing_seen *seen);
	/* Tries to send those writes, so that the server's times are final. May be NULL. */
	void (*send_dirty)(struct node *node);
	/* @flags are RIO_BACKING_SYNC_*. */
	int (*sync)(struct file *file, unsigned int flags);
	/*
	 * Commits the writes so far, so that none can be sent again on top of another
	 * client's. It reports no loss of data, and the file need not be open any more.
	 */
	int (*commit_writes)(const struct rio_fs_handle *fh);
	/* Runs a SETATTR, FSETATTR, FALLOCATE or COPY, in order with the file's writes. */
	int (*change)(struct node *node, struct call *c);
};

/* Whether correct() had to make up the times. */
static inline bool attr_is_guessed(const struct rio_fs_attr *attr)
{
	return le32toh(attr->flags) & RIO_BACKING_ATTR_GUESSED;
}

/* The path that the mount uses. It is fixed before the first worker starts. */
extern const struct data_path *data_path;
extern const struct data_path daemon_path;

/* Makes passthrough the mount's path. Returns NULL, or what stands in the way. */
const char *backing_start(void);
/* Goes back to the daemon's path if the kernel does not offer passthrough. */
void backing_negotiate(struct fuse_conn_info *conn);
/* Goes on with the path that the mount has. Returns 0 or a negative errno. */
int backing_resume(void);
/* Returns the descriptor of the backing mount, or -1. */
int backing_fd(void);
/* Tells the kernel the settings and what the server can do, if it carries the data. */
int backing_apply_rules(void);
/* Whether the data path takes cached opens, and data with an open. An older module does not. */
bool backing_can_lend(void);
/* Hands a cached open's state to the kernel to close. Returns false on the daemon's path. */
bool backing_close(const struct rio_fs_handle *fh, __le64 open_id);

/* Runs a change through the data path, and caches the attributes in its reply. */
int change_node(struct node *node, struct call *c);
/* Ends the server's open state. */
void close_remote(__le64 open_id);

#endif
