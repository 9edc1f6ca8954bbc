/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The socket of a riofs mount, beside its record. Only root can use it. It stays open while the
 * daemon is replaced, so a request then waits for the next one.
 *
 * A connection has one request, a 32-bit number and its argument, and one answer. That is a
 * string, which is empty or says why the daemon has refused.
 */
#ifndef RIO_COMMON_MOUNT_SOCKET_H
#define RIO_COMMON_MOUNT_SOCKET_H

#include <stddef.h>
#include <stdint.h>

#define RIO_MOUNT_REFUSAL_MAX	256
/* How long a restart waits for changes that are in progress. */
#define RIO_MOUNT_DRAIN_MS	5000

enum rio_mount_request {
	RIO_MOUNT_PING,
	RIO_MOUNT_RESTART,
	RIO_MOUNT_SET,		/* takes the daemon's struct settings */
};

/* Returns a nonblocking descriptor, or a negative errno. */
int rio_mount_listen(uint64_t session_id);
/* Returns 0, -EREMOTE with a @refusal, -EAGAIN after @timeout_ms, or another negative errno. */
int rio_mount_ask(uint64_t session_id, uint32_t request, const void *arg, size_t len,
		  unsigned int timeout_ms, char refusal[RIO_MOUNT_REFUSAL_MAX]);

#endif /* RIO_COMMON_MOUNT_SOCKET_H */
