// SPDX-License-Identifier: GPL-2.0
/*
 * Memory mappings of a backing file.
 *
 * Another client may own the next page, even within one of our folios. So each
 * page becomes writable by a fault of its own, and only that page is dirty.
 */
#include <linux/mm.h>

#include "dirty.h"
#include "file.h"
#include "revalidate.h"
#include "writeback.h"

/* How long munmap() or exit() waits for a mapping's data. The writing goes on. */
#define RIO_UNMAP_WAIT		(2 * HZ)
#define RIO_LATE_EXITS		256

/*
 * The tasks that last ran out of that time while exiting, identified by their
 * start times. Such a task cannot be killed, and may have any number of
 * mappings left on any mount, so it does not wait for those. If its entry is
 * overwritten, it only waits once more.
 */
static unsigned long rio_late_exits[RIO_LATE_EXITS];
static atomic_t rio_nr_late_exits;

/*
 * The fault that first maps a large folio may map all of it. Have it mapped for
 * reading: the store then faults again, on its page alone.
 */
static vm_fault_t rio_fault(struct vm_fault *vmf)
{
	vm_fault_t ret = filemap_fault(vmf);

	if ((ret & VM_FAULT_LOCKED) && (vmf->vma->vm_flags & VM_SHARED) &&
	    folio_test_large(page_folio(vmf->page)))
		vmf->flags &= ~FAULT_FLAG_WRITE;
	return ret;
}

static vm_fault_t rio_page_mkwrite(struct vm_fault *vmf)
{
	struct rio_inode *ri = rio_inode(file_inode(vmf->vma->vm_file));
	struct folio *folio = page_folio(vmf->page);
	size_t offset;

	if (rio_aborted(ri))
		return VM_FAULT_SIGBUS;

	folio_lock(folio);
	if (folio->mapping != &ri->vfs.i_data) {
		folio_unlock(folio);
		return VM_FAULT_NOPAGE;
	}
	offset = folio_page_idx(folio, vmf->page) * PAGE_SIZE;
	rio_dirty_range(folio, offset, offset + PAGE_SIZE);
	rio_attr_dirtied(ri, 0);
	rio_open_note_writer(ri);
	return VM_FAULT_LOCKED;
}

static const struct vm_operations_struct rio_vm_ops = {
	.fault		= rio_fault,
	.map_pages	= filemap_map_pages,
	.page_mkwrite	= rio_page_mkwrite,
};

int rio_file_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct rio_inode *ri = rio_inode(file_inode(file));
	int err = rio_aborted(ri) ? -EIO : rio_revalidate_for_read(ri);

	if (err)
		return err;
	if (vma_is_shared_maywrite(vma))
		WRITE_ONCE(file->private_data, ri);
	/* One stray fault reads this whole window around itself. */
	file->f_ra.ra_pages = min_t(u32, file->f_ra.ra_pages,
				    READ_ONCE(ri->mount->io_max) / PAGE_SIZE);
	vma->vm_ops = &rio_vm_ops;
	return 0;
}

static bool rio_exit_is_late(void)
{
	unsigned int i;

	for (i = 0; i < RIO_LATE_EXITS; i++)
		if (READ_ONCE(rio_late_exits[i]) == (unsigned long)current->start_time)
			return true;
	return false;
}

/* Called at the last close of a file that had a shared, writable mapping. */
void rio_mmap_release(struct rio_inode *ri)
{
	bool exiting = current->flags & PF_EXITING, late;
	struct rio_wait w;
	unsigned int i;

	if (!rio_has_unwritten(ri))
		return;
	late = exiting && rio_exit_is_late();
	w = rio_wait_for(TASK_KILLABLE, late ? 0 : RIO_UNMAP_WAIT);
	if (rio_sync_cache(ri, 0, LLONG_MAX, &w) != -ETIME || !exiting || late)
		return;
	i = atomic_inc_return(&rio_nr_late_exits);
	WRITE_ONCE(rio_late_exits[i % RIO_LATE_EXITS], current->start_time);
}
