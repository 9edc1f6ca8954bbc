// SPDX-License-Identifier: GPL-2.0
/*
 * The daemon's data path, for kernels without passthrough.
 *
 * FUSE caches what is read, and writes through: each write() arrives here with exactly its
 * own bytes. uncommitted.c keeps a copy of those until they are committed.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#include "buffer.h"
#include "cache.h"
#include "data.h"
#include "file.h"
#include "mount.h"
#include "ops.h"
#include "request.h"
#include "session.h"
#include "uncommitted.h"

#define ALIGNMENT	4096

static int need_uncommitted(struct node *node)
{
	pthread_mutex_lock(&node->lock);
	if (!node->uncommitted)
		node->uncommitted = uncommitted_new(node);
	pthread_mutex_unlock(&node->lock);
	return node->uncommitted ? 0 : -ENOMEM;
}

static int daemon_open(fuse_req_t req, struct file *file, const struct rio_backing_seen *seen,
		       struct fuse_file_info *fi)
{
	int err = need_uncommitted(file->node);

	(void)req;
	if (err)
		return err;
	if (file->writes)
		buffers_expect_writes();
	uncommitted_check_loss(file->node->uncommitted, &file->errors);
	fi->keep_cache = !uncommitted_changed_by_others(file->node->uncommitted, seen->attr.change);
	/* The cache would cut an append into pieces, and guess where it lands. */
	fi->direct_io = fi->flags & O_APPEND && file->writes && (!file->reads ||
								 mnt.maps_direct_io);
	return 0;
}

static int daemon_resume(struct file *file)
{
	if (file->writes)
		buffers_expect_writes();
	return need_uncommitted(file->node) ?: file->writes ? uncommitted_inherit(file) : 0;
}

static void daemon_release(struct file *file)
{
	if (file->writes)
		uncommitted_close(file);
	if (!file->cached)
		close_remote(file->remote.open_id);
}

static void daemon_forget(fuse_req_t req, struct node *node)
{
	(void)req;
	uncommitted_free(node->uncommitted);
}

static void daemon_correct(struct node *node, struct rio_backing_seen *seen)
{
	uint64_t end = node->uncommitted ? uncommitted_end_at_risk(node->uncommitted,
								   session.epoch) : 0;

	seen->attr.size = htole64(MAX(le64toh(seen->attr.size), end));
}

static int revalidate(struct file *file)
{
	struct call c = { .proc = RIO_FS_FGETATTR, .args.file = file->remote };
	int err = call_run(&c);

	if (err)
		return err;
	node_update_attr(file->node, &c.res.attr, c.asked_ns);
	/* Only one thread hears of a change, and it may not have dropped the cache yet. */
	file->node->revalidating++;
	if (uncommitted_changed_by_others(file->node->uncommitted, c.res.attr.change) ||
	    file->node->revalidating > 1)
		fuse_lowlevel_notify_inval_inode(mnt.fuse, node_id(file->node), 0, 0);
	file->node->revalidating--;
	return 0;
}

static int daemon_sync(struct file *file, unsigned int flags)
{
	int err;

	if (flags & RIO_BACKING_SYNC_REVALIDATE)
		return revalidate(file);
	err = uncommitted_commit(file, (flags & RIO_BACKING_SYNC_FSYNC ? RIO_FS_IO_SYNC : 0) |
				 (flags & RIO_BACKING_SYNC_FDATASYNC ? RIO_FS_IO_DSYNC : 0));
	return uncommitted_check_loss(file->node->uncommitted, &file->errors) ?: err;
}

static int daemon_commit_writes(const struct rio_fs_handle *fh)
{
	struct node *node = node_hold(fh);
	int err;

	if (!node)
		return 0;
	err = node->uncommitted ? uncommitted_drain(node) : 0;
	node_forget(NULL, node, 1);
	return err;
}

static int daemon_change(struct node *node, struct call *c)
{
	if (c->proc == RIO_FS_FALLOCATE)
		c->args.fallocate.flags = htole32(RIO_FS_IO_DSYNC);
	else if (c->proc == RIO_FS_COPY)
		c->args.copy.flags = htole32(RIO_FS_IO_DSYNC);
	else if (!node->uncommitted && !(le32toh(c->args.setattr.set.valid) & RIO_FS_SET_SIZE))
		return call_run(c);
	return need_uncommitted(node) ?: uncommitted_change(node, c);
}

const struct data_path daemon_path = {
	.open = daemon_open,
	.release = daemon_release,
	.resume = daemon_resume,
	.forget = daemon_forget,
	.correct = daemon_correct,
	.sync = daemon_sync,
	.commit_writes = daemon_commit_writes,
	.change = daemon_change,
};

/* Returns how many bytes it read, which is short only at the end of the file. */
static int read_all(struct file *file, char *data, size_t size, off_t offset, uint64_t *epoch)
{
	size_t done = 0;
	struct call c;
	int err;

	do {
		c = (struct call){
			.proc = RIO_FS_READ,
			.reply = data + done,
			.reply_max = size - done,
			.args.io.file = file->remote,
			.args.io.offset = htole64(offset + done),
			.args.io.count = htole32(size - done),
		};
		err = call_run(&c);
		if (err)
			return err;
		done += c.reply_len;
	} while (done < size && c.reply_len && !c.res.read.eof);
	*epoch = c.epoch;
	return (int)done;
}

/* What came with the open serves the first read, if nothing has happened to the file since. */
static bool read_from_open(fuse_req_t req, struct file *file, size_t size, off_t offset)
{
	char *data = atomic_exchange(&file->data, NULL);
	struct rio_backing_seen seen;
	bool served = data && !offset && node_cached_attr(file->node, &seen) &&
		      seen.attr.change == file->data_change &&
		      le64toh(seen.attr.size) == file->data_len;

	if (served)
		fuse_reply_buf(req, data, MIN(size, file->data_len));
	free(data);
	return served;
}

/*
 * FUSE stores a write in its cache, unlocks the page, and only then makes its request. If the page
 * is dropped in between, any READ since the last write may have brought the old bytes back. The
 * next lock or open then has to drop them again.
 */
static void check_overtaken(struct node *node)
{
	if (atomic_exchange(&node->was_read, false))
		uncommitted_changed_by_others(node->uncommitted, 0);
}

static void daemon_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
			struct fuse_file_info *fi)
{
	char *data = aligned_alloc(ALIGNMENT, roundup(size, ALIGNMENT));
	struct file *file = file_of(fi);
	uint64_t epoch = 0;
	int n;

	n = data ? read_all(file, data, size, offset, &epoch) : -ENOMEM;
	if (n >= 0 && uncommitted_end_at_risk(node_of(id)->uncommitted, epoch))
		n = uncommitted_commit(file, 0) ?: read_all(file, data, size, offset, &epoch);
	if (n < 0)
		reply_status(req, n);
	else
		fuse_reply_buf(req, data, n);
	free(data);
}

/*
 * With passthrough, only advice to read ahead comes here, to fill a cache that
 * nobody reads. FUSE tells no one of an error in that.
 */
void op_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *fi)
{
	node_of(id)->was_read = true;
	if (data_path != &daemon_path)
		reply_status(req, -EOPNOTSUPP);
	else if (!read_from_open(req, file_of(fi), size, offset))
		daemon_read(req, id, size, offset, fi);
}

/*
 * An append cannot be written again, so it is stable at once. It sets *@cut if
 * the call had to be shorter than @size.
 */
static int append_some(struct file *file, const char *data, size_t size, int open_flags, bool *cut)
{
	struct call c = {
		.proc = RIO_FS_APPEND,
		.data = data,
		.data_len = size,
		.args.io.file = file->remote,
		.args.io.count = htole32(size),
		.args.io.flags = htole32((open_flags & O_SYNC) == O_SYNC ? RIO_FS_IO_SYNC :
									   RIO_FS_IO_DSYNC),
	};
	int err = uncommitted_change(file->node, &c);

	*cut = le32toh(c.args.io.count) < size;
	if (err == -EUNSURE)
		return call_undecided(&c, "append to a file");
	return err ?: (int)MIN(le64toh(c.res.change.count), size);
}

static int append(struct file *file, const char *data, size_t size, int open_flags)
{
	int done = 0, n;
	bool cut;

	if (request_may_have_run())
		return call_undecided(&(struct call){}, "append to a file");
	do {
		n = append_some(file, data + done, size - done, open_flags, &cut);
		done += MAX(n, 0);
	} while (n > 0 && cut && (size_t)done < size);
	return done ?: n;
}

void op_write(fuse_req_t req, fuse_ino_t id, const char *data, size_t size, off_t offset,
	      struct fuse_file_info *fi)
{
	struct file *file = file_of(fi);
	int n;

	(void)id;
	if (fi->flags & O_APPEND && !fi->writepage) {
		n = append(file, data, size, fi->flags);
	} else {
		n = uncommitted_write(file, data, size, offset);
		/* FUSE follows a write with FSYNC only if the write was synchronous. */
		if (n > 0 && (fi->flags & O_DSYNC || mnt.sync) && fi->flags & O_DIRECT)
			n = uncommitted_commit(file, 0) ?: n;
	}
	check_overtaken(file->node);
	if (n < 0)
		reply_status(req, n);
	else
		fuse_reply_write(req, n);
}
