/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * What every layer of the library stands on: the epoll set, the clock, the log and the
 * counters. It knows nothing of connections or calls.
 *
 * The thread that drives a loop owns it, with its connections and its lanes, so a call takes
 * no lock. Other threads reach only the fields that are declared atomic, send it tasks, and
 * read its counters.
 */
#ifndef RS_LOOP_H
#define RS_LOOP_H

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/param.h>
#include <syslog.h>

#include "common/compiler.h"
#include "common/list.h"

#define RS_NEVER	UINT64_MAX

/* Gauges first, then totals. Documentation/librio-server.rst explains each. */
#define RS_COUNTERS(X)								\
	X(devices) X(connections) X(handshakes) X(sessions) X(requests)		\
	X(running) X(cached_replies) X(buffers) X(buffer_bytes) X(credits)	\
	X(receive_bytes) X(shared_queues) X(shared_connections) X(arena_bytes)	\
	X(accepts) X(refusals) X(protocol_errors) X(timeouts) X(resumes)	\
	X(expiries) X(calls) X(handlers_run) X(replies) X(replays) X(joins)	\
	X(cancels) X(waits) X(reads) X(writes) X(read_acks) X(acks_in_replies)	\
	X(memory_waits) X(registrations) X(posts) X(pings) X(window_grows)	\
	X(window_shrinks) X(shared_resizes) X(shared_low_water)			\
	X(device_removals) X(lines_suppressed) X(poll_hits) X(poll_misses)	\
	X(dropped_payloads)

struct rs_counters {
#define RS_FIELD(name) uint64_t name;
	RS_COUNTERS(RS_FIELD)
#undef RS_FIELD
};

/* A descriptor in the epoll set. Its handler must cope with finding nothing. */
struct rs_source {
	int fd;
	void (*ready)(void *arg);
	void *arg;
};

/* Work for the next round. It takes itself off the list when it has no more to do. */
struct rs_task {
	struct list_head node;
	void (*run)(struct rs_task *task);
};

struct rs_loop {
	struct rs_loop *const *all;	/* of its server */
	unsigned int index, nr_loops;
	int epoll_fd;
	struct rs_source timer, wake;
	struct list_head watches;
	struct list_head unwatched;	/* to be freed once epoll's reports are handled */
	struct list_head runnable;	/* tasks */
	struct list_head marker;	/* on that list, behind those of this round */
	uint64_t now;			/* milliseconds, as of this round */
	uint64_t next_tick;
	bool tick_due;
	bool polled;			/* in this round, a task looked for work in vain */
	atomic_bool asleep;		/* the loop needs a wake-up to look */
	atomic_uint visitors;		/* other threads that still use it */

	pthread_mutex_t mail_lock;
	struct list_head mail;		/* tasks from other loops */
	atomic_bool has_mail;
	_Atomic uint64_t asked_tick;	/* by other loops */

	struct rs_counters count;
	void (*log)(void *arg, int priority, const char *line);
	void *log_arg;
	uint64_t log_credit_at;		/* when the rate limit was last topped up */
	unsigned int log_credit, log_missed;
};

/* loop.c */
uint64_t rs_clock_ms(void);
uint64_t rs_clock_ns(void);
int rs_loop_init(struct rs_loop *loop);
void rs_loop_exit(struct rs_loop *loop);
int rs_loop_poll(struct rs_loop *loop, bool block);
void rs_loop_run_tasks(struct rs_loop *loop);
bool rs_loop_begins_tick(struct rs_loop *loop);
void rs_loop_wake(struct rs_loop *loop);
void rs_loop_poke(struct rs_loop *loop);
void rs_loop_send(struct rs_loop *loop, struct rs_task *task);
void rs_loop_ask_tick(struct rs_loop *loop, uint64_t when);
uint64_t rs_loops_total(const struct rs_loop *loop, size_t offset);
int rs_loop_watch(struct rs_loop *loop, int fd, void (*ready)(void *arg), void *arg);
int rs_loop_unwatch(struct rs_loop *loop, int fd);
int rs_source_add(struct rs_loop *loop, struct rs_source *source, int fd,
		  void (*ready)(void *arg), void *arg);
int rs_source_want_room(struct rs_loop *loop, struct rs_source *source, bool wanted);
void rs_source_remove(struct rs_loop *loop, struct rs_source *source);
void rs_timer_set(struct rs_loop *loop, uint64_t when);

/* Lowers *@value to @to. Any thread. */
static inline void rs_atomic_lower(_Atomic uint64_t *value, uint64_t to)
{
	uint64_t old = *value;

	while (to < old && !atomic_compare_exchange_weak(value, &old, to))
		;
}

/* Asks for a tick at @when. Each tick forgets all that was asked before it. */
static inline void rs_tick_at(struct rs_loop *loop, uint64_t when)
{
	if (when < loop->next_tick)
		rs_timer_set(loop, when);
}

/* Return: whether @when has come. If not, there will be a tick for it. */
static inline bool rs_due(struct rs_loop *loop, uint64_t when)
{
	if (when <= loop->now)
		return true;
	rs_tick_at(loop, when);
	return false;
}

static inline void rs_task_wake(struct rs_loop *loop, struct rs_task *task)
{
	if (list_empty(&task->node))
		list_add_tail(&task->node, &loop->runnable);
}

/* log.c */
void rs_vlog(struct rs_loop *loop, int priority, const char *format, va_list args) __printf(3, 0);
void rs_log(struct rs_loop *loop, int priority, const char *format, ...) __printf(3, 4);
void rs_log_to_stderr(void *arg, int priority, const char *line);
const char *rs_strerror(int error);

#endif /* RS_LOOP_H */
