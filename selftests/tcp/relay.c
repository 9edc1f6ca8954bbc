// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <unistd.h>

#include "relay.h"

/* Long enough that the other side reads each byte by itself. */
#define TRICKLE_US	500

struct plan {
	enum relay_harm harm;
	enum relay_way way;
	size_t at;
};

static struct sockaddr_in loopback(uint16_t port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, {} };
}

static int new_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		err(1, "relay: socket");
	return fd;
}

void relay_open(struct relay *relay, uint16_t port, uint16_t target)
{
	struct sockaddr_in addr = loopback(port);

	relay->target = target;
	relay->listener = new_socket();
	if (bind(relay->listener, (struct sockaddr *)&addr, sizeof(addr)) ||
	    listen(relay->listener, 16))
		err(1, "relay: port %u", port);
}

/* Return: whether the connection goes on. */
static bool pass(struct relay *relay, const struct plan *plan, enum relay_way way, int from, int to)
{
	char buf[1 << 16];
	ssize_t len = read(from, buf, plan->harm == RELAY_TRICKLE ? 1 : sizeof(buf));
	size_t offset = plan->at - relay->passed[way];
	bool hit = way == plan->way && len > 0 && offset < (size_t)len;

	if (len <= 0)
		return false;
	if (hit && plan->harm == RELAY_FLIP)
		buf[offset] ^= 0x10;
	if (hit && plan->harm == RELAY_CUT)
		len = (ssize_t)offset;
	relay->harmed += hit && plan->harm != RELAY_PASS;
	relay->passed[way] += len;
	if (send(to, buf, len, MSG_NOSIGNAL) != len)
		return false;
	if (plan->harm == RELAY_TRICKLE)
		usleep(TRICKLE_US);
	return !(hit && plan->harm == RELAY_CUT);
}

static void serve(struct relay *relay, int client, int server)
{
	struct plan plan = { atomic_exchange(&relay->harm, RELAY_PASS), relay->way, relay->at };
	struct pollfd fds[] = { { client, POLLIN, 0 }, { server, POLLIN, 0 } };

	relay->passed[RELAY_UP] = 0;
	relay->passed[RELAY_DOWN] = 0;
	while (poll(fds, 2, -1) > 0)
		for (enum relay_way way = RELAY_UP; way <= RELAY_DOWN; way++)
			if (fds[way].revents && !pass(relay, &plan, way, fds[way].fd, fds[!way].fd))
				return;
}

void *relay_run(void *arg)
{
	struct relay *relay = arg;
	struct sockaddr_in addr = loopback(relay->target);

	for (;;) {
		int client = accept4(relay->listener, NULL, NULL, SOCK_CLOEXEC);
		int server = new_socket();

		if (client < 0)
			err(1, "relay: accept");
		if (!connect(server, (struct sockaddr *)&addr, sizeof(addr)))
			serve(relay, client, server);
		close(client);
		close(server);
	}
}
