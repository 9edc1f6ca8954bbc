// SPDX-License-Identifier: GPL-2.0
/*
 * Listing directories. FUSE asks for a page at a time, so each open directory
 * keeps a larger batch from the server, or a whole listing that is under lease.
 */
#include <dirent.h>
#include <linux/fuse.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alias.h"
#include "cache.h"
#include "clock.h"
#include "dir_cache.h"
#include "ids.h"
#include "lease.h"
#include "offsets.h"
#include "ops.h"
#include "removed.h"
#include "request.h"
#include "unstable.h"
#include "user.h"

/* The kernel sends one request at a time for an open directory. */
struct listing {
	struct stored_listing *stored;
	struct batch *batch;
	size_t at, last_at;	/* in it, where the last request ended and began */
	uint64_t cookie, last_cookie;	/* that lead there */
	struct gathering gathering;
	uint64_t request_ns;	/* when the present request had its batch, */
	bool leased;		/* and whether a term was running */
	_Atomic uint64_t reported_ns;	/* see unstable.h */
	struct offsets offsets;
};

static pthread_mutex_t ids_lock = PTHREAD_MUTEX_INITIALIZER;
static struct ids ids;

static struct listing *find(uint64_t id)
{
	struct listing *l;

	pthread_mutex_lock(&ids_lock);
	l = ids_find(&ids, id);
	pthread_mutex_unlock(&ids_lock);
	return l;
}

static void set_batch(struct listing *l, struct batch *batch)
{
	batch_put(l->batch);
	l->batch = batch;
	l->at = 0;
	l->cookie = batch ? batch->cookie : 0;
	l->last_at = l->at;
	l->last_cookie = l->cookie;
}

static int fetch(fuse_req_t req, struct node *dir, struct listing *l, uint64_t cookie, bool plus)
{
	uint64_t user = user_id(req);
	struct call c;
	int err;

	lease_use();
	set_batch(l, user && !cookie ? dir_listing(dir, user) : NULL);
	if (l->batch)
		return 0;

	set_batch(l, batch_prepare(&c, req, cookie, plus));
	err = l->batch ? call_in(&c, dir) ?: batch_finish(l->batch, &c) : -ENOMEM;
	if (err) {
		set_batch(l, NULL);
		return err;
	}
	node_update_attr(dir, &c.res.readdir.dir, c.asked_ns);
	if (user && plus)
		dir_gather(dir, user, &l->gathering, l->batch, &c);
	return 0;
}

static void step(struct listing *l)
{
	const struct rio_fs_dirent *d = batch_at(l->batch, l->at);

	l->cookie = le64toh(d->cookie);
	l->at += le16toh(d->rec_len);
}

static void step_to(struct listing *l, uint64_t cookie)
{
	while (l->cookie != cookie && l->at < l->batch->len)
		step(l);
}

/*
 * Returns whether the batch continues after @cookie. A listing that starts over never uses
 * the old batch, since it must show new names. The kernel often goes back a little, to where
 * its caller's buffer was full.
 */
static bool seek(struct listing *l, uint64_t cookie)
{
	if (!cookie || !l->batch)
		return false;
	if (l->cookie != cookie) {
		l->at = l->last_at;
		l->cookie = l->last_cookie;
		step_to(l, cookie);
	}
	if (l->cookie != cookie) {
		l->at = 0;
		l->cookie = l->batch->cookie;
		step_to(l, cookie);
	}
	return l->cookie == cookie && (l->at < l->batch->len || l->batch->eof);
}

/* The kernel takes the attributes for new, though the batch may have waited here. */
static void enter(const struct node *dir, const char *name, const struct rio_fs_entry *entry,
		  const struct listing *l, struct fuse_entry_param *e)
{
	uint64_t asked_ns = l->batch->asked_ns;

	if (l->leased && alias_is_fresh(dir, name, l->request_ns))
		return;
	if (l->leased && lease_is_intact(&entry->attr, asked_ns) && node_is_quiet(&entry->attr))
		node_enter(dir, name, entry, l->request_ns, e);
	else if (node_untouched_since(entry, asked_ns))
		node_enter(dir, name, entry, asked_ns, e);
}

/* Returns the room that @d needs, and adds it only if that is at most @room. */
static size_t add(fuse_req_t req, const struct node *dir, const struct listing *l,
		  const struct rio_fs_dirent *d, off_t next, char *out, size_t room, bool plus)
{
	struct fuse_entry_param e = {
		.attr.st_ino = le64toh(d->ino),
		.attr.st_mode = DTTOIF(d->type),
	};
	size_t len = le16toh(d->name_len);
	char name[RIO_FS_NAME_MAX + 1];

	*(char *)mempcpy(name, record_name(d), len) = '\0';
	if (!plus)
		return fuse_add_direntry(req, out, room, name, &e.attr, next);

	len = FUSE_DIRENT_ALIGN(FUSE_NAME_OFFSET_DIRENTPLUS + len);
	if (len > room)
		return len;
	if (d->has_entry)
		enter(dir, name, record_entry(d), l, &e);
	return fuse_add_direntry_plus(req, out, room, name, &e, next);
}

/* The next daemon gets only the two offsets that the kernel is likely to go on from. */
static void save_place(struct stored_place *place, uint64_t offset, uint64_t cookie)
{
	if (place->offset == offset && place->cookie == cookie)
		return;
	STORE_SET(place->offset, 0);
	place->cookie = cookie;
	STORE_SET(place->offset, offset);
}

static void list(fuse_req_t req, struct node *dir, size_t size, off_t offset, struct listing *l,
		 bool plus)
{
	uint64_t cookie = cookie_of_offset(&l->offsets, offset);
	size_t used = 0;
	char *out;
	int err;

	if (!offset)
		offsets_rewind(&l->offsets);
	err = seek(l, cookie) ? 0 : fetch(req, dir, l, cookie, plus);
	out = err ? NULL : malloc(size);
	if (!out)
		return reply_status(req, err ?: -ENOMEM);

	save_place(&l->stored->begin, offset, cookie);
	l->request_ns = now_ns();
	l->leased = lease_left_ns();
	l->last_at = l->at;
	l->last_cookie = l->cookie;
	for (; l->at < l->batch->len; step(l)) {
		const struct rio_fs_dirent *d = batch_at(l->batch, l->at);
		off_t next = offset_of_cookie(&l->offsets, le64toh(d->cookie));
		size_t len;

		if (next < 0) {
			err = (int)next;
			break;
		}
		len = add(req, dir, l, d, next, out + used, size - used, plus);
		if (len > size - used)
			break;
		used += len;
		offset = next;
	}
	save_place(&l->stored->end, offset, l->cookie);
	if (err && !used)
		reply_status(req, err);
	else
		fuse_reply_buf(req, out, used);
	free(out);
}

void op_readdir(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
		struct fuse_file_info *fi)
{
	list(req, node_of(id), size, offset, find(fi->fh), false);
}

void op_readdirplus(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
		    struct fuse_file_info *fi)
{
	list(req, node_of(id), size, offset, find(fi->fh), true);
}

/*
 * Only here can ESTALE still make the kernel find a directory that has replaced
 * this one. And only the server knows whether it lets root in.
 */
static int check_open(fuse_req_t req, struct node *dir)
{
	struct call c = { .proc = RIO_FS_ACCESS, .req = req, .args.access.mask = htole32(R_OK) };
	uint64_t user = user_id(req);
	int err;

	lease_use();
	if (dir_allows(dir, user, R_OK) || dir_list_ahead(req, dir, user))
		return 0;
	err = call_on_held(&c, dir);
	if (!err)
		dir_note_access(dir, user, R_OK, c.asked_ns);
	return err == -EREMOVED ? 0 : err;
}

static struct listing *listing_new(struct node *dir)
{
	struct stored_listing *s = store_alloc(sizeof(*s));
	struct listing *l = s ? calloc(1, sizeof(*l)) : NULL;
	uint64_t id;

	pthread_mutex_lock(&ids_lock);
	id = l ? ids_add(&ids, l) : 0;
	pthread_mutex_unlock(&ids_lock);
	if (!id) {
		free(l);
		store_free(s);
		return NULL;
	}
	s->id = id;
	s->node = dir->id;
	s->reported_ns = now_ns();
	request_made(id);
	store_publish(s, STORED_LISTING);
	l->stored = s;
	l->reported_ns = s->reported_ns;
	dir->listings++;
	return l;
}

/* Takes NULL, for a request that an earlier daemon had served as far as this. */
static void listing_free(struct listing *l, struct node *dir)
{
	if (!l)
		return;
	dir->listings--;
	pthread_mutex_lock(&ids_lock);
	ids_remove(&ids, l->stored->id);
	pthread_mutex_unlock(&ids_lock);
	store_free(l->stored);
	offsets_free(&l->offsets);
	batch_put(l->batch);
	batch_put(l->gathering.whole);
	free(l);
}

static int restore(void *record)
{
	struct stored_listing *s = record;
	struct node *dir = node_of(s->node);
	struct listing *l;

	if (!dir) {
		store_free(s);
		return 0;
	}
	l = malloc(sizeof(*l));
	if (!l)
		return -ENOMEM;
	*l = (struct listing){ .stored = s, .reported_ns = s->reported_ns };
	dir->listings++;
	return ids_restore(&ids, s->id, l) ?:
	       offsets_restore(&l->offsets, s->begin.offset, s->begin.cookie) ?:
	       offsets_restore(&l->offsets, s->end.offset, s->end.cookie);
}

int listings_restore(void)
{
	int err = store_each(STORED_LISTING, NULL, restore);

	ids_restored(&ids);
	return err;
}

void op_opendir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
	struct node *dir = node_of(id);
	struct listing *l;
	int err;

	if (request_made_before())
		listing_free(find(request_made_before()), dir);
	err = check_open(req, dir);
	l = err ? NULL : listing_new(dir);
	if (!l)
		return reply_status(req, err ?: -ENOMEM);
	fi->fh = l->stored->id;
	fuse_reply_open(req, fi);
}

void op_releasedir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
	listing_free(find(fi->fh), node_of(id));
	reply_status(req, 0);
}

/* A loss counts as reported in the store only when the kernel has the answer. */
void op_fsyncdir(fuse_req_t req, fuse_ino_t id, int datasync, struct fuse_file_info *fi)
{
	struct listing *l = find(fi->fh);
	int err = unstable_sync_folder(req, node_of(id), &l->reported_ns);
	uint64_t reported_ns = l->reported_ns;

	(void)datasync;
	reply_status(req, err == -ESTALE ? removed_sync(req, node_of(id)) : err);
	pthread_mutex_lock(&ids_lock);
	l = ids_find(&ids, fi->fh);
	if (l)
		l->stored->reported_ns = reported_ns;
	pthread_mutex_unlock(&ids_lock);
}
