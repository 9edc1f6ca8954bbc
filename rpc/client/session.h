/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RPC layer's own structures.
 *
 * A session is a set of lanes. A lane has a table of slots, at most one
 * connection, and the one lock that guards both and all of their calls. A call
 * that has a slot stays on its lane, so the call path takes no other lock.
 */
#ifndef _RIO_RPC_SESSION_H
#define _RIO_RPC_SESSION_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/ratelimit.h>
#include <linux/timer.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <rio/proto/call.h>
#include <rio/proto/connect.h>
#include <rio/proto/message.h>
#include <rio/trace_call.h>

#include "compat/compat.h"
#include "rio/bounce.h"
#include "rio/conn.h"
#include "rio/hooks.h"
#include "rio/stats.h"
#include "rpc/client/inspect.h"

/* Where a call is: its @stage. */
enum rio_call_stage {
	RIO_STAGE_COMPLETED,
	RIO_STAGE_WAITING,	/* for a slot */
	RIO_STAGE_STARTED,
};

/**
 * struct rio_rpc_slot - one entry of the xid table
 * @xid: of its present or its last call
 * @state: changed only by rio_slot_event()
 * @call: until it completes; if it has a settled callback, until that is due
 * @node: on the lane's free or busy list
 * @parked: on the lane's parked list, or empty
 * @msg: the call's transmission on the present connection
 * @offer: the room for the reply
 * @header: the start of @msg, which also describes an orphan
 * @submitted: the call's, in jiffies
 * @heard: when the call last made progress, or when its reply came
 * @left: when the caller gave up
 * @sent_before: the call was posted on an earlier connection
 * @unheard: it went to this connection, and the server has not yet spoken of it
 * @is_long: it counts against the lane's share for long calls
 */
struct rio_rpc_slot {
	u64 xid;
	enum rio_call_state state;
	struct rio_rpc_call *call;
	struct list_head node;
	struct list_head parked;
	struct rio_msg msg;
	struct rio_offer offer;
	struct rio_rpc_call_header header;
	unsigned long submitted;
	unsigned long heard;
	unsigned long left;
	bool sent_before;
	bool unheard;
	bool is_long;
};

enum rio_lane_state {
	RIO_LANE_DOWN,
	RIO_LANE_CONNECTING,
	RIO_LANE_AWAITS_CHALLENGE,
	RIO_LANE_AWAITS_WELCOME,
	RIO_LANE_UP,
	RIO_LANE_DRAINING,	/* the server has asked for no new calls */
	RIO_LANE_PARTING,	/* the session has ended, and the server is being told */
};

enum rio_waiting {
	RIO_WAITING_ORDINARY,
	RIO_WAITING_LONG,
	RIO_NR_WAITING
};

/**
 * struct rio_rpc_lane - a table of slots and its connection
 * @lock: guards all but @session and @index; lent to the lane's connections
 * @session: owns the lane
 * @index: within the session
 * @state: where the connection stands
 * @ended: the lane takes no more calls, and makes no more connections
 * @conn: unless the lane is down
 * @conn_id: of the latest connection, for traces
 * @probe: a connection to the home address, while the lane uses another
 * @nr_conns: those that still need @lock
 * @address: the index of the server's address in use
 * @failures: connect attempts since the last handshake
 * @delay_ms: before the next attempt
 * @blameless: no call is to blame for the end of this connection
 * @complained: the log has had a failure since the last handshake
 * @since: when the connection was opened, and again when it was welcomed
 * @away_since: when the server was last known to be there
 * @refused_since: when it first refused the lane since the last handshake, or 0
 * @generation: of the latest HELLO
 * @epoch: from the latest WELCOME
 * @transcript: of the handshake
 * @slots: the table, as large as configured
 * @nr_slots: how many of them the server has granted
 * @free: slots; last in, first out
 * @busy: slots, oldest first
 * @parked: busy slots whose call has yet to go to this connection
 * @nr_unheard: slots that are unheard
 * @solo: the one unheard slot is suspected of breaking connections
 * @nr_long: slots that long calls hold
 * @long_buffers: memory regions that those may hold
 * @waiting: calls without a slot, oldest first
 * @nr_calls: calls that have not completed
 * @deadlines: of those calls, in jiffies
 * @finished: calls whose callbacks are due
 * @delivering: somebody is running those callbacks
 * @control: the one message at a time that is not a call
 * @control_header: its header
 * @cancels: slots whose CANCEL has yet to be queued
 * @cached: free slots whose last reply the server holds
 * @forgets: those of them that have been idle for long enough to say so
 * @forgotten: free slots whose FORGET may have gone with its connection
 * @stall: what the last stall line was about
 * @stall_logged: when
 * @timer: see timer.c
 * @connect: makes the next connection
 * @failback: makes the next probe
 */
struct rio_rpc_lane {
	spinlock_t lock;
	struct rio_rpc_session *session;
	unsigned int index;

	enum rio_lane_state state;
	bool ended;
	struct rio_conn *conn;
	u32 conn_id;
	struct rio_conn *probe;
	unsigned int nr_conns;
	unsigned int address;
	unsigned int failures;
	unsigned int delay_ms;
	bool blameless;
	bool complained;
	unsigned long since;
	unsigned long away_since;
	unsigned long refused_since;
	u64 generation;
	u64 epoch;
	struct rio_rpc_transcript transcript;

	struct rio_rpc_slot *slots;
	unsigned int nr_slots;
	struct list_head free;
	struct list_head busy;
	struct list_head parked;
	unsigned int nr_unheard;
	bool solo;
	unsigned int nr_long;
	unsigned int long_buffers;

	struct list_head waiting[RIO_NR_WAITING];
	unsigned int nr_calls;
	struct timerqueue_head deadlines;
	struct list_head finished;
	bool delivering;

	struct rio_msg control;
	union rio_rpc_header control_header;
	DECLARE_BITMAP(cancels, RIO_RPC_SLOTS_MAX);
	DECLARE_BITMAP(cached, RIO_RPC_SLOTS_MAX);
	DECLARE_BITMAP(forgets, RIO_RPC_SLOTS_MAX);
	DECLARE_BITMAP(forgotten, RIO_RPC_SLOTS_MAX);

	struct rio_rpc_call_info stall;
	unsigned long stall_logged;
	struct timer_list timer;
	struct delayed_work connect;
	struct delayed_work failback;
} ____cacheline_aligned_in_smp;

/**
 * struct rio_rpc_session - one client's standing with one server
 * @ref: its users'. Calls and connections hold none: the release ends them.
 * @config: with the defaults filled in, and without its key and label
 * @net: the opener's network namespace
 * @hmac: keyed, or NULL
 * @wire_id: names the session to the server
 * @opened: when, in jiffies
 * @outlasts_refusal: a refusal does not end it
 * @log_limit: for lines about its connections
 * @wait: woken when its state changes, and when an ended lane falls quiet
 * @lock: guards @info and @lanes_up; taken inside a lane's lock
 * @info: all but its @calls. The limits are also read without the lock.
 * @lanes_up: a bit for each lane; also read without the lock
 * @watch_mutex: guards @watchers, and is held while they run
 * @watchers: who hears of changes
 * @notify: tells them
 * @release: frees the session after the last put
 * @lanes: as many as configured
 *
 * The members before @lock are constant, but for the away timeout and @outlasts_refusal.
 */
struct rio_rpc_session {
	struct kref ref;
	struct rio_rpc_config config;
	struct net *net;
	struct crypto_shash *hmac;
	u8 wire_id[RIO_RPC_SESSION_ID_SIZE];
	unsigned long opened;
	bool outlasts_refusal;
	struct ratelimit_state log_limit;
	wait_queue_head_t wait;

	spinlock_t lock;
	struct rio_rpc_session_info info;
	unsigned long lanes_up;

	struct mutex watch_mutex;
	struct list_head watchers;
	struct work_struct notify;
	struct work_struct release;

	struct rio_rpc_lane lanes[];
};

#define rio_for_each_lane(lane, session) \
	for (lane = (session)->lanes; lane < (session)->lanes + (session)->config.lanes; lane++)

static inline const struct sockaddr_storage *rio_lane_peer(const struct rio_rpc_lane *lane)
{
	return &lane->session->config.addrs[lane->address];
}

/* Whether the lane's connection has been through the handshake. */
static inline bool rio_lane_is_welcome(const struct rio_rpc_lane *lane)
{
	return lane->state == RIO_LANE_UP || lane->state == RIO_LANE_DRAINING ||
	       lane->state == RIO_LANE_PARTING;
}

static inline bool rio_slot_is_exposed(const struct rio_rpc_slot *slot)
{
	return slot->msg.state == RIO_MSG_HELD || slot->offer.exposed;
}

/* Connecting may be what writeback waits for. Watchers and releases are not. */
extern struct workqueue_struct *rio_connect_wq;
extern struct workqueue_struct *rio_session_wq;

/* state.c */
void rio_session_lane_up(struct rio_rpc_lane *lane);
bool rio_session_lane_down(struct rio_rpc_lane *lane, int error, const char *reason);
void rio_session_end(struct rio_rpc_session *session, int error, const char *reason);
bool rio_session_has_ended(const struct rio_rpc_session *session);
void rio_session_notify(struct work_struct *work);

/* lane.c */
int rio_lane_init(struct rio_rpc_lane *lane, struct rio_rpc_session *session);
void rio_lane_destroy(struct rio_rpc_lane *lane);
void rio_lane_unlock(struct rio_rpc_lane *lane) __releases(&lane->lock);
void rio_lane_conn_config(struct rio_rpc_lane *lane, struct rio_conn_config *config);
void rio_lane_start_conn(struct rio_rpc_lane *lane, struct rio_conn *conn);
void rio_lane_released(void *owner);
void rio_lane_welcomed(struct rio_rpc_lane *lane, u64 epoch, unsigned int nr_slots);
void rio_lane_drop(struct rio_rpc_lane *lane, const char *cause);
void rio_lane_end(struct rio_rpc_lane *lane);

/* failback.c */
void rio_failback_arm(struct rio_rpc_lane *lane);
void rio_failback_work(struct work_struct *work);

/* handshake.c */
void rio_handshake_start(void *owner);
const char *rio_handshake_receive(struct rio_rpc_lane *lane, const union rio_rpc_header *header);

/* call.c */
void rio_call_give_up(struct rio_rpc_lane *lane, struct rio_rpc_call *call, int error);
void rio_calls_hand_over(struct rio_rpc_lane *lane);
void rio_calls_fail_waiting(struct rio_rpc_lane *lane, int error);
struct list_head *rio_call_queue(struct rio_rpc_lane *lane, const struct rio_rpc_call *call);

/* finish.c */
void rio_call_complete(struct rio_rpc_lane *lane, struct rio_rpc_call *call);
void rio_call_settle(struct rio_rpc_lane *lane, struct rio_rpc_call *call);
void rio_calls_deliver(void *owner);

/* slot.c */
void rio_slot_event(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot,
		    enum rio_call_event event);
void rio_slot_heard(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot);
void rio_slot_give_up(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot, int error);
void rio_slot_reported(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot, int error);
void rio_slots_detach(struct rio_rpc_lane *lane);
void rio_slots_resume(struct rio_rpc_lane *lane);
void rio_slots_lose(struct rio_rpc_lane *lane, unsigned int nr_slots);

/* start.c */
void rio_lane_advance(struct rio_rpc_lane *lane);
void rio_slot_uncharge(struct rio_rpc_lane *lane, struct rio_rpc_slot *slot);

/* control.c */
void rio_control_send(struct rio_rpc_lane *lane, void *header, size_t len);
void rio_control_refill(struct rio_rpc_lane *lane);
void rio_control_goodbye(struct rio_rpc_lane *lane);

/* receive.c */
const char *rio_lane_received(void *owner, const struct rio_frame_info *f, u64 ended);

/* timer.c */
void rio_lane_timer(struct timer_list *timer);
void rio_lane_watch(struct rio_rpc_lane *lane);
void rio_lane_kick(struct rio_rpc_lane *lane);

/* inspect.c */
void rio_lane_log_stall(struct rio_rpc_lane *lane);

#endif /* _RIO_RPC_SESSION_H */
