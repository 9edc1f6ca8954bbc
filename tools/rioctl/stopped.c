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

bool process_read(int pid, struct process *process)
{
	char line[128], *start, *end;

	read_line(line, sizeof(line), "/proc/%d/stat", pid);
	start = strchr(line, '(');
	end = strrchr(line, ')');
	if (!start || !end || strlen(end) < 4 || end[2] == 'Z')
		return false;
	process->pid = pid;
	process->parent = (int)strtol(end + 3, NULL, 10);
	process->stopped = end[2] == 'T';
	process->traced = end[2] == 't';
	*end = '\0';
	snprintf(process->name, sizeof(process->name), "%s", start + 1);
	return true;
}

size_t find_stopped(struct process **processes)
{
	struct process process;
	size_t count = 0;
	glob_t folders;

	*processes = NULL;
	glob("/proc/[0-9]*", 0, NULL, &folders);
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		int pid = (int)strtol(folders.gl_pathv[i] + strlen("/proc/"), NULL, 10);

		if (process_read(pid, &process) && (process.stopped || process.traced) &&
		    has_device_open(pid)) {
			*processes = resize(*processes, count + 1, sizeof(process));
			(*processes)[count++] = process;
		}
	}
	globfree(&folders);
	return count;
}
