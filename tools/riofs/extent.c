// SPDX-License-Identifier: GPL-2.0
/* Operations on ranges of a file that move no data over the network. */
#include <sys/param.h>

#include "data.h"
#include "file.h"
#include "notify.h"
#include "ops.h"

/* FUSE's reply counts bytes in 32 bits. */
#define COPY_MAX	(1U << 30)

void op_fallocate(fuse_req_t req, fuse_ino_t id, int mode, off_t offset, off_t length,
		  struct fuse_file_info *fi)
{
	struct call c = {
		.proc = RIO_FS_FALLOCATE,
		.args.fallocate.file = file_of(fi)->remote,
		.args.fallocate.offset = htole64(offset),
		.args.fallocate.length = htole64(length),
		.args.fallocate.mode = htole32(mode),
	};

	reply_status(req, change_node(node_of(id), &c));
}

void op_copy_file_range(fuse_req_t req, fuse_ino_t from_id, off_t from_offset,
			struct fuse_file_info *from, fuse_ino_t to_id, off_t to_offset,
			struct fuse_file_info *to, size_t len, int flags)
{
	struct call c = {
		.proc = RIO_FS_COPY,
		.args.copy.file = file_of(to)->remote,
		.args.copy.src = file_of(from)->remote,
		.args.copy.offset = htole64(to_offset),
		.args.copy.src_offset = htole64(from_offset),
		.args.copy.length = htole64(MIN(len, COPY_MAX)),
	};
	int err = data_path->commit_writes(&node_of(from_id)->fh) ?: change_node(node_of(to_id),
										 &c);

	(void)flags;
	if (err)
		reply_status(req, err);
	else
		fuse_reply_write(req, le64toh(c.res.change.count));
}

/* The kernel sends only SEEK_DATA and SEEK_HOLE. */
void op_lseek(fuse_req_t req, fuse_ino_t id, off_t offset, int whence, struct fuse_file_info *fi)
{
	struct call c = {
		.proc = RIO_FS_SEEK,
		.args.seek.file = file_of(fi)->remote,
		.args.seek.offset = htole64(offset),
		.args.seek.whence = htole32(whence),
	};
	struct node *node = node_of(id);
	int err;

	if (data_path == &daemon_path)
		node_launder_in_kernel(node);
	err = offset < 0 ? -ENXIO : data_path->commit_writes(&node->fh) ?: call_run(&c);
	if (err)
		reply_status(req, err);
	else
		fuse_reply_lseek(req, (off_t)le64toh(c.res.seek.offset));
}
