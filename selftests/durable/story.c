// SPDX-License-Identifier: GPL-2.0
/*
 * The model: close() vouches for a file's data and size, fsync() for its mode
 * too, and a folder's fsync() for its names. A later change takes the promise
 * back, and a failure means that there will be no more about that thing.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "story.h"

#define USER		1000
#define NAMES		5
#define OLD_FILES	3
#define STEPS_MAX	10
#define FILES_MAX	(OLD_FILES + STEPS_MAX)
#define LARGEST		(40 << 10)

struct file {
	int fd;
	ino_t ino;
	mode_t mode;
	size_t size;
	bool data_vouched, mode_vouched, failed;
	struct file_handle *handle;	/* of an old file */
	char data[LARGEST];
};

struct story {
	unsigned int number, steps_left, nr_files;
	int dir;
	struct file *names[NAMES];
	bool names_vouched, names_failed;
	bool astray;			/* a name led to another file than the model's */
	struct file files[FILES_MAX];
	char log[2048];
};

const char *mount_path, *export_path;
struct tally tally;

static const char *const names[NAMES] = { "a", "b", "c", "d", "e" };

static int open_folder(const char *top, const struct story *s)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%u", top, s->number);
	fd = open(path, O_RDONLY | O_DIRECTORY);
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void fill(struct file *f, size_t from, size_t len)
{
	if (from > f->size)
		memset(f->data + f->size, 0, from - f->size);
	memset(f->data + from, (int)(1 + random() % 255), len);
	if (from + len > f->size)
		f->size = from + len;
}

static struct file *add_file(struct story *s, int name)
{
	struct file *f = &s->files[s->nr_files++];

	f->fd = -1;
	f->mode = 0600;
	s->names[name] = f;
	return f;
}

static ino_t ino_of(int fd)
{
	struct stat st;

	return fd < 0 || fstat(fd, &st) ? 0 : st.st_ino;
}

static void prepare_file(struct story *s, int dir, int name)
{
	int fd = openat(dir, names[name], O_WRONLY | O_CREAT, 0600), mount_id;
	struct file *f = add_file(s, name);

	fill(f, 0, LARGEST / 2 + random() % (LARGEST / 2));
	f->ino = ino_of(fd);
	f->handle = calloc(1, sizeof(*f->handle) + MAX_HANDLE_SZ);
	if (!f->handle)
		err(1, "calloc");
	f->handle->handle_bytes = MAX_HANDLE_SZ;
	if (fd < 0 || write(fd, f->data, f->size) < 0 || fchown(fd, USER, USER) ||
	    name_to_handle_at(fd, "", f->handle, &mount_id, AT_EMPTY_PATH) || close(fd))
		err(1, "cannot prepare a file");
}

struct story *story_prepare(void)
{
	static unsigned int count;
	struct story *s = calloc(1, sizeof(*s));
	char path[PATH_MAX];
	int dir;

	if (!s)
		err(1, "calloc");
	s->number = ++count;
	s->steps_left = 1 + random() % STEPS_MAX;
	s->dir = -1;
	snprintf(path, sizeof(path), "%s/%u", export_path, s->number);
	if (mkdir(path, 0755) || chown(path, USER, USER))
		err(1, "%s", path);
	dir = open_folder(export_path, s);
	for (int name = 0; name < OLD_FILES; name++)
		prepare_file(s, dir, name);
	close(dir);
	return s;
}

/* Logs a system call on the file or the name with that number. Returns whether it worked. */
static bool did(struct story *s, const char *what, long which, long ret)
{
	size_t len = strlen(s->log);

	snprintf(s->log + len, sizeof(s->log) - len, " %s(%ld)%s", what, which,
		 ret < 0 ? strerrorname_np(errno) : "");
	tally.refused += ret < 0;
	return ret >= 0;
}

static bool did_to_file(struct story *s, const char *what, struct file *f, long ret)
{
	f->failed |= !did(s, what, f - s->files, ret);
	return !f->failed;
}

static void close_file(struct story *s, struct file *f)
{
	f->data_vouched = did_to_file(s, "close", f, close(f->fd));
	f->fd = -1;
}

static void sync_names(struct story *s)
{
	s->names_failed |= !did(s, "fsyncdir", 0, fsync(s->dir));
	s->names_vouched = !s->names_failed;
}

static void open_file(struct story *s, int name)
{
	bool creates = !s->names[name], truncates = random() % 2;
	struct file *f = s->names[name] ?: add_file(s, name);
	int flags = creates ? O_CREAT | O_EXCL : truncates ? O_TRUNC : 0;

	f->fd = openat(s->dir, names[name], O_RDWR | flags, 0600);
	f->size = flags ? 0 : f->size;
	f->data_vouched = false;
	s->names_vouched &= !creates;
	if (creates)
		f->ino = ino_of(f->fd);
	if (!did_to_file(s, creates ? "create" : flags ? "open-trunc" : "open", f, f->fd) ||
	    ino_of(f->fd) != f->ino)
		s->astray = true;
}

static void change_file(struct story *s, struct file *f)
{
	size_t from = random() % (LARGEST / 2), len = 1 + random() % (LARGEST / 2);

	switch (random() % 8) {
	case 0:
		fill(f, from, 0);
		f->size = from;
		f->data_vouched = false;
		did_to_file(s, "truncate", f, ftruncate(f->fd, (off_t)from));
		break;
	case 1:
	case 2:
		f->mode = 0600 | (random() & 0177);
		f->mode_vouched = false;
		did_to_file(s, "chmod", f, fchmod(f->fd, f->mode));
		break;
	case 3:
		f->data_vouched = did_to_file(s, "fsync", f, fsync(f->fd));
		f->mode_vouched = f->data_vouched;
		break;
	case 4:
		close_file(s, f);
		break;
	default:
		fill(f, from, len);
		f->data_vouched = false;
		did_to_file(s, "write", f,
			    pwrite(f->fd, f->data + from, len, (off_t)from) == (ssize_t)len ? 0 : -1);
	}
}

static void change_name(struct story *s, int from)
{
	int to = (int)(from + 1 + random() % (NAMES - 1)) % NAMES;
	struct file *f = s->names[from];
	bool ok;

	if (!s->names[to] && random() % 2) {
		ok = did(s, "link", from * 10 + to, linkat(s->dir, names[from], s->dir, names[to], 0));
		s->names[to] = f;
	} else if (s->names[to] != f && random() % 4) {
		ok = did(s, "rename", from * 10 + to, renameat(s->dir, names[from], s->dir, names[to]));
		s->names[to] = f;
		s->names[from] = NULL;
	} else {
		ok = did(s, "unlink", from, unlinkat(s->dir, names[from], 0));
		s->names[from] = NULL;
	}
	s->names_vouched = false;
	s->names_failed |= !ok;
}

static void end_story(struct story *s)
{
	for (struct file *f = s->files; f < s->files + s->nr_files; f++) {
		if (f->fd >= 0 && random() % 2)
			f->mode_vouched = did_to_file(s, "fsync", f, fsync(f->fd));
		if (f->fd >= 0)
			close_file(s, f);
	}
	if (random() % 4)
		sync_names(s);
	close(s->dir);
}

static bool step_as_user(struct story *s)
{
	int name = (int)(random() % NAMES);
	struct file *f = s->names[name];

	if (s->dir < 0)
		s->dir = open_folder(mount_path, s);
	if (!s->steps_left-- || s->astray) {
		end_story(s);
		return false;
	}
	if (f && random() % 3 == 0) {
		change_name(s, name);
	} else if (random() % 16 == 0) {
		sync_names(s);
	} else {
		if (!f || f->fd < 0)
			open_file(s, name);
		if (!s->astray)
			change_file(s, s->names[name]);
	}
	return true;
}

bool story_step(struct story *s)
{
	bool goes_on;

	tally.steps++;
	setfsgid(USER);
	setfsuid(USER);
	goes_on = step_as_user(s);
	setfsuid(0);
	setfsgid(0);
	return goes_on;
}

static void expect(const struct story *s, bool kept, const char *what, long which)
{
	if (!kept)
		errx(1, "lost %s %ld in folder %u, after:%s", what, which, s->number, s->log);
	tally.checked++;
}

static void check_file(const struct story *s, const struct file *f, int fd)
{
	static char found[LARGEST + 1];
	struct stat st;

	if (f->data_vouched)
		expect(s, read(fd, found, sizeof(found)) == (ssize_t)f->size &&
		       !memcmp(found, f->data, f->size), "the data of file", f - s->files);
	if (f->mode_vouched)
		expect(s, !fstat(fd, &st) && (st.st_mode & ALLPERMS) == f->mode,
		       "the mode of file", f - s->files);
}

static void check_name(const struct story *s, int dir, int name)
{
	int fd = openat(dir, names[name], O_RDONLY);
	const struct file *f = s->names[name];

	expect(s, ino_of(fd) == (f ? f->ino : 0), "name", name);
	if (fd < 0)
		return;
	if (f)
		check_file(s, f, fd);
	close(fd);
}

void story_check(struct story *s)
{
	int dir = open_folder(export_path, s);

	for (int name = 0; s->names_vouched && !s->astray && name < NAMES; name++)
		check_name(s, dir, name);
	/* Whatever became of their names, old files can be found while they exist. */
	for (struct file *f = s->files; f < s->files + OLD_FILES; f++) {
		int fd = open_by_handle_at(dir, f->handle, O_RDONLY);
		struct stat st;

		free(f->handle);
		if (fd < 0)
			continue;
		if (!s->astray && !fstat(fd, &st) && st.st_nlink)
			check_file(s, f, fd);
		close(fd);
	}
	for (int name = 0; name < NAMES; name++)
		unlinkat(dir, names[name], 0);
	close(dir);
	free(s);
}
