/* SPDX-License-Identifier: GPL-2.0 */
/* The handlers of the procedures. Each returns 0, -errno, NEED_WORKER or OP_WAITS. */
#ifndef RIOFSD_HANDLERS_H
#define RIOFSD_HANDLERS_H

#include "op.h"

/* features.c */
int do_features(struct op *op);

/* lookup.c */
int do_lookup(struct op *op);
int lookup_on_loop(struct op *op);

/* mount.c */
int do_mount(struct op *op);
int do_exports(struct op *op);

/* names.c */
int do_make(struct op *op);
int do_link(struct op *op);
int do_remove(struct op *op);
int do_rename(struct op *op);

/* attrs.c */
int do_getattr(struct op *op);
int do_setattr(struct op *op);
int do_access(struct op *op);
int do_readlink(struct op *op);
int do_statfs(struct op *op);
int do_getxattr(struct op *op);
int do_setxattr(struct op *op);
int do_sync(struct op *op);
/* FSETATTR shares this with SETATTR. */
int set_times(int fd, const struct rio_fs_set *set);

/* dir.c */
int do_readdir(struct op *op);
int do_fsyncdir(struct op *op);

/* create.c */
int do_open(struct op *op);
int do_create(struct op *op);

/* data.c */
int do_read(struct op *op);
int do_write(struct op *op);
int do_commit(struct op *op);
int do_fsetattr(struct op *op);
int do_fallocate(struct op *op);
int do_copy(struct op *op);
int do_seek(struct op *op);
int do_close(struct op *op);
int do_close_many(struct op *op);

/* holder.c */
int do_renew(struct op *op);
int do_recalls(struct op *op);

/* lock.c */
int do_lock(struct op *op);
int do_getlk(struct op *op);
int do_lock_wakeups(struct op *op);
int do_lock_withdraw(struct op *op);
int do_reclaim_done(struct op *op);
int do_recover(struct op *op);

#endif
