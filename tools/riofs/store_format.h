/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one daemon of a mount leaves for the next, which may be of a later release.
 *
 * The store is a file in memory: this header, and then chunks of STORE_CHUNK bytes, each
 * with records of one size. Numbers are in the host's order unless their type says otherwise,
 * and times are of CLOCK_MONOTONIC. Any change to a layout or to a meaning here needs a new
 * version, and a release has to take over from all earlier versions.
 */
#ifndef RIOFS_STORE_FORMAT_H
#define RIOFS_STORE_FORMAT_H

#include <stdint.h>

#include <rio/fs.h>

#define STORE_MAGIC	0x65726f74736f6972	/* "riostore" */
#define STORE_VERSION	1
#define STORE_CHUNK	(1 << 20)

/* A daemon starts with these descriptors. */
enum store_fd {
	FD_FUSE = 3,
	FD_RIO,
	FD_BACKING,	/* with passthrough */
	FD_STORE,
	FD_SOCKET,	/* if @has_socket */
	FD_LIFE,	/* a pipe: a byte says that the daemon is ready, and its end that it died */
};

enum store_kind {
	STORED_NOTHING,
	STORED_NODE,
	STORED_ALIAS,
	STORED_UNTRUSTED,
	STORED_FILE,
	STORED_CACHED_OPEN,
	STORED_LISTING,
	STORED_OWNER,
	STORED_RANGE,
	STORED_TICKET,
	STORED_CHANGE,
	STORED_REQUEST,
};

/* Every record starts with this. */
struct stored {
	uint32_t kind;
	uint32_t size;
};

struct store_chunk {
	uint32_t record_size;
	uint32_t used;		/* how many records follow, free ones included */
};

/* On the daemon's data path, whether the server has writes that it has not committed. */
enum store_writes {
	STORE_WRITES_NONE,
	STORE_WRITES_ALIKE,	/* and all had @verifier */
	STORE_WRITES_MIXED,
};

struct stored_node {
	struct stored head;
	uint64_t id;
	uint64_t lookups;	/* never below the kernel's count */
	uint64_t epoch;
	struct rio_fs_entry entry;	/* with the last attributes that were seen */
	__le64 verifier;
	int32_t backing_id;
	uint32_t losses;	/* of such writes */
	uint8_t writes;		/* enum store_writes */
	uint8_t presumed_removed;
	uint8_t unused[6];
};

/* An alias. As STORED_UNTRUSTED it is a name, present or absent, that the next daemon expires. */
struct stored_name {
	struct stored head;
	uint64_t dir;
	uint64_t node;		/* or 0 */
	char name[];
};

struct stored_file {
	struct stored head;
	uint64_t id;
	uint64_t node;		/* 0 until the data path is told of the open */
	struct rio_fs_file remote;
	__le64 offered;		/* the open id that the server was sent, or 0 */
	__le64 cached;		/* that of the cached open which it uses, or 0 */
	uint64_t reported_ns;
	uint32_t errors;
	uint32_t opener;
	uint8_t open;		/* otherwise it was being opened or released */
	uint8_t reads;
	uint8_t writes;
	uint8_t lost_lock;
	uint32_t unused;
};

struct stored_cached_open {
	struct stored head;
	struct rio_fs_handle fh;
	__le64 open_id;
};

struct stored_place {
	uint64_t offset;	/* or 0 */
	uint64_t cookie;
};

struct stored_listing {
	struct stored head;
	uint64_t id;
	uint64_t node;
	uint64_t reported_ns;
	struct stored_place begin;	/* of the last reply */
	struct stored_place end;
};

struct stored_lock {
	uint64_t start;
	uint64_t end;
	uint64_t file;
	uint32_t type;
	uint32_t pid;
};

struct stored_owner {
	struct stored head;
	uint64_t serial;
	uint64_t id;
	uint64_t key;
	struct rio_fs_handle fh;
	struct rio_fs_handle grant;
	uint64_t file;		/* the latest that it has locked through */
	uint64_t doubt_start;	/* if @in_doubt, the server may differ in these bytes */
	uint64_t doubt_end;
	struct stored_lock intent;	/* if @intends, it may have given this up */
	uint8_t flock;
	uint8_t retired;
	uint8_t in_doubt;
	uint8_t intends;
	uint32_t unused;
};

/* An owner has the locks that result from its ranges, in the order of their serials. */
struct stored_range {
	struct stored head;
	uint64_t serial;
	uint64_t owner;		/* its serial */
	struct stored_lock lock;
	union {
		struct stored_range *next;	/* means nothing to the next daemon */
		uint64_t room;
	};
};

struct stored_ticket {
	struct stored head;
	uint64_t id;
	uint64_t owner;
};

/* See unstable_records.h. Of two for one name, the higher @seq counts. */
struct stored_change {
	struct stored head;
	struct rio_fs_handle fh;
	uint64_t seq;
	uint64_t value;
	uint64_t changed_at;
	__le64 verifier;
	uint64_t lost_ns;
	int32_t pid;
	uint32_t unused;
	char name[];
};

/* A request of FUSE's that a worker has begun. */
struct stored_request {
	struct stored head;
	uint64_t unique;	/* or 0 */
	uint64_t made;		/* the id of the file or the listing that it has opened, or 0 */
};

enum store_lookups {
	LOOKUPS_ALL,
	LOOKUPS_POSITIVE,
	LOOKUPS_NONE,
};

/* The options that "remount" can change. */
struct settings {
	uint32_t file_cache_ms;
	uint32_t dir_cache_ms;
	uint32_t soft_timeout_ms;	/* 0 on a hard mount */
	uint8_t lookups;		/* enum store_lookups */
	uint8_t no_leases;
	uint8_t sync;
	uint8_t dirsync;
};

enum store_verdict {
	VERDICT_NONE,		/* it has crashed */
	VERDICT_END,		/* the mount is over */
	VERDICT_REPLACE,	/* start the installed program */
};

/* The supervisor is never replaced, so this part stays the same in all versions. */
struct store_watch {
	uint64_t magic;
	uint32_t version;
	uint32_t obstacle;	/* enum rio_obstacle */
	uint64_t dev;
	/* From the supervisor. */
	int32_t supervisor;
	uint32_t restarts;
	uint32_t outdated;	/* the installed program did not start */
	/* From the daemon; the supervisor clears them. */
	uint32_t verdict;
	uint32_t signal;	/* that it crashed with, or 0 */
	uint32_t served;	/* it has answered a request that no earlier daemon had read */
};

struct store_header {
	struct store_watch watch;

	/* Fixed when the mount is made. */
	uint64_t made_ns;
	uint64_t client_id;
	uint32_t session;		/* its handle on FD_RIO */
	uint32_t max_io;
	uint32_t generation;		/* of the nodes */
	uint32_t fuse_flags;		/* what was asked of libfuse */
	uint8_t passthrough;
	uint8_t squashed;
	uint8_t foreground;
	uint8_t has_socket;
	uint32_t init_len;
	uint64_t init[32];		/* the kernel's INIT request */

	struct settings settings;
	struct stored_node root;
	struct rio_fs_statfs_res statfs;
	_Atomic uint64_t last_open_id;
	uint64_t last_serial;		/* and the last id of a lock owner */

	/* In each of these groups the first member is 0 unless the others are valid. */
	uint64_t features_known;
	uint64_t features_epoch;
	uint64_t features;
	uint64_t max_size;

	uint64_t lock_epoch;		/* in which the locks were last recovered */
	uint64_t lock_stamp;

	uint64_t lease_stamp;
	uint64_t lease_epoch;
	uint64_t lease_done;

	uint64_t lease_end_ns;		/* no timeout that the kernel was given lasts longer */
	uint64_t leases_on;
};

#endif
