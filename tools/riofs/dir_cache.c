// SPDX-License-Identifier: GPL-2.0
/*
 * A name leads to its file under that file's NAMES lease, and is absent under the directory's
 * CONTENT lease. So a new file in a directory costs other clients none of its old names.
 *
 * The kernel checks modes and ACLs, but does not know that the server squashes root, or what
 * else it may refuse. So the cache answers only users whom the server has let in.
 *
 * A name in a listing costs a small part of a LOOKUP. So the listing is fetched once a
 * directory has had a few LOOKUPs for its size.
 */
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "absent.h"
#include "alias.h"
#include "cache.h"
#include "clock.h"
#include "dir_cache.h"
#include "folder.h"
#include "lease.h"
#include "mount.h"
#include "notify.h"
#include "recall.h"

#define LOOKUPS_MIN		3
#define BYTES_PER_LOOKUP	4096
#define DIR_SIZE_MAX		(FOLDER_BYTES_MAX / 6)
/* Each listing that is fetched doubles the LOOKUPs that the next one needs. */
#define DOUBLINGS_MAX		8
/* A directory may be opened only to sync or lock it, so a large one is not listed ahead. */
#define AHEAD_SIZE_MAX		16384

static bool allows(const struct node *dir, uint64_t user, unsigned int mask)
{
	for (int i = 0; user && i < NODE_USERS; i++)
		if ((dir->users[i] & ~7ULL) == user)
			return (dir->users[i] & mask) == mask && lease_left_ns();
	return false;
}

bool dir_allows(struct node *dir, uint64_t user, unsigned int mask)
{
	bool allowed;

	pthread_mutex_lock(&dir->lock);
	allowed = allows(dir, user, mask);
	pthread_mutex_unlock(&dir->lock);
	return allowed;
}

void dir_note_access(struct node *dir, uint64_t user, unsigned int mask, uint64_t asked_ns)
{
	int i = 0;

	pthread_mutex_lock(&dir->lock);
	if (user && node_meta_holds_since(dir, asked_ns)) {
		while (i < NODE_USERS - 1 && (dir->users[i] & ~7ULL) != user)
			i++;
		if ((dir->users[i] & ~7ULL) == user)
			user = dir->users[i];
		for (; i; i--)
			dir->users[i] = dir->users[i - 1];
		dir->users[0] = user | mask;
	}
	pthread_mutex_unlock(&dir->lock);
}

/* Whether nobody, this mount included, has changed a name since @asked_ns. */
static bool names_hold_since(const struct node *dir, uint64_t asked_ns)
{
	return dir->content_since_ns && dir->content_since_ns <= asked_ns && !dir->changing &&
	       dir->names_changed_ns < asked_ns;
}

static double tell_absent(struct node *dir, const char *name)
{
	uint64_t lifetime = mnt.lookups == LOOKUPS_ALL ? name_lifetime_ns(dir) : 0;

	return lifetime && absent_add(dir, name, lifetime) ? (double)lifetime / NS_PER_S : 0;
}

double dir_note_absent(struct node *dir, const char *name, uint64_t asked_ns)
{
	double timeout;

	pthread_mutex_lock(&dir->lock);
	timeout = names_hold_since(dir, asked_ns) ? tell_absent(dir, name) : 0;
	pthread_mutex_unlock(&dir->lock);
	return timeout;
}

static void gathering_end(struct gathering *g)
{
	batch_put(g->whole);
	*g = (struct gathering){};
}

static bool has_entries(const struct batch *b)
{
	for (size_t at = 0; at < b->len; at += le16toh(batch_at(b, at)->rec_len))
		if (batch_at(b, at)->has_entry)
			return true;
	return false;
}

void dir_gather(struct node *dir, uint64_t user, struct gathering *g, const struct batch *b,
		const struct call *c)
{
	const struct rio_fs_attr *attr = &c->res.readdir.dir;
	bool holds;

	dir_note_access(dir, user, has_entries(b) ? R_OK | X_OK : R_OK, c->asked_ns);
	if (!b->cookie || b->cookie != g->cookie)
		gathering_end(g);
	if (b->cookie != g->cookie || !(le32toh(attr->flags) & RIO_FS_ATTR_EXACT_NAMES) ||
	    !(lease_kinds(attr, c->asked_ns) & RIO_FS_LEASE_CONTENT) ||
	    (g->whole && g->whole->len + b->len > FOLDER_BYTES_MAX))
		return gathering_end(g);
	g->whole = batch_join(g->whole, b);
	if (!g->whole)
		return gathering_end(g);
	if (!b->eof) {
		g->cookie = batch_next_cookie(b);
		return;
	}

	/* Each piece came with the lease, and no recall has come since the first. */
	pthread_mutex_lock(&dir->lock);
	dir->exact_names = true;
	holds = dir->content_since_ns && !dir->changing &&
		lease_untouched_since(dir->ino, g->whole->asked_ns);
	if (holds) {
		folder_keep(dir, g->whole);
		g->whole = NULL;
	}
	pthread_mutex_unlock(&dir->lock);
	gathering_end(g);
}

/* It stops at the first piece that cannot be kept. */
static void fetch_listing(fuse_req_t req, struct node *dir, uint64_t user)
{
	struct gathering g = {};
	int err;

	do {
		struct call c;
		struct batch *b = batch_prepare(&c, req, g.cookie, true);

		err = b ? call_on(&c, dir) ?: batch_finish(b, &c) : -ENOMEM;
		if (!err) {
			node_update_attr(dir, &c.res.readdir.dir, c.asked_ns);
			dir_gather(dir, user, &g, b, &c);
		}
		batch_put(b);
	} while (!err && g.whole);
	gathering_end(&g);
}

bool dir_list_ahead(fuse_req_t req, struct node *dir, uint64_t user)
{
	bool worth;

	pthread_mutex_lock(&dir->lock);
	worth = user && dir->content_since_ns && !dir->changing && lease_left_ns() &&
		le64toh(dir->seen.attr.size) <= AHEAD_SIZE_MAX;
	pthread_mutex_unlock(&dir->lock);
	if (worth)
		fetch_listing(req, dir, user);
	return worth && dir_allows(dir, user, R_OK);
}

static bool is_worth_listing(struct node *dir)
{
	uint64_t size = le64toh(dir->seen.attr.size);

	if (!dir->content_since_ns || size > DIR_SIZE_MAX ||
	    ++dir->misses < MAX(LOOKUPS_MIN, size / BYTES_PER_LOOKUP) << dir->prefetches)
		return false;
	dir->misses = 0;
	dir->prefetches += dir->prefetches < DOUBLINGS_MAX;
	return true;
}

static bool look_up_alias(fuse_req_t req, struct node *dir, const char *name,
			  struct fuse_entry_param *e)
{
	uint64_t lifetime = name_lifetime_ns(dir);
	struct node *node = alias_hold_leased(dir, name, lifetime);

	if (!node)
		return false;
	if (node_describe_cached(node, e)) {
		e->entry_timeout = (double)lifetime / NS_PER_S;
		return true;
	}
	node_forget(req, node, 1);
	return false;
}

/* Returns FOLDER_UNKNOWN only if the listing should be fetched. */
static enum folder_answer look_up_listed(struct node *dir, const char *name,
					 struct fuse_entry_param *e)
{
	uint64_t now = now_ns();
	struct rio_fs_entry entry;
	enum folder_answer answer;

	pthread_mutex_lock(&dir->lock);
	if (dir->changing)
		answer = FOLDER_MAYBE;
	else
		answer = absent_has(dir, name) ? FOLDER_ABSENT : folder_find(dir, name, &entry);
	if (answer == FOLDER_ABSENT)
		*e = (struct fuse_entry_param){ .entry_timeout = tell_absent(dir, name) };
	else if (answer == FOLDER_UNKNOWN && !is_worth_listing(dir))
		answer = FOLDER_MAYBE;
	pthread_mutex_unlock(&dir->lock);

	if (answer == FOLDER_FOUND &&
	    (!node_is_quiet(&entry.attr) || !node_enter(dir, name, &entry, now, e)))
		return FOLDER_MAYBE;
	return answer;
}

bool dir_look_up(fuse_req_t req, struct node *dir, const char *name, uint64_t user,
		 struct fuse_entry_param *e)
{
	enum folder_answer answer;

	if (mnt.lookups == LOOKUPS_NONE || !dir_allows(dir, user, X_OK) ||
	    strlen(name) > RIO_FS_NAME_MAX)
		return false;
	if (look_up_alias(req, dir, name, e))
		return true;
	answer = look_up_listed(dir, name, e);
	if (answer == FOLDER_UNKNOWN) {
		fetch_listing(req, dir, user);
		answer = lease_left_ns() ? look_up_listed(dir, name, e) : FOLDER_MAYBE;
	}
	return answer == FOLDER_FOUND || (answer == FOLDER_ABSENT && mnt.lookups == LOOKUPS_ALL);
}

struct batch *dir_listing(struct node *dir, uint64_t user)
{
	struct batch *listing = NULL;

	pthread_mutex_lock(&dir->lock);
	if (allows(dir, user, R_OK))
		listing = folder_listing(dir);
	if (listing && !allows(dir, user, X_OK) && has_entries(listing)) {
		batch_put(listing);
		listing = NULL;
	}
	pthread_mutex_unlock(&dir->lock);
	return listing;
}

void dir_note_made(struct node *dir, const struct call *c)
{
	const struct rio_fs_attr *attr = &c->res.make.entry.attr;

	pthread_mutex_lock(&dir->lock);
	if (le32toh(attr->flags) & RIO_FS_ATTR_EXACT_NAMES &&
	    lease_kinds(attr, c->asked_ns) & RIO_FS_LEASE_CONTENT) {
		dir->exact_names = true;
		folder_keep(dir, NULL);
	}
	pthread_mutex_unlock(&dir->lock);
}

void dir_note_getattr(struct node *dir, fuse_req_t req)
{
	pid_t pid = fuse_req_ctx(req)->pid;

	pthread_mutex_lock(&dir->lock);
	if (pid != dir->asker || !pid)
		dir->others_ns = dir->asked_ns;
	dir->asker = pid;
	dir->asked_ns = now_ns();
	pthread_mutex_unlock(&dir->lock);
}

/* FUSE would let the reply to another thread's GETATTR undo what it knows of our change. */
static bool may_cross_getattr(const struct node *dir, fuse_req_t req)
{
	uint64_t last = fuse_req_ctx(req)->pid == dir->asker ? dir->others_ns : dir->asked_ns;

	return last + KERNEL_RACE_NS > dir->names_changed_ns;
}

void dir_change_begin(struct node *dir, const char *name)
{
	node_change_begin(dir);
	pthread_mutex_lock(&dir->lock);
	folder_note_change(dir, name);
	pthread_mutex_unlock(&dir->lock);
}

void dir_change_end(struct node *dir, const char *name, const struct call *c, int err)
{
	struct stale_names stale = {};
	bool crossed;

	/* The error may come from a change elsewhere, whose recall is still on its way. */
	if (err)
		recall_in_doubt(dir, RIO_FS_LEASE_CONTENT, c->abandoned);

	pthread_mutex_lock(&dir->lock);
	absent_drop(dir, name);
	/* Where case is ignored, the change may concern another of the absent names. */
	if (!dir->exact_names)
		absents_drop(dir, &stale);
	dir->names_changed_ns = now_ns();
	crossed = may_cross_getattr(dir, c->req);
	pthread_mutex_unlock(&dir->lock);
	if (crossed)
		node_expire_in_kernel(dir);
	names_expire(&stale);
	node_change_end(dir);
}
