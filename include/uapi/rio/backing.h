/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Backing files: how a FUSE daemon hands the data of remote files to rio.ko.
 *
 * RIO_BACKING_MOUNT on /dev/rio returns a descriptor for one mount, and every
 * other ioctl here goes to that descriptor. A remote regular file has at most
 * one backing inode, found by its handle. Each request starts with its own size,
 * and grows as those of dev.h do. Unknown flags give EINVAL, and reserved fields
 * must be zero. The first release's module takes only the _SIZE_VER0 sizes.
 *
 * Only SYNC and CALL wait. They end with EINTR on any caught signal, and with
 * ETIME after @timeout_ms unless that is 0. riofs sets it in SYNC for a caller
 * that has already given up, and otherwise signals the thread that waits.
 *
 * What the daemon does for each FUSE request on a regular file:
 *
 * OPEN, CREATE
 *	Make the server call, then OPEN. If the node has no FUSE backing id yet,
 *	set RIO_BACKING_OPEN_FD, register the descriptor with FUSE and close it.
 *	Keep the id until FORGET, so that a later open costs one ioctl. Its open
 *	file does not count against the host's limit.
 *	O_TRUNC on a node that has been open: leave RIO_FS_OPEN_TRUNC out,
 *	and follow OPEN with a CALL that sets the size to 0.
 * FLUSH
 *	SYNC with LOSSES, if the file is open for writing. It makes no call when
 *	nothing was written.
 * FSYNC
 *	SYNC with LOSSES and FSYNC or FDATASYNC.
 * RELEASE
 *	RELEASE, once for each OPEN. Send no RIO_FS_CLOSE: the kernel does, once
 *	the last mapping has gone and the last byte is committed. An open id that
 *	was only lent is handed over with CLOSE.
 * FORGET
 *	Close the FUSE backing id. The inode and its cache stay, until memory is
 *	short or ATTR has shown that it has no links.
 * GETATTR, and every other reply with attributes of a node that has been open
 *	ATTR, and reply with the attributes as it leaves them. For a GETATTR that
 *	names no open file, first SYNC with TIMES, and then ask the server.
 * SETATTR, FALLOCATE
 *	CALL, if the node has been open or the size is being set.
 * COPY_FILE_RANGE
 *	SYNC with SETTLE on the source, then CALL on the destination.
 * LSEEK
 *	SYNC with SETTLE, then make the server call.
 * Lock
 *	Make the server call, then SYNC with REVALIDATE.
 * Unlock
 *	SYNC with SETTLE, then make the server call.
 * Unmount
 *	Close the mount's descriptor. Data still unwritten gets ten seconds, and
 *	then the mount is aborted. The same happens when the daemon is killed,
 *	unless another process has the descriptor.
 * Taking over from a daemon that died
 *	RECOUNT for each file that it may have been opening or releasing.
 * Abort (the FUSE device gives ENODEV while requests wait)
 *	RIO_DEV_SESSION_ABORT, which also wakes the threads that wait in SYNC and
 *	CALL. ABORT does the same for a program that has only the mount's descriptor.
 */
#ifndef _UAPI_RIO_BACKING_H
#define _UAPI_RIO_BACKING_H

#include <linux/ioctl.h>
#include <linux/types.h>

#include "fs.h"

/* Needs CAP_SYS_ADMIN. Returns the mount's descriptor, with close-on-exec. */
struct rio_backing_mount {
	__u32 size;
	__u32 flags;
	__u32 session;		/* the one that the daemon's own calls use */
	__u32 attr_timeout_ms;	/* how long an open file trusts its size and cache */
};

#define RIO_BACKING_RULES_SYNC	(1U << 0)	/* each write is as under O_DSYNC */
#define RIO_BACKING_RULES_CLOSE_MANY	(1U << 1)	/* the server has that procedure */
#define RIO_BACKING_RULES_DIRECT	(1U << 2)	/* direct I/O has RIO_FS_IO_DIRECT */
#define RIO_BACKING_RULES_TIMEOUT	(1U << 3)	/* set @attr_timeout_ms too */

/* Sets the rules for later writes. A new mount has no flag and no limit. */
struct rio_backing_rules {
	__u32 size;
	__u32 flags;
	__u64 max_size;		/* of a file: a write that starts there gives EFBIG */
	__u32 attr_timeout_ms;	/* as for MOUNT */
	__u32 reserved;
};

/* The head of every request about one file. ENOENT: it has no backing inode. */
struct rio_backing_file {
	__u32 size;		/* of the whole request */
	__u32 flags;
	struct rio_fs_handle fh;	/* the handle, never a grant */
};

/*
 * Attributes from the server. @asked_ns is CLOCK_MONOTONIC from before the call
 * that fetched them was sent, which tells whether a local write may be newer.
 * The kernel notes a change made elsewhere, and drops its cache before the next
 * use. It then puts in the size, blocks and times that local writes imply.
 */
struct rio_backing_seen {
	__u64 asked_ns;
	struct rio_fs_attr attr;	/* in and out */
};

/* Set in @attr.flags on the way out: the times are not final, so do not cache them. */
#define RIO_BACKING_ATTR_GUESSED	(1U << 31)

#define RIO_BACKING_OPEN_READ	(1U << 0)	/* what @grant allows */
#define RIO_BACKING_OPEN_WRITE	(1U << 1)
#define RIO_BACKING_OPEN_FD	(1U << 2)	/* return a descriptor, not 0 */
#define RIO_BACKING_OPEN_ROOT	(1U << 3)	/* writes under @grant keep set-ID bits */
#define RIO_BACKING_OPEN_LENT	(1U << 4)	/* the daemon keeps @open_id until CLOSE */

#define RIO_BACKING_DATA_MAX	65536

/*
 * Creates the backing inode if need be. On success the kernel owns the server's
 * open state @open_id. If the file has one already, it closes the new one and
 * returns the old, so the daemon sends the server a fresh id unless it knows
 * that the file stays open meanwhile.
 */
struct rio_backing_open {
	struct rio_backing_file file;
	struct rio_fs_handle grant;
	struct rio_backing_seen seen;
	__u64 open_id;		/* in, and out: the id to use until RELEASE */
	__u32 errors;		/* out: this open's cursor for SYNC */
	__u32 reserved;
};

/*
 * Follows an OPEN with the same @seen. @data is all of the file, read after that.
 * The kernel caches it, unless it has some already or knows of a later change.
 */
struct rio_backing_fill {
	struct rio_backing_file file;
	struct rio_backing_seen seen;
	__u64 data;		/* its address */
};

/*
 * Ends the server's open state @open_id, once the file no longer uses it. The file
 * need not have a backing inode. Release 0.1.0 lacks this ioctl (ENOTTY), and with
 * it LENT, CLOSE_MANY and FILL.
 */
struct rio_backing_close {
	struct rio_backing_file file;
	__u64 open_id;
};

/* Does as many RELEASEs as leave at most @opens. Release 0.1.0 lacks this ioctl. */
struct rio_backing_recount {
	struct rio_backing_file file;
	__u32 opens;
	__u32 reserved;
};

struct rio_backing_attr {
	struct rio_backing_file file;
	struct rio_backing_seen seen;
};

#define RIO_BACKING_SYNC_LOSSES		(1U << 0)
#define RIO_BACKING_SYNC_FDATASYNC	(1U << 1)  /* commit even if we wrote nothing */
#define RIO_BACKING_SYNC_FSYNC		(1U << 2)  /* the same, with metadata */
#define RIO_BACKING_SYNC_REVALIDATE	(1U << 3)  /* then see others' changes */
#define RIO_BACKING_SYNC_SETTLE		(1U << 4)
#define RIO_BACKING_SYNC_TIMES		(1U << 5)

/*
 * Sends what is dirty, waits for the writes that were in flight, direct ones
 * included, and commits them. An interrupted SYNC loses nothing: the writing
 * goes on.
 *
 * With LOSSES it also fails, with the write's own errno, if data has been lost
 * since @errors was taken. It updates @errors even then; store it with the open
 * file, and each open hears of each loss once.
 *
 * With SETTLE it also waits for the server to answer for changes that were given
 * up, so that nothing written so far can land later. It fails with EIO when a
 * soft mount's time runs out first.
 *
 * TIMES stands alone, and commits nothing: it waits until the server has taken
 * the dirty data, and so has the file's final times. It ignores @timeout_ms, and
 * fails with ETIME once none of the file's writes has been answered for 3 s.
 */
struct rio_backing_sync {
	struct rio_backing_file file;
	__u32 timeout_ms;
	__u32 errors;		/* in and out */
};

/*
 * Makes a RIO_FS_SETATTR, FSETATTR, FALLOCATE or COPY call for the daemon, with
 * the file's I/O drained and held back, and brings the size and the cache in
 * line with the result. It needs no earlier OPEN. The errno is the server's, or
 * EIO where rio gave up. A call that is interrupted may still run, and later
 * changes to the file wait until the server has answered for it.
 *
 * Leave the RIO_FS_IO_* flags out: the change is made stable at once.
 */
struct rio_backing_call {
	struct rio_backing_file file;
	__u32 timeout_ms;
	__u32 procedure;
	__u64 payload;		/* address of SETATTR's groups */
	__u32 payload_len;
	__u32 reserved;
	union {
		struct rio_fs_setattr_args setattr;
		struct rio_fs_fsetattr_args fsetattr;
		struct rio_fs_fallocate_args fallocate;
		struct rio_fs_copy_args copy;
	} args;
	struct rio_fs_change_res res;	/* out; needs no ATTR */
};

/* The sizes in the first release. The head alone never grows. */
#define RIO_BACKING_MOUNT_SIZE_VER0	16
#define RIO_BACKING_FILE_SIZE_VER0	72
#define RIO_BACKING_OPEN_SIZE_VER0	272
#define RIO_BACKING_ATTR_SIZE_VER0	192
#define RIO_BACKING_SYNC_SIZE_VER0	80
#define RIO_BACKING_CALL_SIZE_VER0	416
#define RIO_BACKING_RULES_SIZE_VER0	24
#define RIO_BACKING_CLOSE_SIZE_VER0	80
#define RIO_BACKING_FILL_SIZE_VER0	200
#define RIO_BACKING_RECOUNT_SIZE_VER0	80

/* A number holds the first size, so that it never changes. The kernel ignores that part. */
#define RIO_BACKING_IOC		0xB9
#define RIO_BACKING_IOW(nr, size)	_IOC(_IOC_WRITE, RIO_BACKING_IOC, nr, size)
#define RIO_BACKING_IOWR(nr, size)	_IOC(_IOC_READ | _IOC_WRITE, RIO_BACKING_IOC, nr, size)

#define RIO_BACKING_MOUNT	RIO_BACKING_IOW(0x40, RIO_BACKING_MOUNT_SIZE_VER0)
#define RIO_BACKING_OPEN	RIO_BACKING_IOWR(0x41, RIO_BACKING_OPEN_SIZE_VER0)
#define RIO_BACKING_RELEASE	RIO_BACKING_IOW(0x42, RIO_BACKING_FILE_SIZE_VER0)
#define RIO_BACKING_ATTR	RIO_BACKING_IOWR(0x43, RIO_BACKING_ATTR_SIZE_VER0)
#define RIO_BACKING_SYNC	RIO_BACKING_IOWR(0x44, RIO_BACKING_SYNC_SIZE_VER0)
#define RIO_BACKING_CALL	RIO_BACKING_IOWR(0x45, RIO_BACKING_CALL_SIZE_VER0)
/* Fails all I/O of the mount with EIO, now and later, and logs what is lost. */
#define RIO_BACKING_ABORT	_IO(RIO_BACKING_IOC, 0x46)
#define RIO_BACKING_RULES	RIO_BACKING_IOW(0x47, RIO_BACKING_RULES_SIZE_VER0)
#define RIO_BACKING_CLOSE	RIO_BACKING_IOW(0x48, RIO_BACKING_CLOSE_SIZE_VER0)
#define RIO_BACKING_FILL	RIO_BACKING_IOW(0x49, RIO_BACKING_FILL_SIZE_VER0)
#define RIO_BACKING_RECOUNT	RIO_BACKING_IOW(0x4a, RIO_BACKING_RECOUNT_SIZE_VER0)

#endif /* _UAPI_RIO_BACKING_H */
