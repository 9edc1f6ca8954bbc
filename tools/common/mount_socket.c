// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "mount_socket.h"
#include "record.h"

static struct sockaddr_un address_of(uint64_t session_id)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	rio_record_path(address.sun_path, session_id, RIO_RECORD_SOCKET);
	return address;
}

int rio_mount_listen(uint64_t session_id)
{
	struct sockaddr_un address = address_of(session_id);
	int fd, err;

	if (mkdir(RIO_RECORDS, 0755) && errno != EEXIST)
		return -errno;
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return -errno;
	unlink(address.sun_path);
	if (!bind(fd, (struct sockaddr *)&address, sizeof(address)) &&
	    !chmod(address.sun_path, 0600) && !listen(fd, SOMAXCONN))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

int rio_mount_ask(uint64_t session_id, uint32_t request, const void *arg, size_t len,
		  unsigned int timeout_ms, char refusal[RIO_MOUNT_REFUSAL_MAX])
{
	struct timeval timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000L };
	struct iovec parts[] = { { &request, sizeof(request) }, { (void *)arg, len } };
	struct sockaddr_un address = address_of(session_id);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), err;
	ssize_t got = -1;

	if (fd < 0)
		return -errno;
	if (!setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) &&
	    !setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) &&
	    !connect(fd, (struct sockaddr *)&address, sizeof(address)) &&
	    sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 }, MSG_NOSIGNAL) > 0)
		got = recv(fd, refusal, RIO_MOUNT_REFUSAL_MAX - 1, 0);
	err = got < 0 ? -errno : -ECONNRESET;
	close(fd);
	if (got <= 0)
		return err;
	refusal[got] = '\0';
	return *refusal ? -EREMOTE : 0;
}
