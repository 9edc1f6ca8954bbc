// SPDX-License-Identifier: GPL-2.0
/*
 * The change attribute.
 *
 * ctime moves only once a clock tick, so the server counts its own changes in a node. A file
 * without a node reports a hash of its ctime, but only if that ctime is old: so far in the past
 * that any later change must move it. A file changed more recently gets a node with a value never
 * used before. So forgetting a node, or restarting, may make a client drop a good cache, but
 * never lets it keep a bad one.
 *
 * Nobody counts the changes of other programs. So while a ctime of theirs is within a tick of
 * the clock, each look gives a new value, and so does the first look after that.
 *
 * Other gateways have other clocks, and their changes may hide behind one of ours. So on a
 * gateway that holds for every ctime that is not old, and whoever else is changing the file.
 */
#include <endian.h>
#include <errno.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "change.h"
#include "options.h"

#define NSEC		1000000000LL
#define OLD_NS	(2 * NSEC)	/* some file systems keep whole seconds */

#define TICK_NS		(20 * NSEC / 1000)	/* twice the longest that a kernel has */

static _Atomic uint64_t fresh;
static _Atomic uint64_t nr_changes;
static __thread uint64_t changes_before;

/* The thread is about to look at files. */
void changes_note_start(void)
{
	changes_before = nr_changes;
}

void changes_init(uint64_t seed)
{
	fresh = seed;
}

static int64_t to_ns(const struct timespec *t)
{
	return (int64_t)((uint64_t)t->tv_sec * NSEC + t->tv_nsec);
}

static int64_t age_of(int64_t ctime)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return (int64_t)((uint64_t)to_ns(&now) - ctime);
}

static bool is_old(int64_t ctime)
{
	return age_of(ctime) > OLD_NS;
}

/* A ctime that is far ahead of a clock that was set back will not come again soon. */
static bool is_recent(int64_t ctime)
{
	int64_t age = age_of(ctime), tick = ctime % NSEC && !options.cluster ? TICK_NS : OLD_NS;

	return age >= -tick && age <= tick;
}

bool ctime_is_recent(const struct stat *st)
{
	return is_recent(to_ns(&st->st_ctim));
}

/* Whether a change of ours may have come after this thread's last stat. */
static bool is_overtaken(const struct node *node)
{
	return node->changed_at > changes_before;
}

/* Notices changes that did not go through this server. */
static void observe(struct node *node, int64_t ctime)
{
	if (ctime == node->ctime && !node->recent)
		return;
	if (!options.cluster && (node->changing || (ctime < node->ctime && is_overtaken(node))))
		return;
	node->ctime = ctime;
	node->recent = is_recent(ctime);
	node->change = mix64(is_old(ctime) && !node->changing ? (uint64_t)ctime : fresh++);
}

static uint64_t change_of_node(struct node *node, int64_t ctime)
{
	uint64_t change;

	pthread_mutex_lock(&node->lock);
	observe(node, ctime);
	change = node->change;
	pthread_mutex_unlock(&node->lock);
	return change;
}

/* The server has just created the file, so its ctime is recent for no other reason. */
void change_made(const struct fid *fid, const struct stat *st)
{
	struct node *node = node_get(fid);

	if (!node)
		return;
	pthread_mutex_lock(&node->lock);
	observe(node, to_ns(&st->st_ctim));
	node->recent = options.cluster;
	pthread_mutex_unlock(&node->lock);
	node_put(node);
}

static uint64_t change_of(const struct fid *fid, int64_t ctime)
{
	uint64_t change = mix64(ctime);
	struct node *node;

	pthread_mutex_lock(&node_lock);
	if (node_find_locked(fid) || !is_old(ctime)) {
		node = node_get_locked(fid);
		change = node ? change_of_node(node, ctime) : mix64(fresh++);
		if (node)
			node_put_locked(node);
	}
	pthread_mutex_unlock(&node_lock);
	return change;
}

static struct rio_fs_time wire_time(const struct timespec *t)
{
	return (struct rio_fs_time){ .sec = htole64(t->tv_sec), .nsec = htole32(t->tv_nsec) };
}

static void attr_encode(struct rio_fs_attr *attr, const struct stat *st, const struct fid *fid,
			uint64_t change)
{
	*attr = (struct rio_fs_attr){
		.ino = htole64(fid_inode_number(fid, st->st_dev, st->st_ino)),
		.size = htole64(st->st_size),
		.blocks = htole64(st->st_blocks),
		.change = htole64(change),
		.atime = wire_time(&st->st_atim),
		.mtime = wire_time(&st->st_mtim),
		.ctime = wire_time(&st->st_ctim),
		.mode = htole32(st->st_mode),
		.nlink = htole32(st->st_nlink),
		.uid = htole32(st->st_uid),
		.gid = htole32(st->st_gid),
		.rdev_major = htole32(major(st->st_rdev)),
		.rdev_minor = htole32(minor(st->st_rdev)),
	};
}

void attr_fill(struct rio_fs_attr *attr, const struct stat *st, const struct fid *fid)
{
	int64_t ctime = to_ns(&st->st_ctim);

	attr_encode(attr, st, fid, S_ISREG(st->st_mode) ? change_of(fid, ctime) : mix64(ctime));
}

/* The same for a regular file whose node the caller holds. */
void attr_fill_node(struct rio_fs_attr *attr, const struct stat *st, struct node *node)
{
	attr_encode(attr, st, &node->fid, change_of_node(node, to_ns(&st->st_ctim)));
}

/* @st is from just before the change. change_end() must follow. */
void change_begin(struct node *node, const struct stat *st)
{
	pthread_mutex_lock(&node->lock);
	/* A writer keeps its cache from one write to the next. Its next look is in time. */
	if (!options.cluster || (!node->changing && to_ns(&st->st_ctim) != node->ctime))
		observe(node, to_ns(&st->st_ctim));
	node->changing++;
	pthread_mutex_unlock(&node->lock);
}

/* Fills in res->attr and res->before. Returns @err, or its own error. */
int change_end(struct node *node, int fd, int err, struct rio_fs_change_res *res)
{
	uint64_t before;
	struct stat st;

	node->dirty = true;
	if (!err && fstat(fd, &st))
		err = -errno;

	pthread_mutex_lock(&node->lock);
	node->changing--;
	before = node->change;
	/* What failed may have been done in part. */
	node->change = err ? mix64(fresh++) : before + 1;
	if (!err && (to_ns(&st.st_ctim) > node->ctime || !is_overtaken(node)))
		node->ctime = to_ns(&st.st_ctim);
	node->recent = options.cluster;
	node->changed_at = ++nr_changes;
	pthread_mutex_unlock(&node->lock);

	if (err)
		return err;
	attr_encode(&res->attr, &st, &node->fid, before + 1);
	res->before = htole64(before);
	return 0;
}
