// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a lane: connect, and connect again, until the session ends.
 *
 * Every loss of a connection comes through rio_lane_closed(), after the fence.
 * The slots keep their calls meanwhile, and the next WELCOME says whether the
 * server still knows them.
 */
#include <linux/random.h>
#include <linux/slab.h>

#include "session.h"

#define RIO_BACKOFF_MIN_MS	10U
#define RIO_BACKOFF_MAX_MS	1000U

/* For events that do not come from a connection, which has its own way out. */
void rio_lane_unlock(struct rio_rpc_lane *lane)
	__releases(&lane->lock)
{
	rio_lane_advance(lane);
	if (lane->conn)
		rio_conn_push(lane->conn);
	rio_calls_deliver(lane);
	spin_unlock_bh(&lane->lock);
}

/* Give up a connection for a cause that is no fault of the calls on it. */
void rio_lane_drop(struct rio_rpc_lane *lane, const char *cause)
{
	lane->blameless = true;
	rio_conn_fail(lane->conn, -ECONNRESET, "%s", cause);
}

void rio_lane_welcomed(struct rio_rpc_lane *lane, u64 epoch, unsigned int nr_slots)
{
	bool lost = lane->epoch && lane->epoch != epoch;

	rio_stat_inc(connects);
	if (lane->epoch)
		rio_stat_inc(reconnects);
	if (lane->complained)
		pr_info_ratelimited("%pISpc: connected%s\n", rio_lane_peer(lane),
				    lost ? "; the server has lost the session" : "");
	lane->state = RIO_LANE_UP;
	lane->since = jiffies;
	lane->failures = 0;
	lane->refused_since = 0;
	lane->complained = false;

	if (lane->epoch == epoch)
		rio_slots_resume(lane);
	else
		rio_slots_lose(lane, nr_slots);
	lane->epoch = epoch;
	rio_session_lane_up(lane);
	rio_failback_arm(lane);
}

static void rio_lane_sent(void *owner, struct rio_msg *msg, int error)
{
	struct rio_rpc_lane *lane = owner;

	if (msg != &lane->control)
		rio_slot_reported(lane, container_of(msg, struct rio_rpc_slot, msg), error);
	/* A refused payload has a CANCEL to send, and may free the lane for others. */
	if (error == -ENOBUFS)
		rio_lane_advance(lane);
	else if (msg == &lane->control)
		rio_control_refill(lane);
}

static bool rio_is_refusal(int error)
{
	return error == -EPROTONOSUPPORT || error == -EKEYREJECTED || error == -ENOKEY ||
	       error == -EKEYREVOKED;
}

/* Whether to stop trying after a failure with @error. */
static bool rio_lane_is_hopeless(const struct rio_rpc_lane *lane, int error)
{
	const struct rio_rpc_session *session = lane->session;
	const struct rio_rpc_config *config = &session->config;

	if (rio_is_refusal(error) && !READ_ONCE(session->outlasts_refusal))
		return true;
	return READ_ONCE(session->info.state) == RIO_RPC_CONNECTING &&
	       lane->failures >= config->nr_addrs &&
	       time_after_eq(jiffies,
			     session->opened + msecs_to_jiffies(config->connect_timeout_ms));
}

static void rio_lane_retry(struct rio_rpc_lane *lane)
{
	/* Jitter keeps the clients of a restarted server from returning all at once. */
	unsigned int ms = lane->delay_ms - get_random_u32() % (lane->delay_ms / 2 + 1);

	lane->delay_ms = clamp(2 * lane->delay_ms, RIO_BACKOFF_MIN_MS, RIO_BACKOFF_MAX_MS);
	queue_delayed_work(rio_connect_wq, &lane->connect, msecs_to_jiffies(ms));
}

/* The lane has no connection, for @reason: say so, and try again or give up. */
static void rio_lane_failed(struct rio_rpc_lane *lane, int error, const char *reason)
{
	struct rio_rpc_session *session = lane->session;
	bool was_welcome = rio_lane_is_welcome(lane);
	bool news = rio_session_lane_down(lane, error, reason);

	lane->state = RIO_LANE_DOWN;
	if (lane->ended) {
		rio_slots_lose(lane, 0);
		return;
	}
	/* With several addresses the reasons take turns, and one round says it all. */
	if (session->config.nr_addrs > 1)
		news = lane->failures < session->config.nr_addrs;
	if ((was_welcome || news) && __ratelimit(&session->log_limit)) {
		pr_warn("%s\n", reason);
		lane->complained = true;
	}

	if (!was_welcome) {
		rio_stat_inc(connect_failures);
		lane->failures++;
	} else if (time_after(jiffies, lane->since + msecs_to_jiffies(RIO_BACKOFF_MAX_MS))) {
		lane->delay_ms = 0;
	}
	if (!was_welcome || error == -ETIMEDOUT || error == -ENODEV)
		lane->address = (lane->address + 1) % session->config.nr_addrs;

	if (rio_is_refusal(error) && !lane->refused_since)
		lane->refused_since = jiffies ?: 1;
	if (rio_lane_is_hopeless(lane, error))
		rio_session_end(session, error, reason);
	else
		rio_lane_retry(lane);
}

static void rio_lane_closed(void *owner, int error, const char *reason)
{
	struct rio_rpc_lane *lane = owner;

	if (rio_lane_is_welcome(lane)) {
		lane->away_since = jiffies - rio_conn_silence(lane->conn);
		lane->blameless |= error == -ENODEV;
		rio_slots_detach(lane);
	}
	lane->conn = NULL;
	lane->blameless = false;
	rio_lane_failed(lane, error, reason);
}

void rio_lane_released(void *owner)
{
	struct rio_rpc_lane *lane = owner;

	if (!--lane->nr_conns)
		wake_up_all(&lane->session->wait);
}

static const struct rio_conn_events rio_lane_events = {
	.opened = rio_handshake_start,
	.sent = rio_lane_sent,
	.received = rio_lane_received,
	.closed = rio_lane_closed,
	.released = rio_lane_released,
	.flush = rio_calls_deliver,
};

/* Describe the lane's next connection. Takes the lock. */
void rio_lane_conn_config(struct rio_rpc_lane *lane, struct rio_conn_config *config)
{
	const struct rio_rpc_session *session = lane->session;

	spin_lock_bh(&lane->lock);
	*config = (struct rio_conn_config) {
		.events = &rio_lane_events,
		.owner = lane,
		.lock = &lane->lock,
		.net = session->net,
		.peer = *rio_lane_peer(lane),
		.source = session->config.source,
		.tos = session->config.tos,
		.vector = session->info.id + lane->index,
		.depth = session->config.queue_depth,
		.keepalive_ms = session->config.keepalive_ms,
	};
	spin_unlock_bh(&lane->lock);
}

void rio_lane_start_conn(struct rio_rpc_lane *lane, struct rio_conn *conn)
{
	lane->nr_conns++;
	if (lane->ended)
		rio_conn_fail(conn, -ESHUTDOWN, "the session has ended");
	else
		rio_conn_start(conn);
}

static void rio_lane_connect(struct work_struct *work)
{
	struct rio_rpc_lane *lane = container_of(work, struct rio_rpc_lane, connect.work);
	char reason[RIO_RPC_REASON_MAX];
	struct rio_conn_config config;
	struct rio_conn *conn;

	rio_lane_conn_config(lane, &config);
	conn = rio_conn_create(&config);

	spin_lock_bh(&lane->lock);
	if (conn) {
		lane->state = RIO_LANE_CONNECTING;
		lane->conn = conn;
		lane->conn_id = conn->info.id;
		rio_lane_start_conn(lane, conn);
	} else {
		snprintf(reason, sizeof(reason), "%pISpc: cannot connect: out of memory",
			 &config.peer);
		rio_lane_failed(lane, -ENOMEM, reason);
	}
	rio_lane_unlock(lane);
}

/* The session has ended. Calls that the server has end with the connection. */
void rio_lane_end(struct rio_rpc_lane *lane)
{
	struct rio_rpc_slot *slot, *next;

	lane->ended = true;
	rio_calls_fail_waiting(lane, -ESHUTDOWN);
	if (lane->probe)
		rio_conn_fail(lane->probe, -ESHUTDOWN, "the session has ended");
	if (!rio_lane_is_welcome(lane)) {
		rio_slots_lose(lane, 0);
		if (lane->conn)
			rio_lane_drop(lane, "the session has ended");
		return;
	}

	list_for_each_entry_safe(slot, next, &lane->busy, node)
		if (slot->state == RIO_CALL_ACTIVE && !slot->msg.posted)
			rio_slot_give_up(lane, slot, -ESHUTDOWN);
	lane->state = RIO_LANE_PARTING;
	lane->since = jiffies;
	lane->blameless = true;
	rio_control_goodbye(lane);
}

/* On failure, and in the end, the session frees the slots. */
int rio_lane_init(struct rio_rpc_lane *lane, struct rio_rpc_session *session)
{
	unsigned int i, nr = session->config.slots;

	spin_lock_init(&lane->lock);
	lane->session = session;
	lane->index = lane - session->lanes;
	lane->address = lane->index % session->config.nr_addrs;
	lane->away_since = jiffies;
	INIT_LIST_HEAD(&lane->free);
	INIT_LIST_HEAD(&lane->busy);
	INIT_LIST_HEAD(&lane->parked);
	for (i = 0; i < RIO_NR_WAITING; i++)
		INIT_LIST_HEAD(&lane->waiting[i]);
	timerqueue_init_head(&lane->deadlines);
	INIT_LIST_HEAD(&lane->finished);
	lane->control.control = true;
	timer_setup(&lane->timer, rio_lane_timer, 0);
	INIT_DELAYED_WORK(&lane->connect, rio_lane_connect);
	INIT_DELAYED_WORK(&lane->failback, rio_failback_work);

	lane->slots = rio_step_alloc(kvcalloc(nr, sizeof(*lane->slots), GFP_KERNEL_ACCOUNT));
	if (!lane->slots)
		return -ENOMEM;
	for (i = 0; i < nr; i++) {
		lane->slots[i].xid = rio_xid(lane->index, i, 0);
		INIT_LIST_HEAD(&lane->slots[i].parked);
	}
	return 0;
}

static bool rio_lane_is_quiet(struct rio_rpc_lane *lane)
{
	bool quiet;

	spin_lock_bh(&lane->lock);
	quiet = lane->ended && !lane->nr_conns && !lane->delivering && list_empty(&lane->finished);
	spin_unlock_bh(&lane->lock);
	return quiet;
}

/* The session has ended and has no user: wait until nothing refers to the lane. */
void rio_lane_destroy(struct rio_rpc_lane *lane)
{
	/* An ended lane queues no work, but one that is queued may yet make a connection. */
	wait_event(lane->session->wait, rio_lane_is_quiet(lane));
	cancel_delayed_work_sync(&lane->connect);
	cancel_delayed_work_sync(&lane->failback);
	wait_event(lane->session->wait, rio_lane_is_quiet(lane));
	timer_delete_sync(&lane->timer);
}
