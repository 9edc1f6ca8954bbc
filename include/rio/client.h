/* SPDX-License-Identifier: GPL-2.0 */
/*
 * RPC over RDMA or TCP for kernel modules: sessions and calls.
 *
 * The functions are exported in the symbol namespace RIO, and are described
 * where they are defined.
 */
#ifndef _RIO_CLIENT_H
#define _RIO_CLIENT_H

#include <linux/list.h>
#include <linux/socket.h>
#include <linux/timerqueue.h>
#include <rio/buf.h>
#include <rio/rpc.h>
#include <rio/wire.h>

#define RIO_RPC_ADDRS_MAX	8
#define RIO_RPC_GATEWAYS_MAX	32
#define RIO_RPC_LABEL_MAX	128
#define RIO_RPC_REASON_MAX	192
#define RIO_RPC_ACK_TIMEOUT_MAX	31

struct completion;
struct rio_rpc_session;
struct rio_rpc_lane;
struct rio_rpc_slot;

/**
 * struct rio_rpc_gateway - one of several servers that take over each other's sessions
 * @addrs: its addresses, IPv4 or IPv6, with their ports
 * @nr_addrs: 1 to RIO_RPC_ADDRS_MAX
 */
struct rio_rpc_gateway {
	struct sockaddr_storage addrs[RIO_RPC_ADDRS_MAX];
	unsigned int nr_addrs;
};

/**
 * struct rio_rpc_config - how to open a session. Zero chooses the default.
 * @addrs: the server's addresses, IPv4 or IPv6, with their ports
 * @nr_addrs: 1 to RIO_RPC_ADDRS_MAX
 * @source: the local address, or AF_UNSPEC
 * @tos: the traffic class
 * @ack_timeout: the adapter resends a packet after 4.096 us * 2^@ack_timeout;
 *	up to RIO_RPC_ACK_TIMEOUT_MAX. iWARP ignores it.
 * @lanes: connections, up to RIO_RPC_LANES_MAX; by default one for each address
 * @slots: calls in flight on each lane, up to RIO_RPC_SLOTS_MAX; 128
 * @queue_depth: receives and txs of each connection, RIO_CREDITS_MIN to
 *	RIO_CREDITS_MAX; 128. There are half as many memory regions.
 * @connect_timeout_ms: how long to retry the first connection. By default each
 *	address is tried once.
 * @away_timeout_ms: calls fail with -ETIMEDOUT while the server has been away
 *	for this long. By default they wait.
 * @keepalive_ms: silence before a ping; three times as much is death; 4000
 * @response_timeout_ms: a call that gets neither a reply nor a keep-waiting
 *	notice for this long is sent again on a new connection; 60000
 * @cancel_grace_ms: how long a cancelled call's pages may stay exposed before
 *	the connection is fenced, up to 60000; 5000
 * @key: RIO_RPC_KEY_SIZE bytes, or NULL together with @no_auth
 * @no_auth: run without a key
 * @label: names the session in lists, such as a mount point; may be NULL
 * @proto: what to connect by, to the ports in @addrs; RDMA
 * @tcp_port: with RIO_PROTO_AUTO, TCP's port at those addresses; RIO_DEFAULT_TCP_PORT
 * @gateways: further servers of the same cluster. The session uses one at a time, and
 *	moves on to the next when none of that one's addresses answers.
 * @nr_gateways: below RIO_RPC_GATEWAYS_MAX
 */
struct rio_rpc_config {
	struct sockaddr_storage addrs[RIO_RPC_ADDRS_MAX];
	unsigned int nr_addrs;
	struct sockaddr_storage source;
	u8 tos;
	u8 ack_timeout;
	unsigned int lanes;
	unsigned int slots;
	unsigned int queue_depth;
	u32 connect_timeout_ms;
	u32 away_timeout_ms;
	u32 keepalive_ms;
	u32 response_timeout_ms;
	u32 cancel_grace_ms;
	const u8 *key;
	bool no_auth;
	const char *label;
	enum rio_proto proto;
	u16 tcp_port;
	const struct rio_rpc_gateway *gateways;
	unsigned int nr_gateways;
};

enum rio_rpc_session_state {
	RIO_RPC_CONNECTING,	/* for the first time */
	RIO_RPC_CONNECTED,	/* on at least one lane */
	RIO_RPC_RECONNECTING,
	RIO_RPC_ENDED,		/* for good */
};

/**
 * struct rio_rpc_session_info - a snapshot of a session
 * @id: unique while the module is loaded
 * @state: where it stands
 * @error: the last failure, a negative errno; once ended, why
 * @reason: the same as a line for people, which names the peer
 * @label: as configured
 * @peer: the first address of the server that had the session last, or is tried first
 * @epoch: changes when the server has lost the session; 0 before it had it
 * @max_payload: the limit on a payload and on a reply buffer
 * @max_pages: the most pages that such a buffer may touch without a bounce
 * @lanes: as configured
 * @lanes_up: those that are connected
 * @slots: on all lanes together
 * @calls: submitted and not yet completed
 * @tos_lanes: a bit for each connected lane whose traffic class is known, as on RoCE
 * @tos: for each of those, the class in use
 * @vectors: the completion vectors of the device that a lane last came up on, or 0
 * @proto: as configured
 * @tcp_lanes: a bit for each lane that is connected over TCP
 * @nr_gateways: as configured
 */
struct rio_rpc_session_info {
	u64 id;
	enum rio_rpc_session_state state;
	int error;
	char reason[RIO_RPC_REASON_MAX];
	char label[RIO_RPC_LABEL_MAX];
	struct sockaddr_storage peer;
	u64 epoch;
	u32 max_payload;
	u32 max_pages;
	u32 lanes;
	u32 lanes_up;
	u32 slots;
	u32 calls;
	u32 tos_lanes;
	u8 tos[RIO_RPC_LANES_MAX];
	u32 vectors;
	enum rio_proto proto;
	u32 tcp_lanes;
	u32 nr_gateways;
};

/**
 * struct rio_rpc_watcher - hears of changes to a session's state or epoch
 * @changed: runs in process context and may sleep, but must not add or remove
 *	a watcher, nor wait for a call. Changes close together may come as one.
 * @node: private
 */
struct rio_rpc_watcher {
	void (*changed)(struct rio_rpc_watcher *watcher, const struct rio_rpc_session_info *info);
	struct list_head node;
};

struct rio_rpc_session *rio_rpc_session_open(const struct rio_rpc_config *config);
int rio_rpc_session_wait(struct rio_rpc_session *session);
struct rio_rpc_session *rio_rpc_session_get(struct rio_rpc_session *session);
void rio_rpc_session_put(struct rio_rpc_session *session);
void rio_rpc_session_abort(struct rio_rpc_session *session);
void rio_rpc_session_set_away_timeout(struct rio_rpc_session *session, u32 ms);
void rio_rpc_session_outlast_refusal(struct rio_rpc_session *session);
void rio_rpc_session_query(struct rio_rpc_session *session, struct rio_rpc_session_info *info);
u32 rio_rpc_max_payload(const struct rio_rpc_session *session);
u32 rio_rpc_max_pages(const struct rio_rpc_session *session);
/* Adding a watcher also calls it once, with the present state. Both may sleep. */
void rio_rpc_watch(struct rio_rpc_session *session, struct rio_rpc_watcher *watcher);
void rio_rpc_unwatch(struct rio_rpc_session *session, struct rio_rpc_watcher *watcher);

/* May run more than once: the server caches no reply, and a restart repeats it. */
#define RIO_RPC_IDEMPOTENT	BIT(0)
/* May wait for a long time. Such calls get at most half of the slots. */
#define RIO_RPC_LONG		BIT(1)
/* Once it has a slot, it waits out a refusal; see rio_rpc_session_outlast_refusal(). */
#define RIO_RPC_PATIENT		BIT(2)

enum rio_rpc_outcome {
	RIO_RPC_DID_NOT_RUN,
	RIO_RPC_MAY_HAVE_RUN,
	RIO_RPC_RAN,		/* to its end: @status and the results are valid */
};

/**
 * struct rio_rpc_call - one call
 * @service: what to call
 * @version: of the service
 * @procedure: within that version
 * @flags: RIO_RPC_IDEMPOTENT, RIO_RPC_LONG, RIO_RPC_PATIENT
 * @timeout_ms: the caller's deadline, counted from submission; 0 for none
 * @args: up to RIO_RPC_ARGS_MAX bytes
 * @args_len: their length
 * @results: room for the reply's results
 * @results_max: its size
 * @payload: what to send; may be empty
 * @reply: room for the reply's payload; may be empty
 * @done: runs exactly once, when the server can no longer reach the pages
 * @settled: optional. Runs exactly once after @done, when the server can no
 *	longer run the call or the session has ended: at once, unless the call
 *	was given up while the server had it.
 * @error: rio's verdict: 0; -ETIMEDOUT or -ECANCELED; -ECONNRESET if the server
 *	lost the session; -ESHUTDOWN if the session ended; -ECONNABORTED if the
 *	call kept breaking connections; -EMSGSIZE; -EPFNOSUPPORT,
 *	-EPROTONOSUPPORT or -EOPNOTSUPP for no such service, version or
 *	procedure; -ENOBUFS, -EBADMSG, -EACCES or -EREMOTEIO from the server;
 *	-EOVERFLOW if the service gave more than RIO_RPC_ARGS_MAX bytes of results;
 *	-EKEYREJECTED after rio_rpc_session_outlast_refusal()
 * @outcome: whether the call ran
 * @status: the service's own
 * @results_len: bytes of results; with -EMSGSIZE, those needed
 * @reply_len: bytes of reply payload; with -EMSGSIZE, those needed
 * @xid: of the last transmission, or 0
 * @epoch: of the server that answered; the watchers may not have heard of it yet
 *
 * The caller sets the members up to @settled, and rio sets the rest. From
 * submission rio owns what the call points to until @done, and the structure
 * itself until its last callback starts. Callbacks run with bottom halves
 * disabled and no lock held. They may submit and cancel calls.
 */
struct rio_rpc_call {
	u32 service;
	u16 version;
	u16 procedure;
	u32 flags;
	u32 timeout_ms;
	const void *args;
	u32 args_len;
	u32 results_max;
	void *results;
	struct rio_buf payload;
	struct rio_buf reply;
	void (*done)(struct rio_rpc_call *call);
	void (*settled)(struct rio_rpc_call *call);

	int error;
	enum rio_rpc_outcome outcome;
	u32 status;
	u32 results_len;
	u32 reply_len;
	u64 xid;
	u64 epoch;

	/* private: guarded by the lane's lock */
	struct rio_rpc_lane *lane;
	struct rio_rpc_slot *slot;
	struct completion *waiter;
	struct list_head node;
	struct timerqueue_node deadline;
	struct rio_buf payload_bounce;
	struct rio_buf reply_bounce;
	unsigned long submitted;
	u8 stage;
	u8 callbacks_due;
	u8 strikes;
	bool repeated;
};

/*
 * Submitting takes process or softirq context. @gfp serves only for bouncing.
 * On an error no callback runs.
 */
int rio_rpc_submit(struct rio_rpc_session *session, struct rio_rpc_call *call, gfp_t gfp);
/*
 * The call must have been submitted, its memory and session must still be
 * there, and it may have completed. @done may run before this returns.
 */
void rio_rpc_cancel(struct rio_rpc_call *call);
/* Submit and wait; a fatal signal cancels. Sets the callbacks. Returns @error. */
int rio_rpc_call_sync(struct rio_rpc_session *session, struct rio_rpc_call *call);

#endif /* _RIO_CLIENT_H */
