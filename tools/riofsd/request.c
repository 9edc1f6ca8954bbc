// SPDX-License-Identifier: GPL-2.0
/*
 * Checks the form of a call. Everything here is a pure function of the bytes
 * that arrived, so that a fuzzer can drive it; no handler checks a length, a
 * name or a flag again.
 */
#include <errno.h>
#include <string.h>

#include "request.h"

#define READDIR_MIN	512
#define NO_ID		UINT32_MAX	/* "leave unchanged" to setresuid() and chown() */

static int check_text(enum rio_fs_text kind, const char *s, size_t len)
{
	if (kind == RIO_FS_TEXT_NONE)
		return len ? -EINVAL : 0;
	if (kind == RIO_FS_TEXT_VALUE)
		return len > RIO_FS_XATTR_MAX ? -E2BIG : 0;
	if (!len || memchr(s, '\0', len))
		return -EINVAL;
	if (kind == RIO_FS_TEXT_PATH)
		return len > RIO_FS_PATH_MAX ? -ENAMETOOLONG : 0;
	if (kind == RIO_FS_TEXT_XATTR)
		return len > RIO_FS_NAME_MAX ? -ERANGE : 0;
	if (len > RIO_FS_NAME_MAX)
		return -ENAMETOOLONG;
	if (memchr(s, '/', len) || (len <= 2 && !memcmp(s, "..", len)))
		return -EINVAL;
	return 0;
}

static int parse_user(struct request *req, const char *payload, size_t payload_len)
{
	const struct rio_fs_user *user = &req->args.user;
	const struct rio_fs_form *form = req->form;
	uint64_t ngroups = le32toh(user->ngroups);
	uint64_t name_len = le32toh(user->name_len);
	uint64_t data_len = le32toh(user->data_len);
	const char *name;
	int err;

	if (ngroups > RIO_FS_GROUPS_MAX ||
	    ngroups * sizeof(__le32) + name_len + data_len != payload_len)
		return -EINVAL;
	if (user->uid == NO_ID || user->gid == NO_ID || le32toh(user->umask) > 0777)
		return -EINVAL;

	name = payload + ngroups * sizeof(__le32);
	req->groups = (const unsigned char *)payload;
	req->ngroups = ngroups;
	req->data = name + name_len;
	req->data_len = data_len;

	err = check_text(form->name, name, name_len);
	if (err)
		return err;
	memcpy(req->name, name, name_len);
	req->name[name_len] = '\0';
	return check_text(form->data, req->data, data_len);
}

static bool only(__le32 flags, uint32_t known)
{
	return !(le32toh(flags) & ~known);
}

static bool range_ok(__le64 offset, uint64_t len)
{
	return len <= INT64_MAX && le64toh(offset) <= INT64_MAX - len;
}

/* The bound also keeps out UTIME_NOW and UTIME_OMIT. */
static bool time_ok(const struct rio_fs_time *t)
{
	return le32toh(t->nsec) < 1000000000 && !t->reserved;
}

static bool set_ok(const struct rio_fs_set *set, uint32_t known)
{
	uint32_t valid = le32toh(set->valid);

	return !(valid & ~known) &&
	       (!(valid & RIO_FS_SET_SIZE) || range_ok(set->size, 0)) &&
	       (!(valid & RIO_FS_SET_ATIME) || (valid & RIO_FS_SET_ATIME_NOW) ||
		time_ok(&set->atime)) &&
	       (!(valid & RIO_FS_SET_MTIME) || (valid & RIO_FS_SET_MTIME_NOW) ||
		time_ok(&set->mtime));
}

static bool open_ok(const struct rio_fs_open_args *a, uint32_t known)
{
	return a->open_id && only(a->flags, known) &&
	       le32toh(a->flags) & (RIO_FS_OPEN_READ | RIO_FS_OPEN_WRITE | RIO_FS_OPEN_EXEC);
}

static bool lock_ok(const struct rio_fs_lock_args *a)
{
	if (le32toh(a->flags) & RIO_FS_LOCK_QUEUE &&
	    (!a->file.open_id || !only(a->flags, RIO_FS_LOCK_QUEUE | RIO_FS_LOCK_FLOCK)))
		return false;
	return a->client && only(a->flags, RIO_FS_LOCK_ALL | RIO_FS_LOCK_QUEUE) &&
	       le32toh(a->lock.type) <= RIO_FS_LOCK_UNLOCK &&
	       le64toh(a->lock.start) <= le64toh(a->lock.end) &&
	       le64toh(a->lock.end) <= RIO_FS_LOCK_EOF;
}

static bool user_fields_ok(const struct request *req)
{
	const typeof(req->args) *a = &req->args;

	switch (req->proc) {
	case RIO_FS_SETATTR:
		return set_ok(&a->setattr.set, RIO_FS_SET_ALL);
	case RIO_FS_SYNC:
		return only(a->sync.flags, RIO_FS_SYNC_EXPORT) && !a->sync.reserved;
	case RIO_FS_ACCESS:
		return only(a->access.mask, 7) && !a->access.reserved;
	case RIO_FS_READDIR:
		return only(a->readdir.flags, RIO_FS_READDIR_PLUS) &&
		       le32toh(a->readdir.size) >= READDIR_MIN && range_ok(a->readdir.cookie, 0);
	case RIO_FS_OPEN:
		return open_ok(&a->open, RIO_FS_OPEN_ALL & ~RIO_FS_OPEN_EXCL);
	case RIO_FS_CREATE:
		return open_ok(&a->open, RIO_FS_OPEN_ALL & ~RIO_FS_OPEN_EXEC);
	case RIO_FS_MKNOD:
	case RIO_FS_MKDIR:
	case RIO_FS_SYMLINK:
		return !a->make.reserved;
	case RIO_FS_RENAME:
		return only(a->rename.flags, RIO_FS_RENAME_ALL) && !a->rename.reserved;
	case RIO_FS_SETXATTR:
		return only(a->xattr.flags, RIO_FS_XATTR_CREATE | RIO_FS_XATTR_REPLACE);
	case RIO_FS_GETXATTR:
	case RIO_FS_LISTXATTR:
	case RIO_FS_REMOVEXATTR:
		return !a->xattr.flags;
	default:
		return true;
	}
}

static bool file_fields_ok(const struct request *req)
{
	const uint32_t owner_and_mode = RIO_FS_SET_MODE | RIO_FS_SET_UID | RIO_FS_SET_GID;
	const typeof(req->args) *a = &req->args;

	switch (req->proc) {
	case RIO_FS_READ:
		return only(a->io.flags, RIO_FS_IO_DIRECT) && range_ok(a->io.offset, 0);
	case RIO_FS_WRITE:
	case RIO_FS_APPEND:
	case RIO_FS_COMMIT:
		return only(a->io.flags,
			    RIO_FS_IO_ALL | (req->proc == RIO_FS_WRITE ? RIO_FS_IO_DIRECT : 0)) &&
		       le32toh(a->io.count) == req->data_len &&
		       range_ok(a->io.offset, req->data_len);
	case RIO_FS_FSETATTR:
		return set_ok(&a->fsetattr.set, RIO_FS_SET_ALL & ~owner_and_mode) &&
		       only(a->fsetattr.flags, RIO_FS_IO_ALL) && !a->fsetattr.reserved;
	case RIO_FS_FALLOCATE:
		return only(a->fallocate.flags, RIO_FS_IO_ALL) &&
		       range_ok(a->fallocate.offset, le64toh(a->fallocate.length));
	case RIO_FS_COPY:
		return only(a->copy.flags, RIO_FS_IO_ALL) && !a->copy.reserved &&
		       a->copy.src.open_id && range_ok(a->copy.offset, 0) &&
		       range_ok(a->copy.src_offset, 0);
	case RIO_FS_SEEK:
		return !a->seek.reserved && (le32toh(a->seek.whence) == RIO_FS_SEEK_DATA ||
					     le32toh(a->seek.whence) == RIO_FS_SEEK_HOLE);
	case RIO_FS_LOCK:
	case RIO_FS_GETLK:
		return lock_ok(&a->lock);
	case RIO_FS_RECLAIM_DONE:
		return a->reclaim.client;
	case RIO_FS_RECOVER:
		return a->recover.client && !a->recover.reserved;
	case RIO_FS_LOCK_WITHDRAW:
		return a->withdraw.ticket;
	case RIO_FS_RENEW:
		return a->renew.client;
	case RIO_FS_RECALLS:
		return !a->recalls.reserved;
	case RIO_FS_EXPORTS:
		return !a->exports.reserved;
	default:
		return true;
	}
}

static int parse_file(struct request *req, const char *payload, size_t payload_len)
{
	req->groups = NULL;
	req->ngroups = 0;
	req->data = payload;
	req->data_len = payload_len;
	req->name[0] = '\0';

	if (payload_len && req->form->data != RIO_FS_TEXT_DATA)
		return -EINVAL;
	if (req->form->family == RIO_FS_FAMILY_OPEN && !req->args.file.open_id)
		return -EINVAL;
	return file_fields_ok(req) ? 0 : -EINVAL;
}

/* Returns 0, -ENOSYS for an unknown procedure, or the error to answer with. */
int request_parse(struct request *req, unsigned int proc, const void *args, size_t args_len,
		  const void *payload, size_t payload_len)
{
	const struct rio_fs_form *form = rio_fs_form_of(proc);

	if (form->family == RIO_FS_FAMILY_UNKNOWN)
		return -ENOSYS;
	if (args_len != form->args_len)
		return -EINVAL;

	req->proc = proc;
	req->form = form;
	if (args_len)
		memcpy(&req->args, args, args_len);
	if (!payload_len)
		payload = "";
	if (form->family != RIO_FS_FAMILY_USER)
		return parse_file(req, payload, payload_len);
	return user_fields_ok(req) ? parse_user(req, payload, payload_len) : -EINVAL;
}

uint32_t request_group(const struct request *req, size_t i)
{
	__le32 gid;

	memcpy(&gid, req->groups + i * sizeof(gid), sizeof(gid));
	return le32toh(gid);
}

/* Copies the path or second name. @buf holds the longest allowed, and a NUL. */
void request_string(const struct request *req, char *buf)
{
	memcpy(buf, req->data, req->data_len);
	buf[req->data_len] = '\0';
}
