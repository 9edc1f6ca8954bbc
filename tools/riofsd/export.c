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
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/mounts.h"
#include "export.h"
#include "options.h"

/* Not an errno. */
#define NO_HANDLES	(-2003)

struct export_list live_exports;
pthread_mutex_t live_exports_lock = PTHREAD_MUTEX_INITIALIZER;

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

static struct export *export_new(void)
{
	static _Atomic uint64_t last_serial;
	struct export *export = calloc(1, sizeof(*export));

	if (!export)
		return NULL;
	export->refs = 1;
	export->serial = ++last_serial;
	export->held_fd = -1;
	export->tree_fd = -1;
	export->root_fd = -1;
	return export;
}

void export_let_go(struct export *folder)
{
	if (folder->held_fd >= 0)
		close(folder->held_fd);
	folder->held_fd = -1;
}

void export_free(struct export *export)
{
	if (export->root_fd >= 0)
		close(export->root_fd);
	if (export->tree_fd >= 0)
		close(export->tree_fd);
	export_let_go(export);
	explicit_bzero(export->mac_key, sizeof(export->mac_key));
	free(export->path);
	free(export->real_path);
	free(export->mount_point);
	free(export);
}

/* The caller has a reference already, or borrows one. */
void export_get(const struct export *export)
{
	((struct export *)export)->refs++;
}

void export_put(const struct export *held)
{
	struct export *export = (struct export *)held;

	if (!export || --export->refs)
		return;
	if (export->retirer)
		pool_submit(export->retirer, &export->retirement);
	else
		export_free(export);
}

/* Hands @export to the caller, unless there is an @err. */
static int deliver(struct export *export, int err, struct export **out)
{
	*out = err ? NULL : export;
	if (err && export)
		export_free(export);
	return err;
}

static bool is_cluster_fs(const char *type)
{
	static const char *const types[] = {
		"ceph", "gfs2", "ocfs2", "lustre", "gpfs", "beegfs", "fuse.glusterfs", NULL
	};
	const char *const *known = types;

	while (*known && strcmp(*known, type))
		known++;
	return *known;
}

/* Looks at what @path leads to. After a chroot(), the table may lack the mount that holds it. */
static int hold_mount(struct export *export, const char *path)
{
	struct rio_mounts mounts;
	struct rio_place place;
	bool found;

	export->held_fd = rio_place_open(path, O_DIRECTORY, &place);
	if (export->held_fd < 0)
		return export->held_fd;
	export->root.dev = place.dev;
	if (fid_of(export, export->held_fd, &export->root))
		return NO_HANDLES;

	found = rio_mounts_open_at(&mounts, place.mount_id);
	export->is_mount_root = place.is_mount_root;
	export->whole_fs = found && place.is_mount_root && !strcmp(mounts.root, "/");
	export->on_cluster_fs = found && is_cluster_fs(mounts.type);
	export->mount_point = strdup(found ? mounts.point : "/");
	rio_mounts_close(&mounts);
	return export->mount_point ? 0 : -ENOMEM;
}

/* Returns the tidy path of @rest in @folder, or NULL. */
static char *join(const char *folder, const char *rest)
{
	char *path;

	if (asprintf(&path, "%s/%s", folder, rest) < 0)
		return NULL;
	path_tidy(path);
	return path;
}

static int name_export(struct export *export, const char *dir, const char *start)
{
	char *full = join(dir[0] == '/' ? "" : start, dir);
	int err = 0;

	if (!full)
		return -ENOMEM;
	export->real_path = realpath(*dir ? full : "", NULL);
	if (export->real_path)
		export->path = strdup(dir[0] == '/' && !strstr(dir, "/..") ? full : export->real_path);
	if (!export->path)
		err = -errno ?: -ENOMEM;
	free(full);
	return err;
}

int export_find(const char *dir, const char *start, struct export **found)
{
	struct export *export = export_new();
	int err = export ? name_export(export, dir, start) : -ENOMEM;

	return deliver(export, err ?: hold_mount(export, export->real_path), found);
}

/* Clients may be able to write above the subfolder, so no link of theirs may choose it. */
int export_find_below(const struct export *top, const char *subfolder, struct export **found)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS };
	int fd = (int)syscall(SYS_openat2, top->held_fd, subfolder, &how, sizeof(how));
	struct export *export;
	int err = -ENOMEM;
	char pinned[32];

	if (fd < 0)
		return deliver(NULL, -errno, found);
	snprintf(pinned, sizeof(pinned), "/proc/self/fd/%d", fd);
	export = export_new();
	if (export) {
		export->path = join(top->path, subfolder);
		export->real_path = join(top->real_path, subfolder);
	}
	if (export && export->path && export->real_path)
		err = strlen(export->path) > RIO_FS_PATH_MAX ? -ENAMETOOLONG :
							       hold_mount(export, pinned);
	close(fd);
	return deliver(export, err, found);
}

const char *export_strerror(int err)
{
	if (err == NO_HANDLES)
		return "its file system has no usable file handles; use ext4, XFS, btrfs or tmpfs";
	if (err == -ELOOP)
		return "a symbolic link is in the way, and a subfolder's path may have none";
	return strerror(-err);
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

	export->tree_fd = open_tree(export->held_fd, "",
				    AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	if (export->tree_fd < 0)
		return -errno;
	export->root_fd = openat(export->tree_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (export->root_fd < 0 || fstat(export->root_fd, &st) || fstatfs(export->root_fd, &fs))
		return -errno;

	export->max_size = max_file_size(export->root_fd);
	export->readahead = readahead_of(st.st_dev);
	export->mount_flags = fs.f_flags;
	export->in_memory = fs.f_type == TMPFS_MAGIC;
	export->local = export->in_memory || fs.f_type == EXT4_SUPER_MAGIC ||
			fs.f_type == XFS_SUPER_MAGIC || fs.f_type == BTRFS_SUPER_MAGIC;
	export->exact_stat = export->local || (options.cluster && fs.f_type == CEPH_SUPER_MAGIC);
	return 0;
}

static int copy_folder(struct export *export, const struct export *folder)
{
	export->root = folder->root;
	export->is_mount_root = folder->is_mount_root;
	export->whole_fs = folder->whole_fs;
	export->on_cluster_fs = folder->on_cluster_fs;
	export->path = strdup(folder->path);
	export->real_path = strdup(folder->real_path);
	export->mount_point = strdup(folder->mount_point);
	if (!export->path || !export->real_path || !export->mount_point)
		return -ENOMEM;
	export->held_fd = fcntl(folder->held_fd, F_DUPFD_CLOEXEC, 0);
	return export->held_fd < 0 ? -errno : 0;
}

int export_open(const struct export *folder, bool pretend, struct export **opened)
{
	struct export *export = export_new();
	int err = export ? copy_folder(export, folder) : -ENOMEM;

	return deliver(export, err || pretend ? err : open_export(export), opened);
}

/* The one for this thread's jobs. */
struct pool *export_pool(const struct export *export)
{
	return export->pools[home_loop % export->nr_pools];
}

/* For a job that may drop the last reference, while pool_submit() still uses the pool. */
void export_submit(const struct export *export, struct job *job)
{
	export_get(export);
	pool_submit(export_pool(export), job);
	export_put(export);
}
