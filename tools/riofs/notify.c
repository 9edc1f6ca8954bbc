// SPDX-License-Identifier: GPL-2.0
/* Telling FUSE that what it has cached of a file is out of date. */
#include <sys/param.h>

#include "cache.h"
#include "data.h"
#include "file.h"
#include "mount.h"
#include "notify.h"
#include "reopen.h"

/* With a negative offset this leaves the pages alone, and so waits for nothing. */
void node_expire_in_kernel(struct node *node)
{
	fuse_lowlevel_notify_inval_inode(mnt.fuse, node_id(node), -1, 0);
}

/* Dropping FUSE's cache is the only way to have it send what was stored in a mapping. */
void node_launder_in_kernel(struct node *node)
{
	bool mappable = false;
	struct file *file;

	pthread_mutex_lock(&node->lock);
	LIST_FOREACH(file, &node->files, entry)
		mappable |= file->reads && file->writes;
	pthread_mutex_unlock(&node->lock);
	if (mappable)
		fuse_lowlevel_notify_inval_inode(mnt.fuse, node_id(node), 0, 0);
}

void node_grew_in_kernel(struct node *node, uint64_t size)
{
	pthread_mutex_lock(&node->lock);
	node->kernel_size = MAX(node->kernel_size, size);
	pthread_mutex_unlock(&node->lock);
}

static void drop_last_page(struct node *node, uint64_t size)
{
	fuse_lowlevel_notify_inval_inode(mnt.fuse, node_id(node), (off_t)size - 1, 1);
}

/*
 * copy_file_range(), splice() and page faults stop at the kernel's idea of the
 * size, expired or not. Only storing a byte in its cache moves that forward.
 */
static void store_last_byte(struct node *node, uint64_t size, char byte)
{
	struct fuse_bufvec buf = FUSE_BUFVEC_INIT(1);

	buf.buf[0].mem = &byte;
	fuse_lowlevel_notify_store(mnt.fuse, node_id(node), (off_t)size - 1, &buf, 0);
	drop_last_page(node, size);
}

/*
 * While the file has no other open, nobody can read the stored byte, so a zero will do.
 * The node's lock holds a second open back meanwhile.
 */
static bool grow_unused(struct node *node, uint64_t size)
{
	bool alone;

	pthread_mutex_lock(&node->lock);
	alone = !LIST_NEXT(LIST_FIRST(&node->files), entry);
	if (alone) {
		store_last_byte(node, size, 0);
		node->kernel_size = size;
	}
	pthread_mutex_unlock(&node->lock);
	return alone;
}

/*
 * A READ makes the server reopen the file. If it was released meanwhile, nobody else would
 * close it again.
 */
static void close_if_released(struct node *node, __le64 open_id)
{
	bool open = false;
	struct file *file;

	pthread_mutex_lock(&node->lock);
	LIST_FOREACH(file, &node->files, entry)
		open |= file->remote.open_id == open_id;
	pthread_mutex_unlock(&node->lock);
	if (!open)
		close_remote(open_id);
}

/* A cache that is in use must get the file's own byte. Only a reader can have a mapping. */
static void grow_in_use(struct node *node, uint64_t size)
{
	char byte;
	struct call c = {
		.proc = RIO_FS_READ,
		.reply = &byte,
		.reply_max = 1,
		.args.io.offset = htole64(size - 1),
		.args.io.count = htole32(1),
	};
	struct cached_open *cached = NULL;
	struct file *file;
	bool needed = false;

	pthread_mutex_lock(&node->lock);
	LIST_FOREACH(file, &node->files, entry) {
		if (file->reads && size > node->kernel_size) {
			c.args.io.file = file->remote;
			cached = file->cached;
			if (cached)
				cached->refs++;
			needed = true;
			break;
		}
	}
	pthread_mutex_unlock(&node->lock);
	if (!needed)
		return;

	/* What a mapping has stored there reaches the server first. */
	drop_last_page(node, size);
	if (!call_run(&c) && c.reply_len) {
		store_last_byte(node, size, byte);
		node_grew_in_kernel(node, size);
	}
	if (cached)
		reopen_put(cached);
	else
		close_if_released(node, c.args.io.file.open_id);
}

void node_refresh_in_kernel(struct node *node, bool opening)
{
	struct rio_backing_seen seen;
	uint64_t size;

	node_cached_attr(node, &seen);
	data_path->correct(node, &seen);
	size = le64toh(seen.attr.size);
	/* Passthrough never uses FUSE's cache. */
	if (size && data_path != &daemon_path)
		store_last_byte(node, size, 0);
	else if (size && !(opening && grow_unused(node, size)))
		grow_in_use(node, size);
	node_expire_in_kernel(node);
}
