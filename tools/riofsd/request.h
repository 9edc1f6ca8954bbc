/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RIOFSD_REQUEST_H
#define RIOFSD_REQUEST_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rio/fs.h>

/* A call whose form has been checked. @args stays little-endian. */
struct request {
	unsigned int proc;
	union {
		struct rio_fs_user user;
		struct rio_fs_setattr_args setattr;
		struct rio_fs_access_args access;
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

	/* These point into the payload, which may have any alignment. */
	const unsigned char *groups;
	size_t ngroups;
	const char *data;
	size_t data_len;

	char name[RIO_FS_NAME_MAX + 1];
};

int request_parse(struct request *req, unsigned int proc, const void *args, size_t args_len,
		  const void *payload, size_t payload_len);
uint32_t request_group(const struct request *req, size_t i);
void request_string(const struct request *req, char *buf);

#endif
