// SPDX-License-Identifier: GPL-2.0
/*
 * The table of nodes, and the daemon's cache of attributes.
 *
 * FUSE forgets a directory's attributes with each change to it, and a file's
 * with each read, and asks for them at once to check a permission. The cache
 * answers from what the last reply brought along.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "alias.h"
#include "clock.h"
#include "data.h"
#include "ids.h"
#include "mount.h"
#include "prune.h"
#include "session.h"

/* What programs take for a good size of read or write. */
#define BLOCK_SIZE	(128 << 10)

/* Guards the table and the counts of lookups. Take it before a node's lock. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(bucket, node) buckets[NODE_BUCKETS];
static struct ids ids;
static struct node root = {
	.id = FUSE_ROOT_ID,
	.aliases = TAILQ_HEAD_INITIALIZER(root.aliases),
	.lock = PTHREAD_MUTEX_INITIALIZER,
};

/* Every daemon counts its ids from the start. This tells them from an earlier mount's. */
static uint32_t generation;
/* It is random, so that nobody can choose names that share a bucket. */
static uint64_t multiplier;
static _Atomic uint64_t all_touched_ns;

unsigned int node_hash(uint64_t start, const void *bytes, size_t len)
{
	uint64_t hash = start * multiplier;

	for (size_t at = 0; at < len; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)bytes + at, MIN(len - at, sizeof(word)));
		hash = (hash ^ hash >> 32 ^ word) * multiplier;
	}
	return (hash ^ hash >> 32) * multiplier / (UINT64_MAX / NODE_BUCKETS + 1);
}

static struct bucket *bucket_of(const struct rio_fs_handle *fh)
{
	return &buckets[node_hash(0, fh, sizeof(*fh))];
}

static struct node *find(const struct rio_fs_handle *fh)
{
	struct node *node;

	LIST_FOREACH(node, bucket_of(fh), hash_entry)
		if (!memcmp(&node->fh, fh, sizeof(*fh)))
			return node;
	return NULL;
}

static struct node *insert(const struct rio_fs_entry *entry)
{
	struct node *node = malloc(sizeof(*node));

	if (!node)
		return NULL;
	*node = (struct node){
		.fh = entry->fh,
		.id = ids_add(&ids, node),
		.epoch = session.epoch,
		.aliases = TAILQ_HEAD_INITIALIZER(node->aliases),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.kernel_size = le64toh(entry->attr.size),
	};
	if (!node->id) {
		free(node);
		return NULL;
	}
	LIST_INSERT_HEAD(bucket_of(&node->fh), node, hash_entry);
	prune_count_new();
	return node;
}

void node_set_root(const struct rio_fs_handle *fh)
{
	root.fh = *fh;
	generation = arc4random();
	multiplier = (uint64_t)arc4random() << 32 | arc4random() | 1;
	LIST_INSERT_HEAD(bucket_of(fh), &root, hash_entry);
}

struct node *node_of(fuse_ino_t id)
{
	struct node *node;

	if (id == FUSE_ROOT_ID)
		return &root;
	pthread_mutex_lock(&table_lock);
	node = ids_find(&ids, id);
	pthread_mutex_unlock(&table_lock);
	return node;
}

fuse_ino_t node_id(const struct node *node)
{
	return node->id;
}

bool node_is_known(const struct rio_fs_handle *fh)
{
	bool known;

	pthread_mutex_lock(&table_lock);
	known = find(fh);
	pthread_mutex_unlock(&table_lock);
	return known;
}

bool node_is_open(struct node *node)
{
	bool open;

	pthread_mutex_lock(&node->lock);
	open = !LIST_EMPTY(&node->files);
	pthread_mutex_unlock(&node->lock);
	return open;
}

static void identify(const struct node *node, struct fuse_entry_param *e)
{
	*e = (struct fuse_entry_param){
		.ino = node->id,
		.generation = node == &root ? 0 : generation,
	};
}

struct node *node_enter(const struct node *dir, const char *name, const struct rio_fs_entry *entry,
			uint64_t asked_ns, struct fuse_entry_param *e)
{
	struct rio_backing_seen seen = { asked_ns, entry->attr };
	struct node *node;

	pthread_mutex_lock(&table_lock);
	node = find(&entry->fh) ?: insert(entry);
	if (node)
		node->lookups++;
	pthread_mutex_unlock(&table_lock);
	if (!node)
		return NULL;

	node_update_attr(node, &entry->attr, asked_ns);
	data_path->correct(node, &seen);
	identify(node, e);
	e->attr_timeout = attr_to_stat(&seen, &e->attr);
	e->entry_timeout = e->attr_timeout;
	if (attr_is_guessed(&seen.attr))
		e->attr_timeout = 0;
	alias_add(dir, name, node, e);
	return node;
}

void node_describe(struct node *node, struct fuse_entry_param *e)
{
	struct rio_backing_seen seen;

	node_cached_attr(node, &seen);
	identify(node, e);
	attr_to_stat(&seen, &e->attr);
}

struct node *node_hold(const struct rio_fs_handle *fh)
{
	struct node *node;

	pthread_mutex_lock(&table_lock);
	node = find(fh);
	if (node)
		node->lookups++;
	pthread_mutex_unlock(&table_lock);
	return node;
}

struct node *node_hold_id(fuse_ino_t id)
{
	struct node *node;

	pthread_mutex_lock(&table_lock);
	node = id == FUSE_ROOT_ID ? &root : ids_find(&ids, id);
	if (node)
		node->lookups++;
	pthread_mutex_unlock(&table_lock);
	return node;
}

void node_forget(fuse_req_t req, struct node *node, uint64_t lookups)
{
	bool last;

	pthread_mutex_lock(&table_lock);
	node->lookups -= lookups;
	last = !node->lookups && node != &root;
	if (last) {
		LIST_REMOVE(node, hash_entry);
		ids_remove(&ids, node->id);
		prune_count_forgotten();
	}
	pthread_mutex_unlock(&table_lock);
	if (!last)
		return;
	aliases_drop(node);
	data_path->forget(req, node);
	free(node->target);
	free(node);
}

/* A grant goes on working when the file has lost its name. */
void node_handle(struct node *node, struct rio_fs_handle *fh)
{
	pthread_mutex_lock(&node->lock);
	*fh = LIST_EMPTY(&node->files) ? node->fh : LIST_FIRST(&node->files)->remote.grant;
	pthread_mutex_unlock(&node->lock);
}

bool node_first_try(struct node *node, fuse_req_t req)
{
	/* A caller outside our PID namespace has no number. */
	pid_t pid = fuse_req_ctx(req)->pid ?: -1;
	bool first;

	pthread_mutex_lock(&node->lock);
	first = node->retrying != pid;
	node->retrying = first ? pid : 0;
	pthread_mutex_unlock(&node->lock);
	return first;
}

/* Of two calls that overlap, either may have seen the later state, so neither is kept. */
bool node_update_attr(struct node *node, const struct rio_fs_attr *attr, uint64_t asked_ns)
{
	bool differs;

	pthread_mutex_lock(&node->lock);
	differs = attr->change != node->seen.attr.change || !node->cached;
	node->seen = (struct rio_backing_seen){ asked_ns, *attr };
	node->cached = asked_ns >= node->touched_ns;
	node->touched_ns = now_ns();
	node->presumed_removed = false;
	node->kernel_size = MIN(node->kernel_size, le64toh(attr->size));
	if (node->cached && le32toh(attr->flags) & RIO_FS_ATTR_NO_XATTRS)
		node->no_xattrs_ns = asked_ns;
	else if (differs)
		node->no_xattrs_ns = 0;
	pthread_mutex_unlock(&node->lock);
	return differs;
}

static bool is_recent(uint64_t asked_ns)
{
	return asked_ns && now_ns() - asked_ns < mnt.cache_ns;
}

bool node_cached_attr(struct node *node, struct rio_backing_seen *seen)
{
	bool usable;

	pthread_mutex_lock(&node->lock);
	*seen = node->seen;
	usable = node->cached && !node->writers;
	pthread_mutex_unlock(&node->lock);
	return usable && seen->asked_ns >= all_touched_ns && is_recent(seen->asked_ns);
}

bool node_has_no_xattrs(struct node *node)
{
	bool none;

	pthread_mutex_lock(&node->lock);
	none = is_recent(node->no_xattrs_ns);
	pthread_mutex_unlock(&node->lock);
	return none;
}

bool node_untouched_since(const struct rio_fs_handle *fh, uint64_t asked_ns)
{
	bool untouched = asked_ns >= all_touched_ns;
	struct node *node;

	pthread_mutex_lock(&table_lock);
	node = find(fh);
	if (node) {
		pthread_mutex_lock(&node->lock);
		untouched &= asked_ns >= node->touched_ns && !node->writers;
		pthread_mutex_unlock(&node->lock);
	}
	pthread_mutex_unlock(&table_lock);
	return untouched;
}

void node_expire(struct node *node)
{
	pthread_mutex_lock(&node->lock);
	node->cached = false;
	node->no_xattrs_ns = 0;
	node->touched_ns = now_ns();
	pthread_mutex_unlock(&node->lock);
}

/* UNLINK and RENAME change a file that the request does not identify. */
void nodes_expire(void)
{
	all_touched_ns = now_ns();
}

static struct timespec time_in(const struct rio_fs_time *t)
{
	return (struct timespec){ (time_t)le64toh(t->sec), le32toh(t->nsec) };
}

double attr_to_stat(const struct rio_backing_seen *seen, struct stat *st)
{
	const struct rio_fs_attr *attr = &seen->attr;
	uint64_t age = now_ns() - seen->asked_ns;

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
	return age < mnt.cache_ns ? (double)(mnt.cache_ns - age) / NS_PER_S : 0;
}
