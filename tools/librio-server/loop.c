// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The event loop.
 *
 * A round takes what epoll reports, which only marks work, and then gives each
 * runnable connection one bounded turn. Nothing that epoll has reported is freed
 * before all of its reports are handled.
 *
 * There is one timer. When it fires, everything that has a deadline is visited,
 * and asks again for the tick that it needs. Ticks fall on a coarse grid, which
 * bounds their cost, and keeps the timer off the path of a call.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "rpc.h"

#define TICK_GRID_MS	50
#define EVENTS_MAX	16
#define PROCESS_ROUNDS	16	/* before a host's loop gets its turn */

struct watch {
	struct list_head node;
	struct rs_source source;
};

__thread struct rio_server *rs_current;

static uint64_t clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

static int add_source(struct rio_server *srv, struct rs_source *source, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = source };

	return epoll_ctl(srv->epoll_fd, EPOLL_CTL_ADD, source->fd, &event) ? -errno : 0;
}

int rs_source_add(struct rio_server *srv, struct rs_source *source, int fd,
		  void (*ready)(void *arg), void *arg)
{
	*source = (struct rs_source){ .fd = fd, .ready = ready, .arg = arg };
	if (fd < 0 || fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK))
		return -errno;
	return add_source(srv, source, EPOLLIN);
}

void rs_source_remove(struct rio_server *srv, struct rs_source *source)
{
	if (source->ready)
		epoll_ctl(srv->epoll_fd, EPOLL_CTL_DEL, source->fd, NULL);
	source->ready = NULL;
}

int rio_server_watch(struct rio_server *srv, int fd, void (*ready)(void *arg), void *arg)
{
	struct watch *watch = malloc(sizeof(*watch));
	int err;

	if (!watch)
		return -ENOMEM;
	watch->source = (struct rs_source){ .fd = fd, .ready = ready, .arg = arg };
	err = add_source(srv, &watch->source, EPOLLIN);
	if (err) {
		free(watch);
		return err;
	}
	INIT_LIST_HEAD(&watch->node);
	list_move_tail(&watch->node, &srv->watches);
	return 0;
}

void rs_timer_set(struct rio_server *srv, uint64_t when)
{
	uint64_t at = roundup(when, TICK_GRID_MS);
	struct itimerspec spec = {
		.it_value = { .tv_sec = at / 1000, .tv_nsec = at % 1000 * 1000000 },
	};

	/* The grid makes most requests for an earlier tick the same tick. */
	if (at >= srv->next_tick)
		return;
	srv->next_tick = at;
	timerfd_settime(srv->timer.fd, TFD_TIMER_ABSTIME, &spec, NULL);
}

static void timer_ready(void *arg)
{
	struct rio_server *srv = arg;
	uint64_t expirations;

	if (read(srv->timer.fd, &expirations, sizeof(expirations)) < 0)
		return;
	/* The coarse clock lags behind the timer's. */
	srv->now = MAX(srv->now, srv->next_tick);
	srv->tick_due = true;
}

static void tick(struct rio_server *srv)
{
	struct rio_server_session *session;
	struct rs_conn *conn;

	srv->tick_due = false;
	srv->next_tick = RS_NEVER;
	list_for_each_entry(conn, &srv->conns, node)
		rs_conn_tick(conn);
	list_for_each_entry(session, &srv->sessions, node)
		rs_session_tick(session);
	rs_devices_tick(srv);
	rs_listeners_tick(srv);
}

/* Any thread. The eventfd is edge-triggered, so it never has to be read. */
void rs_loop_wake(struct rio_server *srv)
{
	if (atomic_exchange(&srv->asleep, false))
		eventfd_write(srv->wake.fd, 1);
}

void rio_server_drain(struct rio_server *srv, uint32_t timeout_ms)
{
	uint64_t by = clock_ms() + timeout_ms, old = RS_NEVER;
	int saved_errno = errno;

	atomic_fetch_add(&srv->visitors, 1);
	while (by < old && !atomic_compare_exchange_weak(&srv->drain_by, &old, by))
		;
	eventfd_write(srv->wake.fd, 1);
	atomic_fetch_sub(&srv->visitors, 1);
	errno = saved_errno;
}

static void drain(struct rio_server *srv, uint64_t by)
{
	bool late = rs_due(srv, by);
	struct rs_conn *conn;

	if (srv->draining && !late)
		return;
	srv->draining = true;
	list_for_each_entry(conn, &srv->conns, node) {
		if (late)
			rs_conn_fail(conn, "still connected when the time to stop ran out");
		else if (conn->state == RS_CONN_OPEN)
			rs_tx_message(conn, RIO_RPC_DRAIN, sizeof(struct rio_rpc_notice));
		else if (conn->state == RS_CONN_WAITING)
			rs_conn_wake(conn);
	}
}

static bool drained(struct rio_server *srv)
{
	return srv->draining && !srv->count.connections;
}

/* The inbox is a stack. Reversing it keeps answers in their order. */
static void collect_answers(struct rio_server *srv)
{
	struct list_head *before = &srv->answered;

	for (struct rs_request *req = atomic_exchange(&srv->inbox, NULL); req;
	     req = req->inbox_next) {
		list_move_tail(&req->queue_node, before);
		before = &req->queue_node;
	}
}

/* A connection that wakes during this goes behind the marker, to the next round. */
static void run_turns(struct rio_server *srv)
{
	struct list_head marker;

	INIT_LIST_HEAD(&marker);
	list_move_tail(&marker, &srv->runnable);
	while (srv->runnable.next != &marker)
		rs_conn_turn(container_of(srv->runnable.next, struct rs_conn, run_node));
	list_del_init(&marker);
}

/* Return: false if there is work. Otherwise other threads will wake the loop. */
static bool try_to_sleep(struct rio_server *srv)
{
	if (!list_empty(&srv->runnable) || !list_empty(&srv->answered) ||
	    !list_empty(&srv->roomy))
		return false;
	/* Pairs with an answer's push, which comes before its look at this flag. */
	atomic_store(&srv->asleep, true);
	return !atomic_load(&srv->inbox);
}

/* Return: how many descriptors were ready, or a negative errno. */
int rs_loop_round(struct rio_server *srv, bool block)
{
	struct rio_server *outer = rs_current;
	struct epoll_event events[EVENTS_MAX];
	uint64_t drain_by, now;
	int count;

	count = epoll_wait(srv->epoll_fd, events, EVENTS_MAX, block && try_to_sleep(srv) ? -1 : 0);
	atomic_store(&srv->asleep, false);
	if (count < 0)
		return errno == EINTR ? 1 : -errno;
	now = clock_ms();
	srv->now = MAX(srv->now, now);
	rs_current = srv;

	for (int i = 0; i < count; i++) {
		const struct rs_source *source = events[i].data.ptr;

		if (source->ready)
			source->ready(source->arg);
	}
	collect_answers(srv);
	rs_requests_advance(srv);
	run_turns(srv);
	if (srv->tick_due)
		tick(srv);
	drain_by = atomic_load(&srv->drain_by);
	if (drain_by != RS_NEVER)
		drain(srv, drain_by);

	rs_current = outer;
	return count;
}

int rio_server_run(struct rio_server *srv)
{
	while (!drained(srv)) {
		int ret = rs_loop_round(srv, true);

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
		int ret = rs_loop_round(srv, false);

		if (ret < 0)
			return ret;
		if (!ret && try_to_sleep(srv))
			return drained(srv);
	}
	eventfd_write(srv->wake.fd, 1);
	return drained(srv);
}

int rio_server_fd(const struct rio_server *srv)
{
	return srv->epoll_fd;
}

int rs_loop_init(struct rio_server *srv)
{
	int err;

	srv->now = clock_ms();
	srv->next_tick = RS_NEVER;
	srv->drain_by = RS_NEVER;
	srv->asleep = true;
	INIT_LIST_HEAD(&srv->watches);
	srv->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (srv->epoll_fd < 0)
		return -errno;

	err = rs_source_add(srv, &srv->timer, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
			    timer_ready, srv);
	srv->wake.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (!err)
		err = srv->wake.fd < 0 ? -errno : add_source(srv, &srv->wake, EPOLLIN | EPOLLET);
	if (err)
		rs_loop_exit(srv);
	return err;
}

void rs_loop_exit(struct rio_server *srv)
{
	struct watch *watch;

	/* The thread that gave the last answer may not have sent its wake-up yet. */
	while (atomic_load(&srv->visitors))
		sched_yield();
	list_for_each_entry(watch, &srv->watches, node)
		free(watch);
	if (srv->wake.fd >= 0)
		close(srv->wake.fd);
	if (srv->timer.fd >= 0)
		close(srv->timer.fd);
	close(srv->epoll_fd);
}
