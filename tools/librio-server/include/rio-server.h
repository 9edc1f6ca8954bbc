/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * librio-server: serve rio calls from a program, on rdma-core and over TCP.
 *
 * By default the library starts no thread. Whichever drives rio_server_run() or
 * rio_server_process() is "the loop", and every callback runs there. A function
 * belongs to the loop unless it says "any thread"; those that do call no verb,
 * so a thread with changed credentials may use them.
 *
 * A program that asks for more loops gets a thread for each further one, from
 * its first call of those two functions. The callbacks of services and the log
 * then run on all loops at once. The functions still belong to the first loop.
 *
 * Functions that return int give zero or a negative errno. Nothing here may be
 * given a request that has been answered.
 *
 * A structure that starts with its size can grow. Members that the program lacks
 * count as zero. Those that the library lacks must be zero, or it gives -E2BIG.
 */
#ifndef RIO_SERVER_H
#define RIO_SERVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rio/rpc.h>
#include <rio/wire.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RIO_SERVER_SERVICES_MAX	15
#define RIO_SERVER_KEY_NAME_MAX	255
#define RIO_SERVER_LOOPS_MAX	64
/* A loop for each processor, up to 16, and no more than a device has completion vectors. */
#define RIO_SERVER_LOOPS_AUTO	UINT32_MAX

struct rio_server;
struct rio_server_session;
struct sockaddr;

/**
 * struct rio_server_config - settings; zero selects a field's default
 * @size: sizeof(struct rio_server_config)
 * @no_auth: serve clients that have no key, and only those
 * @no_shared_receives: give each connection a receive queue of its own
 * @log: takes one line without a newline, and a syslog priority. Lines that a
 *	peer can cause are rate-limited. The default writes to stderr.
 * @log_arg: for @log
 * @max_payload: bytes in a call or a reply (RIO_PAYLOAD_MAX)
 * @depth: the most credits that a busy connection is given (126)
 * @slots: the most slots in a lane (256)
 * @lease_ms: how long a session outlives its last connection (90 s)
 * @keepalive_ms: the longest keepalive interval that a client can ask for (30 s)
 * @handshake_ms: time from a connect request to the end of its handshake (10 s)
 * @stall_ms: how long a client may hold up a frame or a READ (30 s)
 * @max_sessions: further clients are refused (4096)
 * @max_handshakes: connections yet to prove a key. Further ones are refused on
 *	RDMA. TCP has as many again, of which the oldest makes way. (256)
 * @session_memory: bytes of payloads and replies that one session may hold.
 *	Its lanes get equal parts, and further calls wait their turn. (32 MiB)
 * @receive_memory: bytes of receives, over all connections, beyond the four
 *	that each always has. Windows stop growing here. (64 MiB)
 * @alignment: of payloads and replies; a power of two from 4096 to the size of
 *	a page. Less than a page lets small ones share it. (a page)
 * @loops: threads that serve connections, or RIO_SERVER_LOOPS_AUTO (1)
 * @poll_us: how long a busy RDMA connection is polled before its loop sleeps (never)
 * @large_inline: how many connections at a time may bring payloads of up to 16 KiB
 *	inside their frames. Each then has receives of that size to itself. (none)
 * @reserved: zero
 */
struct rio_server_config {
	size_t size;
	bool no_auth;
	bool no_shared_receives;
	void (*log)(void *arg, int priority, const char *line);
	void *log_arg;
	uint32_t max_payload;
	uint32_t depth;
	uint32_t slots;
	uint32_t lease_ms;
	uint32_t keepalive_ms;
	uint32_t handshake_ms;
	uint32_t stall_ms;
	uint32_t max_sessions;
	uint32_t max_handshakes;
	uint64_t session_memory;
	uint64_t receive_memory;
	uint64_t alignment;
	uint32_t loops;
	uint32_t poll_us;
	uint32_t large_inline;
	uint32_t reserved;
};

/* The only size that release 0.1.0 takes. */
#define RIO_SERVER_CONFIG_SIZE_VER0	offsetof(struct rio_server_config, alignment)

/**
 * struct rio_request - a call, from its handler's start until it is answered
 * @session: outlives the request
 * @state: what the service's session_start() stored
 * @scratch: the service's request_size bytes, aligned for any type and not
 *	cleared. They stay valid through a cancel() that races with the answer.
 * @xid: names the call in the client's traces
 * @deadline_ms: when the caller gives up, on CLOCK_MONOTONIC; zero for never
 * @procedure: below the service's nr_procedures
 * @idempotent: the caller allows the call to run again
 * @args: aligned to 8 bytes
 * @args_len: at most RIO_RPC_ARGS_MAX
 * @payload: has the configured alignment; NULL if there is none
 * @payload_len: its length
 * @reply: where the handler puts the reply's payload, which is sent from here.
 *	It is aligned likewise, and not cleared. NULL if @reply_max is zero.
 * @reply_max: room at @reply
 * @loop: the one that runs its handle() and its cancel(); below rio_server_loops()
 *
 * The library sets every field. Any thread may read them. Later releases may add
 * fields at the end.
 */
struct rio_request {
	struct rio_server_session *session;
	void *state;
	void *scratch;
	uint64_t xid;
	uint64_t deadline_ms;
	uint16_t procedure;
	bool idempotent;
	const void *args;
	size_t args_len;
	const void *payload;
	size_t payload_len;
	void *reply;
	size_t reply_max;
	unsigned int loop;
};

/**
 * struct rio_service - one version of a service
 * @id: 256 or above; lower numbers are for rio's own services
 * @version: of the service
 * @nr_procedures: calls to this number and above are refused
 * @bulk_procedures: bit N says that procedure N only passes its payload on and
 *	never parses it. On iWARP the caller can overwrite such a payload while
 *	the handler runs; any other is copied out of its reach first.
 * @request_size: bytes wanted at each request's scratch
 * @arg: the first argument of each callback
 * @handle: starts a call. It must not block. The call is answered exactly once,
 *	here or later, by rio_request_reply() or rio_request_fail().
 * @cancel: optional. The caller has given up, or the session is ending. The call
 *	must still be answered, here or later. Another thread may be answering
 *	at this moment, so take the lock under which a waiting call is claimed.
 * @session_start: optional. Runs before a session's first call to this service.
 *	An error fails that call, as "denied" for -EACCES and else as "past a
 *	limit", and the next call tries again.
 * @session_end: optional. The session is over and all its calls are answered.
 */
struct rio_service {
	uint32_t id;
	uint16_t version;
	uint16_t nr_procedures;
	uint64_t bulk_procedures;
	size_t request_size;
	void *arg;
	void (*handle)(void *arg, struct rio_request *req);
	void (*cancel)(void *arg, struct rio_request *req);
	int (*session_start)(void *arg, struct rio_server_session *session, void **state);
	void (*session_end)(void *arg, void *state);
};

/**
 * struct rio_sized_service - a service, with what later releases have added
 * @size: sizeof(struct rio_sized_service)
 * @service: that structure never changes
 * @share_key: optional. Gives one number to calls that may hang together, such
 *	as those on one file, so that they get only a share of session_memory.
 *	It runs before the call has buffers: @req has its session, procedure,
 *	arguments and lengths, and nothing has checked the arguments.
 * @counter: optional. The service's own counters, as for rio_server_counter(),
 *	which lists them after the library's.
 */
struct rio_sized_service {
	size_t size;
	struct rio_service service;
	uint64_t (*share_key)(void *arg, const struct rio_request *req);
	const char *(*counter)(void *arg, unsigned int index, uint64_t *value);
};

struct rio_server_key {
	const char *name;
	uint8_t secret[RIO_RPC_KEY_SIZE];
};

/**
 * struct rio_arrival - a client that has proven its key, and may come from another server
 * @session_id: RIO_RPC_SESSION_ID_SIZE bytes
 * @last_epoch: that it says it had last, or zero
 * @epoch: what it gets, unless this server has its session already. It is random, and a gate
 *	may choose another that is not zero.
 * @note: a gate may set it, for rio_server_session_note()
 *
 * Later releases may add fields at the end.
 */
struct rio_arrival {
	const uint8_t *session_id;
	uint64_t last_epoch;
	uint64_t epoch;
	uint64_t note;
};

/* The new server has the diagnostic service, no key and no address. */
int rio_server_create(const struct rio_server_config *config, struct rio_server **server);

/*
 * Ends every session, waits until each running call has been answered, and
 * frees the server. Not for use in a callback.
 */
void rio_server_destroy(struct rio_server *server);

/* Copies @service. All services come before the first rio_server_listen(). */
int rio_server_add_service(struct rio_server *server, const struct rio_service *service);

/* The same. Release 0.1.0 lacks this function. */
int rio_server_add_service_sized(struct rio_server *server,
				 const struct rio_sized_service *service);

/*
 * Replaces the keys with a copy of @keys. A session ends unless its key is
 * among them, under the same name.
 */
int rio_server_set_keys(struct rio_server *server, const struct rio_server_key *keys, size_t count);

/*
 * The same, from files that "rioctl keygen" made. A path that is a folder stands for
 * its *.key files; release 0.1.0 refuses one. A file that cannot be used is logged,
 * with the cause, and the old keys stay.
 */
int rio_server_load_keys(struct rio_server *server, const char *const *paths, size_t count);

/*
 * Listens for RDMA on each address of @host, or for NULL on all IPv4 and IPv6
 * addresses of all devices, present and future. A @port of zero is RIO_DEFAULT_PORT.
 * A failure is logged, with its cause.
 */
int rio_server_listen(struct rio_server *server, const char *host, uint16_t port);

/* Clients may ask for TLS, with any of the server's keys. Others are served in the clear. */
#define RIO_SERVER_TLS	(1U << 0)

/*
 * The same for TCP, where the default is RIO_DEFAULT_TCP_PORT. It needs no RDMA
 * device, and a session can move between the two. Release 0.1.0 lacks this function.
 */
int rio_server_listen_tcp(struct rio_server *server, const char *host, uint16_t port,
			  unsigned int flags);

/* How many loops the server has. Any thread. Release 0.1.0 lacks this function. */
unsigned int rio_server_loops(const struct rio_server *server);

/* Serves until a drain has finished. */
int rio_server_run(struct rio_server *server);

/*
 * For a program with a loop of its own: call rio_server_process() once each time
 * that this descriptor is reported readable, by level or by edge.
 */
int rio_server_fd(const struct rio_server *server);

/* Never blocks. Return: 0, 1 once a drain has finished, or a negative errno. */
int rio_server_process(struct rio_server *server);

/*
 * Calls @ready on the loop whenever @fd is readable: a signalfd, say. @fd must
 * stay open until the watch is removed or the server is destroyed.
 */
int rio_server_watch(struct rio_server *server, int fd, void (*ready)(void *arg), void *arg);

/*
 * Removes the watch of @fd, or gives -ENOENT. Its callback does not run again. Any
 * watch's callback may call this. Release 0.1.0 lacks this function.
 */
int rio_server_unwatch(struct rio_server *server, int fd);

/*
 * Stops gracefully: refuses new connections, asks clients to disconnect once
 * answered, and serves them until they have or @timeout_ms has passed. A second
 * call can shorten the wait. Any thread, and signal handlers.
 */
void rio_server_drain(struct rio_server *server, uint32_t timeout_ms);

/*
 * Answers with the service's @status, a copy of @results (at most
 * RIO_RPC_ARGS_MAX bytes) and the first @reply_len bytes at @req->reply. If
 * @reply_len exceeds @req->reply_max, the caller learns the length instead.
 * Any thread.
 */
void rio_request_reply(struct rio_request *req, uint32_t status, const void *results,
		       size_t results_len, size_t reply_len);

/* Answers with one of rio's own errors, such as RIO_RPC_E_ARGS. Any thread. */
void rio_request_fail(struct rio_request *req, enum rio_rpc_error error);

/* Whether the caller has given up or the session is ending. Any thread. */
bool rio_request_cancelled(const struct rio_request *req);

/* The "address:port" that opened the session. Any thread, until session_end(). */
const char *rio_server_session_peer(const struct rio_server_session *session);

/* The name of the session's key, or NULL without one. Any thread, likewise. */
const char *rio_server_session_key(const struct rio_server_session *session);

/* Release 0.1.0 lacks the next six functions. */

/*
 * The address of the connection that brought the call. A session's connections can
 * come from several. Only in handle(), before the answer, and valid that long.
 */
const struct sockaddr *rio_request_address(const struct rio_request *req);

/* Whether that connection has TLS. Likewise only in handle(), before the answer. */
bool rio_request_encrypted(const struct rio_request *req);

/*
 * The RIO_RPC_SESSION_ID_SIZE bytes by which the client names the session, to a
 * restarted server too. They are no secret. Any thread, until session_end().
 */
const uint8_t *rio_server_session_id(const struct rio_server_session *session);

/* How many connections the session has now. Any thread, likewise. */
unsigned int rio_server_session_connections(const struct rio_server_session *session);

/*
 * Ends the session as its expiry would: its connections close, its calls are
 * cancelled, and session_end() follows on a loop. A client that is alive connects
 * again, and finds that the server has lost its session. Any thread, likewise.
 */
void rio_server_session_close(struct rio_server_session *session);

/*
 * Calls @visit for each session that is not ending, the oldest first. It may use
 * rio_server_session_*() on that session until it returns, and must not block: no
 * client can connect meanwhile. Any thread.
 */
void rio_server_sessions(struct rio_server *server,
			 void (*visit)(void *arg, struct rio_server_session *session), void *arg);

/* For servers that take each other's clients. Release 0.1.0 lacks the next four functions. */

/*
 * Has @gate judge each client whose session is new here, or has had another epoch
 * since. It runs on any loop, one call at a time, and must not block. It returns
 * RIO_REFUSE_NONE, or why the client is refused. Before the server first runs.
 */
void rio_server_set_gate(struct rio_server *server,
			 enum rio_refusal (*gate)(void *arg, struct rio_arrival *arrival),
			 void *arg);

/* The session's epoch, and the gate's last note on it. Any thread, until session_end(). */
uint64_t rio_server_session_epoch(const struct rio_server_session *session);
uint64_t rio_server_session_note(const struct rio_server_session *session);

/*
 * Closes the session that has this id and epoch. Return: whether there still is
 * one. Once there is none, its session_end() has returned. Any thread.
 */
bool rio_server_end_epoch(struct rio_server *server, const uint8_t *session_id, uint64_t epoch);

/* Return: the name of counter @index, with its @value; NULL past the last one. Any loop. */
const char *rio_server_counter(const struct rio_server *server, unsigned int index,
			       uint64_t *value);

#ifdef __cplusplus
}
#endif

#endif /* RIO_SERVER_H */
