// SPDX-License-Identifier: GPL-2.0
/*
 * The kinds of loop that a host program may have. None has a timeout, and each calls
 * rio_server_process() once for a report, so a lost wake-up is a hang.
 */
#include <err.h>
#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

#include "private.h"

static int poll_loop(struct rio_server *server)
{
	struct pollfd fd = { .fd = rio_server_fd(server), .events = POLLIN };
	int ret = 0;

	while (!ret)
		if (poll(&fd, 1, -1) > 0)
			ret = rio_server_process(server);
	return MIN(ret, 0);
}

static int epoll_loop(struct rio_server *server, uint32_t events)
{
	struct epoll_event event = { .events = events };
	int fd = epoll_create1(0), ret = 0;

	if (fd < 0 || epoll_ctl(fd, EPOLL_CTL_ADD, rio_server_fd(server), &event))
		err(1, "epoll");
	while (!ret)
		if (epoll_wait(fd, &event, 1, -1) > 0)
			ret = rio_server_process(server);
	close(fd);
	return MIN(ret, 0);
}

static int level_loop(struct rio_server *server)
{
	return epoll_loop(server, EPOLLIN);
}

static int edge_loop(struct rio_server *server)
{
	return epoll_loop(server, EPOLLIN | EPOLLET);
}

static int uring_loop(struct rio_server *server)
{
	struct io_uring_cqe *cqe;
	struct io_uring ring;
	bool armed = false;
	int ret = io_uring_queue_init(8, &ring, 0);

	if (ret)
		return ret;
	while (!ret) {
		if (!armed) {
			io_uring_prep_poll_multishot(io_uring_get_sqe(&ring), rio_server_fd(server),
						     POLLIN);
			io_uring_submit(&ring);
			armed = true;
		}
		if (io_uring_wait_cqe(&ring, &cqe))
			continue;
		armed = cqe->flags & IORING_CQE_F_MORE;
		ret = cqe->res < 0 ? cqe->res : rio_server_process(server);
		io_uring_cqe_seen(&ring, cqe);
	}
	io_uring_queue_exit(&ring);
	return MIN(ret, 0);
}

loop_fn *loop_named(const char *name)
{
	static const struct {
		const char *name;
		loop_fn *run;
	} loops[] = {
		{ "run", rio_server_run }, { "poll", poll_loop }, { "level", level_loop },
		{ "edge", edge_loop }, { "uring", uring_loop },
	};

	for (size_t i = 0; i < sizeof(loops) / sizeof(*loops); i++)
		if (!strcasecmp(name, loops[i].name))
			return loops[i].run;
	errx(2, "--loop takes run, poll, level, edge or uring");
}
