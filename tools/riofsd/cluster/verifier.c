// SPDX-License-Identifier: GPL-2.0
/*
 * A gateway that has synced everything and stopped has lost nothing. So its clients keep their
 * verifiers at the next gateway: they write nothing again, and no change of theirs is in doubt.
 * That is why each session has a verifier of its own, which is the library's note on it.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "private.h"

#define ENTRIES_MAX	4096		/* a server has no more sessions */
#define KEPT_SECONDS	(7L * 24 * 3600)

/* A file is an array of these. */
struct carried_entry {
	__le64 epoch;
	__le64 verifier;
};

static struct carried_entry own[ENTRIES_MAX];
static size_t nr_own;

#define CARRIED_PATH(tag)	CLUSTER_PATH("verifiers/" TAG_FORMAT, tag)

static void collect(void *unused, struct rio_server_session *session)
{
	(void)unused;
	if (nr_own < ENTRIES_MAX)
		own[nr_own++] = (struct carried_entry){ htole64(rio_server_session_epoch(session)),
							htole64(rio_server_session_note(session)) };
}

void carried_collect(struct rio_server *server)
{
	rio_server_sessions(server, collect, NULL);
}

/* @failures is what this run has added to any verifier. */
int carried_save(uint64_t failures)
{
	size_t size = nr_own * sizeof(*own);
	int fd, err = 0;

	if (!nr_own)
		return 0;
	for (size_t i = 0; i < nr_own; i++)
		own[i].verifier = htole64(le64toh(own[i].verifier) + failures);
	fd = openat(cluster_fd, CARRIED_PATH(own_tag), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	errno = ENOSPC;		/* what a short write means */
	if (write(fd, own, size) != (ssize_t)size || fsync(fd))
		err = -errno;
	close(fd);
	return err;
}

/* Without the file, the run's clients do as after a crash. The caller frees the entries. */
void carried_load(uint32_t tag, struct carried *carried)
{
	int fd = openat(cluster_fd, CARRIED_PATH(tag), O_RDONLY | O_CLOEXEC);
	ssize_t size;

	*carried = (struct carried){ .entries = fd < 0 ? NULL : malloc(sizeof(own)) };
	size = carried->entries ? read(fd, carried->entries, sizeof(own)) : 0;
	if (size > 0)
		carried->count = size / sizeof(*own);
	if (fd >= 0)
		close(fd);
}

void carried_find(const struct carried *carried, uint64_t epoch, uint64_t *verifier)
{
	for (size_t i = 0; i < carried->count; i++)
		if (le64toh(carried->entries[i].epoch) == epoch)
			*verifier = le64toh(carried->entries[i].verifier);
}

static int prune(const char *name, void *unused)
{
	const char *path = CLUSTER_PATH("verifiers/%s", name);
	struct stat st;

	(void)unused;
	if (!fstatat(cluster_fd, path, &st, 0) && time(NULL) - st.st_mtime > KEPT_SECONDS)
		cluster_remove(path, 0);
	return 0;
}

void carried_prune(void)
{
	cluster_list("verifiers", prune, NULL);
}
