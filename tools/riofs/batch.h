/* SPDX-License-Identifier: GPL-2.0 */
/* Records of a directory, as the server sends them. */
#ifndef RIOFS_BATCH_H
#define RIOFS_BATCH_H

#include <stdatomic.h>

#include "call.h"

/* It never changes once it has a second reference. */
struct batch {
	atomic_uint refs;
	uint64_t cookie;	/* at which it starts */
	uint64_t asked_ns;
	bool eof;
	size_t len, count;
	char records[] __attribute__((aligned(8)));
};

static inline const struct rio_fs_dirent *batch_at(const struct batch *b, size_t at)
{
	return (const void *)(b->records + at);
}

static inline const struct rio_fs_entry *record_entry(const struct rio_fs_dirent *d)
{
	return d->has_entry ? (const void *)(d + 1) : NULL;
}

static inline const char *record_name(const struct rio_fs_dirent *d)
{
	return (const char *)(d + 1) + (d->has_entry ? sizeof(struct rio_fs_entry) : 0);
}

/* Makes @c, a READDIR from @cookie whose reply goes into the batch that it returns, or NULL. */
struct batch *batch_prepare(struct call *c, fuse_req_t req, uint64_t cookie, bool plus);
/* Checks the reply. Returns 0 or -EIO. */
int batch_finish(struct batch *b, const struct call *c);
/* Where a listing goes on after @b. */
uint64_t batch_next_cookie(const struct batch *b);
/* Returns @whole, which may be NULL, with @more added. Without memory it frees @whole. */
struct batch *batch_join(struct batch *whole, const struct batch *more);
void batch_put(struct batch *b);

#endif
