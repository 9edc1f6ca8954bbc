// SPDX-License-Identifier: GPL-2.0
/* names-probe COMMAND PATH [ARGUMENT]: the system calls that a shell cannot make. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPAN	(64 << 10)

static const char *path, *argument;

static int must(int ret, const char *what)
{
	if (ret < 0)
		err(1, "%s", what);
	return ret;
}

static void drop_caches(void)
{
	int fd = must(open("/proc/sys/vm/drop_caches", O_WRONLY), "drop_caches");

	must((int)write(fd, "2", 1), "drop_caches");
	close(fd);
}

static void chown_nothing(void)
{
	must(chown(path, -1, -1), "chown");
}

static void truncate_by_name(void)
{
	must(truncate(path, 1), "truncate");
}

static void rename_blindly(void)
{
	must(rename(path, argument), "rename");
}

/* A handle is refused, or else leads back to its file. */
static void handle(void)
{
	union {
		struct file_handle fh;
		char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} h = { .fh.handle_bytes = MAX_HANDLE_SZ };
	int root = must(open(argument, O_RDONLY), argument), mount_id;
	struct stat before, after;

	must(stat(path, &before), "stat");
	if (name_to_handle_at(AT_FDCWD, path, &h.fh, &mount_id, 0)) {
		if (errno != EOPNOTSUPP)
			err(1, "name_to_handle_at");
		return;
	}
	drop_caches();
	must(fstat(must(open_by_handle_at(root, &h.fh, O_PATH), "open_by_handle_at"), &after), "fstat");
	if (before.st_ino != after.st_ino)
		errx(1, "the handle leads to another file");
}

/* The server forgets the name of a file that is held by O_PATH alone. */
static void forgotten(void)
{
	int fd = must(open(path, O_PATH), path);
	struct stat st;

	sync();
	/* A name that was in use is spared once. */
	drop_caches();
	drop_caches();
	must(fstat(fd, &st), "fstat");
	if (st.st_nlink != 1)
		errx(1, "it has %lu links", (unsigned long)st.st_nlink);
}

static void lock(int fd, int operation)
{
	must(flock(fd, operation), "flock");
}

/* The argument names the same file on another client, which makes it longer. */
static void map_growing(void)
{
	int fd = must(open(path, O_RDWR | O_CREAT, 0644), path);
	int other = must(open(argument, O_RDWR), argument);
	char *map = mmap(NULL, SPAN, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		err(1, "mmap");
	for (off_t last = 10; last < SPAN / 2; last = last * 3 + 4096) {
		lock(other, LOCK_EX);
		must((int)pwrite(other, "B", 1, last), "pwrite");
		lock(other, LOCK_UN);
		lock(fd, LOCK_EX);
		if (map[last] != 'B')
			errx(1, "the mapping lacks the byte at %ld", (long)last);
		/* Taking a lock must not undo a store to the last byte. */
		map[last] = 'A';
		lock(fd, LOCK_SH);
		if (map[last] != 'A')
			errx(1, "the store at %ld was lost", (long)last);
		must(msync(map, SPAN, MS_SYNC), "msync");
		lock(fd, LOCK_UN);
	}
	must((int)pwrite(other, "B", 1, SPAN - 1), "pwrite");
	must(close(other), "close");
	must(close(must(open(path, O_RDONLY), path)), "close");
	if (map[SPAN - 1] != 'B')
		errx(1, "the mapping lacks the last byte after an open");
}

/* The time that is set after a store to a mapping is the one that stays. */
static void map_then_set_time(void)
{
	const struct timespec times[2] = { { 1000, 0 }, { 1000, 0 } };
	int fd = must(open(path, O_RDWR), path);
	char *map = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		err(1, "mmap");
	map[0] = 'A';
	must(futimens(fd, times), "futimens");
	must(munmap(map, 1), "munmap");
	must(close(fd), "close");
}

/* Opens the files 1 to ARGUMENT, one at a time, and makes those that are missing. */
static void open_each(void)
{
	char name[24];

	must(chdir(path), path);
	for (long i = strtol(argument, NULL, 10); i > 0; i--) {
		snprintf(name, sizeof(name), "%ld", i);
		close(must(open(name, O_RDONLY | O_CREAT, 0644), name));
	}
}

static const struct command {
	const char *name;
	int argc;
	void (*run)(void);
} commands[] = {
	{ "chown-nothing", 3, chown_nothing },
	{ "truncate", 3, truncate_by_name },
	{ "rename", 4, rename_blindly },
	{ "handle", 4, handle },
	{ "forgotten", 3, forgotten },
	{ "map-growing", 4, map_growing },
	{ "map-then-set-time", 3, map_then_set_time },
	{ "open-each", 4, open_each },
	{}
};

int main(int argc, char **argv)
{
	for (const struct command *c = commands; c->name; c++) {
		if (argc != c->argc || strcmp(argv[1], c->name))
			continue;
		path = argv[2];
		argument = argv[3];
		c->run();
		return 0;
	}
	errx(2, "usage: names-probe COMMAND PATH [ARGUMENT]");
}
