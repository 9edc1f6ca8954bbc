// SPDX-License-Identifier: GPL-2.0
/*
 * bench-files WORK PATH COUNT: the workloads that fio does not have. Prints how many
 * units it did in a second.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/parse.h"

#define SMALL_FILE	(100 << 10)
#define MIB		(1 << 20)

static char data[MIB];
static const char *path;
static uint64_t count;

static const char *name_of(uint64_t index)
{
	static char name[24];

	snprintf(name, sizeof(name), "f%07llu", (unsigned long long)index);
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

static void read_file(const char *name, uint64_t size)
{
	int fd = open(name, O_RDONLY);
	ssize_t got = 0;

	if (fd < 0)
		err(1, "cannot open %s", name);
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

static void populate(void)
{
	for (uint64_t i = 0; i < count; i++)
		write_file(name_of(i), SMALL_FILE, 1, false);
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
	for (uint64_t i = 0; i < count; i++)
		write_file(name_of(i), 1024, 1, false);
}

static void stat_one(const char *name)
{
	struct stat st;

	if (lstat(name, &st))
		err(1, "cannot stat %s", name);
}

static void stat_all(void)
{
	for (uint64_t i = 0; i < count; i++)
		stat_one(name_of(i));
}

static void unlink_all(void)
{
	for (uint64_t i = 0; i < count; i++)
		if (unlink(name_of(i)))
			err(1, "cannot unlink %s", name_of(i));
}

/* What "ls -l" asks of a file system. */
static void list(void)
{
	DIR *folder = opendir(".");
	const struct dirent *entry;
	uint64_t found = 0;

	if (!folder)
		err(1, "cannot list %s", path);
	while ((entry = readdir(folder))) {
		stat_one(entry->d_name);
		found += entry->d_name[0] != '.';
	}
	closedir(folder);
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
	{ "list", list, true },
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
		if (works[i].in_folder && chdir(path))
			err(1, "%s", path);
		start = seconds();
		works[i].run();
		printf("%.1f\n", count / (seconds() - start));
		return 0;
	}
	errx(2, "there is no work '%s'", argv[1]);
}
