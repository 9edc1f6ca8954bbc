// SPDX-License-Identifier: GPL-2.0
/*
 * The entry points that FUSE passthrough calls.
 *
 * FUSE opens one backing file for each file that an application opens, with the
 * same flags. A mapping keeps the backing file after the descriptor is closed.
 * The functions here choose between the page cache, direct I/O and an append.
 */
#include <linux/migrate.h>
#include <linux/module.h>
#include <linux/uio.h>
#include <linux/writeback.h>

#include "dirty.h"
#include "file.h"
#include "revalidate.h"
#include "writeback.h"

static int rio_fuse_file_open(struct inode *inode, struct file *file)
{
	/* Each write says whether it appends; F_SETFL would not reach this flag. */
	file->f_flags &= ~O_APPEND;
	file->f_mode |= FMODE_CAN_ODIRECT;
	rio_inode_use(rio_inode(inode));
	return 0;
}

/* @private_data is set once the file has had a mapping that can write. */
static int rio_fuse_file_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		rio_mmap_release(rio_inode(inode));
	rio_inode_unuse(rio_inode(inode));
	return 0;
}

static ssize_t rio_file_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct rio_inode *ri = rio_inode(file_inode(iocb->ki_filp));

	if (rio_aborted(ri))
		return -EIO;
	if (iocb->ki_flags & IOCB_NOWAIT)
		return -EAGAIN;
	if (iocb->ki_flags & IOCB_DIRECT)
		return rio_direct_read(iocb, to);
	return rio_revalidate_for_read(ri) ?: filemap_read(iocb, to, 0);
}

static ssize_t rio_file_splice_read(struct file *file, loff_t *pos, struct pipe_inode_info *pipe,
				    size_t len, unsigned int flags)
{
	struct rio_inode *ri = rio_inode(file_inode(file));

	if (rio_aborted(ri))
		return -EIO;
	return rio_revalidate_for_read(ri) ?: filemap_splice_read(file, pos, pipe, len, flags);
}

/*
 * Writes wait for the server under O_SYNC or O_DSYNC, and also while writeback
 * is failing: a program that never calls fsync() must hear of a full disk too.
 */
static ssize_t rio_file_write_cached(struct kiocb *iocb, struct iov_iter *from)
{
	struct rio_inode *ri = rio_inode(file_inode(iocb->ki_filp));
	unsigned int failures, flags = RIO_SYNC_STABLE;
	loff_t pos = iocb->ki_pos;
	ssize_t written;
	int err;

	err = rio_revalidate(ri, RIO_WAIT_KILLABLE);
	if (err)
		return err;
	failures = READ_ONCE(ri->loss.count);
	written = rio_buffered_write(iocb, from);
	if (written <= 0 || (!iocb_is_dsync(iocb) && !READ_ONCE(ri->loss.failing)))
		return written;

	/* The flusher may have been quicker, and its writes need the commit. */
	flags |= RIO_SYNC_COMMIT | (iocb->ki_flags & IOCB_SYNC ? RIO_SYNC_METADATA : 0);
	err = rio_sync(ri, pos, iocb->ki_pos - 1, flags, RIO_WAIT_KILLABLE);
	if (!err && READ_ONCE(ri->loss.count) != failures)
		err = READ_ONCE(ri->loss.error);
	if (!err)
		return written;
	iocb->ki_pos = pos;
	return err;
}

/* Checks the server's limit on file size now, since writeback is too late to tell the writer. */
static int rio_file_check_size(struct rio_mount *mount, loff_t pos, struct iov_iter *from)
{
	loff_t max_size = atomic64_read(&mount->max_size);

	if (pos >= max_size)
		return -EFBIG;
	iov_iter_truncate(from, max_size - pos);
	return 0;
}

static ssize_t rio_file_write_iter(struct kiocb *iocb, struct iov_iter *from)
{
	struct rio_inode *ri = rio_inode(file_inode(iocb->ki_filp));
	ssize_t ret;

	if (rio_aborted(ri))
		return -EIO;
	if (iocb->ki_flags & IOCB_NOWAIT)
		return -EAGAIN;
	ret = generic_write_checks(iocb, from);
	if (ret <= 0)
		return ret;
	if (READ_ONCE(ri->mount->sync))
		iocb->ki_flags |= IOCB_DSYNC;
	rio_open_note_writer(ri);
	if (iocb->ki_flags & IOCB_APPEND)
		return rio_append(iocb, from);
	if (iocb->ki_flags & IOCB_DIRECT)
		return rio_direct_write(iocb, from);
	return rio_file_check_size(ri->mount, iocb->ki_pos, from) ?:
	       rio_file_write_cached(iocb, from);
}

/* Only msync() comes here; fsync() goes through the daemon. */
static int rio_file_fsync(struct file *file, loff_t from, loff_t to, int datasync)
{
	unsigned int flags = RIO_SYNC_COMMIT | (datasync ? 0 : RIO_SYNC_METADATA);

	return rio_sync(rio_inode(file_inode(file)), from, to, flags, RIO_WAIT_KILLABLE) ?:
	       file_check_and_advance_wb_err(file);
}

static bool rio_release_folio(struct folio *folio, gfp_t gfp)
{
	if (folio_test_dirty(folio))
		return false;
	rio_dirty_forget(folio);
	rio_commit_for_reclaim(folio, gfp);
	return true;
}

const struct file_operations rio_file_ops = {
	.owner		= THIS_MODULE,
	.open		= rio_fuse_file_open,
	.release	= rio_fuse_file_release,
	.read_iter	= rio_file_read_iter,
	.write_iter	= rio_file_write_iter,
	.splice_read	= rio_file_splice_read,
	.splice_write	= iter_file_splice_write,
	.fsync		= rio_file_fsync,
	.mmap		= rio_file_mmap,
};

const struct address_space_operations rio_aops = {
	.read_folio		= rio_read_folio,
	.readahead		= rio_readahead,
	.writepages		= rio_writepages,
	.dirty_folio		= filemap_dirty_folio,
	.invalidate_folio	= rio_invalidate_folio,
	.launder_folio		= rio_launder_folio,
	.release_folio		= rio_release_folio,
	.migrate_folio		= filemap_migrate_folio,
};
