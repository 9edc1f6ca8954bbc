// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <server/spawn.h>

#define ARGS_MAX	64
#define AWAIT_SECONDS	30

static void exec_testd(const char *options, int out)
{
	char *argv[ARGS_MAX] = { "rio-testd" };

	argv[1] = strtok(strdupa(options), " ");
	for (int i = 2; i < ARGS_MAX - 1 && argv[i - 1]; i++)
		argv[i] = strtok(NULL, " ");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(out, STDOUT_FILENO);
	execvp(argv[0], argv);
	warn("%s", argv[0]);
	_exit(127);
}

pid_t testd_start(const char *options)
{
	char line[16];
	int fds[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) || (pid = fork()) < 0)
		err(1, "cannot start rio-testd");
	if (!pid)
		exec_testd(options, fds[1]);
	close(fds[1]);
	if (read(fds[0], line, sizeof(line)) <= 0)
		errx(1, "rio-testd %s ended at once", options);
	close(fds[0]);
	return pid;
}

int testd_stop(pid_t pid, int signal)
{
	int status;

	if (kill(pid, signal) || kill(pid, SIGCONT) || waitpid(pid, &status, 0) != pid)
		err(1, "cannot stop rio-testd");
	return status;
}

void testd_freeze(pid_t pid)
{
	if (kill(pid, SIGSTOP) || waitpid(pid, NULL, WUNTRACED) != pid)
		err(1, "cannot freeze rio-testd");
}

uint64_t testd_counter(pid_t pid, const char *name)
{
	struct sockaddr_un addr = { .sun_family = AF_UNIX };
	int len = sprintf(addr.sun_path + 1, "rio-testd.%d", pid);
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	char found[64];
	uint64_t value;
	FILE *in;

	if (fd < 0 ||
	    connect(fd, (void *)&addr, offsetof(struct sockaddr_un, sun_path) + 1 + len) ||
	    !(in = fdopen(fd, "r")))
		err(1, "cannot ask rio-testd for %s", name);
	while (fscanf(in, "%63s %" SCNu64, found, &value) == 2)
		if (!strcmp(found, name)) {
			fclose(in);
			return value;
		}
	errx(1, "rio-testd has no counter %s", name);
}

bool testd_await(pid_t pid, const char *name, uint64_t min, uint64_t max)
{
	time_t end = time(NULL) + AWAIT_SECONDS * strtol(getenv("RIO_SLOWDOWN") ?: "1", NULL, 10);
	uint64_t value;

	while ((value = testd_counter(pid, name)) < min || value > max) {
		if (time(NULL) > end) {
			warnx("%s stayed at %" PRIu64 ", outside %" PRIu64 " to %" PRIu64, name,
			      value, min, max);
			return false;
		}
		usleep(20000);
	}
	return true;
}
