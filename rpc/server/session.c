// SPDX-License-Identifier: GPL-2.0
/*
 * The table of sessions, the work item that ends each, and the services' state in them.
 */
#include <linux/jhash.h>

#include "private.h"

#define RIO_ENDING_POLL	(HZ / 10)

static u32 rio_srv_session_hash(const u8 *id)
{
	return jhash(id, RIO_RPC_SESSION_ID_SIZE, 0);
}

static void rio_srv_session_release(struct kref *ref)
{
	struct rio_srv_session *session = container_of(ref, struct rio_srv_session, ref);
	unsigned int i;

	for (i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (session->base.lanes[i])
			rio_srv_lane_free(to_srv_lane(session->base.lanes[i]));
	kfree_sensitive(session);
}

/* Under the server's lock. The work does the rest, since a handler may be the caller. */
void rio_srv_session_end(struct rio_srv_session *session, enum rio_refusal reason)
{
	struct rio_rpc_server *server = to_rio_server(session->base.engine);

	lockdep_assert_held(&server->lock);
	if (session->base.ending)
		return;
	session->reason = reason;
	WRITE_ONCE(session->base.ending, true);
	mod_delayed_work(server->wq, &session->end, 0);
}

void rio_srv_session_goodbye(struct rio_engine_session *base)
{
	struct rio_rpc_server *server = to_rio_server(base->engine);

	mutex_lock(&server->lock);
	rio_srv_session_end(to_srv_session(base), RIO_REFUSE_NONE);
	mutex_unlock(&server->lock);
}

/* Return: whether the session is to end now. If so, only its work queues that again. */
static bool rio_srv_session_is_over(struct rio_srv_session *session)
{
	struct rio_rpc_server *server = to_rio_server(session->base.engine);
	bool over;

	mutex_lock(&server->lock);
	if (rio_engine_expires(&session->base, rio_srv_now()))
		WRITE_ONCE(session->base.ending, true);
	over = session->base.ending;
	if (over)
		cancel_delayed_work(&session->end);
	mutex_unlock(&server->lock);
	return over;
}

/* Return: whether the lane's handlers have all answered. If so, it is left empty. */
static bool rio_srv_session_stop_lane(struct rio_srv_lane *lane, enum rio_refusal reason)
{
	bool idle;

	rio_srv_lane_lock(lane);
	rio_engine_stop(&lane->base, reason);
	/* This takes up the answers that the cancels have drawn. */
	rio_srv_lane_unlock(lane);

	rio_srv_lane_lock(lane);
	idle = list_empty(&lane->base.active);
	if (idle)
		rio_engine_drop_replies(&lane->base);
	rio_srv_lane_unlock(lane);
	return idle;
}

/*
 * Runs when the session may have expired, when it is to end, and then again until its
 * handlers have answered. It waits for none of them, since the work that takes their
 * answers needs a place in the same queue.
 */
static void rio_srv_session_work(struct work_struct *work)
{
	struct rio_srv_session *session = container_of(work, struct rio_srv_session, end.work);
	struct rio_rpc_server *server = to_rio_server(session->base.engine);
	struct rio_engine_lane **lanes = session->base.lanes;
	bool idle = true;
	unsigned int i;

	if (!rio_srv_session_is_over(session))
		return;
	for (i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (lanes[i] && !rio_srv_session_stop_lane(to_srv_lane(lanes[i]), session->reason))
			idle = false;
	if (!idle) {
		queue_delayed_work(server->wq, &session->end, RIO_ENDING_POLL);
		return;
	}
	for_each_set_bit(i, &session->started, server->engine.nr_services)
		if (server->services[i].session_end)
			server->services[i].session_end(server->services[i].arg,
							session->states[i]);

	mutex_lock(&server->lock);
	hash_del(&session->node);
	rio_engine_forget(&session->base);
	mutex_unlock(&server->lock);
	kref_put(&session->ref, rio_srv_session_release);
	wake_up_all(&server->wait);
}

struct rio_engine_session *rio_srv_session_new(struct rio_engine_peer *peer, const u8 *id)
{
	struct rio_srv_session *session = rio_step_alloc(kzalloc(sizeof(*session), GFP_KERNEL));
	struct rio_rpc_server *server = to_rio_server(peer->engine);

	if (!session)
		return NULL;
	kref_init(&session->ref);
	/* The work may run before the engine has filled in the rest. */
	session->base.engine = peer->engine;
	memcpy(session->base.id, id, sizeof(session->base.id));
	memcpy(session->caller.id, id, sizeof(session->caller.id));
	session->caller.peer = container_of(peer, struct rio_srv_peer, base)->addr;
	session->caller.key = server->engine.no_auth ? NULL : session->base.key.name;
	INIT_DELAYED_WORK(&session->end, rio_srv_session_work);
	mutex_init(&session->start_lock);
	hash_add(server->sessions, &session->node, rio_srv_session_hash(id));
	queue_delayed_work(server->wq, &session->end, msecs_to_jiffies(server->engine.expiry_ms));
	return &session->base;
}

struct rio_engine_session *rio_srv_session_find(struct rio_engine *engine, const u8 *id)
{
	struct rio_rpc_server *server = to_rio_server(engine);
	struct rio_srv_session *session;

	hash_for_each_possible(server->sessions, session, node, rio_srv_session_hash(id))
		if (!memcmp(session->base.id, id, sizeof(session->base.id)))
			return &session->base;
	return NULL;
}

void rio_srv_session_leave(struct rio_engine_peer *peer)
{
	struct rio_srv_session *session = to_srv_session(peer->lane->session);
	struct rio_rpc_server *server = to_rio_server(peer->engine);
	u64 now, left;

	mutex_lock(&server->lock);
	now = rio_srv_now();
	if (rio_engine_leave(peer, now)) {
		left = max(session->base.expires_at, now) - now;
		mod_delayed_work(server->wq, &session->end, msecs_to_jiffies(left));
	}
	mutex_unlock(&server->lock);
	kref_put(&session->ref, rio_srv_session_release);
}

/* Get the state that a service keeps for the session, and have it started if it has none. */
int rio_srv_session_state(struct rio_srv_session *session, unsigned int index, void **state)
{
	struct rio_rpc_service *service = &to_rio_server(session->base.engine)->services[index];
	int err = 0;

	if (!test_bit_acquire(index, &session->started)) {
		mutex_lock(&session->start_lock);
		if (!test_bit(index, &session->started) && service->session_start)
			err = service->session_start(service->arg, &session->caller,
						     &session->states[index]);
		if (!err) {
			/* Pairs with test_bit_acquire() above, on another lane. */
			smp_store_release(&session->started, session->started | BIT(index));
		}
		mutex_unlock(&session->start_lock);
	}
	if (!err)
		*state = session->states[index];
	return err;
}
