// SPDX-License-Identifier: GPL-2.0
/*
 * A process with an open file, for shell tests. Each line of input is a command
 * with up to three words, and gets one line: "ok", a value, or an errno's name.
 * SIGUSR1 has a handler, which does not restart system calls.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORD_MAX	256
#define CROWD_MAX	256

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

	fd = open(word[0], access | has(1, 'c', O_CREAT) | has(1, 'a', O_APPEND) |
		  has(1, 'd', O_DIRECT), 0666);
	return fd;
}

static long do_close(void)
{
	return close(fd);
}

/* Puts the descriptor aside, and goes on with the one that was put aside before. */
static long do_swap(void)
{
	static int aside = -1;
	int other = aside;

	aside = fd;
	fd = other;
	return 0;
}

/* reopen PATH LETTERS: so quickly that the kernel reuses its struct file. */
static long do_reopen(void)
{
	return do_close() ?: do_open();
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

/* fill MIB: writes that many zeroes at the start. */
static long do_fill(void)
{
	static char zeroes[1 << 20];

	for (long i = 0; i < number(0); i++)
		if (pwrite(fd, zeroes, sizeof(zeroes), i << 20) != sizeof(zeroes))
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

/* load LENGTH: the file's start, through a mapping, for which FUSE asks for no attributes. */
static long do_load(void)
{
	char *map = mmap(NULL, number(0), PROT_READ, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		return -1;
	snprintf(answer, sizeof(answer), "%.*s", (int)number(0), map);
	return munmap(map, number(0));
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

static long do_truncate(void)
{
	return ftruncate(fd, number(0));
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

static long do_lock_ofd_wait(void)
{
	return lock_with(F_OFD_SETLKW, &(struct flock){});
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

static int flock_operation(void)
{
	return has(0, 'r', LOCK_SH) | has(0, 'w', LOCK_EX) | has(0, 'u', LOCK_UN);
}

static long do_flock(void)
{
	return flock(fd, flock_operation() | LOCK_NB);
}

static long do_flock_wait(void)
{
	return flock(fd, flock_operation());
}

static struct {
	pthread_t threads[CROWD_MAX];
	int fds[CROWD_MAX];
	long size;
	sem_t started;
} crowd;

static void *wait_in_crowd(void *arg)
{
	struct flock lock = { .l_type = F_WRLCK, .l_len = 1 };
	int own = *(int *)arg, err;

	sem_post(&crowd.started);
	err = fcntl(own, F_OFD_SETLKW, &lock);
	return close(own) || err ? arg : NULL;
}

/* crowd PATH COUNT: threads that each wait for byte 0, and close when they have it. */
static long do_crowd(void)
{
	sem_init(&crowd.started, 0, 0);
	for (crowd.size = 0; crowd.size < number(1) && crowd.size < CROWD_MAX; crowd.size++) {
		int *own = &crowd.fds[crowd.size];

		*own = open(word[0], O_RDWR);
		if (*own < 0 || pthread_create(&crowd.threads[crowd.size], NULL, wait_in_crowd, own))
			return -1;
		sem_wait(&crowd.started);
	}
	return 0;
}

/* Gives how many of them got the lock. */
static long do_join(void)
{
	int served = 0;
	void *failed;

	while (crowd.size)
		served += !pthread_join(crowd.threads[--crowd.size], &failed) && !failed;
	return sprintf(answer, "%d", served);
}

/* hold TID: stops one thread of another process, until let-go TID. */
static long do_hold(void)
{
	pid_t tid = (pid_t)number(0);

	return ptrace(PTRACE_SEIZE, tid, 0, 0) ?: ptrace(PTRACE_INTERRUPT, tid, 0, 0) ?:
	       waitpid(tid, NULL, __WALL);
}

static long do_let_go(void)
{
	return ptrace(PTRACE_DETACH, (pid_t)number(0), 0, 0);
}

static const struct command {
	const char *name;
	long (*run)(void);
} commands[] = {
	{ "open", do_open },
	{ "close", do_close },
	{ "swap", do_swap },
	{ "reopen", do_reopen },
	{ "fsync", do_fsync },
	{ "write", do_write },
	{ "fill", do_fill },
	{ "store", do_store },
	{ "load", do_load },
	{ "seek-data", do_seek_data },
	{ "read", do_read },
	{ "copy", do_copy },
	{ "size", do_size },
	{ "truncate", do_truncate },
	{ "lock", do_lock },
	{ "lock-wait", do_lock_wait },
	{ "lock-ofd", do_lock_ofd },
	{ "lock-ofd-wait", do_lock_ofd_wait },
	{ "lock-test", do_lock_test },
	{ "flock", do_flock },
	{ "flock-wait", do_flock_wait },
	{ "crowd", do_crowd },
	{ "join", do_join },
	{ "hold", do_hold },
	{ "let-go", do_let_go },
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
