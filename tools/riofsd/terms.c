// SPDX-License-Identifier: GPL-2.0
/*
 * A restarted server does not know who holds which lease. So it holds all changes back
 * until each term that it may have left is over, or that client has come back.
 *
 * A renewal is written before it is answered, but not synced: the page cache outlives the
 * server. It does not outlive the host, so a file from another boot counts for a whole term.
 * There is a file only from the first renewal until a start or a stop at which no term runs.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <systemd/sd-id128.h>
#include <unistd.h>

#include <rio/proto/lease.h>

#include "clock.h"
#include "lease.h"
#include "log.h"
#include "state.h"
#include "terms.h"

#define HEADING		"riofsd terms 1\n"
/* Room for each session, and for as many that have ended in mid-term. */
#define SLOTS		8192

/* Only the boot that wrote it reads more than its head, so it is in the host's byte order. */
static struct image {
	char heading[16];
	sd_id128_t boot;
	struct term {
		uint64_t id;
		uint64_t end_ns;
	} terms[SLOTS];
} image = { .heading = HEADING };

static enum { FREE, EARLIER, TAKEN } owners[SLOTS];
/* Guards the terms and their owners. Never held across a system call. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct image copy;
static char path[PATH_MAX + 32];
static int fd = -1;

static bool any_runs(void)
{
	uint64_t now = now_ns();

	for (unsigned int i = 0; i < SLOTS; i++)
		if (rio_term_runs(image.terms[i].end_ns, now))
			return true;
	return false;
}

static void load(void)
{
	if (read(fd, &copy, sizeof(copy)) == sizeof(copy) &&
	    !memcmp(&copy, &image, offsetof(struct image, terms)))
		image = copy;
	else
		image.terms[0].end_ns = UINT64_MAX;
	for (unsigned int i = 0; i < SLOTS; i++) {
		struct term *term = &image.terms[i];

		term->end_ns = MIN(term->end_ns, now_ns() + LEASE_TERM_MS * NS_PER_MS);
		owners[i] = EARLIER;
	}
}

int terms_open(const char *state_dir, uint16_t port)
{
	int err = sd_id128_get_boot(&image.boot);
	char dir[PATH_MAX];

	if (err < 0 || !realpath(state_dir, dir))
		return fail("cannot prepare the file of terms: %s", strerror(-err ?: errno));
	snprintf(path, sizeof(path), "%s/terms-%u", dir, port);
	fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? 0 : fail("cannot open %s: %m", path);
	load();
	if (any_runs())
		terms_save();
	else
		terms_close();
	return 0;
}

void terms_close(void)
{
	if (fd < 0)
		return;
	if (any_runs())
		terms_save();
	else
		unlink(path);
	close(fd);
	fd = -1;
}

uint64_t terms_earlier_end(uint64_t id)
{
	uint64_t end = 0;

	pthread_mutex_lock(&lock);
	for (unsigned int i = 0; i < SLOTS; i++) {
		if (owners[i] != EARLIER)
			continue;
		if (id && image.terms[i].id == id)
			image.terms[i].end_ns = 0;
		end = MAX(end, image.terms[i].end_ns);
	}
	pthread_mutex_unlock(&lock);
	return end;
}

int term_add(uint64_t id)
{
	uint64_t now = now_ns();
	int slot = -EUSERS;

	pthread_mutex_lock(&lock);
	for (int i = 0; i < SLOTS && slot < 0; i++) {
		if (owners[i] == TAKEN || rio_term_runs(image.terms[i].end_ns, now))
			continue;
		owners[i] = TAKEN;
		image.terms[i].id = id;
		slot = i;
	}
	pthread_mutex_unlock(&lock);
	return slot;
}

void term_set(unsigned int slot, uint64_t end_ns)
{
	pthread_mutex_lock(&lock);
	image.terms[slot].end_ns = end_ns;
	pthread_mutex_unlock(&lock);
}

void term_remove(unsigned int slot)
{
	pthread_mutex_lock(&lock);
	image.terms[slot].end_ns = 0;
	owners[slot] = FREE;
	pthread_mutex_unlock(&lock);
}

static void copy_out(size_t at, size_t size)
{
	pthread_mutex_lock(&lock);
	memcpy((char *)&copy + at, (char *)&image + at, size);
	pthread_mutex_unlock(&lock);
}

static int store(size_t at, size_t size)
{
	copy_out(at, size);
	errno = ENOSPC;		/* what a short write means */
	return pwrite(fd, (char *)&copy + at, size, (off_t)at) == (ssize_t)size ? 0 : -errno;
}

static int create(void)
{
	int err;

	copy_out(0, sizeof(copy));
	err = state_replace(basename(path), &copy, sizeof(copy));
	if (err)
		return err;
	fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? -errno : 0;
}

int term_save(unsigned int slot)
{
	size_t at = offsetof(struct image, terms) + slot * sizeof(struct term);
	int err = fd < 0 ? create() : store(at, sizeof(struct term));

	if (err)
		say_limited("cannot write %s: %s; clients cache nothing until that works", path,
			    strerror(-err));
	return err;
}

/* This only takes terms out, so if it fails the next run merely waits longer. */
void terms_save(void)
{
	if (fd >= 0)
		store(0, sizeof(image));
}
