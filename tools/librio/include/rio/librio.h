/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * librio: RPC over RDMA or TCP for programs, through /dev/rio.
 *
 * Functions return a negative errno on failure. The library starts no thread,
 * and every function but rio_close() may run in many threads at once.
 *
 * The functions whose names end in _sized take structures that can grow, and touch
 * no more of them than the size that they are given. Members that the program lacks
 * count as zero. Those that the library lacks must be zero, or it gives -E2BIG.
 * Release 0.1.0 has none of these functions.
 */
#ifndef LIBRIO_H
#define LIBRIO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rio/dev.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rio;

/* One line for people: the peer, the cause and what to do. May be NULL. */
struct rio_error {
	char text[512];
};

/* @depth calls may be submitted and not yet reaped; 0 for the default. */
int rio_open(struct rio **rio, unsigned int depth, struct rio_error *error);
/* Cancels every call, and returns once no server can reach their memory. */
void rio_close(struct rio *rio);
/* Readable exactly when rio_reap() has an event, writable when a call fits. */
int rio_fd(const struct rio *rio);
/*
 * Takes over @fd, an open /dev/rio from another process, with its sessions. Calls that a dead
 * process has left on it go on until rio_disown(); see RIO_DEV_DISOWN in <rio/dev.h>.
 * Release 0.1.0 lacks both functions.
 */
int rio_adopt(struct rio **rio, int fd);
int rio_disown(struct rio *rio);

/* Zero chooses the default. Set exactly one of @key_file, @key and @no_auth. */
struct rio_config {
	const char *server;		/* HOST[:PORT], or one server's list with commas */
	const char *source;		/* the local address */
	const char *label;		/* for rioctl; a mount gives its real path */
	const char *key_file;
	const uint8_t *key;		/* RIO_RPC_KEY_SIZE bytes */
	bool no_auth;
	bool no_wait;			/* do not wait for the connection */
	uint8_t tos;
	uint16_t port;			/* where @server names none; 7471, or 7470 for TCP */
	uint32_t lanes;			/* connections; one for each address */
	uint32_t slots;			/* calls in flight on a lane; 128 */
	uint32_t queue_depth;		/* of a connection; 128 */
	uint32_t connect_timeout_ms;	/* retry for this long; one attempt */
	uint32_t away_timeout_ms;	/* calls fail once the server is away this long */
	uint32_t keepalive_ms;		/* 4000 */
	uint32_t response_timeout_ms;	/* 60000 */
	uint32_t cancel_grace_ms;	/* 5000; up to 60000 */
	uint64_t ack_timeout;		/* 4.096 us * 2^N, with N up to 31; not in 0.1.0 */
	uint32_t proto;			/* an enum rio_proto; not in 0.1.0 */
	uint32_t tcp_port;		/* for TCP, in the place of @port; likewise */
	union {
		const char *gateways;	/* more servers of a cluster: "A B/B2 C"; likewise */
		uint64_t gateways_room;
	};
	uint64_t reserved[1];
};

/* Returns the session's handle, which is positive. */
int rio_session_open(struct rio *rio, const struct rio_config *config, struct rio_error *error);
/* Cancels its calls, which are still reaped. Backing files keep the session. */
int rio_session_close(struct rio *rio, int session);
/* Ends it for every user, backing files too: calls fail with -ESHUTDOWN. */
int rio_session_abort(struct rio *rio, int session);
/* Sets the first RIO_SESSION_INFO_SIZE_VER0 bytes of @info. */
int rio_session_query(struct rio *rio, int session, struct rio_session_info *info);
/* Sets @size bytes. What the module does not know is zero. */
int rio_session_query_sized(struct rio *rio, int session, struct rio_session_info *info,
			    size_t size);
int rio_session_set_away_timeout(struct rio *rio, int session, uint32_t ms);

/* For rio_call(): go on waiting after any signal handler. */
#define RIO_CALL_NO_INTERRUPT	(1U << 31)

/*
 * Zero it, then set what the call needs. The structure, @results, @payload and
 * @reply are rio's until the call has returned or been reaped.
 */
struct rio_call {
	int session;
	uint32_t flags;			/* RIO_CALL_* */
	uint32_t service;
	uint16_t version;
	uint16_t procedure;
	uint32_t timeout_ms;		/* 0 for no deadline */
	const void *args;
	size_t args_len;		/* up to RIO_RPC_ARGS_MAX */
	void *results;
	size_t results_max;
	const void *payload;		/* for a vector, struct rio_dev_range[] */
	size_t payload_len;		/* for a vector, its entries */
	void *reply;
	size_t reply_max;
	int payload_buffer;		/* the registered buffer that holds it, or 0 */
	int reply_buffer;
	void *context;			/* the caller's */

	/* Set at completion. */
	int error;			/* rio's verdict: 0 or a negative errno */
	enum rio_outcome outcome;
	uint32_t status;		/* the service's, if @error is 0 */
	uint32_t results_len;		/* with -EMSGSIZE, the lengths needed */
	uint32_t reply_len;
	uint64_t xid;
	uint64_t epoch;			/* of the server that answered */
};

/*
 * Makes a call and waits for it, in one system call. Returns @call->error. A
 * signal handler without SA_RESTART cancels it: the error is then -EINTR, unless
 * the reply came first, and @outcome says whether it may have run.
 */
int rio_call(struct rio *rio, struct rio_call *call);

/* Whether the module knows RIO_CALL_REPORT_SETTLED. Release 0.1.0 lacks this function. */
bool rio_reports_settled(struct rio *rio);

/*
 * RIO_EVENT_SETTLED (see RIO_CALL_REPORT_SETTLED in <rio/dev.h>) names a call by its
 * address, and the library does not touch the structure. To tell calls apart, use
 * that address for no other call until then.
 */
struct rio_event {
	enum rio_event_type type;
	int session;
	struct rio_call *call;		/* RIO_EVENT_CALL and RIO_EVENT_SETTLED */
	enum rio_session_state state;	/* RIO_EVENT_SESSION, as are the next two */
	int error;
	uint64_t epoch;
};

/* Returns how many calls were taken, or why the first was not. Never waits. */
int rio_submit(struct rio *rio, struct rio_call *const *calls, unsigned int count);
/*
 * Returns 1 to @max events, or -EAGAIN if none came within @timeout_ms, which
 * may be 0, or negative to wait for ever.
 */
int rio_reap(struct rio *rio, struct rio_event *events, unsigned int max, int timeout_ms);

/* The most calls, and the most events, that one system call carries. */
#define RIO_BATCH_MAX 128

struct rio_batch {
	struct rio_call *const *calls;
	unsigned int nr_calls;		/* up to RIO_BATCH_MAX */
	struct rio_event *events;
	unsigned int max_events;
	unsigned int min_events;	/* to wait for, up to RIO_BATCH_MAX */
	int timeout_ms;

	unsigned int submitted;		/* out */
	unsigned int reaped;		/* out */
	int refusal;			/* out: why the next call was not taken */
};

/* Submits, then reaps, in one system call. Returns 0 if it did any of either. */
int rio_enter(struct rio *rio, struct rio_batch *batch);
/* The call still completes, once. -ENOENT: it has already, or was not submitted. */
int rio_cancel(struct rio *rio, struct rio_call *call);
/* Describes the error of a call. */
const char *rio_strerror(int error);

/*
 * struct rio_call, rio_event and rio_batch never change. Later releases add members
 * to the end of these three instead. An event and rio_cancel() name a sized call by
 * the address of its @call.
 */
struct rio_sized_call {
	size_t size;			/* of this structure */
	struct rio_call call;
};

struct rio_sized_event {
	size_t size;			/* out: how much of it the library knows */
	struct rio_event event;
};

struct rio_sized_batch {
	size_t size;			/* of this structure */
	struct rio_sized_call *const *calls;
	struct rio_sized_event *events;
	size_t event_size;		/* of each of @events */
	unsigned int nr_calls;		/* this and the rest are as in struct rio_batch */
	unsigned int max_events;
	unsigned int min_events;
	int timeout_ms;

	unsigned int submitted;
	unsigned int reaped;
	int refusal;
	unsigned int reserved;		/* zero */
};

/* As rio_call(). A structure that is refused for its size is left as it is. */
int rio_call_sized(struct rio *rio, struct rio_sized_call *call);
/* As rio_enter(). If any structure is refused for its size, nothing is done or set. */
int rio_enter_sized(struct rio *rio, struct rio_sized_batch *batch);

/* Pins memory once, for many calls. Returns a handle, which is positive. */
int rio_buffer_register(struct rio *rio, void *addr, size_t len);
int rio_buffer_unregister(struct rio *rio, int buffer);

/* These two return the length of an array, which the caller frees. */
int rio_counters(struct rio *rio, struct rio_counter **counters);
int rio_admin_calls(struct rio *rio, uint64_t id, struct rio_call_info **calls);
/* The session with the lowest id not below @id, or -ENOENT. Needs CAP_SYS_ADMIN. */
int rio_admin_next(struct rio *rio, uint64_t id, struct rio_session_info *info);
int rio_admin_next_sized(struct rio *rio, uint64_t id, struct rio_session_info *info, size_t size);
int rio_admin_abort(struct rio *rio, uint64_t id);
/* The label that a session opened with @text has: a long one ends in a hash. */
void rio_label(char label[RIO_DEV_LABEL_MAX], const char *text);

#ifdef __cplusplus
}
#endif

#endif /* LIBRIO_H */
