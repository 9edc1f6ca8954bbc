// SPDX-License-Identifier: GPL-2.0
/*
 * The sockets of clients and servers.
 *
 * Their news comes through the socket's wait queue, as it would to poll(). Kernel TLS keeps
 * the socket's callbacks for itself, and a socket that tlshd has had can outlive the module.
 *
 * Sending copies, so no socket ever holds a caller's page. Pages that were only lent to it
 * could be read after the fence, from a queueing discipline or by a server on this host.
 */
#include <linux/file.h>
#include <linux/poll.h>
#include <linux/tcp.h>
#include <net/sock.h>
#include <net/tcp.h>

#include <rio/proto/stream.h>

#include "compat/compat.h"
#include "rio/hooks.h"
#include "socket.h"

int rio_socket_set(struct rio_socket *s, int level, int name, int value)
{
	return sock_common_setsockopt(s->sock, level, name, KERNEL_SOCKPTR(&value), sizeof(value));
}

/* A listener's connections inherit the options. On failure, the socket is left to be closed. */
int rio_socket_create(struct rio_socket *s, struct net *net, int family)
{
	int err;

	/* As a program's socket it holds its namespace, which it may outlive otherwise. */
	err = rio_step(__sock_create(net, family, SOCK_STREAM, IPPROTO_TCP, &s->sock, 0));
	if (err)
		return err;
	tcp_sock_set_nodelay(s->sock->sk);
	return rio_socket_set(s, SOL_TCP, TCP_NOTSENT_LOWAT, RIO_STREAM_UNSENT_MAX);
}

static int rio_socket_wake(struct wait_queue_entry *wait, unsigned int mode, int sync, void *key)
{
	struct rio_socket *s = container_of(wait, struct rio_socket, wait);

	if (!(key_to_poll(key) & EPOLLOUT))
		WRITE_ONCE(s->readable, true);
	queue_work(s->wq, s->work);
	return 0;
}

void rio_socket_watch(struct rio_socket *s, struct workqueue_struct *wq, struct work_struct *work)
{
	s->wq = wq;
	s->work = work;
	s->readable = true;
	init_waitqueue_func_entry(&s->wait, rio_socket_wake);
	add_wait_queue(sk_sleep(s->sock->sk), &s->wait);
}

/*
 * The work is not queued afterwards. With @reset, what has not been sent never is, although
 * a socket that has a file is released only later.
 *
 * SOCK_MEMALLOC stays set, as in nvme-tcp and nbd: a segment that was let in for its sake
 * could still be on its way to the backlog, where a socket without it is a BUG().
 */
void rio_socket_close(struct rio_socket *s, bool reset)
{
	struct socket *sock = s->sock;

	if (!sock)
		return;
	if (s->wq)
		remove_wait_queue(sk_sleep(sock->sk), &s->wait);
	if (reset)
		tcp_abort(sock->sk, ECONNABORTED);
	if (sock->file)
		fput(sock->file);
	else
		sock_release(sock);
	s->sock = NULL;
}

/* Return: the bytes read, 0 if there are none, or an error; -ECONNRESET at the stream's end. */
int rio_socket_recv(struct rio_socket *s, const struct iov_iter *to)
{
	struct msghdr msg = { .msg_iter = *to };
	int ret;

	if (!xchg(&s->readable, false))
		return 0;
	ret = sock_recvmsg(s->sock, &msg, MSG_DONTWAIT);
	if (ret == -EAGAIN)
		return 0;
	WRITE_ONCE(s->readable, true);
	return ret ?: -ECONNRESET;
}

/* Return: the bytes taken, which may be none, or an error. With @more, others follow at once. */
int rio_socket_send(struct rio_socket *s, const struct iov_iter *from, bool more)
{
	struct msghdr msg = {
		.msg_iter = *from,
		.msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL | (more ? MSG_MORE : 0),
	};
	int ret = sock_sendmsg(s->sock, &msg);

	if (ret == -EAGAIN || ret == -ENOMEM)
		return 0;
	return ret == -EPIPE ? -ECONNRESET : ret;
}

int rio_socket_read(struct rio_socket *s, void *to, size_t len)
{
	struct kvec vec = { to, len };
	struct iov_iter iter;

	iov_iter_kvec(&iter, ITER_DEST, &vec, 1, len);
	return rio_socket_recv(s, &iter);
}

int rio_socket_write(struct rio_socket *s, const void *from, size_t len, bool more)
{
	struct kvec vec = { (void *)from, len };
	struct iov_iter iter;

	iov_iter_kvec(&iter, ITER_SOURCE, &vec, 1, len);
	return rio_socket_send(s, &iter, more);
}
