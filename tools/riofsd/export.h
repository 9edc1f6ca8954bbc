/* SPDX-License-Identifier: GPL-2.0 */
/* Exports, and the handles of their files. */
#ifndef RIOFSD_EXPORT_H
#define RIOFSD_EXPORT_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include <rio-server.h>
#include <rio/fs.h>

#include "pool.h"
#include "tally.h"

#define EXPORTS_MAX	256
#define SECRET_SIZE	32
#define MAC_SIZE	16
#define FID_MAX		32

/* Names a file, whichever export leads to it. Unused bytes are zero. */
struct fid {
	uint64_t dev;
	uint32_t type, len;
	unsigned char bytes[FID_MAX];
};

/* Set up before its first call. What is not atomic is constant afterwards. */
struct export {
	atomic_uint refs;
	uint64_t serial;	/* unlike its address and its id, never that of another */
	LIST_ENTRY(export) entry;	/* in live_exports */
	char *path;		/* as given, made absolute */
	char *real_path;	/* without symbolic links */
	char *mount_point;	/* of the mount that it lies on */
	int held_fd;		/* keeps that mount busy */
	int tree_fd;		/* keeps the private mount attached */
	int root_fd;
	struct fid root;
	bool is_mount_root;
	bool whole_fs;		/* nothing can be moved out of it */
	bool on_cluster_fs;	/* one that other hosts are likely to export too */
	bool local;		/* fstat() never waits */
	bool exact_stat;	/* fstat() shows every change, and a ctime that is old does not return */
	bool direct_io;		/* clients' direct I/O bypasses the page cache */
	unsigned long mount_flags;	/* ST_*; a remount does not reach the private mount */
	uint32_t readahead;	/* bytes; UINT32_MAX if unknown, as on btrfs */
	bool in_memory;		/* nothing waits for a disk */
	atomic_bool watched;	/* changes by other programs are noticed, so it has leases */
	atomic_bool shares_locks;	/* see lock_mirror.c */
	off_t max_size;		/* of a file */
	struct group *group;	/* see watch.c */
	_Atomic uint64_t failed_syncs;	/* see verifier_of() */
	atomic_uint overdue_searches;	/* see filename.c */
	uint32_t id;
	unsigned char mac_key[MAC_SIZE];
	struct pool *pools[RIO_SERVER_LOOPS_MAX];	/* see serving.c */
	unsigned int nr_pools;
	struct pool *retirer;	/* runs @retirement, once it is served and has no reference */
	struct job retirement;
	struct tally tallies[RIO_SERVER_LOOPS_MAX];
};

/* What is inside a struct rio_fs_handle. A grant is one with @rights. */
struct handle {
	__le32 export_id;
	uint8_t type, len;
	uint8_t rights;		/* RIO_FS_OPEN_READ, RIO_FS_OPEN_WRITE */
	uint8_t reserved;
	__le32 uid, gid;	/* of the opener, after squashing */
	unsigned char bytes[FID_MAX];
	unsigned char mac[MAC_SIZE];
};

/* The name of a descriptor in /proc/self/fd, which is the working directory. */
struct fd_name {
	char s[12];
};

#define FD_PATH(fd)	(fd_name(&(struct fd_name){ "" }, fd))

/* A bijection that spreads every input bit over the result. */
static inline uint64_t mix64(uint64_t x)
{
	for (int round = 0; round < 2; round++)
		x = (x ^ x >> 32) * 0x9e3779b97f4a7c15ULL;
	return x ^ x >> 32;
}

/* export.c */
/* Those that have workers, until they are retired. The lock comes after all others. */
extern LIST_HEAD(export_list, export) live_exports;
extern pthread_mutex_t live_exports_lock;

/*
 * These return 0 and a reference, or -errno. The first two only find a folder, which takes no
 * privilege. A relative @dir starts at @start.
 */
int export_find(const char *dir, const char *start, struct export **found);
int export_find_below(const struct export *top, const char *subfolder, struct export **found);
const char *export_strerror(int err);
/* With @pretend, the result has no more than @folder had. */
int export_open(const struct export *folder, bool pretend, struct export **opened);
/* Leaves a folder that was found with no hold on its disk. */
void export_let_go(struct export *folder);

void export_get(const struct export *export);
void export_put(const struct export *export);
void export_free(struct export *export);
struct pool *export_pool(const struct export *export);
void export_submit(const struct export *export, struct job *job);
const char *path_below(const char *top, const char *path);
const char *export_below(const struct export *export, const char *path);
void path_tidy(char *path);
bool export_contains(const struct export *export, int fd, const struct stat *st,
		     const struct fid *fid);
const char *fd_name(struct fd_name *buf, unsigned int fd);

/* handle.c */
int fid_of(const struct export *export, int fd, struct fid *fid);
int fid_of_name(const struct export *export, int dir, const char *name, struct fid *fid);
int fid_open(const struct export *export, const struct fid *fid, int flags);
bool fid_equal(const struct fid *a, const struct fid *b);
bool fid_has_subvolume(const struct fid *fid);
uint64_t fid_inode_number(const struct fid *fid, dev_t dev, uint64_t ino);
uint64_t fid_hash(const struct fid *fid);
bool handle_equal(const struct handle *a, const struct handle *b);
void handle_decode(struct handle *h, const struct rio_fs_handle *wire);
void handle_fid(const struct export *export, const struct handle *h, struct fid *fid);
void fid_decode(const struct export *export, const struct rio_fs_handle *wire, struct fid *fid);
int handle_sign(const struct export *export, const struct fid *fid, struct handle *h,
		const char *key_name, struct rio_fs_handle *wire);
int handle_verify(const struct export *export, const struct handle *h, const char *key_name);

#endif
