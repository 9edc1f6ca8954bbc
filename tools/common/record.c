// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A record is named after its session. Its first line has decimal numbers, in the order of
 * struct rio_record, with the mount namespace as the third. Readers ignore any further
 * numbers. The rest of the file is the options.
 */
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record.h"

#define PREFIX	RIO_RECORDS "/session-"
#define DRAFT	".new"

const char *rio_record_path(char path[RIO_RECORD_PATH_MAX], uint64_t session_id,
			    const char *suffix)
{
	snprintf(path, RIO_RECORD_PATH_MAX, PREFIX "%" PRIu64 "%s", session_id, suffix);
	return path;
}

static uint64_t own_namespace(void)
{
	struct stat st;

	return stat("/proc/self/ns/mnt", &st) ? 0 : st.st_ino;
}

int rio_record_write(uint64_t session_id, const struct rio_record *record)
{
	char draft[RIO_RECORD_PATH_MAX], path[RIO_RECORD_PATH_MAX];
	FILE *file = fopen(rio_record_path(draft, session_id, DRAFT), "we");

	if (!file)
		return -errno;
	fprintf(file, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %u %d %d %u %d %d\n%s",
		(uint64_t)record->dev, record->made_ns, own_namespace(), record->obstacle,
		record->daemon, record->supervisor, record->restarts, record->passthrough,
		record->outdated, record->options);
	return fclose(file) || rename(draft, rio_record_path(path, session_id, "")) ? -errno : 0;
}

bool rio_record_read(uint64_t session_id, struct rio_record *record)
{
	char path[RIO_RECORD_PATH_MAX], line[256], *at;
	FILE *file = fopen(rio_record_path(path, session_id, ""), "re");

	if (!file)
		return false;
	at = fgets(line, sizeof(line), file);
	if (at)
		record->options[fread(record->options, 1, sizeof(record->options) - 1, file)] = '\0';
	fclose(file);
	if (!at)
		return false;
	record->dev = strtoull(at, &at, 10);
	record->made_ns = strtoull(at, &at, 10);
	record->made_here = strtoull(at, &at, 10) == own_namespace();
	record->obstacle = strtoul(at, &at, 10);
	record->daemon = (pid_t)strtol(at, &at, 10);
	record->supervisor = (pid_t)strtol(at, &at, 10);
	record->restarts = strtoul(at, &at, 10);
	record->passthrough = strtoul(at, &at, 10);
	record->outdated = strtoul(at, &at, 10);
	return true;
}

uint64_t rio_record_find(dev_t dev, struct rio_record *record)
{
	struct rio_record other;
	uint64_t found = 0;
	glob_t paths;

	glob(PREFIX "*[0-9]", GLOB_NOSORT, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		uint64_t id = strtoull(paths.gl_pathv[i] + strlen(PREFIX), NULL, 10);

		if (rio_record_read(id, &other) && other.dev == dev &&
		    (!found || other.made_ns > record->made_ns)) {
			*record = other;
			found = id;
		}
	}
	globfree(&paths);
	return found;
}

void rio_record_remove(uint64_t session_id)
{
	char path[RIO_RECORD_PATH_MAX];

	unlink(rio_record_path(path, session_id, ""));
	unlink(rio_record_path(path, session_id, DRAFT));
	unlink(rio_record_path(path, session_id, RIO_RECORD_SOCKET));
}

const char *rio_obstacle_text(unsigned int obstacle)
{
	switch (obstacle) {
	case RIO_OBSTACLE_RELEASE:
		return "it was mounted by release 0.1.0, or with another /run";
	case RIO_OBSTACLE_KERNEL:
		return "this kernel's FUSE cannot resend requests (that came with Linux 6.9)";
	case RIO_OBSTACLE_MODULE:
		return "the loaded rio.ko is of release 0.1.0";
	case RIO_OBSTACLE_RIGHTS:
		return "it was mounted without CAP_SYS_ADMIN";
	case RIO_OBSTACLE_SUPERVISOR:
		return "its supervisor has died";
	default:
		return "its record says so";
	}
}
