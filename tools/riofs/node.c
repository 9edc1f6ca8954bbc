// SPDX-License-Identifier: GPL-2.0
/*
 * The table of nodes, and the daemon's cache of attributes.
 *
 * FUSE forgets a directory's attributes with each change to it, and a file's
 * with each read, and asks for them at once to check a permission. The cache
 * answers from what the last reply brought along.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "data.h"
#include "ids.h"

/* What programs take for a good size of read or write. */
#define BLOCK_SIZE	(128 << 10)

/* The lock comes before a node's. A node starts with its handle, which is its key. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static void *table;
static struct ids ids;
static struct node root = { .id = FUSE_ROOT_ID, .lock = PTHREAD_MUTEX_INITIALIZER };
/* Every daemon counts its ids from the start. This tells them from an earlier mount's. */
static uint32_t generation;
static _Atomic uint64_t all_touched_ns;

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct rio_fs_handle));
}

static struct node *find(const struct rio_fs_handle *fh)
{
	struct node **found = tfind(fh, &table, compare);

	if (found)
		return *found;
	return compare(fh, &root) ? NULL : &root;
}

static struct node *insert(const struct rio_fs_handle *fh)
{
	struct node *node = malloc(sizeof(*node));

	if (!node)
		return NULL;
	*node = (struct node){ .fh = *fh, .lock = PTHREAD_MUTEX_INITIALIZER };
	node->id = ids_add(&ids, node);
	if (node->id && tsearch(node, &table, compare))
		return node;
	if (node->id)
		ids_remove(&ids, node->id);
	free(node);
	return NULL;
}

void node_set_root(const struct rio_fs_handle *fh)
{
	root.fh = *fh;
	generation = arc4random();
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

struct node *node_enter(const struct rio_fs_entry *entry, uint64_t asked_ns,
			struct fuse_entry_param *e)
{
	struct rio_backing_seen seen = { asked_ns, entry->attr };
	struct node *node;

	pthread_mutex_lock(&table_lock);
	node = find(&entry->fh) ?: insert(&entry->fh);
	if (node)
		node->lookups++;
	pthread_mutex_unlock(&table_lock);
	if (!node)
		return NULL;

	node_learn(node, &entry->attr, asked_ns);
	mnt.data->correct(node, &seen);
	*e = (struct fuse_entry_param){ .ino = node->id };
	e->generation = node == &root ? 0 : generation;
	e->attr_timeout = attr_to_stat(&seen, &e->attr);
	e->entry_timeout = e->attr_timeout;
	if (attr_is_guessed(&seen.attr))
		e->attr_timeout = 0;
	return node;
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

void node_forget(fuse_req_t req, struct node *node, uint64_t lookups)
{
	bool last;

	pthread_mutex_lock(&table_lock);
	node->lookups -= lookups;
	last = !node->lookups && node != &root;
	if (last) {
		tdelete(node, &table, compare);
		ids_remove(&ids, node->id);
	}
	pthread_mutex_unlock(&table_lock);
	if (!last)
		return;
	mnt.data->forget(req, node);
	free(node);
}

/* A grant goes on working when the file has lost its name. */
void node_handle(struct node *node, struct rio_fs_handle *fh)
{
	pthread_mutex_lock(&node->lock);
	*fh = LIST_EMPTY(&node->files) ? node->fh : LIST_FIRST(&node->files)->remote.grant;
	pthread_mutex_unlock(&node->lock);
}

/* Of two calls that overlap, either may have seen the later state, so neither is kept. */
bool node_learn(struct node *node, const struct rio_fs_attr *attr, uint64_t asked_ns)
{
	bool differs;

	pthread_mutex_lock(&node->lock);
	differs = attr->change != node->seen.attr.change || !node->cached;
	node->seen = (struct rio_backing_seen){ asked_ns, *attr };
	node->cached = asked_ns >= node->touched_ns;
	node->touched_ns = now_ns();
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

bool node_recall(struct node *node, struct rio_backing_seen *seen)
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

/* With a negative offset this leaves the pages alone, and so waits for nothing. */
void node_expire_in_kernel(struct node *node)
{
	fuse_lowlevel_notify_inval_inode(mnt.fuse, node_id(node), -1, 0);
}

/* Dropping FUSE's cache is the only way to have it send what was stored in a mapping. */
void node_launder_in_kernel(struct node *node)
{
	bool mappable = false;
	struct file *file;

	pthread_mutex_lock(&node->lock);
	LIST_FOREACH(file, &node->files, link)
		mappable |= file->reads && file->writes;
	pthread_mutex_unlock(&node->lock);
	if (mappable)
		fuse_lowlevel_notify_inval_inode(mnt.fuse, node_id(node), 0, 0);
}

/*
 * copy_file_range(), splice() and page faults stop at the kernel's idea of the
 * size, expired or not. Only storing a byte in its cache moves that forward.
 * The byte is not the file's, so nobody may be using that cache, and it is
 * dropped again. Passthrough never uses it.
 */
static void grow_in_kernel(struct node *node, off_t size)
{
	struct fuse_bufvec byte = FUSE_BUFVEC_INIT(1);

	byte.buf[0].mem = "";
	fuse_lowlevel_notify_store(mnt.fuse, node_id(node), size - 1, &byte, 0);
	fuse_lowlevel_notify_inval_inode(mnt.fuse, node_id(node), size - 1, 1);
}

void node_refresh_in_kernel(struct node *node, bool opening)
{
	struct rio_backing_seen seen;

	node_recall(node, &seen);
	mnt.data->correct(node, &seen);
	if (seen.attr.size && node->backing_id) {
		grow_in_kernel(node, (off_t)le64toh(seen.attr.size));
	} else if (seen.attr.size && opening) {
		/* The lock keeps a second open from being answered meanwhile. */
		pthread_mutex_lock(&node->lock);
		if (!LIST_NEXT(LIST_FIRST(&node->files), link))
			grow_in_kernel(node, (off_t)le64toh(seen.attr.size));
		pthread_mutex_unlock(&node->lock);
	}
	node_expire_in_kernel(node);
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
