/* SPDX-License-Identifier: GPL-2.0 */
/* What closing and syncing a file do about its locks. */
#ifndef RIOFS_LOCK_H
#define RIOFS_LOCK_H

#include "file.h"

/* What closing a descriptor, and then the last one, does to the locks of @file. */
void locks_flush(struct file *file, uint64_t owner);
void locks_release(struct file *file);
/* Gives -EIO, once, if locks that were taken through @file have been lost. */
int locks_check(struct file *file);

#endif
