// SPDX-License-Identifier: GPL-2.0
/* Fetching, checking and joining the pieces of a listing. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "batch.h"
#include "log.h"
#include "session.h"

struct batch *batch_prepare(struct call *c, fuse_req_t req, uint64_t cookie, bool plus)
{
	size_t size = MIN(RIO_FS_READDIR_MAX, session.max_io);
	struct batch *b = malloc(sizeof(*b) + size);

	if (!b)
		return NULL;
	*b = (struct batch){ .refs = 1, .cookie = cookie };
	*c = (struct call){
		.proc = RIO_FS_READDIR,
		.req = req,
		.reply = b->records,
		.reply_max = size,
		.args.readdir.cookie = htole64(cookie),
		.args.readdir.size = htole32(size),
		.args.readdir.flags = htole32(plus ? RIO_FS_READDIR_PLUS : 0),
	};
	return b;
}

static bool count_records(struct batch *b)
{
	for (size_t at = 0, len; at < b->len; at += len, b->count++) {
		const struct rio_fs_dirent *d = batch_at(b, at);
		size_t name_len;

		if (b->len - at < sizeof(*d))
			return false;
		len = le16toh(d->rec_len);
		name_len = le16toh(d->name_len);
		if (len % 8 || len > b->len - at || !name_len || name_len > RIO_FS_NAME_MAX ||
		    (size_t)(record_name(d) - (const char *)d) + name_len > len)
			return false;
	}
	return b->len || b->eof;
}

int batch_finish(struct batch *b, const struct call *c)
{
	b->len = c->reply_len;
	b->eof = c->res.readdir.eof;
	b->asked_ns = c->asked_ns;
	if (count_records(b))
		return 0;
	say_limited("the server's listing of a directory is malformed");
	return -EIO;
}

uint64_t batch_next_cookie(const struct batch *b)
{
	uint64_t cookie = b->cookie;

	for (size_t at = 0; at < b->len; at += le16toh(batch_at(b, at)->rec_len))
		cookie = le64toh(batch_at(b, at)->cookie);
	return cookie;
}

struct batch *batch_join(struct batch *whole, const struct batch *more)
{
	struct batch *b = realloc(whole, sizeof(*b) + (whole ? whole->len : 0) + more->len);

	if (!b) {
		free(whole);
		return NULL;
	}
	if (!whole)
		*b = (struct batch){ .refs = 1, .cookie = more->cookie,
				     .asked_ns = more->asked_ns };
	memcpy(b->records + b->len, more->records, more->len);
	b->len += more->len;
	b->count += more->count;
	b->eof = more->eof;
	return b;
}

void batch_put(struct batch *b)
{
	if (b && !--b->refs)
		free(b);
}
