/* SPDX-License-Identifier: GPL-2.0 */
/* Handles, attributes and leases, for the replies to calls by a user. */
#ifndef RIOFSD_DESCRIBE_H
#define RIOFSD_DESCRIBE_H

#include "op.h"

/* These may leave the thread acting as the server. */

/* The file of @fd, which has just been found or made by a name. */
int describe_entry(struct op *op, int fd, struct rio_fs_entry *entry);
/* The same for the file that the call has created. */
int describe_created(struct op *op, int fd, const struct fid *fid, struct rio_fs_entry *entry);
/* The file @name in the call's folder. The thread must be allowed to search that. */
int describe_name(struct op *op, const char *name, struct rio_fs_entry *entry);
/* The call's own file, as it is now. */
int describe_own(struct op *op, struct rio_fs_attr *attr);
/* The same from @st, for the file @fid with the descriptor @fd. */
int describe_stat(struct op *op, int fd, const struct stat *st, const struct fid *fid,
		  struct rio_fs_attr *attr);

/* Puts the call's own file into the cache, from which alone the next two answer. */
void describe_learn(struct op *op);
bool describe_known(struct op *op, const struct stat *st, struct rio_fs_entry *entry);
bool describe_lacks_acl(const struct op *op, const struct stat *st);

/* Sets RIO_FS_ATTR_EXACT_NAMES, where that applies. @fd is open for reading. */
void describe_folder(const struct op *op, int fd, struct rio_fs_attr *attr);

#endif
