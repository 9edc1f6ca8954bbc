// SPDX-License-Identifier: GPL-2.0
/*
 * Finding, making and removing names.
 *
 * If the server or the daemon restarts before the answer, a call may have run. Where a
 * second try or a lookup can tell what happened, the application hears of nothing.
 * Otherwise it gets EIO: a guess could let two clients both win a mkdir().
 */
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "alias.h"
#include "cache.h"
#include "clock.h"
#include "dir_cache.h"
#include "folder.h"
#include "lease.h"
#include "lookup_error.h"
#include "ops.h"
#include "recall.h"
#include "removed.h"
#include "request.h"
#include "unstable.h"
#include "user.h"

static void reply_entry(const struct call *c, int err, const struct node *dir,
			const struct rio_fs_entry *entry)
{
	struct fuse_entry_param e;
	struct node *node = err ? NULL : node_enter(dir, c->name, entry, c->asked_ns, &e);

	if (!node)
		return reply_status(c->req, err ?: -ENOMEM);
	/* An earlier walk may have left a deferred error behind. */
	lookup_error_take(c->req, node);
	if (c->proc == RIO_FS_MKDIR)
		dir_note_made(node, c);
	/* The kernel takes these attributes even if they have been recalled since. */
	if (c->proc == RIO_FS_LINK && leases_on())
		e.attr_timeout = 0;
	fuse_reply_entry(c->req, &e);
}

static int look_up(struct call *c, fuse_req_t req, struct node *dir, const char *name)
{
	*c = (struct call){ .proc = RIO_FS_LOOKUP, .req = req, .name = name };
	return call_on(c, dir);
}

/* Every handle is stale while the server lacks the export, and that may pass. */
static bool means_gone(fuse_req_t req, int err)
{
	return err == -ENOENT || (err == -ESTALE && !check_root(req));
}

static bool look_up_cached(fuse_req_t req, struct node *dir, const char *name, uint64_t user)
{
	struct fuse_entry_param e;

	if (!user || !dir_look_up(req, dir, name, user, &e))
		return false;
	if (e.ino)
		lookup_error_take(req, node_of(e.ino));
	else
		alias_drop(dir, name);
	fuse_reply_entry(req, &e);
	return true;
}

/* That a name is missing is cached only under a lease, so a new file is seen at once. */
void op_lookup(fuse_req_t req, fuse_ino_t dir_id, const char *name)
{
	struct call c = { .proc = RIO_FS_LOOKUP, .req = req, .name = name };
	uint64_t user = user_id(req);
	struct node *dir = node_of(dir_id);
	struct fuse_entry_param absent = {};
	int err;

	lease_use();
	if (look_up_cached(req, dir, name, user))
		return;
	err = call_in(&c, dir);
	if (err && !means_gone(req, err))
		return lookup_error_defer(req, dir, name, err);
	if (err)
		alias_drop(dir, name);
	if (user && (!err || c.status == ENOENT)) {
		dir_note_access(dir, user, X_OK, c.asked_ns);
		absent.entry_timeout = err ? dir_note_absent(dir, name, c.asked_ns) : 0;
	}
	if (absent.entry_timeout > 0)
		fuse_reply_entry(req, &absent);
	else
		reply_entry(&c, err, dir, &c.res.entry);
}

static bool links_to(const struct call *made, const struct rio_fs_entry *entry)
{
	char target[RIO_FS_PATH_MAX];
	struct call c = {
		.proc = RIO_FS_READLINK,
		.req = made->req,
		.reply = target,
		.reply_max = sizeof(target),
		.args.user.fh = entry->fh,
	};

	return !call_run(&c) && c.reply_len == made->data_len &&
	       !memcmp(target, made->data, c.reply_len);
}

/* The name exists. Is it what @c would have made? @source is LINK's file. */
static int recognise(struct call *c, struct node *dir, const struct node *source)
{
	struct call found;
	const struct rio_fs_entry *entry = &found.res.entry;

	if (look_up(&found, c->req, dir, c->name) || (!source && c->proc != RIO_FS_SYMLINK))
		return call_undecided(c, "make");
	if (source ? memcmp(&entry->fh, &source->fh, sizeof(entry->fh)) : !links_to(c, entry))
		return -EEXIST;
	c->res.make.entry = *entry;
	return 0;
}

static void make(struct call *c, fuse_ino_t dir_id, struct node *source)
{
	struct node *dir = node_of(dir_id);
	bool unsure = request_may_have_run();
	int err;

	dir_change_begin(dir, c->name);
	while ((err = call_in(c, dir)) == -EUNSURE)
		unsure = true;
	if (err)
		node_expire(dir);
	else
		node_update_attr(dir, &c->res.make.dir, c->asked_ns);
	dir_change_end(dir, c->name, c, err);
	if (source) {
		node_expire(source);
		if (c->abandoned)
			recall_in_doubt(source, LEASE_ATTRS, true);
	}
	if (unsure && err == -EEXIST)
		err = recognise(c, dir, source);
	if (!err)
		unstable_made(c, dir, &c->res.make.entry.fh);
	reply_entry(c, err, dir, &c->res.make.entry);
}

void op_mknod(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode, dev_t rdev)
{
	struct call c = {
		.proc = RIO_FS_MKNOD,
		.req = req,
		.name = name,
		.args.make.mode = htole32(mode),
		.args.make.rdev_major = htole32(major(rdev)),
		.args.make.rdev_minor = htole32(minor(rdev)),
	};

	make(&c, dir, NULL);
}

void op_mkdir(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode)
{
	struct call c = {
		.proc = RIO_FS_MKDIR,
		.req = req,
		.name = name,
		.args.make.mode = htole32(mode),
	};

	make(&c, dir, NULL);
}

void op_symlink(fuse_req_t req, const char *target, fuse_ino_t dir, const char *name)
{
	struct call c = {
		.proc = RIO_FS_SYMLINK,
		.req = req,
		.name = name,
		.data = target,
		.data_len = strlen(target),
	};

	make(&c, dir, NULL);
}

void op_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t dir, const char *name)
{
	struct call c = { .proc = RIO_FS_LINK, .req = req, .name = name };
	int err = lookup_error_take(req, node_of(id));

	if (err)
		return reply_status(req, err);
	node_handle(node_of(id), &c.args.link.file);
	make(&c, dir, node_of(id));
}

/*
 * Runs a call that takes a name away. After a restart it is repeated only if the
 * name still leads to a file that the kernel knows, and not to someone's new one.
 * Returns -EUNSURE if the file has lost that name.
 */
static int take_name(struct call *c, struct node *dir)
{
	struct call found;
	int err = request_may_have_run() ? -EUNSURE : call_on(c, dir);

	for (; err == -EUNSURE; err = call_on(c, dir)) {
		err = look_up(&found, c->req, dir, c->name);
		if (err == -ENOENT || (!err && !node_is_known(&found.res.entry.fh)))
			err = -EUNSURE;
		if (err)
			break;
	}
	/* Other clients may have cached the name. The server holds this back until they cannot. */
	if (err == -EUNSURE)
		call_on(&(struct call){ .proc = RIO_FS_FSYNCDIR, .req = c->req }, dir);
	return err;
}

/* EINTR would make the kernel drop the names, and only a caller that is dying gets it. */
static void reply_taken(fuse_req_t req, int err)
{
	lookup_error_drop(req);
	reply_status(req, err == -EINTR ? -EIO : err);
}

/* @c has tried to take a name in @dir from @node, which @keeps a new one. It takes NULL. */
static void name_taken(const struct call *c, struct node *dir, struct node *node, bool keeps,
		       int err)
{
	if (!node)
		return;
	node_expire(node);
	/* Where case is ignored, the node's other names may be spellings of this one. */
	if (err || (!dir->exact_names && alias_count(node) > keeps))
		recall_in_doubt(node, RIO_FS_LEASE_ALL, c->abandoned);
	/* A directory lists its parent. */
	folder_drop(node);
	node_change_end(node);
}

/* The kernel has the directory locked, so nothing local is newer. A recall may be, though. */
static void update_dir(struct node *dir, const struct rio_fs_attr *attr, const struct call *c)
{
	node_update_attr(dir, attr, leases_on() ? c->asked_ns : now_ns());
}

static void remove_name(fuse_req_t req, enum rio_fs_proc proc, fuse_ino_t dir_id, const char *name)
{
	struct call c = { .proc = proc, .req = req, .name = name };
	struct node *dir = node_of(dir_id), *victim = removal_begin(req, dir, name);
	int err;

	dir_change_begin(dir, name);
	node_change_begin(victim);
	err = take_name(&c, dir);
	if (!err || err == -EUNSURE || err == -ENOENT)
		alias_drop(dir, name);
	if (!err && (!victim || victim->ino != le64toh(c.res.remove.file.ino)))
		nodes_expire_ino(le64toh(c.res.remove.file.ino));
	name_taken(&c, dir, victim, false, err);
	removal_end(&c, victim, err ? NULL : &c.res.remove.file);
	nodes_expire();
	if (!err)
		update_dir(dir, &c.res.remove.dir, &c);
	dir_change_end(dir, name, &c, err);
	if (!err || err == -EUNSURE)
		unstable_removed(&c, dir);
	reply_taken(req, err == -EUNSURE ? 0 : err);
}

void op_unlink(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	remove_name(req, RIO_FS_UNLINK, dir, name);
}

void op_rmdir(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	remove_name(req, RIO_FS_RMDIR, dir, name);
}

/* The old name is gone. Our rename did that if the new name leads to a file that we know. */
static int recognise_rename(const struct call *c, struct node *new_dir)
{
	struct call found;

	if (c->args.rename.flags & htole32(RIO_FS_RENAME_EXCHANGE) ||
	    look_up(&found, c->req, new_dir, c->data) || !node_is_known(&found.res.entry.fh))
		return call_undecided(c, "rename");
	return 0;
}

void op_rename(fuse_req_t req, fuse_ino_t dir, const char *name, fuse_ino_t new_dir,
	       const char *new_name, unsigned int flags)
{
	struct node *from = node_of(dir), *to = node_of(new_dir);
	struct call c = {
		.proc = RIO_FS_RENAME,
		.req = req,
		.name = name,
		.data = new_name,
		.data_len = strlen(new_name),
		.args.rename.new_dir = to->fh,
		.args.rename.flags = htole32(flags),
	};
	bool exchange = flags & RIO_FS_RENAME_EXCHANGE;
	struct node *victim = removal_begin(req, to, new_name);
	struct node *moved = alias_hold(from, name);
	int err;

	dir_change_begin(from, name);
	dir_change_begin(to, new_name);
	node_change_begin(victim);
	node_change_begin(moved);
	if (exchange)
		err = request_may_have_run() ? -EUNSURE : call_on(&c, from);
	else
		err = take_name(&c, from);
	if (!err)
		alias_rename(from, name, to, new_name, exchange);
	if (!err && c.res.rename.replaced.ino)
		nodes_expire_ino(le64toh(c.res.rename.replaced.ino));
	name_taken(&c, to, victim, exchange, err);
	name_taken(&c, from, moved, true, err);
	if (moved)
		node_forget(req, moved, 1);

	/* ENOENT would make the kernel drop both names. This way it finds which one is gone. */
	if (err == -ENOENT && victim && node_first_try(victim, req))
		err = -ESTALE;
	removal_end(&c, victim, err ? NULL : &c.res.rename.replaced);
	nodes_expire();
	if (!err) {
		update_dir(from, &c.res.rename.old_dir, &c);
		if (to != from)
			update_dir(to, &c.res.rename.new_dir, &c);
	}
	dir_change_end(from, name, &c, err);
	dir_change_end(to, new_name, &c, err);

	if (err == -EUNSURE) {
		err = recognise_rename(&c, to);
		if (!err)
			alias_rename(from, name, to, new_name, exchange);
	}
	if (!err)
		unstable_renamed(&c, from, to);
	reply_taken(req, err);
}
