/* SPDX-License-Identifier: GPL-2.0 */
/* A TCP socket that never blocks, and that queues a work item whenever it has news. */
#ifndef _RIO_TCP_SOCKET_H
#define _RIO_TCP_SOCKET_H

#include <linux/net.h>
#include <linux/uio.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

/* A socket that is short of memory promises no wake-up, so sending is tried again after this. */
#define RIO_SOCKET_RETRY	(HZ / 10)

/**
 * struct rio_socket - a socket. Only its work item uses it, once it is watched.
 * @sock: or NULL
 * @wait: on the socket's wait queue
 * @wq: for @work; NULL until it is watched
 * @work: the owner's
 * @readable: a read may find something, if only an error
 */
struct rio_socket {
	struct socket *sock;
	struct wait_queue_entry wait;
	struct workqueue_struct *wq;
	struct work_struct *work;
	int readable;
};

int rio_socket_create(struct rio_socket *s, struct net *net, int family);
int rio_socket_set(struct rio_socket *s, int level, int name, int value);
void rio_socket_watch(struct rio_socket *s, struct workqueue_struct *wq, struct work_struct *work);
void rio_socket_close(struct rio_socket *s, bool reset);
int rio_socket_recv(struct rio_socket *s, const struct iov_iter *to);
int rio_socket_send(struct rio_socket *s, const struct iov_iter *from, bool more);
int rio_socket_read(struct rio_socket *s, void *to, size_t len);
int rio_socket_write(struct rio_socket *s, const void *from, size_t len, bool more);

#endif /* _RIO_TCP_SOCKET_H */
