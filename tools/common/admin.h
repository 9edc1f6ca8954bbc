/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Where rioctl finds a riofsd on its own host. It sends one line and shuts its side down, and
 * gets one JSON object. Only those two programs, of one release, may rely on either.
 */
#ifndef RIO_COMMON_ADMIN_H
#define RIO_COMMON_ADMIN_H

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define RIO_STATE_DIR		"/var/lib/riofsd"
#define RIO_ADMIN_SOCKET	"admin"		/* and "-PORT" */

/* The state folder's own path may be too long for an address, so this uses its descriptor. */
static inline void rio_admin_address(int dir_fd, unsigned int port, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	snprintf(address->sun_path, sizeof(address->sun_path),
		 "/proc/self/fd/%d/" RIO_ADMIN_SOCKET "-%u", dir_fd, port);
}

#endif /* RIO_COMMON_ADMIN_H */
