// SPDX-License-Identifier: GPL-2.0
/*
 * bench-files WORK PATH COUNT: the workloads that fio does not have. Prints how many
 * units it did in a second.
 */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/parse.h"

#define SMALL_FILE	(100 << 10)
#define TINY_FILE	3000
#define PER_FOLDER	400
#define MIB		(1 << 20)

static char data[MIB];
static const char *path;
static uint64_t count;

static const char *folder_of(uint64_t index)
{
	static char name[24];

	snprintf(name, sizeof(name), "d%04llu", (unsigned long long)index / PER_FOLDER);
	return name;
}

static const char *name_of(uint64_t index)
{
	static char name[48];

	snprintf(name, sizeof(name), "%s/f%07llu", folder_of(index), (unsigned long long)index);
	return name;
}

static void write_file(const char *name, size_t len, uint64_t times, bool sync)
{
	int fd = open(name, O_WRONLY | O_CREAT | O_EXCL, 0644);

	if (fd < 0)
		err(1, "cannot create %s", name);
	while (times--)
		if (write(fd, data, len) != (ssize_t)len)
			err(1, "cannot write %s", name);
	if ((sync && fsync(fd)) || close(fd))
		err(1, "cannot finish %s", name);
}

/* A @size of 0 stands for what fstat() says. */
static void read_file(const char *name, uint64_t size)
{
	int fd = open(name, O_RDONLY);
	ssize_t got = 0;
	struct stat st;

	if (fd < 0 || (!size && fstat(fd, &st)))
		err(1, "cannot open %s", name);
	size = size ?: (uint64_t)st.st_size;
	while (size && (got = read(fd, data, sizeof(data))) > 0)
		size -= got;
	if (size)
		errx(1, "%s %s", name, got < 0 ? "cannot be read" : "has the wrong size");
	close(fd);
}

static void write_large(void)
{
	write_file(path, MIB, count, true);
}

static void read_large(void)
{
	read_file(path, count * MIB);
}

static void make_files(size_t size)
{
	for (uint64_t i = 0; i < count; i++) {
		if (i % PER_FOLDER == 0 && mkdir(folder_of(i), 0755))
			err(1, "cannot make %s", folder_of(i));
		write_file(name_of(i), size, 1, false);
	}
}

static void populate(void)
{
	make_files(SMALL_FILE);
}

static void read_shuffled(void)
{
	uint32_t *order = calloc(count, sizeof(*order));
	unsigned short seed[3] = { 1 };

	if (!order)
		err(1, "calloc");
	for (uint32_t i = 0; i < count; i++) {
		uint32_t j = nrand48(seed) % (i + 1);

		order[i] = order[j];
		order[j] = i;
	}
	for (uint32_t i = 0; i < count; i++)
		read_file(name_of(order[i]), SMALL_FILE);
	free(order);
}

static void create(void)
{
	make_files(TINY_FILE);
}

static void inspect(void)
{
	for (uint64_t i = 0; i < count; i++)
		read_file(name_of(i), 0);
}

static void stat_missing(void)
{
	for (uint64_t i = 0; i < count; i++) {
		char name[64];
		struct stat st;

		snprintf(name, sizeof(name), "%s.h", name_of(i));
		if (!lstat(name, &st) || errno != ENOENT)
			errx(1, "%s is not missing", name);
	}
}

static void stat_one(int folder, const char *name)
{
	struct stat st;

	if (fstatat(folder, name, &st, AT_SYMLINK_NOFOLLOW))
		err(1, "cannot stat %s", name);
}

static void stat_all(void)
{
	for (uint64_t i = 0; i < count; i++)
		stat_one(AT_FDCWD, name_of(i));
}

static void unlink_all(void)
{
	for (uint64_t i = 0; i < count; i++)
		if (unlink(name_of(i)))
			err(1, "cannot unlink %s", name_of(i));
}

/* What "ls -l" asks of a file system. */
static uint64_t list_folder(const char *name)
{
	int fd = open(name, O_RDONLY | O_DIRECTORY);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	uint64_t found = 0;

	if (!folder)
		err(1, "cannot list %s", name);
	while ((entry = readdir(folder))) {
		stat_one(fd, entry->d_name);
		found += entry->d_name[0] != '.';
	}
	closedir(folder);
	return found;
}

static void list(void)
{
	uint64_t found = 0;

	for (uint64_t i = 0; i < count; i += PER_FOLDER)
		found += list_folder(folder_of(i));
	if (found != count)
		errx(1, "%s has the wrong number of files", path);
}

static const struct {
	const char *name;
	void (*run)(void);
	bool in_folder;
} works[] = {
	{ "write", write_large, false }, { "read", read_large, false },
	{ "populate", populate, true }, { "shuffle", read_shuffled, true },
	{ "create", create, true }, { "stat", stat_all, true }, { "unlink", unlink_all, true },
	{ "list", list, true }, { "miss", stat_missing, true }, { "inspect", inspect, true },
};

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	if (argc != 4 || rio_parse_number(argv[3], 1, UINT32_MAX, &count))
		errx(2, "usage: bench-files WORK PATH COUNT");
	path = argv[2];
	memset(data, 0x5a, sizeof(data));

	for (size_t i = 0; i < sizeof(works) / sizeof(*works); i++) {
		double start;

		if (strcmp(argv[1], works[i].name))
			continue;
		if (works[i].in_folder && chdir(path) && (mkdir(path, 0755) || chdir(path)))
			err(1, "%s", path);
		start = seconds();
		works[i].run();
		printf("%.1f\n", count / (seconds() - start));
		return 0;
	}
	errx(2, "there is no work '%s'", argv[1]);
}
