// SPDX-License-Identifier: GPL-2.0
/*
 * The change attribute.
 *
 * ctime moves only once a clock tick, so the server counts its own changes in a node. A file
 * without a node reports a hash of its ctime, but only if that ctime is old: so far in the past
 * that any later change must move it. A file changed more recently gets a node with a value never
 * used before. So forgetting a node, or restarting, may make a client drop a good cache, but
 * never lets it keep a bad one.
 */
#include <endian.h>
#include <errno.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "change.h"

#define NSEC		1000000000LL
#define OLD_NS	(2 * NSEC)	/* some file systems keep whole seconds */

static uint64_t fresh;

void changes_init(uint64_t seed)
{
	fresh = seed;
}

static int64_t to_ns(const struct timespec *t)
{
	return (int64_t)((uint64_t)t->tv_sec * NSEC + t->tv_nsec);
}

static bool is_old(int64_t ctime)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return ctime < to_ns(&now) - OLD_NS;
}

/*
 * Notices changes that did not go through this server. A slightly older ctime
 * is a stat that another thread's change overtook; a much older one means that
 * the clock was set back.
 */
static void observe(struct node *node, int64_t ctime)
{
	if (node->changing ||
	    (node->ctime && ctime <= node->ctime && ctime > node->ctime - OLD_NS))
		return;
	node->ctime = ctime;
	node->change = mix64(is_old(ctime) ? (uint64_t)ctime : fresh++);
}

static uint64_t change_of(const struct fid *fid, int64_t ctime)
{
	uint64_t change = mix64(ctime);
	struct node *node;

	pthread_mutex_lock(&node_lock);
	if (node_find_locked(fid) || !is_old(ctime)) {
		node = node_get_locked(fid);
		if (node) {
			observe(node, ctime);
			change = node->change;
			node_put_locked(node);
		} else {
			change = mix64(fresh++);
		}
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

/* @st is from just before the change. change_end() must follow. */
void change_begin(struct node *node, const struct stat *st)
{
	pthread_mutex_lock(&node_lock);
	observe(node, to_ns(&st->st_ctim));
	node->changing++;
	pthread_mutex_unlock(&node_lock);
}

/* Fills in res->attr and res->before. Returns @err, or its own error. */
int change_end(struct node *node, int fd, int err, struct rio_fs_change_res *res)
{
	uint64_t before;
	struct stat st;

	node->dirty = true;
	if (!err && fstat(fd, &st))
		err = -errno;

	pthread_mutex_lock(&node_lock);
	node->changing--;
	before = node->change;
	/* What failed may have been done in part. */
	node->change = err ? mix64(fresh++) : before + 1;
	if (!err && to_ns(&st.st_ctim) > node->ctime)
		node->ctime = to_ns(&st.st_ctim);
	pthread_mutex_unlock(&node_lock);

	if (err)
		return err;
	attr_encode(&res->attr, &st, &node->fid, before + 1);
	res->before = htole64(before);
	return 0;
}
