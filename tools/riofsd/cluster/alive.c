// SPDX-License-Identifier: GPL-2.0
/*
 * Who is alive. A run holds one lock for as long as it can hold any for its clients.
 *
 * That is a process's lock, where those of the clients belong to open files, because an exit
 * releases it first. So whoever gets a lock that a run has lost by dying finds that run dead. It
 * would also go if this process closed any descriptor of the file, which is opened only here.
 *
 * A gateway that has been fenced ends. Its file system gives errors that its clients must not
 * see, and old data from its cache.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../clock.h"
#include "../log.h"
#include "private.h"

#define CONFIRM_EVERY_US	250000
/* Less than the silence after which others fence a run. */
#define TRUSTED_MS		4000

uint32_t own_tag;
static int alive_fd = -1;
static _Atomic uint64_t confirmed_ns;

static struct flock lock_of(uint32_t tag)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = tag, .l_len = 1 };
}

/* To an open file, the lock of its own process is another owner's too. */
int alive_test(uint32_t tag)
{
	struct flock lock = lock_of(tag);

	return sys(fcntl(alive_fd, F_OFD_GETLK, &lock)) ?: lock.l_type != F_UNLCK;
}

bool alive_within(unsigned int ms)
{
	return confirmed_ns + ms * NS_PER_MS > now_ns();
}

static void end_fenced(const char *sign)
{
	say("this gateway has been fenced (%s); mount its file system anew, and start it again",
	    sign);
	_exit(EXIT_FAILURE);
}

static void confirm(void)
{
	uint64_t asked_ns = now_ns();
	int alive = alive_test(own_tag);

	if (alive > 0)
		confirmed_ns = asked_ns;
	else if (alive != -ENOMEM && alive != -EINTR)
		end_fenced(alive ? strerror(-alive) : "its lock has gone");
}

/* Whether a call that ends so says nothing about the health of the file system. */
static bool is_everyday(int err)
{
	return !err || err == -ENOENT || err == -EEXIST || err == -ENODATA || err == -EAGAIN ||
	       err == -EINPROGRESS || err == -RIO_FS_EGRACE;
}

void cluster_vouch_for(int err)
{
	/* Ceph's word for a client on the blocklist, whose locks may last a moment longer. */
	if (err == -ESHUTDOWN)
		end_fenced("it is on the blocklist");
	if (!is_everyday(err) || !alive_within(TRUSTED_MS))
		confirm();
}

static void *keep_confirming(void *unused)
{
	for (;;) {
		confirm();
		usleep(CONFIRM_EVERY_US);
	}
	return unused;
}

int alive_start(void)
{
	struct flock lock;
	int err;

	alive_fd = openat(cluster_fd, "alive", O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (alive_fd < 0)
		return -errno;
	do {
		own_tag = 1 + arc4random_uniform((1U << TAG_BITS) - 1);
		lock = lock_of(own_tag);
		/* A dead run that has not retired keeps its tag. */
		err = faccessat(cluster_fd, CLUSTER_PATH("running/" TAG_FORMAT, own_tag), F_OK,
				AT_SYMLINK_NOFOLLOW) ? sys(fcntl(alive_fd, F_SETLK, &lock)) : -EAGAIN;
	} while (err == -EAGAIN);
	if (err)
		return err;
	confirmed_ns = now_ns();
	return alive_test(own_tag) > 0 ? cluster_thread("rio-alive", keep_confirming, NULL) : -ENOLCK;
}
