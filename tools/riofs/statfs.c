// SPDX-License-Identifier: GPL-2.0
/* The size of the file system. */
#include <sys/statvfs.h>

#include "ops.h"

void op_statfs(fuse_req_t req, fuse_ino_t id)
{
	struct call c = { .proc = RIO_FS_STATFS, .req = req };
	const struct rio_fs_statfs_res *res = &c.res.statfs;
	int err = call_on(&c, node_of(id));

	if (err)
		return reply_status(req, err);
	fuse_reply_statfs(req, &(struct statvfs){
		.f_bsize = le32toh(res->bsize),
		.f_frsize = le32toh(res->frsize),
		.f_blocks = le64toh(res->blocks),
		.f_bfree = le64toh(res->bfree),
		.f_bavail = le64toh(res->bavail),
		.f_files = le64toh(res->files),
		.f_ffree = le64toh(res->ffree),
		.f_namemax = le32toh(res->namelen),
	});
}
