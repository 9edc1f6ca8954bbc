// SPDX-License-Identifier: GPL-2.0
/*
 * What joins the parts of a lane: moving calls from the queues through the slots
 * to the connection, and running their callbacks afterwards.
 *
 * Whatever adds a call or frees a slot is followed by rio_lane_advance(), a push
 * and a flush. The transport does the last two after its own events, and
 * rio_lane_unlock() does all three for the rest.
 */
#include <linux/sizes.h>

#include "session.h"

/* From this size on, using every link counts for more than keeping to one CPU. */
#define RIO_LANE_BULK	SZ_128K

static DEFINE_PER_CPU(unsigned int, rio_lane_turn);
static DEFINE_PER_CPU(unsigned int, rio_lane_probe);

/* Counts the lanes that are up, round and round. */
static struct rio_rpc_lane *rio_nth_lane(struct rio_rpc_session *session, unsigned int n)
{
	unsigned int nr = session->config.lanes;
	unsigned long up = READ_ONCE(session->state.lanes_up) ?: GENMASK(nr - 1, 0);

	return &session->lanes[find_nth_bit(&up, nr, n % hweight_long(up))];
}

static struct rio_rpc_lane *rio_next_lane(struct rio_rpc_session *session)
{
	return rio_nth_lane(session, this_cpu_inc_return(rio_lane_turn));
}

static unsigned int rio_lane_load(const struct rio_rpc_lane *lane)
{
	/* A count that is out of date only makes for a worse choice. */
	return data_race(lane->pending.nr_calls);
}

/*
 * A CPU keeps to its lane, so that CPUs share no lock and no cache line. It turns to another
 * if its own is much the busier, or calls that hang would take all of that one's slots.
 */
struct rio_rpc_lane *rio_pick_lane(struct rio_rpc_session *session, u32 len)
{
	unsigned int calls, slack = min(session->config.slots, session->config.queue_depth) / 8;
	struct rio_rpc_lane *own, *other;

	if (session->config.lanes == 1)
		return session->lanes;
	own = len >= RIO_LANE_BULK ? rio_next_lane(session) :
				     rio_nth_lane(session, raw_smp_processor_id());
	calls = rio_lane_load(own);
	if (calls <= slack)
		return own;
	other = rio_nth_lane(session, this_cpu_inc_return(rio_lane_probe));
	if (other == own)
		other = rio_nth_lane(session, this_cpu_inc_return(rio_lane_probe));
	return rio_lane_load(other) + slack < calls ? other : own;
}

/* Give up a connection for a cause that is no fault of the calls on it. */
void rio_lane_drop(struct rio_rpc_lane *lane, const char *cause)
{
	lane->blameless = true;
	rio_conn_fail(lane->conn, -ECONNRESET, "%s", cause);
}

/* Describe the lane's next connection. Takes the lock. */
void rio_lane_conn_config(struct rio_rpc_lane *lane, const struct rio_conn_events *events,
			  struct rio_conn_config *config)
{
	const struct rio_rpc_session *session = lane->session;

	spin_lock_bh(&lane->lock);
	*config = (struct rio_conn_config) {
		.kind = lane->path.kind,
		.events = events,
		.owner = lane,
		.lock = &lane->lock,
		.net = session->net,
		.peer = lane->path.peer,
		.source = session->config.source,
		.tos = session->config.tos,
		.ack_timeout = session->config.ack_timeout,
		.vector = session->state.info.id + lane->id.index,
		.affinity = lane->affinity,
		.depth = session->config.queue_depth,
		.slots = session->config.slots,
		.keepalive_ms = session->config.keepalive_ms,
		.tls = session->config.proto == RIO_PROTO_TLS ? &session->tls : NULL,
		.stands_in = session->config.proto == RIO_PROTO_AUTO,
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

void rio_lane_released(void *owner)
{
	struct rio_rpc_lane *lane = owner;

	if (!--lane->nr_conns)
		wake_up_all(&lane->session->state.wait);
}

static bool rio_lane_may_send(const struct rio_rpc_lane *lane)
{
	return (lane->state == RIO_LANE_UP || lane->state == RIO_LANE_DRAINING) &&
	       rio_conn_is_open(lane->conn);
}

/* Queue on the connection all that can go now. */
void rio_lane_advance(struct rio_rpc_lane *lane)
{
	lockdep_assert_held(&lane->lock);
	if (!rio_lane_may_send(lane))
		return;
	rio_slots_send(&lane->table, lane->conn, lane->state == RIO_LANE_UP);
	rio_control_refill(&lane->control, lane->conn, &lane->table);
	if (lane->state == RIO_LANE_DRAINING && list_empty(&lane->table.busy))
		rio_lane_drop(lane, "the server is stopping");
}

void rio_lane_sent(void *owner, struct rio_msg *msg, int error)
{
	struct rio_rpc_lane *lane = owner;

	if (msg == &lane->control.msg) {
		rio_control_reported(&lane->control, lane->conn, error);
		if (rio_lane_may_send(lane))
			rio_control_refill(&lane->control, lane->conn, &lane->table);
		return;
	}
	rio_slot_reported(&lane->table, container_of(msg, struct rio_rpc_slot, msg), error);
	/* A refused payload has a CANCEL to send, and may free the lane for others. */
	if (error == -ENOBUFS)
		rio_lane_advance(lane);
}

/* Run the callbacks that are due. This may drop the lock for a while. */
void rio_lane_flush(void *owner)
{
	struct rio_rpc_lane *lane = owner;

	rio_delivery_run(&lane->delivery, &lane->lock);
	if (rio_delivery_is_due(&lane->delivery))
		rio_tick_now(&lane->timer);
	else if (lane->ended && rio_delivery_is_idle(&lane->delivery))
		wake_up_all(&lane->session->state.wait);
}

static void rio_lane_push(struct rio_rpc_lane *lane)
{
	rio_lane_advance(lane);
	if (lane->conn)
		rio_conn_push(lane->conn);
}

/* End an event that does not come from a connection. Callbacks may run inside it. */
void rio_lane_unlock(struct rio_rpc_lane *lane)
	__releases(&lane->lock)
{
	rio_lane_push(lane);
	rio_lane_flush(lane);
	spin_unlock_bh(&lane->lock);
}

/* Send new calls. Callbacks are left to the timer: the caller may hold a lock that they take. */
void rio_lane_start_calls(struct rio_rpc_lane *lane)
{
	rio_lane_push(lane);
	if (unlikely(rio_delivery_is_due(&lane->delivery)))
		rio_tick_now(&lane->timer);
}

/* Have @call, which has not completed, fail with @error as soon as that is safe. */
void rio_lane_give_up(struct rio_rpc_lane *lane, struct rio_rpc_call *call, int error)
{
	if (call->stage == RIO_STAGE_STARTED)
		rio_slot_give_up(&lane->table, call->slot, error);
	else
		rio_pending_fail(&lane->pending, call, error);
}

/*
 * Give the calls that have no slot yet to a lane that is up, since @lane may never
 * be. Lanes have no lock order, so a busy one is left for the next tick.
 */
void rio_lane_hand_over(struct rio_rpc_lane *lane)
{
	struct rio_rpc_lane *to = rio_next_lane(lane->session);
	struct rio_rpc_call *call;
	unsigned int i;

	if (to == lane || !spin_trylock(&to->lock))
		return;
	if (to->state != RIO_LANE_UP || rio_session_has_ended(lane->session))
		goto unlock;
	for (i = 0; i < RIO_NR_WAITING; i++) {
		while ((call = rio_pending_first(&lane->pending, i))) {
			rio_pending_remove(&lane->pending, call);
			WRITE_ONCE(call->lane, to);
			rio_pending_add(&to->pending, call);
		}
	}
	rio_lane_start_calls(to);
unlock:
	spin_unlock(&to->lock);
}
