// SPDX-License-Identifier: GPL-2.0
/* Making TCP connections, and the terms that go first on them. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "verbs.h"

enum { REJECT_SIZE = 8 };

static int new_socket(const struct sockaddr_storage *addr)
{
	int fd = socket(addr->ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	peer_must(fd >= 0, "socket");
	return fd;
}

int peer_tcp_listen(const char *host, unsigned int port)
{
	struct sockaddr_storage addr = peer_parse_address(host, port);
	int fd = new_socket(&addr);

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	peer_must(!bind(fd, (struct sockaddr *)&addr, sizeof(addr)) && !listen(fd, 64), "listen");
	return fd;
}

int peer_tcp_dial(const char *host, unsigned int port)
{
	struct sockaddr_storage addr = peer_parse_address(host, port);
	int fd = new_socket(&addr);

	peer_must(!connect(fd, (struct sockaddr *)&addr, sizeof(addr)), "connect");
	return fd;
}

bool peer_tcp_is_readable(int fd)
{
	return poll(&(struct pollfd) { .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

/* Return: false if the stream ends first. */
static bool read_whole(int fd, uint8_t *to, size_t len)
{
	for (ssize_t got; len; len -= got, to += got) {
		PEER_WAIT(peer_tcp_is_readable(fd), "terms or a reject");
		got = read(fd, to, len);
		if (got <= 0)
			return false;
	}
	return true;
}

/* Return: the socket, or -1 if the client has given up. */
static int next_request(int listener, uint8_t request[PEER_CONNECT_SIZE])
{
	int fd;

	PEER_WAIT(peer_tcp_is_readable(listener), "a connect request");
	fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	peer_must(fd >= 0, "accept");
	if (read_whole(fd, request, PEER_CONNECT_SIZE))
		return fd;
	close(fd);
	return -1;
}

struct peer *peer_tcp_accept(int listener, const struct peer_terms *terms)
{
	uint8_t request[PEER_CONNECT_SIZE];
	int fd = next_request(listener, request);
	struct peer *p;

	if (fd < 0)
		return NULL;
	p = peer_new();
	peer_stream_open(p, fd);
	peer_take_terms(p, p->request, request, sizeof(request));
	p->granted = peer_put_terms(p, p->accept, terms);
	LIST_INSERT_HEAD(&peer_all, p->verbs, node);
	if (send(fd, p->accept, PEER_CONNECT_SIZE, MSG_NOSIGNAL) == PEER_CONNECT_SIZE)
		return p;
	peer_close(p);
	return NULL;
}

void peer_tcp_reject(int listener, const uint8_t *reject)
{
	uint8_t request[PEER_CONNECT_SIZE];
	int fd = next_request(listener, request);

	if (fd < 0)
		return;
	send(fd, reject, REJECT_SIZE, MSG_NOSIGNAL);
	close(fd);
}

/* A reject differs from the start of an accept in its reason, which is never 0. */
struct peer *peer_tcp_connect(const char *host, unsigned int port, const struct peer_terms *terms,
			      unsigned int *reason)
{
	struct peer *p = peer_new();
	int fd = peer_tcp_dial(host, port);
	uint8_t answer[PEER_CONNECT_SIZE];

	peer_stream_open(p, fd);
	p->granted = peer_put_terms(p, p->request, terms);
	peer_must(write(fd, p->request, PEER_CONNECT_SIZE) == PEER_CONNECT_SIZE, "write");
	if (!read_whole(fd, answer, REJECT_SIZE))
		peer_fail("the server closed the connection with no reason of rio's");
	if (peer_get(answer, 6, 2)) {
		if (!reason)
			peer_fail("the server rejected us with reason %u", answer[6]);
		*reason = peer_get(answer, 6, 2);
		peer_free(p);
		return NULL;
	}
	if (!read_whole(fd, answer + REJECT_SIZE, sizeof(answer) - REJECT_SIZE))
		peer_fail("the accept was cut short");
	peer_take_terms(p, p->accept, answer, sizeof(answer));
	LIST_INSERT_HEAD(&peer_all, p->verbs, node);
	return p;
}
