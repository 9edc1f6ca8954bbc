/* SPDX-License-Identifier: GPL-2.0 */
/*
 * RPC over RDMA or TCP for kernel modules: serving calls.
 *
 * The functions are exported in the symbol namespace RIO, and are described
 * where they are defined.
 */
#ifndef _RIO_SERVER_H
#define _RIO_SERVER_H

#include <linux/socket.h>
#include <rio/buf.h>
#include <rio/rpc.h>
#include <rio/wire.h>

#define RIO_RPC_SERVICES_MAX	15
#define RIO_RPC_KEY_NAME_MAX	255

struct rio_rpc_server;

/**
 * struct rio_rpc_caller - the client of a session
 * @peer: the address that opened the session
 * @key: the name of its key, or NULL without one
 * @id: chosen by the client
 */
struct rio_rpc_caller {
	struct sockaddr_storage peer;
	const char *key;
	u8 id[RIO_RPC_SESSION_ID_SIZE];
};

/**
 * struct rio_rpc_request - a call, from its handler's start until it is answered
 * @caller: lasts until the service's session_end
 * @state: what the service's session_start stored
 * @scratch: the service's request_size bytes, zeroed. They stay valid through a
 *	cancel that races with the answer.
 * @xid: names the call in the client's traces
 * @deadline: when the caller gives up, in jiffies; 0 for never
 * @procedure: below the service's nr_procedures
 * @idempotent: the caller allows the call to run again
 * @args: aligned to 8 bytes
 * @args_len: at most RIO_RPC_ARGS_MAX
 * @payload: one segment for each page; may be empty. The caller cannot change it.
 * @reply: likewise, and zeroed: the room for the reply's payload
 *
 * rio sets every member, and the service only reads them.
 */
struct rio_rpc_request {
	const struct rio_rpc_caller *caller;
	void *state;
	void *scratch;
	u64 xid;
	unsigned long deadline;
	u16 procedure;
	bool idempotent;
	const void *args;
	u32 args_len;
	struct rio_buf payload;
	struct rio_buf reply;
};

/**
 * struct rio_rpc_service - one version of a service
 * @id: 256 or above
 * @version: of the service
 * @nr_procedures: calls to this number and above are refused
 * @request_size: bytes wanted at each request's scratch
 * @arg: the first argument of each callback
 * @handle: starts a call, which is answered exactly once, here or later, by
 *	rio_rpc_reply() or rio_rpc_fail()
 * @cancel: optional. The caller has given up, or the session is ending. The call
 *	must still be answered, here or later. That may be happening at this
 *	moment, so take the lock under which a waiting call is claimed.
 * @session_start: optional. Runs before a session's first call to this service.
 *	An error fails that call, as "denied" for -EACCES and else as "past a
 *	limit", and the next call tries again.
 * @session_end: optional. The session is over and all its calls are answered.
 *
 * Callbacks run in process context. Those of different connections run side by
 * side. They may take a mutex or allocate, but the connection waits meanwhile,
 * so I/O and other long waits belong in a work item.
 */
struct rio_rpc_service {
	u32 id;
	u16 version;
	u16 nr_procedures;
	size_t request_size;
	void *arg;
	void (*handle)(void *arg, struct rio_rpc_request *req);
	void (*cancel)(void *arg, struct rio_rpc_request *req);
	int (*session_start)(void *arg, const struct rio_rpc_caller *caller, void **state);
	void (*session_end)(void *arg, void *state);
};

/**
 * struct rio_rpc_server_config - how to serve. Zero chooses the default.
 * @services: copied. Every server also has the diagnostic service.
 * @nr_services: up to RIO_RPC_SERVICES_MAX
 * @no_auth: serve clients that have no key, and only those
 * @no_shared_receives: give each connection a receive queue of its own
 * @max_payload: bytes in a call or a reply, RIO_INLINE_MAX to RIO_PAYLOAD_MAX,
 *	which is the default
 * @depth: the most credits of a busy connection, RIO_CREDITS_MIN to
 *	RIO_CREDITS_MAX; 126
 * @slots: the most slots in a lane, up to RIO_RPC_SLOTS_MAX; 256
 * @lease_ms: how long a session outlives its last connection; 90000
 * @keepalive_ms: the longest interval that a client can ask for; 30000
 * @handshake_ms: from a connect request to the end of its handshake; 10000
 * @stall_ms: how long a client may hold up a frame or a READ; 30000
 * @max_sessions: further clients are refused; 4096
 * @max_handshakes: connections yet to prove a key; further ones are refused; 256
 * @lane_memory: bytes of payloads and replies that one lane of a session may
 *	hold. Further calls wait their turn. 32 MiB
 * @receive_memory: bytes of receives, over all connections, beyond the four that
 *	each always has; 64 MiB
 */
struct rio_rpc_server_config {
	const struct rio_rpc_service *services;
	unsigned int nr_services;
	bool no_auth;
	bool no_shared_receives;
	u32 max_payload;
	u32 depth;
	u32 slots;
	u32 lease_ms;
	u32 keepalive_ms;
	u32 handshake_ms;
	u32 stall_ms;
	u32 max_sessions;
	u32 max_handshakes;
	u32 lane_memory;
	u64 receive_memory;
};

/**
 * struct rio_rpc_key - a key that clients may prove
 * @name: up to RIO_RPC_KEY_NAME_MAX bytes, which handlers see
 * @secret: the same as the client's
 */
struct rio_rpc_key {
	const char *name;
	u8 secret[RIO_RPC_KEY_SIZE];
};

struct rio_rpc_server *rio_rpc_server_create(const struct rio_rpc_server_config *config);
int rio_rpc_server_set_keys(struct rio_rpc_server *server, const struct rio_rpc_key *keys,
			    unsigned int count);
int rio_rpc_server_listen(struct rio_rpc_server *server, const struct sockaddr_storage *addr);
int rio_rpc_server_listen_tcp(struct rio_rpc_server *server, const struct sockaddr_storage *addr);
void rio_rpc_server_drain(struct rio_rpc_server *server, u32 timeout_ms);
void rio_rpc_server_destroy(struct rio_rpc_server *server);

void rio_rpc_reply(struct rio_rpc_request *req, u32 status, const void *results, u32 results_len,
		   u32 reply_len);
void rio_rpc_fail(struct rio_rpc_request *req, enum rio_rpc_error error);
bool rio_rpc_cancelled(const struct rio_rpc_request *req);

#endif /* _RIO_SERVER_H */
