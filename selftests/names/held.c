// SPDX-License-Identifier: GPL-2.0
/*
 * names-held DIR VIEW: makes one thing of each type in DIR and holds it. It then
 * takes the name away in VIEW, which is DIR or another way to it, and uses the
 * thing. It passes on a local file system.
 */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define CHECK(condition) \
	((condition) ? (void)0 : err(1, "%s, %s: not true: %s", name, how, #condition))

static const char *name, *how;
static int dir, view;
static bool by_rename, elsewhere;

static int make_file(const char *path)
{
	int fd = openat(dir, path, O_WRONLY | O_CREAT | O_EXCL, 0644);

	return fd < 0 || write(fd, "12345", 5) != 5 ? -1 : close(fd);
}

/* Returns @fd. */
static int take_name(int fd)
{
	struct stat before, after;
	struct statfs fs;
	bool is_dir;

	CHECK(fd >= 0 && !fstat(fd, &before) && before.st_nlink);
	is_dir = S_ISDIR(before.st_mode);
	if (by_rename) {
		CHECK(!(is_dir ? mkdirat(dir, "new", 0700) : make_file("new")));
		CHECK(!renameat(view, "new", view, name));
	}
	CHECK(!unlinkat(view, name, is_dir ? AT_REMOVEDIR : 0));

	CHECK(!fstat(fd, &after));
	CHECK(after.st_nlink == 0);
	CHECK(after.st_ino == before.st_ino && after.st_mode == before.st_mode);
	CHECK(is_dir || after.st_size == before.st_size);
	CHECK(!fstatfs(fd, &fs) && fs.f_blocks);
	return fd;
}

static void change_attributes(int fd)
{
	const struct timespec times[2] = { { 1, 2 }, { 3, 4 } };
	struct stat st;

	CHECK(!fchmod(fd, 0710) && !futimens(fd, times) && !fchown(fd, -1, getgid()));
	CHECK(!fstat(fd, &st) && (st.st_mode & ALLPERMS) == 0710 && !st.st_nlink);
	CHECK(st.st_mtim.tv_sec == 3 && st.st_mtim.tv_nsec == 4);
	CHECK(flistxattr(fd, NULL, 0) == 0);
}

static void fifo(void)
{
	char byte;
	int fd;

	name = "fifo";
	CHECK(!mkfifoat(dir, name, 0644));
	fd = take_name(openat(dir, name, O_RDWR));
	CHECK(write(fd, "x", 1) == 1 && read(fd, &byte, 1) == 1);
	change_attributes(fd);
	close(fd);
}

static void folder(void)
{
	char entries[512];
	int fd;

	name = "folder";
	CHECK(!mkdirat(dir, name, 0755));
	fd = take_name(openat(dir, name, O_RDONLY));
	CHECK(getdents64(fd, entries, sizeof(entries)) < 0 && errno == ENOENT);
	CHECK(mkdirat(fd, "x", 0755) && errno == ENOENT);
	CHECK(openat(fd, "x", O_RDWR | O_CREAT, 0644) < 0 && errno == ENOENT);
	CHECK(!fsync(fd));
	change_attributes(fd);
	CHECK(!fchdir(fd) && !close(fd));
	fd = open(".", O_RDONLY);
	CHECK(fd >= 0 && !close(fd) && !chdir("/"));
}

static void file(void)
{
	int fd;

	name = "file";
	CHECK(!make_file(name));
	fd = take_name(openat(dir, name, O_PATH));
	CHECK(elsewhere || !fchownat(fd, "", -1, getgid(), AT_EMPTY_PATH));
	close(fd);
}

static void symbolic_link(void)
{
	char target[16];
	int fd;

	name = "link";
	CHECK(!symlinkat("target", dir, name));
	fd = take_name(openat(dir, name, O_PATH | O_NOFOLLOW));
	CHECK(elsewhere || readlinkat(fd, "", target, sizeof(target)) == 6);
	CHECK(elsewhere || !memcmp(target, "target", 6));
	close(fd);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: names-held DIR VIEW");
	dir = open(argv[1], O_PATH | O_DIRECTORY);
	view = open(argv[2], O_PATH | O_DIRECTORY);
	if (dir < 0 || view < 0)
		err(2, "open");
	elsewhere = strcmp(argv[1], argv[2]);
	for (int round = 0; round < 2; round++) {
		by_rename = round;
		how = by_rename ? "replaced" : "removed";
		fifo();
		folder();
		file();
		symbolic_link();
	}
	return 0;
}
