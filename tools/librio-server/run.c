// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The rounds of the loops. A program lends the first one a thread, or nests it in a loop of
 * its own. The others have threads here, which the first starts: the kernel takes commands
 * on an RDMA descriptor only from the credentials that opened it, and those are inherited.
 */
#include <signal.h>
#include <stdio.h>

#include "server.h"

#define PROCESS_ROUNDS	16	/* before a host's loop gets its turn */

static void poke_all(struct rio_server *srv)
{
	for (unsigned int i = 0; i < srv->config.loops; i++)
		rs_loop_poke(srv->loops[i]);
}

void rio_server_drain(struct rio_server *srv, uint32_t timeout_ms)
{
	struct rs_loop *first = srv->loops[0];
	int saved_errno = errno;

	atomic_fetch_add(&first->visitors, 1);
	rs_atomic_lower(&srv->drain_by, rs_clock_ms() + timeout_ms);
	poke_all(srv);
	atomic_fetch_sub(&first->visitors, 1);
	errno = saved_errno;
}

static void drain(struct rs_shard *shard, uint64_t by)
{
	bool begun = shard->stopping;

	shard->stopping = true;
	WRITE_ONCE(shard->srv->engine.stopping, true);
	for (enum rs_kind kind = 0; kind < RS_NR_KINDS; kind++) {
		struct rs_transport *t = rs_transport_of(shard, kind);

		if (shard->srv->closing)
			t->ops->close(t, NULL);
		else if (rs_due(&shard->loop, by))
			t->ops->close(t, "still connected when the time to stop ran out");
		else if (!begun)
			t->ops->stop(t);
	}
}

static bool drained(struct rio_server *srv)
{
	return rs_shard_at(srv, 0)->stopping && !srv->transports.connections;
}

/* Return: false if there is work. Otherwise other threads will wake the loop. */
static bool try_to_sleep(struct rs_shard *shard)
{
	if (!list_empty(&shard->loop.runnable) || !list_empty(&shard->answered) ||
	    !list_empty(&shard->ready))
		return false;
	/* Pairs with an answer's push, which comes before its look at this flag. */
	atomic_store(&shard->loop.asleep, true);
	return !atomic_load(&shard->inbox);
}

/* Return: how many descriptors were ready, or a negative errno. */
static int run_round(struct rs_shard *shard, bool block)
{
	struct rio_server *srv = shard->srv;
	struct rs_shard *outer = rs_current;
	uint64_t drain_by;
	int count;

	rs_current = shard;
	count = rs_loop_poll(&shard->loop, block && try_to_sleep(shard));
	rs_requests_collect(shard);
	rs_advance(shard);
	rs_loop_run_tasks(&shard->loop);
	if (rs_loop_begins_tick(&shard->loop)) {
		for (enum rs_kind kind = 0; kind < RS_NR_KINDS; kind++)
			rs_transport_of(shard, kind)->ops->tick(rs_transport_of(shard, kind));
		if (!shard->loop.index)
			rs_sessions_tick(srv);
	}
	drain_by = atomic_load(&srv->drain_by);
	if (drain_by != RS_NEVER)
		drain(shard, drain_by);
	rs_advance(shard);
	rs_current = outer;
	return count;
}

static void *run_thread(void *arg)
{
	struct rs_shard *shard = arg;
	char name[16];

	snprintf(name, sizeof(name), "rio-loop/%u", shard->loop.index % RIO_SERVER_LOOPS_MAX);
	pthread_setname_np(pthread_self(), name);
	while (!shard->srv->exiting)
		run_round(shard, true);
	return NULL;
}

/* The threads take none of the program's signals. */
static int start_threads(struct rio_server *srv)
{
	sigset_t all, before;
	int err = 0;

	if (srv->nr_running == srv->config.loops)
		return 0;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	while (!err && srv->nr_running < srv->config.loops) {
		struct rs_shard *shard = rs_shard_at(srv, srv->nr_running);

		err = pthread_create(&shard->thread, NULL, run_thread, shard);
		srv->nr_running += !err;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (err)
		rs_log(srv->loops[0], LOG_ERR, "cannot start the thread of loop %u: %s",
		       srv->nr_running, strerror(err));
	return -err;
}

int rio_server_run(struct rio_server *srv)
{
	int ret = start_threads(srv);

	while (ret >= 0 && !drained(srv))
		ret = run_round(rs_shard_at(srv, 0), true);
	return MIN(ret, 0);
}

/*
 * A host that waits for edges hears nothing more of a descriptor that stayed
 * ready. So this returns only with the set empty, or with a new edge made.
 */
int rio_server_process(struct rio_server *srv)
{
	struct rs_shard *shard = rs_shard_at(srv, 0);
	int ret = start_threads(srv);

	for (int i = 0; ret >= 0 && i < PROCESS_ROUNDS; i++) {
		ret = run_round(shard, false);
		if (!ret && try_to_sleep(shard))
			return drained(srv);
	}
	if (ret < 0)
		return ret;
	rs_loop_poke(&shard->loop);
	return drained(srv);
}

/* Return: whether any session is left. Each is told to end. */
static bool end_sessions(struct rio_server *srv)
{
	struct rio_server_session *session;
	bool left;

	pthread_mutex_lock(&srv->lock);
	WRITE_ONCE(srv->engine.stopping, true);
	list_for_each_entry(session, &srv->sessions, node)
		rs_session_end(session, RIO_REFUSE_NONE);
	left = srv->engine.nr_sessions;
	pthread_mutex_unlock(&srv->lock);
	return left;
}

/* Returns with no connection, no session and no thread left. */
void rs_loops_finish(struct rio_server *srv)
{
	struct rs_shard *first = rs_shard_at(srv, 0);

	srv->closing = true;
	rio_server_drain(srv, 0);
	drain(first, 0);
	while (end_sessions(srv) || srv->transports.connections)
		run_round(first, true);

	srv->exiting = true;
	poke_all(srv);
	for (unsigned int i = 1; i < srv->nr_running; i++)
		pthread_join(rs_shard_at(srv, i)->thread, NULL);
	/* A device's last events may still be in the mail. */
	for (unsigned int i = 1; i < srv->config.loops; i++)
		run_round(rs_shard_at(srv, i), false);
}

unsigned int rio_server_loops(const struct rio_server *srv)
{
	return srv->config.loops;
}

int rio_server_fd(const struct rio_server *srv)
{
	return srv->loops[0]->epoll_fd;
}

int rio_server_watch(struct rio_server *srv, int fd, void (*ready)(void *arg), void *arg)
{
	return rs_loop_watch(srv->loops[0], fd, ready, arg);
}

int rio_server_unwatch(struct rio_server *srv, int fd)
{
	return rs_loop_unwatch(srv->loops[0], fd);
}
