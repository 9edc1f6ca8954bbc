// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A record is named after its session, and is one line of decimal numbers: the
 * device, the time and the mount namespace. Readers ignore whatever follows.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "record.h"

#define PATH_SIZE	(sizeof(RIO_RECORDS) + 32)

static const char *path_of(char path[PATH_SIZE], uint64_t session_id)
{
	snprintf(path, PATH_SIZE, RIO_RECORDS "/session-%" PRIu64, session_id);
	return path;
}

static uint64_t own_namespace(void)
{
	struct stat st;

	return stat("/proc/self/ns/mnt", &st) ? 0 : st.st_ino;
}

int rio_record_write(uint64_t session_id, dev_t dev)
{
	char path[PATH_SIZE];
	struct timespec now;
	FILE *file;

	if (mkdir(RIO_RECORDS, 0755) && errno != EEXIST)
		return -errno;
	file = fopen(path_of(path, session_id), "we");
	if (!file)
		return -errno;
	clock_gettime(CLOCK_MONOTONIC, &now);
	fprintf(file, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", (uint64_t)dev,
		(uint64_t)now.tv_sec * 1000000000 + now.tv_nsec, own_namespace());
	return fclose(file) ? -errno : 0;
}

bool rio_record_read(uint64_t session_id, struct rio_record *record)
{
	char path[PATH_SIZE], line[128], *at;
	FILE *file = fopen(path_of(path, session_id), "re");

	if (!file)
		return false;
	at = fgets(line, sizeof(line), file);
	fclose(file);
	if (!at)
		return false;
	record->dev = strtoull(at, &at, 10);
	record->made_ns = strtoull(at, &at, 10);
	record->made_here = strtoull(at, &at, 10) == own_namespace();
	return true;
}

void rio_record_remove(uint64_t session_id)
{
	char path[PATH_SIZE];

	unlink(path_of(path, session_id));
}
