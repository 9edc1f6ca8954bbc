// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The rounds of the loop, for a program that lends it a thread or nests it in its own. */
#include <sys/eventfd.h>

#include "server.h"

#define PROCESS_ROUNDS	16	/* before a host's loop gets its turn */

static void tick(struct rio_server *srv)
{
	struct rio_server_session *session;

	srv->transport->ops->tick(srv->transport);
	list_for_each_entry(session, &srv->sessions, node)
		rs_session_tick(session);
}

void rio_server_drain(struct rio_server *srv, uint32_t timeout_ms)
{
	uint64_t by = rs_clock_ms() + timeout_ms, old = RS_NEVER;
	int saved_errno = errno;

	atomic_fetch_add(&srv->loop.visitors, 1);
	while (by < old && !atomic_compare_exchange_weak(&srv->drain_by, &old, by))
		;
	eventfd_write(srv->loop.wake.fd, 1);
	atomic_fetch_sub(&srv->loop.visitors, 1);
	errno = saved_errno;
}

static void drain(struct rio_server *srv, uint64_t by)
{
	struct rs_transport *transport = srv->transport;
	bool begun = srv->engine.stopping;

	srv->engine.stopping = true;
	if (rs_due(&srv->loop, by))
		transport->ops->close(transport, "still connected when the time to stop ran out");
	else if (!begun)
		transport->ops->stop(transport);
}

static bool drained(struct rio_server *srv)
{
	return srv->engine.stopping && !srv->loop.count.connections;
}

/* Return: false if there is work. Otherwise other threads will wake the loop. */
static bool try_to_sleep(struct rio_server *srv)
{
	if (!list_empty(&srv->loop.runnable) || !list_empty(&srv->ending) ||
	    !list_empty(&srv->answered) || !list_empty(&srv->ready))
		return false;
	/* Pairs with an answer's push, which comes before its look at this flag. */
	atomic_store(&srv->loop.asleep, true);
	return !atomic_load(&srv->inbox);
}

/* Return: how many descriptors were ready, or a negative errno. */
int rs_round(struct rio_server *srv, bool block)
{
	struct rio_server *outer = rs_current;
	uint64_t drain_by;
	int count;

	rs_current = srv;
	count = rs_loop_poll(&srv->loop, block && try_to_sleep(srv));
	rs_requests_collect(srv);
	rs_advance(srv);
	rs_loop_run_tasks(&srv->loop);
	if (rs_loop_begins_tick(&srv->loop))
		tick(srv);
	drain_by = atomic_load(&srv->drain_by);
	if (drain_by != RS_NEVER)
		drain(srv, drain_by);
	rs_advance(srv);
	rs_current = outer;
	return count;
}

int rio_server_run(struct rio_server *srv)
{
	while (!drained(srv)) {
		int ret = rs_round(srv, true);

		if (ret < 0)
			return ret;
	}
	return 0;
}

/*
 * A host that waits for edges hears nothing more of a descriptor that stayed
 * ready. So this returns only with the set empty, or with a new edge made.
 */
int rio_server_process(struct rio_server *srv)
{
	for (int i = 0; i < PROCESS_ROUNDS; i++) {
		int ret = rs_round(srv, false);

		if (ret < 0)
			return ret;
		if (!ret && try_to_sleep(srv))
			return drained(srv);
	}
	eventfd_write(srv->loop.wake.fd, 1);
	return drained(srv);
}

int rio_server_fd(const struct rio_server *srv)
{
	return srv->loop.epoll_fd;
}

int rio_server_watch(struct rio_server *srv, int fd, void (*ready)(void *arg), void *arg)
{
	return rs_loop_watch(&srv->loop, fd, ready, arg);
}
