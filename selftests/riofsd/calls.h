/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A client of the file service that sends whatever it is told to, which a mount
 * never would. Calls return the service's status, or rio's own negative error.
 */
#ifndef RIOFSD_TEST_CALLS_H
#define RIOFSD_TEST_CALLS_H

#include <endian.h>

#include <rio/fs.h>
#include <rio/librio.h>

#define READING		RIO_FS_OPEN_READ
#define WRITING		RIO_FS_OPEN_WRITE
#define NOBODY		65534
#define ALICE		1001
#define BOB		1002

/* One session. A test sets the user that it calls as; it starts as root. */
struct client {
	struct rio *rio;
	int session;
	struct rio_error error;
	uint32_t uid, gid, ngroups;
	__le32 groups[128];
	uint64_t locker;		/* names it across the server's restarts */
	struct rio_fs_handle root;

	/* Of the last call. */
	union rio_fs_res res;
	char reply[4096 + 1];		/* with a NUL after it */
};

/* @key_file is NULL for none. A failure leaves its text in @c->error. */
int client_connect(struct client *c, const char *key_file);
/* Connects and mounts "export", or ends the test. */
void client_start(struct client *c, const char *key_file);
/* Ends the session. */
void client_stop(struct client *c);
void become(struct client *c, uint32_t uid);

void prepare_call(struct client *c, struct rio_call *call, unsigned int proc, const void *args,
		  size_t args_len);
int raw_call(struct client *c, unsigned int proc, const void *args, size_t args_len,
	     const void *payload, size_t payload_len);
/* Fills in the user at the start of @args, but for the handle. The texts may be NULL. */
int user_call(struct client *c, unsigned int proc, void *args, size_t args_len, const char *name,
	      const char *data);
/* Waits for the next call that was started with rio_submit(). */
int reap_call(struct client *c);

/* Sets @c->root. @path is relative to the test's folder. */
int fs_mount(struct client *c, const char *path);
/* The procedures whose arguments are the user alone. */
int fs_simple(struct client *c, unsigned int proc, struct rio_fs_handle fh, const char *name);
int fs_make(struct client *c, unsigned int proc, struct rio_fs_handle dir, const char *name,
	    mode_t mode);
int fs_link(struct client *c, struct rio_fs_handle file, struct rio_fs_handle dir,
	    const char *name);
int fs_rename(struct client *c, struct rio_fs_handle from, const char *old,
	      struct rio_fs_handle to, const char *new);
/* @value is the mode, owner or size that @valid names. */
int fs_setattr(struct client *c, struct rio_fs_handle fh, uint32_t valid, uint32_t value);
int fs_setxattr(struct client *c, struct rio_fs_handle fh, const char *name);
int fs_readdir(struct client *c, struct rio_fs_handle dir, uint64_t cookie, uint32_t flags);
/* OPEN, or with a @name CREATE. */
int fs_open(struct client *c, struct rio_fs_handle fh, const char *name, uint32_t flags,
	    struct rio_fs_file *file);

int fs_read(struct client *c, struct rio_fs_file file);
int fs_write(struct client *c, struct rio_fs_file file, uint64_t offset, const char *text);
int fs_commit(struct client *c, struct rio_fs_file file);
int fs_close(struct client *c, struct rio_fs_file file);
struct rio_fs_lock_args lock_args(const struct client *c, struct rio_fs_file file, uint32_t type,
				  uint64_t start, uint64_t end, uint32_t flags);
int fs_lock(struct client *c, struct rio_fs_file file, uint32_t type, uint64_t start, uint64_t end,
	    uint32_t flags);

/* These two end the test if they fail. @path is below the mount's root. */
struct rio_fs_handle find(struct client *c, const char *path);
struct rio_fs_file open_path(struct client *c, const char *path, uint32_t flags);

#endif
