// SPDX-License-Identifier: GPL-2.0
/* A process that locks, unlocks and closes at random, and keeps the model informed. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <sys/time.h>
#include <unistd.h>

#include "model.h"

#define WAIT_MAX_MS	60

static int self, fds[FILES];
static const char *root;

static int below(int limit)
{
	return (int)(random() % limit);
}

int open_file(const char *mount, int file)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%d", mount, file);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void start_view(int file)
{
	model->views[self][file].opened = model->lapses;
	model->views[self][file].excused = false;
	fds[file] = open_file(root, file);
}

/* Returns whether @result tells of a loss. */
static bool judge(int file, bool owed, int result, const char *call)
{
	if (result && (errno != EIO || !model_allows_loss(&model->views[self][file])))
		err(1, "actor %d: %s of file %d fails for no reason", self, call, file);
	if (owed && !result)
		errx(1, "two holders: actor %d is not told by %s of file %d", self, call, file);
	model->losses += !!result;
	return result;
}

/* A client that has not been in touch with the server cannot know. */
static void get_in_touch(int file)
{
	struct statfs unused;

	fstatfs(fds[file], &unused);
}

static void reopen(int file, bool told)
{
	bool owed = model_close(&model->views[self][file]) && !told;

	if (owed)
		get_in_touch(file);
	judge(file, owed, close(fds[file]), "close()");
	start_view(file);
}

static void check(int file)
{
	bool owed = model_owes(&model->views[self][file]);

	if (owed)
		get_in_touch(file);
	if (judge(file, owed, fsync(fds[file]), "fsync()"))
		reopen(file, true);
}

/* Closing any descriptor of a file drops the process's locks, and no others. */
static void close_a_copy(int file)
{
	int copy = dup(fds[file]);

	model_lower(&model->views[self][file], POSIX, 0, BYTES - 1, NONE);
	if (judge(file, false, close(copy), "close()"))
		reopen(file, true);
}

static void ring_every(int ms)
{
	struct timeval period = { .tv_usec = ms * 1000L };

	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

static int request(int fd, enum kind kind, int start, int end, enum type type, bool wait)
{
	static const int commands[][2] = { { F_SETLK, F_SETLKW }, { F_OFD_SETLK, F_OFD_SETLKW } };
	static const int operations[] = { LOCK_UN, LOCK_SH, LOCK_EX };
	static const short types[] = { F_UNLCK, F_RDLCK, F_WRLCK };
	struct flock lock = {
		.l_type = types[type],
		.l_start = start,
		.l_len = end == BYTES - 1 ? 0 : end - start + 1,
	};
	int result;

	if (wait)
		ring_every(1 + below(WAIT_MAX_MS));
	result = kind == FLOCK ? flock(fd, operations[type] | (wait ? 0 : LOCK_NB)) :
				 fcntl(fd, commands[kind][wait], &lock);
	result = result ? errno : 0;
	if (wait)
		ring_every(0);
	return result;
}

static void lock(int file, enum type type)
{
	struct view *view = &model->views[self][file];
	enum kind kind = below(KINDS);
	int start = kind == FLOCK ? 0 : below(BYTES);
	int end = kind == FLOCK ? 0 : start + below(BYTES - start) / (1 + below(2));
	unsigned int crashes = model->crashes, lapses = model->lapses;
	unsigned char before[BYTES];
	bool weakens;
	int result;

	memcpy(before, view->held[kind], BYTES);
	weakens = type == SHARED && memchr(before + start, EXCLUSIVE, end - start + 1);
	/* A flock() that changes its type may give up the lock first. */
	model_lower(view, kind, start, end, kind == FLOCK && before[0] < type ? NONE : type);

	result = request(fds[file], kind, start, end, type, type && !below(3));
	if (result && (!type || (result != EAGAIN && result != EINTR && result != EDEADLK)))
		errx(1, "actor %d: a lock fails with %s", self, strerrorname_np(result));
	model->grants += type && !result;
	model->refusals += !!result;

	/* A downgrade that a crash cuts off, and that then fails, may cost the write lock. */
	view->excused |= weakens && result && (crashes % 2 || crashes != model->crashes);
	if (!result)
		model_grant(self, file, kind, start, end, type, lapses);
	else if (kind != FLOCK)
		model_restore(self, file, kind, before);
	else if (weakens)
		reopen(file, false);
}

static void ring(int signal)
{
	(void)signal;
}

void actor_run(int actor, const char *mount, unsigned int seed)
{
	self = actor;
	root = mount;
	srandom(seed);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ring }, NULL);
	for (int file = 0; file < FILES; file++)
		start_view(file);

	while (!model->stop) {
		int file = below(FILES), dice = below(32);

		if (dice == 0 || model_owes(&model->views[self][file]))
			check(file);
		else if (dice < 3)
			reopen(file, false);
		else if (dice < 4)
			close_a_copy(file);
		else
			lock(file, dice < 14 ? NONE : dice < 24 ? SHARED : EXCLUSIVE);
		model->steps[self]++;
	}
	for (int file = 0; file < FILES; file++)
		reopen(file, false);
	exit(0);
}
