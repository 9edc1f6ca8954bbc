// SPDX-License-Identifier: GPL-2.0
/*
 * The exported folders.
 *
 * Each is reached through a private bind mount that is attached nowhere. It
 * has no submounts, ".." cannot leave it, and the kernel can tell whether a
 * file that was opened by its handle still lies below its root. The mount that
 * it was cloned from is held too, or it could be unmounted while clients write.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/mounts.h"
#include "export.h"
#include "log.h"
#include "pool.h"

#define THREADS_MAX	128U	/* in a pool */

struct export exports[EXPORTS_MAX];
unsigned int nr_exports;

const char *fd_name(struct fd_name *buf, unsigned int fd)
{
	char *p = &buf->s[sizeof(buf->s) - 1];

	*p = '\0';
	do {
		*--p = (char)('0' + fd % 10);
		fd /= 10;
	} while (fd);
	return p;
}

/* Drops repeated and trailing slashes and "." from an absolute path. */
void path_tidy(char *path)
{
	char *out = path;

	for (const char *in = path; *in;) {
		size_t len;

		in += strspn(in, "/");
		len = strcspn(in, "/");
		if (len > 1 || (len && *in != '.')) {
			*out++ = '/';
			memmove(out, in, len);
			out += len;
		}
		in += len;
	}
	if (out == path)
		*out++ = '/';
	*out = '\0';
}

/* The rest of the tidy @path below @top ("" for @top itself), or NULL. */
const char *path_below(const char *top, const char *path)
{
	size_t len = top[1] ? strlen(top) : 0;

	if (strncmp(top, path, len) || (path[len] && path[len] != '/'))
		return NULL;
	return path[len] ? path + len + 1 : path + len;
}

/* Like path_below(), for the export's path as given or without symbolic links. */
const char *export_below(const struct export *export, const char *path)
{
	return path_below(export->path, path) ?: path_below(export->real_path, path);
}

struct export *export_by_id(uint32_t id)
{
	for (unsigned int i = 0; i < nr_exports; i++)
		if (exports[i].id == id)
			return &exports[i];
	return NULL;
}

static bool file_is_below(const struct export *export, int fd, const struct stat *st)
{
	char path[16] = "";
	struct stat twin;

	/* With several hard links, the path that the kernel reports proves nothing. */
	if (st->st_nlink > 1)
		return true;
	if (readlink(FD_PATH(fd), path, sizeof(path) - 1) < 0)
		return errno == ENAMETOOLONG;

	/* The kernel gives the path "/" to a file that is outside the mount's root. */
	if (!strcmp(path, "/ (deleted)"))
		return !fstatat(export->root_fd, path + 1, &twin, AT_SYMLINK_NOFOLLOW) &&
		       twin.st_ino == st->st_ino;
	return strcmp(path, "/");
}

/* Whether a file opened by its handle is inside. Call it as the server. */
bool export_contains(const struct export *export, int fd, const struct stat *st,
		     const struct fid *fid)
{
	struct stat parent;

	if (export->whole_fs || fid_equal(fid, &export->root))
		return true;
	if (S_ISDIR(st->st_mode))
		return !fstatat(fd, "..", &parent, 0);
	return file_is_below(export, fd, st);
}

/* After a chroot(), the table may lack the mount that holds the root folder. */
static int hold_mount(struct export *export)
{
	struct rio_mounts mounts;
	struct rio_place place;
	bool found;

	export->held_fd = rio_place_open(export->real_path, O_DIRECTORY, &place);
	if (export->held_fd < 0)
		return export->held_fd;
	found = rio_mounts_open_at(&mounts, place.mount_id);
	export->whole_fs = found && place.is_mount_root && !strcmp(mounts.root, "/");
	export->mount_point = strdup(found ? mounts.point : "/");
	rio_mounts_close(&mounts);
	return export->mount_point ? 0 : -ENOMEM;
}

static int name_export(struct export *export, const char *dir)
{
	export->real_path = realpath(dir, NULL);
	if (!export->real_path)
		return -errno;
	export->path = strdup(dir[0] == '/' && !strstr(dir, "/..") ? dir : export->real_path);
	if (!export->path)
		return -ENOMEM;
	path_tidy(export->path);
	return 0;
}

/*
 * No system call tells how large a file may be, but lseek() refuses to go past
 * that. Where no file can be made, the file system's own EFBIG has to do.
 */
static off_t max_file_size(int root_fd)
{
	int fd = openat(root_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	off_t size = fd < 0 ? INT64_MAX : 0;
	struct rlimit limit;

	if (fd >= 0) {
		for (off_t bit = (off_t)1 << 62; bit; bit >>= 1)
			if (lseek(fd, size | bit, SEEK_SET) >= 0)
				size |= bit;
		close(fd);
	}
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < (rlim_t)size)
		size = (off_t)limit.rlim_cur;
	return size;
}

/* A partition has no setting of its own, and lies in its disk's folder. */
static uint32_t readahead_of(dev_t dev)
{
	char path[64], text[16];
	FILE *file = NULL;
	bool known;

	for (int up = 0; up < 2 && !file; up++) {
		snprintf(path, sizeof(path), "/sys/dev/block/%u:%u/%sbdi/read_ahead_kb", major(dev),
			 minor(dev), up ? "../" : "");
		file = fopen(path, "re");
	}
	if (!file)
		return UINT32_MAX;
	known = fgets(text, sizeof(text), file);
	fclose(file);
	return known ? MIN(strtoull(text, NULL, 10) << 10, UINT32_MAX) : UINT32_MAX;
}

static int open_export(struct export *export)
{
	struct statfs fs;
	struct stat st;
	int err = hold_mount(export);

	if (err)
		return err;
	export->tree_fd = open_tree(export->held_fd, "",
				    AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	if (export->tree_fd < 0)
		return -errno;
	export->root_fd = openat(export->tree_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (export->root_fd < 0 || fstat(export->root_fd, &st) || fstatfs(export->root_fd, &fs))
		return -errno;

	export->root.dev = st.st_dev;
	export->max_size = max_file_size(export->root_fd);
	export->readahead = readahead_of(st.st_dev);
	export->mount_flags = fs.f_flags;
	export->in_memory = fs.f_type == TMPFS_MAGIC;
	export->local = export->in_memory || fs.f_type == EXT4_SUPER_MAGIC ||
			fs.f_type == XFS_SUPER_MAGIC || fs.f_type == BTRFS_SUPER_MAGIC;
	return 0;
}

int export_add(const char *dir, bool direct_io)
{
	struct export *export = &exports[nr_exports];
	int err;

	if (nr_exports == EXPORTS_MAX)
		return fail("too many exports: the limit is %d", EXPORTS_MAX);
	err = name_export(export, dir);
	if (!err)
		err = open_export(export);
	if (err)
		return fail("cannot export %s: %s", dir, strerror(-err));

	err = fid_of(export, export->root_fd, &export->root);
	if (err)
		return fail("cannot export %s: its file system has no usable file handles (%s); use ext4, XFS, btrfs or tmpfs",
			    dir, strerror(-err));
	for (unsigned int i = 0; i < nr_exports; i++)
		if (!strcmp(exports[i].real_path, export->real_path))
			return fail("%s is exported twice", dir);
	export->direct_io = direct_io && !export->in_memory;
	export->index = nr_exports++;
	return 0;
}

/*
 * An export's id and key depend on its path and its root folder, and not on its
 * place on the command line. Handles go stale if another folder takes the path.
 */
static int derive_key(struct export *export, const unsigned char *secret)
{
	unsigned char digest[EVP_MAX_MD_SIZE], path_key[EVP_MAX_MD_SIZE];
	unsigned int len;
	uint32_t id;

	if (!HMAC(EVP_sha256(), secret, SECRET_SIZE, (unsigned char *)export->real_path,
		  strlen(export->real_path), path_key, &len) ||
	    !HMAC(EVP_sha256(), path_key, (int)len, export->root.bytes, FID_MAX, digest, &len))
		return fail("OpenSSL cannot compute HMAC-SHA256");
	memcpy(export->mac_key, digest, MAC_SIZE);
	memcpy(&id, digest + MAC_SIZE, sizeof(id));
	if (export_by_id(id))
		return fail("%s got the same id as another export; rename it", export->path);
	export->id = id;
	return 0;
}

static int start_pools(struct export *export, unsigned int threads, unsigned int loops)
{
	unsigned int wanted = MIN(threads / THREADS_MAX ?: 1, loops);

	for (; export->nr_pools < wanted; export->nr_pools++) {
		export->pools[export->nr_pools] = pool_create(MIN(threads, THREADS_MAX));
		if (!export->pools[export->nr_pools])
			return fail("cannot start a thread: %m");
	}
	return 0;
}

/*
 * Each export has up to @threads workers of its own, so a dead disk stops no other. If
 * those make a full pool for each loop, no two loops share a pool's lock.
 */
int exports_start(const unsigned char *secret, unsigned int threads, unsigned int loops)
{
	if (chdir("/proc/self/fd"))
		return fail("cannot enter /proc/self/fd: %m; mount /proc");
	for (unsigned int i = 0; i < nr_exports; i++)
		if (derive_key(&exports[i], secret) || start_pools(&exports[i], threads, loops))
			return -1;
	return 0;
}

/* The one for this thread's jobs. */
struct pool *export_pool(const struct export *export)
{
	return export->pools[home_loop % export->nr_pools];
}

/* The pools stay, since a worker of one export may yet close a file of another. */
void exports_stop(void)
{
	for (unsigned int i = 0; i < nr_exports; i++)
		for (unsigned int n = 0; n < exports[i].nr_pools; n++)
			pool_stop(exports[i].pools[n]);
}
