// SPDX-License-Identifier: GPL-2.0
/*
 * Writing into the page cache.
 *
 * Only the bytes that were written go to the server, so a write never has to
 * read first: its folio just stays not uptodate.
 */
#include <linux/sched/signal.h>
#include <linux/uio.h>
#include <linux/writeback.h>

#include "dirty.h"
#include "file.h"
#include "writeback.h"

/* A folio stays locked while the server fills it, hence the killable lock. */
static struct folio *rio_lock_folio(struct address_space *mapping, loff_t pos, fgf_t fgp,
				    gfp_t gfp)
{
	for (;;) {
		struct folio *folio = __filemap_get_folio(mapping, pos >> PAGE_SHIFT,
							  fgp | FGP_FOR_MMAP, gfp);

		if (IS_ERR(folio))
			return folio;
		if (folio_lock_killable(folio)) {
			folio_put(folio);
			return ERR_PTR(-EINTR);
		}
		if (folio->mapping == mapping)
			return folio;
		folio_unlock(folio);
		folio_put(folio);
	}
}

/*
 * A cgroup's reclaim does not wait for our writeback, so a writer that outruns
 * the server would be killed at its memory limit. So first allocate without the
 * OOM killer. If that fails, write back and commit this file, and then the
 * whole mount, which lets reclaim free their folios.
 *
 * SB_I_CGROUPWB would not help: under a strict dirty limit, it would leave a
 * writer unthrottled on any file that another cgroup dirtied first.
 */
static struct folio *rio_grab_folio(struct rio_inode *ri, loff_t pos, size_t len)
{
	struct address_space *mapping = &ri->vfs.i_data;
	gfp_t gfp = mapping_gfp_mask(mapping), gentle = gfp | __GFP_NORETRY | __GFP_NOWARN;
	fgf_t fgp = FGP_CREAT | FGP_WRITE | fgf_set_order(len);
	struct folio *folio;

	folio = rio_lock_folio(mapping, pos, fgp, gentle);
	if (folio != ERR_PTR(-ENOMEM))
		return folio;
	rio_sync_cache(ri, 0, LLONG_MAX, RIO_WAIT_KILLABLE);
	folio = rio_lock_folio(mapping, pos, fgp, gentle);
	if (folio != ERR_PTR(-ENOMEM))
		return folio;
	rio_mount_sync(ri->mount, RIO_WAIT_KILLABLE);
	return rio_lock_folio(mapping, pos, fgp, gfp);
}

/* Zeroes from the end of the file up to @pos, since a mapping may have stored bytes there. */
static int rio_zero_gap(struct inode *inode, loff_t pos)
{
	loff_t size = i_size_read(inode);
	struct folio *folio;

	if (pos <= size || PAGE_ALIGNED(size))
		return 0;
	folio = rio_lock_folio(inode->i_mapping, size, 0, 0);
	if (IS_ERR(folio))
		return PTR_ERR(folio) == -ENOENT ? 0 : PTR_ERR(folio);
	folio_zero_segment(folio, offset_in_folio(folio, size),
			   min_t(loff_t, pos - folio_pos(folio), folio_size(folio)));
	folio_unlock(folio);
	folio_put(folio);
	return 0;
}

/* A write that covers all that the file has in this folio leaves nothing to read. */
static void rio_complete_folio(struct folio *folio, size_t from, size_t to)
{
	loff_t used = i_size_read(folio->mapping->host) - folio_pos(folio);

	if (used > 0 && (from || to < min_t(loff_t, used, folio_size(folio))))
		return;
	folio_zero_segments(folio, 0, from, to, folio_size(folio));
	folio_mark_uptodate(folio);
}

/* Return: bytes copied, which is 0 if the source has to be faulted in. */
static ssize_t rio_write_folio(struct rio_inode *ri, loff_t pos, struct iov_iter *from)
{
	struct address_space *mapping = &ri->vfs.i_data;
	size_t len = iov_iter_count(from), offset;
	struct folio *folio;

	folio = rio_grab_folio(ri, pos, len);
	if (IS_ERR(folio))
		return PTR_ERR(folio);

	offset = offset_in_folio(folio, pos);
	if (mapping_writably_mapped(mapping))
		flush_dcache_folio(folio);
	len = copy_folio_from_iter_atomic(folio, offset, min(len, folio_size(folio) - offset),
					  from);
	if (len) {
		flush_dcache_folio(folio);
		if (!folio_test_uptodate(folio))
			rio_complete_folio(folio, offset, offset + len);
		rio_dirty_range(folio, offset, offset + len);
		rio_attr_dirtied(ri, pos + len);
	}
	folio_unlock(folio);
	folio_put(folio);
	return len;
}

/* FUSE's inode lock keeps other writers and truncation away. */
ssize_t rio_buffered_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct rio_inode *ri = rio_inode(file_inode(iocb->ki_filp));
	ssize_t written = 0, ret;

	ret = rio_zero_gap(&ri->vfs, iocb->ki_pos);
	while (ret >= 0 && iov_iter_count(from)) {
		size_t next = min_t(size_t, iov_iter_count(from), SZ_64K);

		if (fatal_signal_pending(current))
			ret = -EINTR;
		else if (rio_aborted(ri))
			ret = -EIO;
		else
			ret = rio_write_folio(ri, iocb->ki_pos, from);

		if (ret > 0) {
			iocb->ki_pos += ret;
			written += ret;
			balance_dirty_pages_ratelimited(&ri->vfs.i_data);
		} else if (!ret && fault_in_iov_iter_readable(from, next) == next) {
			ret = -EFAULT;
		}
		cond_resched();
	}
	return written ?: ret;
}
