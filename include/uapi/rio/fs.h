/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The file service: what riofs and rpc/fuse/ say to riofsd.
 *
 * Every field is little-endian, no structure has implicit padding, and
 * reserved fields and unknown flags must be zero. A call's args are exactly
 * the structure that its procedure names. The service's status is 0 or a
 * positive errno in Linux's generic numbering (or RIO_FS_EGRACE); a reply
 * whose status is not 0 has no results and no payload.
 *
 * The version stays 1. What is added to it is a feature: see FEATURES.
 *
 * There are two main families of procedures.
 *
 * Calls by a user start with struct rio_fs_user, and the server checks them
 * as that user. Their payload is, with no padding:
 *
 *	__le32 groups[user.ngroups]	supplementary groups
 *	name[user.name_len]		no NUL
 *	data[user.data_len]		second name, link target or xattr value
 *
 * A file name is 1 to 255 bytes, has no '/' or NUL, and is not "." or "..".
 *
 * Calls on an open file start with struct rio_fs_file. They carry a grant in
 * place of credentials, and their payload is file data or nothing.
 */
#ifndef _UAPI_RIO_FS_H
#define _UAPI_RIO_FS_H

#include <linux/types.h>

#define RIO_FS_SERVICE		500
#define RIO_FS_VERSION		1

#define RIO_FS_NAME_MAX		255
#define RIO_FS_PATH_MAX		4095	/* export paths and link targets */
#define RIO_FS_XATTR_MAX	65536	/* a value, or a list of names */
#define RIO_FS_GROUPS_MAX	65536
#define RIO_FS_READDIR_MAX	131072	/* the server fills no more than this */

/* The server is stopping, or waiting for locks to be reclaimed. Ask again shortly. */
#define RIO_FS_EGRACE		1000

/*
 * The procedures. Every list of them is made from this table, whose columns are:
 *
 *	the name and the number
 *	how the args start	enum rio_fs_family
 *	the args, the results	structures, less their rio_fs_ prefix
 *	the name, the data	enum rio_fs_text
 *	what it changes		enum rio_fs_effect
 *	whether the call may be flagged IDEMPOTENT
 *
 * READLINK, READDIR, GETXATTR, LISTXATTR, READ, RECALLS and EXPORTS also reply
 * with a payload, and OPEN may.
 * The rows are in order of their numbers, from which nothing else follows. A
 * released row never changes.
 */
#define RIO_FS_PROCEDURES(X) \
	X(MOUNT, 1, USER, user, mount_res, NONE, PATH, NONE, 1) \
	X(LOOKUP, 2, USER, user, entry, NAME, NONE, NONE, 1) \
	X(GETATTR, 3, USER, user, attr, NONE, NONE, NONE, 1) \
	X(SETATTR, 4, USER, setattr_args, change_res, NONE, NONE, FILE, 1) \
	X(ACCESS, 5, USER, access_args, none, NONE, NONE, NONE, 1) \
	X(READLINK, 6, USER, user, none, NONE, NONE, NONE, 1) \
	X(STATFS, 7, USER, user, statfs_res, NONE, NONE, NONE, 1) \
	X(READDIR, 8, USER, readdir_args, readdir_res, NONE, NONE, NONE, 1) \
	X(OPEN, 9, USER, open_args, open_res, NONE, NONE, NONE, 1) \
	X(CREATE, 10, USER, open_args, create_res, NAME, NONE, NAMES, 0) \
	X(MKNOD, 11, USER, make_args, make_res, NAME, NONE, NAMES, 0) \
	X(MKDIR, 12, USER, make_args, make_res, NAME, NONE, NAMES, 0) \
	X(SYMLINK, 13, USER, make_args, make_res, NAME, PATH, NAMES, 0) \
	X(LINK, 14, USER, link_args, make_res, NAME, NONE, NAMES, 0) \
	X(UNLINK, 15, USER, user, remove_res, NAME, NONE, NAMES, 0) \
	X(RMDIR, 16, USER, user, remove_res, NAME, NONE, NAMES, 0) \
	X(RENAME, 17, USER, rename_args, rename_res, NAME, NAME, NAMES, 0) \
	X(GETXATTR, 18, USER, xattr_args, xattr_res, XATTR, NONE, NONE, 1) \
	X(LISTXATTR, 19, USER, xattr_args, xattr_res, NONE, NONE, NONE, 1) \
	X(SETXATTR, 20, USER, xattr_args, attr, XATTR, VALUE, FILE, 0) \
	X(REMOVEXATTR, 21, USER, xattr_args, attr, XATTR, NONE, FILE, 0) \
	X(FSYNCDIR, 22, USER, user, none, NONE, NONE, NONE, 1) \
	X(FEATURES, 23, USER, features_args, features_res, NONE, NONE, NONE, 1) \
	X(SYNC, 24, USER, sync_args, change_res, NONE, NONE, NONE, 1) \
	X(READ, 32, OPEN, io_args, read_res, NONE, NONE, NONE, 1) \
	X(WRITE, 33, OPEN, io_args, change_res, NONE, DATA, FILE, 1) \
	X(APPEND, 34, OPEN, io_args, change_res, NONE, DATA, FILE, 0) \
	X(COMMIT, 35, OPEN, io_args, change_res, NONE, NONE, NONE, 1) \
	X(FGETATTR, 36, OPEN, file, attr, NONE, NONE, NONE, 1) \
	X(FSETATTR, 37, OPEN, fsetattr_args, change_res, NONE, NONE, FILE, 1) \
	X(FALLOCATE, 38, OPEN, fallocate_args, change_res, NONE, NONE, FILE, 1) \
	X(COPY, 39, OPEN, copy_args, change_res, NONE, NONE, FILE, 1) \
	X(SEEK, 40, OPEN, seek_args, seek_res, NONE, NONE, NONE, 1) \
	X(CLOSE, 41, SESSION, close_args, none, NONE, NONE, NONE, 1) \
	X(LOCK, 42, GRANT, lock_args, none, NONE, NONE, NONE, 1) \
	X(GETLK, 43, GRANT, lock_args, lock, NONE, NONE, NONE, 1) \
	X(RECLAIM_DONE, 44, SESSION, reclaim_args, none, NONE, NONE, NONE, 1) \
	X(RECOVER, 45, SESSION, recover_args, recover_res, NONE, NONE, NONE, 1) \
	X(LOCK_WAKEUPS, 46, SESSION, none, wakeups_res, NONE, NONE, NONE, 0) \
	X(LOCK_WITHDRAW, 47, SESSION, withdraw_args, none, NONE, NONE, NONE, 1) \
	X(CLOSE_MANY, 48, SESSION, close_many_args, none, NONE, NONE, NONE, 1) \
	X(RENEW, 49, SESSION, renew_args, renew_res, NONE, NONE, NONE, 1) \
	X(RECALLS, 50, SESSION, recalls_args, none, NONE, NONE, NONE, 1) \
	X(EXPORTS, 51, SESSION, exports_args, exports_res, NONE, NONE, NONE, 1)

#define RIO_FS_ENUMERATE(name, number, ...)	RIO_FS_##name = number,

enum rio_fs_proc {
	RIO_FS_PROCEDURES(RIO_FS_ENUMERATE)
	RIO_FS_NR_PROCS
};

enum rio_fs_family {
	RIO_FS_FAMILY_UNKNOWN,	/* no such procedure */
	RIO_FS_FAMILY_USER,	/* struct rio_fs_user */
	RIO_FS_FAMILY_OPEN,	/* struct rio_fs_file */
	RIO_FS_FAMILY_GRANT,	/* the same, but its open_id is ignored */
	RIO_FS_FAMILY_SESSION,	/* with no handle */
};

enum rio_fs_text {
	RIO_FS_TEXT_NONE,
	RIO_FS_TEXT_NAME,	/* of a file */
	RIO_FS_TEXT_PATH,
	RIO_FS_TEXT_XATTR,	/* the name of an extended attribute */
	RIO_FS_TEXT_VALUE,	/* its value */
	RIO_FS_TEXT_DATA,	/* a file's bytes */
};

/* OPEN changes the file too, if it truncates. */
enum rio_fs_effect {
	RIO_FS_CHANGES_NONE,
	RIO_FS_CHANGES_FILE,	/* its data or its attributes */
	RIO_FS_CHANGES_NAMES,
};

/*
 * A handle names one file of one export. It is opaque, signed by the server
 * and valid across restarts. A file has one handle whatever its names, so
 * equal bytes mean the same file, and a reused inode number gets another.
 *
 * ESTALE means that the handle is forged, that its file is gone, or that the
 * server cannot show the file to be inside the export. A new LOOKUP cures the
 * last of these if the file is still there, so pass ESTALE on to the VFS.
 *
 * A grant is a handle that also records who opened the file, under which key,
 * and for what. Like a descriptor it survives chmod, rename and unlink; it also
 * survives a restart. It is accepted wherever a handle is. While a file is
 * open, send its grant in rio_fs_user.fh too: fchmod() cannot look up again.
 */
#define RIO_FS_HANDLE_SIZE	64

struct rio_fs_handle {
	__u8 bytes[RIO_FS_HANDLE_SIZE];
};

struct rio_fs_time {
	__le64 sec;		/* signed */
	__le32 nsec;
	__le32 reserved;
};

/*
 * @change tells whether cached data of a regular file is still good. It is not
 * ordered. Each successful WRITE, APPEND, SETATTR, FSETATTR, FALLOCATE, COPY or
 * truncating open adds exactly 1 to it, even within one clock tick; anything
 * else that touches the file makes it jump. So a client that saw C and has
 * since had N such replies, in any order, is the only writer if it sees C + N.
 */
struct rio_fs_attr {
	__le64 ino;
	__le64 size;
	__le64 blocks;		/* of 512 bytes */
	__le64 change;
	struct rio_fs_time atime;
	struct rio_fs_time mtime;
	struct rio_fs_time ctime;
	__le32 mode;		/* type and permissions, as in st_mode */
	__le32 nlink;
	__le32 uid;
	__le32 gid;
	__le32 rdev_major;
	__le32 rdev_minor;
	__le32 flags;		/* RIO_FS_ATTR_* */
	__le32 reserved;
};

/*
 * The file has no extended attributes, so no ACL and no capabilities either.
 * Reported in each rio_fs_entry and by OPEN; elsewhere it takes a feature.
 */
#define RIO_FS_ATTR_NO_XATTRS	(1U << 0)

/*
 * With RIO_FS_FEATURE_NO_ACL, these two are also reported by GETATTR and READDIR,
 * and for a folder whose names were changed unless the session has its lease.
 */
#define RIO_FS_ATTR_NO_ACL	(1U << 1)	/* it lacks system.posix_acl_access */

/* With RIO_FS_FEATURE_OPEN_DATA: OPEN had room for the whole file, which is its payload. */
#define RIO_FS_ATTR_DATA	(1U << 2)

/*
 * The leases that come with these attributes: see RENEW. Each promises a recall
 * before a change to one thing returns.
 *
 *	NAMES	every name of the file still leads to it
 *	META	its mode, its owner and its extended attributes
 *	CONTENT	its other attributes but atime, its data, and a folder's names
 */
#define RIO_FS_LEASE_NAMES	(1U << 8)
#define RIO_FS_LEASE_META	(1U << 9)
#define RIO_FS_LEASE_CONTENT	(1U << 10)
#define RIO_FS_LEASE_ALL	0x700U

/* The session has the file open for writing, and its own writes recall nothing from it. */
#define RIO_FS_ATTR_WRITING	(1U << 11)

/*
 * From OPEN: while META and CONTENT last and this open is not closed, nobody can
 * write to the file, not even on the server. The session gives that up when it
 * opens the file for writing or sets its size.
 */
#define RIO_FS_ATTR_REOPEN	(1U << 12)

/* From READDIR and MKDIR, with a lease: the folder tells upper case from lower. */
#define RIO_FS_ATTR_EXACT_NAMES	(1U << 13)

struct rio_fs_entry {
	struct rio_fs_handle fh;
	struct rio_fs_attr attr;
};

/* Calls by a user */

struct rio_fs_user {
	struct rio_fs_handle fh;	/* the file, or the folder that holds name */
	__le32 uid;
	__le32 gid;
	__le32 ngroups;
	__le32 name_len;
	__le32 data_len;
	__le32 umask;		/* applied unless the folder has a default ACL */
};

/*
 * MOUNT: fh is zero and data is the absolute path of an export, or of a folder
 * below one. ENOENT: not exported, or no such folder. EACCES: not for this key.
 */
#define RIO_FS_MOUNT_RDONLY	(1U << 0)
#define RIO_FS_MOUNT_SQUASH	(1U << 1)	/* root acts as the anonymous user */
#define RIO_FS_MOUNT_SQUASH_ALL	(1U << 2)	/* so does everyone; a client may ignore this */

struct rio_fs_mount_res {
	struct rio_fs_entry root;
	__le64 verifier;
	__le32 flags;
	__le32 reserved;
};

/*
 * EXPORTS lists what the session may mount, from the address that it calls from.
 * It needs no handle, and so no feature: a server that lacks it says so. The
 * payload is @count records, each a struct rio_fs_export, the path, and zeroes up
 * to a multiple of 8. EINVAL: the next record does not fit into the reply.
 */
struct rio_fs_exports_args {
	__le32 first;		/* how many records to pass over */
	__le32 reserved;
};

struct rio_fs_exports_res {
	__le32 count;
	__le32 eof;
};

struct rio_fs_export {
	__le32 flags;		/* RIO_FS_MOUNT_* */
	__le32 anon_uid;
	__le32 anon_gid;
	__le16 rec_len;
	__le16 path_len;
};

/*
 * FEATURES: the client offers those that it knows, and the server answers with
 * those of them that it has. They then hold for the session; a restarted server
 * has forgotten them, and may be of another release. A server that lacks the
 * procedure has no features. user.fh is any handle of the export in question.
 *
 * Until a feature is agreed, the server sends nothing that belongs to it.
 */
#define RIO_FS_FEATURE_LIMITS	(1ULL << 0)	/* @max_size is set */
#define RIO_FS_FEATURE_UNSTABLE	(1ULL << 1)	/* see struct rio_fs_unstable */
#define RIO_FS_FEATURE_LOCKS	(1ULL << 2)	/* stamps and tickets: see RECOVER */
#define RIO_FS_FEATURE_LEASES	(1ULL << 3)	/* RENEW and RECALLS */
#define RIO_FS_FEATURE_NO_ACL	(1ULL << 4)	/* see RIO_FS_ATTR_NO_ACL */
#define RIO_FS_FEATURE_OPEN_DATA	(1ULL << 5)	/* see RIO_FS_ATTR_DATA */
#define RIO_FS_FEATURE_CLOSE_MANY	(1ULL << 6)
#define RIO_FS_FEATURE_DIRECT	(1ULL << 7)	/* see RIO_FS_IO_DIRECT */

struct rio_fs_features_args {
	struct rio_fs_user user;
	__le64 features;	/* unknown bits are ignored */
};

struct rio_fs_features_res {
	__le64 features;
	__le64 max_size;	/* of a file on that export */
	__le64 reserved[6];	/* zero, unless an agreed feature gives them a meaning */
};

/*
 * A call by a user has reached stable storage at its reply, unless the session
 * has RIO_FS_FEATURE_UNSTABLE. Then there are two exceptions:
 *
 * - A procedure that changes names may put this structure after its results, so
 *   the client must leave room for it. Without it, the change is stable.
 * - A SETATTR that sets no size is unstable, and has the verifier in its results.
 *
 * Such a change is safe once a SYNC of the folder or file, or of the export, has
 * returned the same verifier.
 */
struct rio_fs_unstable {
	__le64 verifier;
	__le64 moved;		/* RENAME: rio_fs_tag() of the file's handle; 0 if unknown */
};

/* Tells files apart where there is no room for their handles. */
static inline __u64 rio_fs_tag(const struct rio_fs_handle *fh)
{
	__u64 tag = 0;
	unsigned int i;

	for (i = 0; i < RIO_FS_HANDLE_SIZE; i++)
		tag ^= (__u64)fh->bytes[i] << i % 8 * 8;
	return tag;
}

#define RIO_FS_SYNC_EXPORT	(1U << 0)	/* syncfs(), and not fsync() */

struct rio_fs_sync_args {
	struct rio_fs_user user;
	__le32 flags;
	__le32 reserved;
};

#define RIO_FS_SET_MODE		(1U << 0)
#define RIO_FS_SET_UID		(1U << 1)
#define RIO_FS_SET_GID		(1U << 2)
#define RIO_FS_SET_SIZE		(1U << 3)
#define RIO_FS_SET_ATIME	(1U << 4)
#define RIO_FS_SET_MTIME	(1U << 5)
#define RIO_FS_SET_ATIME_NOW	(1U << 6)	/* wins over SET_ATIME */
#define RIO_FS_SET_MTIME_NOW	(1U << 7)	/* wins over SET_MTIME */
#define RIO_FS_SET_ALL		0xffU

struct rio_fs_set {
	__le32 valid;
	__le32 mode;
	__le32 uid;
	__le32 gid;
	__le64 size;
	struct rio_fs_time atime;
	struct rio_fs_time mtime;
};

/*
 * If user.fh is a grant for writing, SET_SIZE is ftruncate(); otherwise it is
 * truncate(). The server clears setuid bits and capabilities by itself.
 */
struct rio_fs_setattr_args {
	struct rio_fs_user user;
	struct rio_fs_set set;
};

struct rio_fs_access_args {
	struct rio_fs_user user;
	__le32 mask;		/* R_OK 4, W_OK 2, X_OK 1 */
	__le32 reserved;
};

struct rio_fs_statfs_res {
	__le64 blocks;		/* these three in units of frsize */
	__le64 bfree;
	__le64 bavail;
	__le64 files;
	__le64 ffree;
	__le32 bsize;
	__le32 frsize;
	__le32 namelen;
	__le32 reserved;
};

/*
 * READDIR needs no open state, and lists "." and ".." too. Cookies are the
 * exported file system's own, so they stay valid while entries come and go.
 */
#define RIO_FS_READDIR_PLUS	(1U << 0)

struct rio_fs_readdir_args {
	struct rio_fs_user user;
	__le64 cookie;		/* 0, or that of the last entry consumed */
	__le32 size;		/* of the reply buffer; at least 512 */
	__le32 flags;
};

struct rio_fs_readdir_res {
	struct rio_fs_attr dir;
	__le32 count;
	__le32 eof;
};

/*
 * The payload is @count records: this header, a struct rio_fs_entry if
 * @has_entry, the name, and zeroes up to a multiple of 8. Even with PLUS there
 * is no entry for "." and "..", or for a name that the user cannot look up.
 */
struct rio_fs_dirent {
	__le64 ino;
	__le64 cookie;		/* continues after this entry */
	__le16 rec_len;
	__le16 name_len;
	__u8 type;		/* DT_* */
	__u8 has_entry;
	__le16 reserved;
};

/*
 * OPEN and CREATE check access to a regular file, return a grant, and record
 * that the session has the file open under @open_id. That open state keeps the
 * file alive after an unlink, until CLOSE or the session's end.
 *
 * The client chooses @open_id: not 0, and never used for another file in that
 * session. All opens of one file may share an id (one for each backing inode);
 * they are not counted, and one CLOSE ends them. Any call on an open file
 * brings missing state back from its grant, so nothing has to be reopened after
 * a restart, and a file that was closed may be used again without an OPEN.
 * EMFILE: the session has too many files open.
 */
#define RIO_FS_OPEN_READ	(1U << 0)
#define RIO_FS_OPEN_WRITE	(1U << 1)
#define RIO_FS_OPEN_EXEC	(1U << 2)	/* checks X_OK, grants READ */
#define RIO_FS_OPEN_TRUNC	(1U << 3)	/* do not flag such a call IDEMPOTENT */
#define RIO_FS_OPEN_EXCL	(1U << 4)	/* CREATE only */
#define RIO_FS_OPEN_ALL		0x1fU

struct rio_fs_open_args {
	struct rio_fs_user user;
	__le64 open_id;
	__le32 flags;
	__le32 mode;		/* CREATE only */
};

struct rio_fs_open_res {
	struct rio_fs_handle grant;
	struct rio_fs_attr attr;
};

/*
 * Without EXCL, CREATE opens a regular file that exists already. If the name
 * is anything else but a folder (EISDIR) it gives ESTALE: look it up again.
 */
struct rio_fs_create_res {
	struct rio_fs_entry entry;
	struct rio_fs_handle grant;
	struct rio_fs_attr dir;
	__le32 created;
	__le32 reserved;
};

struct rio_fs_make_args {
	struct rio_fs_user user;
	__le32 mode;		/* with the type for MKNOD; unused by SYMLINK */
	__le32 rdev_major;
	__le32 rdev_minor;
	__le32 reserved;
};

struct rio_fs_make_res {
	struct rio_fs_entry entry;
	struct rio_fs_attr dir;		/* afterwards, as in all results */
};

struct rio_fs_link_args {
	struct rio_fs_user user;	/* the new name and its folder */
	struct rio_fs_handle file;
};

struct rio_fs_remove_res {
	struct rio_fs_attr dir;
	struct rio_fs_attr file;	/* nlink is 0 if that was its last name */
};

#define RIO_FS_RENAME_NOREPLACE	(1U << 0)	/* as for renameat2() */
#define RIO_FS_RENAME_EXCHANGE	(1U << 1)
#define RIO_FS_RENAME_WHITEOUT	(1U << 2)
#define RIO_FS_RENAME_ALL	0x7U

struct rio_fs_rename_args {
	struct rio_fs_user user;	/* the old name and its folder */
	struct rio_fs_handle new_dir;
	__le32 flags;
	__le32 reserved;
};

struct rio_fs_rename_res {
	struct rio_fs_attr old_dir;
	struct rio_fs_attr new_dir;
	struct rio_fs_attr replaced;	/* all zero if the new name was free */
};

/* POSIX ACLs are the attributes system.posix_acl_access and _default. */
#define RIO_FS_XATTR_CREATE	(1U << 0)	/* as for setxattr() */
#define RIO_FS_XATTR_REPLACE	(1U << 1)

struct rio_fs_xattr_args {
	struct rio_fs_user user;
	__le32 size;		/* GET, LIST: of the reply buffer; 0 asks for the size */
	__le32 flags;		/* SET */
};

struct rio_fs_xattr_res {
	__le32 size;
	__le32 reserved;
};

/* Calls on an open file */

/*
 * A grant without the needed right gives EBADF. One for writing alone cannot
 * READ, so its holder cannot fill the rest of a partly written page.
 */
struct rio_fs_file {
	struct rio_fs_handle grant;
	__le64 open_id;
};

/*
 * WRITE, APPEND, FSETATTR, FALLOCATE and COPY reach stable storage before the
 * reply if they carry one of these flags, and otherwise at the next COMMIT.
 * Only that call's own change is promised. COMMIT covers the whole file; it
 * is fdatasync() with DSYNC alone, and otherwise fsync().
 */
#define RIO_FS_IO_DSYNC		(1U << 0)
#define RIO_FS_IO_SYNC		(1U << 1)
#define RIO_FS_IO_ALL		0x3U
/* READ and WRITE, with RIO_FS_FEATURE_DIRECT: the server need not cache this data. */
#define RIO_FS_IO_DIRECT	(1U << 2)

struct rio_fs_io_args {
	struct rio_fs_file file;
	__le64 offset;		/* 0 for APPEND and COMMIT */
	__le32 count;		/* READ: bytes wanted; WRITE, APPEND: the payload's length */
	__le32 flags;		/* 0 for READ */
};

/*
 * The payload is @count bytes. It is short only at the end of the file. A READ
 * of 0 bytes needs no right and counts as short.
 */
struct rio_fs_read_res {
	__le32 count;
	__le32 eof;		/* 1 if it is short */
	struct rio_fs_attr attr;	/* if @eof; otherwise zero */
};

/*
 * @verifier changes whenever the export may have lost what was not yet stable:
 * after a crash, and when a sync fails on its file system. Unstable changes are
 * safe once a later COMMIT succeeds with the verifier that their own replies had.
 *
 * A short @count means that the rest met an error, which a retry will return.
 * COPY may also stop short at the end of the source or at the server's choice.
 */
struct rio_fs_change_res {
	struct rio_fs_attr attr;
	__le64 before;		/* attr.change just before this call took effect */
	__le64 verifier;
	__le64 offset;		/* where the data went; APPEND's answer */
	__le64 count;		/* bytes written or copied */
};

/*
 * Only SET_SIZE and the times. Explicit times are checked against the user who
 * opened the file; for anything else use SETATTR. With set.valid 0 it clears
 * setuid bits and capabilities as a write by that user would.
 */
struct rio_fs_fsetattr_args {
	struct rio_fs_file file;
	struct rio_fs_set set;
	__le32 flags;		/* RIO_FS_IO_* */
	__le32 reserved;
};

/* Not idempotent with FALLOC_FL_COLLAPSE_RANGE or FALLOC_FL_INSERT_RANGE. */
struct rio_fs_fallocate_args {
	struct rio_fs_file file;
	__le64 offset;
	__le64 length;
	__le32 mode;		/* FALLOC_FL_* */
	__le32 flags;		/* RIO_FS_IO_* */
};

struct rio_fs_copy_args {
	struct rio_fs_file file;	/* the destination, which the results describe */
	struct rio_fs_file src;
	__le64 offset;
	__le64 src_offset;
	__le64 length;
	__le32 flags;		/* RIO_FS_IO_* */
	__le32 reserved;
};

#define RIO_FS_SEEK_DATA	3
#define RIO_FS_SEEK_HOLE	4

struct rio_fs_seek_args {
	struct rio_fs_file file;
	__le64 offset;
	__le32 whence;
	__le32 reserved;
};

struct rio_fs_seek_res {
	__le64 offset;
};

/* Neither commits nor unlocks. An unknown id is not an error. */
struct rio_fs_close_args {
	__le64 open_id;
};

#define RIO_FS_CLOSE_MAX	32

struct rio_fs_close_many_args {
	__le64 open_ids[RIO_FS_CLOSE_MAX];	/* and then zeroes */
};

/*
 * Locks belong to (session, owner), need no open state (file.open_id is
 * ignored) and end with the session. Record locks split and merge as with
 * fcntl(), and need the matching right in the grant. FLOCK locks cover the
 * whole file and never conflict with record locks.
 *
 * A conflict gives EAGAIN. With WAIT the reply comes once the lock is taken;
 * flag that call LONG. Cancelling it ends the wait with EINTR, but the lock may
 * have been taken first, so use a cancel that still waits for the answer, or
 * unlock afterwards. EDEADLK: the wait would never end. ENOLCK: too many locks.
 *
 * After losing its session, a client sends each lock that it held with RECLAIM
 * and then RECLAIM_DONE (also if it held none). A restarted server keeps other
 * lockers out until all earlier lockers have done so or its grace period is
 * over: WAIT calls wait, and the other LOCKs and GETLK get RIO_FS_EGRACE.
 * Unlocking always works, with any grant, and so does asking for a lock that is
 * already held. A RECLAIM that fails (ENOLCK: too late) is a lost lock. A server
 * that is stopping ends each wait with RIO_FS_EGRACE, and so may one that finds
 * 64 waits of one session.
 */
#define RIO_FS_LOCK_READ	0
#define RIO_FS_LOCK_WRITE	1
#define RIO_FS_LOCK_UNLOCK	2	/* from GETLK: nothing conflicts */

#define RIO_FS_LOCK_WAIT	(1U << 0)
#define RIO_FS_LOCK_FLOCK	(1U << 1)
#define RIO_FS_LOCK_RECLAIM	(1U << 2)
#define RIO_FS_LOCK_ALL		0x7U		/* that need no feature */
#define RIO_FS_LOCK_QUEUE	(1U << 3)

#define RIO_FS_LOCK_EOF		0x7fffffffffffffffULL

struct rio_fs_lock {
	__le64 start;
	__le64 end;		/* inclusive, at most RIO_FS_LOCK_EOF */
	__le32 type;
	__le32 pid;		/* from GETLK: 0 if the holder is another session */
};

struct rio_fs_lock_args {
	struct rio_fs_file file;
	struct rio_fs_lock lock;
	__le64 client;		/* random, not 0, fixed for the mount's lifetime */
	__le64 owner;
	__le32 flags;
	union {
		__le32 reserved;
		__le32 stamp;	/* LOCK, with RIO_FS_FEATURE_LOCKS */
	};
};

struct rio_fs_reclaim_args {
	__le64 client;
};

/*
 * With RIO_FS_FEATURE_LOCKS, lock calls belong to one epoch. RECOVER with a
 * @stamp of 0 gives the session's stamp. A LOCK or RECOVER that carries another
 * does nothing and gives EINVAL, so one that is sent again after a restart cannot
 * run there. RECOVER with the right stamp takes the place of RECLAIM_DONE.
 */
#define RIO_FS_RECOVER_AWAITED	(1U << 0)	/* nobody has been given the client's locks */

struct rio_fs_recover_args {
	__le64 client;
	__le32 stamp;
	__le32 reserved;
};

struct rio_fs_recover_res {
	__le32 stamp;
	__le32 flags;
};

/*
 * With that feature a client may also wait without a call. A LOCK with QUEUE,
 * and neither WAIT nor RECLAIM, has a ticket in file.open_id: not 0, and never
 * used for another wait in that session. Where WAIT would wait, it gives
 * EINPROGRESS. When LOCK_WAKEUPS has named the ticket, send the same LOCK again;
 * until then the lock is kept for it. Any other answer to that LOCK ends the
 * ticket, as does LOCK_WITHDRAW, for which an unknown one is not an error.
 *
 * LOCK_WAKEUPS is answered when it has a ticket to name, when the session has no
 * ticket left, or when another LOCK_WAKEUPS arrives. Flag it LONG.
 */
#define RIO_FS_WAKEUPS_MAX	32

struct rio_fs_wakeups_res {
	__le64 tickets[RIO_FS_WAKEUPS_MAX];	/* and then zeroes */
};

struct rio_fs_withdraw_args {
	__le64 ticket;
};

/*
 * Leases. RENEW starts a term of @term_ms, for all of the session's leases. Trust
 * 15/16 of it, counted from before the call, once the recalls up to @last are done.
 * Outside a term leases promise nothing, but they are kept for the next.
 *
 * A @stamp of 0 says that the client trusts no lease, from this server or an
 * earlier one. The server grants none before that. ESTALE, from either procedure:
 * the server has forgotten the leases of that stamp, so drop them and start again.
 * EAGAIN: a recall that the last RENEW counted is still not acknowledged.
 */
struct rio_fs_renew_args {
	__le64 client;		/* as for LOCK */
	__le64 stamp;
};

struct rio_fs_renew_res {
	__le64 stamp;
	__le64 last;		/* the number of the latest recall */
	__le32 term_ms;
	__le32 reserved;
};

/*
 * RECALLS acknowledges the recalls up to @done. Its payload is those that follow,
 * as many as fit. If there are none it waits for one, for @wait_ms or until
 * another RECALLS arrives. Flag it LONG.
 *
 * A recall can overtake the reply that granted the lease. So take no lease from a
 * call that was sent before a recall for that inode number arrived.
 */
struct rio_fs_recalls_args {
	__le64 stamp;
	__le64 done;
	__le32 wait_ms;
	__le32 reserved;
};

#define RIO_FS_RECALL_EVERYTHING	(1U << 0)	/* of all files; @ino is 0 */

struct rio_fs_recall {
	__le64 number;		/* they count from 1 */
	__le64 ino;
	__le32 leases;		/* RIO_FS_LEASE_* */
	__le32 flags;
};

/* Room for the arguments, and for the results, of any procedure. */
union rio_fs_args {
	struct rio_fs_user user;
	struct rio_fs_features_args features;
	struct rio_fs_sync_args sync;
	struct rio_fs_setattr_args setattr;
	struct rio_fs_access_args access;
	struct rio_fs_readdir_args readdir;
	struct rio_fs_open_args open;
	struct rio_fs_make_args make;
	struct rio_fs_link_args link;
	struct rio_fs_rename_args rename;
	struct rio_fs_xattr_args xattr;
	struct rio_fs_file file;
	struct rio_fs_io_args io;
	struct rio_fs_fsetattr_args fsetattr;
	struct rio_fs_fallocate_args fallocate;
	struct rio_fs_copy_args copy;
	struct rio_fs_seek_args seek;
	struct rio_fs_close_args close;
	struct rio_fs_lock_args lock;
	struct rio_fs_reclaim_args reclaim;
	struct rio_fs_recover_args recover;
	struct rio_fs_withdraw_args withdraw;
	struct rio_fs_close_many_args close_many;
	struct rio_fs_renew_args renew;
	struct rio_fs_recalls_args recalls;
	struct rio_fs_exports_args exports;
};

union rio_fs_res {
	struct rio_fs_mount_res mount;
	struct rio_fs_features_res features;
	struct rio_fs_entry entry;
	struct rio_fs_attr attr;
	struct rio_fs_statfs_res statfs;
	struct rio_fs_readdir_res readdir;
	struct rio_fs_open_res open;
	struct rio_fs_create_res create;
	struct rio_fs_make_res make;
	struct rio_fs_remove_res remove;
	struct rio_fs_rename_res rename;
	struct rio_fs_xattr_res xattr;
	struct rio_fs_read_res read;
	struct rio_fs_change_res change;
	struct rio_fs_seek_res seek;
	struct rio_fs_lock lock;
	struct rio_fs_recover_res recover;
	struct rio_fs_wakeups_res wakeups;
	struct rio_fs_renew_res renew;
	struct rio_fs_exports_res exports;
};

/* A row of RIO_FS_PROCEDURES. */
struct rio_fs_form {
	__u16 args_len;
	__u16 res_len;
	__u8 family;
	__u8 name;
	__u8 data;
	__u8 effect;
	__u8 idempotent;
};

/* Standard C has no empty structure. This one is told by its odd size. */
struct rio_fs_none {
	__u8 nothing;
};

#define RIO_FS_LEN(type)	(sizeof(struct rio_fs_##type) & ~sizeof(struct rio_fs_none))

#define RIO_FS_DESCRIBE(proc, number, family, args, res, name, data, effect, idempotent)	\
	case number: {										\
		static const struct rio_fs_form form = {					\
			RIO_FS_LEN(args), RIO_FS_LEN(res), RIO_FS_FAMILY_##family,		\
			RIO_FS_TEXT_##name, RIO_FS_TEXT_##data, RIO_FS_CHANGES_##effect,	\
			idempotent,								\
		};										\
		return &form;									\
	}

/* The form of an unknown procedure is all zero, so it is not idempotent. */
static inline const struct rio_fs_form *rio_fs_form_of(unsigned int proc)
{
	static const struct rio_fs_form unknown = { 0, 0, RIO_FS_FAMILY_UNKNOWN, 0, 0, 0, 0 };

	switch (proc) {
	RIO_FS_PROCEDURES(RIO_FS_DESCRIBE)
	}
	return &unknown;
}

static inline int rio_fs_idempotent(unsigned int proc)
{
	return rio_fs_form_of(proc)->idempotent;
}

#endif /* _UAPI_RIO_FS_H */
