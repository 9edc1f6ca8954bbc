// SPDX-License-Identifier: GPL-2.0
/*
 * Finds programs that use rio and have been stopped, for instance by SIGSTOP. None of their calls
 * is stuck, so the module reports nothing, but everyone who waits for them hangs.
 */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "rioctl.h"

/* Following a descriptor's link could lead into a dead mount, so only its text is read. */
static bool has_device_open(int pid)
{
	char pattern[32], link[sizeof(RIO_DEV_PATH)];
	bool found = false;
	glob_t fds;

	snprintf(pattern, sizeof(pattern), "/proc/%d/fd/*", pid);
	glob(pattern, GLOB_NOSORT, NULL, &fds);
	for (size_t i = 0; !found && i < fds.gl_pathc; i++)
		found = readlink(fds.gl_pathv[i], link, sizeof(link)) == sizeof(link) - 1 &&
			!memcmp(link, RIO_DEV_PATH, sizeof(link) - 1);
	globfree(&fds);
	return found;
}

static bool is_stopped(const char *folder, struct stopped_process *process)
{
	char line[128], *start, *end;

	read_line(line, sizeof(line), "%s/stat", folder);
	start = strchr(line, '(');
	end = strrchr(line, ')');
	if (!start || !end || (strncmp(end, ") T", 3) && strncmp(end, ") t", 3)))
		return false;
	*end = '\0';
	process->pid = (int)strtol(line, NULL, 10);
	snprintf(process->name, sizeof(process->name), "%s", start + 1);
	return true;
}

size_t find_stopped(struct stopped_process **processes)
{
	struct stopped_process process;
	size_t count = 0;
	glob_t folders;

	*processes = NULL;
	glob("/proc/[0-9]*", 0, NULL, &folders);
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		if (is_stopped(folders.gl_pathv[i], &process) && has_device_open(process.pid)) {
			*processes = resize(*processes, count + 1, sizeof(process));
			(*processes)[count++] = process;
		}
	}
	globfree(&folders);
	return count;
}
