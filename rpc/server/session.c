// SPDX-License-Identifier: GPL-2.0
/*
 * The server's half of a session.
 *
 * A session ends on GOODBYE, when its key is revoked, or a lease after its last
 * connection. It keeps its name until its last handler has answered, so that a
 * new epoch tells the client that nothing of the old one still runs.
 */
#include <linux/jhash.h>
#include <linux/random.h>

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

	for (i = 0; i < RIO_RPC_LANES_MAX; i++) {
		if (session->lanes[i])
			cancel_work_sync(&session->lanes[i]->work);
		kvfree(session->lanes[i]);
	}
	kfree_sensitive(session);
}

/* Under the server's lock. The work does the rest, since a handler may be the caller. */
void rio_srv_session_end(struct rio_srv_session *session, enum rio_refusal reason)
{
	lockdep_assert_held(&session->server->lock);
	if (session->ending)
		return;
	session->reason = reason;
	WRITE_ONCE(session->ending, true);
	mod_delayed_work(session->server->wq, &session->end, 0);
}

/* Return: whether the session is to end now. If so, its work will not run again. */
static bool rio_srv_session_is_over(struct rio_srv_session *session)
{
	struct rio_rpc_server *server = session->server;
	bool over;

	mutex_lock(&server->lock);
	if (!session->ending && !session->nr_peers && time_after_eq(jiffies, session->expires)) {
		rio_stat_inc(server_expiries);
		pr_notice_ratelimited("server: the session of %pISpc expired after %u ms without a connection\n",
				      &session->caller.peer, server->config.lease_ms);
		WRITE_ONCE(session->ending, true);
	}
	over = session->ending;
	if (over)
		cancel_delayed_work(&session->end);
	mutex_unlock(&server->lock);
	return over;
}

static bool rio_srv_session_is_idle(struct rio_srv_session *session)
{
	unsigned int i;

	for (i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (session->lanes[i] && !list_empty_careful(&session->lanes[i]->active))
			return false;
	return true;
}

/*
 * Runs when the lease may have passed, when the session is to end, and then
 * again until its handlers have answered. It waits for none of them, since the
 * work that takes their answers needs a place in the same queue.
 */
static void rio_srv_session_work(struct work_struct *work)
{
	struct rio_srv_session *session = container_of(work, struct rio_srv_session, end.work);
	struct rio_rpc_server *server = session->server;
	unsigned int i;

	if (!rio_srv_session_is_over(session))
		return;
	for (i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (session->lanes[i])
			rio_srv_lane_stop(session->lanes[i], session->reason);
	if (!rio_srv_session_is_idle(session)) {
		queue_delayed_work(server->wq, &session->end, RIO_ENDING_POLL);
		return;
	}

	for (i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (session->lanes[i])
			rio_srv_lane_empty(session->lanes[i]);
	for_each_set_bit(i, &session->started, server->nr_services)
		if (server->services[i].session_end)
			server->services[i].session_end(server->services[i].arg,
							session->states[i]);

	mutex_lock(&server->lock);
	hash_del(&session->node);
	WRITE_ONCE(server->nr_sessions, server->nr_sessions - 1);
	mutex_unlock(&server->lock);
	rio_stat_dec(server_sessions);
	kref_put(&session->ref, rio_srv_session_release);
	wake_up_all(&server->wait);
}

static void rio_srv_session_lease(struct rio_srv_session *session)
{
	unsigned long lease = msecs_to_jiffies(session->server->config.lease_ms);

	session->expires = jiffies + lease;
	mod_delayed_work(session->server->wq, &session->end, lease);
}

static struct rio_srv_session *rio_srv_session_alloc(struct rio_rpc_server *server,
						     struct rio_rdma_srv *link, const u8 *id,
						     const struct rio_srv_key *key)
{
	struct rio_srv_session *session = rio_step_alloc(kzalloc(sizeof(*session), GFP_KERNEL));

	if (!session)
		return NULL;
	kref_init(&session->ref);
	session->server = server;
	session->caller.peer = rio_rdma_srv_info(link)->peer;
	memcpy(session->caller.id, id, sizeof(session->caller.id));
	if (key) {
		session->key = *key;
		session->key.hmac = NULL;
		session->caller.key = session->key.name;
	}
	session->epoch = get_random_u64() | 1;
	INIT_DELAYED_WORK(&session->end, rio_srv_session_work);
	mutex_init(&session->start_lock);

	hash_add(server->sessions, &session->node, rio_srv_session_hash(id));
	WRITE_ONCE(server->nr_sessions, server->nr_sessions + 1);
	rio_stat_inc(server_sessions);
	rio_srv_session_lease(session);
	return session;
}

static struct rio_srv_session *rio_srv_session_find(struct rio_rpc_server *server, const u8 *id)
{
	struct rio_srv_session *session;

	hash_for_each_possible(server->sessions, session, node, rio_srv_session_hash(id))
		if (!memcmp(session->caller.id, id, sizeof(session->caller.id)))
			return session;
	return NULL;
}

/* Find or make the lane that @hello names, and hold its session for a peer that proved @key. */
enum rio_refusal rio_srv_session_join(struct rio_rpc_server *server, struct rio_rdma_srv *link,
				      const struct rio_rpc_hello *hello,
				      const struct rio_srv_key *key, struct rio_srv_lane **lane)
{
	struct rio_srv_session *session = rio_srv_session_find(server, hello->session);
	unsigned int index = array_index_nospec(hello->lane, RIO_RPC_LANES_MAX);
	u32 slots = min_t(u32, le16_to_cpu(hello->slots), server->config.slots);

	lockdep_assert_held(&server->lock);
	if (!session) {
		if (server->nr_sessions >= server->config.max_sessions)
			return RIO_REFUSE_LIMIT;
		session = rio_srv_session_alloc(server, link, hello->session, key);
		if (!session)
			return RIO_REFUSE_RESOURCES;
	} else if (session->ending) {
		return RIO_REFUSE_SESSION_BUSY;
	} else if (key && crypto_memneq(key->secret, session->key.secret, sizeof(key->secret))) {
		/* A session's name is no secret, and its replies and rights are its key's. */
		return RIO_REFUSE_KEY_MISMATCH;
	}

	*lane = session->lanes[index] ?: rio_srv_lane_alloc(session, index, slots);
	if (!*lane)
		return RIO_REFUSE_RESOURCES;
	session->lanes[index] = *lane;
	session->nr_peers++;
	kref_get(&session->ref);
	return RIO_REFUSE_NONE;
}

void rio_srv_session_leave(struct rio_srv_session *session)
{
	mutex_lock(&session->server->lock);
	if (!--session->nr_peers && !session->ending)
		rio_srv_session_lease(session);
	mutex_unlock(&session->server->lock);
	kref_put(&session->ref, rio_srv_session_release);
}

/* Get the state that @service keeps for the session, and have it started if it has none. */
enum rio_rpc_error rio_srv_session_state(struct rio_srv_session *session,
					 const struct rio_rpc_service *service, void **state)
{
	unsigned int index = service - session->server->services;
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
	if (err)
		return err == -EACCES ? RIO_RPC_E_DENIED : RIO_RPC_E_RESOURCES;
	*state = session->states[index];
	return RIO_RPC_OK;
}
