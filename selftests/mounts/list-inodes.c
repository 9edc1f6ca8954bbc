// SPDX-License-Identifier: GPL-2.0
/* Prints each name in a folder with the inode number that readdir() gives it. */
#include <dirent.h>
#include <err.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	const struct dirent *entry;
	DIR *dir;

	if (argc != 2)
		errx(2, "usage: list-inodes FOLDER");
	dir = opendir(argv[1]);
	if (!dir)
		err(1, "%s", argv[1]);
	while ((entry = readdir(dir)))
		printf("%llu %s\n", (unsigned long long)entry->d_ino, entry->d_name);
	return closedir(dir);
}
