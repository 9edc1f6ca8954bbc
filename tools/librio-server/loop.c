// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The event loop.
 *
 * A round takes what epoll reports, which only marks work, and then gives each
 * runnable task one bounded turn. Nothing that epoll has reported is freed
 * before all of its reports are handled.
 *
 * There is one timer. When it fires, everything that has a deadline is visited,
 * and asks again for the tick that it needs. Ticks fall on a coarse grid, which
 * bounds their cost, and keeps the timer off the path of a call.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "loop.h"

#define TICK_GRID_MS	50
#define EVENTS_MAX	16

struct watch {
	struct list_head node;
	struct rs_source source;
};

uint64_t rs_clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

uint64_t rs_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static int add_source(struct rs_loop *loop, struct rs_source *source, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = source };

	return epoll_ctl(loop->epoll_fd, EPOLL_CTL_ADD, source->fd, &event) ? -errno : 0;
}

int rs_source_add(struct rs_loop *loop, struct rs_source *source, int fd,
		  void (*ready)(void *arg), void *arg)
{
	*source = (struct rs_source){ .fd = fd, .ready = ready, .arg = arg };
	if (fd < 0 || fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK))
		return -errno;
	return add_source(loop, source, EPOLLIN);
}

/* While @wanted, the source is also ready when it can be written to. */
int rs_source_want_room(struct rs_loop *loop, struct rs_source *source, bool wanted)
{
	struct epoll_event event = { .events = EPOLLIN | (wanted ? EPOLLOUT : 0), .data.ptr = source };

	return epoll_ctl(loop->epoll_fd, EPOLL_CTL_MOD, source->fd, &event) ? -errno : 0;
}

void rs_source_remove(struct rs_loop *loop, struct rs_source *source)
{
	if (source->ready)
		epoll_ctl(loop->epoll_fd, EPOLL_CTL_DEL, source->fd, NULL);
	source->ready = NULL;
}

int rs_loop_watch(struct rs_loop *loop, int fd, void (*ready)(void *arg), void *arg)
{
	struct watch *watch = malloc(sizeof(*watch));
	int err;

	if (!watch)
		return -ENOMEM;
	watch->source = (struct rs_source){ .fd = fd, .ready = ready, .arg = arg };
	err = add_source(loop, &watch->source, EPOLLIN);
	if (err) {
		free(watch);
		return err;
	}
	INIT_LIST_HEAD(&watch->node);
	list_move_tail(&watch->node, &loop->watches);
	return 0;
}

int rs_loop_unwatch(struct rs_loop *loop, int fd)
{
	struct watch *watch;

	list_for_each_entry(watch, &loop->watches, node) {
		if (watch->source.fd != fd)
			continue;
		rs_source_remove(loop, &watch->source);
		list_move_tail(&watch->node, &loop->unwatched);
		return 0;
	}
	return -ENOENT;
}

static void free_watches(struct list_head *watches)
{
	struct watch *watch;

	list_for_each_entry(watch, watches, node)
		free(watch);
	INIT_LIST_HEAD(watches);
}

void rs_timer_set(struct rs_loop *loop, uint64_t when)
{
	uint64_t at = roundup(when, TICK_GRID_MS);
	struct itimerspec spec = {
		.it_value = { .tv_sec = at / 1000, .tv_nsec = at % 1000 * 1000000 },
	};

	/* The grid makes most requests for an earlier tick the same tick. */
	if (at >= loop->next_tick)
		return;
	loop->next_tick = at;
	timerfd_settime(loop->timer.fd, TFD_TIMER_ABSTIME, &spec, NULL);
}

static void timer_ready(void *arg)
{
	struct rs_loop *loop = arg;
	uint64_t expirations;

	if (read(loop->timer.fd, &expirations, sizeof(expirations)) < 0)
		return;
	/* The coarse clock lags behind the timer's. */
	loop->now = MAX(loop->now, loop->next_tick);
	loop->tick_due = true;
}

/* Return: whether a tick is due. If so, all who have a deadline must now ask again. */
bool rs_loop_begins_tick(struct rs_loop *loop)
{
	if (!loop->tick_due)
		return false;
	loop->tick_due = false;
	loop->next_tick = RS_NEVER;
	return true;
}

/* Any thread. The eventfd is edge-triggered, so it never has to be read. */
void rs_loop_wake(struct rs_loop *loop)
{
	if (atomic_exchange(&loop->asleep, false))
		rs_loop_poke(loop);
}

/* Any thread, and signal handlers. A round begins after this, whatever the loop is doing. */
void rs_loop_poke(struct rs_loop *loop)
{
	eventfd_write(loop->wake.fd, 1);
}

/* Any loop. Tasks run in the order of their sending. */
void rs_loop_send(struct rs_loop *loop, struct rs_task *task)
{
	pthread_mutex_lock(&loop->mail_lock);
	list_add_tail(&task->node, &loop->mail);
	loop->has_mail = true;
	pthread_mutex_unlock(&loop->mail_lock);
	rs_loop_poke(loop);
}

/* rs_tick_at(), for any loop. */
void rs_loop_ask_tick(struct rs_loop *loop, uint64_t when)
{
	rs_atomic_lower(&loop->asked_tick, when);
	rs_loop_poke(loop);
}

static void take_mail(struct rs_loop *loop)
{
	struct rs_task *task;

	if (loop->asked_tick != RS_NEVER)
		rs_tick_at(loop, atomic_exchange(&loop->asked_tick, RS_NEVER));
	if (!loop->has_mail)
		return;
	pthread_mutex_lock(&loop->mail_lock);
	list_for_each_entry(task, &loop->mail, node)
		list_move_tail(&task->node, &loop->runnable);
	loop->has_mail = false;
	pthread_mutex_unlock(&loop->mail_lock);
}

/* The sum of the counter at @offset over all loops, each as of a moment ago. */
uint64_t rs_loops_total(const struct rs_loop *loop, size_t offset)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < loop->nr_loops; i++)
		sum += __atomic_load_n((uint64_t *)((char *)&loop->all[i]->count + offset),
				       __ATOMIC_RELAXED);
	return sum;
}

/* A task that wakes during this goes behind the marker, to the next round. */
void rs_loop_run_tasks(struct rs_loop *loop)
{
	list_add_tail(&loop->marker, &loop->runnable);
	while (loop->runnable.next != &loop->marker) {
		struct rs_task *task = container_of(loop->runnable.next, struct rs_task, node);

		task->run(task);
	}
	list_del_init(&loop->marker);
	/* Whoever is to make that work may be waiting for this processor. */
	if (loop->polled)
		sched_yield();
	loop->polled = false;
}

/* Return: how many descriptors were ready, or a negative errno. */
int rs_loop_poll(struct rs_loop *loop, bool block)
{
	struct epoll_event events[EVENTS_MAX];
	int count = epoll_wait(loop->epoll_fd, events, EVENTS_MAX, block ? -1 : 0);
	uint64_t now;

	atomic_store(&loop->asleep, false);
	if (count < 0)
		return errno == EINTR ? 1 : -errno;
	now = rs_clock_ms();
	loop->now = MAX(loop->now, now);
	for (int i = 0; i < count; i++) {
		const struct rs_source *source = events[i].data.ptr;

		if (source->ready)
			source->ready(source->arg);
	}
	free_watches(&loop->unwatched);
	take_mail(loop);
	return count;
}

int rs_loop_init(struct rs_loop *loop)
{
	int err;

	loop->now = rs_clock_ms();
	loop->next_tick = RS_NEVER;
	loop->asked_tick = RS_NEVER;
	loop->asleep = true;
	pthread_mutex_init(&loop->mail_lock, NULL);
	INIT_LIST_HEAD(&loop->mail);
	INIT_LIST_HEAD(&loop->watches);
	INIT_LIST_HEAD(&loop->unwatched);
	INIT_LIST_HEAD(&loop->runnable);
	loop->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (loop->epoll_fd < 0)
		return -errno;

	err = rs_source_add(loop, &loop->timer, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
			    timer_ready, loop);
	loop->wake.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (!err)
		err = loop->wake.fd < 0 ? -errno : add_source(loop, &loop->wake, EPOLLIN | EPOLLET);
	if (err)
		rs_loop_exit(loop);
	return err;
}

void rs_loop_exit(struct rs_loop *loop)
{
	/* The thread that gave the last answer may not have sent its wake-up yet. */
	while (atomic_load(&loop->visitors))
		sched_yield();
	free_watches(&loop->watches);
	free_watches(&loop->unwatched);
	if (loop->wake.fd >= 0)
		close(loop->wake.fd);
	if (loop->timer.fd >= 0)
		close(loop->timer.fd);
	close(loop->epoll_fd);
}
