// SPDX-License-Identifier: GPL-2.0
/*
 * Listing directories. FUSE asks for a page at a time, so each open directory
 * keeps a larger batch from the server.
 */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "ids.h"
#include "log.h"
#include "offsets.h"
#include "ops.h"
#include "removed.h"
#include "session.h"
#include "unstable.h"

#define BATCH_SIZE	(64 << 10)

/* The kernel sends one request at a time for an open directory. */
struct listing {
	char *batch;
	size_t len;
	uint64_t cookie;	/* at which the batch starts */
	uint64_t asked_ns;
	bool eof;
	_Atomic uint64_t reported_ns;	/* see unstable.h */
	struct offsets offsets;
};

static pthread_mutex_t ids_lock = PTHREAD_MUTEX_INITIALIZER;
static struct ids ids;

static struct listing *listing_of(const struct fuse_file_info *fi)
{
	struct listing *l;

	pthread_mutex_lock(&ids_lock);
	l = ids_find(&ids, fi->fh);
	pthread_mutex_unlock(&ids_lock);
	return l;
}

static const struct rio_fs_dirent *record_at(const struct listing *l, size_t at)
{
	return (const void *)(l->batch + at);
}

static const struct rio_fs_entry *entry_of(const struct rio_fs_dirent *d)
{
	return d->has_entry ? (const void *)(d + 1) : NULL;
}

static size_t name_offset(const struct rio_fs_dirent *d)
{
	return sizeof(*d) + (d->has_entry ? sizeof(struct rio_fs_entry) : 0);
}

static bool batch_is_valid(const struct listing *l)
{
	for (size_t at = 0, len; at < l->len; at += len) {
		const struct rio_fs_dirent *d = record_at(l, at);
		size_t name_len;

		if (l->len - at < sizeof(*d))
			return false;
		len = le16toh(d->rec_len);
		name_len = le16toh(d->name_len);
		if (len % 8 || len > l->len - at || !name_len || name_len > RIO_FS_NAME_MAX ||
		    name_offset(d) + name_len > len)
			return false;
	}
	return l->len || l->eof;
}

static int fetch(fuse_req_t req, struct node *dir, struct listing *l, uint64_t cookie, bool plus)
{
	size_t size = BATCH_SIZE < session.max_io ? BATCH_SIZE : session.max_io;
	struct call c = {
		.proc = RIO_FS_READDIR,
		.req = req,
		.reply = l->batch ?: malloc(size),
		.reply_max = size,
		.args.readdir.cookie = htole64(cookie),
		.args.readdir.size = htole32(size),
		.args.readdir.flags = htole32(plus ? RIO_FS_READDIR_PLUS : 0),
	};
	int err = c.reply ? call_in(&c, dir) : -ENOMEM;

	l->batch = c.reply;
	l->len = c.reply_len;
	l->cookie = cookie;
	l->eof = c.res.readdir.eof;
	if (!err && !batch_is_valid(l)) {
		say_limited("the server's listing of a directory is malformed");
		err = -EIO;
	}
	if (err) {
		l->len = 0;
		l->eof = false;
		return err;
	}
	node_update_attr(dir, &c.res.readdir.dir, c.asked_ns);
	l->asked_ns = c.asked_ns;
	return 0;
}

/*
 * Returns where the batch continues after @cookie, or -1. A listing that starts over never
 * uses the old batch, since it must show new names.
 */
static ssize_t position(const struct listing *l, uint64_t cookie)
{
	uint64_t previous = l->cookie;
	size_t at = 0;

	if (!cookie)
		return -1;
	while (previous != cookie && at < l->len) {
		previous = le64toh(record_at(l, at)->cookie);
		at += le16toh(record_at(l, at)->rec_len);
	}
	return previous == cookie && (at < l->len || l->eof) ? (ssize_t)at : -1;
}

/* Returns the room that @d needs, and adds it only if that is at most @room. */
static size_t add(fuse_req_t req, const struct node *dir, const struct listing *l,
		  const struct rio_fs_dirent *d, off_t next, char *out, size_t room, bool plus)
{
	struct fuse_entry_param e = {
		.attr.st_ino = le64toh(d->ino),
		.attr.st_mode = DTTOIF(d->type),
	};
	const struct rio_fs_entry *entry = entry_of(d);
	char name[RIO_FS_NAME_MAX + 1] = "";
	size_t len;

	memcpy(name, (const char *)d + name_offset(d), le16toh(d->name_len));
	if (!plus)
		return fuse_add_direntry(req, out, room, name, &e.attr, next);
	len = fuse_add_direntry_plus(req, NULL, 0, name, NULL, 0);
	if (len > room)
		return len;
	/* The kernel takes the attributes for new, though the batch may have waited here. */
	if (entry && node_untouched_since(&entry->fh, l->asked_ns))
		node_enter(dir, name, entry, l->asked_ns, &e);
	return fuse_add_direntry_plus(req, out, room, name, &e, next);
}

static void list(fuse_req_t req, struct node *dir, size_t size, off_t offset, struct listing *l,
		 bool plus)
{
	uint64_t cookie = cookie_of_offset(&l->offsets, offset);
	ssize_t at = position(l, cookie);
	size_t used = 0;
	char *out;
	int err;

	if (!offset)
		offsets_rewind(&l->offsets);
	err = at < 0 ? fetch(req, dir, l, cookie, plus) : 0;
	out = err ? NULL : malloc(size);
	if (!out)
		return reply_status(req, err ?: -ENOMEM);

	for (size_t i = at < 0 ? 0 : at; i < l->len; i += le16toh(record_at(l, i)->rec_len)) {
		off_t next = offset_of_cookie(&l->offsets, le64toh(record_at(l, i)->cookie));
		size_t len;

		if (next < 0) {
			err = (int)next;
			break;
		}
		len = add(req, dir, l, record_at(l, i), next, out + used, size - used, plus);
		if (len > size - used)
			break;
		used += len;
	}
	if (err && !used)
		reply_status(req, err);
	else
		fuse_reply_buf(req, out, used);
	free(out);
}

void op_readdir(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
		struct fuse_file_info *fi)
{
	list(req, node_of(id), size, offset, listing_of(fi), false);
}

void op_readdirplus(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
		    struct fuse_file_info *fi)
{
	list(req, node_of(id), size, offset, listing_of(fi), true);
}

/*
 * Only here can ESTALE still make the kernel find a directory that has replaced
 * this one. And only the server knows whether it lets root in.
 */
static int check_open(fuse_req_t req, struct node *dir)
{
	struct call c = { .proc = RIO_FS_ACCESS, .req = req, .args.access.mask = htole32(R_OK) };
	int err = call_on_held(&c, dir);

	return err == -EREMOVED ? 0 : err;
}

void op_opendir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
	int err = check_open(req, node_of(id));
	struct listing *l;

	if (err)
		return reply_status(req, err);
	l = calloc(1, sizeof(*l));
	pthread_mutex_lock(&ids_lock);
	fi->fh = l ? ids_add(&ids, l) : 0;
	pthread_mutex_unlock(&ids_lock);
	if (!fi->fh) {
		free(l);
		return reply_status(req, -ENOMEM);
	}
	l->reported_ns = now_ns();
	node_of(id)->listings++;
	fuse_reply_open(req, fi);
}

void op_releasedir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
	struct listing *l = listing_of(fi);

	node_of(id)->listings--;
	pthread_mutex_lock(&ids_lock);
	ids_remove(&ids, fi->fh);
	pthread_mutex_unlock(&ids_lock);
	offsets_free(&l->offsets);
	free(l->batch);
	free(l);
	reply_status(req, 0);
}

void op_fsyncdir(fuse_req_t req, fuse_ino_t id, int datasync, struct fuse_file_info *fi)
{
	int err = unstable_sync_folder(req, node_of(id), &listing_of(fi)->reported_ns);

	(void)datasync;
	reply_status(req, err == -ESTALE ? removed_sync(req, node_of(id)) : err);
}
