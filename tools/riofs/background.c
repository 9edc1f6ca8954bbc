// SPDX-License-Identifier: GPL-2.0
/*
 * The root control group is the one place that no service manager empties: not at a logout,
 * not when a unit stops, and at shutdown only after every service has stopped.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "background.h"
#include "common/escape.h"
#include "common/mounts.h"
#include "log.h"
#include "options.h"

int background_fork(void)
{
	int ready[2], status;
	pid_t child;
	char byte;

	child = pipe2(ready, O_CLOEXEC) ? -1 : fork();
	if (child < 0) {
		say("cannot start the daemon: %m");
		exit(EXIT_MOUNT);
	}
	close(ready[!!child]);
	if (!child)
		return ready[1];
	if (read(ready[0], &byte, 1) == 1) {
		if (byte)
			exit(0);
		say("the daemon did not start; the system log says why");
	} else if (waitpid(child, &status, 0) == child && WIFSIGNALED(status)) {
		say("the daemon died: %s", strsignal(WTERMSIG(status)));
	}
	exit(EXIT_MOUNT);
}

static bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool written = fd >= 0 && write(fd, text, strlen(text)) > 0;

	if (fd >= 0)
		close(fd);
	return written;
}

static void leave_control_groups(void)
{
	struct rio_mounts mounts;
	char path[PATH_MAX];

	rio_mounts_open(&mounts, RIO_OWN_MOUNTS);
	while (rio_mounts_next(&mounts)) {
		if (strncmp(mounts.type, "cgroup", 6) != 0 || strcmp(mounts.root, "/") != 0)
			continue;
		snprintf(path, sizeof(path), "%s/cgroup.procs", mounts.point);
		if (!write_file(path, "0"))
			say("cannot move to %s: %m; the mount will end with its maker's control group",
			    RIO_ESCAPED(path));
	}
	rio_mounts_close(&mounts);
}

void background_tell(int *ready, bool started)
{
	if (*ready < 0)
		return;
	if (write(*ready, &started, 1) < 0 && errno != EPIPE)
		say("cannot tell 'mount' how it went: %m");
	close(*ready);
	*ready = -1;
}

int background_enter(const char *mountpoint)
{
	int null;

	if (getsid(0) == getpid())
		return 0;
	null = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (null < 0 || setsid() < 0 || chdir("/") || setenv(SYSLOG_VARIABLE, "1", 1)) {
		say("cannot start the daemon: %m");
		return -1;
	}
	leave_control_groups();
	log_to_syslog(mountpoint);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(null);
	return 0;
}

void shield_from_oom(void)
{
	if (!write_file("/proc/self/oom_score_adj", "-1000"))
		say("cannot keep the OOM killer from the daemon: %m");
}
