/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The server object and its loop.
 *
 * The loop owns every structure in this library, so there are no locks. Other
 * threads reach only the fields that are declared atomic.
 */
#ifndef RS_SERVER_H
#define RS_SERVER_H

#include <netinet/in.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <syslog.h>

#include <rio-server.h>

#include "common/address.h"
#include "common/list.h"

#define RS_NEVER	UINT64_MAX
#define RS_SERVICES_MAX	(RIO_SERVER_SERVICES_MAX + 1)	/* with the diagnostic one */

#define rs_printf(string, first) __attribute__((format(printf, string, first)))

/* Gauges first, then totals. Documentation/librio-server.rst explains each. */
#define RS_COUNTERS(X)								\
	X(devices) X(connections) X(handshakes) X(sessions) X(requests)		\
	X(running) X(cached_replies) X(buffers) X(buffer_bytes) X(credits)	\
	X(receive_bytes) X(shared_queues) X(shared_connections)			\
	X(accepts) X(refusals) X(protocol_errors) X(timeouts) X(resumes)	\
	X(expiries) X(calls) X(handlers_run) X(replies) X(replays) X(joins)	\
	X(cancels) X(waits) X(reads) X(writes) X(read_acks) X(acks_in_replies)	\
	X(memory_waits) X(registrations) X(posts) X(pings) X(window_grows)	\
	X(window_shrinks) X(shared_resizes) X(shared_low_water)			\
	X(device_removals) X(lines_suppressed)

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

struct rs_key {
	char name[RIO_SERVER_KEY_NAME_MAX + 1];
	uint8_t secret[RIO_RPC_KEY_SIZE];
};

struct rs_request;

struct rio_server {
	struct rio_server_config config;	/* with the defaults filled in */
	struct rs_counters count;
	struct rio_service services[RS_SERVICES_MAX];
	uint64_t (*share_keys[RS_SERVICES_MAX])(void *arg, const struct rio_request *req);
	unsigned int nr_services;
	size_t scratch_size;
	struct rs_key *keys;
	size_t nr_keys;

	int epoll_fd;
	struct rs_source timer, wake, cm, nodes;
	struct list_head watches;
	uint64_t now;			/* milliseconds, as of this round */
	uint64_t next_tick;
	bool tick_due;
	uint64_t log_credit_at;		/* when the rate limit was last topped up */
	unsigned int log_credit, log_missed;

	struct rdma_event_channel *channel;
	struct list_head listeners, devices, conns, sessions;
	void *session_tree;
	struct list_head runnable;	/* connections with work to do */
	struct list_head answered;	/* requests for the loop to finish */
	struct list_head roomy;		/* sessions that have memory again, or are ending */
	struct list_head spare_requests, spare_txs;
	bool draining;

	_Atomic(struct rs_request *) inbox;	/* answered by other threads */
	atomic_bool asleep;			/* the loop needs a wake-up to look */
	atomic_uint visitors;			/* threads that still use the server */
	_Atomic uint64_t drain_by;
};

/* The server whose loop this thread is inside, if any. */
extern __thread struct rio_server *rs_current;

/* loop.c */
int rs_loop_init(struct rio_server *srv);
void rs_loop_exit(struct rio_server *srv);
int rs_loop_round(struct rio_server *srv, bool block);
void rs_loop_wake(struct rio_server *srv);
int rs_source_add(struct rio_server *srv, struct rs_source *source, int fd,
		  void (*ready)(void *arg), void *arg);
void rs_source_remove(struct rio_server *srv, struct rs_source *source);
void rs_timer_set(struct rio_server *srv, uint64_t when);

/* Asks for a tick at @when. Each tick forgets all that was asked before it. */
static inline void rs_tick_at(struct rio_server *srv, uint64_t when)
{
	if (when < srv->next_tick)
		rs_timer_set(srv, when);
}

/* Return: whether @when has come. If not, there will be a tick for it. */
static inline bool rs_due(struct rio_server *srv, uint64_t when)
{
	if (when <= srv->now)
		return true;
	rs_tick_at(srv, when);
	return false;
}

/* log.c */
void rs_log(struct rio_server *srv, int priority, const char *format, ...) rs_printf(3, 4);
void rs_log_to_stderr(void *arg, int priority, const char *line);
const char *rs_strerror(int error);

/* cm.c */
void rs_listeners_tick(struct rio_server *srv);
void rs_cm_exit(struct rio_server *srv);

/* keys.c */
void rs_keys_free(struct rio_server *srv);

/* diag.c */
extern const struct rio_service rs_diag_service;

#endif /* RS_SERVER_H */
