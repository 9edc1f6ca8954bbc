// SPDX-License-Identifier: GPL-2.0
/*
 * names-list32 DIR: lists a directory with 32-bit offsets, and prints the number of
 * entries. Some offsets are tried with seekdir(), also on another open of it.
 */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define STRIDE		97
#define MARKS_MAX	16

_Static_assert(sizeof(off_t) == 4, "this is to be a 32-bit program");

static struct {
	long offset;
	char name[256];
} marks[MARKS_MAX];

static struct dirent *next(DIR *dir)
{
	struct dirent *d;

	errno = 0;
	d = readdir(dir);
	if (errno)
		err(1, "readdir");
	return d;
}

static void seek_to_marks(DIR *dir, int count)
{
	while (count--) {
		struct dirent *d;

		seekdir(dir, marks[count].offset);
		d = next(dir);
		if (!d || strcmp(d->d_name, marks[count].name))
			errx(1, "offset %ld no longer leads to %s", marks[count].offset,
			     marks[count].name);
	}
}

int main(int argc, char **argv)
{
	DIR *dir = argc == 2 ? opendir(argv[1]) : NULL, *other = dir ? opendir(argv[1]) : NULL;
	int entries = 0, count = 0;

	if (!other)
		err(2, "usage: names-list32 DIR");
	for (;; entries++) {
		long offset = telldir(dir);
		struct dirent *d = next(dir);

		if (!d)
			break;
		if (entries % STRIDE || count == MARKS_MAX)
			continue;
		marks[count].offset = offset;
		snprintf(marks[count++].name, sizeof(marks[0].name), "%s", d->d_name);
	}
	seek_to_marks(dir, count);
	seek_to_marks(other, count);
	printf("%d\n", entries);
	return closedir(dir) || closedir(other);
}
