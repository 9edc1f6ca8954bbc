// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Sessions and their lanes.
 *
 * A session ends on GOODBYE, when its key is revoked, or a lease after its last
 * connection. It keeps its name until its last handler has answered, so that a new
 * epoch tells the client that nothing of the old one still runs.
 */
#include <search.h>
#include <stdlib.h>

#include <openssl/crypto.h>
#include <openssl/rand.h>

#include "rpc.h"

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, RIO_RPC_SESSION_ID_SIZE);
}

static void session_put(struct rio_server_session *session)
{
	if (--session->refs)
		return;
	list_del_init(&session->roomy_node);
	OPENSSL_cleanse(&session->key, sizeof(session->key));
	free(session);
}

void rs_session_charge(struct rio_server_session *session, struct rs_buf *buf)
{
	buf->payer = session;
	session->memory += rs_buf_size(buf);
	session->refs++;
}

void rs_session_refund(struct rs_buf *buf)
{
	struct rio_server_session *session = buf->payer;

	buf->payer = NULL;
	session->memory -= rs_buf_size(buf);
	if (!list_empty(&session->queued))
		list_move_tail(&session->roomy_node, &session->srv->roomy);
	session_put(session);
}

static void start_lease(struct rio_server_session *session)
{
	session->expires_at = session->srv->now + session->srv->config.lease_ms;
	rs_tick_at(session->srv, session->expires_at);
}

static struct rio_server_session *session_new(struct rs_conn *conn, const struct rs_key *key)
{
	struct rio_server_session *session = calloc(1, sizeof(*session));
	struct rio_server *srv = conn->srv;

	if (!session)
		return NULL;
	memcpy(session->id, conn->transcript.hello.session, sizeof(session->id));
	if (RAND_bytes((uint8_t *)&session->epoch, sizeof(session->epoch)) != 1 ||
	    !tsearch(session, &srv->session_tree, compare_ids)) {
		free(session);
		return NULL;
	}
	session->epoch |= 1;
	session->srv = srv;
	session->refs = 1;
	if (key)
		session->key = *key;
	memcpy(session->peer, conn->peer, sizeof(session->peer));
	INIT_LIST_HEAD(&session->queued);
	INIT_LIST_HEAD(&session->roomy_node);
	INIT_LIST_HEAD(&session->node);
	list_move_tail(&session->node, &srv->sessions);
	srv->count.sessions++;
	start_lease(session);
	return session;
}

static struct rs_lane *lane_new(struct rio_server_session *session, unsigned int index,
				unsigned int nr_slots)
{
	struct rs_lane *lane = calloc(1, sizeof(*lane) + nr_slots * sizeof(*lane->slots));

	if (!lane)
		return NULL;
	lane->session = session;
	lane->index = index;
	lane->nr_slots = nr_slots;
	INIT_LIST_HEAD(&lane->active);
	session->lanes[index] = lane;
	return lane;
}

static enum rio_refusal attach_lane(struct rio_server_session *session, struct rs_conn *conn)
{
	const struct rio_rpc_hello *hello = &conn->transcript.hello;
	struct rs_lane *lane = session->lanes[hello->lane];
	uint64_t generation = __le64_to_cpu(hello->generation);
	uint32_t wait_ms = __le32_to_cpu(hello->wait_ms);
	unsigned int slots = __le16_to_cpu(hello->slots);

	if (!lane) {
		lane = lane_new(session, hello->lane, MIN(slots, conn->srv->config.slots));
		if (!lane)
			return RIO_REFUSE_RESOURCES;
	} else if (generation <= lane->generation) {
		return RIO_REFUSE_SUPERSEDED;
	} else if (slots < lane->nr_slots) {
		return RIO_REFUSE_PARAMETERS;
	} else {
		conn->srv->count.resumes++;
	}
	if (lane->conn)
		rs_conn_fence(lane->conn);
	lane->generation = generation;
	lane->wait_ms = wait_ms ? MAX(wait_ms, RIO_SERVER_WAIT_MIN_MS) : 0;
	lane->conn = conn;
	conn->lane = lane;
	session->nr_conns++;
	return RIO_REFUSE_NONE;
}

/* Makes @conn, whose peer has proven @key, the connection of the lane in its HELLO. */
enum rio_refusal rs_session_attach(struct rs_conn *conn, const struct rs_key *key)
{
	struct rio_server *srv = conn->srv;
	void **found = tfind(conn->transcript.hello.session, &srv->session_tree, compare_ids);
	struct rio_server_session *session = found ? *found : NULL;

	if (!session) {
		if (srv->count.sessions >= srv->config.max_sessions)
			return RIO_REFUSE_LIMIT;
		session = session_new(conn, key);
		if (!session)
			return RIO_REFUSE_RESOURCES;
	} else if (session->ending) {
		return RIO_REFUSE_SESSION_BUSY;
	} else if (key && CRYPTO_memcmp(key->secret, session->key.secret, sizeof(key->secret))) {
		/* A session's name is no secret, and its replies and rights are its key's. */
		return RIO_REFUSE_KEY_MISMATCH;
	}
	return attach_lane(session, conn);
}

unsigned int rs_lane_slots(const struct rs_lane *lane)
{
	return lane->nr_slots;
}

bool rs_lane_waits_for_memory(const struct rs_lane *lane)
{
	return !list_empty(&lane->session->queued);
}

/* Calls that have started go on. The others are as if they had never arrived. */
void rs_lane_detach(struct rs_lane *lane)
{
	struct rio_server_session *session = lane->session;
	struct rs_request *req;

	lane->conn->lane = NULL;
	lane->conn = NULL;
	for (unsigned int i = 0; i < lane->nr_slots; i++)
		rio_slot_detach(&lane->slots[i].rules);
	list_for_each_entry(req, &lane->active, node) {
		req->regions = (struct rs_regions){};
		if (req->state != RS_REQUEST_RUNNING)
			rs_request_abort(req);
	}
	if (!--session->nr_conns)
		start_lease(session);
}

static void lane_free(struct rs_lane *lane)
{
	for (unsigned int i = 0; i < lane->nr_slots; i++)
		if (lane->slots[i].req)
			rs_request_free(lane->slots[i].req);
	free(lane);
}

/* Frees a session that is ending, unless a handler still runs. */
void rs_session_reap(struct rio_server_session *session)
{
	struct rio_server *srv = session->srv;

	if (!session->ending || session->nr_running)
		return;
	for (unsigned int i = 0; i < srv->nr_services; i++)
		if (session->started[i] && srv->services[i].session_end)
			srv->services[i].session_end(srv->services[i].arg, session->states[i]);
	for (unsigned int i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (session->lanes[i])
			lane_free(session->lanes[i]);
	tdelete(session, &srv->session_tree, compare_ids);
	list_del_init(&session->node);
	srv->count.sessions--;
	session_put(session);
}

static void lane_end(struct rs_lane *lane, enum rio_refusal reason)
{
	struct rs_request *req;

	if (lane->conn && reason)
		rs_conn_refuse(lane->conn, reason);
	if (lane->conn) {
		rs_conn_close(lane->conn);
		rs_lane_detach(lane);
	}
	list_for_each_entry(req, &lane->active, node)
		rs_request_interrupt(req);
}

/*
 * With a @reason, clients are told. The session is freed later, from the loop, as a
 * handler may be what ends it, by replacing the keys.
 */
void rs_session_end(struct rio_server_session *session, enum rio_refusal reason)
{
	if (session->ending)
		return;
	session->ending = true;
	for (unsigned int i = 0; i < RIO_RPC_LANES_MAX; i++)
		if (session->lanes[i])
			lane_end(session->lanes[i], reason);
	list_move_tail(&session->roomy_node, &session->srv->roomy);
}

void rs_session_tick(struct rio_server_session *session)
{
	struct rio_server *srv = session->srv;

	if (session->nr_conns || session->ending || !rs_due(srv, session->expires_at))
		return;
	srv->count.expiries++;
	rs_log(srv, LOG_NOTICE, "the session of %s expired after %u ms without a connection",
	       session->peer, srv->config.lease_ms);
	rs_session_end(session, RIO_REFUSE_NONE);
}

const char *rio_server_session_peer(const struct rio_server_session *session)
{
	return session->peer;
}

const char *rio_server_session_key(const struct rio_server_session *session)
{
	return session->srv->config.no_auth ? NULL : session->key.name;
}
