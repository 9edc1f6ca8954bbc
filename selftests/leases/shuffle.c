// SPDX-License-Identifier: GPL-2.0
/*
 * leases-shuffle SEED COUNT EXPORT MOUNT...
 *
 * Makes COUNT random changes, each through one mount, and then at once compares what every
 * mount shows with the export itself. Meanwhile a thread for each mount keeps looking at
 * random names, so that replies and recalls cross.
 */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/parse.h"

#define MOUNTS_MAX	8
#define FOLDERS		6
#define NAMES		6
#define TEXT_MAX	512

struct name {
	char folder[8];
	char path[16];
};

static int export, mounts[MOUNTS_MAX], nr_mounts;
static char **mount_paths;
static unsigned short seed[3];
static uint64_t step;
static const char *doing;

static unsigned int below(unsigned short *state, unsigned int limit)
{
	return nrand48(state) % limit;
}

static struct name some_name(unsigned short *state)
{
	struct name n;

	snprintf(n.folder, sizeof(n.folder), "d%u", below(state, FOLDERS));
	snprintf(n.path, sizeof(n.path), "%s/n%u", n.folder, below(state, NAMES));
	return n;
}

static int write_text(int root, const char *path, int flags)
{
	int fd = openat(root, path, O_WRONLY | O_NOFOLLOW | flags, 0644), error;

	if (fd < 0)
		return -1;
	error = dprintf(fd, "%0*u", (int)below(seed, 8), (unsigned int)step) < 0 ? errno : 0;
	error = close(fd) ? errno : error;
	errno = error;
	return error ? -1 : 0;
}

static int set_attribute(int mount, const char *path)
{
	char full[TEXT_MAX];

	snprintf(full, sizeof(full), "%s/%s", mount_paths[mount], path);
	if (below(seed, 2))
		return lremovexattr(full, "user.step");
	return lsetxattr(full, "user.step", &step, sizeof(step), 0);
}

#define CHANGE(name, call)	(doing = (name), (call))

static int change(int mount, const char *a, const char *b)
{
	const struct timespec times[2] = { { 0, UTIME_OMIT }, { (time_t)step, 0 } };
	int root = mounts[mount];

	switch (below(seed, 15)) {
	case 0 ... 1:
		return CHANGE("create", write_text(root, a, O_CREAT | O_TRUNC));
	case 2:
		return CHANGE("overwrite", write_text(root, a, 0));
	case 3:
		return CHANGE("append", write_text(root, a, O_APPEND));
	case 4 ... 5:
		return CHANGE("unlink", unlinkat(root, a, 0) && unlinkat(root, a, AT_REMOVEDIR));
	case 6:
		return CHANGE("rename", renameat(root, a, root, b));
	case 7:
		return CHANGE("exchange", renameat2(root, a, root, b, RENAME_EXCHANGE));
	case 8:
		return CHANGE("link", linkat(root, a, root, b, 0));
	case 9:
		return CHANGE("symlink", symlinkat(b, root, a));
	case 10:
		return CHANGE("mkdir", mkdirat(root, a, 0755));
	case 11:
		return CHANGE("chmod", fchmodat(root, a, 0700 | below(seed, 64), 0));
	case 12:
		return CHANGE("chown", fchownat(root, a, below(seed, 4), -1, AT_SYMLINK_NOFOLLOW));
	case 13:
		return CHANGE("utimes", utimensat(root, a, times, AT_SYMLINK_NOFOLLOW));
	default:
		return CHANGE("xattr", set_attribute(mount, a));
	}
}

/* A folder's size and times may lag while it is changed too often for a lease. */
static void show_file(int root, const char *path, FILE *out)
{
	char text[TEXT_MAX] = "";
	struct stat st;
	int fd;

	if (fstatat(root, path, &st, AT_SYMLINK_NOFOLLOW)) {
		fprintf(out, "%m");
		return;
	}
	fprintf(out, "inode %lu, mode %o, uid %u", st.st_ino, st.st_mode, st.st_uid);
	if (S_ISDIR(st.st_mode))
		return;
	fprintf(out, ", %lu links, %ld bytes, mtime %ld.%ld, ctime %ld.%ld", st.st_nlink,
		st.st_size, st.st_mtim.tv_sec, st.st_mtim.tv_nsec, st.st_ctim.tv_sec,
		st.st_ctim.tv_nsec);
	if (S_ISLNK(st.st_mode)) {
		fprintf(out, ", %zd to %s", readlinkat(root, path, text, sizeof(text) - 1), text);
		return;
	}
	fd = openat(root, path, O_RDONLY | O_NOFOLLOW);
	if (fd < 0) {
		fprintf(out, ", %m");
		return;
	}
	fprintf(out, ", xattrs %zd", flistxattr(fd, NULL, 0));
	fprintf(out, ", %zd read: %s", read(fd, text, sizeof(text) - 1), text);
	close(fd);
}

static void show_folder(int root, const char *path, FILE *out)
{
	struct dirent **list;
	int count = scandirat(root, path, &list, NULL, alphasort);

	if (count < 0) {
		fprintf(out, "%m");
		return;
	}
	for (int i = 0; i < count; i++) {
		fprintf(out, " %s:%u", list[i]->d_name, list[i]->d_type);
		free(list[i]);
	}
	free(list);
}

typedef void shower(int root, const char *path, FILE *out);

static void look(shower *show, int root, const char *path, char text[2 * TEXT_MAX])
{
	FILE *out = fmemopen(text, 2UL * TEXT_MAX, "w");

	if (!out)
		err(2, "fmemopen");
	show(root, path, out);
	fclose(out);
}

static void compare(shower *show, const char *path, int author)
{
	char real[2 * TEXT_MAX], seen[2 * TEXT_MAX];

	look(show, export, path, real);
	for (int i = 1; i <= nr_mounts; i++) {
		int mount = (author + i) % nr_mounts;

		look(show, mounts[mount], path, seen);
		if (strcmp(real, seen))
			errx(1, "step %llu, %s on %s: %s is stale on %s\n  it shows %s\n  and not  %s",
			     (unsigned long long)step, doing, mount_paths[author], path,
			     mount_paths[mount], seen, real);
	}
}

static void *browse(void *mount)
{
	unsigned short state[3] = { seed[0], (int *)mount - mounts };
	char text[2 * TEXT_MAX];

	for (;;) {
		struct name n = some_name(state);

		if (below(state, 8))
			look(show_file, *(int *)mount, n.path, text);
		else
			look(show_folder, *(int *)mount, n.folder, text);
		usleep(below(state, 20000));
	}
	return NULL;
}

static void run_step(void)
{
	struct name a = some_name(seed), b = some_name(seed);
	int mount = (int)below(seed, nr_mounts);

	/* After a crash nobody knows whether it ran. A change that does return comes after it. */
	if (change(mount, a.path, b.path) && errno == EIO && fchmod(mounts[mount], 0755))
		err(1, "cannot go on after EIO");
	compare(show_file, a.path, mount);
	compare(show_file, b.path, mount);
	if (below(seed, 2))
		compare(show_folder, below(seed, 2) ? a.folder : b.folder, mount);
}

static int open_folder(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY);

	if (fd < 0)
		err(2, "%s", path);
	return fd;
}

int main(int argc, char **argv)
{
	uint64_t number, count;
	pthread_t thread;
	char folder[8];

	if (argc < 5 || argc > 4 + MOUNTS_MAX || rio_parse_number(argv[1], 0, 65535, &number) ||
	    rio_parse_number(argv[2], 1, UINT32_MAX, &count))
		errx(2, "usage: leases-shuffle SEED COUNT EXPORT MOUNT...");
	seed[0] = number;
	export = open_folder(argv[3]);
	mount_paths = argv + 4;
	for (nr_mounts = 0; nr_mounts < argc - 4; nr_mounts++)
		mounts[nr_mounts] = open_folder(mount_paths[nr_mounts]);
	for (int i = 0; i < FOLDERS; i++) {
		snprintf(folder, sizeof(folder), "d%d", i);
		if (mkdirat(mounts[0], folder, 0755))
			err(2, "%s", folder);
	}
	for (int i = 0; i < nr_mounts; i++)
		if (pthread_create(&thread, NULL, browse, &mounts[i]))
			errx(2, "cannot start a thread");

	for (step = 1; step <= count; step++)
		run_step();
	_exit(0);
}
