// SPDX-License-Identifier: GPL-2.0
/*
 * bench-pause DIR COUNT COMMAND...: makes the kernel know the files 1 to COUNT of DIR. While
 * each shell command runs, it opens one again and again, and prints the longest that that took.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_ms(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec * 1e3 + (double)t.tv_nsec / 1e6;
}

/* An open for writing is never answered from a cache. */
static double time_open(int dir)
{
	double start = now_ms();
	int fd = openat(dir, "1", O_WRONLY);

	if (fd < 0 || close(fd))
		err(1, "cannot open the first file");
	return now_ms() - start;
}

static double longest_during(int dir, char *command)
{
	char *argv[] = { "bash", "-c", command, NULL };
	double longest = 0;
	int status;
	pid_t pid;

	if (posix_spawnp(&pid, "bash", NULL, NULL, argv, environ))
		errx(1, "cannot run bash");
	while (!waitpid(pid, &status, WNOHANG)) {
		double ms = time_open(dir);

		longest = MAX(longest, ms);
		usleep(1000);
	}
	if (status)
		errx(1, "'%s' has failed", command);
	return longest;
}

/* Another process holds the descriptors, so that no command has to close them. */
static pid_t hold_files(int dir, long count)
{
	struct rlimit limit = { count + 64, count + 64 };
	int ready[2];
	char name[32];
	pid_t holder;

	if (pipe(ready))
		err(1, "pipe");
	holder = fork();
	if (holder) {
		close(ready[1]);
		if (read(ready[0], name, 1) != 1)
			exit(1);
		return holder;
	}
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || setrlimit(RLIMIT_NOFILE, &limit))
		err(1, "cannot hold %ld files", count);
	for (long i = 1; i <= count; i++) {
		snprintf(name, sizeof(name), "%ld", i);
		if (openat(dir, name, O_PATH) < 0)
			err(1, "%s", name);
	}
	if (write(ready[1], "", 1) == 1)
		pause();
	exit(1);
}

int main(int argc, char **argv)
{
	int dir = argc > 3 ? open(argv[1], O_PATH | O_CLOEXEC) : -1;
	pid_t holder;

	if (dir < 0)
		errx(2, "usage: bench-pause DIR COUNT COMMAND...");
	holder = hold_files(dir, strtol(argv[2], NULL, 10));
	for (int i = 3; i < argc; i++)
		printf("%.0f ms: %s\n", longest_during(dir, argv[i]), argv[i]);
	return kill(holder, SIGKILL) || waitpid(holder, NULL, 0) < 0;
}
