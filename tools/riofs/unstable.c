// SPDX-License-Identifier: GPL-2.0
/*
 * Changes of names and attributes that a crash of the server could still undo.
 *
 * Each leaves a record of its outcome and of the server's verifier. fsync() has
 * the server sync the file or folder, which makes the records with the same
 * verifier safe. For any other it looks whether the outcome is still there, since
 * most crashes lose nothing. If it is not, fsync() fails. The change is not made
 * again: other clients may have acted on what the crash left.
 *
 * The kernel locks a file or folder both for fsync() and for a change to it.
 */
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

#include "clock.h"
#include "common/escape.h"
#include "log.h"
#include "server_features.h"
#include "unstable.h"
#include "unstable_records.h"

/* With this many records, the whole export is synced so that they can go. */
#define FRESH_MAX	16384

/* The value of a name's record is the tag of its file, or one of these. */
#define ANY_FILE	0
#define NO_FILE		1

/* An attribute's record has a name that no file can have. */
#define MODE		"/mode"

static const struct attribute {
	const char *name;
	uint32_t set_by;
} attributes[] = {
	{ MODE, RIO_FS_SET_MODE },
	{ "/owner", RIO_FS_SET_UID },
	{ "/group", RIO_FS_SET_GID },
	{ "/atime", RIO_FS_SET_ATIME | RIO_FS_SET_ATIME_NOW },
	{ "/mtime", RIO_FS_SET_MTIME | RIO_FS_SET_MTIME_NOW },
	{}
};

static atomic_bool sweeping;

static uint64_t to_ns(const struct rio_fs_time *t)
{
	return le64toh(t->sec) * NS_PER_S + le32toh(t->nsec);
}

static uint64_t value_of(const struct attribute *a, const struct rio_fs_attr *attr)
{
	switch (a->set_by) {
	case RIO_FS_SET_MODE:
		return le32toh(attr->mode);
	case RIO_FS_SET_UID:
		return le32toh(attr->uid);
	case RIO_FS_SET_GID:
		return le32toh(attr->gid);
	default:
		return to_ns(a->set_by & RIO_FS_SET_ATIME ? &attr->atime : &attr->mtime);
	}
}

static void *sweep(void *unused)
{
	struct call c = { .proc = RIO_FS_SYNC, .args.sync.flags = htole32(RIO_FS_SYNC_EXPORT) };
	uint64_t seq = records_next_seq();

	records_sweep(seq, call_on(&c, node_of(FUSE_ROOT_ID)) ? 0 : c.res.change.verifier);
	sweeping = false;
	return unused;
}

static void start_sweep(void)
{
	pthread_t thread;

	if (atomic_exchange(&sweeping, true))
		return;
	if (pthread_create(&thread, NULL, sweep, NULL))
		sweep(NULL);
	else
		pthread_detach(thread);
}

/* Without the memory for a record, the change is made stable instead. */
static void note(const struct node *node, const char *name, const struct record *record)
{
	int count = records_put(&node->fh, name, record);

	if (count < 0) {
		struct call c = { .proc = RIO_FS_SYNC, .args.user.fh = node->fh };

		records_drop(&node->fh, name);
		call_run(&c);
	} else if (count >= FRESH_MAX) {
		start_sweep();
	}
}

static pid_t maker(const struct call *c)
{
	return c->req ? fuse_req_ctx(c->req)->pid : 0;
}

static void note_name(const struct call *c, const struct node *dir, const char *name,
		      uint64_t value)
{
	struct record record = { value, 0, c->unstable.verifier, maker(c), 0 };

	if (!c->stable) {
		note(dir, name, &record);
		return;
	}
	records_drop(&dir->fh, name);
	/* A server that has restarted syncs every change until it is asked not to. */
	features_agreed();
}

void unstable_made(const struct call *c, const struct node *dir, const struct rio_fs_handle *fh)
{
	note_name(c, dir, c->name, rio_fs_tag(fh));
}

void unstable_removed(const struct call *c, const struct node *dir)
{
	note_name(c, dir, c->name, NO_FILE);
}

/*
 * If a crash has undone an earlier change, the old name had another file than the
 * application thinks. So the new name takes over a record that is in doubt.
 */
static void pass_on(const struct call *c, const struct record *old, const struct node *dir,
		    const char *name)
{
	if (old->value != NO_FILE && (c->stable || old->verifier != c->unstable.verifier ||
				      !old->verifier))
		note(dir, name, old);
}

void unstable_renamed(const struct call *c, const struct node *from, const struct node *to)
{
	struct record source = { .value = NO_FILE }, target = source;
	uint32_t flags = le32toh(c->args.rename.flags);

	records_find(&from->fh, c->name, &source);
	records_find(&to->fh, c->data, &target);
	note_name(c, to, c->data, le64toh(c->unstable.moved));
	pass_on(c, &source, to, c->data);
	note_name(c, from, c->name,
		  flags & (RIO_FS_RENAME_EXCHANGE | RIO_FS_RENAME_WHITEOUT) ? ANY_FILE : NO_FILE);
	if (flags & RIO_FS_RENAME_EXCHANGE)
		pass_on(c, &target, from, c->name);
}

/* A change of the owner may clear setuid bits. A record from before a crash stays as it is. */
static void follow_mode(const struct call *c, const struct node *node)
{
	struct record record;

	if (!records_find(&node->fh, MODE, &record))
		return;
	if (record.verifier == c->res.change.verifier)
		record.value = le32toh(c->res.change.attr.mode);
	note(node, MODE, &record);
}

void unstable_set(const struct call *c, const struct node *node)
{
	uint32_t valid = le32toh(c->args.setattr.set.valid);
	const struct rio_fs_change_res *res = &c->res.change;
	uint32_t mode = le32toh(res->attr.mode);
	bool stable;

	/* Only a regular file or a folder can be opened for fsync(). */
	if (!S_ISREG(mode) && !S_ISDIR(mode))
		return;
	features_agreed();
	stable = valid & RIO_FS_SET_SIZE || feature_is_absent(RIO_FS_FEATURE_UNSTABLE);
	for (const struct attribute *a = attributes; a->name; a++) {
		struct record record = {
			value_of(a, &res->attr), to_ns(&res->attr.ctime), res->verifier, maker(c), 0
		};

		if (valid & a->set_by && stable)
			records_drop(&node->fh, a->name);
		else if (valid & a->set_by)
			note(node, a->name, &record);
	}
	if (!(valid & RIO_FS_SET_MODE))
		follow_mode(c, node);
}

/* The ACL has replaced the permissions, and is stable. The other bits are still to be checked. */
void unstable_acl_set(const struct call *c, const struct node *node)
{
	struct record record;

	if (!records_find(&node->fh, MODE, &record))
		return;
	record.value = (record.value & ~ACCESSPERMS) | (le32toh(c->res.attr.mode) & ACCESSPERMS);
	note(node, MODE, &record);
}

/* Reads and writes move the times, and then it does not matter what they were set to. */
static bool attribute_survived(const char *name, const struct record *record,
			       const struct rio_fs_attr *attr)
{
	const struct attribute *a = attributes;
	uint64_t value;

	while (strcmp(a->name, name))
		a++;
	value = value_of(a, attr);
	return value == record->value ||
	       (a->set_by & (RIO_FS_SET_ATIME | RIO_FS_SET_MTIME) &&
		(int64_t)value > (int64_t)record->changed_at &&
		(int64_t)value <= (int64_t)to_ns(&attr->ctime));
}

/* Returns 1 or 0, or a negative errno if that cannot be told now. */
static int survived(fuse_req_t req, struct node *node, const char *name,
		    const struct record *record)
{
	struct call c = { .proc = RIO_FS_GETATTR, .req = req };
	int err;

	if (name[0] != '/') {
		c.proc = RIO_FS_LOOKUP;
		c.name = name;
	}
	err = call_on(&c, node);
	if (err && err != -ENOENT && err != -ESTALE)
		return err;
	if (!c.name)
		return !err && attribute_survived(name, record, &c.res.attr);
	if (record->value == NO_FILE)
		return err == -ENOENT;
	return !err && (record->value == ANY_FILE || record->value == rio_fs_tag(&c.res.entry.fh));
}

/* @node has just been synced, under @verifier or an unknown one. */
static int check_records(fuse_req_t req, struct node *node, __le64 verifier)
{
	char name[RIO_FS_NAME_MAX + 1];
	struct record record;

	while (records_oldest(&node->fh, name, &record)) {
		int safe = verifier && record.verifier == verifier ? 1 :
			   survived(req, node, name, &record);

		if (safe < 0)
			return safe;
		if (!safe)
			say_limited("the server lost, in a crash, a change to the %s%s",
				    name[0] == '/' ? "attribute " : "name ",
				    RIO_ESCAPED(name + (name[0] == '/')));
		records_resolve(&node->fh, name, record.seq, !safe);
	}
	return 0;
}

static int sync_folder_plainly(fuse_req_t req, struct node *dir)
{
	struct call c = { .proc = RIO_FS_FSYNCDIR, .req = req };

	return call_on(&c, dir);
}

static int sync_node(fuse_req_t req, struct node *node, bool folder, _Atomic uint64_t *reported_ns)
{
	struct call c = { .proc = RIO_FS_SYNC, .req = req };
	struct record record;
	bool any = records_oldest(&node->fh, NULL, &record);
	int err = any ? call_on(&c, node) : 0;
	__le64 verifier = err ? 0 : c.res.change.verifier;

	/* An older server has no SYNC. A file has had its COMMIT. */
	if (!any || c.rio_error == -EOPNOTSUPP)
		err = folder ? sync_folder_plainly(req, node) : 0;
	err = err ?: check_records(req, node, verifier);
	return err ?: records_report_loss(&node->fh, fuse_req_ctx(req)->pid,
					  reported_ns) ? -EIO : 0;
}

int unstable_sync_folder(fuse_req_t req, struct node *dir, _Atomic uint64_t *reported_ns)
{
	return sync_node(req, dir, true, reported_ns);
}

int unstable_sync_file(fuse_req_t req, struct node *node, _Atomic uint64_t *reported_ns)
{
	return sync_node(req, node, false, reported_ns);
}
