// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping a lane connected until its session ends.
 *
 * A work item makes each connection, and the connection's events arrive here. Every
 * loss of one comes through rio_lane_closed(), after the fence, which schedules the
 * next attempt after a delay that doubles up to a second. The slots keep their
 * calls meanwhile, and the next WELCOME says whether the server still knows them.
 */
#include <linux/random.h>

#include "receive.h"
#include "session.h"

#define RIO_BACKOFF_MIN_MS	10U
#define RIO_BACKOFF_MAX_MS	1000U
#define RIO_BACKOFF_MOVING_MS	250U

static void rio_lane_log_move(struct rio_rpc_lane *lane)
{
	bool fell_back = rio_path_is_fallback(&lane->path);

	if (fell_back == lane->connector.fell_back)
		return;
	lane->connector.fell_back = fell_back;
	if (fell_back)
		rio_stat_inc(moves_to_tcp);
	else
		rio_stat_inc(moves_to_rdma);
	pr_notice_ratelimited("%pISpc: lane %u has moved %s\n", lane->id.peer, lane->id.index,
			      fell_back ? "to TCP, until RDMA works" : "back to RDMA");
}

/* The server has taken the key. */
static void rio_connector_answered(struct rio_connector *connector)
{
	connector->failures = 0;
	connector->misses = 0;
	connector->refused_since = 0;
}

static void rio_lane_welcomed(struct rio_rpc_lane *lane, const struct rio_rpc_welcome *welcome)
{
	u64 epoch = le64_to_cpu(welcome->epoch);
	bool lost = lane->id.epoch && lane->id.epoch != epoch;

	rio_stat_inc(connects);
	if (lane->id.epoch)
		rio_stat_inc(reconnects);
	if (lane->connector.complained)
		pr_info_ratelimited("%pISpc: connected%s\n", lane->id.peer,
				    lost ? "; the server has lost the session" : "");
	rio_lane_log_move(lane);
	lane->state = RIO_LANE_UP;
	lane->since = jiffies;
	rio_connector_answered(&lane->connector);
	lane->connector.complained = false;

	if (lane->id.epoch == epoch) {
		rio_slots_resume(&lane->table);
		rio_tick_start(&lane->timer);
	} else {
		rio_slots_lose(&lane->table, le16_to_cpu(welcome->slots), lane->ended);
	}
	lane->id.epoch = epoch;
	rio_session_lane_up(lane);
	rio_failback_arm(lane);
}

static void rio_lane_opened(void *owner)
{
	struct rio_rpc_lane *lane = owner;

	lane->state = RIO_LANE_HANDSHAKE;
	lane->since = jiffies;
	rio_handshake_start(lane);
	rio_tick_start(&lane->timer);
}

static const char *rio_lane_dispatch(struct rio_rpc_lane *lane, const struct rio_frame_info *f,
				     u64 ended)
{
	const union rio_rpc_header *header = f->header;
	const char *cause;

	if (header->type == RIO_RPC_REFUSE) {
		lane->blameless = true;
		rio_conn_refused(lane->conn, le16_to_cpu(header->notice.reason));
		return NULL;
	}
	if (rio_lane_is_welcome(lane))
		return rio_lane_receive(lane, f, ended);
	cause = rio_handshake_receive(lane, header);
	if (lane->handshake.step == RIO_HANDSHAKE_DONE && rio_conn_is_open(lane->conn) &&
	    rio_lane_join_gateway(lane))
		rio_lane_welcomed(lane, &lane->handshake.transcript.welcome);
	return cause;
}

static const char *rio_lane_received(void *owner, const struct rio_frame_info *f, u64 ended)
{
	struct rio_rpc_lane *lane = owner;
	const char *cause = rio_rpc_check(f) ?: rio_lane_dispatch(lane, f, ended);

	if (!cause)
		rio_lane_advance(lane);
	return cause;
}

/*
 * Whether a failure with @error refuses the session. One gateway may be set up wrongly, so it
 * speaks for all only if it had the session last, or if none has had it and all have been tried.
 */
static bool rio_lane_is_refused(const struct rio_rpc_lane *lane, int error)
{
	const struct rio_gateways *gateways = &lane->session->gateways;
	const struct rio_rpc_gateway *last = READ_ONCE(gateways->last);

	if (error != -EPROTONOSUPPORT && error != -EKEYREJECTED && error != -ENOKEY &&
	    error != -EKEYREVOKED)
		return false;
	if (last || gateways->nr == 1)
		return !last || last == lane->path.gateway;
	return lane->connector.failures >= rio_gateways_nr_paths(lane->session);
}

/* Whether to stop trying after a failure with @error. */
static bool rio_lane_is_hopeless(const struct rio_rpc_lane *lane, int error)
{
	const struct rio_rpc_session *session = lane->session;
	const struct rio_rpc_config *config = &session->config;

	if (rio_lane_is_refused(lane, error) && !READ_ONCE(session->outlasts_refusal))
		return true;
	return READ_ONCE(session->state.info.state) == RIO_RPC_CONNECTING &&
	       lane->connector.failures >= rio_gateways_nr_paths(session) &&
	       time_after_eq(jiffies,
			     session->opened + msecs_to_jiffies(config->connect_timeout_ms));
}

static void rio_connector_retry(struct rio_connector *connector)
{
	/* Jitter keeps the clients of a restarted server from returning all at once. */
	unsigned int ms = connector->delay_ms - get_random_u32() % (connector->delay_ms / 2 + 1);

	connector->delay_ms = clamp(2 * connector->delay_ms, RIO_BACKOFF_MIN_MS,
				    RIO_BACKOFF_MAX_MS);
	queue_delayed_work(rio_connect_wq, &connector->work, msecs_to_jiffies(ms));
}

/* Choose where the lane tries next, after a connection or an attempt has failed with @error. */
static void rio_lane_choose_path(struct rio_rpc_lane *lane, int error, bool was_welcome)
{
	const struct rio_rpc_config *config = &lane->session->config;
	unsigned int nr_paths = rio_nr_paths(lane->path.gateway, config);
	struct rio_connector *connector = &lane->connector;

	if (error == -EINPROGRESS) {
		rio_connector_answered(connector);
		connector->delay_ms = min(connector->delay_ms, RIO_BACKOFF_MOVING_MS);
	} else if (!was_welcome || error == -ETIMEDOUT || error == -ENODEV) {
		connector->misses++;
		rio_path_set(&lane->path, config, lane->id.index, (lane->path.rank + 1) % nr_paths);
	}
	rio_lane_leave_gateway(lane, connector->misses >= nr_paths);
}

/* The lane has no connection, for @reason: say so, and try again or give up. */
static void rio_lane_failed(struct rio_rpc_lane *lane, int error, const char *reason)
{
	struct rio_rpc_session *session = lane->session;
	unsigned int nr_paths = rio_gateways_nr_paths(session);
	bool was_welcome = rio_lane_is_welcome(lane);
	bool news = rio_session_lane_down(lane, error, reason);

	lane->state = RIO_LANE_DOWN;
	if (lane->ended) {
		rio_slots_lose(&lane->table, 0, true);
		return;
	}
	/* Each path may fail for its own reason, so log the first round of them. */
	if (nr_paths > 1 && error != -EINPROGRESS)
		news = lane->connector.failures < nr_paths;
	if ((was_welcome || news) && __ratelimit(&session->log_limit)) {
		pr_warn("%s\n", reason);
		lane->connector.complained = true;
	}

	if (!was_welcome) {
		rio_stat_inc(connect_failures);
		lane->connector.failures++;
	} else if (lane->answered ||
		   time_after(jiffies, lane->since + msecs_to_jiffies(RIO_BACKOFF_MAX_MS))) {
		/* The connection has been of use, so the next need not wait. */
		lane->connector.delay_ms = 0;
	}
	lane->answered = false;
	rio_lane_choose_path(lane, error, was_welcome);

	if (rio_lane_is_refused(lane, error) && !lane->connector.refused_since)
		lane->connector.refused_since = jiffies ?: 1;
	if (rio_lane_is_hopeless(lane, error))
		rio_session_end(session, error, reason);
	else
		rio_connector_retry(&lane->connector);
}

static void rio_lane_closed(void *owner, int error, const char *reason)
{
	struct rio_rpc_lane *lane = owner;

	if (rio_lane_is_welcome(lane)) {
		lane->connector.away_since = jiffies - rio_conn_silence(lane->conn);
		lane->blameless |= error == -ENODEV;
		rio_slots_detach(&lane->table, lane->blameless);
	}
	lane->conn = NULL;
	lane->blameless = false;
	/* Another service may have TCP's port, while RDMA's is only away. */
	if (error == -EPROTONOSUPPORT && rio_path_is_fallback(&lane->path))
		error = -ECONNREFUSED;
	rio_lane_failed(lane, error, reason);
}

static const struct rio_conn_events rio_lane_events = {
	.opened = rio_lane_opened,
	.sent = rio_lane_sent,
	.received = rio_lane_received,
	.closed = rio_lane_closed,
	.released = rio_lane_released,
	.flush = rio_lane_flush,
};

static void rio_lane_connect(struct work_struct *work)
{
	struct rio_rpc_lane *lane = container_of(work, struct rio_rpc_lane, connector.work.work);
	char reason[RIO_RPC_REASON_MAX];
	struct rio_conn_config config;
	struct rio_conn *conn;

	spin_lock_bh(&lane->lock);
	if (rio_lane_is_left_behind(lane))
		rio_lane_go_home(lane);
	spin_unlock_bh(&lane->lock);
	rio_lane_conn_config(lane, &rio_lane_events, &config);
	conn = rio_conn_create(&config);

	spin_lock_bh(&lane->lock);
	if (conn) {
		lane->state = RIO_LANE_CONNECTING;
		lane->conn = conn;
		lane->id.conn = conn->info.id;
		rio_lane_start_conn(lane, conn);
		if (rio_lane_is_left_behind(lane))
			rio_tick_now(&lane->timer);
	} else {
		snprintf(reason, sizeof(reason), "%pISpc: cannot connect: out of memory",
			 &config.peer);
		rio_lane_failed(lane, -ENOMEM, reason);
	}
	rio_lane_unlock(lane);
}

/* The session has ended. Calls that were sent fail when the connection closes; the rest now. */
void rio_lane_end(struct rio_rpc_lane *lane)
{
	struct rio_rpc_slot *slot, *next;

	lane->ended = true;
	rio_pending_fail_waiting(&lane->pending, -ESHUTDOWN);
	rio_failback_stop(lane);
	if (!rio_lane_is_welcome(lane)) {
		rio_slots_lose(&lane->table, 0, true);
		if (lane->conn)
			rio_lane_drop(lane, "the session has ended");
		return;
	}

	list_for_each_entry_safe(slot, next, &lane->table.busy, node)
		if (slot->state == RIO_CALL_ACTIVE && !slot->msg.posted)
			rio_slot_give_up(&lane->table, slot, -ESHUTDOWN);
	lane->state = RIO_LANE_PARTING;
	lane->since = jiffies;
	lane->blameless = true;
	rio_control_goodbye(&lane->control, lane->conn);
}

void rio_connector_init(struct rio_connector *connector)
{
	connector->away_since = jiffies;
	INIT_DELAYED_WORK(&connector->work, rio_lane_connect);
}
