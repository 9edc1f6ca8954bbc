// SPDX-License-Identifier: GPL-2.0
/*
 * FUSE's requests that open, flush and close regular files. An open makes one call, or
 * finds a cached open, and hands the grant to the data path.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cache.h"
#include "caller.h"
#include "data.h"
#include "dir_cache.h"
#include "file.h"
#include "lease.h"
#include "lock.h"
#include "notify.h"
#include "ops.h"
#include "removed.h"
#include "reopen.h"
#include "request.h"
#include "server_features.h"
#include "session.h"
#include "unstable.h"
#include "user.h"

/* The kernel's __FMODE_EXEC, which it leaves among the flags of execve()'s open. */
#define OPEN_FOR_EXEC	0x20

/* A file up to this size comes with its first open. */
#define SMALL_FILE	(16 << 10)

static void prepare_open(struct call *c, int open_flags)
{
	int access = open_flags & O_ACCMODE;
	uint32_t flags = (access != O_WRONLY ? RIO_FS_OPEN_READ : 0) |
			 (access != O_RDONLY ? RIO_FS_OPEN_WRITE : 0);

	if (c->proc == RIO_FS_CREATE)
		flags |= open_flags & O_EXCL ? RIO_FS_OPEN_EXCL : 0;
	else if (open_flags & OPEN_FOR_EXEC)
		flags = RIO_FS_OPEN_EXEC;
	c->args.open.flags = htole32(flags);
	c->args.open.open_id = htole64(++store->last_open_id);
}

/* What an open starts from. The file takes over @cached and @data, even if it fails. */
struct opened {
	struct stored_file *stored;
	struct rio_fs_file remote;
	struct rio_backing_seen seen;
	struct cached_open *cached;
	void *data;
};

/* The caller need not wait while we close what the server may have opened. */
static void fail_open(const struct call *c, struct stored_file *stored, int err, bool opened)
{
	reply_status(c->req, err);
	caller_end();
	if (opened || c->abandoned)
		close_remote(c->args.open.open_id);
	store_free(stored);
}

static void save_file(const struct file *file)
{
	struct stored_file *s = file->stored;

	s->id = file->id;
	s->remote = file->remote;
	s->cached = file->cached ? file->cached->remote.open_id : 0;
	s->reported_ns = file->reported_ns;
	s->errors = file->errors;
	s->opener = file->opener;
	s->reads = file->reads;
	s->writes = file->writes;
	request_made(file->id);
	STORE_SET(s->open, true);
}

static int file_new(fuse_req_t req, struct node *node, const struct opened *o,
		    struct fuse_file_info *fi)
{
	struct file *file = malloc(sizeof(*file));
	int err;

	if (!file) {
		free(o->data);
		reopen_put(o->cached);
		return -ENOMEM;
	}
	*file = (struct file){
		.stored = o->stored,
		.node = node,
		.remote = o->remote,
		.cached = o->cached,
		.data = o->data,
		.data_len = le64toh(o->seen.attr.size),
		.data_change = o->seen.attr.change,
		.opener = fuse_req_ctx(req)->uid,
		.reads = (fi->flags & O_ACCMODE) != O_WRONLY,
		.writes = (fi->flags & O_ACCMODE) != O_RDONLY,
		.reported_ns = o->seen.asked_ns,
	};
	STORE_SET(o->stored->node, node->id);
	err = file_register(file) ?: data_path->open(req, file, &o->seen, fi);
	if (err) {
		reopen_put(file->cached);
		file_discard(file);
		return err;
	}

	save_file(file);
	pthread_mutex_lock(&node->lock);
	LIST_INSERT_HEAD(&node->files, file, entry);
	node->writers += file->writes;
	pthread_mutex_unlock(&node->lock);
	if (file->writes)
		reopen_drop(node);
	fi->fh = file->id;
	return 0;
}

static void file_free(struct file *file)
{
	struct stored_file *stored = file->stored;
	struct node *node = file->node;

	STORE_SET(stored->open, false);
	if (file->writes)
		node_expire(node);
	pthread_mutex_lock(&node->lock);
	LIST_REMOVE(file, entry);
	node->writers -= file->writes;
	pthread_mutex_unlock(&node->lock);
	data_path->release(file);
	reopen_put(file->cached);
	file_discard(file);
	store_free(stored);
}

/*
 * The record is there before the server hears of the open, so that the next daemon can close
 * it. Without memory this replies, and returns NULL.
 */
static struct stored_file *begin_open(const struct call *c)
{
	struct file *unheard = request_made_before() ? file_find(request_made_before()) : NULL;
	struct stored_file *s;

	if (unheard)
		file_free(unheard);
	s = store_alloc(sizeof(*s));
	if (!s) {
		reply_status(c->req, -ENOMEM);
		return NULL;
	}
	s->offered = c->args.open.open_id;
	store_publish(s, STORED_FILE);
	return s;
}

/*
 * A file without a name was reached through a cached name that another client
 * has since removed or replaced, or else through /proc/PID/fd. ESTALE makes the
 * kernel walk the path again, and only in the second case does it come back.
 */
static bool needs_new_lookup(fuse_req_t req, struct node *node, const struct rio_fs_attr *attr)
{
	return !attr->nlink && node_first_try(node, req);
}

static bool open_cached(const struct call *c, struct node *node, uint64_t user,
			struct stored_file *stored, struct fuse_file_info *fi)
{
	struct opened o = { .stored = stored };
	int err;

	o.cached = reopen_find(node, user, c->args.open.flags, &o.seen);
	if (!o.cached)
		return false;
	o.remote = o.cached->remote;
	err = file_new(c->req, node, &o, fi);
	if (err)
		fail_open(c, stored, err, false);
	else
		fuse_reply_open(c->req, fi);
	return true;
}

/* A file that has been open before is likely to be in the page cache still. */
static void make_room_for_data(struct call *c, struct node *node, int open_flags)
{
	struct rio_backing_seen seen;
	uint64_t size;

	node_cached_attr(node, &seen);
	size = le64toh(seen.attr.size);
	if (c->args.open.flags != htole32(RIO_FS_OPEN_READ) || open_flags & O_DIRECT || !size ||
	    size > MIN(SMALL_FILE, session.max_io) || node->backing_id || node->uncommitted ||
	    !backing_can_lend() || feature_is_absent(RIO_FS_FEATURE_OPEN_DATA))
		return;
	c->reply = malloc(size);
	c->reply_max = c->reply ? size : 0;
}

static void *take_data(struct call *c)
{
	const struct rio_fs_attr *attr = &c->res.open.attr;
	void *data = c->reply;

	if (!(le32toh(attr->flags) & RIO_FS_ATTR_DATA) || c->reply_len != le64toh(attr->size))
		return NULL;
	c->reply = NULL;
	return data;
}

/* Returns 0, or an error and whether the server's open state is left for us to close. */
static int open_remote(struct call *c, struct node *node, uint64_t user,
		       struct stored_file *stored, struct fuse_file_info *fi, bool *opened)
{
	const struct rio_fs_open_res *res = &c->res.open;
	int err = call_on_held(c, node);
	struct opened o;
	bool changed;

	*opened = !err;
	if (err)
		return err == -EREMOVED ? -ESTALE : err;
	changed = node_update_attr(node, &res->attr, c->asked_ns);
	if (needs_new_lookup(c->req, node, &res->attr))
		return -ESTALE;

	o = (struct opened){
		.stored = stored,
		.remote = { res->grant, c->args.open.open_id },
		.seen = { c->asked_ns, res->attr },
		.cached = reopen_keep(node, c, user),
		.data = take_data(c),
	};
	*opened = !o.cached;
	err = file_new(c->req, node, &o, fi);
	if (!err && changed)
		node_refresh_in_kernel(node, true);
	return err;
}

void op_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
	bool writes = (fi->flags & O_ACCMODE) != O_RDONLY, opened;
	uint64_t user = writes ? 0 : user_id(req);
	struct call c = { .proc = RIO_FS_OPEN, .req = req };
	struct node *node = node_of(id);
	struct stored_file *stored;
	int err;

	lease_use();
	prepare_open(&c, fi->flags);
	stored = begin_open(&c);
	if (!stored || (user && open_cached(&c, node, user, stored, fi)))
		return;

	make_room_for_data(&c, node, fi->flags);
	node_change_begin(writes ? node : NULL);
	err = open_remote(&c, node, user, stored, fi, &opened);
	node_change_end(writes ? node : NULL);
	free(c.reply);
	if (err)
		fail_open(&c, stored, err, opened);
	else
		fuse_reply_open(req, fi);
}

/* Another client made the file first. The kernel thinks it new, and will not truncate. */
static int truncate_existing(const struct call *create, struct node *node,
			     struct fuse_entry_param *e)
{
	struct call c = {
		.proc = RIO_FS_SETATTR,
		.req = create->req,
		.args.setattr.user.fh = create->res.create.grant,
		.args.setattr.set.valid = htole32(RIO_FS_SET_SIZE),
	};
	int err = change_node(node, &c);

	if (!err)
		attr_to_stat(&c.res.change.attr, &e->attr);
	return err;
}

static void finish_create(const struct call *c, const struct node *dir, struct stored_file *stored,
			  struct fuse_file_info *fi)
{
	const struct rio_fs_create_res *res = &c->res.create;
	const struct opened o = {
		.stored = stored,
		.remote = { res->grant, c->args.open.open_id },
		.seen = { c->asked_ns, res->entry.attr },
	};
	struct fuse_entry_param e;
	struct node *node = node_enter(dir, c->name, &res->entry, c->asked_ns, &e);
	int err = 0;

	if (!node)
		return fail_open(c, stored, -ENOMEM, true);
	if (!res->created && fi->flags & O_TRUNC)
		err = truncate_existing(c, node, &e);
	/* The kernel takes the attributes of a file that it knows, even if they were recalled. */
	if (!res->created && leases_on())
		e.attr_timeout = 0;
	err = err ?: file_new(c->req, node, &o, fi);
	if (err) {
		node_forget(c->req, node, 1);
		return fail_open(c, stored, err, true);
	}
	fuse_reply_create(c->req, &e, fi);
}

void op_create(fuse_req_t req, fuse_ino_t dir_id, const char *name, mode_t mode,
	       struct fuse_file_info *fi)
{
	struct call c = {
		.proc = RIO_FS_CREATE,
		.req = req,
		.name = name,
		.args.open.mode = htole32(mode & ALLPERMS),
	};
	struct node *dir = node_of(dir_id);
	bool unsure = request_may_have_run();
	struct stored_file *stored;
	int err;

	prepare_open(&c, fi->flags);
	stored = begin_open(&c);
	if (!stored)
		return;
	dir_change_begin(dir, name);
	while ((err = call_in(&c, dir)) == -EUNSURE)
		unsure = true;
	if (unsure && err == -EEXIST)
		err = call_undecided(&c, "create");
	if (err)
		node_expire(dir);
	else
		node_update_attr(dir, &c.res.create.dir, c.asked_ns);
	dir_change_end(dir, name, &c, err);
	if (err)
		return fail_open(&c, stored, err, false);
	/* A first try may have made the file that the second one found. */
	c.stable &= !unsure || c.res.create.created;
	if (c.res.create.created || unsure)
		unstable_made(&c, dir, &c.res.create.entry.fh);
	finish_create(&c, dir, stored, fi);
}

/* Writing the data out moves the times, and the next stat() must see the final ones. */
static int commit(struct file *file, unsigned int flags)
{
	int err = data_path->sync(file, RIO_BACKING_SYNC_LOSSES | flags);

	node_expire(file->node);
	node_expire_in_kernel(file->node);
	return err;
}

static void reply_synced(fuse_req_t req, struct file *file, int err)
{
	uint64_t id = file->id, reported_ns = file->reported_ns;
	uint32_t errors = file->errors;

	err = err ?: locks_check(file);
	reply_status(req, err);
	if (err)
		file_save_reports(id, errors, reported_ns);
}

void op_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
	struct file *file = file_of(fi);
	int err = file->writes ? commit(file, 0) : 0;

	(void)id;
	locks_flush(file, fi->lock_owner);
	reply_synced(req, file, err);
}

void op_fsync(fuse_req_t req, fuse_ino_t id, int datasync, struct fuse_file_info *fi)
{
	struct file *file = file_of(fi);
	int err = commit(file, datasync ? RIO_BACKING_SYNC_FDATASYNC : RIO_BACKING_SYNC_FSYNC);

	(void)id;
	if (!err && !datasync)
		err = unstable_sync_file(req, file->node, &file->reported_ns);
	reply_synced(req, file, err);
}

/* The server forgets a removed file at its last close, but O_PATH may still lead to it. */
static void keep_final_attributes(struct file *file)
{
	struct call c = { .proc = RIO_FS_FGETATTR, .args.file = file->remote };
	struct rio_backing_seen seen;

	node_cached_attr(file->node, &seen);
	if (file->writes && !seen.attr.nlink && session.connected && !call_run(&c))
		node_update_attr(file->node, &c.res.attr, c.asked_ns);
}

void op_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
	struct file *file = file_of(fi);

	(void)id;
	/* Nobody waits for this request, whichever process it names. */
	caller_end();
	/* An earlier daemon may have done all but answer. */
	if (file) {
		locks_release(file);
		keep_final_attributes(file);
		file_free(file);
	}
	reply_status(req, 0);
}
