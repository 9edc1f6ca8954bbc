// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Reading, writing and closing sockets. A failure is left in the connection's @error. */
#include <unistd.h>

#include "private.h"

static uint32_t moved(struct rs_tcp_conn *conn, ssize_t ret)
{
	if (ret < 0 && errno != EAGAIN && errno != EINTR)
		conn->error = errno;
	return MAX(ret, 0);
}

/* After a short read, epoll will say so if there is more. */
uint32_t rs_socket_recv(struct rs_tcp_conn *conn, struct iovec *vec, unsigned int nr, uint32_t len)
{
	struct msghdr msg = { .msg_iov = vec, .msg_iovlen = nr };
	ssize_t ret;

	if (!conn->readable)
		return 0;
	ret = nr == 1 ? recv(conn->source.fd, vec->iov_base, len, 0) :
			recvmsg(conn->source.fd, &msg, 0);
	conn->readable = ret == (ssize_t)len;
	if (!ret)
		conn->error = ECONNRESET;
	return moved(conn, ret);
}

uint32_t rs_socket_send(struct rs_tcp_conn *conn, struct iovec *vec, unsigned int nr, bool more)
{
	struct msghdr msg = { .msg_iov = vec, .msg_iovlen = nr };

	return moved(conn, sendmsg(conn->source.fd, &msg, MSG_NOSIGNAL | (more ? MSG_MORE : 0)));
}

/* Closes it, and leaves the kernel nothing to send or to wait for. */
void rs_socket_reset(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
		   sizeof(struct linger));
	close(fd);
}

/* Closes the socket, which no loop watches. */
void rs_caller_refuse(struct rs_caller *caller, enum rio_refusal reason)
{
	struct rio_reject wire;

	rs_refusal(caller->tcp->loop, &caller->peer, reason, 0, &wire);
	send(caller->source.fd, &wire, sizeof(wire), MSG_NOSIGNAL);
	close(caller->source.fd);
}
