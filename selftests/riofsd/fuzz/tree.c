// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "fuzz.h"
#include "riofsd/access.h"
#include "riofsd/reload.h"

static const char *const outside[] = { ".", "outside", "outside/secret" };
static struct stat before[3];
static int top_fd;
struct export *exports[2];

static void make_file(int dir, const char *name)
{
	int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL, 0);

	insist(fd >= 0 && write(fd, "data", 4) == 4 && !fchmod(fd, 0666) && !close(fd));
}

void tree_create(const char *top)
{
	insist(!chdir(top) && !mkdir("one", 0) && !mkdir("two", 0) && !mkdir("state", 0700));
	insist(!mkdir("outside", 0) && !chmod("outside", 0777));
	make_file(AT_FDCWD, "outside/secret");
	top_fd = open(".", O_PATH);
	for (int i = 0; i < 3; i++)
		insist(!stat(outside[i], &before[i]));
}

void tree_export(void)
{
	insist(!reload_prepare() && !reload_start(NULL));
	memcpy((void *)exports, (const void *)access_lock()->exports, sizeof(exports));
	access_unlock();
	/* The second export takes the paths that a disk would. */
	exports[1]->in_memory = false;
	exports[1]->direct_io = true;
}

static int remove_below(const char *path, const struct stat *st, int type, struct FTW *where)
{
	(void)st;
	(void)type;
	return where->level ? remove(path) : 0;
}

static void remove_xattrs(int fd)
{
	static char names[RIO_FS_XATTR_MAX];
	ssize_t len = flistxattr(fd, names, sizeof(names));

	for (ssize_t at = 0; at < len; at += (ssize_t)strlen(names + at) + 1)
		fremovexattr(fd, names + at);
}

void tree_reset(void)
{
	for (unsigned int i = 0; i < 2; i++) {
		int root = exports[i]->root_fd;

		insist(!nftw(exports[i]->path, remove_below, 8, FTW_DEPTH | FTW_PHYS));
		remove_xattrs(root);
		insist(!fchown(root, 0, 0) && !fchmod(root, 0777));
		make_file(root, "file");
		insist(!mkdirat(root, "dir", 0) && !fchmodat(root, "dir", 01777, 0));
		insist(!symlinkat("../outside/secret", root, "link"));
		insist(!symlinkat("../outside", root, "out") && !mkfifoat(root, "fifo", 0666));
	}
}

bool tree_is_outside(uint64_t ino)
{
	return ino == before[0].st_ino || ino == before[1].st_ino || ino == before[2].st_ino;
}

void tree_check_outside(void)
{
	for (int i = 0; i < 3; i++) {
		struct stat st;

		insist(!fstatat(top_fd, outside[i], &st, AT_SYMLINK_NOFOLLOW));
		insist(!memcmp(&st.st_ctim, &before[i].st_ctim, sizeof(st.st_ctim)));
	}
}
