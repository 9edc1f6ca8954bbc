// SPDX-License-Identifier: GPL-2.0
/*
 * The state file. There is one for each port, so that servers on different
 * ports can share a folder. It is replaced by a rename, never changed in place.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "log.h"
#include "state.h"

#define STATE_MAGIC	"riofsd\n"
#define STATE_VERSION	1

struct image {
	char magic[8];
	__le32 version;
	__le32 nr_records;
	unsigned char digest[SHA256_DIGEST_LENGTH];	/* of all that follows */
	unsigned char secret[SECRET_SIZE];
	__le64 verifier;
	__le64 records[RECORDS_MAX + 1];	/* one more, to notice a file that is too long */
};

/* Callers save one at a time. */
static struct image image;
static int dir_fd;
static char name[32], shown[PATH_MAX + 32];

static size_t image_size(size_t nr_records)
{
	return offsetof(struct image, records) + nr_records * sizeof(image.records[0]);
}

static void image_digest(size_t size, unsigned char *digest)
{
	size_t start = offsetof(struct image, secret);

	SHA256((unsigned char *)&image + start, size - start, digest);
}

/* Gives the file @file of the state folder new contents, whole or not at all. */
int state_replace(const char *file, const void *data, size_t size)
{
	char temp[NAME_MAX + 1];
	int fd, err = 0;

	snprintf(temp, sizeof(temp), "%s.new", file);
	fd = openat(dir_fd, temp, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	errno = ENOSPC;		/* what a short write means */
	if (write(fd, data, size) != (ssize_t)size || fsync(fd) ||
	    renameat(dir_fd, temp, dir_fd, file) || fsync(dir_fd))
		err = -errno;
	close(fd);
	return err;
}

int state_save(const struct state *state)
{
	size_t size = image_size(state->nr_records);
	int err;

	memcpy(image.magic, STATE_MAGIC, sizeof(image.magic));
	image.version = htole32(STATE_VERSION);
	image.nr_records = htole32(state->nr_records);
	memcpy(image.secret, state->secret, SECRET_SIZE);
	image.verifier = htole64(state->verifier);
	for (uint32_t i = 0; i < state->nr_records; i++)
		image.records[i] = htole64(state->records[i]);
	image_digest(size, image.digest);

	err = state_replace(name, &image, size);
	if (err)
		say_limited("cannot write %s: %s", shown, strerror(-err));
	return err;
}

static int decode(size_t size, struct state *state)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	uint32_t nr = le32toh(image.nr_records);
	bool ours = size >= offsetof(struct image, nr_records) &&
		    !memcmp(image.magic, STATE_MAGIC, sizeof(image.magic));

	if (ours && le32toh(image.version) != STATE_VERSION)
		return fail("%s has format version %u, and this riofsd reads version %d; run the riofsd that wrote it, or remove it and remount every client",
			    shown, le32toh(image.version), STATE_VERSION);
	ours = ours && nr <= RECORDS_MAX && size == image_size(nr);
	if (ours)
		image_digest(size, digest);
	if (!ours || memcmp(digest, image.digest, sizeof(digest)) != 0)
		return fail("%s is damaged; restore it, or remove it and remount every client",
			    shown);

	memcpy(state->secret, image.secret, SECRET_SIZE);
	state->verifier = le64toh(image.verifier);
	state->nr_records = nr;
	for (uint32_t i = 0; i < nr; i++)
		state->records[i] = le64toh(image.records[i]);
	return 0;
}

static int load(struct state *state)
{
	int fd = openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	ssize_t size;

	state->is_new = fd < 0 && errno == ENOENT;
	if (state->is_new)
		return RAND_priv_bytes(state->secret, SECRET_SIZE) == 1 ? 0 :
		       fail("OpenSSL has no random numbers");
	size = fd < 0 ? -1 : read(fd, &image, sizeof(image));
	if (size < 0)
		say("cannot read %s: %m", shown);
	if (fd >= 0)
		close(fd);
	return size < 0 ? -1 : decode(size, state);
}

/* The descriptor stays open, and so locked, until the process ends. */
static int claim(const char *dir, uint16_t port)
{
	char lock_name[32];
	int fd;

	snprintf(lock_name, sizeof(lock_name), "lock-%u", port);
	fd = openat(dir_fd, lock_name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail("cannot write in the state folder %s: %m; choose another with --state",
			    dir);
	/* A server that was killed a moment ago may still be exiting. */
	for (int tries = 0; tries < 60; tries++) {
		if (!flock(fd, LOCK_EX | LOCK_NB))
			return 0;
		usleep(50000);
	}
	return fail("another riofsd is using port %u with the state folder %s; stop it, or change --port or --state",
		    port, dir);
}

/* @state is zero on entry. */
int state_open(const char *dir, uint16_t port, struct state *state)
{
	snprintf(name, sizeof(name), "state-%u", port);
	snprintf(shown, sizeof(shown), "%s/%s", dir, name);

	if (mkdir(dir, 0700) && errno != EEXIST)
		return fail("cannot create the state folder %s: %m; choose another with --state",
			    dir);
	dir_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir_fd < 0)
		return fail("cannot open the state folder %s: %m; choose another with --state",
			    dir);
	return claim(dir, port) ?: load(state);
}
