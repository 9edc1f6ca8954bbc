// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * What a server's lanes have in common: its services, and who may join which session.
 *
 * A session ends on GOODBYE, when its key is revoked, or when it has had no connection for
 * too long. The host then stops its lanes, waits until they are idle, drops their replies,
 * and calls rio_engine_forget().
 */
#include "internal.h"

int rio_engine_add_service(struct rio_engine *engine, const struct rio_engine_service *service)
{
	unsigned int i;

	if (engine->nr_services == RIO_ENGINE_SERVICES_MAX)
		return -ENOSPC;
	for (i = 0; i < engine->nr_services; i++)
		if (engine->services[i].id == service->id &&
		    engine->services[i].version == service->version)
			return -EEXIST;
	engine->services[i] = *service;
	return engine->nr_services++;
}

static struct rio_engine_session *rio_engine_new_session(struct rio_engine_peer *peer,
							 const struct rio_engine_key *key,
							 __u64 epoch, __u64 now)
{
	struct rio_engine *engine = peer->engine;
	struct rio_engine_session *session;

	session = engine->ops->new_session(peer, peer->transcript.hello.session);
	if (!session)
		return NULL;
	session->engine = engine;
	if (key) {
		session->key = *key;
		session->key.hmac = NULL;
	}
	memcpy(session->peer, peer->conn->name, sizeof(session->peer));
	session->epoch = epoch;
	session->expires_at = now + engine->expiry_ms;
	engine->nr_sessions++;
	rio_engine_count(engine, sessions, 1);
	return session;
}

/* Ask the host about a client that comes from elsewhere, and make its @session if it has none. */
static enum rio_refusal rio_engine_admit(struct rio_engine_peer *peer,
					 const struct rio_engine_key *key, __u64 now,
					 struct rio_engine_session **session)
{
	const struct rio_engine_ops *ops = peer->engine->ops;
	__u64 last = __le64_to_cpu(peer->transcript.hello.epoch);
	enum rio_refusal reason;
	__u64 epoch, note = 0;

	if (*session && (!last || last == (*session)->epoch))
		return RIO_REFUSE_NONE;
	if (!ops->random(&epoch, sizeof(epoch)))
		return RIO_REFUSE_RESOURCES;
	epoch |= 1;
	reason = ops->admit ? ops->admit(peer, &epoch, &note) : RIO_REFUSE_NONE;
	if (reason)
		return reason;
	if (!*session)
		*session = rio_engine_new_session(peer, key, epoch, now);
	if (!*session)
		return RIO_REFUSE_RESOURCES;
	(*session)->note = note;
	return RIO_REFUSE_NONE;
}

static struct rio_engine_lane *rio_engine_new_lane(struct rio_engine_peer *peer,
						   struct rio_engine_session *session)
{
	const struct rio_rpc_hello *hello = &peer->transcript.hello;
	__u32 wanted = __le16_to_cpu(hello->slots);
	struct rio_engine *engine = session->engine;
	__u32 nr_slots = min(wanted, engine->slots);
	struct rio_engine_lane *lane = engine->ops->new_lane(peer, session, nr_slots);

	if (!lane)
		return NULL;
	lane->due = RIO_ENGINE_NEVER;
	lane->engine = engine;
	lane->session = session;
	lane->index = hello->lane;
	lane->nr_slots = nr_slots;
	INIT_LIST_HEAD(&lane->active);
	INIT_LIST_HEAD(&lane->queued);
	return lane;
}

/* Find or make the lane that the peer's HELLO names. The peer has proven @key, if any. */
enum rio_refusal rio_engine_find_lane(struct rio_engine_peer *peer,
				      const struct rio_engine_key *key,
				      __u64 now, struct rio_engine_lane **lane)
{
	const struct rio_rpc_hello *hello = &peer->transcript.hello;
	unsigned int index = array_index_nospec(hello->lane, RIO_RPC_LANES_MAX);
	struct rio_engine *engine = peer->engine;
	struct rio_engine_session *session = engine->ops->find_session(engine, hello->session);
	enum rio_refusal reason;

	if (!session) {
		if (engine->nr_sessions >= engine->max_sessions)
			return RIO_REFUSE_LIMIT;
	} else if (session->ending) {
		return RIO_REFUSE_SESSION_BUSY;
	} else if (key && engine->ops->differ(key->secret, session->key.secret, RIO_RPC_KEY_SIZE)) {
		/* A session's id is no secret, and its replies and rights are its key's. */
		return RIO_REFUSE_KEY_MISMATCH;
	}
	reason = rio_engine_admit(peer, key, now, &session);
	if (reason)
		return reason;
	*lane = session->lanes[index] ?: rio_engine_new_lane(peer, session);
	session->lanes[index] = *lane;
	return *lane ? RIO_REFUSE_NONE : RIO_REFUSE_RESOURCES;
}

/*
 * A peer that has a lane has closed. One that was refused there does not put off the expiry.
 * Return: whether the session now waits for @expires_at.
 */
bool rio_engine_leave(struct rio_engine_peer *peer, __u64 now)
{
	struct rio_engine_session *session = peer->lane->session;

	if (peer->welcomed)
		session->expires_at = now + peer->engine->expiry_ms;
	return !--session->nr_peers && !session->ending;
}

/* Return: whether the session has just expired, in which case the host ends it. */
bool rio_engine_expires(struct rio_engine_session *session, __u64 now)
{
	struct rio_engine *engine = session->engine;

	if (session->ending || session->nr_peers || now < session->expires_at)
		return false;
	rio_engine_count(engine, expiries, 1);
	engine->ops->log(engine, RIO_ENGINE_NOTICE,
			 "the session of %s expired after %u ms without a connection",
			 session->peer, engine->expiry_ms);
	return true;
}

/* Return: whether the server no longer has the session's key, under the same name. */
bool rio_engine_is_revoked(const struct rio_engine_session *session)
{
	const struct rio_engine *engine = session->engine;
	unsigned int i;

	for (i = 0; i < engine->nr_keys; i++)
		if (!engine->ops->differ(&engine->keys[i], &session->key,
					 offsetof(struct rio_engine_key, hmac)))
			return false;
	return true;
}

/* The host has taken an idle session out of its table. */
void rio_engine_forget(struct rio_engine_session *session)
{
	session->engine->nr_sessions--;
	rio_engine_count(session->engine, sessions, -1);
}
