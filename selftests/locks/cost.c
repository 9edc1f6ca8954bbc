// SPDX-License-Identifier: GPL-2.0
/*
 * lock-cost ranges|queue|spread COUNT FILE OTHER [PID]...
 *
 * Prints how long COUNT locks take. FILE and OTHER are one file on two mounts.
 * The PIDs are the daemons and the server, whose use of the processor is measured
 * while the waiters wait.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define IDLE_S		2
#define STACK_SIZE	(128 << 10)

#define must(condition) \
	((condition) ? (void)0 : err(1, "%s:%d: failed: %s", __FILE__, __LINE__, #condition))

struct waiter {
	pthread_t thread;
	int fd;
	long byte;
};

static sem_t started, served, may_end;
static char **pids;
static int holder, other;

static double seconds(clockid_t clock)
{
	struct timespec t;

	must(!clock_gettime(clock, &t));
	return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static double used_by_daemons(void)
{
	double used = 0;
	clockid_t clock;

	for (char **pid = pids; *pid; pid++) {
		must(!clock_getcpuclockid((pid_t)strtol(*pid, NULL, 10), &clock));
		used += seconds(clock);
	}
	return used;
}

/* Prints the time since the last call. */
static void lap(const char *name)
{
	static double last;
	double now = seconds(CLOCK_MONOTONIC);

	if (name)
		printf("  %s %.3f s", name, now - last);
	last = now;
}

static int lock(int fd, int command, short type, long start, long len)
{
	return fcntl(fd, command, &(struct flock){ .l_type = type, .l_start = start, .l_len = len });
}

static void time_ranges(long count)
{
	lap(NULL);
	for (long i = 0; i < count; i++)
		must(!lock(holder, F_SETLK, F_WRLCK, 2 * i, 1));
	lap("lock");
	must(lock(other, F_SETLK, F_RDLCK, 2 * count - 2, 1));
	for (long i = 0; i < count; i++)
		must(!lock(holder, F_SETLK, F_UNLCK, 2 * i, 1));
	lap("unlock");
	must(!lock(other, F_SETLK, F_WRLCK, 0, 0));
}

static void *wait_for_lock(void *arg)
{
	const struct waiter *w = arg;

	sem_post(&started);
	must(!lock(w->fd, F_OFD_SETLKW, F_WRLCK, w->byte, 1));
	must(!lock(w->fd, F_OFD_SETLK, F_UNLCK, w->byte, 1));
	sem_post(&served);
	sem_wait(&may_end);
	return NULL;
}

/* With @spread each waits for a byte of its own, and those are unlocked one by one. */
static void time_waiters(long count, const char *path, int spread)
{
	struct waiter *waiters = calloc(count, sizeof(*waiters));
	pthread_attr_t attr;
	double used;

	must(waiters && !pthread_attr_init(&attr) && !pthread_attr_setstacksize(&attr, STACK_SIZE));
	must(!lock(other, F_SETLK, F_WRLCK, 0, 0));
	for (long i = 0; i < count; i++) {
		waiters[i] = (struct waiter){ .fd = open(path, O_RDWR), .byte = spread ? i : 0 };
		must(waiters[i].fd >= 0);
	}

	lap(NULL);
	for (long i = 0; i < count; i++) {
		must(!pthread_create(&waiters[i].thread, &attr, wait_for_lock, &waiters[i]));
		sem_wait(&started);
		/* This takes about as long as the waiter needs to reach the server. */
		must(lock(holder, F_SETLK, F_WRLCK, 0, 1));
	}
	lap("queue");

	sleep(1);
	used = used_by_daemons();
	sleep(IDLE_S);
	printf("  idle %.3f%%", (used_by_daemons() - used) / IDLE_S * 100);

	lap(NULL);
	for (long i = 0; i < count; i++) {
		if (spread || !i)
			must(!lock(other, F_SETLK, F_UNLCK, i, 1));
		sem_wait(&served);
	}
	lap("serve");

	for (long i = 0; i < count; i++)
		sem_post(&may_end);
	for (long i = 0; i < count; i++)
		pthread_join(waiters[i].thread, NULL);
	free(waiters);
}

int main(int argc, char **argv)
{
	long count = argc < 5 ? 0 : strtol(argv[2], NULL, 10);

	if (count <= 0)
		errx(2, "usage: lock-cost ranges|queue|spread COUNT FILE OTHER [PID]...");
	pids = argv + 5;
	holder = open(argv[3], O_RDWR | O_CREAT, 0666);
	other = open(argv[4], O_RDWR);
	must(holder >= 0 && other >= 0);
	must(!sem_init(&started, 0, 0) && !sem_init(&served, 0, 0) && !sem_init(&may_end, 0, 0));

	printf("%-6s %6ld", argv[1], count);
	if (!strcmp(argv[1], "ranges"))
		time_ranges(count);
	else
		time_waiters(count, argv[3], !strcmp(argv[1], "spread"));
	printf("\n");
	return 0;
}
