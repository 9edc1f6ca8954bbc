// SPDX-License-Identifier: GPL-2.0
/*
 * A process with one open file, for shell tests. Each line of input is a command
 * with up to three words, and gets one line: "ok", a value, or an errno's name.
 * SIGUSR1 has a handler, which does not restart system calls.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORD_MAX	256

static int fd = -1;
static char word[3][WORD_MAX];
static char answer[WORD_MAX];

static long number(int i)
{
	return strtol(word[i], NULL, 0);
}

static int has(int i, char letter, int value)
{
	return strchr(word[i], letter) ? value : 0;
}

/* open PATH LETTERS: for reading and writing, unless r or w says which. */
static long do_open(void)
{
	int access = has(1, 'r', 1) ? O_RDONLY : has(1, 'w', 1) ? O_WRONLY : O_RDWR;

	fd = open(word[0], access | has(1, 'c', O_CREAT) | has(1, 'a', O_APPEND), 0666);
	return fd;
}

static long do_close(void)
{
	return close(fd);
}

static long do_fsync(void)
{
	return fsync(fd);
}

/* write OFFSET TEXT [TIMES] */
static long do_write(void)
{
	size_t len = strlen(word[1]);

	for (long i = 0; i < (number(2) ?: 1); i++)
		if (pwrite(fd, word[1], len, number(0) + i * (long)len) != (ssize_t)len)
			return -1;
	return 0;
}

/* store OFFSET TEXT: through a mapping, which stays. */
static long do_store(void)
{
	size_t len = strlen(word[1]);
	char *map = mmap(NULL, number(0) + len, PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		return -1;
	memcpy(map + number(0), word[1], len);
	return 0;
}

/* seek-data OFFSET */
static long do_seek_data(void)
{
	off_t found = lseek(fd, number(0), SEEK_DATA);

	return found < 0 ? -1 : sprintf(answer, "%ld", (long)found);
}

/* read OFFSET: up to the end of the file or the line. */
static long do_read(void)
{
	ssize_t n = pread(fd, answer, sizeof(answer) - 1, number(0));

	answer[n < 0 ? 0 : n] = '\0';
	answer[strcspn(answer, "\n")] = '\0';
	return n;
}

/* copy PATH: gives the number of bytes. Unlike cp, it does not ask for the size first. */
static long do_copy(void)
{
	int to = creat(word[0], 0666);
	ssize_t n = to < 0 ? -1 : copy_file_range(fd, NULL, to, NULL, 1 << 20, 0);

	return n < 0 || close(to) ? -1 : sprintf(answer, "%zd", n);
}

static long do_size(void)
{
	struct stat st;

	return fstat(fd, &st) ?: sprintf(answer, "%ld", (long)st.st_size);
}

/* TYPE START LENGTH, where TYPE is r, w or u. */
static long lock_with(int command, struct flock *lock)
{
	*lock = (struct flock){
		.l_type = has(0, 'r', 1) ? F_RDLCK : has(0, 'w', 1) ? F_WRLCK : F_UNLCK,
		.l_start = number(1),
		.l_len = number(2),
	};
	return fcntl(fd, command, lock);
}

static long do_lock(void)
{
	return lock_with(F_SETLK, &(struct flock){});
}

static long do_lock_wait(void)
{
	return lock_with(F_SETLKW, &(struct flock){});
}

static long do_lock_ofd(void)
{
	return lock_with(F_OFD_SETLK, &(struct flock){});
}

static long do_lock_test(void)
{
	struct flock lock;

	if (lock_with(F_GETLK, &lock))
		return -1;
	if (lock.l_type == F_UNLCK)
		return sprintf(answer, "free");
	return sprintf(answer, "%c %ld %ld", lock.l_type == F_RDLCK ? 'r' : 'w', (long)lock.l_start,
		       (long)lock.l_len);
}

static long do_flock(void)
{
	return flock(fd, LOCK_NB | has(0, 'r', LOCK_SH) | has(0, 'w', LOCK_EX) | has(0, 'u', LOCK_UN));
}

static const struct command {
	const char *name;
	long (*run)(void);
} commands[] = {
	{ "open", do_open },
	{ "close", do_close },
	{ "fsync", do_fsync },
	{ "write", do_write },
	{ "store", do_store },
	{ "seek-data", do_seek_data },
	{ "read", do_read },
	{ "copy", do_copy },
	{ "size", do_size },
	{ "lock", do_lock },
	{ "lock-wait", do_lock_wait },
	{ "lock-ofd", do_lock_ofd },
	{ "lock-test", do_lock_test },
	{ "flock", do_flock },
	{}
};

static long run(const char *line)
{
	char name[WORD_MAX] = "";

	memset(word, 0, sizeof(word));
	sprintf(answer, "ok");
	sscanf(line, "%255s %255s %255s %255s", name, word[0], word[1], word[2]);
	for (const struct command *c = commands; c->name; c++)
		if (!strcmp(c->name, name))
			return c->run();
	errno = ENOSYS;
	return -1;
}

static void note(int signal)
{
	(void)signal;
}

int main(void)
{
	char line[4 * WORD_MAX];

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = note }, NULL);
	setlinebuf(stdout);
	for (;;) {
		if (fgets(line, sizeof(line), stdin))
			puts(run(line) < 0 ? strerrorname_np(errno) : answer);
		else if (feof(stdin) || errno != EINTR)
			return 0;
	}
}
