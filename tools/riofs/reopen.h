/* SPDX-License-Identifier: GPL-2.0 */
/* Read-only opens that stay open on the server, so that the next needs no call. */
#ifndef RIOFS_REOPEN_H
#define RIOFS_REOPEN_H

#include <stdatomic.h>

#include "call.h"

/* The node has a reference while it is cached, and so has each file that uses it. */
struct cached_open {
	atomic_uint refs;
	struct stored_cached_open *stored;
	struct rio_fs_handle fh;
	struct rio_fs_file remote;
	uint64_t user;
	__le32 flags;
	__le64 change;
	struct node *node;			/* these three under reopen.c's lock */
	uint64_t used_ns;
	TAILQ_ENTRY(cached_open) entry;		/* also in the queue of those to close */
};

/* These two return a reference, or NULL. The first takes over the open state of @c, an OPEN. */
struct cached_open *reopen_keep(struct node *node, const struct call *c, uint64_t user);
struct cached_open *reopen_find(struct node *node, uint64_t user, __le32 flags,
				struct rio_backing_seen *seen);
void reopen_put(struct cached_open *co);
/* Notes in the store that @open_id has to be closed. Returns NULL without memory. */
struct stored_cached_open *reopen_record(const struct rio_fs_handle *fh, __le64 open_id);

/* It may be called under any lock of a node. */
void reopen_drop(struct node *node);
/* Drops those that have not been used lately. Returns when the last will be due, or 0. */
uint64_t reopens_expire(void);

#endif
