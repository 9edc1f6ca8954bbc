// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A lane and its changing connections: taking one, losing it, and telling the client on
 * it which calls are slow.
 */
#include "internal.h"

/* Calls that have started go on. The others are as if they had never arrived. */
static void rio_engine_detach(struct rio_engine_lane *lane)
{
	struct rio_engine_request *req, *next;
	unsigned int i;

	lane->conn = NULL;
	lane->due = RIO_ENGINE_NEVER;
	for (i = 0; i < lane->nr_slots; i++)
		rio_slot_detach(&lane->slots[i].rules);
	list_for_each_entry_safe(req, next, &lane->active, node) {
		req->newest = (struct rio_engine_transmission) {};
		if (req->state != RIO_REQUEST_RUNNING)
			rio_engine_finish(req);
	}
}

static enum rio_refusal rio_engine_may_attach(const struct rio_engine_lane *lane,
					      const struct rio_rpc_hello *hello)
{
	if (READ_ONCE(lane->session->ending))
		return RIO_REFUSE_SESSION_BUSY;
	if (lane->opened && __le64_to_cpu(hello->generation) <= lane->generation)
		return RIO_REFUSE_SUPERSEDED;
	return __le16_to_cpu(hello->slots) < lane->nr_slots ? RIO_REFUSE_PARAMETERS :
							      RIO_REFUSE_NONE;
}

/* The last step of a handshake: the peer's connection takes the place of the lane's. */
void rio_engine_attach(struct rio_engine_peer *peer)
{
	const struct rio_rpc_hello *hello = &peer->transcript.hello;
	__u32 wait_ms = __le32_to_cpu(hello->wait_ms);
	struct rio_engine_lane *lane = peer->lane;
	struct rio_srv_conn *conn = peer->conn;
	enum rio_refusal reason = rio_engine_may_attach(lane, hello);

	if (reason) {
		rio_reply_refuse(lane->engine, conn, reason);
		return;
	}
	if (lane->opened)
		rio_engine_count(lane->engine, resumes, 1);
	if (lane->conn) {
		lane->conn->ops->close(lane->conn);
		rio_engine_detach(lane);
	}
	peer->welcomed = true;
	lane->opened = true;
	lane->conn = conn;
	lane->generation = __le64_to_cpu(hello->generation);
	lane->wait_ms = wait_ms ? max(wait_ms, RIO_SERVER_WAIT_MIN_MS) : 0;
	conn->ops->proven(conn, lane->nr_slots);
	rio_reply_control(conn, &peer->transcript.welcome, sizeof(peer->transcript.welcome));
}

/* The peer's connection has closed. The host then calls rio_engine_leave(). */
void rio_engine_closed(struct rio_engine_peer *peer)
{
	if (rio_engine_is_attached(peer))
		rio_engine_detach(peer->lane);
}

/*
 * The session is ending: close the connection, with a @reason if there is one, and tell
 * the handlers. It may be called again. The lane is idle once its active list is empty.
 */
void rio_engine_stop(struct rio_engine_lane *lane, enum rio_refusal reason)
{
	struct rio_engine_request *req;

	if (lane->conn) {
		if (reason)
			rio_reply_refuse(lane->engine, lane->conn, reason);
		else
			lane->conn->ops->close(lane->conn);
		rio_engine_detach(lane);
	}
	list_for_each_entry(req, &lane->active, node)
		lane->engine->ops->cancel(req);
}

/* Free the cached replies of a lane that has stopped and is idle. */
void rio_engine_drop_replies(struct rio_engine_lane *lane)
{
	unsigned int i;

	for (i = 0; i < lane->nr_slots; i++)
		if (lane->slots[i].req)
			rio_req_free(lane->slots[i].req);
}

/* Return: whether @when has come. If not, the lane is due again by then. */
static bool rio_engine_is_due(struct rio_engine_lane *lane, __u64 when)
{
	if (when <= lane->now)
		return true;
	lane->due = min(lane->due, when);
	return false;
}

/* Tell the client which of its calls are slow, and end their adverts. */
static void rio_engine_send_waits(struct rio_engine_lane *lane)
{
	struct rio_srv_conn *conn = lane->conn;
	/* While notices cannot leave, more of them would only pile up. */
	bool congested = conn->ops->congested(conn);
	__le64 xids[RIO_RPC_XIDS_MAX];
	struct rio_engine_request *req;
	unsigned int count = 0;

	lane->due = RIO_ENGINE_NEVER;
	list_for_each_entry(req, &lane->active, node) {
		if (rio_engine_slot(lane, req->xid)->rules.demand != RIO_SLOT_ASKED)
			continue;
		if (req->state == RIO_REQUEST_RUNNING && req->newest.advert.len &&
		    rio_engine_is_due(lane, min(req->wait_at, req->ack_at)))
			conn->ops->ack(conn, &req->newest.advert);
		if (!rio_engine_is_due(lane, req->wait_at))
			continue;
		rio_req_plan_wait(req);
		if (!congested)
			xids[count++] = __cpu_to_le64(req->xid);
		if (count == RIO_RPC_XIDS_MAX) {
			rio_reply_wait(lane, xids, count);
			count = 0;
		}
	}
	rio_reply_wait(lane, xids, count);
}

/* Call it when the lane is due, and once the server is stopping. More often does no harm. */
void rio_engine_tick(struct rio_engine_peer *peer)
{
	struct rio_rpc_notice drain = { .type = RIO_RPC_DRAIN };
	struct rio_engine_lane *lane = peer->lane;

	if (!rio_engine_is_attached(peer))
		return;
	if (lane->due <= lane->now)
		rio_engine_send_waits(lane);
	if (READ_ONCE(lane->engine->stopping) && !peer->drained) {
		peer->drained = true;
		rio_reply_control(peer->conn, &drain, sizeof(drain));
	}
}
