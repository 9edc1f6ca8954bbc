// SPDX-License-Identifier: GPL-2.0
/*
 * Changes a few names in one folder, and checks each result and the folder against a model.
 *
 * After a crash of the daemon, a change that cannot be recognized may fail with EIO. It must
 * then have been made whole or not at all.
 */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "soak.h"

#define NAMES	6

enum change { CREATE, MKDIR, SYMLINK, LINK, REMOVE, RENAME, EXCHANGE, CHANGES };

/* What a name leads to: nothing, a folder, or a file or a link that holds its number. */
struct thing {
	mode_t type;
	unsigned long number;
};

static const char * const names[NAMES] = { "a", "b", "c", "d", "e", "f" };
static struct thing model[NAMES];
static unsigned long last_number;
static bool cannot_exchange;

static struct thing look(const char *name)
{
	char text[32] = "";
	struct stat st;
	int fd;

	if (lstat(name, &st)) {
		if (errno != ENOENT)
			err(1, "lstat of %s", name);
		return (struct thing){};
	}
	if (S_ISLNK(st.st_mode) && readlink(name, text, sizeof(text) - 1) < 0)
		err(1, "readlink of %s", name);
	if (S_ISREG(st.st_mode)) {
		fd = open(name, O_RDONLY);
		if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0 || close(fd))
			err(1, "read of %s", name);
	}
	return (struct thing){ st.st_mode & S_IFMT, strtoul(text, NULL, 10) };
}

static bool same(struct thing a, struct thing b)
{
	return a.type == b.type && a.number == b.number;
}

static bool folder_is(const struct thing *things)
{
	DIR *folder = opendir(".");
	int count = -2;

	if (!folder)
		err(1, "opendir");
	for (errno = 0; readdir(folder);)
		count++;
	if (errno || closedir(folder))
		err(1, "readdir");
	for (int i = 0; i < NAMES; i++) {
		if (!same(look(names[i]), things[i]))
			return false;
		count -= !!things[i].type;
	}
	return !count;
}

/* Returns the error that the change must give, or 0 and its outcome in @next. */
static int predict(enum change change, int from, int to, struct thing *next)
{
	struct thing source = model[from], target = model[to];

	if (change >= LINK && !source.type)
		return ENOENT;
	if (change <= LINK && target.type)
		return EEXIST;
	if (change == LINK && source.type == S_IFDIR)
		return EPERM;
	if (change == EXCHANGE && !target.type)
		return ENOENT;
	if (change == RENAME && target.type && (source.type == S_IFDIR) != (target.type == S_IFDIR))
		return source.type == S_IFDIR ? ENOTDIR : EISDIR;
	/* Two links of one file. */
	if (change == RENAME && source.type != S_IFDIR && same(source, target))
		return 0;

	if (change == MKDIR)
		next[to] = (struct thing){ S_IFDIR, 0 };
	else if (change < LINK)
		next[to] = (struct thing){ change == CREATE ? S_IFREG : S_IFLNK, last_number };
	else if (change != REMOVE)
		next[to] = source;
	if (change > LINK)
		next[from] = change == EXCHANGE ? target : (struct thing){};
	return 0;
}

static int fill(const char *name, int flags, const char *text)
{
	int fd = open(name, O_WRONLY | flags, 0644);

	if (fd >= 0 && (write(fd, text, strlen(text)) < 0 || close(fd)))
		err(1, "write to %s", name);
	return fd;
}

static int make(enum change change, const char *from, const char *to, bool folder, const char *text)
{
	switch (change) {
	case CREATE:
		return fill(to, O_CREAT | O_EXCL, text);
	case MKDIR:
		return mkdir(to, 0755);
	case SYMLINK:
		return symlink(text, to);
	case LINK:
		return link(from, to);
	case REMOVE:
		return folder ? rmdir(from) : unlink(from);
	default:
		return renameat2(AT_FDCWD, from, AT_FDCWD, to, change == EXCHANGE ? RENAME_EXCHANGE : 0);
	}
}

/* Returns whether the outcome was left undecided. */
static bool step(struct journal *journal)
{
	static const enum change mix[] = {
		CREATE, MKDIR, SYMLINK, LINK, REMOVE, REMOVE, RENAME, RENAME, RENAME, EXCHANGE,
	};
	enum change change = mix[pick(journal, sizeof(mix) / sizeof(*mix) - cannot_exchange)];
	int from = (int)pick(journal, NAMES), to = (from + 1 + (int)pick(journal, NAMES - 1)) % NAMES;
	struct thing next[NAMES];
	int expected, error;
	bool undecided;
	char text[32];

	snprintf(text, sizeof(text), "%lu", ++last_number);
	memcpy(next, model, sizeof(next));
	expected = predict(change, from, to, next);
	error = make(change, names[from], names[to], model[from].type == S_IFDIR, text) < 0 ? errno : 0;
	undecided = error == EIO && !expected &&
		    (change == CREATE || change == MKDIR || change == EXCHANGE);
	if (error != expected && !undecided)
		errx(1, "change %d from %s to %s gave '%s', not '%s'", change, names[from], names[to],
		     strerror(error), strerror(expected));
	if (undecided && folder_is(model))
		return true;
	if (undecided && change == CREATE && fill(names[to], 0, text) < 0)
		err(1, "open of %s", names[to]);
	if ((undecided || !pick(journal, 8)) && !folder_is(next))
		errx(1, "the folder is wrong after change %d from %s to %s", change, names[from],
		     names[to]);
	memcpy(model, next, sizeof(model));
	return undecided;
}

void names_work(const char *journal_path, const char *folder, const char *on_server,
		unsigned int seed)
{
	struct journal *journal = journal_open(journal_path, 0, seed);
	unsigned long undecided = 0;
	struct statfs fs;

	if (mkdir(folder, 0755) || chdir(folder) || statfs(on_server, &fs))
		err(1, "%s", folder);
	cannot_exchange = fs.f_type == CEPH_SUPER_MAGIC;
	for (; !journal->stop; journal->progress++)
		undecided += step(journal);
	if (chdir(on_server) || !folder_is(model))
		errx(1, "%s is not what the changes should have made of it", on_server);
	printf("%lu changes of names, %lu undecided\n", last_number, undecided);
}
