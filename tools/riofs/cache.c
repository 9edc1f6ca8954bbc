// SPDX-License-Identifier: GPL-2.0
/*
 * FUSE forgets a directory's attributes with each change to it, and a file's with each read,
 * and asks for them at once to check a permission. The cache answers from what the last reply
 * brought along.
 *
 * Without leases, attributes are good for a fixed time. With them they are good until they are
 * recalled, and those that came without a lease are not used again. Two cases keep the fixed
 * time: a file that this mount has open for writing, and the size and times of a directory
 * that changes too often for a lease, whose mode every walk needs.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "alias.h"
#include "cache.h"
#include "clock.h"
#include "data.h"
#include "expire.h"
#include "lease.h"
#include "mount.h"
#include "reopen.h"

/* What programs take for a good size of read or write. */
#define BLOCK_SIZE	(128 << 10)
#define SEARCHABLE	(S_IXUSR | S_IXGRP | S_IXOTH)
#define ACL_MAX		1024

static _Atomic uint64_t all_touched_ns;

bool attr_is_leased(const struct rio_fs_attr *attr)
{
	return (le32toh(attr->flags) & (LEASE_ATTRS | RIO_FS_ATTR_WRITING)) == LEASE_ATTRS;
}

/* Names last as long as a directory's attributes. */
static uint64_t fixed_lifetime_ns(uint64_t asked_ns, const struct rio_fs_attr *of)
{
	uint64_t limit = !of || S_ISDIR(le32toh(of->mode)) ? mnt.dir_cache_ns : mnt.file_cache_ns;
	uint64_t age = now_ns() - asked_ns;

	return asked_ns && age < limit ? limit - age : 0;
}

static uint64_t attr_lifetime_ns(const struct rio_backing_seen *seen)
{
	uint32_t kinds;

	if (!leases_on())
		return fixed_lifetime_ns(seen->asked_ns, &seen->attr);
	kinds = lease_kinds(&seen->attr, seen->asked_ns);
	if (kinds && attr_is_leased(&seen->attr))
		return lease_left_ns();
	if (!(kinds & RIO_FS_LEASE_META) ||
	    (!(kinds & RIO_FS_LEASE_CONTENT) && !S_ISDIR(le32toh(seen->attr.mode))))
		return 0;
	return MIN(lease_left_ns(), fixed_lifetime_ns(seen->asked_ns, &seen->attr));
}

/* The kernel lets root walk through any name that it trusts, so those are checked as often. */
uint64_t name_lifetime_ns(const struct node *dir)
{
	uint64_t left = lease_left_ns();

	return mnt.squashed && !dir->open_to_all ? MIN(left, mnt.dir_cache_ns) : left;
}

double node_attr_timeout(struct node *node, const struct rio_backing_seen *seen, pid_t asker)
{
	uint64_t lifetime;

	/* A recall, which takes this lock, either finds the timeout noted or makes it 0. */
	pthread_mutex_lock(&node->lock);
	lifetime = attr_is_guessed(&seen->attr) ? 0 : attr_lifetime_ns(seen);
	lifetime = trust_grant(&node->trust, seen, lifetime, asker);
	pthread_mutex_unlock(&node->lock);
	return (double)lifetime / NS_PER_S;
}

static void fill_entry(struct node *node, struct rio_backing_seen *seen, struct fuse_entry_param *e)
{
	data_path->correct(node, seen);
	node_identify(node, e);
	attr_to_stat(&seen->attr, &e->attr);
	e->attr_timeout = node_attr_timeout(node, seen, -1);
}

struct node *node_enter(const struct node *dir, const char *name, const struct rio_fs_entry *entry,
			uint64_t asked_ns, struct fuse_entry_param *e)
{
	struct rio_backing_seen seen = { asked_ns, entry->attr };
	struct node *node = node_get(entry);
	uint64_t lifetime;

	if (!node)
		return NULL;
	node_update_seen(node, &seen);
	fill_entry(node, &seen, e);
	lifetime = leases_on() ? name_lifetime_ns(dir) : fixed_lifetime_ns(asked_ns, NULL);
	if (mnt.lookups == LOOKUPS_NONE)
		lifetime = 0;
	lifetime = alias_add(dir, name, node, &entry->attr, asked_ns, lifetime);
	e->entry_timeout = (double)lifetime / NS_PER_S;
	/* A recall reaches an inode that is still being made only by way of a trusted name. */
	if (!lifetime)
		e->attr_timeout = 0;
	return node;
}

void node_describe(struct node *node, struct fuse_entry_param *e)
{
	struct rio_backing_seen seen;

	node_cached_attr(node, &seen);
	node_identify(node, e);
	attr_to_stat(&seen.attr, &e->attr);
}

bool node_describe_cached(struct node *node, struct fuse_entry_param *e)
{
	struct rio_backing_seen seen;

	if (!node_cached_attr(node, &seen))
		return false;
	fill_entry(node, &seen, e);
	return true;
}

static void forget_acl(struct node *node)
{
	free(node->acl);
	node->acl = NULL;
	node->acl_len = 0;
	node->acl_ns = 0;
}

static void forget_meta(struct node *node)
{
	forget_acl(node);
	node->no_xattrs_ns = 0;
	memset(node->users, 0, sizeof(node->users));
}

static void note_xattrs(struct node *node, uint32_t flags, uint64_t asked_ns)
{
	if (flags & RIO_FS_ATTR_NO_XATTRS)
		node->no_xattrs_ns = asked_ns;
	if (flags & (RIO_FS_ATTR_NO_XATTRS | RIO_FS_ATTR_NO_ACL)) {
		forget_acl(node);
		node->acl_ns = asked_ns;
	}
}

static bool same_state(const struct rio_fs_attr *a, const struct rio_fs_attr *b)
{
	struct rio_fs_attr other = *b;

	other.atime = a->atime;
	other.flags = a->flags;
	return !memcmp(a, &other, sizeof(other)) &&
	       !(le32toh(a->flags ^ b->flags) & RIO_FS_ATTR_WRITING);
}

/* Of two calls that overlap and disagree, either may have seen the later state. */
static bool update(struct node *node, struct rio_backing_seen *seen)
{
	struct rio_fs_attr *attr = &seen->attr;
	bool differs = attr->change != node->seen.attr.change || !node->cached;
	uint32_t kinds = lease_kinds(attr, seen->asked_ns), flags = le32toh(attr->flags);
	uint64_t now = now_ns();

	node->cached = seen->asked_ns >= node->touched_ns ||
		       (node->cached && same_state(&node->seen.attr, attr));
	node->touched_ns = now;
	node->presumed_removed = false;
	node->kernel_size = MIN(node->kernel_size, le64toh(attr->size));
	if (kinds & RIO_FS_LEASE_META && !node->meta_since_ns)
		node->meta_since_ns = now;
	if (kinds & RIO_FS_LEASE_CONTENT && !node->content_since_ns)
		node->content_since_ns = now;

	kinds = node->cached ? kinds : 0;
	attr->flags = htole32((flags & ~RIO_FS_LEASE_ALL) | kinds);
	node->seen = *seen;
	node_save_attr(node);
	if (differs && !leases_on())
		forget_meta(node);
	if (leases_on() ? kinds & RIO_FS_LEASE_META : node->cached)
		note_xattrs(node, flags, seen->asked_ns);
	node->open_to_all = (le32toh(attr->mode) & SEARCHABLE) == SEARCHABLE && node->acl_ns &&
			    !node->acl;
	return differs;
}

void node_update_seen(struct node *node, struct rio_backing_seen *seen)
{
	pthread_mutex_lock(&node->lock);
	update(node, seen);
	pthread_mutex_unlock(&node->lock);
}

bool node_update_attr(struct node *node, const struct rio_fs_attr *attr, uint64_t asked_ns)
{
	bool differs;

	pthread_mutex_lock(&node->lock);
	differs = update(node, &(struct rio_backing_seen){ asked_ns, *attr });
	pthread_mutex_unlock(&node->lock);
	return differs;
}

static bool is_usable(const struct node *node)
{
	return node->cached && !node->writers &&
	       (!node->changing || S_ISDIR(le32toh(node->seen.attr.mode)));
}

/* What is under lease is as good as if it had just been asked for. */
bool node_cached_attr(struct node *node, struct rio_backing_seen *seen)
{
	bool usable;

	pthread_mutex_lock(&node->lock);
	*seen = node->seen;
	usable = is_usable(node);
	if (usable && attr_is_leased(&seen->attr) && lease_left_ns())
		seen->asked_ns = now_ns();
	pthread_mutex_unlock(&node->lock);
	return usable && seen->asked_ns >= all_touched_ns && attr_lifetime_ns(seen);
}

bool node_attr_is_recent(struct node *node)
{
	bool recent;

	pthread_mutex_lock(&node->lock);
	recent = leases_on() && is_usable(node) &&
		 fixed_lifetime_ns(node->seen.asked_ns, &node->seen.attr);
	pthread_mutex_unlock(&node->lock);
	return recent;
}

/* A lease that is lost takes these facts with it, so only the term is left to check. */
static bool meta_is_current(const struct node *node, uint64_t asked_ns)
{
	return asked_ns &&
	       (leases_on() ? lease_left_ns() : fixed_lifetime_ns(asked_ns, &node->seen.attr));
}

bool node_meta_holds_since(const struct node *node, uint64_t asked_ns)
{
	return node->meta_since_ns && node->meta_since_ns <= asked_ns;
}

bool node_has_no_xattrs(struct node *node)
{
	bool none;

	pthread_mutex_lock(&node->lock);
	none = meta_is_current(node, node->no_xattrs_ns);
	pthread_mutex_unlock(&node->lock);
	return none;
}

int node_cached_acl(struct node *node, void *buf, size_t size)
{
	int len = -EAGAIN;

	pthread_mutex_lock(&node->lock);
	if (meta_is_current(node, node->acl_ns) && node->acl_len <= size)
		len = node->acl ? (int)node->acl_len : -ENODATA;
	if (len > 0)
		memcpy(buf, node->acl, len);
	pthread_mutex_unlock(&node->lock);
	return len;
}

void node_update_acl(struct node *node, const void *acl, size_t len, uint64_t asked_ns)
{
	pthread_mutex_lock(&node->lock);
	if (len <= ACL_MAX && node_meta_holds_since(node, asked_ns)) {
		forget_acl(node);
		node->acl = len ? malloc(len) : NULL;
		if (node->acl)
			memcpy(node->acl, acl, len);
		node->acl_len = node->acl ? len : 0;
		node->acl_ns = node->acl_len == len ? asked_ns : 0;
	}
	pthread_mutex_unlock(&node->lock);
}

struct inquiry {
	uint64_t asked_ns;
	bool quiet;
};

static void inquire(struct node *node, void *arg)
{
	struct inquiry *q = arg;

	pthread_mutex_lock(&node->lock);
	q->quiet &= q->asked_ns >= node->touched_ns && !node->writers && !node->changing;
	pthread_mutex_unlock(&node->lock);
}

bool node_untouched_since(const struct rio_fs_entry *entry, uint64_t asked_ns)
{
	struct inquiry q = { asked_ns, true };

	node_visit(&entry->fh, inquire, &q);
	return q.quiet && asked_ns >= all_touched_ns &&
	       (!leases_on() || lease_untouched_since(le64toh(entry->attr.ino), asked_ns));
}

bool node_is_quiet(const struct rio_fs_attr *attr)
{
	struct inquiry q = { UINT64_MAX, true };

	nodes_visit_ino(le64toh(attr->ino), inquire, &q);
	return q.quiet;
}

void node_change_begin(struct node *node)
{
	if (!node)
		return;
	pthread_mutex_lock(&node->lock);
	node->changing++;
	lease_touch(node->ino);
	pthread_mutex_unlock(&node->lock);
	reopen_drop(node);
	expiry_notice_change();
}

void node_change_end(struct node *node)
{
	if (!node)
		return;
	pthread_mutex_lock(&node->lock);
	lease_touch(node->ino);
	node->changing--;
	pthread_mutex_unlock(&node->lock);
}

void node_revoke_locked(struct node *node, uint32_t kinds)
{
	node->cached = false;
	if (kinds & RIO_FS_LEASE_CONTENT)
		node->content_since_ns = 0;
	if (kinds & RIO_FS_LEASE_META) {
		node->meta_since_ns = 0;
		forget_meta(node);
	}
}

/* The leases stay, since a change by this mount recalls nothing from it. */
void node_expire(struct node *node)
{
	pthread_mutex_lock(&node->lock);
	node->cached = false;
	node->touched_ns = now_ns();
	if (node->meta_since_ns)
		node->meta_since_ns = node->touched_ns;
	forget_meta(node);
	lease_touch(node->ino);
	pthread_mutex_unlock(&node->lock);
	reopen_drop(node);
}

static void expire_one(struct node *node, void *unused)
{
	(void)unused;
	node_expire(node);
}

void nodes_expire_ino(uint64_t ino)
{
	lease_touch(ino);
	nodes_visit_ino(ino, expire_one, NULL);
}

/*
 * UNLINK and RENAME change a file that the request does not identify. Only under leases is it
 * sure to be the one that the name was known to lead to.
 */
void nodes_expire(void)
{
	if (!leases_on())
		all_touched_ns = now_ns();
}

static struct timespec time_in(const struct rio_fs_time *t)
{
	return (struct timespec){ (time_t)le64toh(t->sec), le32toh(t->nsec) };
}

void attr_to_stat(const struct rio_fs_attr *attr, struct stat *st)
{
	*st = (struct stat){
		.st_ino = le64toh(attr->ino),
		.st_mode = le32toh(attr->mode),
		.st_nlink = le32toh(attr->nlink),
		.st_uid = le32toh(attr->uid),
		.st_gid = le32toh(attr->gid),
		.st_rdev = makedev(le32toh(attr->rdev_major), le32toh(attr->rdev_minor)),
		.st_size = (off_t)le64toh(attr->size),
		.st_blksize = BLOCK_SIZE,
		.st_blocks = (blkcnt_t)le64toh(attr->blocks),
		.st_atim = time_in(&attr->atime),
		.st_mtim = time_in(&attr->mtime),
		.st_ctim = time_in(&attr->ctime),
	};
}
