/* SPDX-License-Identifier: GPL-2.0 */
/* The operations on a backing file, which file.c, ioctl.c and the work call. */
#ifndef _RIO_FUSE_FILE_H
#define _RIO_FUSE_FILE_H

#include "inode.h"

extern const struct file_operations rio_file_ops;
extern const struct address_space_operations rio_aops;

/* change.c */
int rio_change(struct rio_inode *ri, struct rio_backing_call *cmd, const struct rio_wait *w);

/* direct.c */
void rio_direct_cancel_orphans(struct rio_inode *ri);
ssize_t rio_direct_read(struct kiocb *iocb, struct iov_iter *to);
ssize_t rio_direct_write(struct kiocb *iocb, struct iov_iter *from);
ssize_t rio_append(struct kiocb *iocb, struct iov_iter *from);

/* mmap.c */
int rio_file_mmap(struct file *file, struct vm_area_struct *vma);
void rio_mmap_release(struct rio_inode *ri);

/* read.c */
int rio_read_folio(struct file *file, struct folio *folio);
void rio_read_prefill(struct rio_inode *ri, const struct rio_backing_seen *seen,
		      const void __user *data);
void rio_readahead(struct readahead_control *rac);

/* write.c */
ssize_t rio_buffered_write(struct kiocb *iocb, struct iov_iter *from);

/* work.c */
void rio_inode_work(struct work_struct *work);

#endif /* _RIO_FUSE_FILE_H */
