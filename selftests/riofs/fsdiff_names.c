// SPDX-License-Identifier: GPL-2.0
/* fsdiff's operations on names and attributes. */
#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "fsdiff.h"

static const char *const xattrs[] = { "user.a", "user.b", "system.posix_acl_access",
				      "system.posix_acl_default" };

/* Leaves out what two correct file systems may disagree on. */
long see_stat(struct side *s, int dirfd, const char *path)
{
	struct stat st;

	if (fstatat(dirfd, path, &st, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return -1;
	see(s, "mode %o owner %u:%u links %lu size %ld", st.st_mode, st.st_uid, st.st_gid,
	    (unsigned long)st.st_nlink, S_ISDIR(st.st_mode) ? 0 : st.st_size);
	s->st = st;
	return 0;
}

/* The xattr calls and truncate() have no *at() form. */
static const char *from_cwd(struct side *s, const char *path)
{
	if (fchdir(s->root))
		abort();
	return path;
}

static long op_stat(struct side *s, const struct draw *d)
{
	return see_stat(s, s->root, d->path);
}

static long op_access(struct side *s, const struct draw *d)
{
	/* The client answers this alone, and allows root everything. */
	if (d->squashed)
		return op_stat(s, d);
	return faccessat(s->root, d->path, (int)(d->r % 8), AT_EACCESS);
}

static long op_mkdir(struct side *s, const struct draw *d)
{
	/* Or else files would end up with all the names of directories. */
	if (d->r % 2)
		unlinkat(s->root, d->path, 0);
	return mkdirat(s->root, d->path, d->mode | 0111) ?: op_stat(s, d);
}

static long op_mkfifo(struct side *s, const struct draw *d)
{
	/* A name of its own, since opening a FIFO tests only the kernel. */
	char path[40];

	snprintf(path, sizeof(path), "%s.fifo", d->path);
	if (mkfifoat(s->root, path, d->mode) || see_stat(s, s->root, path))
		return -1;
	return unlinkat(s->root, path, 0);
}

static long op_rmdir(struct side *s, const struct draw *d)
{
	/* Few directories stay empty for long. */
	if (d->r % 2)
		op_mkdir(s, d);
	return unlinkat(s->root, d->path, AT_REMOVEDIR);
}

static long op_unlink(struct side *s, const struct draw *d)
{
	return unlinkat(s->root, d->path, 0);
}

static long op_rename(struct side *s, const struct draw *d)
{
	static const unsigned int flags[] = { 0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE };

	/* The client's kernel does not ask before it renames a file to itself. */
	if (d->squashed && op_stat(s, d))
		return -1;
	return renameat2(s->root, d->path, s->root, d->path2, PICK(flags, d->r));
}

static long op_link(struct side *s, const struct draw *d)
{
	return linkat(s->root, d->path, s->root, d->path2, 0) ?: op_stat(s, d);
}

static long op_symlink(struct side *s, const struct draw *d)
{
	if (symlinkat(d->path2, s->root, d->path))
		return -1;
	s->seen_len = readlinkat(s->root, d->path, s->seen, BLOCK);
	return (long)s->seen_len;
}

static long op_chmod(struct side *s, const struct draw *d)
{
	static const mode_t closed[] = { 0700, 0700, 0711, 0744, 0500, 0 };
	mode_t mode = d->r % 5 ? d->mode : PICK(closed, d->r2);

	return fchmodat(s->root, d->path, mode, 0) ?: op_stat(s, d);
}

static long op_chown(struct side *s, const struct draw *d)
{
	static const uid_t uids[] = { -1, -1, 0, 1001, 1002 };
	static const gid_t gids[] = { 0, 1001, 1002, 2039, 2039 };
	uid_t uid = PICK(uids, d->r);
	gid_t gid = PICK(gids, d->r2);

	/* Without root, few would succeed. */
	if (d->r % 3 == 0 && !op_stat(s, d)) {
		uid = s->st.st_uid;
		gid = -1;
	}
	if (fchownat(s->root, d->path, uid, gid, AT_SYMLINK_NOFOLLOW))
		return -1;
	return op_stat(s, d);
}

static long op_truncate(struct side *s, const struct draw *d)
{
	return truncate(from_cwd(s, d->path), d->off) ?: op_stat(s, d);
}

long set_times(struct side *s, const struct draw *d, int dirfd, const char *path)
{
	const struct timespec times[2] = {
		{ d->r2 % SET_TIME_MAX, 1 }, { d->r % SET_TIME_MAX, d->r2 % 1000000000 }
	};
	int flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;

	if (utimensat(dirfd, path, d->r % 4 ? times : NULL, flags) || see_stat(s, dirfd, path))
		return -1;
	times_note_store(s, &s->st, false);
	return 0;
}

static long op_utimens(struct side *s, const struct draw *d)
{
	return set_times(s, d, s->root, d->path);
}

long see_listing(struct side *s, int dirfd, const char *path)
{
	struct dirent **entries;
	int n = scandirat(dirfd, path, &entries, NULL, alphasort);

	if (n < 0)
		return -1;
	for (int i = 0; i < n; i++) {
		see(s, "%s:%d ", entries[i]->d_name, entries[i]->d_type);
		free(entries[i]);
	}
	free((void *)entries);
	return n;
}

static long op_list(struct side *s, const struct draw *d)
{
	return see_listing(s, s->root, d->r % 4 ? d->path : ".");
}

static long op_setxattr(struct side *s, const struct draw *d)
{
	static const int flags[] = { 0, 0, XATTR_CREATE, XATTR_REPLACE };

	return setxattr(from_cwd(s, d->path), xattrs[d->r % 2], d->data, d->len % 900,
			PICK(flags, d->r2));
}

static long op_getxattr(struct side *s, const struct draw *d)
{
	static const size_t sizes[] = { 0, 30, BLOCK, BLOCK };
	size_t size = PICK(sizes, d->r2);
	ssize_t n = getxattr(from_cwd(s, d->path), PICK(xattrs, d->r), s->seen, size);

	if (n > 0 && size)
		s->seen_len = n;
	return n;
}

static long op_listxattr(struct side *s, const struct draw *d)
{
	char names[BLOCK];
	ssize_t n = listxattr(from_cwd(s, d->path), names, sizeof(names));

	for (size_t i = 0; n > 0 && i < ARRAY_SIZE(xattrs); i++)
		see(s, "%d", !!memmem(names, n, xattrs[i], strlen(xattrs[i]) + 1));
	return n;
}

static long op_removexattr(struct side *s, const struct draw *d)
{
	return removexattr(from_cwd(s, d->path), PICK(xattrs, d->r));
}

static long op_setacl(struct side *s, const struct draw *d)
{
	static const uint16_t rights[] = { 7, 7, 7, 7, 6, 5, 0 };
	static const uint16_t tags[] = { ACL_USER_OBJ, ACL_USER, ACL_GROUP_OBJ,
					 ACL_GROUP,    ACL_MASK, ACL_OTHER };
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[ARRAY_SIZE(tags)];
	} acl = { .header.a_version = htole32(POSIX_ACL_XATTR_VERSION) };

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		acl.entries[i].e_tag = htole16(tags[i]);
		acl.entries[i].e_perm = htole16(PICK(rights, d->r2 >> (4 * i)));
		acl.entries[i].e_id = htole32(tags[i] == ACL_USER ? 1002 : 2039);
	}
	if (setxattr(from_cwd(s, d->path), xattrs[2 + d->r % 2], &acl, sizeof(acl), 0))
		return -1;
	return op_stat(s, d);
}

const struct op name_ops[] = {
	{ "stat", 12, ON_FILE, op_stat },
	{ "stat-dir", 4, ON_DIR, op_stat },
	{ "access", 4, ON_FILE, op_access },
	{ "mkdir", 8, ON_DIR, op_mkdir },
	{ "mkfifo", 2, ON_FILE, op_mkfifo },
	{ "rmdir", 6, ON_DIR, op_rmdir },
	{ "unlink", 10, ON_FILE, op_unlink },
	{ "rename", 8, ON_FILE, op_rename },
	{ "rename-dir", 3, ON_DIR, op_rename },
	{ "link", 8, ON_FILE, op_link },
	{ "symlink", 2, ON_FILE, op_symlink },
	{ "chmod", 6, ON_FILE, op_chmod },
	{ "chmod-dir", 3, ON_DIR, op_chmod },
	{ "chown", 4, ON_FILE, op_chown },
	{ "chown-dir", 3, ON_DIR, op_chown },
	{ "truncate", 5, ON_FILE, op_truncate },
	{ "utimens", 10, ON_FILE, op_utimens },
	{ "utimens-dir", 4, ON_DIR, op_utimens },
	{ "list", 6, ON_DIR, op_list },
	{ "setxattr", 9, ON_FILE, op_setxattr },
	{ "getxattr", 10, ON_FILE, op_getxattr },
	{ "listxattr", 4, ON_FILE, op_listxattr },
	{ "removexattr", 4, ON_FILE, op_removexattr },
	{ "setacl", 4, ON_FILE, op_setacl },
	{ "setacl-dir", 3, ON_DIR, op_setacl },
	{}
};
