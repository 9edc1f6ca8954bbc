/* SPDX-License-Identifier: GPL-2.0 */
/* The handlers of FUSE requests, by the file that holds them. */
#ifndef RIOFS_OPS_H
#define RIOFS_OPS_H

#include "call.h"

extern const struct fuse_lowlevel_ops riofs_ops;

#define HANDLER(name)	typeof(*riofs_ops.name) op_##name

/* attr.c */
HANDLER(getattr);
HANDLER(setattr);
HANDLER(access);
HANDLER(readlink);

/* dir.c */
int listings_restore(void);
HANDLER(opendir);
HANDLER(readdir);
HANDLER(readdirplus);
HANDLER(releasedir);
HANDLER(fsyncdir);

/* open.c */
HANDLER(open);
HANDLER(create);
HANDLER(flush);
HANDLER(fsync);
HANDLER(release);

/* extent.c */
HANDLER(fallocate);
HANDLER(copy_file_range);
HANDLER(lseek);

/* lock.c */
HANDLER(getlk);
HANDLER(setlk);
HANDLER(flock);

/* names.c */
HANDLER(lookup);
HANDLER(mknod);
HANDLER(mkdir);
HANDLER(symlink);
HANDLER(link);
HANDLER(unlink);
HANDLER(rmdir);
HANDLER(rename);

/* daemon_io.c */
HANDLER(read);
HANDLER(write);

/* statfs.c */
HANDLER(statfs);

/* xattr.c */
HANDLER(getxattr);
HANDLER(listxattr);
HANDLER(setxattr);
HANDLER(removexattr);

#endif
