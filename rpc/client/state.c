// SPDX-License-Identifier: GPL-2.0
/*
 * A session's state, which sums up its lanes, and those who watch it. Lanes
 * report here when they come up or go down, and a work item tells the watchers.
 */
#include "session.h"

static void rio_session_announce(struct rio_rpc_session *session, u32 conn_id)
{
	lockdep_assert_held(&session->state.lock);
	session->state.info.lanes_up = hweight_long(session->state.lanes_up);
	trace_rio_session_state(conn_id, &session->state.info);
	wake_up_all(&session->state.wait);
	queue_work(rio_session_wq, &session->state.notify);
}

static void rio_session_notify(struct work_struct *work)
{
	struct rio_rpc_session *session = container_of(work, struct rio_rpc_session, state.notify);
	struct rio_rpc_session_info info;
	struct rio_rpc_watcher *watcher;

	mutex_lock(&session->state.watch_mutex);
	rio_rpc_session_query(session, &info);
	list_for_each_entry(watcher, &session->state.watchers, node)
		watcher->changed(watcher, &info);
	mutex_unlock(&session->state.watch_mutex);
}

void rio_session_state_init(struct rio_session_state *state)
{
	init_waitqueue_head(&state->wait);
	spin_lock_init(&state->lock);
	mutex_init(&state->watch_mutex);
	INIT_LIST_HEAD(&state->watchers);
	INIT_WORK(&state->notify, rio_session_notify);
}

bool rio_session_has_ended(const struct rio_rpc_session *session)
{
	return READ_ONCE(session->state.info.state) == RIO_RPC_ENDED;
}

/* A call must fit whichever lane it gets. */
static void rio_session_set_limits(struct rio_rpc_session *session,
				   const struct rio_conn_info *conn)
{
	struct rio_rpc_session_info *info = &session->state.info;

	if (!session->state.lanes_up || conn->max_payload < info->max_payload)
		WRITE_ONCE(info->max_payload, conn->max_payload);
	if (!session->state.lanes_up || conn->max_pages < info->max_pages)
		WRITE_ONCE(info->max_pages, conn->max_pages);
}

void rio_session_lane_up(struct rio_rpc_lane *lane)
{
	struct rio_rpc_session *session = lane->session;
	struct rio_rpc_session_info *info = &session->state.info;

	spin_lock(&session->state.lock);
	rio_session_set_limits(session, &lane->conn->info);
	if (info->epoch && info->epoch != lane->id.epoch)
		rio_stat_inc(sessions_lost);
	info->epoch = lane->id.epoch;
	info->peer = lane->path.gateway->addrs[0];
	info->vectors = lane->conn->info.vectors;
	info->slots = info->lanes * lane->table.nr_slots;
	if (lane->conn->config.kind == RIO_TRANSPORT_TCP)
		info->tcp_lanes |= BIT(lane->id.index);
	if (lane->conn->info.has_tos) {
		info->tos_lanes |= BIT(lane->id.index);
		info->tos[lane->id.index] = lane->conn->info.tos;
	}
	WRITE_ONCE(session->state.lanes_up, session->state.lanes_up | BIT(lane->id.index));
	if (info->state != RIO_RPC_ENDED)
		WRITE_ONCE(info->state, RIO_RPC_CONNECTED);
	rio_session_announce(session, lane->id.conn);
	spin_unlock(&session->state.lock);
}

/* A connection, or an attempt at one, has failed. Return: whether @reason is news. */
bool rio_session_lane_down(struct rio_rpc_lane *lane, int error, const char *reason)
{
	struct rio_rpc_session *session = lane->session;
	struct rio_rpc_session_info *info = &session->state.info;
	bool was_up, news = false;

	spin_lock(&session->state.lock);
	was_up = session->state.lanes_up & BIT(lane->id.index);
	WRITE_ONCE(session->state.lanes_up, session->state.lanes_up & ~BIT(lane->id.index));
	info->tos_lanes &= ~BIT(lane->id.index);
	info->tcp_lanes &= ~BIT(lane->id.index);
	if (info->state != RIO_RPC_ENDED) {
		news = strcmp(info->reason, reason);
		info->error = error;
		strscpy(info->reason, reason, sizeof(info->reason));
	}
	if (info->state == RIO_RPC_CONNECTED && !session->state.lanes_up)
		WRITE_ONCE(info->state, RIO_RPC_RECONNECTING);
	if (was_up)
		rio_session_announce(session, lane->id.conn);
	spin_unlock(&session->state.lock);
	return news;
}

/*
 * End the session, unless it has ended. The caller may hold one lane's lock, so
 * each lane is left to end itself from its timer.
 */
void rio_session_end(struct rio_rpc_session *session, int error, const char *reason)
{
	struct rio_rpc_session_info *info = &session->state.info;
	struct rio_rpc_lane *lane;

	spin_lock_bh(&session->state.lock);
	if (info->state != RIO_RPC_ENDED) {
		WRITE_ONCE(info->state, RIO_RPC_ENDED);
		info->error = error;
		strscpy(info->reason, reason, sizeof(info->reason));
		rio_session_announce(session, 0);
		rio_for_each_lane(lane, session)
			rio_tick_now(&lane->timer);
	}
	spin_unlock_bh(&session->state.lock);
}

/**
 * rio_rpc_session_abort() - end a session for good
 * @session: the session
 *
 * Later submissions fail with -ESHUTDOWN, and so do the calls that are still
 * unanswered when the server has closed the connection, or after a second.
 *
 * Context: process or softirq. No callback runs inside it.
 */
void rio_rpc_session_abort(struct rio_rpc_session *session)
{
	char reason[RIO_RPC_REASON_MAX];

	spin_lock_bh(&session->state.lock);
	snprintf(reason, sizeof(reason), "%pISpc: the session was aborted",
		 &session->state.info.peer);
	spin_unlock_bh(&session->state.lock);
	rio_session_end(session, -ESHUTDOWN, reason);
}
EXPORT_SYMBOL_RIO(rio_rpc_session_abort);

/**
 * rio_rpc_session_wait() - wait for a session's first connection
 * @session: the session
 *
 * Context: may sleep.
 * Return: 0, -ERESTARTSYS on a fatal signal, or the error that ended the
 * session, for which rio_rpc_session_query() has the reason.
 */
int rio_rpc_session_wait(struct rio_rpc_session *session)
{
	struct rio_rpc_session_info *info = &session->state.info;
	int err;

	err = wait_event_killable(session->state.wait,
				  READ_ONCE(info->state) != RIO_RPC_CONNECTING);
	spin_lock_bh(&session->state.lock);
	if (info->state == RIO_RPC_ENDED)
		err = info->error;
	spin_unlock_bh(&session->state.lock);
	return err;
}
EXPORT_SYMBOL_RIO(rio_rpc_session_wait);

/**
 * rio_rpc_session_set_away_timeout() - change how long calls wait for the server
 * @session: the session
 * @ms: as in &struct rio_rpc_config; 0 to wait for ever
 *
 * Context: any.
 */
void rio_rpc_session_set_away_timeout(struct rio_rpc_session *session, u32 ms)
{
	WRITE_ONCE(session->config.away_timeout_ms, ms);
}
EXPORT_SYMBOL_RIO(rio_rpc_session_set_away_timeout);

/**
 * rio_rpc_session_outlast_refusal() - keep a session whose server refuses it
 * @session: the session, which has been connected
 *
 * A refusal of the key or of the version ends a session. After this it goes on
 * trying instead, for a user that has something to lose. Once the refusals have
 * lasted 10 s, calls fail with -EKEYREJECTED until the server takes it back.
 * Only those that have a slot and are RIO_RPC_PATIENT go on waiting.
 *
 * Context: any.
 */
void rio_rpc_session_outlast_refusal(struct rio_rpc_session *session)
{
	WRITE_ONCE(session->outlasts_refusal, true);
}
EXPORT_SYMBOL_RIO(rio_rpc_session_outlast_refusal);

/**
 * rio_rpc_session_query() - take a snapshot of a session
 * @session: the session
 * @info: filled in
 *
 * Context: process or softirq.
 */
void rio_rpc_session_query(struct rio_rpc_session *session, struct rio_rpc_session_info *info)
{
	struct rio_rpc_lane *lane;

	spin_lock_bh(&session->state.lock);
	*info = session->state.info;
	spin_unlock_bh(&session->state.lock);
	rio_for_each_lane(lane, session)
		info->calls += data_race(lane->pending.nr_calls); /* only a statistic */
}
EXPORT_SYMBOL_RIO(rio_rpc_session_query);

/**
 * rio_rpc_max_payload() - the limit on a payload and on a reply buffer
 * @session: the session. The limit can change with each connection.
 *
 * Context: any.
 * Return: bytes.
 */
u32 rio_rpc_max_payload(const struct rio_rpc_session *session)
{
	return READ_ONCE(session->state.info.max_payload);
}
EXPORT_SYMBOL_RIO(rio_rpc_max_payload);

/**
 * rio_rpc_max_pages() - how many pages a buffer may touch without a bounce
 * @session: the session. The limit can change with each connection.
 *
 * Context: any.
 * Return: pages.
 */
u32 rio_rpc_max_pages(const struct rio_rpc_session *session)
{
	return READ_ONCE(session->state.info.max_pages);
}
EXPORT_SYMBOL_RIO(rio_rpc_max_pages);

/**
 * rio_rpc_watch() - hear of changes to a session
 * @session: the session
 * @watcher: called once before this returns, with the present state
 *
 * Context: may sleep.
 */
void rio_rpc_watch(struct rio_rpc_session *session, struct rio_rpc_watcher *watcher)
{
	struct rio_rpc_session_info info;

	mutex_lock(&session->state.watch_mutex);
	list_add_tail(&watcher->node, &session->state.watchers);
	rio_rpc_session_query(session, &info);
	watcher->changed(watcher, &info);
	mutex_unlock(&session->state.watch_mutex);
}
EXPORT_SYMBOL_RIO(rio_rpc_watch);

/**
 * rio_rpc_unwatch() - remove a watcher, and wait until it no longer runs
 * @session: the session
 * @watcher: one of its watchers
 *
 * Context: may sleep.
 */
void rio_rpc_unwatch(struct rio_rpc_session *session, struct rio_rpc_watcher *watcher)
{
	mutex_lock(&session->state.watch_mutex);
	list_del(&watcher->node);
	mutex_unlock(&session->state.watch_mutex);
}
EXPORT_SYMBOL_RIO(rio_rpc_unwatch);
