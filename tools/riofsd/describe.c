// SPDX-License-Identifier: GPL-2.0
/*
 * A file's handle and its list of extended attributes cost four system calls. Neither can
 * change while its ctime stays the same, so they are cached under that, and a file that is
 * in the cache is described by one fstatat(). A ctime that is recent proves nothing.
 */
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "change.h"
#include "creds.h"
#include "describe.h"
#include "open.h"

#define SLOTS		65536
#define LOCKS		64
#define ACL_NAME	"system.posix_acl_access"

struct identity {
	uint64_t export, dev, ino;
	int64_t ctime_sec, ctime_nsec;
};

static struct known {
	struct identity identity;
	struct rio_fs_handle fh;
	uint32_t xattr_flags;
} cache[SLOTS];

static pthread_mutex_t locks[LOCKS] = { [0 ... LOCKS - 1] = PTHREAD_MUTEX_INITIALIZER };

static struct identity identity_of(const struct op *op, const struct stat *st)
{
	return (struct identity){ op->export->serial, st->st_dev, st->st_ino, st->st_ctim.tv_sec,
				  st->st_ctim.tv_nsec };
}

/* Neighbours in a folder tend to have neighbouring numbers, which never collide. */
static unsigned int slot_of(const struct identity *identity)
{
	return (identity->ino + mix64(identity->dev)) % SLOTS;
}

static bool recall_known(const struct op *op, const struct stat *st, struct known *known)
{
	struct identity wanted = identity_of(op, st);
	unsigned int slot = slot_of(&wanted);

	pthread_mutex_lock(&locks[slot % LOCKS]);
	*known = cache[slot];
	pthread_mutex_unlock(&locks[slot % LOCKS]);
	return !memcmp(&known->identity, &wanted, sizeof(wanted));
}

/* A new btrfs snapshot can have the device, inode numbers and ctimes of one that was deleted. */
static bool may_remember(const struct op *op, const struct stat *st)
{
	return op->export->exact_stat && st->st_dev == op->export->root.dev && !ctime_is_recent(st);
}

static void remember(const struct known *known)
{
	unsigned int slot = slot_of(&known->identity);

	pthread_mutex_lock(&locks[slot % LOCKS]);
	cache[slot] = *known;
	pthread_mutex_unlock(&locks[slot % LOCKS]);
}

/* Call it as the server: a user is not shown every attribute. */
static uint32_t xattr_flags(int fd)
{
	char names[512];
	ssize_t len = flistxattr(fd, names, sizeof(names));

	if (len < 0 && errno == EBADF)
		len = listxattr(FD_PATH(fd), names, sizeof(names));
	if (len < 0 || memmem(names, len, ACL_NAME, sizeof(ACL_NAME)))
		return 0;
	return RIO_FS_ATTR_NO_ACL | (len ? 0 : RIO_FS_ATTR_NO_XATTRS);
}

static void add_xattr_flags(const struct op *op, uint32_t flags, struct rio_fs_attr *attr)
{
	if (!(op->client->features & RIO_FS_FEATURE_NO_ACL))
		flags &= RIO_FS_ATTR_NO_XATTRS;
	attr->flags |= htole32(flags);
}

/* Returns the leases that the session had already. */
static uint32_t fill(struct op *op, const struct stat *st, const struct fid *fid, uint32_t kinds,
		     struct rio_fs_attr *attr)
{
	attr_fill(attr, st, fid);
	if (!op_takes_leases(op))
		return 0;
	if (S_ISREG(st->st_mode) && file_is_written_by(fid, op->client))
		attr->flags |= htole32(RIO_FS_ATTR_WRITING);
	return lease_grant(op->client->holder, fid_hash(fid), kinds, op->lease_clock, attr);
}

static void fill_entry(struct op *op, const struct stat *st, const struct known *known,
		       struct rio_fs_entry *entry)
{
	struct fid fid;

	fid_decode(op->export, &known->fh, &fid);
	entry->fh = known->fh;
	fill(op, st, &fid, RIO_FS_LEASE_ALL, &entry->attr);
	add_xattr_flags(op, known->xattr_flags, &entry->attr);
}

static int learn(const struct op *op, int fd, const struct stat *st, const struct fid *fid,
		 struct known *known)
{
	bool trusted = may_remember(op, st);
	struct handle h = { 0 };
	int err = handle_sign(op->export, fid, &h, NULL, &known->fh);

	known->identity = identity_of(op, st);
	known->xattr_flags = xattr_flags(fd);
	if (!err && trusted)
		remember(known);
	return err;
}

int describe_entry(struct op *op, int fd, struct rio_fs_entry *entry)
{
	struct known known;
	struct stat st;
	struct fid fid;
	int err;

	err = creds_become_server() ?: sys(fstat(fd, &st));
	if (err)
		return err;
	op->expects_miss = !recall_known(op, &st, &known);
	if (op->expects_miss)
		err = fid_of(op->export, fd, &fid) ?: learn(op, fd, &st, &fid, &known);
	if (!err)
		fill_entry(op, &st, &known, entry);
	return err;
}

/* A new file has no extended attribute that its maker is not shown. */
int describe_created(struct op *op, int fd, const struct fid *fid, struct rio_fs_entry *entry)
{
	struct handle h = { 0 };
	struct known known;
	struct stat st;
	int err;

	err = sys(fstat(fd, &st)) ?: handle_sign(op->export, fid, &h, NULL, &known.fh);
	if (err)
		return err;
	known.xattr_flags = xattr_flags(fd);
	change_made(fid, &st);
	fill_entry(op, &st, &known, entry);
	return 0;
}

void describe_learn(struct op *op)
{
	struct known known;

	if (may_remember(op, &op->st) && !recall_known(op, &op->st, &known) &&
	    !creds_become_server())
		learn(op, op->fd, &op->st, &op->fid, &known);
}

bool describe_lacks_acl(const struct op *op, const struct stat *st)
{
	struct known known;

	return recall_known(op, st, &known) && known.xattr_flags & RIO_FS_ATTR_NO_ACL;
}

bool describe_known(struct op *op, const struct stat *st, struct rio_fs_entry *entry)
{
	struct known known;

	if (!recall_known(op, st, &known))
		return false;
	fill_entry(op, st, &known, entry);
	return true;
}

int describe_name(struct op *op, const char *name, struct rio_fs_entry *entry)
{
	struct stat st;
	int fd, err;

	/* In a listing, one miss is mostly followed by another. */
	if (!op->expects_miss) {
		if (fstatat(op->fd, name, &st, AT_SYMLINK_NOFOLLOW))
			return -errno;
		if (describe_known(op, &st, entry))
			return 0;
	}
	fd = sys(openat(op->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	if (fd < 0)
		return fd;
	err = describe_entry(op, fd, entry);
	close(fd);
	return err;
}

static bool reports_xattrs(const struct op *op, uint32_t had)
{
	if (op->req.proc == RIO_FS_OPEN)
		return true;
	if (op->req.form->effect == RIO_FS_CHANGES_NAMES && had & RIO_FS_LEASE_META)
		return false;
	return op->client->features & RIO_FS_FEATURE_NO_ACL;
}

int describe_stat(struct op *op, int fd, const struct stat *st, const struct fid *fid,
		  struct rio_fs_attr *attr)
{
	uint32_t had = fill(op, st, fid, RIO_FS_LEASE_META | RIO_FS_LEASE_CONTENT, attr);
	struct known known;
	int err;

	if (!reports_xattrs(op, had))
		return 0;
	if (!recall_known(op, st, &known)) {
		err = creds_become_server();
		if (err)
			return err;
		known.xattr_flags = xattr_flags(fd);
	}
	add_xattr_flags(op, known.xattr_flags, attr);
	return 0;
}

int describe_own(struct op *op, struct rio_fs_attr *attr)
{
	struct stat st;

	return sys(fstat(op->fd, &st)) ?: describe_stat(op, op->fd, &st, &op->fid, attr);
}

void describe_folder(const struct op *op, int fd, struct rio_fs_attr *attr)
{
	int flags = 0;

	if (op_takes_leases(op) && !ioctl(fd, FS_IOC_GETFLAGS, &flags) && !(flags & FS_CASEFOLD_FL))
		attr->flags |= htole32(RIO_FS_ATTR_EXACT_NAMES);
}
